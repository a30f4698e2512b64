"""Makes with Alibaba's own SDK the calls that abx makes: fcsandbox.py create IMAGE | get ID

The endpoint is the suite's proxy on loopback, and the keys are its fake ones.
"""

import os
import sys

from alibabacloud_fcsandbox20260509 import models  # type: ignore[import-untyped]
from alibabacloud_fcsandbox20260509.client import Client  # type: ignore[import-untyped]
from alibabacloud_tea_openapi.utils_models import Config  # type: ignore[import-untyped]

client = Client(
    Config(
        access_key_id=os.environ["ALICLOUD_ACCESS_KEY_ID"],
        access_key_secret=os.environ["ALICLOUD_ACCESS_KEY_SECRET"],
        security_token=os.environ.get("ALIBABA_CLOUD_SECURITY_TOKEN"),
        endpoint=os.environ["HTTPS_PROXY"].removeprefix("http://"),
        protocol="http",
    )
)
team = client.list_teams(models.ListTeamsRequest()).body.teams[0].team_id
if sys.argv[1] == "get":
    print(client.get_template(sys.argv[2], models.GetTemplateRequest(team_id=team)).body.name)
    sys.exit()

registry = {
    "registryType": "acree",
    "acrInstanceId": "cri-1",
    "registryConfig": {
        "authConfig": {"userName": "me", "password": "pass word"},
        "networkConfig": {"vpcId": "vpc-1", "vSwitchId": "a,b", "securityGroupId": "sg-1"},
    },
}
sandbox = {"image": sys.argv[2], "generation": 2, "startCommand": 'echo "你好"', "readyCommand": "true", **registry}
# from_map keeps only the fields that the SDK knows.
body = models.CreateTemplateInput().from_map(
    {
        "name": "same",
        "teamID": team,
        "runtimeConfig": {
            "cpu": 1.5,
            "memorySize": 4096,
            "diskSize": 10240,
            "internetAccess": False,
            "sandboxConfig": sandbox,
        },
        "buildConfig": {
            "envdInject": {"enabled": True},
            "copy": {"enabled": True, "image": f"{sys.argv[2]}-copy", **registry},
        },
    }
)
print(client.create_template(models.CreateTemplateRequest(body=body)).body.template_id)
