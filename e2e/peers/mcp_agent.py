"""Works in sandboxes through the official MCP client, as an agent would: mcp_agent.py PART [OPTION OF mcp start]..."""

import asyncio
import base64
import json
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters

PNG = b"\x89PNG"


class Agent:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.images: list[bytes] = []

    async def call(self, tool: str, fails: bool = False, **arguments: Any) -> Any:
        result = await self.client.call_tool(tool, arguments)
        text, *rest = result.content
        assert text.type == "text" and result.is_error == fails, text
        assert len(text.text) < 70_000
        self.images = [base64.b64decode(part.data) for part in rest if part.type == "image"]
        return json.loads(text.text)

    async def shell(self, command: str, **arguments: Any) -> Any:
        return (await self.call("run_command", command=command, **arguments))["stdout"]

    async def refused(self, tool: str, **arguments: Any) -> Any:
        return (await self.call(tool, True, **arguments))["error"]


async def analysis(agent: Agent) -> None:
    await agent.call("write_file", path="sales.csv", content="month,units\n1,10\n2,30\n")
    ran = await agent.call("run_code", code="import pandas; sales = pandas.read_csv('sales.csv'); print('read'); 6 * 7")
    assert ran == {"stdout": "read\n", "stderr": "", "exit_code": 0, "result": "42", "output_files": []}, ran
    ran = await agent.call("run_code", code="sales.plot(x='month').figure.savefig(open('plot.png', 'wb'))")
    assert ran["images"] == 1 and [image[:4] for image in agent.images] == [PNG]
    await agent.call("read_file", path="plot.png")
    [image] = agent.images
    assert base64.b64decode((await agent.call("read_file", path="plot.png", encoding="base64"))["content"]) == image
    many = "from PIL import Image\nfor _ in range(9): Image.new('L', (1, 1)).show()"
    assert "left out: 1" in (await agent.call("run_code", code=many))["notice"] and len(agent.images) == 8

    ran = await agent.call("run_code", True, code="print('so far')\nwhile True: pass", timeout=2)
    assert (ran["stdout"], ran["exit_code"]) == ("so far\n", 124), ran
    ran = await agent.call("run_code", True, code="while True: print('x' * 999)")
    assert ran["truncated"] and "OutputLimitExceeded" in ran["error"]
    ran = await agent.call("run_code", True, code="sales.absent")
    assert ran["exit_code"] == 1 and "AttributeError" in ran["error"] and "sales.absent" in ran["stderr"]
    assert (await agent.call("run_code", code="int(sales.units.sum())"))["result"] == "40"
    # The interpreter has no kernel for R, so a file is run, here by a stand-in.
    await agent.shell("ln -s /bin/cat ~/.local/bin/Rscript")
    ran = await agent.call("run_code", language="r", code="source")
    assert ran["stdout"] == "source" and "ran as a file" in ran["notice"], ran


