"""Servers on loopback for the tests of network rules and of `forward`. Each prints its port.

hosts.py site [CERTIFICATE KEY]   serves the working directory on 127.0.0.2, with TLS if given the two files
hosts.py proxy                    a proxy that wants a password, and leads every host to 127.0.0.2
hosts.py digest PORT              answers each connection, after its EOF, with the SHA-256 of what it sent
"""

import base64
import hashlib
import socket
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

SITE = "127.0.0.2"
CREDENTIALS = "Basic " + base64.b64encode(b"me:hunter2").decode()


def pour(source: socket.socket, sink: socket.socket) -> None:
    while chunk := source.recv(65536):
        sink.sendall(chunk)
    sink.shutdown(socket.SHUT_WR)


class Proxy(BaseHTTPRequestHandler):
    def admits(self) -> bool:
        is_known = self.headers["Proxy-Authorization"] == CREDENTIALS
        self.send_response(200 if is_known else 407)
        self.end_headers()
        return is_known

    def do_GET(self) -> None:
        if self.admits():
            self.wfile.write(f"proxied {self.path}\n".encode())

    def do_CONNECT(self) -> None:
        if self.admits():
            with socket.create_connection((SITE, int(self.path.split(":")[1]))) as site:
                threading.Thread(target=pour, args=(self.connection, site), daemon=True).start()
                pour(site, self.connection)


class Digest(StreamRequestHandler):
    def handle(self) -> None:
        self.wfile.write(hashlib.sha256(self.rfile.read()).hexdigest().encode() + b"\n")


ThreadingTCPServer.request_queue_size = 128
server: ThreadingTCPServer | ThreadingHTTPServer
match sys.argv[1:]:
    case ["site", *files]:
        server = ThreadingHTTPServer((SITE, 0), SimpleHTTPRequestHandler)
        if files:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(files[0], files[1])
            server.socket = context.wrap_socket(server.socket, server_side=True)
    case ["proxy"]:
        server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    case _:
        server = ThreadingTCPServer(("127.0.0.1", int(sys.argv[2])), Digest)
print(server.server_address[1], flush=True)
server.serve_forever()
