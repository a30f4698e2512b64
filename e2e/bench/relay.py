"""A relay on loopback in front of the server. It counts requests, or acts as a slow link."""

import os
import queue
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

REQUEST_LINE = re.compile(rb"(?:GET|POST|PUT|PATCH|DELETE) /\S* HTTP/1\.1\r\n")
VARIABLES = ["E2B_API_URL", "E2B_SANDBOX_URL"]


@contextmanager
def relayed(delay: float = 0) -> Iterator[list[bytes]]:
    """Commands that start within it go through the relay. It yields the list of their requests."""
    requests: list[bytes] = []

    def pour(source: socket.socket, sink: socket.socket, is_outward: bool) -> None:
        with suppress(OSError):
            while chunk := source.recv(1 << 20):
                if is_outward and (line := REQUEST_LINE.match(chunk)):
                    requests.append(line[0])
                    time.sleep(delay)
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)

    with relay_with(pour):
        yield requests


@contextmanager
def slow_link(round_trip: float, bits_per_second: float) -> Iterator[None]:
    """Commands that start within it share one link, with that delay and that speed each way."""
    free_at = {True: 0.0, False: 0.0}
    lock = threading.Lock()

    def pour(source: socket.socket, sink: socket.socket, is_outward: bool) -> None:
        in_flight: queue.Queue[tuple[float, bytes]] = queue.Queue(64)

        def deliver() -> None:
            with suppress(OSError):
                while (item := in_flight.get())[1]:
                    time.sleep(max(0, item[0] - time.monotonic()))
                    sink.sendall(item[1])
                sink.shutdown(socket.SHUT_WR)

        delivering = threading.Thread(target=deliver, daemon=True)
        delivering.start()
        # A new connection spends one round trip on its handshake.
        time.sleep(round_trip * is_outward)
        with suppress(OSError):
            while chunk := source.recv(1 << 14):
                with lock:
                    sent_at = max(free_at[is_outward], time.monotonic()) + len(chunk) * 8 / bits_per_second
                    free_at[is_outward] = sent_at
                in_flight.put((sent_at + round_trip / 2, chunk))
        in_flight.put((0, b""))
        delivering.join()

    with relay_with(pour):
        yield


@contextmanager
def relay_with(pour: Callable[[socket.socket, socket.socket, bool], None]) -> Iterator[None]:
    """`pour` copies one direction of a connection, and is told whether that is towards the server."""
    direct = os.environ[VARIABLES[0]]

    class Relay(BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", int(direct.rsplit(":")[-1]))) as server:
                for end in (server, self.request):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=pour, args=(self.request, server, True), daemon=True).start()
                pour(server, self.request, False)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        os.environ.update(dict.fromkeys(VARIABLES, f"http://127.0.0.1:{relay.server_address[1]}"))
        try:
            yield
        finally:
            os.environ.update(dict.fromkeys(VARIABLES, direct))
            relay.shutdown()
