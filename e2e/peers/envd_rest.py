"""Checks over plain HTTP the parts of envd's protocol that no SDK call reaches, and the guest's limits."""

import base64
import gzip
import json
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack
from http.client import HTTPConnection, HTTPResponse, IncompleteRead
from typing import Any
from urllib.parse import urlsplit

from e2b import Sandbox

from harness import BINARY, ENVS, SANDBOX_URL, check, equal, eventually, http, raises, run

RAW = {"Content-Type": "application/octet-stream"}
JSON = {"Content-Type": "application/json"}
KILLED = {"exitCode": -1, "status": "signal: killed", "error": "signal: killed"}
SUCCEEDED = {"exited": True, "status": "exit status 0"}


def envd(box: Sandbox, path: str, body: bytes | None = None, headers: Any = None, token: bool = True) -> HTTPResponse:
    base = {"E2b-Sandbox-Id": box.sandbox_id, "E2b-Sandbox-Port": "49983"}
    if token:
        base["X-Access-Token"] = box._envd_access_token or ""
    return http(SANDBOX_URL + path, "GET" if body is None else "POST", body, base | (headers or {}))


def refused(reply: HTTPResponse, status: int) -> None:
    equal((reply.status, json.load(reply)["code"]), (status, status))


def upload(box: Sandbox, *parts: tuple[str, str, str]) -> HTTPResponse:
    part = '--edge\r\nContent-Disposition: form-data; name="{}"; filename="{}"\r\n\r\n{}\r\n'
    body = "".join(part.format(*each) for each in parts) + "--edge--\r\n"
    return envd(box, "/files", body.encode(), {"Content-Type": "multipart/form-data; boundary=edge"})


def begin_upload(box: Sandbox, path: str) -> HTTPConnection:
    """Sends the first half of `newer!`."""
    connection = HTTPConnection(urlsplit(SANDBOX_URL).netloc, timeout=10)
    headers = {"E2b-Sandbox-Id": box.sandbox_id, "X-Access-Token": box._envd_access_token or "", "Content-Length": "6"}
    connection.request("POST", f"/files?path={path}", b"new", headers | RAW)
    return connection


def call(box: Sandbox, method: str, message: object) -> Any:
    return json.load(envd(box, f"/process.Process/{method}", json.dumps(message).encode(), JSON))


def stream(box: Sandbox, method: str, message: object, headers: Any = None) -> HTTPResponse:
    payload = json.dumps(message).encode()
    headers = {"Content-Type": "application/connect+json", "Connect-Protocol-Version": "1", **(headers or {})}
    reply = envd(box, f"/process.Process/{method}", struct.pack(">BI", 0, len(payload)) + payload, headers)
    equal(reply.status, 200)
    return reply


def events(reply: HTTPResponse) -> Iterator[Any]:
    """Yields each event, then the content of the end envelope."""
    while head := reply.read(5):
        flags, length = struct.unpack(">BI", head)
        message = json.loads(reply.read(length))
        yield message if flags == 2 else message["event"]


def start(box: Sandbox, line: str, headers: Any = None) -> tuple[dict[str, int], HTTPResponse]:
    reply = stream(box, "Start", {"process": {"cmd": "/bin/bash", "args": ["-c", line]}}, headers)
    return next(events(reply))["start"], reply


def stdout(text: bytes) -> object:
    return {"data": {"stdout": base64.b64encode(text).decode()}}


def send_line(box: Sandbox, process: object) -> None:
    equal(call(box, "SendInput", {"process": process, "input": {"stdin": "Cg=="}}), {})


@check
def health_envs_metrics(box: Sandbox, _: ExitStack) -> None:
    equal(envd(box, "/health", token=False).status, 204)
    envs = json.load(envd(box, "/envs"))
    equal({name: envs[name] for name in [*ENVS, "E2B_SANDBOX"]}, ENVS | {"E2B_SANDBOX": "true"})
    sample = json.load(envd(box, "/metrics"))
    names = "cpu_count cpu_used_pct disk_total disk_used mem_cache mem_total mem_total_mib mem_used mem_used_mib ts"
    equal(sorted(sample), names.split())
    equal(sample["mem_total_mib"], sample["mem_total"] >> 20)
    assert abs(sample["ts"] - time.time()) < 30, sample


