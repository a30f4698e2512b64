"""Runs abx and its peers side by side against one `abx serve`, checks their output, and prints a table.

bench.py ABX PEERS, where PEERS is the directory that `install` has filled. It needs bwrap and GNU time.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ABX, PEERS = (str(Path(word).resolve()) for word in sys.argv[1:])
E2B = f"{PEERS}/node_modules/.bin/e2b"
WRITE_FILES = """
import pathlib, sys, e2b
files = [{"path": f"sdk/{path}", "data": path.read_bytes()} for path in pathlib.Path("tree").glob("*/*")]
print(len(e2b.Sandbox.connect(sys.argv[1]).files.write_files(files)))
"""


def output(*words: str) -> str:
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout.strip()


def measure(words: list[str], expected: str, runs: int, stdin: str = os.devnull) -> tuple[float, float]:
    """The median in seconds, and the peak in MiB from one more run. Long output is checked by its length."""
    times = []
    for prefix in [["/usr/bin/time", "-f", "%M", "-o", "peak"]] + [[]] * runs:
        began, length, start = time.perf_counter(), 0, b""
        with open(stdin, "rb") as source, subprocess.Popen(prefix + words, stdin=source, stdout=subprocess.PIPE) as run:
            assert run.stdout
            while chunk := os.read(run.stdout.fileno(), 1 << 20):
                length, start = length + len(chunk), start if length > 1 << 16 else start + chunk
        times.append(time.perf_counter() - began)
        assert run.returncode == 0 and (expected == str(length) or expected.encode() in start), (words, start[:200])
    return statistics.median(times[1:]), int(Path("peak").read_text()) / 1024


def row(work: str, ours: tuple[float, float], peer: str, theirs: tuple[float, float]) -> None:
    cells = [f"{seconds * 1000:.1f} ms, {peak:.0f} MiB" for seconds, peak in (ours, theirs)]
    print(f"| {work} | {cells[0]} | {peer} | {cells[1]} | {theirs[0] / ours[0]:.2f} |", flush=True)


def against_the_cli(sandbox: str) -> None:
    Path("input").write_bytes(os.urandom(50_000_000))
    for work, words, expected, runs, stdin in [
        ("`--help`", ["--help"], "Usage", 5, os.devnull),
        ("`list`", ["sandbox", "list"], sandbox, 5, os.devnull),
        ("`exec true`", ["sandbox", "exec", sandbox, "true"], "0", 5, os.devnull),
        ("200 MB of stdout", ["sandbox", "exec", sandbox, "yes | head -c 200000000"], "200000000", 1, os.devnull),
        ("50 MB of stdin", ["sandbox", "exec", sandbox, "wc -c"], "50000000", 1, "input"),
    ]:
        ours = measure([ABX, *words], expected, 5 * runs, stdin)
        # The E2B CLI drops output that a pipe has not yet taken, so its own goes to a file first.
        peer = ["sh", "-c", 'cat | "$@" > kept && cat kept', "sh", E2B, *words]
        row(work, ours, "E2B CLI", measure(peer, expected, runs, stdin))


def uploads(sandbox: str) -> None:
    for number in range(5000):
        Path(f"tree/{number // 100}").mkdir(parents=True, exist_ok=True)
        Path(f"tree/{number // 100}/{number}").write_bytes(os.urandom(1000))
    ours = measure(["sh", "-c", 'exec "$0" upload $1 tree new-$$', ABX, sandbox], "5000 files", 3)
    row(
        "Upload of 5,000 files",
        ours,
        "E2B Python SDK",
        measure([f"{PEERS}/venv/bin/python", "-c", WRITE_FILES, sandbox], "5000", 1),
    )
    tar = "mkdir new-$$ && tar -c -C tree . | tar -x -C new-$$"
    row("Upload of 5,000 files", ours, "tar", measure(["sh", "-c", tar], "0", 3))


def starts() -> None:
    bwrap = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"]
    row(
        "`once true`, local",
        measure([ABX, "--provider", "local", "once", "true"], "0", 25),
        "bwrap",
        measure(bwrap, "0", 25),
    )


def main() -> None:
    dead_end = {"HTTPS_PROXY": "http://127.0.0.1:1", "NO_UPDATE_NOTIFIER": "1"}
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(dead_end, HOME=os.getcwd(), PATH=path)
    with subprocess.Popen(
        [ABX, "--provider", "local", "-q", "serve", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout
            os.environ.update(dict(word.split("=") for word in server.stdout.readline().replace("'", "").split()[1:]))
            sandbox = output(ABX, "create", "-d", "--timeout", "900")
            print("| Work | abx | Peer | Its figures | Its time over ours |\n|---|---|---|---|---|")
            against_the_cli(sandbox)
            uploads(sandbox)
            starts()
        finally:
            server.terminate()
            output(ABX, "--provider", "local", "kill", "--all")


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    main()