async def tools(agent: Agent) -> None:
    listed = {tool.name: tool.annotations for tool in (await agent.client.list_tools()).tools}
    harmless = {name for name, hints in listed.items() if hints and not hints.destructive_hint}
    read_only = {name for name, hints in listed.items() if hints and hints.read_only_hint}
    assert read_only == {"read_file", "read_job", "show_diff", "list_files", "list_sandboxes", "get_url"}
    assert harmless - read_only == {"create_sandbox", "create_checkpoint", "fork_sandbox"}

    await agent.call("write_file", path="a", content="one two two\r\nooo")
    await agent.shell("chmod 751 a")
    for old, problem in [("two", "more than once"), ("oo", "more than once"), ("six", "is not in"), ("", "old_text")]:
        assert problem in await agent.refused("edit_file", path="a", old_text=old, new_text="x")
    assert "replace_all" in await agent.refused("edit_file", path="a", old_text="a", new_text="", replace_all=2)
    await asyncio.gather(
        agent.call("edit_file", path="a", old_text="one ", new_text=""),
        agent.call("edit_file", path="a", old_text="two", new_text="2", replace_all=True),
    )
    assert await agent.shell("stat -c %a a; cat a") == "751\n2 2\r\nooo"

    command = "id -un; until [ -e /tmp/go ]; do sleep 0.05; done; echo done; exit 3"
    job = (await agent.call("run_command", command=command, background=True, user="root"))["job_id"]
    while not (read := await agent.call("read_job", job_id=job))["output"]:
        await asyncio.sleep(0.05)
    assert read == {"state": "running", "output": "root\n", "next_offset": 5}, read
    await agent.shell("touch /tmp/go")
    read = await agent.call("read_job", job_id=job, offset=5, wait=60)
    assert read == {"state": "exited", "exit_status": 3, "output": "done\n", "next_offset": 10}, read
    job = (await agent.call("run_command", command="sleep 300", background=True))["job_id"]
    assert await agent.call("stop_job", job_id=job) == {"state": "exited", "exit_status": 143}
    assert "E3007" in await agent.refused("read_job", job_id="../a")

    checkpoint = (await agent.call("create_checkpoint"))["checkpoint_id"]
    await agent.shell("mv a b")
    fork = (await agent.call("fork_sandbox"))["sandbox_id"]
    assert "no checkpoint" in await agent.refused("restore_checkpoint", checkpoint_id="base")
    restored = (await agent.call("restore_checkpoint", checkpoint_id=checkpoint))["sandbox_id"]
    assert (await agent.shell("ls"), await agent.shell("ls", sandbox_id=fork)) == ("a\n", "b\n")
    sandboxes = (await agent.call("list_sandboxes"))["sandboxes"]
    assert {one["sandbox_id"]: one["default"] for one in sandboxes} == {fork: False, restored: True}
    assert "E4010" in await agent.refused("show_diff")


async def policy(agent: Agent) -> None:
    """Needs the options that scenarios/code.yaml gives. It leaves one sandbox with changes and one without."""
    facts = "pwd; cat /data; echo $TOKEN; test -w /data || echo read-only; cat /cache/note"
    expected = "/home/user/app\nmounted\nabx-placeholder\nread-only\nkept\n"
    await agent.shell("echo kept > /cache/note")
    assert await agent.shell(facts) == expected
    clean = (await agent.call("create_checkpoint"))["checkpoint_id"]
    await agent.call("edit_file", path="lib.py", old_text="1", new_text="2")
    assert (await agent.call("run_code", code="import lib; lib.A"))["result"] == "2"
    diff = await agent.call("show_diff")
    assert diff["files"] == ["lib.py"] and "+A = 2" in diff["patch"], diff

    for tool in ("list_files", "kill_sandbox", "fork_sandbox", "create_checkpoint", "show_diff"):
        for other in (os.environ["S"], "outside", "absent"):
            assert f"{other} is not one" in await agent.refused(tool, sandbox_id=other)
    assert "E1000" in await agent.refused("create_sandbox", template="saved")

    first = (await agent.call("list_sandboxes"))["sandboxes"][0]["sandbox_id"]
    await agent.call("create_sandbox")
    assert "another copy" in await agent.refused("restore_checkpoint", checkpoint_id=clean)
    await agent.call("kill_sandbox")

    forks = await asyncio.gather(*(agent.client.call_tool("fork_sandbox", {"sandbox_id": first}) for _ in range(3)))
    [fork] = [result.structured_content["sandbox_id"] for result in forks if not result.is_error]
    assert "limit on sandboxes is 2" in await agent.refused("create_sandbox")
    fork = (await agent.call("restore_checkpoint", checkpoint_id=clean, sandbox_id=fork))["sandbox_id"]
    assert await agent.shell(facts, sandbox_id=fork) == expected
    rules = await asyncio.create_subprocess_exec("abx", "network", "show", fork)
    assert await rules.wait() == 0


async def main() -> None:
    words = ["-q", "mcp", "start", *sys.argv[2:]]
    async with Client(StdioServerParameters(command="abx", args=words, env=dict(os.environ))) as client:
        await {"analysis": analysis, "tools": tools, "policy": policy}[sys.argv[1]](Agent(client))


asyncio.run(main())
