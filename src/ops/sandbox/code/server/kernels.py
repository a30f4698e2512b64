"""Finds and starts the Jupyter kernel of a language, and exchanges messages with it through jupyter_client."""

import asyncio
import json
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import zmq
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

HERE = Path(__file__).parent
PROGRAMS = Path(sys.executable).parent
START_SECONDS = 60
# How often a request that gets no answer checks that the kernel still lives.
POLL_SECONDS = 0.2
ALIASES = {"js": "javascript", "ts": "typescript"}

IPYTHON = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}", "--HistoryManager.enabled=False"]
DENO_VARIABLES = {"NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1"}
# A sandbox without a cgroup limits each process's data, and Deno's compilers alone reserve more than 1 GiB of that.
if 0 <= resource.getrlimit(resource.RLIMIT_DATA)[0] < 3 << 30:
    DENO_VARIABLES["DENO_V8_FLAGS"] = "--jitless"
DENO = KernelSpec(
    argv=[str(PROGRAMS / "deno"), "jupyter", "--kernel", "--conn", "{connection_file}"],
    env=DENO_VARIABLES,
    interrupt_mode="message",
)
BUILT_IN = {
    "python": KernelSpec(argv=IPYTHON),
    "javascript": DENO,
    "typescript": DENO,
    "bash": KernelSpec(argv=[sys.executable, "-m", "bash_kernel", "-f", "{connection_file}"]),
}

# The code that a new kernel runs first.
DENO_PRELUDE = """
globalThis.require = (await import("node:module")).createRequire(Deno.cwd() + "/");
globalThis[Symbol.for("abx.log")] = console.log;
"""
PRELUDES = {
    "python": f"__import__('runpy').run_path({str(HERE / 'formats.py')!r})['install'](get_ipython())",
    "javascript": DENO_PRELUDE,
    "typescript": DENO_PRELUDE,
}

# For each language: how it quotes a string, sets a variable and removes one.
NODE_VARIABLES = (json.dumps, "process.env.{name} = {value};", "delete process.env.{name};")
VARIABLES: dict[str, tuple[Callable[[str], str], str, str]] = {
    "python": (repr, "__import__('os').environ['{name}'] = {value}", "__import__('os').environ.pop('{name}', None)"),
    "javascript": NODE_VARIABLES,
    "typescript": NODE_VARIABLES,
    "bash": (shlex.quote, "export {name}={value}", "unset {name}"),
}

# Takes the type of a message and its content, which is JSON that may be too large to parse.
Listener = Callable[[str, bytes], None]


class KernelError(Exception):
    """A kernel is missing, cannot start, or has ended."""


def find_spec(language: str) -> KernelSpec:
    """Returns a built-in kernel, or else an installed one that has this name or language."""
    if language in BUILT_IN:
        return BUILT_IN[language]
    installed = KernelSpecManager().get_all_specs()
    for name, found in installed.items():
        if language in (name, found["spec"].get("language", "").lower()):
            return KernelSpec.from_resource_dir(found["resource_dir"])
    raise KernelError(f"There is no kernel for {language}. The sandbox has {', '.join([*BUILT_IN, *installed])}")


def language_named(name: str | None) -> str:
    name = (name or "python").strip().lower()
    language = ALIASES.get(name, name)
    find_spec(language)
    return language


def check_variables(language: str, variables: dict[str, Any]) -> str | None:
    """Returns why one execution cannot have these variables, if it cannot."""
    if variables and language not in VARIABLES:
        return f"The kernel for {language} takes no env_vars. Set them when the sandbox is created"
    for name, value in variables.items():
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name) or not isinstance(value, str) or "\0" in value:
            return "Each of env_vars needs a name of letters, digits and _, and a string as its value"
    return None


def variable_code(language: str, values: dict[str, str | None]) -> str:
    """Returns code that sets these variables, and removes those whose value is None."""
    quote, assign, remove = VARIABLES[language]
    return "\n".join(
        remove.format(name=name) if value is None else assign.format(name=name, value=quote(value))
        for name, value in values.items()
    )


