"""An abx provider in one file: a sandbox is a folder, and its commands are ordinary processes.

Nothing is isolated. To drive a real backend, keep `serve` and rewrite the methods.
"""

import base64
import codecs
import contextlib
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Any

Json = dict[str, Any]
GENERAL, NOT_FOUND, UNSUPPORTED, QUOTA, BAD_PARAMETER, NO_METHOD = -32000, -32002, -32003, -32004, -32006, -32601

METHODS: dict[str, Callable[[Json], Json | None]] = {}
settings: Json = {}
# abx starts a plugin for each command, so only what is on disk lasts.
running: dict[subprocess.Popen[bytes], Json] = {}
writing = threading.Lock()


class Refusal(Exception):
    def __init__(self, code: int, message: str, **data: str) -> None:
        self.error = {"code": code, "message": message, "data": data}


def method(name: str) -> Callable[[Callable[[Json], Json | None]], None]:
    return lambda function: METHODS.update({name: function})


def send(**message: Any) -> None:
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def after(seconds: float) -> str:
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def folder(params: Json) -> Path:
    path = Path(settings["data_dir"], params["sandbox_id"])
    if not params["sandbox_id"].isalnum() or not (path / "record.json").exists():
        raise Refusal(NOT_FOUND, "no such sandbox")
    return path


def save(path: Path, record: Json) -> Json:
    draft = path / secrets.token_hex(4)
    draft.write_text(json.dumps(record))
    draft.replace(path / "record.json")
    return record


@method("initialize")
def initialize(params: Json) -> Json:
    settings.update(params["config"], data_dir=params["data_dir"])
    return {"protocol": "epp/1", "plugin": {"name": "folder", "version": "1.0.0"}}


@method("shutdown")
def shutdown(_: Json) -> None:
    signal_all(None, signal.SIGKILL)


@method("sandbox.create")
def create(params: Json) -> Json:
    if params["template"] != "base":
        raise Refusal(NOT_FOUND, "the only template is base", sdk_code="E2001")
    if len(records()) >= settings["most_sandboxes"]:
        raise Refusal(QUOTA, "most_sandboxes is reached")
    path = Path(settings["data_dir"], secrets.token_hex(8))
    (path / "root").mkdir(parents=True)
    record = {key: params[key] for key in ("template", "metadata", "envs")}
    times = {"created_at": after(0), "expires_at": after(params["timeout"])}
    return save(path, {"sandbox_id": path.name, "status": "running", **record, **times})


def get(params: Json) -> Json:
    record: Json = json.loads((folder(params) / "record.json").read_text())
    if record["expires_at"] < after(0):
        kill(params)
        raise Refusal(NOT_FOUND, "the sandbox has expired")
    return record


def records() -> list[Json]:
    found = []
    for path in Path(settings["data_dir"]).iterdir():
        with contextlib.suppress(Refusal, FileNotFoundError):
            found.append(get({"sandbox_id": path.name}))
    return found


def kill(params: Json) -> None:
    signal_all(params["sandbox_id"], signal.SIGKILL)
    shutil.rmtree(folder(params))


def change(params: Json, **changes: str) -> Json:
    return save(folder(params), get(params) | changes)


METHODS["sandbox.get"] = get
METHODS["sandbox.kill"] = kill
METHODS["sandbox.list"] = lambda _: {"sandboxes": records()}
METHODS["sandbox.set_timeout"] = lambda params: change(params, expires_at=after(params["timeout"]))
METHODS["sandbox.pause"] = lambda params: change(params, status="paused")
METHODS["sandbox.resume"] = lambda params: change(params, status="running")
METHODS["ports.url"] = lambda params: {"url": f"http://127.0.0.1:{params['port']}"}


