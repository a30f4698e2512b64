"""The same work at one size and at ten times that size."""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from measure import Figures, exactly, measure, output, row, run, table
from peers import STDOUT_BYTES, upload_tree


def compare(sandbox: str) -> None:
    def stdout(size: int) -> Figures:
        return measure(["abx", "exec", sandbox, f"yes | head -c {size}"], exactly(size), 3)

    def stdin(size: int) -> Figures:
        return measure(["abx", "exec", sandbox, "wc -c"], str(size), 3, zeros(size))

    def upload(size: int) -> Figures:
        def clear() -> None:
            # ext4 writes a file out at once when it replaces another, and that would time the disk.
            output("abx", "exec", sandbox, f"rm -f file-{size}; sync")

        figures = measure(["abx", "upload", sandbox, zeros(size), f"file-{size}"], "Uploaded", 3, before=clear)
        run(["abx", "exec", sandbox, f"wc -c file-{size}"], f"{size} ")
        return figures

    def download(size: int) -> Figures:
        return measure(["sh", "-c", f"exec abx download {sandbox} file-{size} - 2>/dev/null"], exactly(size), 3)

    works: list[tuple[str, Callable[[int], Figures], int]] = [
        ("Upload of 5,000 files", lambda count: upload_tree(sandbox, count), 5000),
        ("200 MB of stdout", stdout, STDOUT_BYTES),
        ("200 MB of stdin", stdin, STDOUT_BYTES),
        ("Upload of 200 MB", upload, STDOUT_BYTES),
        ("Download of 200 MB", download, STDOUT_BYTES),
        ("`list` of 1,000 sandboxes", listing, 1000),
    ]
    table("Work", "That size", "Ten times the size", "Growth in time")
    for work, perform, size in works:
        small, large = perform(size), perform(10 * size)
        row(work, small, large, f"{large.seconds / small.seconds:.1f}")


def zeros(size: int) -> str:
    with open("zeros", "wb") as file:
        file.truncate(size)
    return "zeros"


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
        return measure(words, "copy", 5)
    finally:
        for copy in copies:
            shutil.rmtree(copy, ignore_errors=True)