class Kernel:
    """One kernel's process. It takes one request at a time."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.manager = AsyncKernelManager()
        self.manager._kernel_spec = find_spec(language)
        self.request_id = ""
        self.listener: Listener | None = None
        self.idle = asyncio.Event()
        self.shell_has_answered = False
        # What the kernel will print once all earlier output has been sent. See `flush`.
        self.end_mark: bytes | None = None
        self.sockets: list[zmq.Socket[bytes]] = []

    async def start(self, cwd: str) -> None:
        environment = {**os.environ, "PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
        try:
            await self.manager.start_kernel(cwd=cwd, env=environment, stdin=subprocess.DEVNULL)
            # Plain sockets, read from the event loop, cost a short cell much less than the asynchronous client does.
            self.shell = self.connect(zmq.DEALER, self.manager.shell_port)
            self.iopub = self.connect(zmq.SUB, self.manager.iopub_port)
            self.iopub.subscribe(b"")
            await asyncio.wait_for(self.wait_until_ready(), START_SECONDS)
        except (OSError, KernelError, asyncio.TimeoutError) as error:  # noqa: UP041 (Python 3.10 has two such classes)
            await self.stop()
            reason = str(error) or "it does not answer"
            raise KernelError(f"Cannot start the kernel for {self.language}: {reason}") from None

    def connect(self, kind: int, port: int) -> "zmq.Socket[bytes]":
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        # With a limit on the queue, a burst of output could make the kernel drop the message that ends an execution.
        socket.rcvhwm = 0
        socket.linger = 0
        socket.reconnect_ivl = 10
        socket.connect(f"tcp://{self.manager.ip}:{port}")
        asyncio.get_running_loop().add_reader(socket.fileno(), self.receive, socket)
        self.sockets.append(socket)
        return socket

    async def wait_until_ready(self) -> None:
        # A subscription misses what is published before it takes effect, so ask until an answer is seen.
        self.send("kernel_info_request", {}, None)
        while not await self.wait_until_idle(POLL_SECONDS):
            if self.shell_has_answered:
                self.send("kernel_info_request", {}, None)
        if self.language in PRELUDES:
            await self.run_silently(PRELUDES[self.language])

    def send(self, kind: str, content: dict[str, Any], listener: Listener | None) -> None:
        session = self.manager.session
        message = session.msg(kind, content)
        self.request_id = message["msg_id"]
        self.listener = listener
        self.shell_has_answered = False
        self.idle.clear()
        self.shell.send_multipart(session.serialize(message))
        # A socket's descriptor signals only changes, and sending may have used up that signal.
        self.receive(self.shell)

    def execute(self, code: str, listener: Listener | None) -> None:
        """Starts to run code. Without a listener it is silent, and stays out of the history."""
        is_silent = listener is None
        options = {"silent": is_silent, "store_history": not is_silent, "allow_stdin": False, "stop_on_error": False}
        self.send("execute_request", {"code": code, "user_expressions": {}, **options}, listener)

    async def run_silently(self, code: str) -> None:
        self.execute(code, None)
        while not await self.wait_until_idle(POLL_SECONDS):
            pass

    def receive(self, socket: "zmq.Socket[bytes]") -> None:
        """Takes the messages that are waiting, a hundred at a time so that other requests are served meanwhile."""
        for _ in range(100):
            if socket.closed or not int(socket.getsockopt(zmq.EVENTS)) & zmq.POLLIN:
                return
            frames = socket.recv_multipart()
            header, parent, _metadata, content = frames[frames.index(b"<IDS|MSG>") + 2 :][:4]
            kind = json.loads(header)["msg_type"]
            if self.end_mark:
                self.take_late_output(self.end_mark, kind, content)
            elif self.request_id.encode() not in parent:
                continue
            elif socket is self.shell:
                self.shell_has_answered = True
            elif kind == "status" and json.loads(content)["execution_state"] == "idle":
                self.idle.set()
            elif self.listener:
                self.listener(kind, content)
        asyncio.get_running_loop().call_soon(self.receive, socket)

    def flush(self) -> bool:
        """Returns whether the caller must wait once more for the kernel to be idle, to get all of a cell's output.

        Deno reports the end of a cell while output is still in its queue. So it is made to print a mark behind that.
        """
        if BUILT_IN.get(self.language) is not DENO:
            return False
        mark = str(uuid.uuid4())
        self.execute(f'globalThis[Symbol.for("abx.log")]("{mark}")', self.listener)
        self.end_mark = mark.encode()
        return True

    def take_late_output(self, end_mark: bytes, kind: str, content: bytes) -> None:
        if kind == "stream" and end_mark in content:
            self.end_mark = None
            self.listener = None
            self.idle.set()
        elif self.listener:
            self.listener(kind, content)

    async def wait_until_idle(self, seconds: float) -> bool:
        """Returns whether the request has finished within that time. Raises KernelError if the kernel has ended."""
        try:
            return await asyncio.wait_for(self.idle.wait(), seconds)
        except asyncio.TimeoutError:  # noqa: UP041
            if ending := await self.ending():
                raise KernelError(f"The kernel {ending}") from None
            return False

    async def ending(self) -> str | None:
        """Says how the process has ended, or returns None while it runs."""
        provisioner = self.manager.provisioner
        if not self.sockets or not provisioner:
            return "was stopped"
        status = await provisioner.poll()
        if status == -signal.SIGKILL:
            return "was killed, most likely because the sandbox ran out of memory"
        if status is not None and status < 0:
            return f"was killed by signal {-status}"
        return None if status is None else f"exited with status {status}"

    async def interrupt(self) -> None:
        if not await self.ending():
            await self.manager.interrupt_kernel()

    async def stop(self) -> None:
        for socket in self.sockets:
            asyncio.get_running_loop().remove_reader(socket.fileno())
            socket.close()
        self.sockets = []
        if self.manager.has_kernel:
            await self.manager.shutdown_kernel(now=True)
