"""What a fork of a local sandbox costs in time and disk, beside `once -- true` and `cp -a`."""

import hashlib
import http.server
import io
import json
import os
import statistics
import tarfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from measure import output, row, table

LOCAL = ["abx", "--provider", "local", "--quiet"]
STATE = Path(".abx/local")
ROUNDS = 9


def import_image(megabytes: int) -> None:
    """Makes the template `large` of BusyBox and 100 KB files, by way of a registry on loopback."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        for name in ["sh", "true", "head", "sleep", "mkdir", "seq", "cat"]:
            archive.add("/bin/busybox", f"bin/{name}")
        for number in range(megabytes * 10):
            entry = tarfile.TarInfo(f"data/{number // 100}/{number}")
            entry.size = 100_000
            archive.addfile(entry, io.BytesIO(os.urandom(entry.size)))
    blobs: dict[str, bytes] = {}

    def describe(blob: bytes, kind: str) -> dict[str, object]:
        digest = f"sha256:{hashlib.sha256(blob).hexdigest()}"
        blobs[digest] = blob
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest, "size": len(blob)}

    layers = [describe(layer.getvalue(), "layer.v1.tar")]
    config = describe(json.dumps({"rootfs": {"diff_ids": [layers[0]["digest"]]}}).encode(), "config.v1+json")
    manifest = json.dumps({"schemaVersion": 2, "config": config, "layers": layers}).encode()

    class Registry(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(blobs.get(self.path.rsplit("/", 1)[1], manifest))

    with http.server.HTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        output(*LOCAL, "template", "from-image", f"127.0.0.1:{server.server_port}/large", "--name", "large")
        server.shutdown()


def cost(*words: str) -> tuple[float, int, str]:
    """Returns a command's milliseconds, the kilobytes that it stored, and its output."""
    before = int(output("du", "-sk", str(STATE)).split()[0])
    began = time.perf_counter()
    printed = output(*words)
    took = (time.perf_counter() - began) * 1000
    return took, int(output("du", "-sk", str(STATE)).split()[0]) - before, printed


def new_sandbox(script: str) -> str:
    sandbox = output(*LOCAL, "create", "large", "--detach")
    output(*LOCAL, "exec", sandbox, script)
    return sandbox


def report(work: str, one_round: Callable[[], tuple[float, int, float]], peer: str, rounds: int) -> None:
    """`one_round` returns the fork's time and size, and the peer's time right beside it."""
    ours, stored, theirs = zip(*(one_round() for _ in range(rounds)), strict=True)
    ratio = statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
    row(work, f"{statistics.median(ours):.0f} ms", f"{max(stored)} KB", peer, f"{ratio:.2f}")


def compare() -> None:
    import_image(400)
    write = "for d in $(seq 50); do mkdir /$d; for f in $(seq 100); do head -c 100000 /dev/zero > /$d/$f; done; done"

    def fork(sandbox: str, last_file: str) -> tuple[float, int]:
        took, stored, copy = cost(*LOCAL, "sandbox", "fork", sandbox)
        assert len(output(*LOCAL, "exec", copy, f"head -c 9 {last_file} > /f; test -s /f && echo same")) == 4
        return took, stored

    def once() -> float:
        return cost(*LOCAL, "once", "-t", "large", "true")[0]

    def idle(script: str, last_file: str) -> tuple[float, int, float]:
        figures = *fork(new_sandbox(script), last_file), once()
        output(*LOCAL, "kill", "--all")
        return figures

    def busy(is_further: bool) -> tuple[float, int, float]:
        sandbox = new_sandbox(write)
        output(*LOCAL, "exec", "--background", sandbox, "sleep 1000")
        figures = *fork(sandbox, "/50/100"), cost("cp", "-a", str(STATE / "sandboxes" / sandbox / "fs/root"), "copy")[0]
        if is_further:
            figures = *fork(sandbox, "/50/100"), once()
        output("rm", "-r", "copy")
        output(*LOCAL, "kill", "--all")
        return figures

    table("Fork, on an image of 400 MB", "Time", "Disk", "Beside", "Ours over that")
    report("Untouched", lambda: idle("true", "/data/0/0"), "`once -- true`", ROUNDS)
    report("500 MB written, nothing running", lambda: idle(write, "/50/100"), "`once -- true`", 3)
    report("The same with a process running", lambda: busy(False), "`cp -a`", 7)
    report("Each further fork of that", lambda: busy(True), "`once -- true`", 3)
    output(*LOCAL, "template", "delete", "large", "--yes")