@check
def access_token(box: Sandbox, _: ExitStack) -> None:
    for path in ("/envs", "/metrics", "/files?path=f"):
        refused(envd(box, path, token=False), 401)
        refused(envd(box, path, headers={"X-Access-Token": "wrong"}), 401)
    refused(envd(box, "/process.Process/List", b"{}", JSON, token=False), 401)
    refused(envd(box, "/files?path=f", b"x", RAW, token=False), 401)
    refused(envd(box, "/files?path=f&username=stranger"), 401)
    refused(envd(box, "/files?path=f"), 404)


@check
def ranges(box: Sandbox, _: ExitStack) -> None:
    envd(box, "/files?path=f", b"0123456789", RAW)
    for span, body, served in [("2-4", b"234", "2-4"), ("7-", b"789", "7-9"), ("-2", b"89", "8-9")]:
        reply = envd(box, "/files?path=f", headers={"Range": f"bytes={span}", "Accept-Encoding": "gzip"})
        equal((reply.status, reply.headers["Content-Range"], reply.read()), (206, f"bytes {served}/10", body))
    equal(envd(box, "/files?path=f", headers={"Range": "bytes=10-"}).status, 416)


@check
def conditional_download(box: Sandbox, _: ExitStack) -> None:
    envd(box, "/files?path=f", b"x", RAW)
    modified = envd(box, "/files?path=f").headers["Last-Modified"]
    assert modified, "no Last-Modified header"
    equal(envd(box, "/files?path=f", headers={"If-Modified-Since": modified}).status, 304)


@check
def encodings(box: Sandbox, _: ExitStack) -> None:
    equal(envd(box, "/files?path=f", gzip.compress(BINARY), RAW | {"Content-Encoding": "gzip"}).status, 200)
    for accept, chosen in [("gzip", "gzip"), ("br, gzip;q=0.5", "gzip"), ("gzip;q=0.1, identity", None), ("br", None)]:
        reply = envd(box, "/files?path=f", headers={"Accept-Encoding": accept})
        equal((accept, reply.headers["Content-Encoding"]), (accept, chosen))
        equal(reply.headers["Content-Disposition"], "inline; filename=f")
        equal(gzip.decompress(reply.read()) if chosen else reply.read(), BINARY)
    refused(envd(box, "/files?path=f", headers={"Accept-Encoding": "br, identity;q=0"}), 406)


@check
def multipart(box: Sandbox, _: ExitStack) -> None:
    reply = upload(box, ("other", "skipped", "no"), ("file", "a/b/c.txt", "deep"))
    equal(json.load(reply), [{"name": "c.txt", "path": "/home/user/a/b/c.txt", "type": "file"}])
    equal(envd(box, "/files?path=a/b/c.txt").read(), b"deep")
    refused(envd(box, "/files?path=skipped"), 404)
    refused(upload(box, ("file", "twice", "1"), ("file", "twice", "2")), 400)


@check
def bad_file_requests(box: Sandbox, _: ExitStack) -> None:
    refused(envd(box, "/files?path=/tmp"), 400)
    refused(envd(box, "/files?path=/tmp", b"x", RAW), 400)
    refused(envd(box, "/files", b"x", RAW), 400)
    refused(envd(box, "/files?path=f", b"x", {"Content-Type": "text/plain"}), 400)


@check
def compose(box: Sandbox, _: ExitStack) -> None:
    upload(box, ("file", "1", "one"), ("file", "2", "two"))
    request = json.dumps({"source_paths": ["2", "1"], "destination": "joined"}).encode()
    equal(envd(box, "/files/compose", request, JSON).status, 200)
    equal(envd(box, "/files?path=joined").read(), b"twoone")
    equal([envd(box, f"/files?path={source}").status for source in "12"], [404, 404])


@check
def compose_keeps_a_destination_that_is_also_a_source(box: Sandbox, _: ExitStack) -> None:
    box.commands.run("printf one > 1; printf two > 2; ln -s . here")
    request = json.dumps({"source_paths": ["here/1", "2"], "destination": "1"}).encode()
    equal(envd(box, "/files/compose", request, JSON).status, 200)
    equal(box.files.read("1"), "onetwo")


@check
def unserved_routes(box: Sandbox, _: ExitStack) -> None:
    refused(envd(box, "/init", b"{}", JSON), 501)


@check
def an_upload_that_is_cut_off_changes_nothing(box: Sandbox, _: ExitStack) -> None:
    box.commands.run("printf 'the old text' > old; chmod 700 old; ln old twin")
    uploads = [begin_upload(box, "old"), begin_upload(box, "fresh")]
    eventually(lambda: box.files.exists("fresh"), True)
    for connection in uploads:
        connection.close()
    eventually(lambda: box.commands.run("ls; cat old").stdout, "old\ntwin\nthe old text")
    box.files.write("old", "short")
    equal(box.commands.run("stat -c %a old; cat twin").stdout, "700\nshort")


