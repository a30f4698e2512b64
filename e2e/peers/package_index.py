"""Serves the wheels of ABX_E2E_PEERS on loopback while a command runs: package_index.py COMMAND...

The server wants a login. pip learns of it from the user's own settings, which this writes under $HOME.
"""

import base64
import functools
import os
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LOGIN = "someone:made-up-index-password"


class Wheels(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.headers["Authorization"] == f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            super().do_GET()
        else:
            self.send_error(401)

    def log_message(self, *_: object) -> None:
        pass


handler = functools.partial(Wheels, directory=f"{os.environ['ABX_E2E_PEERS']}/wheels")
server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
settings = Path.home() / ".config/pip/pip.conf"
settings.parent.mkdir(parents=True, exist_ok=True)
settings.write_text(f"[global]\nno-index = true\nfind-links = http://{LOGIN}@127.0.0.1:{server.server_port}/\n")
sys.exit(subprocess.call(sys.argv[1:]))
