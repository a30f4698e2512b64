"""Checks that E2B's synchronous Python SDK works against `abx serve`. Each `@check` gets a new sandbox."""

import io
import json
import time
import uuid
from contextlib import ExitStack

import e2b
from e2b import FileType, PtySize, Sandbox, SandboxQuery, SandboxState

from harness import BINARY, ODD, REMEMBER, SANDBOX_URL, WRONG_KEY, check, equal, eventually, http, raises, run


@check
def commands(box: Sandbox, _: ExitStack) -> None:
    result = box.commands.run("echo é; echo err >&2")
    equal((result.stdout, result.stderr, result.exit_code), ("é\n", "err\n", 0))
    try:
        box.commands.run("echo out; exit 7")
        raise AssertionError("exit 7 passed as success")
    except e2b.CommandExitException as failure:
        equal((failure.stdout, failure.exit_code, failure.error), ("out\n", 7, "exit status 7"))
    equal(box.commands.run("echo $USER $HOME $PWD").stdout, "user /home/user /home/user\n")
    equal(box.commands.run("echo $USER $HOME $PWD", user="root", cwd="/tmp").stdout, "root /root /tmp\n")
    equal(box.commands.run("echo $WIDE $SHADOWED", envs={"SHADOWED": "own"}).stdout, "sandbox own\n")
    equal(box.commands.run("seq 100000").stdout, "".join(f"{n}\n" for n in range(1, 100001)))
    with raises(e2b.InvalidArgumentException):
        box.commands.run("true", cwd="/missing")
    with raises(e2b.AuthenticationException):
        box.commands.run("true", user="stranger")


@check
def background_commands(box: Sandbox, _: ExitStack) -> None:
    sleeper = box.commands.run("exec sleep 60", background=True, cwd="/tmp", envs={"A": "b"})
    listed = [(p.pid, p.cmd, list(p.args), p.cwd, dict(p.envs)) for p in box.commands.list()]
    equal(listed, [(sleeper.pid, "/bin/bash", ["-l", "-c", "exec sleep 60"], "/tmp", {"A": "b"})])
    attached = box.commands.connect(sleeper.pid)
    equal(box.commands.kill(sleeper.pid), True)
    for handle in (sleeper, attached):
        with raises(e2b.CommandExitException):
            handle.wait()
    equal((box.commands.list(), box.commands.kill(sleeper.pid)), ([], False))


@check
def stdin(box: Sandbox, _: ExitStack) -> None:
    equal(box.commands.run("cat").stdout, "")
    cat = box.commands.run("cat", background=True, stdin=True)
    cat.send_stdin("first,")
    box.commands.stream_input(cat.pid, (f"{n}," for n in range(200)))
    cat.close_stdin()
    equal(cat.wait().stdout, "first," + "".join(f"{n}," for n in range(200)))


@check
def command_timeout(box: Sandbox, _: ExitStack) -> None:
    with raises(e2b.TimeoutException):
        box.commands.run("sleep 60", timeout=0.5)
    eventually(box.commands.list, [])


@check
def file_contents(box: Sandbox, _: ExitStack) -> None:
    written = box.files.write(f"a/{ODD}.txt", "héllo")
    equal((written.path, written.type), (f"/home/user/a/{ODD}.txt", FileType.FILE))
    equal(box.files.read(written.path), "héllo")
    many = box.files.write_files([{"path": "m/1", "data": "one"}, {"path": "/tmp/2", "data": b""}])
    equal([(entry.path, box.files.read(entry.path)) for entry in many], [("/home/user/m/1", "one"), ("/tmp/2", "")])
    for gzip in (False, True):
        box.files.write(f"bin-{gzip}", io.BytesIO(BINARY), gzip=gzip)
        equal(box.files.read(f"bin-{gzip}", format="bytes", gzip=not gzip), BINARY)
        equal(b"".join(box.files.read(f"bin-{gzip}", format="stream", gzip=gzip)), BINARY)
    equal(box.files.write("own", "x", user="root").path, "/root/own")