@check
def a_slow_upload_holds_up_no_snapshot(box: Sandbox, undo: ExitStack) -> None:
    connection = begin_upload(box, "slow")
    eventually(lambda: box.files.exists("slow"), True)
    snapshot = box.create_snapshot(request_timeout=10).snapshot_id
    undo.callback(Sandbox.delete_snapshot, snapshot)
    equal(undo.enter_context(Sandbox.create(snapshot)).files.exists("slow"), False)
    connection.send(b"er!")
    equal(connection.getresponse().status, 200)
    equal(box.files.read("slow"), "newer!")


@check
def a_file_that_changes_size_while_it_is_sent(box: Sandbox, _: ExitStack) -> None:
    # Far more than the sockets hold, so most of it is still unread when the file changes.
    size = 24 << 20
    box.commands.run(f"head -c {size} /dev/urandom > grows")
    for encoding in ("identity", "gzip"):
        box.commands.run(f"truncate -s {size} grows; cp grows shrinks")
        headers = {"Accept-Encoding": encoding}
        grows, shrinks = (envd(box, f"/files?path={name}", headers=headers) for name in ("grows", "shrinks"))
        box.commands.run("echo more >> grows; truncate -s 1 shrinks")
        equal(len(gzip.decompress(grows.read()) if encoding == "gzip" else grows.read()), size)
        with raises(IncompleteRead):
            shrinks.read()
    assert b"Name:" in envd(box, "/files?path=/proc/1/status").read()


@check
def signal_reaches_one_pid(box: Sandbox, _: ExitStack) -> None:
    process, reply = start(box, "(until [ -e go ]; do sleep 0.05; done; echo alive > child) & echo forked; wait")
    equal(next(events(reply)), stdout(b"forked\n"))
    equal(call(box, "SendSignal", {"process": process, "signal": "SIGNAL_UNSPECIFIED"})["code"], "unimplemented")
    equal(call(box, "SendSignal", {"process": process, "signal": "SIGNAL_SIGKILL"}), {})
    equal(list(events(reply)), [{"end": KILLED}, {}])
    envd(box, "/files?path=go", b"", RAW)
    eventually(lambda: envd(box, "/files?path=child").read(), b"alive\n")


@check
def unheard_output_is_discarded(box: Sandbox, _: ExitStack) -> None:
    # Far more than any queue holds: a guest that kept it would block the process.
    process, reply = start(box, "read; head -c 20000000 /dev/zero; sleep 0.3; echo > done; read; echo heard")
    reply.close()
    send_line(box, process)
    eventually(lambda: envd(box, "/files?path=done").status, 200)
    later = events(stream(box, "Connect", {"process": process}))
    equal(next(later), {"start": process})
    send_line(box, process)
    equal(list(later), [stdout(b"heard\n"), {"end": SUCCEEDED}, {}])


@check
def connect_replays_nothing(box: Sandbox, _: ExitStack) -> None:
    process, reply = start(box, "echo early; read; echo late")
    equal(next(events(reply)), stdout(b"early\n"))
    second = stream(box, "Connect", {"process": process})
    equal(next(events(second)), {"start": process})
    send_line(box, process)
    for subscriber in (reply, second):
        equal(list(events(subscriber)), [stdout(b"late\n"), {"end": SUCCEEDED}, {}])


@check
def end_event_is_kept(box: Sandbox, _: ExitStack) -> None:
    process, reply = start(box, "echo gone; exit 3")
    end = {"end": {"exitCode": 3, "exited": True, "status": "exit status 3", "error": "exit status 3"}}
    equal(list(events(reply)), [stdout(b"gone\n"), end, {}])
    equal(list(events(stream(box, "Connect", {"process": process}))), [{"start": process}, end, {}])
    equal(call(box, "List", {}), {})
    equal(call(box, "SendSignal", {"process": process, "signal": "SIGNAL_SIGKILL"})["code"], "not_found")
    equal(next(events(stream(box, "Connect", {"process": {"pid": 999999}})))["error"]["code"], "not_found")


@check
def keepalive(box: Sandbox, _: ExitStack) -> None:
    _process, reply = start(box, "read", {"Keepalive-Ping-Interval": "1"})
    equal([next(events(reply)), next(events(reply))], [{"keepalive": {}}] * 2)


if __name__ == "__main__":
    run()
