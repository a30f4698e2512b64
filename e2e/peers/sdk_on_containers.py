"""Uses a sandbox of the `docker` provider with E2B's Python SDK, through `abx serve`."""

import os
import time

import httpx
from e2b import FileType, NotFoundException, Sandbox

sandbox = Sandbox.create()
try:
    sandbox.files.write("a/b\nc", b"\0\xff")
    assert sandbox.files.read("~/a/b\nc", format="bytes") == b"\0\xff"
    sandbox.commands.run("ln -s /tmp a/link")
    file, link = sandbox.files.list("a")
    assert (file.path, file.size, file.owner, file.mode) == ("/home/user/a/b\nc", 2, "user", 0o644), file
    assert (link.symlink_target_type, link.symlink_target) == (FileType.DIR, "/tmp"), link
    try:
        sandbox.files.read("absent")
        raise AssertionError("a missing file was read")
    except NotFoundException:
        pass

    reader = sandbox.commands.run("head -1", background=True, stdin=True)
    sandbox.commands.send_stdin(reader.pid, "typed\n")
    assert reader.wait().stdout == "typed\n"

    server = sandbox.commands.run("python3 -m http.server -b 127.0.0.1 8000", background=True)
    headers = {"e2b-sandbox-id": sandbox.sandbox_id, "e2b-sandbox-port": "8000"}
    for _ in range(100):
        reply = httpx.get(os.environ["E2B_SANDBOX_URL"] + "/a/", headers=headers, trust_env=False)
        if reply.status_code != 502:
            break
        time.sleep(0.1)
    assert "link" in reply.text, reply.text
    assert server.kill()
finally:
    sandbox.kill()
print("done")
