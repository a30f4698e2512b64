"""Checks that E2B's asynchronous Python SDK works against `abx serve`. Each `@check` gets a new sandbox."""

import asyncio
import sys
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

import e2b
from e2b import AsyncSandbox, FileType, PtySize, SandboxQuery

from harness import BINARY, ODD, REMEMBER, WRONG_KEY, check, equal, eventually_async, http, raises, run_async


@check
async def commands(box: AsyncSandbox, _: AsyncExitStack) -> None:
    chunks: list[str] = []
    result = await box.commands.run("echo é; echo err >&2", on_stdout=chunks.append)
    equal(("".join(chunks), result.stderr, result.exit_code), ("é\n", "err\n", 0))
    try:
        await box.commands.run("exit 7")
        raise AssertionError("exit 7 passed as success")
    except e2b.CommandExitException as failure:
        equal(failure.exit_code, 7)
    result = await box.commands.run(
        "echo $USER $PWD $WIDE $SHADOWED", user="root", cwd="/tmp", envs={"SHADOWED": "own"}
    )
    equal(result.stdout, "root /tmp sandbox own\n")


@check
async def concurrent_commands(box: AsyncSandbox, _: AsyncExitStack) -> None:
    results = await asyncio.gather(*(box.commands.run(f"sleep 0.2; echo {n}") for n in range(30)))
    equal([result.stdout for result in results], [f"{n}\n" for n in range(30)])


@check
async def background_commands(box: AsyncSandbox, _: AsyncExitStack) -> None:
    sleeper = await box.commands.run("exec sleep 60", background=True)
    equal([process.pid for process in await box.commands.list()], [sleeper.pid])
    attached = await box.commands.connect(sleeper.pid)
    equal(await sleeper.kill(), True)
    for handle in (sleeper, attached):
        with raises(e2b.CommandExitException):
            await handle.wait()
        equal(handle.exit_code, -1)


@check
async def stdin(box: AsyncSandbox, _: AsyncExitStack) -> None:
    cat = await box.commands.run("cat", background=True, stdin=True)
    await cat.send_stdin("a")
    async with box.commands.stream_input(cat.pid) as stream:
        await stream.send("b")
        # Input must arrive while the request is still open.
        await eventually_async(lambda: cat.stdout, "ab")
        await stream.send("c")
    await cat.close_stdin()
    equal((await cat.wait()).stdout, "abc")


@check
async def command_timeout(box: AsyncSandbox, _: AsyncExitStack) -> None:
    with raises(e2b.TimeoutException):
        await box.commands.run("sleep 60", timeout=0.5)
    await eventually_async(box.commands.list, [])


@check
async def file_contents(box: AsyncSandbox, _: AsyncExitStack) -> None:
    async def twice() -> AsyncIterator[bytes]:
        yield BINARY
        yield BINARY

    many = await box.files.write_files([{"path": "a/1", "data": "é"}, {"path": "2", "data": "two"}])
    equal([await box.files.read(entry.path) for entry in many], ["é", "two"])
    await box.files.write("bin", twice(), gzip=True)
    equal(await box.files.read("bin", format="bytes", gzip=True), BINARY * 2)
    equal(b"".join([chunk async for chunk in await box.files.read("bin", format="stream")]), BINARY * 2)
    equal(http(box.download_url("2", use_signature_expiration=60)).read(), b"two")


@check
async def file_tree(box: AsyncSandbox, _: AsyncExitStack) -> None:
    equal(await box.files.make_dir("t/d"), True)
    await box.files.write("f", "123")
    equal((await box.files.rename("f", "t/d/g")).size, 3)
    entries = await box.files.list("t", depth=2)
    equal([(entry.name, entry.type) for entry in entries], [("d", FileType.DIR), ("g", FileType.FILE)])
    await box.files.remove("t")
    equal(await box.files.exists("t"), False)
    with raises(e2b.FileNotFoundException):
        await box.files.read("t/d/g")


@check
async def streaming_watch(box: AsyncSandbox, _: AsyncExitStack) -> None:
    await box.files.make_dir("w")
    seen: list[e2b.FilesystemEvent] = []
    watch = await box.files.watch_dir("w", seen.append, recursive=True, include_entry=True)
    for line, expected in [
        ("mkdir w/new", [("create", "new", True)]),
        ("echo x > w/new/f", [("create", "new/f", True), ("write", "new/f", True)]),
        ("chmod 600 w/new/f", [("chmod", "new/f", True)]),
        ("mv w/new/f w/g", [("rename", "new/f", False), ("create", "g", True)]),
        ("rm w/g", [("remove", "g", False)]),
    ]:
        await box.commands.run(line)
        await eventually_async(lambda: [(e.type.value, e.name, e.entry is not None) for e in seen], expected)
        seen.clear()
    await watch.stop()


@check
async def pty(box: AsyncSandbox, _: AsyncExitStack) -> None:
    screen = bytearray()
    shell = await box.pty.create(PtySize(rows=24, cols=80), screen.extend)
    await box.pty.resize(shell.pid, PtySize(rows=30, cols=100))
    await box.pty.send_stdin(shell.pid, b"stty size\n")
    await eventually_async(lambda: b"30 100\r\n" in screen, True)
    equal(await box.pty.kill(shell.pid), True)
    with raises(e2b.CommandExitException):
        await shell.wait()


@check
async def sandbox_timeout(box: AsyncSandbox, _: AsyncExitStack) -> None:
    sleeper = await box.commands.run("sleep 60", background=True)
    await box.set_timeout(1)
    await eventually_async(box.is_running, False)
    with raises(e2b.SandboxException):
        await asyncio.wait_for(sleeper.wait(), 5)
    with raises(e2b.SandboxNotFoundException):
        await AsyncSandbox.connect(box.sandbox_id)


@check
async def pause_and_resume(box: AsyncSandbox, _: AsyncExitStack) -> None:
    process = await box.commands.run(REMEMBER, background=True, stdin=True)
    await process.send_stdin("before\n")
    await eventually_async(lambda: box.files.exists("remembered"), True)
    await process.disconnect()
    equal((await box.pause(), await box.is_running()), (True, False))
    await box.connect()
    attached = await box.commands.connect(process.pid)
    await box.commands.send_stdin(process.pid, "after\n")
    equal((await attached.wait()).stdout, "before after\n")


@check
async def listing(_: AsyncSandbox, undo: AsyncExitStack) -> None:
    tags = {"run": uuid.uuid4().hex, "odd": ODD}
    boxes = [await undo.enter_async_context(await AsyncSandbox.create(metadata=tags)) for _n in range(2)]
    pages = AsyncSandbox.list(SandboxQuery(metadata=tags), limit=1, order="asc")
    for box in boxes:
        equal([info.sandbox_id for info in await pages.next_items()], [box.sandbox_id])
    equal(pages.has_next, False)


@check
async def snapshots(box: AsyncSandbox, undo: AsyncExitStack) -> None:
    await box.files.write("f", "kept")
    snapshot = (await box.create_snapshot()).snapshot_id
    undo.push_async_callback(AsyncSandbox.delete_snapshot, snapshot)
    await box.kill()
    async with await AsyncSandbox.create(snapshot) as copy:
        equal(await copy.files.read("f"), "kept")


@check
async def wrong_api_key(box: AsyncSandbox, _: AsyncExitStack) -> None:
    with raises(e2b.AuthenticationException):
        await AsyncSandbox.connect(box.sandbox_id, api_key=WRONG_KEY)


if __name__ == "__main__":
    sys.exit(asyncio.run(run_async()))
