"""Makes a few random changes to the tree at the given path. The second argument seeds them."""

import contextlib
import os
import random
import shutil
import sys
from pathlib import Path

top = Path(sys.argv[1])
top.mkdir(exist_ok=True)
chance = random.Random(sys.argv[2])


def any_path() -> Path:
    return top.joinpath(*chance.choices("abc", k=chance.choice([1, 2, 2, 3, 3, 3, 3, 3])))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def change(path: Path, kind: str) -> None:
    for parent in reversed(path.parents):
        if parent.is_symlink() or not parent.is_dir():
            remove(parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind in ("remove", "directory", "link", "symlink", "fifo"):
        remove(path)
    if kind == "append" and not path.is_fifo():
        with path.open("a") as file:
            file.write(str(chance.random()))
    elif kind == "directory":
        path.mkdir()
    elif kind == "link":
        # overlayfs parts the names of a frozen file when one is written, so link only new files.
        other = any_path()
        remove(other)
        path.write_text("linked")
        os.link(path, other)
    elif kind == "symlink":
        path.symlink_to("nowhere")
    elif kind == "fifo":
        os.mkfifo(path)
    elif kind == "rename":
        path.rename(any_path())
    elif kind == "chmod":
        path.chmod(chance.choice([0o700, 0o2755]))
    elif kind == "attribute":
        os.setxattr(path, "user.note", str(chance.random()).encode())
    elif kind == "hole":
        os.truncate(path, 1 << 20)


KINDS = ["append"] * 4 + ["remove", "directory", "link", "symlink", "fifo", "rename", "chmod", "attribute", "hole"]
for _ in range(12):
    with contextlib.suppress(OSError):
        change(any_path(), chance.choice(KINDS))
