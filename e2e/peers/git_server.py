"""Stands in for GitHub for as long as a command runs: git_server.py ROOT -- COMMAND...

It is an HTTPS proxy on loopback that answers every request itself, with `git http-backend`.
The repositories are ROOT/OWNER/NAME.git.
"""

import os
import socket
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(sys.argv[1]).resolve()
KEY, CERTIFICATE = ROOT / "key.pem", ROOT / "certificate.pem"


class Git(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self) -> None:
        self.send_response(200)
        self.end_headers()
        assert isinstance(self.connection, socket.socket)
        Git(TLS.wrap_socket(self.connection, server_side=True), self.client_address, self.server)
        self.close_connection = True

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        request = {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
        for name in ("Content-Type", "Content-Encoding", "Git-Protocol"):
            prefix = "" if name == "Content-Type" else "HTTP_"
            request[prefix + name.upper().replace("-", "_")] = self.headers.get(name, "")
        answer = subprocess.run(
            ["git", "http-backend"],
            env={"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": str(ROOT), "GIT_HTTP_EXPORT_ALL": "1", **request},
            input=self.rfile.read(int(self.headers.get("Content-Length", 0))),
            capture_output=True,
        )
        head, _, body = answer.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send_response(int(headers.pop("Status", "200")[:3]))
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass


if not KEY.exists():
    subject = "-subj /CN=github.com -addext subjectAltName=DNS:github.com"
    words = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 {subject}".split()
    subprocess.run([*words, "-keyout", KEY, "-out", CERTIFICATE], check=True, capture_output=True)
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.load_cert_chain(CERTIFICATE, KEY)
server = ThreadingHTTPServer(("127.0.0.1", 0), Git)
threading.Thread(target=server.serve_forever, daemon=True).start()
settings = {"HTTPS_PROXY": f"http://127.0.0.1:{server.server_port}", "SSL_CERT_FILE": str(CERTIFICATE)}
sys.exit(subprocess.call(sys.argv[3:], env={**os.environ, **settings}))
