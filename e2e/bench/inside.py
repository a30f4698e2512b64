"""A real test suite and a real compile in a local sandbox, beside the same on the host."""

import shutil
import zipfile
from functools import partial
from pathlib import Path

from forks import LOCAL
from measure import in_turns, measure, output, row, table

# These tests of Tornado start servers on loopback, but wait for no timer.
MODULES = ["web", "routing", "httputil", "template", "auth", "wsgi"]
TESTS = "/usr/bin/python3 -m tornado.test.runtests " + " ".join(f"tornado.test.{name}_test" for name in MODULES)


def compare(peers: Path) -> None:
    with zipfile.ZipFile(next(peers.glob("wheels/tornado-*.whl"))) as wheel:
        wheel.extractall("inside")
    sandbox = output(*LOCAL, "create", "--detach", "--timeout", "1800")
    output(*LOCAL, "upload", sandbox, "inside", "inside")
    go = Path(shutil.which("go") or "go").resolve()
    table("Work", "On the host", "Through `abx exec`", "Ratio")
    for work, line, expected, rounds in [
        ("Tornado's tests", f"{TESTS} 2>&1", "\nOK", 11),
        ("`go build -a` of `gofmt`", f"{go} build -a -o gofmt cmd/gofmt && echo 'x:=1' | ./gofmt", "x := 1", 11),
    ]:
        line = f"cd ~/inside && unset http_proxy https_proxy && {line}"
        on_host = partial(measure, ["bash", "-c", line], expected, 1)
        in_sandbox = partial(measure, [*LOCAL, "exec", sandbox, line], expected, 1)
        # The first runs fill the caches.
        in_turns(on_host, in_sandbox, 1)
        theirs, ours = in_turns(on_host, in_sandbox, rounds)
        row(work, f"{theirs.seconds:.2f} s", f"{ours.seconds:.2f} s", f"{ours.seconds / theirs.seconds:.2f}")
    output(*LOCAL, "kill", sandbox)
