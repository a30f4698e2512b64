"""The example plugin, made to misbehave or to do more. The setting `mode` says how.

It takes the place of that plugin's entry, so provider.py lies beside it.
"""

import base64
import fcntl
import json
import os
import pty
import signal
import struct
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path

import provider
from provider import METHODS, Json, Refusal, send, settings

SOUND = dict(METHODS)
terminals: dict[int, int] = {}


def flood() -> None:
    while True:
        sys.stderr.write("noise " * 10_000 + "\n")


def hang(_: Json) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    subprocess.Popen(["sleep", f"600.{os.getpid()}"])
    time.sleep(600)


def crash(_: Json) -> None:
    print(f"\x1b[31mdying\x1b[0m with {settings.get('token')}", file=sys.stderr, flush=True)
    os._exit(3)


def crash_midway(_: Json) -> Json:
    send(method="exec.output", params={"process_id": "7", "stream": "stdout", "data": "early\n"})
    threading.Timer(0.3, crash, ({},)).start()
    return {"process_id": 7}


def refuse(_: Json) -> None:
    raise Refusal(settings["code"], f"bad {settings.get('token')}", sdk_code=settings.get("sdk_code", ""))


def early(params: Json) -> Json | None:
    started = SOUND["exec.start"](params)
    time.sleep(0.3)
    return started


def run(params: Json) -> Json:
    done = subprocess.run([params["cmd"], *params["args"]], capture_output=True, text=True)
    return {"exit_code": done.returncode, "stdout": done.stdout, "stderr": done.stderr}


def paged(params: Json) -> Json:
    found, at = provider.records(), params.get("cursor", 0)
    return {"sandboxes": found[at : at + 1], "next": at + 1 if at + 1 < len(found) else None}


def hybrid(params: Json) -> Json:
    return provider.get(params) | {"envd_url": settings["envd_url"], "envd_access_token": settings["token"]}


def open_terminal(params: Json) -> Json:
    pid, master = pty.fork()
    if not pid:
        os.execvpe("sh", ["sh", "-i"], {"PS1": "ready> ", "PATH": os.environ["PATH"]})
    terminals[pid] = master
    resize({"process_id": pid, **params})

    def relay() -> None:
        try:
            while chunk := os.read(master, 4096):
                send(method="pty.output", params={"process_id": pid, "data_b64": base64.b64encode(chunk).decode()})
        except OSError:
            pass
        send(method="pty.exit", params={"process_id": pid})

    threading.Thread(target=relay, daemon=True).start()
    return {"process_id": pid}


def resize(params: Json) -> None:
    size = struct.pack("HHHH", params["rows"], params["cols"], 0, 0)
    fcntl.ioctl(terminals[params["process_id"]], termios.TIOCSWINSZ, size)


def type_keys(params: Json) -> None:
    os.write(terminals[params["process_id"]], base64.b64decode(params["data_b64"]))


def initialize(params: Json) -> Json | None:
    with Path(params["data_dir"], "starts.log").open("a") as log:
        print(json.dumps({"pid": os.getpid(), "env": sorted(os.environ), **params}), file=log)
    greeting, mode = SOUND["initialize"](params) or {}, params["config"].get("mode", "")
    if "flood" in mode:
        threading.Thread(target=flood, daemon=True).start()
    changes: dict[str, Json] = {
        "crash": {"sandbox.list": crash},
        "crash-midway": {"exec.start": crash_midway},
        "hang": {"sandbox.list": hang, "exec.start": hang},
        "flood-and-hang": {"sandbox.list": hang},
        "garbage": {"sandbox.list": lambda _: print("Traceback (most recent call last)", flush=True)},
        "huge": {"sandbox.list": lambda _: {"sandboxes": [], "padding": "x" * (9 << 20)}},
        "shapeless": {"sandbox.list": lambda _: {"sandboxes": [{}]}},
        "refuse": {"sandbox.list": refuse},
        "early": {"exec.start": early, "sandbox.list": paged},
        "plain": {"exec.run": run},
        "hybrid": {"sandbox.get": hybrid},
        "keyed": {"ports.url": lambda _: {"url": "http://127.0.0.1:8000", "headers": {"X-Key": "made-up"}}},
        "escape": {
            "files.list": lambda _: {"entries": [{"name": "../escaped"}]},
            "ports.url": lambda _: {"url": "file:///etc/passwd"},
        },
        "wrong": {"sandbox.kill": lambda _: None, "files.read": lambda _: {"content_b64": "eA=="}},
    }
    METHODS.update(changes.get(mode, {}))
    if mode == "mute":
        hang(params)
    narrowed = {"features": ["sandbox.lifecycle", "exec.run"]} if mode == "plain" else {}
    return greeting | narrowed | ({"protocol": "epp/2"} if mode == "later" else {})


METHODS.update({"initialize": initialize, "pty.open": open_terminal, "pty.write": type_keys, "pty.resize": resize})
provider.serve()
