"""What a new local sandbox costs, beside bubblewrap and Podman, and what a hundred forks cost."""

import os
import subprocess
import time
from functools import partial
from pathlib import Path

from containers import ENGINE
from forks import LOCAL, STATE, import_image
from measure import Figures, exactly, in_turns, measure, output, row, table

BWRAP = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"]
ONCE = [*LOCAL, "once", "--", "true"]
FORKS = 100


def silent(words: list[str], runs: int) -> Figures:
    return measure(words, exactly(0), runs)


def compare(peers: Path) -> None:
    def report(work: str, ours: Figures, peer: str, theirs: Figures) -> None:
        row(work, ours, peer, theirs, f"{ours.seconds / theirs.seconds:.3g}")

    table("Work", "abx", "Beside", "Its figures", "Ours over that")
    ours, theirs = in_turns(partial(silent, ONCE, 10), partial(silent, BWRAP, 10), 15)
    report("`once -- true`", ours, "`bwrap`", theirs)

    import_image(0)
    ours, theirs = beside_podman(peers, [*LOCAL, "once", "-t", "large", "--", "true"])
    report("`once -t IMAGE -- true`", ours, "`podman run --rm`", theirs)
    output(*LOCAL, "template", "delete", "large", "--yes")

    stored: list[int] = []
    ours, theirs = in_turns(partial(fork, FORKS, stored), partial(once, FORKS), 3)
    work = f"{FORKS} forks, which run `true` and are killed, in {max(stored) / 1000:.1f} MB of disk"
    row(
        work,
        f"{ours.seconds * 1000:.0f} ms",
        f"{FORKS} of `once -- true`",
        f"{theirs.seconds * 1000:.0f} ms",
        f"{ours.seconds / theirs.seconds:.2f}",
    )


def beside_podman(peers: Path, words: list[str]) -> tuple[Figures, Figures]:
    """Podman sets up a bridge and firewall rules, so it runs in the namespaces of an engine that is ours."""
    directory = Path("podman").resolve()
    directory.mkdir()
    # The engine stops when its stdin is closed, at the end of this block.
    start: list[str | Path] = [ENGINE, "podman", directory, peers]
    with subprocess.Popen(start, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as engine:
        assert engine.stdout
        pid = dict(line.strip().split("=") for line in iter(engine.stdout.readline, "\n"))["ENGINE_PID"]
        enter = ["nsenter", "--target", pid, "--user", "--mount", "--net", "--ipc", "--uts", "--cgroup"]
        settings = [f"CONTAINERS_CONF={directory}/containers.conf", f"CONTAINERS_STORAGE_CONF={directory}/storage.conf"]
        podman = [*enter, f"--pid=/proc/{pid}/ns/pid_for_children", "env", "XDG_RUNTIME_DIR=/run", *settings, "podman"]
        theirs = [*podman, "run", "--rm", "--pull=never", "busybox", "true"]
        return in_turns(partial(silent, words, 9), partial(silent, theirs, 2), 5)


def fork(count: int, stored: list[int]) -> Figures:
    """Times the whole life of `count` forks, and adds the kilobytes that they stored to `stored`."""
    source = output(*LOCAL, "create", "--detach")
    output(*LOCAL, "exec", source, "echo inherited > file")
    began = time.perf_counter()
    copies = output(*LOCAL, "sandbox", "fork", source, "--count", str(count)).split()
    for copy in copies:
        output(*LOCAL, "exec", copy, "true")
    took = time.perf_counter() - began
    assert len(set(copies)) == count and output(*LOCAL, "exec", copies[-1], "cat file") == "inherited"
    stored.append(int(output("du", "-sk", str(STATE)).split()[0]))
    killing = measure([*LOCAL, "kill", *copies], "", 1)
    output(*LOCAL, "kill", source)
    assert not any((STATE / "sandboxes" / copy).exists() for copy in copies)
    os.sync()
    return Figures(took + killing.seconds, killing.mebibytes)


def once(count: int) -> Figures:
    began = time.perf_counter()
    for _ in range(count):
        output(*ONCE)
    return Figures(time.perf_counter() - began, 0)
