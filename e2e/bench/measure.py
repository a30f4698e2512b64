"""Times a command, takes its peak memory, and checks what it printed."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

KEPT_OUTPUT = 1 << 16


@dataclass
class Figures:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds * 1000:.{1 if self.seconds < 0.1 else 0}f} ms, {self.mebibytes:.0f} MiB"


def output(*words: str) -> str:
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout.strip()


def run(words: list[str], expected: str | range, stdin: str = os.devnull) -> float:
    """Returns seconds. The output must have the expected text, or a length in the expected range."""
    buffer, length, start, began = bytearray(1 << 20), 0, b"", time.perf_counter()
    with open(stdin, "rb") as source, subprocess.Popen(words, stdin=source, stdout=subprocess.PIPE) as child:
        assert child.stdout
        while count := os.readv(child.stdout.fileno(), [buffer]):
            start += buffer[:count] if length < KEPT_OUTPUT else b""
            length += count
    took = time.perf_counter() - began
    is_right = expected.encode() in start if isinstance(expected, str) else length in expected
    if child.returncode != 0 or not is_right:
        raise SystemExit(f"{words} exited with {child.returncode} after {length} bytes: {start[:200]!r}")
    return took


def measure(words: list[str], expected: str | range, runs: int, stdin: str = os.devnull) -> Figures:
    """The median time. Memory is from a run of its own, unless there is only one."""
    watched = run(["/usr/bin/time", "-f", "%M", "-o", "peak", *words], expected, stdin)
    times = [run(words, expected, stdin) for _ in range(runs)] if runs > 1 else [watched]
    return Figures(statistics.median(times), int(Path("peak").read_text()) / 1024)


def in_turns(first: Callable[[], Figures], second: Callable[[], Figures], rounds: int) -> tuple[Figures, Figures]:
    """The round with the median ratio. A shared machine's speed drifts, so a close ratio needs both sides at once."""
    pairs = [(first(), second()) for _ in range(rounds)]
    return sorted(pairs, key=lambda pair: pair[1].seconds / pair[0].seconds)[rounds // 2]


def exactly(length: int) -> range:
    return range(length, length + 1)


def table(*headings: str) -> None:
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
