"""Checks abx's MCP server with the official Python client: mcp_client.py tools|crowd stdio|URL [VERSION]...

A server over HTTP must be on loopback, and its token in ABX_MCP_AUTH_TOKEN.
"""

import asyncio
import base64
import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
import mcp.client.session
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

TARGET = sys.argv[2]
SESSIONLESS = "2026-07-28"
assert TARGET == "stdio" or TARGET.startswith("http://127.0.0.1:")


@asynccontextmanager
async def connect(version: str) -> AsyncIterator[Client]:
    mode: Any = "auto" if version == SESSIONLESS else "legacy"
    if version != SESSIONLESS:
        # The client has no option for the version that it asks for.
        vars(mcp.client.session)["LATEST_HANDSHAKE_VERSION"] = version
    headers = {"Authorization": f"Bearer {os.environ.get('ABX_MCP_AUTH_TOKEN')}"}
    async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False, verify=False) as http:
        words = ["-q", "mcp", "start", "--template", "base"]
        stdio = StdioServerParameters(command="abx", args=words, env=dict(os.environ))
        transport = stdio if TARGET == "stdio" else streamable_http_client(TARGET, http_client=http)
        async with Client(transport, mode=mode) as client:
            assert client.protocol_version == version, client.protocol_version
            yield client


async def call(client: Client, tool: str, fails: bool = False, **arguments: Any) -> Any:
    result = await client.call_tool(tool, arguments)
    assert result.content[0].type == "text"
    value = json.loads(result.content[0].text)
    assert result.is_error == fails, value
    assert fails or result.structured_content == value
    return value


def alive() -> list[str]:
    listing = subprocess.run(["abx", "--json", "list"], capture_output=True, check=True).stdout
    return [sandbox["sandboxId"] for sandbox in json.loads(listing)]


async def tools(version: str) -> None:
    has_session = TARGET == "stdio" or version != SESSIONLESS
    async with connect(version) as client:
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert len(listed) == 16 and listed["run_code"].input_schema["required"] == ["code"]
        assert (hints := listed["read_file"].annotations) and hints.read_only_hint
        box = (await call(client, "create_sandbox", envs={"A": "set"}, timeout=200))["sandbox_id"]
        where = {} if has_session else {"sandbox_id": box}

        written = await call(client, "write_file", path="lib.py", content="WORD = '你好'\n", **where)
        assert written == {"success": True, "bytes_written": 16}
        ran = await call(client, "run_code", code="import lib, os; print(lib.WORD, os.environ['A'])", **where)
        assert "ran as a file" in ran.pop("notice")
        assert ran == {"stdout": "你好 set\n", "stderr": "", "exit_code": 0, "output_files": []}
        ran = await call(client, "run_command", True, command="pwd; echo oops >&2; exit 3", cwd="/tmp", **where)
        assert ran == {"stdout": "/tmp\n", "stderr": "oops\n", "exit_code": 3}
        blob = base64.b64encode(bytes(range(256))).decode()
        await call(client, "write_file", path="/tmp/d/blob", content=blob, encoding="base64", **where)
        assert await call(client, "read_file", path="/tmp/d/blob", encoding="base64", **where) == {"content": blob}
        assert "base64" in (await call(client, "read_file", True, path="/tmp/d/blob", **where))["suggestion"]
        entry = {"name": "blob", "path": "/tmp/d/blob", "type": "file", "size": 256}
        assert await call(client, "list_files", path="/tmp/d", **where) == {"files": [entry]}

        serve = "python3 -m http.server 8000 -b 127.0.0.1 >/dev/null 2>&1 &"
        wait = "until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.1; done"
        await call(client, "run_command", command=f"{serve}\n{wait}", **where)
        url = (await call(client, "get_url", port=8000, **where))["url"]
        async with httpx2.AsyncClient(trust_env=False, verify=False) as http:
            assert url.startswith("http://127.0.0.1:") and "你好" in (await http.get(f"{url}/lib.py")).text

        sandboxes = (await call(client, "list_sandboxes"))["sandboxes"]
        assert [(one["sandbox_id"], one["default"]) for one in sandboxes] == [(box, True)] * has_session
        assert await call(client, "kill_sandbox", **where) == {"success": True, "sandbox_id": box}
        assert not (await call(client, "kill_sandbox", True))["success"]
        ran = await call(client, "run_code", language="shell", code="ls")
        assert ran["stdout"] == "" and ("notice" in ran) != has_session
    assert alive() == []


async def crowd(version: str) -> None:
    ids: dict[int, str] = {}
    everyone = asyncio.Barrier(50)

    async def visit(number: int) -> None:
        async with connect(version) as client:
            await call(client, "write_file", path=f"mark-{number}", content="")
            [own] = (await call(client, "list_sandboxes"))["sandboxes"]
            ids[number] = own["sandbox_id"]
            await everyone.wait()
            assert (await call(client, "run_command", command="ls"))["stdout"] == f"mark-{number}\n"
            for tool in ("list_files", "kill_sandbox"):
                assert "E2009" in (await call(client, tool, True, sandbox_id=ids[(number + 1) % 50]))["error"]
            assert len((await call(client, "list_sandboxes"))["sandboxes"]) == 1
            await everyone.wait()

    await asyncio.gather(*map(visit, range(50)))
    assert len(set(ids.values())) == 50 and alive() == []


for wanted in sys.argv[3:]:
    asyncio.run({"tools": tools, "crowd": crowd}[sys.argv[1]](wanted))
    print("ok", wanted)
