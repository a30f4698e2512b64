"""Forks, layers, `diff`, `apply` and connections, at one size and at ten times that size."""

import itertools
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import starts
from forks import LOCAL
from measure import Figures, exactly, in_turns, measure, output, row, table

NUMBERS = itertools.count()


def compare() -> None:
    def report(work: str, small: Figures, large: Figures) -> None:
        times = (f"{figures.seconds * 1000:.0f} ms" for figures in (small, large))
        row(work, *times, f"{large.seconds / small.seconds:.1f}")

    table("Work", "That size", "Ten times the size", "Growth in time")
    report("10 forks, which run `true`", *in_turns(partial(starts.fork, 10, []), partial(starts.fork, 100, []), 3))
    small, large = in_turns(partial(stack_layers, 10), partial(stack_layers, 100), 3)
    report("10 snapshots, each a layer on the last", small, large)
    rounds = [(review(500), review(5000)) for _ in range(3)]
    for step, work in enumerate(["`diff` of 500 changed files", "`apply` of them"]):
        pairs = [(small[step], large[step]) for small, large in rounds]
        report(work, *sorted(pairs, key=lambda pair: pair[1].seconds / pair[0].seconds)[1])
    # The server needs an address that is not loopback, and so a network namespace of its own.
    network = ["unshare", "--net", sys.executable, "-B", str(Path(__file__).with_name("network.py")), "growth"]
    subprocess.run(network, check=True)


def stack_layers(count: int) -> Figures:
    """Writes a file and takes a snapshot, `count` times, and then reads the files in a new sandbox."""
    sandbox = output(*LOCAL, "create", "--detach")
    names = [f"layer-{next(NUMBERS)}" for _ in range(count)]
    began = time.perf_counter()
    for name in names:
        output(*LOCAL, "exec", sandbox, f"echo {name} > {name}")
        output(*LOCAL, "sandbox", "snapshot", "create", sandbox, "--name", name)
    assert output(*LOCAL, "once", "-t", names[-1], "cat layer-* | wc -l") == str(count)
    took = time.perf_counter() - began
    output(*LOCAL, "kill", sandbox)
    output(*LOCAL, "sandbox", "snapshot", "delete", *names)
    return Figures(took, 0)


def review(count: int) -> tuple[Figures, Figures]:
    """Returns the figures of `diff` and `apply`, for a repository in which all `count` files have changed."""
    name = f"reviewed-{next(NUMBERS)}"
    for number in range(count):
        path = Path(f"{name}/{number // 100}/{number}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"line {line} of file {number}\n" for line in range(100)))
    author = "-c user.name=bench -c user.email=bench@localhost -c gc.auto=0"
    output("sh", "-c", f"cd {name} && git init && git add . && git {author} commit -m files")
    output(*LOCAL, "up", name, "--repo", name)
    output(*LOCAL, "shell", name, "--", "for file in */*.txt; do echo edited >> $file; done; sync")
    counted = f"{' '.join(LOCAL)} diff {name} | grep -cx +edited"
    figures = measure(["sh", "-c", counted], f"{count}\n", 1), measure([*LOCAL, "apply", name], "M 0/0.txt", 1)
    assert len(output("git", "-C", name, "status", "--short").splitlines()) == count
    measure(["rm", "-r", name], exactly(0), 1)
    output(*LOCAL, "kill", name)
    return figures
