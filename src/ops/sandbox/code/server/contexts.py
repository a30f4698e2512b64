"""Runs executions in contexts, one after another. A context has a kernel from its first execution on.

An execution turns its kernel's messages into the lines of E2B's protocol, up to the limits below.
"""

import asyncio
import json
import os
import re
import time
import uuid
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from kernels import POLL_SECONDS, Kernel, KernelError, variable_code

MAX_PRINTED_CHARACTERS = 10 << 20
MAX_RESULT_BYTES = 16 << 20
MAX_STREAM_BYTES = 64 << 20
MAX_LINES = 100_000
MAX_TRACEBACK_CHARACTERS = 64 << 10
KEEPALIVE_SECONDS = 5
INTERRUPT_EVERY_SECONDS = 2
# A kernel that ignores interrupts for this long is replaced, if someone is waiting for it.
INTERRUPT_GRACE_SECONDS = 10

COLORS = re.compile(r"\x1b\[[0-9;]*m")
RESULT_KEYS = {
    "text/plain": "text",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "image/svg+xml": "svg",
    "image/png": "png",
    "image/jpeg": "jpeg",
    "application/pdf": "pdf",
    "application/json": "json",
    "application/javascript": "javascript",
    "e2b/data": "data",
    "e2b/chart": "chart",
}


def result_fields(bundle: dict[str, Any]) -> dict[str, Any]:
    fields = {RESULT_KEYS[kind]: value for kind, value in bundle.items() if kind in RESULT_KEYS}
    text = fields.get("text")
    if isinstance(text, str) and len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        fields["text"] = text[1:-1]
    return {**fields, "extra": {kind: value for kind, value in bundle.items() if kind not in RESULT_KEYS}}


class Execution:
    """One cell, and the client that waits for it. `write` takes a line, and whether to send it at once."""

    def __init__(self, code: str, variables: dict[str, str], write: Callable[[str, bool], None]) -> None:
        self.code = code
        self.variables = variables
        self.write = write
        self.is_abandoned = False
        self.is_over_limit = False
        self.characters_printed = 0
        self.bytes_sent = 0
        self.lines_sent = 0
        self.has_unsent_line = False
        self.last_sent = time.monotonic()

    def abandon(self) -> None:
        self.is_abandoned = True

    def emit(self, kind: str, at_once: bool = True, **fields: object) -> None:
        if not self.is_abandoned:
            line = json.dumps({"type": kind, **fields}) + "\n"
            self.bytes_sent += len(line)
            self.lines_sent += 1
            self.last_sent = time.monotonic()
            self.has_unsent_line = not at_once
            self.write(line, at_once)

    def keep_alive(self) -> None:
        """Also starts the reply of a cell that is slow and silent. A quick cell's reply is sent in one piece."""
        if self.has_unsent_line or time.monotonic() - self.last_sent > KEEPALIVE_SECONDS:
            self.emit("keepalive")

    def print(self, stream: str, text: str) -> None:
        self.emit(stream, text=text, timestamp=datetime.now(timezone.utc).isoformat())  # noqa: UP017 (Python 3.10)

    def fail(self, name: str, value: str, traceback: str = "") -> None:
        # A value may be long on purpose: smolagents returns its final answer as that of an exception.
        self.emit("error", name=name, value=value[:MAX_RESULT_BYTES], traceback=traceback[-MAX_TRACEBACK_CHARACTERS:])

    def exceed(self, what: str) -> None:
        self.is_over_limit = True
        self.fail("OutputLimitExceeded", f"The code was interrupted after {what}. Write large output to a file")

    def take(self, kind: str, content: bytes) -> None:
        """Passes on one message of the kernel."""
        if self.is_abandoned or self.is_over_limit:
            return
        if kind == "stream":
            stream = json.loads(content)
            room = MAX_PRINTED_CHARACTERS - self.characters_printed
            self.characters_printed += len(stream["text"])
            if text := stream["text"][:room]:
                self.print("stderr" if stream["name"] == "stderr" else "stdout", text)
            if len(stream["text"]) > room:
                return self.exceed(f"printing {MAX_PRINTED_CHARACTERS >> 20} MiB")
        elif kind in ("execute_result", "display_data") and len(content) > MAX_RESULT_BYTES:
            sizes = f"{len(content) >> 20} MiB was left out, since the limit is {MAX_RESULT_BYTES >> 20} MiB"
            self.fail("ResultTooLarge", f"A result of {sizes}. Write it to a file, or show a part of it")
        elif kind in ("execute_result", "display_data"):
            # NaN is not JSON, and JavaScript's client would refuse the line.
            if bundle := json.loads(content, parse_constant=lambda _: None)["data"]:
                is_main = kind == "execute_result"
                # The last value comes just before the end, so it can go in the same packet.
                self.emit("result", not is_main, is_main_result=is_main, **result_fields(bundle))
        elif kind == "error":
            error = json.loads(content)
            # The bash kernel gives a failed command's status as the value, and no name.
            name = error["ename"] or "ExitStatus"
            self.fail(name, error["evalue"], COLORS.sub("", "\n".join(error["traceback"])))
        if self.bytes_sent > MAX_STREAM_BYTES:
            self.exceed(f"{MAX_STREAM_BYTES >> 20} MiB of output and results")
        elif self.lines_sent > MAX_LINES:
            self.exceed(f"{MAX_LINES} pieces of output")


