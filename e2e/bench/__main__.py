"""Runs abx and its peers against one `abx serve` on loopback, checks their output, and prints tables."""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import builds
import containers
import forks
import growth
import growth_local
import idle
import inner_loop
import inside
import interpreter
import network
import peers
import starts
import workspace
from measure import output

# Each part is given the directory of the installed peers.
PARTS: dict[str, Callable[[Path], None]] = {
    "idle": lambda _: idle.compare(),
    "starts": starts.compare,
    "inside": inside.compare,
    "forks": lambda _: forks.compare(),
    "network": lambda _: network.compare(),
    "workspace": lambda _: workspace.compare(),
    "sync": lambda _: inner_loop.compare_sync(),
    "builds": builds.compare,
    "upload": lambda installed: with_served_sandbox(partial(inner_loop.compare_upload, installed)),
    "peers": lambda installed: with_served_sandbox(partial(peers.compare, installed)),
    "growth": lambda _: with_served_sandbox(growth.compare),
    "growth-local": lambda _: growth_local.compare(),
    "interpreter": lambda installed: with_served_sandbox(lambda _: interpreter.compare(installed)),
    "containers": containers.compare,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 e2e/bench", description=__doc__)
    parser.add_argument("abx", type=Path, help="a release build")
    parser.add_argument("peers", type=Path, help="the directory that e2e/peers/install has filled")
    parser.add_argument("--only", choices=PARTS, action="append")
    given = parser.parse_args()
    binary, installed, path = given.abx.resolve(), given.peers.resolve(), os.environ["PATH"]
    print(f"The binary has {binary.stat().st_size / 1e6:.1f} MB.")
    for part in given.only or PARTS:
        with new_home(binary, path):
            PARTS[part](installed)


@contextmanager
def new_home(binary: Path, path: str) -> Iterator[None]:
    """Each part has its own directory and environment, so that it measures the same alone as after another part."""
    with tempfile.TemporaryDirectory() as home:
        os.chdir(home)
        # A copy of its own shares no page with any other abx that runs.
        shutil.copy(binary, "abx")
        os.environ.clear()
        os.environ.update(HOME=home, PATH=f"{home}:{path}", HTTPS_PROXY="http://127.0.0.1:1", NO_UPDATE_NOTIFIER="1")
        try:
            yield
        finally:
            output("abx", "--provider", "local", "kill", "--all")


def with_served_sandbox(compare: Callable[[str], None]) -> None:
    """Points abx and the peers at a new `abx serve`, and calls `compare` with the id of a sandbox there."""
    serve = ["abx", "--provider", "local", "--quiet", "serve", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            os.environ.update(dict(word.split("=") for word in server.stdout.readline().replace("'", "").split()[1:]))
            compare(output("abx", "create", "--detach", "--timeout", "1800"))
        finally:
            server.terminate()


main()
