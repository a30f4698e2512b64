"""Checks addresses and the fields of a sandbox's lifecycle with E2B's Python SDK, against `abx serve --domain`."""

import json
import os
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import e2b
from e2b import Sandbox

from harness import check, equal, eventually, raises, run

SERVER = (Path(__file__).parent / "header_server.py").read_text()
TRAFFIC = "e2b-traffic-access-token"
CONTEXT = ssl.create_default_context()
# The default from Python 3.13 on.
CONTEXT.verify_flags |= ssl.VERIFY_X509_STRICT


def get(host: str, path: str = "/", headers: dict[str, str] | None = None) -> tuple[int, bytes]:
    connection = HTTPSConnection(host, timeout=10, context=CONTEXT)
    connection.request("GET", path, headers=headers or {})
    response = connection.getresponse()
    return response.status, response.read()


def create(undo: ExitStack, **options: Any) -> Sandbox:
    box: Sandbox = undo.enter_context(Sandbox.create(**options))
    return box


def start_server(box: Sandbox, arguments: str) -> None:
    box.files.write("server.py", SERVER)
    next(iter(box.commands.run(f"python3 server.py {arguments}", background=True)))


def output(box: Sandbox, command: str) -> str:
    return box.commands.run(command).stdout.strip()


def boot_id(box: Sandbox) -> str:
    return output(box, "cat /proc/sys/kernel/random/boot_id")


def described(box: Sandbox) -> Any:
    headers = {"X-API-Key": os.environ["E2B_API_KEY"]}
    return json.loads(get(f"api.{os.environ['E2B_DOMAIN']}", f"/sandboxes/{box.sandbox_id}", headers)[1])


def refusal(**options: Any) -> str:
    try:
        Sandbox.create(**options).kill()
    except e2b.SandboxException as error:
        return str(error)
    raise AssertionError(f"{options} was accepted")


@check
def public_address(box: Sandbox, undo: ExitStack) -> None:
    equal(box.get_host(8000), f"8000-{box.sandbox_id}.{os.environ['E2B_DOMAIN']}")
    equal(get(box.get_host(8000))[0], 502)
    start_server(box, "127.0.0.1 8000")
    seen = json.loads(get(Sandbox.connect(box.sandbox_id).get_host(8000))[1])
    equal((seen["Host"], seen["X-Forwarded-Proto"]), (box.get_host(8000), "https"))
    link = urlsplit(box.download_url("server.py"))
    equal(get(link.netloc, f"{link.path}?{link.query}"), (200, SERVER.encode()))


@check
def volume_content(_: Sandbox, undo: ExitStack) -> None:
    volume = e2b.Volume.create("under-a-domain")
    undo.callback(e2b.Volume.destroy, volume.volume_id)
    volume.write_file("/file", "kept")
    equal(volume.read_file("/file"), "kept")


@check
def traffic_token(_: Sandbox, undo: ExitStack) -> None:
    lifecycle = {"on_timeout": "pause", "auto_resume": True}
    box = create(undo, network={"allow_public_traffic": False}, lifecycle=lifecycle)
    token = {TRAFFIC: box.traffic_access_token or ""}
    start_server(box, "0.0.0.0 8000")
    equal(Sandbox.connect(box.sandbox_id).traffic_access_token, token[TRAFFIC])
    copy = box.fork()[0]
    assert isinstance(copy, Sandbox)
    undo.enter_context(copy)
    equal(get(copy.get_host(8000), headers=token)[0], 403)
    box.pause()
    for headers in ({}, {TRAFFIC: "wrong"}):
        equal(get(box.get_host(8000), headers=headers)[0], 403)
    equal(get(box.get_host(49983), "/envs")[0], 401)
    equal(box.get_info().state, e2b.SandboxState.PAUSED)
    status, seen = get(box.get_host(8000), headers=token)
    equal((status, TRAFFIC in seen.decode().lower()), (200, False))


@check
def host_mask_https_and_localhost_ports(_: Sandbox, undo: ExitStack) -> None:
    network = {"mask_request_host": "inner:${PORT}", "https_ports": [8443], "expose_localhost_ports": False}
    box = create(undo, network=network)
    box.commands.run("openssl req -x509 -newkey ed25519 -nodes -subj /CN=x -keyout - > both.pem")
    for arguments in ("0.0.0.0 8000", "127.0.0.1 8001", "0.0.0.0 8443 both.pem"):
        start_server(box, arguments)
    for port in (8000, 8443):
        seen = json.loads(get(box.get_host(port))[1])
        equal((seen["Host"], seen["X-Forwarded-Host"]), (f"inner:{port}", box.get_host(port)))
    status, body = get(box.get_host(8001))
    equal((status, b"port is not open" in body), (502, True))
    reported: Any = box.get_info().network
    equal({name: reported[name] for name in network}, network)
    assert "httpsPorts" in refusal(network={"https_ports": [49983]})
    assert "maskRequestHost" in refusal(network={"mask_request_host": "two words"})


