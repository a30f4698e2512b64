"""Times the `docker` provider beside Docker's own CLI, on a dockerd of its own. It needs root."""

import os
import subprocess
from functools import partial
from pathlib import Path

from measure import exactly, in_turns, measure, output, row, table

ENGINE = Path(__file__).resolve().parent.parent / "peers/container-engine"
ABX = ["abx", "--provider", "docker"]
STREAMED = 200_000_000


def compare(peers: Path) -> None:
    os.mkdir("engine")
    start = [str(ENGINE), "dockerd", os.path.abspath("engine"), str(peers)]
    # The engine stops when its stdin is closed, at the end of this block.
    with subprocess.Popen(start, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as engine:
        assert engine.stdout
        name, value = engine.stdout.readline().strip().split("=")
        os.environ[name] = value
        sandbox = output(*ABX, "create", "--detach", "--timeout", "1800")
        container = output("docker", "ps", "--quiet")
        image = output("docker", "images", "--quiet", "localhost/abx-base")
        stream = ["head", "-c", str(STREAMED), "/dev/zero"]
        table("Job", "docker", "abx", "Ratio")
        for job, theirs, ours, length in [
            ("A new container runs `true`", ["run", "--rm", image, "true"], ["once", "--", "true"], 0),
            ("A running one does", ["exec", container, "true"], ["exec", sandbox, "true"], 0),
            ("200 MB of output", ["exec", container, *stream], ["exec", sandbox, *stream], STREAMED),
        ]:
            first, second = in_turns(
                partial(measure, ["docker", *theirs], exactly(length), 3),
                partial(measure, [*ABX, *ours], exactly(length), 3),
                rounds=5,
            )
            row(job, first, second, f"{second.seconds / first.seconds:.2f}")
