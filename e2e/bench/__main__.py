"""Runs abx and its peers against one `abx serve` on loopback, checks their output, and prints tables."""

import argparse
import os
import shutil
import subprocess
import tempfile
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

PARTS = [
    "idle",
    "starts",
    "inside",
    "forks",
    "network",
    "workspace",
    "sync",
    "builds",
    "upload",
    "peers",
    "growth",
    "growth-local",
    "interpreter",
    "containers",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 e2e/bench", description=__doc__)
    parser.add_argument("abx", type=Path, help="a release build")
    parser.add_argument("peers", type=Path, help="the directory that e2e/peers/install has filled")
    parser.add_argument("--only", choices=PARTS, action="append")
    given = parser.parse_args()
    parts, binary, installed = given.only or PARTS, given.abx.resolve(), given.peers.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        # A copy of its own shares no page with any other abx that runs.
        shutil.copy(binary, "abx")
        path = f"{scratch}:{os.environ['PATH']}"
        os.environ.clear()
        os.environ.update(HOME=scratch, PATH=path, HTTPS_PROXY="http://127.0.0.1:1", NO_UPDATE_NOTIFIER="1")
        print(f"The binary has {binary.stat().st_size / 1e6:.1f} MB.")
        try:
            if "idle" in parts:
                idle.compare()
            if "starts" in parts:
                starts.compare(installed)
            if "inside" in parts:
                inside.compare(installed)
            if "growth-local" in parts:
                growth_local.compare()
            if "forks" in parts:
                forks.compare()
            if "network" in parts:
                network.compare()
            if "workspace" in parts:
                workspace.compare()
            if "sync" in parts:
                inner_loop.compare_sync()
            if "builds" in parts:
                builds.compare(installed)
            if "containers" in parts:
                containers.compare(installed)
            served(parts, installed)
        finally:
            output("abx", "--provider", "local", "kill", "--all")


def served(parts: list[str], installed: Path) -> None:
    serve = ["abx", "--provider", "local", "--quiet", "serve", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            os.environ.update(dict(word.split("=") for word in server.stdout.readline().replace("'", "").split()[1:]))
            sandbox = output("abx", "create", "--detach", "--timeout", "1800")
            if "upload" in parts:
                inner_loop.compare_upload(installed, sandbox)
            if "peers" in parts:
                peers.compare(installed, sandbox)
            if "growth" in parts:
                growth.compare(sandbox)
            if "interpreter" in parts:
                interpreter.compare(installed)
        finally:
            server.terminate()


main()
