"""Both ends of a TCP stream, for network.py. It runs on the host and in a sandbox.

streams.py serve PORT             serves the three kinds of client below, one at a time
streams.py down|up HOST PORT      moves 1 GB, and prints MB/s
streams.py request HOST PORT      makes 300 connections of one request each, and prints the median in ms
streams.py requests HOST PORT N   makes N of them, and prints their total in ms
"""

import socket
import statistics
import sys
import time

BLOCK = bytes(1_000_000)
BLOCKS = 1000


def send(link: socket.socket) -> None:
    for _ in range(BLOCKS):
        link.sendall(BLOCK)


def receive(link: socket.socket) -> None:
    buffer = bytearray(len(BLOCK))
    left = BLOCKS * len(BLOCK)
    while left:
        count = link.recv_into(buffer, min(left, len(buffer)))
        if not count:
            raise SystemExit(f"the stream ended {left} bytes early")
        left -= count


def serve(port: int) -> None:
    with socket.create_server(("", port)) as server:
        print("ready", flush=True)
        while True:
            with server.accept()[0] as link:
                match link.recv(1):
                    case b"d":
                        send(link)
                    case b"u":
                        receive(link)
                link.sendall(b"+")


def exchange(kind: str, address: tuple[str, int]) -> float:
    began = time.perf_counter()
    with socket.create_connection(address) as link:
        link.sendall(kind[0].encode())
        if kind != "request":
            (receive if kind == "down" else send)(link)
        if link.recv(1) != b"+":
            raise SystemExit("the server did not confirm")
    return time.perf_counter() - began


match sys.argv[1:]:
    case ["serve", port]:
        serve(int(port))
    case ["request", host, port]:
        print(1000 * statistics.median(exchange("request", (host, int(port))) for _ in range(300)))
    case ["requests", host, port, count]:
        print(1000 * sum(exchange("request", (host, int(port))) for _ in range(int(count))))
    case [kind, host, port]:
        print(BLOCKS / exchange(kind, (host, int(port))))
