"""With no arguments, a WebSocket server that echoes in upper case. With a gateway's URL and a sandbox id, its client.

With a port it is a server on that one, and with a ws:// or wss:// URL a plain client.
"""

import socket
import sys
from urllib.parse import urlsplit

from websockets.sync.client import connect
from websockets.sync.server import ServerConnection, serve

PORT = 8765


def shout(connection: ServerConnection) -> None:
    for message in connection:
        connection.send(message.upper())


def talk(gateway: str, sandbox: str) -> None:
    routes = [
        ("by header", "gateway", {"E2b-Sandbox-Id": sandbox, "E2b-Sandbox-Port": str(PORT)}),
        ("by host", f"{PORT}-{sandbox}.localhost", {}),
    ]
    for message, host, headers in routes:
        link = socket.create_connection(("127.0.0.1", urlsplit(gateway).port))
        with connect(f"ws://{host}/", sock=link, additional_headers=headers) as connection:
            connection.send(message)
            print(connection.recv(timeout=10))


match sys.argv[1:]:
    case [gateway, sandbox]:
        talk(gateway, sandbox)
    case [url] if url.startswith(("ws://", "wss://")):
        with connect(url, proxy=None) as plain:
            plain.send("forwarded")
            print(plain.recv(timeout=10))
    case ports:
        serve(shout, "127.0.0.1", int(ports[0]) if ports else PORT).serve_forever()