class Context:
    def __init__(self, language: str, cwd: str) -> None:
        self.id = str(uuid.uuid4())
        self.language = language
        self.cwd = cwd
        self.kernel: Kernel | None = None
        self.count = 0
        self.turn = asyncio.Lock()
        self.waiting = 0
        self.is_removed = False
        # Why the state was lost, if no client has been told yet.
        self.loss: str | None = None

    def describe(self) -> dict[str, str]:
        return {"id": self.id, "language": self.language, "cwd": self.cwd}

    async def restart(self) -> None:
        """Ends the kernel. The next execution starts another."""
        kernel = self.kernel
        self.kernel = None
        self.count = 0
        if kernel:
            await kernel.stop()

    async def remove(self) -> None:
        self.is_removed = True
        await self.restart()

    async def run(self, execution: Execution) -> None:
        """Raises KernelError if no kernel can be started, and otherwise reports to the execution's client."""
        self.waiting += 1
        async with self.turn:
            self.waiting -= 1
            if execution.is_abandoned:
                return
            kernel = await self.running_kernel()
            self.count += 1
            execution.emit("number_of_executions", False, execution_count=self.count)
            if self.loss:
                execution.print("stderr", f"{self.loss}, so this context has lost its variables.\n")
                self.loss = None
            try:
                await self.run_with_variables(kernel, execution)
            except KernelError as error:
                if execution.is_abandoned:
                    self.loss = str(error)
                execution.fail("ContextRestarting", f"{error}. The context has lost its variables, but files remain")
                if self.kernel is kernel:
                    await self.restart()
            execution.emit("end_of_execution", False)

    async def running_kernel(self) -> Kernel:
        if self.kernel and (ending := await self.kernel.ending()):
            self.loss = f"The kernel {ending}"
            await self.restart()
        if not self.kernel:
            kernel = Kernel(self.language)
            await kernel.start(self.cwd)
            if self.is_removed:
                await kernel.stop()
                raise KernelError(f"Context {self.id} was removed")
            self.kernel = kernel
        return self.kernel

    async def run_with_variables(self, kernel: Kernel, execution: Execution) -> None:
        if execution.variables:
            await kernel.run_silently(variable_code(self.language, {**execution.variables}))
        if not execution.is_abandoned:
            await self.run_cell(kernel, execution)
        if execution.variables:
            own = {name: os.environ.get(name) for name in execution.variables}
            await kernel.run_silently(variable_code(self.language, own))

    async def run_cell(self, kernel: Kernel, execution: Execution) -> None:
        kernel.execute(execution.code, execution.take)
        try:
            await self.wait_for_cell(kernel, execution)
            if kernel.flush():
                await self.wait_for_cell(kernel, execution)
        finally:
            # A thread of the cell may go on printing after the reply has ended.
            kernel.listener = None

    async def wait_for_cell(self, kernel: Kernel, execution: Execution) -> None:
        """Interrupts the cell once its client has gone or it has passed a limit."""
        interrupts: list[float] = []
        while not await kernel.wait_until_idle(POLL_SECONDS):
            execution.keep_alive()
            if not execution.is_abandoned and not execution.is_over_limit:
                continue
            now = time.monotonic()
            is_awaited = self.waiting > 0 or execution.is_over_limit
            if interrupts and now - interrupts[0] > INTERRUPT_GRACE_SECONDS and is_awaited:
                raise KernelError(f"The kernel ignored interrupts for {INTERRUPT_GRACE_SECONDS} s and was stopped")
            if not interrupts or now - interrupts[-1] > INTERRUPT_EVERY_SECONDS:
                interrupts = [*interrupts[:1], now]
                await kernel.interrupt()
