"""Prints all that a snapshot must keep of the tree at the given path: one line for each entry."""

import hashlib
import os
import stat
import sys
from pathlib import Path

first_names: dict[int, Path] = {}
for path in sorted(Path(sys.argv[1]).rglob("*")):
    found = path.lstat()
    contents = ""
    if path.is_symlink():
        contents = os.readlink(path)
    elif path.is_file():
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        is_sparse = found.st_blocks * 512 < found.st_size
        contents = f"{digest} {first_names.setdefault(found.st_ino, path)} {is_sparse}"
    names = sorted(os.listxattr(path, follow_symlinks=False))
    attributes = [(name, os.getxattr(path, name)) for name in names if name.startswith("user.")]
    print(path, stat.filemode(found.st_mode), found.st_uid, found.st_gid, found.st_mtime_ns, contents, attributes)