@check
def file_tree(box: Sandbox, _: ExitStack) -> None:
    equal((box.files.make_dir("t/d"), box.files.make_dir("t/d")), (True, False))
    box.files.write("t/d/f", "12345")
    box.commands.run("chmod 640 t/d/f; touch -d @1000000000 t/d/f; ln -s d/f t/link")
    equal([entry.name for entry in box.files.list("t")], ["d", "link"])
    equal([entry.name for entry in box.files.list("t", depth=2)], ["d", "f", "link"])
    info = box.files.get_info("t/d/f")
    equal((info.type, info.size, info.mode, info.permissions), (FileType.FILE, 5, 0o640, "-rw-r-----"))
    equal((info.modified_time.timestamp(), info.symlink_target), (1000000000, None))
    equal(box.files.get_info("t/link").symlink_target, "/home/user/t/d/f")
    equal(box.files.rename("t/d/f", "t/new/g").path, "/home/user/t/new/g")
    equal((box.files.exists("t/d/f"), box.files.read("t/new/g")), (False, "12345"))
    box.files.remove("t")
    equal(box.files.exists("t"), False)


@check
def file_metadata(box: Sandbox, _: ExitStack) -> None:
    equal(box.files.write("f", "x", metadata={"Colour": "deep red"}).metadata, {"colour": "deep red"})
    equal(box.files.get_info("f").metadata, {"colour": "deep red"})


@check
def missing_files(box: Sandbox, _: ExitStack) -> None:
    for call in (box.files.read, box.files.get_info, box.files.list, box.files.watch_dir):
        with raises(e2b.FileNotFoundException):
            call("missing")
    with raises(e2b.FileNotFoundException):
        box.files.rename("missing", "other")
    box.files.remove("missing")


@check
def signed_urls(box: Sandbox, _: ExitStack) -> None:
    raw = {"Content-Type": "application/octet-stream"}
    equal(http(box.upload_url(ODD, use_signature_expiration=60), "POST", BINARY, raw).status, 200)
    equal(http(box.download_url(ODD)).read(), BINARY)
    equal(http(box.download_url(ODD), "POST", b"", raw).status, 401)
    expired = http(box.download_url(ODD, use_signature_expiration=-10))
    equal((expired.status, json.load(expired)["message"]), (401, "signature is already expired"))
    equal(http(box.download_url("mine").replace("path=mine", "path=other")).status, 401)


@check
def polling_watch(box: Sandbox, _: ExitStack) -> None:
    box.files.make_dir("w/sub")
    flat = box.files.watch_dir("w")
    deep = box.files.watch_dir("w", recursive=True, include_entry=True)
    box.commands.run("mkdir w/sub/inner w/top")
    seen: list[e2b.FilesystemEvent] = []

    def drain(watch: e2b.WatchHandle) -> object:
        seen.extend(watch.get_new_events())
        return [(event.type.value, event.name, event.entry and event.entry.type) for event in seen]

    eventually(lambda: drain(deep), [("create", "sub/inner", FileType.DIR), ("create", "top", FileType.DIR)])
    seen.clear()
    eventually(lambda: drain(flat), [("create", "top", None)])
    equal(flat.get_new_events(), [])
    flat.stop()
    deep.stop()


@check
def pty(box: Sandbox, _: ExitStack) -> None:
    shell = box.pty.create(PtySize(rows=24, cols=80))
    box.pty.send_stdin(shell.pid, b"stty size > before\n")
    eventually(lambda: box.files.exists("before") and box.files.read("before"), "24 80\n")
    box.pty.resize(shell.pid, PtySize(rows=30, cols=100))
    box.pty.stream_input(shell.pid, [b"stty size; ", b"exit\n"])
    screen = bytearray()
    equal(shell.wait(on_pty=screen.extend).exit_code, 0)
    assert b"30 100\r\n" in screen, screen
    doomed = box.pty.create(PtySize(rows=24, cols=80))
    equal(box.pty.kill(doomed.pid), True)
    with raises(e2b.CommandExitException):
        doomed.wait()


@check
def ports(box: Sandbox, _: ExitStack) -> None:
    route = {"E2b-Sandbox-Id": box.sandbox_id, "E2b-Sandbox-Port": "8000"}
    equal(http(f"{SANDBOX_URL}/page", headers=route).status, 502)
    box.files.write("page", "served")
    box.commands.run("python3 -m http.server --bind 127.0.0.1 8000", background=True)
    eventually(lambda: http(f"{SANDBOX_URL}/page", headers=route).read(), b"served")


