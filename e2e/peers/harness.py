"""What the Python peer programs share: the loopback guard, the runners, assertions and plain HTTP."""

import asyncio
import faulthandler
import os
import sys
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from http.client import HTTPConnection, HTTPResponse
from typing import Any
from urllib.parse import urlsplit

from e2b import AsyncSandbox, Sandbox

# Left to their defaults, the SDKs would talk to E2B's own service.
# Under `network/run`, names under abx.test lead to loopback.
HAS_TEST_DOMAIN = os.environ.get("E2B_DOMAIN", "").split(":")[0] == "abx.test"
for variable in ("E2B_API_URL", "E2B_SANDBOX_URL"):
    if urlsplit(os.environ.get(variable, "")).hostname != (None if HAS_TEST_DOMAIN else "127.0.0.1"):
        sys.exit(f"{variable} must be on 127.0.0.1; use the variables that `abx serve` prints")

# Print the stack of a check that hangs.
faulthandler.dump_traceback_later(60)

SANDBOX_URL = os.environ.get("E2B_SANDBOX_URL", "")
ENVS = {"WIDE": "sandbox", "SHADOWED": "sandbox"}
BINARY = bytes(range(256)) * 1024
ODD = "a b&c=d+e%20/é?#,"
WRONG_KEY = "e2b_" + "0" * 40
# Holds its first line in memory only, so the answer proves that the same process is still there.
REMEMBER = 'read -r first; touch remembered; read -r second; echo "$first $second"'

CHECKS: list[Callable[..., Any]] = []


def check(function: Callable[..., Any]) -> None:
    CHECKS.append(function)


def equal(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"expected {expected!r:.500}, got {actual!r:.500}")


@contextmanager
def raises(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind:
        return
    raise AssertionError(f"expected {kind.__name__}")


def eventually(probe: Callable[[], object], expected: object) -> None:
    deadline = time.monotonic() + 5
    while (actual := probe()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    equal(actual, expected)


async def eventually_async(probe: Callable[[], Any], expected: object) -> None:
    deadline = time.monotonic() + 5
    while True:
        actual = probe()
        if isinstance(actual, Awaitable):
            actual = await actual
        if actual == expected or time.monotonic() > deadline:
            return equal(actual, expected)
        await asyncio.sleep(0.05)


def http(url: str, method: str = "GET", body: bytes | None = None, headers: Any = None) -> HTTPResponse:
    parts = urlsplit(url)
    equal(parts.hostname, "127.0.0.1")
    connection = HTTPConnection(parts.netloc, timeout=10)
    # With `close` the response owns the socket, so closing it disconnects.
    connection.request(method, f"{parts.path}?{parts.query}", body, {"Connection": "close", **(headers or {})})
    return connection.getresponse()


@contextmanager
def reported(name: str, failed: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception:
        failed.append(name)
        print(f"FAILED {name}\n{traceback.format_exc()}", flush=True)
    else:
        print(f"ok {name}", flush=True)


def run() -> None:
    """Gives each check a new sandbox, and a stack that undoes whatever else it makes."""
    failed: list[str] = []
    for each in CHECKS:
        with reported(each.__name__, failed), ExitStack() as undo:
            each(undo.enter_context(Sandbox.create(envs=ENVS)), undo)
    sys.exit(1 if failed else 0)


async def run_async() -> int:
    failed: list[str] = []
    for each in CHECKS:
        with reported(each.__name__, failed):
            async with AsyncExitStack() as undo:
                await each(await undo.enter_async_context(await AsyncSandbox.create(envs=ENVS)), undo)
    return 1 if failed else 0
