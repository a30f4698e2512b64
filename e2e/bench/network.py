"""One TCP stream out of a local sandbox, and one into it through `forward`, beside direct loopback.

It runs as a program, in a network namespace of its own, so that the server can have an address that is not loopback.
"""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from measure import output, row, table

STREAMS = str(Path(__file__).with_name("streams.py"))
PYTHON = "/usr/bin/python3"
SERVER = "192.0.2.10"
ABX = ["abx", "--provider", "local", "--quiet"]


def compare() -> None:
    subprocess.run(["unshare", "--net", sys.executable, "-B", __file__], check=True)


@contextmanager
def running(*words: str) -> Iterator[None]:
    """Starts a server, and waits for its first line."""
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout and server.stdout.readline()
            yield
        finally:
            server.terminate()


def main() -> None:
    os.environ.pop("HTTPS_PROXY", None)
    output("ip", "link", "set", "lo", "up")
    output("ip", "address", "add", SERVER, "dev", "lo")
    sandbox = output(*ABX, "create", "--detach")
    inside = [*ABX, "exec", sandbox, PYTHON, "streams.py"]
    with ExitStack() as stack:
        stack.callback(output, *ABX, "kill", sandbox)
        output(*ABX, "upload", sandbox, STREAMS, "streams.py")
        stack.enter_context(running(PYTHON, STREAMS, "serve", "7000"))
        stack.enter_context(running(*inside, "serve", "7001"))
        stack.enter_context(running(*ABX, "forward", sandbox, "7001"))
        (connections if sys.argv[1:] == ["growth"] else streams)(inside)


def streams(inside: list[str]) -> None:
    table("Work", "Direct loopback", "Out of a sandbox", "Through `forward`")
    for kind, title, unit, digits in [
        ("down", "One stream to the client", "MB/s", 0),
        ("up", "One stream to the server", "MB/s", 0),
        ("request", "A connection and one request", "ms", 2),
    ]:
        clients = [
            [PYTHON, STREAMS, kind, "127.0.0.1", "7000"],
            [*inside, kind, SERVER, "7000"],
            [PYTHON, STREAMS, kind, "127.0.0.1", "7001"],
        ]
        # The three take turns, because a shared machine's speed drifts.
        rounds = [[float(output(*client)) for client in clients] for _ in range(5)]
        row(title, *(f"{statistics.median(figures):.{digits}f} {unit}" for figures in zip(*rounds, strict=True)))


def connections(inside: list[str]) -> None:
    """Prints one row of the table of growth."""
    rounds = [
        [float(output(*inside, "requests", SERVER, "7000", count)) for count in ("500", "5000")] for _ in range(3)
    ]
    small, large = sorted(rounds, key=lambda times: times[1] / times[0])[1]
    row("500 connections out of a sandbox", f"{small:.0f} ms", f"{large:.0f} ms", f"{large / small:.1f}")


if __name__ == "__main__":
    main()