@check
def sandbox_timeout(box: Sandbox, _: ExitStack) -> None:
    box.set_timeout(1000)
    assert 990 < box.get_info().end_at.timestamp() - time.time() <= 1001
    box.set_timeout(1)
    eventually(box.is_running, False)
    with raises(e2b.SandboxNotFoundException):
        box.get_info()
    equal(box.kill(), False)


@check
def pause_and_resume(box: Sandbox, _: ExitStack) -> None:
    process = box.commands.run(REMEMBER, background=True, stdin=True)
    process.send_stdin("before\n")
    eventually(lambda: box.files.exists("remembered"), True)
    process.disconnect()
    equal((box.pause(), box.pause()), (True, False))
    equal((box.get_info().state, box.is_running()), (SandboxState.PAUSED, False))
    resumed = Sandbox.connect(box.sandbox_id)
    attached = resumed.commands.connect(process.pid)
    resumed.commands.send_stdin(process.pid, "after\n")
    equal(attached.wait().stdout, "before after\n")


@check
def auto_pause_and_resume(_: Sandbox, undo: ExitStack) -> None:
    box = undo.enter_context(Sandbox.create(timeout=1, lifecycle={"on_timeout": "pause", "auto_resume": True}))
    box.files.write("f", "kept")
    eventually(lambda: box.get_info().state, SandboxState.PAUSED)
    equal(box.commands.run("cat f").stdout, "kept")
    equal(box.get_info().state, SandboxState.RUNNING)


@check
def listing(_: Sandbox, undo: ExitStack) -> None:
    tags = {"run": uuid.uuid4().hex, ODD: ODD}
    ids = [undo.enter_context(Sandbox.create(metadata=tags)).sandbox_id for _n in range(3)]
    undo.enter_context(Sandbox.create(metadata={**tags, ODD: "other"}))
    pages = Sandbox.list(SandboxQuery(metadata=tags), limit=2)
    equal([(info.sandbox_id, info.metadata) for info in pages.next_items()], [(ids[2], tags), (ids[1], tags)])
    equal(([info.sandbox_id for info in pages.next_items()], pages.has_next), ([ids[0]], False))
    Sandbox.pause(ids[1])
    paused = Sandbox.list(SandboxQuery(metadata=tags, state=[SandboxState.PAUSED]))
    equal([info.sandbox_id for info in paused.next_items()], [ids[1]])


@check
def metrics(box: Sandbox, _: ExitStack) -> None:
    eventually(lambda: bool(box.get_metrics()), True)
    sample = box.get_metrics()[-1]
    assert 0 < sample.mem_used <= sample.mem_total and sample.disk_used <= sample.disk_total, sample
    assert sample.cpu_count >= 1 and abs(sample.timestamp.timestamp() - time.time()) < 30, sample


@check
def snapshots(box: Sandbox, undo: ExitStack) -> None:
    box.files.write("f", "then")
    snapshot = box.create_snapshot().snapshot_id
    undo.callback(Sandbox.delete_snapshot, snapshot)
    box.files.write("f", "now")
    equal([info.snapshot_id for info in Sandbox.list_snapshots(box.sandbox_id).next_items()], [snapshot])
    with Sandbox.create(snapshot) as copy:
        equal((copy.files.read("f"), box.files.read("f")), ("then", "now"))
    equal((Sandbox.delete_snapshot(snapshot), Sandbox.delete_snapshot(snapshot)), (True, False))


@check
def fork(box: Sandbox, undo: ExitStack) -> None:
    box.files.write("f", "parent")
    first, second = [undo.enter_context(child) if isinstance(child, Sandbox) else child for child in box.fork(count=2)]
    assert isinstance(first, Sandbox) and isinstance(second, Sandbox), (first, second)
    first.files.write("f", "child")
    equal([each.files.read("f") for each in (box, first, second)], ["parent", "child", "parent"])
    equal(second.commands.run("echo $WIDE").stdout, "sandbox\n")


@check
def wrong_api_key(box: Sandbox, _: ExitStack) -> None:
    with raises(e2b.AuthenticationException):
        Sandbox.kill(box.sandbox_id, api_key=WRONG_KEY)
    equal(box.is_running(), True)


if __name__ == "__main__":
    run()
