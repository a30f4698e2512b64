"""Puts local sandboxes under load and under kill -9, then looks for leaks: stress.py HELD CYCLES KILLS

It runs the `abx` on PATH in a home of its own, and adopts every orphan, so it signals only its own descendants.
"""

import contextlib
import ctypes
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

AT_ONCE = 16
PR_SET_CHILD_SUBREAPER = 36
Process = subprocess.Popen[str]


def start(*words: str, env: dict[str, str] | None = None) -> Process:
    pipe = subprocess.PIPE
    return subprocess.Popen(
        ["abx", *words], stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True, env=os.environ | (env or {})
    )


def abx(*words: str) -> str:
    process = start(*words)
    said, complaint = process.communicate(timeout=120)
    assert (process.returncode, complaint) == (0, ""), (words, process.returncode, complaint)
    return said.strip()


def descendants(pid: int) -> Iterator[tuple[int, str]]:
    """Returns each descendant that is still running, with its name."""
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, children.read_text().split()):
                name, _, rest = Path(f"/proc/{child}/stat").read_text().partition("(")[2].rpartition(") ")
                if not rest.startswith("Z"):
                    yield child, name
                yield from descendants(child)


def cgroups() -> set[str]:
    return {path for path, _, _ in os.walk("/sys/fs/cgroup") if "/abx-l" in path}


def cycle(number: int) -> None:
    sandbox = abx("create", "-d")
    assert abx("exec", sandbox, f"ls /tmp; echo {number} | tee /tmp/own") == str(number)
    abx("kill", sandbox)


def hold(count: int) -> None:
    with ThreadPoolExecutor(AT_ONCE) as pool:
        held = list(pool.map(lambda _: abx("create", "-d", "--timeout", "900"), range(count)))
        list(pool.map(lambda sandbox: abx("exec", sandbox, f"echo {sandbox} > own"), held))
        assert len(abx("-q", "list", "--limit", "0").splitlines()) == count
        assert list(pool.map(lambda sandbox: abx("exec", sandbox, "cat own"), held)) == held
    abx("kill", "--all")


def cycles(count: int) -> None:
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(cycle, range(count)))


def kills(count: int) -> None:
    chance, span = random.Random(count), 0.0
    for number in range(count):
        victim = ["nobody", "cli", "abx-guest", "abx-sandbox", "abx-egress", "serve"][number and chance.randrange(1, 6)]
        server, env = None, {}
        if victim == "serve":
            server = start("-q", "serve", "--port", "0")
            assert server.stdout
            exports = (word.split("=") for word in server.stdout.readline().replace("'", "").split()[1:])
            env = dict(exports) | {"ABX_PROVIDER": "e2b-api", "ABX_MAX_RETRIES": "0", "NO_PROXY": "127.0.0.1"}
        began, client = time.monotonic(), start("once", f"echo {number} > f; sleep 0.02; cat f", env=env)
        time.sleep(chance.uniform(0, span))
        if victim in ("cli", "serve"):
            (server or client).kill()
        for pid in [pid for pid, name in descendants(os.getpid()) if name == victim]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        said, _ = client.communicate(timeout=120)
        span = span or time.monotonic() - began
        assert said == f"{number}\n" or (said == "" and client.returncode != 0), (victim, client.returncode, said)
        if server:
            server.communicate()
        cycle(number)
        abx("kill", "--all")


def leaks(home: Path, mounts: str, groups: set[str]) -> list[object]:
    # A sandbox that was starting when its client died may appear only now.
    abx("kill", "--all")
    new_mounts = set(Path("/proc/mounts").read_text().splitlines()) - set(mounts.splitlines())
    empty = [path for path in cgroups() - groups if not read(Path(path, "cgroup.procs"))]
    return [*descendants(os.getpid()), *home.iterdir(), *(line for line in new_mounts if str(home) in line), *empty]


def read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return "gone"


def main() -> None:
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    home, mounts, groups = Path(tempfile.mkdtemp(dir=".")).resolve(), Path("/proc/mounts").read_text(), cgroups()
    os.environ.update(HOME=str(home), ABX_PROVIDER="local")
    stages: list[Callable[[int], None]] = [hold, cycles, kills]
    try:
        for stage, count in zip(stages, map(int, sys.argv[1:]), strict=True):
            began = time.monotonic()
            stage(count)
            print(f"{stage.__name__} {count}: {time.monotonic() - began:.1f} s", flush=True)
    finally:
        deadline = time.monotonic() + 20
        while (left := leaks(home, mounts, groups)) and time.monotonic() < deadline:
            time.sleep(0.2)
    assert not left, left
    home.rmdir()
    print("nothing is left")


main()
