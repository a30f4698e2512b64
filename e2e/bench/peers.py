"""abx beside the E2B CLI, its Python SDK, curl and tar."""

import json
import os
import time
from functools import partial
from pathlib import Path

from measure import Figures, exactly, in_turns, measure, output, row, run, table
from relay import relayed

STDOUT_BYTES = 200_000_000
STDIN_BYTES = 50_000_000
WRITE_FILES = """
import pathlib, sys, e2b
files = [{"path": f"sdk/{path}", "data": path.read_bytes()} for path in pathlib.Path(sys.argv[2]).glob("*/*")]
print(len(e2b.Sandbox.connect(sys.argv[1]).files.write_files(files)))
"""


def compare(peers: Path, sandbox: str) -> None:
    # The E2B CLI drops output that a pipe has not yet taken, so that of `exec` goes to a file first.
    e2b = [str(peers / "node_modules/.bin/e2b")]
    e2b_to_file = ["sh", "-c", 'cat | "$@" > kept && cat kept', "sh", *e2b]
    table("Work", "abx", "Peer", "Its figures", "Its time over ours")

    def both(words: list[str], expected: str | range) -> tuple[Figures, Figures]:
        return in_turns(
            partial(measure, ["abx", *words], expected, 30), partial(measure, [*e2b, *words], expected, 2), 9
        )

    own, peer = both(["--help"], "Usage")
    report("`--help`", own, "E2B CLI", peer)

    brief: list[tuple[str, list[str], str | range]] = [
        ("`list`", ["sandbox", "list"], sandbox),
        ("`exec true`", ["sandbox", "exec", sandbox, "true"], exactly(0)),
    ]
    for work, words, expected in brief:
        with relayed() as ours:
            run(["abx", *words], expected)
        with relayed() as theirs:
            run([*e2b, *words], expected)
        own, peer = both(words, expected)
        report(work, own, "E2B CLI", peer, (len(ours), len(theirs)))

    line, length = f"yes | head -c {STDOUT_BYTES}", exactly(STDOUT_BYTES)
    words = ["sandbox", "exec", sandbox, line]
    own = measure(["abx", *words], length, 9)
    report("200 MB of stdout", own, "E2B CLI", measure([*e2b_to_file, *words], length, 1))
    framed = range(STDOUT_BYTES, STDOUT_BYTES * 102 // 100)
    report("The same", own, "`curl`", measure(curl_start(sandbox, line), framed, 9))

    Path("input").write_bytes(os.urandom(STDIN_BYTES))
    words, count = ["sandbox", "exec", sandbox, "wc -c"], str(STDIN_BYTES)
    own, peer = measure(["abx", *words], count, 9, "input"), measure([*e2b_to_file, *words], count, 1, "input")
    report("50 MB of stdin", own, "E2B CLI", peer)
    with relayed(0.05) as ours:
        own = measure(["abx", *words], count, 1, "input")
    with relayed(0.05) as theirs:
        peer = measure([*e2b_to_file, *words], count, 1, "input")
    report("The same, with 50 ms more for a round trip", own, "E2B CLI", peer, (len(ours), len(theirs)))

    own, tree = upload_tree(sandbox, 5000, 5), "tree-5000"
    sdk = [str(peers / "venv/bin/python"), "-c", WRITE_FILES, sandbox, tree]
    report("Upload of 5,000 files", own, "E2B Python SDK", measure(sdk, "5000", 1))
    tar = f"mkdir new-$$ && tar -c -C {tree} . | tar -x -C new-$$"
    report("The same", own, "`tar \\| tar`", measure(["sh", "-c", tar], exactly(0), 5))


def report(work: str, ours: Figures, peer: str, theirs: Figures, requests: tuple[int, int] | None = None) -> None:
    notes = [f", {count} request{'s' * (count != 1)}" for count in requests] if requests else ["", ""]
    ratio = theirs.seconds / ours.seconds
    row(work, f"{ours}{notes[0]}", peer, f"{theirs}{notes[1]}", f"{ratio:.{0 if ratio >= 10 else 2}f}")


def upload_tree(sandbox: str, count: int, runs: int) -> Figures:
    tree = Path(f"tree-{count}")
    for number in range(0 if tree.exists() else count):
        (tree / str(number // 100)).mkdir(parents=True, exist_ok=True)
        (tree / str(number // 100) / str(number)).write_bytes(os.urandom(1000))
    os.sync()
    place = f"uploads-{time.monotonic_ns()}"
    figures = measure(["sh", "-c", f"exec abx upload {sandbox} {tree} {place}/$$"], f"{count} files", runs)
    run(["abx", "exec", sandbox, f"find {place} -type f -size 1000c | wc -l"], f"{(runs + (runs > 1)) * count}\n")
    return figures


def curl_start(sandbox: str, line: str) -> list[str]:
    """The request that `abx exec` makes, in binary Connect."""

    def field(number: int, value: bytes) -> bytes:
        return bytes([number << 3 | 2, len(value)]) + value

    message = field(1, field(1, b"/bin/bash") + b"".join(field(2, word.encode()) for word in ["-l", "-c", line]))
    Path("start").write_bytes(len(message).to_bytes(5) + message)
    url, key = os.environ["E2B_API_URL"], os.environ["E2B_API_KEY"]
    Path("headers").write_text(f"X-API-Key: {key}")
    token = json.loads(output("curl", "-sSfH", "@headers", f"{url}/sandboxes/{sandbox}"))["envdAccessToken"]
    headers = ["Content-Type: application/connect+proto", f"E2b-Sandbox-Id: {sandbox}", f"X-Access-Token: {token}"]
    Path("headers").write_text("\n".join(headers))
    return ["curl", "-sSfH", "@headers", "--data-binary", "@start", f"{url}/process.Process/Start"]
