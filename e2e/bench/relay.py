"""A relay on loopback in front of the server. It counts requests, and can add to each round trip."""

import os
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

REQUEST_LINE = re.compile(rb"(?:GET|POST|PUT|PATCH|DELETE) /\S* HTTP/1\.1\r\n")
VARIABLES = ["E2B_API_URL", "E2B_SANDBOX_URL"]


@contextmanager
def relayed(delay: float = 0) -> Iterator[list[bytes]]:
    """Commands that start within it go through the relay. It yields the list of their requests."""
    direct = os.environ[VARIABLES[0]]
    requests: list[bytes] = []

    def pour(source: socket.socket, sink: socket.socket, is_outward: bool) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):
            while chunk := source.recv(1 << 20):
                if is_outward and (line := REQUEST_LINE.match(chunk)):
                    requests.append(line[0])
                    time.sleep(delay)
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)

    class Relay(BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", int(direct.rsplit(":")[-1]))) as server:
                threading.Thread(target=pour, args=(self.request, server, True), daemon=True).start()
                pour(server, self.request, False)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        os.environ.update(dict.fromkeys(VARIABLES, f"http://127.0.0.1:{relay.server_address[1]}"))
        try:
            yield requests
        finally:
            os.environ.update(dict.fromkeys(VARIABLES, direct))
            relay.shutdown()
