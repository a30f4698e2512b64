"""The internet as the manual's pages need it: manual_servers.py COMMAND...

It runs the command in the closed network of agent_servers.py. There this process stands in for Qwen Code's
model, for pip's index, for npm's and apt's repositories and for example.com, so that a page's commands run as
they are written. The packages are those that `install` has put in $ABX_E2E_PEERS.
"""

import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

from agent_servers import Handler, Model, Registry, serve

PEERS = Path(os.environ["ABX_E2E_PEERS"])
# What the scripted model has the agent do, one line to a turn. It fixes the failing test of examples/shop.
SCRIPT = ["perl -pi -e 's/price [+] quantity/price * quantity/' cart.py", "python3 -m unittest"]


def send_file(handler: Handler, folder: str) -> None:
    file = PEERS / folder / Path(unquote(handler.path)).name
    if file.is_file():
        handler.reply("application/octet-stream", file.read_bytes())
    else:
        handler.send_error(404)


class Secure(Model):
    def do_GET(self) -> None:
        if self.path.startswith("/simple/"):
            links = [f'<a href="/wheels/{file.name}">{file.name}</a>' for file in (PEERS / "wheels").iterdir()]
            self.reply("text/html", "\n".join(links).encode())
        elif self.path.startswith("/wheels/"):
            send_file(self, "wheels")
        else:
            self.reply("text/html", b"<title>Example Domain</title>\n")


class Plain(Registry):
    def do_GET(self) -> None:
        if self.path.startswith("/debs/"):
            send_file(self, "packages")
        else:
            super().do_GET()


def index_host() -> str:
    """Returns the host that pip uses when nothing is configured, as in a new sandbox."""
    usage = subprocess.check_output(
        ["/usr/bin/pip", "install", "--help"], env={"PIP_CONFIG_FILE": os.devnull, "COLUMNS": "400"}, text=True
    )
    return str(re.findall(r"https://([^/]+)/simple", usage)[0])


if __name__ == "__main__":
    Path("script").write_text("\n".join(SCRIPT))
    Path("meanwhile").touch()
    if not Path("packages").exists():
        Path("packages").symlink_to(PEERS / "agents")
    serve(["dashscope.aliyuncs.com", index_host(), "example.com", "example.org"], Secure, Plain)