@method("exec.start")
def start(params: Json) -> Json:
    if params["user"]:
        raise Refusal(UNSUPPORTED, "commands run as you", feature="--user")
    home, argv = str(inside(params, ".")), [params["cmd"], *params["args"]]
    process = subprocess.Popen(
        argv,
        cwd=inside(params, params["cwd"]),
        env={"PATH": os.environ["PATH"], "HOME": home, **get(params)["envs"], **params["env"]},
        # Our own stdin and stdout are the protocol.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
    )
    running[process] = {"sandbox_id": params["sandbox_id"], "pid": process.pid, "command": " ".join(argv)}
    threading.Thread(target=follow, args=(process, params["timeout"]), daemon=True).start()
    return {"process_id": process.pid}


def follow(process: subprocess.Popen[bytes], timeout: float) -> None:
    def relay(stream: str, pipe: IO[bytes]) -> None:
        # A read may end in the middle of a character.
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while chunk := pipe.read(65536):
            data = decoder.decode(chunk)
            send(method="exec.output", params={"process_id": process.pid, "stream": stream, "data": data})

    timer = threading.Timer(timeout, signal_group, (process.pid, signal.SIGKILL))
    relays = [threading.Thread(target=relay, args=(name, getattr(process, name))) for name in ("stdout", "stderr")]
    for thread in (timer, *relays):
        thread.start()
    for thread in relays:
        thread.join()
    code = process.wait()
    timer.cancel()
    del running[process]
    send(method="exec.exit", params={"process_id": process.pid, "exit_code": code})


def processes(sandbox_id: str | None) -> list[Json]:
    return [process for process in list(running.values()) if sandbox_id in (None, process["sandbox_id"])]


def signal_group(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, number)


def signal_all(sandbox_id: str | None, number: int) -> None:
    for process in processes(sandbox_id):
        signal_group(process["pid"], number)


def signal_one(params: Json) -> None:
    if all(process["pid"] != params["pid"] for process in processes(params["sandbox_id"])):
        raise Refusal(NOT_FOUND, "no such process")
    signal_group(params["pid"], params.get("signal", signal.SIGKILL))


METHODS["process.list"] = lambda params: {"processes": processes(params["sandbox_id"])}
METHODS["process.signal"] = METHODS["process.kill"] = signal_one


def inside(params: Json, path: str | None = None) -> Path:
    """Both / and the home directory are the sandbox's folder."""
    return folder(params) / "root" / os.path.normpath("/" + (params["path"] if path is None else path)).lstrip("/")


def entry(path: Path) -> Json:
    status = path.stat()
    kind = "dir" if path.is_dir() else "file"
    return {"name": path.name, "type": kind, "size": status.st_size, "mtime": status.st_mtime}


@method("files.list")
def list_files(params: Json) -> Json:
    # EPP/1 has no links, and one to a directory could make a loop.
    return {"entries": [entry(path) for path in inside(params).iterdir() if path.is_file() or not path.is_symlink()]}


@method("files.write")
def write(params: Json) -> None:
    inside(params).write_bytes(base64.b64decode(params["content_b64"]))


@method("files.move")
def move(params: Json) -> None:
    os.replace(inside(params, params["source"]), inside(params, params["destination"]))


@method("files.remove")
def remove(params: Json) -> None:
    path = inside(params)
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


METHODS["files.read"] = lambda params: {"content_b64": base64.b64encode(inside(params).read_bytes()).decode()}
METHODS["files.stat"] = lambda params: entry(inside(params))
METHODS["files.mkdir"] = lambda params: inside(params).mkdir(parents=True, exist_ok=True)


def answer(request: Json) -> None:
    try:
        if request["method"] not in METHODS:
            raise Refusal(NO_METHOD, "no such method")
        send(id=request["id"], result=METHODS[request["method"]](request["params"]) or {})
    except Refusal as refusal:
        send(id=request["id"], error=refusal.error)
    except OSError as error:
        send(id=request["id"], error={"code": NOT_FOUND if error.errno == 2 else GENERAL, "message": str(error)})


def serve() -> None:
    """Every method here is quick. With a slow backend, answer each request on a thread."""
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            answer(request)
    signal_all(None, signal.SIGKILL)


if __name__ == "__main__":
    serve()
