"""A template of ten steps, built by `abx template create` on the local provider and by Podman."""

import base64
import json
import os
import secrets
import subprocess
from pathlib import Path

from measure import in_turns, measure, output, row, run, table

PEERS = Path(__file__).resolve().parents[1] / "peers"
ABX = ["abx", "--provider", "local"]
STEPS = """\
ENV MODE=production
WORKDIR /app
COPY requirements.txt .
RUN mkdir vendor && for name in $(cat requirements.txt); do seq 1000 > vendor/$name; done
RUN head -c 20000000 /dev/urandom > model
COPY src src
RUN cat src/* | sha256sum > checksum
RUN mkdir /data && chmod 1777 /data
ENV PORT=8000
RUN echo built > done
"""


def make_project(image: str) -> None:
    Path("ten/src").mkdir(parents=True)
    Path("ten/Dockerfile").write_text(f"FROM {image}\n{STEPS}")
    Path("ten/requirements.txt").write_text("".join(f"package{number}\n" for number in range(100)))
    for number in range(100):
        Path(f"ten/src/{number}").write_bytes(os.urandom(2000))


def compare(installed: Path) -> None:
    password = secrets.token_hex()
    saved = dict(os.environ)
    os.environ.update(REGISTRY_PASSWORD=password, NO_PROXY="127.0.0.1")
    Path("engine").mkdir()
    engine: list[str | Path] = [PEERS / "engine", Path("engine").resolve(), installed / "base.tar"]
    # The engine and its registry stop when their stdin is closed.
    with subprocess.Popen(engine, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as servers:
        assert servers.stdout
        os.environ.update(dict(line.strip().split("=", 1) for line in iter(servers.stdout.readline, "\n")))
        login = base64.b64encode(f"cr_temp_user:{password}".encode()).decode()
        Path(".docker").mkdir()
        Path(".docker/config.json").write_text(json.dumps({"auths": {os.environ["REGISTRY"]: {"auth": login}}}))
        make_project(output(str(PEERS / "push-busybox")))
        report()
    os.environ.clear()
    os.environ.update(saved)


def report() -> None:
    ours = [*ABX, "template", "create", "ten", "--path", "ten"]
    theirs = ["podman", "build", "--tag", "ten", "ten"]
    output("podman", "pull", Path("ten/Dockerfile").read_text().split()[1])
    table("A template of ten steps", "abx", "Podman", "Ours over Podman's")
    first = [run(ours, "finished"), run(theirs, "COMMIT ten")]
    row("First build", *(f"{seconds * 1000:.0f} ms" for seconds in first), f"{first[0] / first[1]:.2f}")
    own, peer = in_turns(lambda: measure(ours, "done (cached)", 9), lambda: measure(theirs, "Using cache", 3), 3)
    row("Fully cached rebuild", own, peer, f"{own.seconds / peer.seconds:.2f}")
    run([*ABX, "once", "--template", "ten", "cat", "done"], "built\n")
    output(*ABX, "template", "delete", "ten", "--yes")
