"""Searches all that root can read in a sandbox for a text, and prints where it is.

The text comes reversed, so that this program's own command line does not hold it. Files, each process's
environment and command line, and the memory of every other process are searched. Read-only mounts from the
host are left out.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

WANTED = sys.argv[1][::-1].encode()
SKIPPED = {"/proc", "/sys", "/usr"}
LARGEST_MAPPING = 1 << 28


def files() -> Iterator[tuple[str, bytes]]:
    for directory, inner, names in os.walk("/"):
        inner[:] = [name for name in inner if os.path.join(directory, name) not in SKIPPED]
        for path in (Path(directory, name) for name in names):
            with suppress(OSError):
                if path.is_file() and not path.is_symlink():
                    yield str(path), path.read_bytes()


def processes() -> Iterator[tuple[str, bytes]]:
    for process in Path("/proc").glob("[0-9]*"):
        if process.name == str(os.getpid()):
            continue
        for name in ("environ", "cmdline"):
            with suppress(OSError):
                yield name, (process / name).read_bytes()
        with suppress(OSError), open(process / "mem", "rb", buffering=0) as memory:
            for line in (process / "maps").read_text().splitlines():
                start, end = (int(address, 16) for address in line.split()[0].split("-"))
                with suppress(OSError, OverflowError):
                    yield "memory", os.pread(memory.fileno(), min(end - start, LARGEST_MAPPING), start)


print(*sorted({place for source in (files(), processes()) for place, data in source if WANTED in data}) or ["nowhere"])
