"""Checks that the volumes of E2B's Python SDK work against `abx serve`."""

import io
import os
import socket
import uuid
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from e2b import Sandbox, SandboxException, Volume, VolumeFileType
from e2b.exceptions import VolumeException, VolumeNotFoundException, VolumePathNotFoundException

from harness import BINARY, ODD, check, equal, eventually, http, raises, run

URL = os.environ["E2B_VOLUME_API_URL"]


def new_volume(undo: ExitStack) -> Volume:
    volume = Volume.create(uuid.uuid4().hex)
    undo.callback(Volume.destroy, volume.volume_id)
    return volume


def mounting(volume: Volume, undo: ExitStack) -> Sandbox:
    box: Sandbox = undo.enter_context(Sandbox.create(volume_mounts={"/mnt/data": volume}))
    return box


@check
def life_of_a_volume(_: Sandbox, undo: ExitStack) -> None:
    volume = new_volume(undo)
    equal(volume.name in [listed.name for listed in Volume.list()], True)
    equal(Volume.connect(volume.volume_id).token, volume.token)
    for name in (volume.name, "a/b", "..", ""):
        with raises(VolumeException):
            Volume.create(name)
    equal([Volume.destroy(volume.volume_id), Volume.destroy(volume.volume_id)], [True, False])
    with raises(VolumeNotFoundException):
        Volume.connect(volume.volume_id)


@check
def files_and_directories(_: Sandbox, undo: ExitStack) -> None:
    volume = new_volume(undo)
    with raises(VolumePathNotFoundException):
        volume.write_file(ODD, "no parent")
    written = volume.write_file(ODD, io.BytesIO(BINARY * 20), force=True)
    equal((written.path, written.size, written.mode, written.uid), (f"/{ODD}", len(BINARY) * 20, 0o644, 1000))
    with raises(VolumeException):
        volume.write_file(ODD, BINARY * 20)
    equal(b"".join(volume.read_file(ODD, format="stream")), BINARY * 20)
    volume.write_file("/top", "")
    with raises(VolumePathNotFoundException):
        volume.make_dir("/a/b")
    equal(volume.make_dir("/a/b", mode=0o700, force=True).mode, 0o700)
    with raises(VolumeException):
        volume.make_dir("/a/b")
    equal([entry.path for entry in volume.list("/a", depth=5)], ["/a/b"])
    equal([entry.type for entry in volume.list("/")], [VolumeFileType.DIRECTORY] * 2 + [VolumeFileType.FILE])
    for refused in (lambda: volume.list("/top"), lambda: volume.read_file("/a"), lambda: volume.remove("/")):
        with raises(VolumeException):
            refused()
    volume.remove("/a")
    equal([volume.exists("/a/b"), volume.exists("/top")], [False, True])
    with raises(VolumePathNotFoundException):
        volume.remove("/a")


@check
def sandboxes_share_the_files_and_their_owners(_: Sandbox, undo: ExitStack) -> None:
    volume = new_volume(undo)
    volume.write_file("/sent", "from outside")
    first = mounting(volume, undo)
    second = mounting(volume, undo)
    equal(first.get_info().volume_mounts, [{"name": volume.name, "path": "/mnt/data"}])
    first.commands.run("cd /mnt/data; echo ' and inside' >> sent; umask 077; echo private | sudo tee roots")
    equal(second.files.read("/mnt/data/sent"), "from outside and inside\n")
    equal((volume.read_file("/roots"), volume.get_info("/roots").uid), ("private\n", 0))
    volume.update_metadata("/roots", uid=33, gid=44, mode=0o640)
    volume.write_file("/roots", "replaced", force=True)
    first.pause()
    equal(first.connect().commands.run("stat -c '%u %g %a %s' /mnt/data/roots").stdout, "33 44 640 8\n")
    with raises(VolumeException):
        Volume.destroy(volume.volume_id)


@check
def a_link_stays_in_the_volume(_: Sandbox, undo: ExitStack) -> None:
    volume = new_volume(undo)
    outside = Path("outside").resolve()
    outside.mkdir()
    (outside / "file").write_text("the host's")
    links = f"ln -s {outside} absolute; ln -s {'../' * 20}{outside} relative; ln -s .. up; ln -s loop loop"
    mounting(volume, undo).commands.run(f"cd /mnt/data; {links}; mkfifo fifo; echo own > file")
    for link in ("absolute", "relative"):
        for attempt in (volume.read_file, volume.get_info, volume.remove):
            with raises(VolumePathNotFoundException):
                attempt(f"/{link}/file")
        with raises(VolumePathNotFoundException):
            volume.update_metadata(f"/{link}", mode=0)
        with raises(VolumeException):
            volume.write_file(f"/{link}/file", "overwritten", force=True)
    equal((volume.read_file("/up/up/file"), volume.get_info("/up").target), ("own\n", ".."))
    for path in ("/../record.json", "/fifo", "/loop"):
        with raises(VolumeException):
            volume.read_file(path)
    volume.remove("/absolute")
    equal((outside / "file").read_text(), "the host's")


@check
def only_its_own_token_opens_a_volume(_: Sandbox, undo: ExitStack) -> None:
    volume = new_volume(undo)
    offered = [volume.token, new_volume(undo).token, os.environ["E2B_API_KEY"], ""]
    url = f"{URL}/volumecontent/{volume.volume_id}/dir?path=/"
    statuses = [http(url, headers={"Authorization": f"Bearer {token}"}).status for token in offered]
    equal(statuses, [200, 401, 401, 401])
    equal(http(f"{URL}/volumecontent/absent/dir?path=/").status, 401)
    equal(http(f"{URL}/volumes/{volume.volume_id}", headers={"Authorization": f"Bearer {volume.token}"}).status, 401)


@check
def a_broken_upload_leaves_the_old_file(_: Sandbox, undo: ExitStack) -> None:
    volume = new_volume(undo)
    volume.write_file("/file", "old")
    with socket.create_connection(("127.0.0.1", urlsplit(URL).port or 80)) as connection:
        head = f"PUT /volumecontent/{volume.volume_id}/file?path=/file&force=true HTTP/1.1\r\nHost: localhost\r\n"
        connection.sendall(f"{head}Authorization: Bearer {volume.token}\r\nContent-Length: 99\r\n\r\nnew".encode())
        eventually(lambda: len(volume.list("/")), 2)
    eventually(lambda: len(volume.list("/")), 1)
    equal(volume.read_file("/file"), "old")


@check
def a_bad_mount_is_refused(_: Sandbox, undo: ExitStack) -> None:
    name = new_volume(undo).name
    for mounts in ({"/mnt": "absent"}, {"mnt": name}, {"/mnt/../x": name}, {"/proc/x": name}, {"/mnt": "../layers"}):
        with raises(SandboxException):
            Sandbox.create(volume_mounts={**mounts})


run()
