"""Makes with Alibaba's own SDK the calls that abx makes: management_sdk.py create IMAGE | update IMAGE | get ID | teams

The SDK is that of the provider in ABX_PROVIDER. The endpoint is the suite's proxy on loopback, and the keys are its
fake ones.
"""

import importlib
import os
import sys

from alibabacloud_tea_openapi.utils_models import Config  # type: ignore[import-untyped]

is_successor = os.environ.get("ABX_PROVIDER") == "alicloud-sandbox"
package = "alibabacloud_sandbox20260820" if is_successor else "alibabacloud_fcsandbox20260509"
models = importlib.import_module(f"{package}.models")
client = importlib.import_module(f"{package}.client").Client(
    Config(
        access_key_id=os.environ["ALICLOUD_ACCESS_KEY_ID"],
        access_key_secret=os.environ["ALICLOUD_ACCESS_KEY_SECRET"],
        security_token=os.environ.get("ALIBABA_CLOUD_SECURITY_TOKEN"),
        endpoint=os.environ["HTTPS_PROXY"].removeprefix("http://"),
        protocol="http",
    )
)
if sys.argv[1] == "teams":
    for request in [models.ListTeamsRequest(), models.ListTeamsRequest(page_number=2)]:
        print(*(team.team_id for team in client.list_teams(request).body.teams if team.status == "active"))
    sys.exit()

team = os.environ["TEAM_ID"]
if sys.argv[1] == "update":
    listing = models.ListTemplatesRequest(team_id=team, max_results=100)
    template = client.list_templates(listing).body.templates[0].template_id
    login = {"authConfig": {"userName": "cr_temp_user", "password": os.environ["REGISTRY_PASSWORD"]}}
    image = {"image": sys.argv[2], "registryType": "acr", "registryConfig": login}
    runtime = {"cpu": 1.5, "memorySize": 2048, "sandboxConfig": image}
    update = models.PublicUpdateTemplateInput().from_map({"runtimeConfig": runtime})
    client.update_template(template, models.UpdateTemplateRequest(team_id=team, body=update))
    sys.exit()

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
