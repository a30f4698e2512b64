"""The memory of local sandboxes that do nothing. It needs root, to read their processes."""

import os
import time
from contextlib import suppress
from pathlib import Path

from measure import output, row, table

ABX = ["abx", "--provider", "local"]
SETTLING_SECONDS = 3


def compare() -> None:
    table("Idle local sandboxes", "Proportional set size of each")
    made: list[str] = []
    for count in [1, 20]:
        while len(made) < count:
            made.append(output(*ABX, "create", "--detach"))
            output(*ABX, "exec", made[-1], "true")
        time.sleep(SETTLING_SECONDS)
        row(count, f"{sum(map(size_of, processes())) / count / 1e6:.1f} MB")
    output(*ABX, "kill", *made)


def processes() -> list[Path]:
    """Each supervisor works in its sandbox's directory, and has the guest and the proxy as children."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if Path(os.readlink(process / "cwd")).parent == Path.home() / ".abx/local/sandboxes":
                children = (process / "task" / process.name / "children").read_text().split()
                found += [process, *(Path("/proc", child) for child in children)]
    if not found:
        raise SystemExit("no process of a sandbox could be read")
    return found


def size_of(process: Path) -> int:
    lines = (process / "smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss:"))
