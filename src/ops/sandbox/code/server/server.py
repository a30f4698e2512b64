"""Serves the protocol of E2B's code interpreter on port 49999, inside a sandbox.

The sandbox's pid 1 runs this program when a client first asks for that port. The program returns once it listens,
and leaves a process behind that serves. `contexts` runs the code.
"""

import asyncio
import hashlib
import hmac
import json
import os
import socket
import sys
from pathlib import Path
from typing import Any

from contexts import Context, Execution
from kernels import KernelError, check_variables, language_named
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application, HTTPError, RequestHandler

PORT = 49999
LOG = "/tmp/abx-code.log"
MAX_REQUEST_BYTES = 16 << 20
MAX_CONTEXTS = 1000
HOME = str(Path.home())
# Only the digest is passed, so that the code in the sandbox does not learn envd's token.
TOKEN_DIGEST = os.environ.pop("ABX_TOKEN_SHA256", "")

contexts: dict[str, Context] = {}
default_contexts: dict[str, Context] = {}


class Refusal(HTTPError):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(status)
        self.text = text


def add_context(language: str, cwd: str) -> Context:
    if len(contexts) >= MAX_CONTEXTS:
        raise KernelError(f"A sandbox may have {MAX_CONTEXTS} contexts. Remove one first")
    context = Context(language, cwd)
    contexts[context.id] = context
    return context


def default_context(language: str) -> Context:
    context = default_contexts.get(language)
    if context is None or context.id not in contexts:
        context = default_contexts[language] = add_context(language, HOME)
    return context


def find_context(context_id: str) -> Context:
    if context_id not in contexts:
        raise Refusal(404, f"Context {context_id} not found")
    return contexts[context_id]


class Handler(RequestHandler):
    """Reads JSON requests, and words errors as plain text."""

    def set_default_headers(self) -> None:
        for name in ("Origin", "Headers", "Methods"):
            self.set_header(f"Access-Control-Allow-{name}", "*")

    def options(self, *_: str) -> None:
        self.set_status(204)

    def fields(self, **kinds: type) -> dict[str, Any]:
        """Returns the body's fields that are not null, after checking their types."""
        try:
            fields = {name: value for name, value in json.loads(self.request.body).items() if value is not None}
        except (ValueError, AttributeError):
            raise Refusal(400, "The body must be a JSON object") from None
        for name, value in fields.items():
            if not isinstance(value, kinds.get(name, ())):
                raise Refusal(400, f"The field {name} is unknown or has the wrong type")
        return fields

    def reply(self, value: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.finish(json.dumps(value))

    def write_error(self, status_code: int, **details: Any) -> None:
        error = details["exc_info"][1]
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(error.text if isinstance(error, Refusal) else str(error))


class Health(Handler):
    def get(self) -> None:
        self.reply("OK")


class Contexts(Handler):
    def get(self) -> None:
        self.reply([context.describe() for context in contexts.values()])

    def post(self) -> None:
        fields = self.fields(language=str, cwd=str)
        cwd = os.path.join(HOME, fields.get("cwd") or HOME)
        if not os.path.isdir(cwd):
            raise KernelError(f"There is no directory {cwd}")
        self.reply(add_context(language_named(fields.get("language")), cwd).describe())


class OneContext(Handler):
    async def delete(self, context_id: str) -> None:
        await contexts.pop(find_context(context_id).id).remove()
        self.reply(None)


class Restart(Handler):
    async def post(self, context_id: str) -> None:
        await find_context(context_id).restart()
        self.reply(None)


class Execute(Handler):
    execution: Execution | None = None

    async def post(self) -> None:
        token = self.request.headers.get("X-Access-Token", "")
        if not hmac.compare_digest(hashlib.sha256(token.encode()).hexdigest(), TOKEN_DIGEST):
            raise Refusal(401, "X-Access-Token must be the sandbox's access token")
        fields = self.fields(code=str, context_id=str, language=str, env_vars=dict)
        if "code" not in fields:
            raise Refusal(400, "The field code is missing")
        if fields.get("context_id") and fields.get("language"):
            raise Refusal(400, "Only one of context_id or language can be provided")
        if fields.get("context_id"):
            context = find_context(fields["context_id"])
        else:
            context = default_context(language_named(fields.get("language")))
        variables = fields.get("env_vars", {})
        if problem := check_variables(context.language, variables):
            raise Refusal(400, problem)
        self.set_header("Content-Type", "application/x-ndjson")
        self.execution = Execution(fields["code"], variables, self.send)
        await context.run(self.execution)

    def send(self, line: str, at_once: bool) -> None:
        """Never waits for the client. An execution's output is limited, and so is what is buffered here."""
        self.write(line)
        if at_once:
            self.flush()

    def on_connection_close(self) -> None:
        if self.execution:
            self.execution.abandon()


async def serve(sockets: list[socket.socket]) -> None:
    # E2B's clients expect these two in the list. Their kernels start at first use.
    for language in ("python", "javascript"):
        default_context(language)
    routes: list[Any] = [
        ("/health", Health),
        ("/execute", Execute),
        ("/contexts", Contexts),
        ("/contexts/([^/]+)", OneContext),
        ("/contexts/([^/]+)/restart", Restart),
    ]
    application = Application(routes, log_function=lambda _: None)
    HTTPServer(application, max_body_size=MAX_REQUEST_BYTES).add_sockets(sockets)
    await asyncio.Event().wait()


def main() -> None:
    sockets = bind_sockets(PORT, "0.0.0.0")
    for listener in sockets:
        # Accepted connections inherit this. Without it, the last line of a reply would wait for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        log = open(LOG, "w")
    except OSError:
        log = open(os.devnull, "w")
    if os.fork():
        return
    for stream in (sys.stdout, sys.stderr):
        os.dup2(log.fileno(), stream.fileno())
    asyncio.run(serve(sockets))


if __name__ == "__main__":
    main()
