"""The same work at one size and at ten times that size."""

import json
import os
import shutil
import statistics
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from measure import Figures, exactly, in_turns, measure, output, row, run, table
from peers import STDOUT_BYTES, upload_tree


def compare(sandbox: str) -> None:
    def stdout(size: int) -> Figures:
        return measure(["abx", "exec", sandbox, f"yes | head -c {size}"], exactly(size), 1)

    def stdin(size: int) -> Figures:
        return measure(["abx", "exec", sandbox, "wc -c"], str(size), 1, zeros(size))

    uploaded: list[int] = []

    def upload(size: int) -> Figures:
        # Ten small files stay until one large one is due, so that both fill as much of the page cache.
        # In a virtual machine new pages cost more than the copy, and one small file would reuse its old ones.
        if sum(uploaded) >= 10 * STDOUT_BYTES:
            output("abx", "exec", sandbox, "rm file-*; sync")
            uploaded.clear()
        uploaded.append(size)
        name = f"file-{len(uploaded)}"
        figures = measure(["abx", "upload", sandbox, zeros(size), name], "Uploaded", 1)
        run(["abx", "exec", sandbox, f"wc -c {name}"], f"{size} ")
        return figures

    def download(size: int) -> Figures:
        output("abx", "exec", sandbox, f"test -e {size} || {{ head -c {size} /dev/zero > {size}; sync; }}")
        return measure(["sh", "-c", f"exec abx download {sandbox} {size} - 2>/dev/null"], exactly(size), 1)

    works: list[tuple[str, Callable[[int], Figures], int]] = [
        ("Upload of 5,000 files", lambda count: upload_tree(sandbox, count, 1), 5000),
        ("200 MB of stdout", stdout, STDOUT_BYTES),
        ("200 MB of stdin", stdin, STDOUT_BYTES),
        ("Upload of 200 MB", upload, STDOUT_BYTES),
        ("Download of 200 MB", download, STDOUT_BYTES),
        ("`list` of 1,000 sandboxes", listing, 1000),
    ]
    table("Work", "That size", "Ten times the size", "Growth in time")
    for work, perform, size in works:
        small, large = in_turns(partial(ten_times, perform, size), partial(perform, 10 * size), 5)
        row(work, small, large, f"{large.seconds / small.seconds:.1f}")


def ten_times(perform: Callable[[int], Figures], size: int) -> Figures:
    """Their mean, which meets as much of the machine's noise as one large run does."""
    runs = [perform(size) for _ in range(10)]
    return Figures(statistics.mean(each.seconds for each in runs), max(each.mebibytes for each in runs))


@cache
def zeros(size: int) -> str:
    name = f"zeros-{size}"
    output("sh", "-c", f"head -c {size} /dev/zero > {name}; sync")
    return name


def listing(count: int) -> Figures:
    """Copies of a real record, as paused sandboxes leave them after a restart."""
    store = Path.home() / ".abx/local/sandboxes"
    record = json.loads(next(store.glob("*/record.json")).read_text())
    copies = [store / f"copy{number:017}" for number in range(count)]
    try:
        for copy in copies:
            copy.mkdir()
            (copy / "record.json").write_text(json.dumps({**record, "id": copy.name, "paused": True}))
        os.sync()
        words = ["abx", "list", "--state", "paused", "--limit", "0"]
        if output(*words).count("copy") != count:
            raise SystemExit(f"not all of {count} sandboxes were listed")
        return measure(words, "copy", 1)
    finally:
        for copy in copies:
            shutil.rmtree(copy, ignore_errors=True)