@check
def files_only_pause_and_reboot(box: Sandbox, _: ExitStack) -> None:
    box.files.write("kept", "file")
    box.commands.run("sleep 600", background=True)
    first = boot_id(box)
    box.pause(strict=False)
    equal(described(box)["pauseMode"], "full")
    equal(boot_id(box.connect()), first)
    equal(boot_id(box.connect(on_resume="reboot")), first)
    equal(len(box.commands.list()), 1)
    box.pause()
    second = boot_id(box.connect(on_resume="reboot"))
    equal(box.commands.list(), [])
    Sandbox.delete_snapshot(box.create_snapshot(mode="filesystem").snapshot_id)
    equal(boot_id(box), second)
    box.pause(mode="filesystem", strict=True)
    equal(described(box)["pauseMode"], "filesystem")
    equal(len({first, second, boot_id(box.connect())}), 3)
    equal(box.files.read("kept"), "file")
    with raises(e2b.SandboxException):
        box.create_snapshot(mode="full")


@check
def files_only_pause_at_the_deadline(_: Sandbox, undo: ExitStack) -> None:
    box = create(undo, lifecycle={"on_timeout": {"action": "pause", "mode": "filesystem"}})
    before = output(box, "cat /proc/sys/kernel/random/boot_id | tee before")
    box.set_timeout(0)
    eventually(lambda: described(box).get("pauseMode"), "filesystem")
    equal(box.connect().files.read("before").strip(), before)
    assert boot_id(box) != before


@check
def sizes(_: Sandbox, undo: ExitStack) -> None:
    allocate = "python3 -c 'print(len(b\"x\" * (300 << 20)))' 2>/dev/null || echo refused"
    box = create(undo, cpu_count=1, memory_mb=128)
    equal((box.get_info().cpu_count, box.get_info().memory_mb), (1, 128))
    equal(output(box, allocate), "refused")
    box.pause()
    with raises(e2b.SandboxException):
        box.connect(on_resume={"memory_mb": 512})
    box.connect(on_resume={"action": "reboot", "memory_mb": 512})
    equal((box.get_info().memory_mb, output(box, allocate)), (512, str(300 << 20)))
    assert "cpuCount" in refusal(cpu_count=4096)
    assert "memoryMB" in refusal(memory_mb=1 << 29)


@check
def retention(_: Sandbox, undo: ExitStack) -> None:
    def hours_left() -> int | None:
        expiry = box.get_info().paused_expires_at
        return round((expiry.timestamp() - time.time()) / 3600) if expiry else None

    box = create(undo, lifecycle={"paused_retention": 7200})
    equal(hours_left(), None)
    box.pause()
    equal(hours_left(), 2)
    box.set_paused_retention(3600)
    equal(hours_left(), 1)
    box.connect().pause(mode="filesystem")
    box.set_paused_retention(36000)
    equal(hours_left(), 10)
    box.set_paused_retention(None)
    equal(hours_left(), None)


@check
def idempotency_key(_: Sandbox, undo: ExitStack) -> None:
    with ThreadPoolExecutor() as pool:
        ids = set(pool.map(lambda _: Sandbox.create(idempotency_key="one").sandbox_id, range(3)))
    for each in ids:
        undo.callback(Sandbox.kill, each)
    equal(len(ids), 1)
    assert "409" in refusal(idempotency_key="one", timeout=77)
    assert create(undo, idempotency_key="two").sandbox_id not in ids


@check
def envd_on_localhost(box: Sandbox, _: ExitStack) -> None:
    status = "curl -so /dev/null -w %{http_code} localhost:49983"
    equal(output(box, f"{status}/health; {status}/envs"), "204401")
    token = described(box)["envdAccessToken"]
    equal(json.loads(output(box, f"curl -sH 'X-Access-Token: {token}' localhost:49983/envs"))["WIDE"], "sandbox")


@check
def kill_returns_once_the_process_is_gone(box: Sandbox, _: ExitStack) -> None:
    # A process with much memory takes a while to end.
    command = box.commands.run(
        "exec python3 -uc 'held = b\"x\" * (400 << 20); print(); input()'", background=True, stdin=True
    )
    next(iter(command))
    equal(box.commands.kill(command.pid), True)
    equal((box.files.exists(f"/proc/{command.pid}"), box.commands.list()), (False, []))
    equal(box.commands.kill(command.pid), False)


@check
def out_of_scope(_box: Sandbox, _: ExitStack) -> None:
    token = e2b.Secret.iam_token(audience="example.test", token_type="JWT-SVID")
    options: dict[str, Any]
    for options in ({"iam": {"tokens": {"cloud": token}}}, {"mcp": {"time": {}}}, {"template": "mcp-gateway"}):
        assert "501" in refusal(**options)


run()
