"""Checks that every option has an effect, or is named in a warning or a refusal. ../options.toml is the table.

options.py complete         every option in `abx schema` has a row, and every row has an option
options.py run GROUP        runs each row of a group with and without its option, and saves what was seen
options.py judge            compares those runs; $REQUESTS may hold the proxy's log of the step before

Running and judging are two steps because the suite hands over its request log only when a step has ended.
"""

import base64
import hashlib
import io
import json
import os
import re
import subprocess
import sys
import tarfile
import threading
import time
import tomllib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

TABLE = tomllib.loads((Path(__file__).parents[1] / "options.toml").read_text())
COMMANDS: dict[str, Json] = TABLE["commands"]
COMMAND_KEYS = {"group", "run", "setup", "refused", "only", "options", "untested", "same_as"}
ROW_KEYS = {"give", "shows", "run", "fails", "fails_without", "objects", "moot"}
SAVED = Path.home() / "runs.json"
AT_ONCE = 4


@dataclass
class Run:
    """What one line did. Its unique name tells its requests from those of the runs beside it."""

    name: str
    line: str
    status: int
    output: str

    def seen(self, requests: list[str]) -> str:
        return "\n".join([self.output, *(request for request in requests if self.name in request)])


def provider() -> str:
    return {"local": "local", "folder": "plugin"}.get(os.environ.get("ABX_PROVIDER", ""), "alibaba")


def options_in_schema(command: Json) -> Iterator[tuple[str, set[str]]]:
    for child in command.get("commands", []):
        yield from options_in_schema(child)
    options = {argument["name"] for argument in command.get("arguments", []) if argument["name"].startswith("-")}
    if options:
        yield command["command"].removeprefix("abx "), options


def option_of(title: str) -> str:
    """A row's title is its option, which may be followed by words that tell it from another row."""
    return title.split()[0]


def gaps_in_table() -> Iterator[str]:
    accepted = dict(options_in_schema(json.loads(subprocess.check_output(["abx", "schema"]))))
    for name in sorted(accepted.keys() | COMMANDS.keys()):
        command = COMMANDS.get(name, {})
        command = COMMANDS.get(command.get("same_as", name), {})
        rows = command.get("options", {})
        listed = {*map(option_of, rows), *" ".join(command.get("untested", {})).split()}
        yield from (f"{name} {option} has no row" for option in sorted(accepted.get(name, set()) - listed))
        yield from (f"{name} {option} is no option" for option in sorted(listed - accepted.get(name, set())))
        unknown = (command.keys() - COMMAND_KEYS).union(*(row.keys() - ROW_KEYS for row in rows.values()))
        yield from (f"{name} has the unknown key {key}" for key in sorted(unknown))
        if rows and command.get("group") not in ("sandboxes", "templates"):
            yield f"{name} is in no group, so its rows would never run"


def archive(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def digest(blob: bytes) -> str:
    return "sha256:" + hashlib.sha256(blob).hexdigest()


def descriptor(kind: str, blob: bytes) -> Json:
    return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest(blob), "size": len(blob)}


# A real engine takes seconds for each build. The rows need only some image, so this one of one file serves for all.
LAYER = archive({"note": b"an image\n"})
CONFIGURATION = json.dumps({"os": "linux", "rootfs": {"type": "layers", "diff_ids": [digest(LAYER)]}}).encode()
MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
MANIFEST = {
    "schemaVersion": 2,
    "mediaType": MANIFEST_TYPE,
    "config": descriptor("config.v1+json", CONFIGURATION),
    "layers": [descriptor("layer.v1.tar", LAYER)],
}
pulls: list[str] = []


class Registry(BaseHTTPRequestHandler):
    """Serves that image under any name, and notes the login of each pull. The tag `slow` takes two seconds."""

    def handle(self) -> None:
        # abx tries HTTPS first, and falls back to HTTP once that connection is closed.
        self.rfile = io.BufferedReader(self.connection.makefile("rb", buffering=0))
        if self.rfile.peek(1).startswith(b"G"):
            super().handle()

    def do_GET(self) -> None:
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        pulls.append(f"pull {self.path} as {login}")
        if self.path.endswith("/slow"):
            time.sleep(2)
        blobs = {digest(blob): blob for blob in (LAYER, CONFIGURATION)}
        body = blobs.get(self.path.rsplit("/", 1)[-1], json.dumps(MANIFEST).encode())
        self.send_response(401 if self.path == "/v2/" else 200)
        self.send_header("WWW-Authenticate", 'Basic realm="options"')
        self.send_header("Content-Type", MANIFEST_TYPE)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


def prepare_images() -> None:
    """Starts the registry, and writes the archive that the table's stand-in for Docker saves."""
    registry = ThreadingHTTPServer(("127.0.0.1", 0), Registry)
    threading.Thread(target=registry.serve_forever, daemon=True).start()
    os.environ.update(REGISTRY=f"127.0.0.1:{registry.server_port}", NO_PROXY="127.0.0.1")
    listing = json.dumps([{"Config": "config", "Layers": ["layer"]}]).encode()
    (Path.home() / "image.tar").write_bytes(
        archive({"manifest.json": listing, "config": CONFIGURATION, "layer": LAYER})
    )


def execute(name: str, line: str, variables: dict[str, str]) -> Run:
    Path(name).mkdir()
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", TABLE["prelude"] + line],
        cwd=name,
        env=os.environ | variables | {"NAME": name},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=120,
    )
    return Run(name, line, done.returncode, done.stdout.decode(errors="replace"))


def set_up(name: str, line: str) -> str:
    done = execute(name, line, {})
    if done.status != 0:
        sys.exit(f"cannot set up: {line}\n{done.output}")
    return done.output.strip()


def rows_to_run(command: Json) -> dict[str, Json]:
    if provider() in command.get("refused", []):
        return {}
    return {title: row for title, row in command["options"].items() if provider() not in row.get("moot", [])}


def lines_of(command: Json, title: str) -> tuple[str, str]:
    """The row's line without the option, and with it."""
    row = command["options"][title]
    line = row.get("run", command["run"])
    return line.replace("{}", ""), line.replace("{}", f"{option_of(title)} {row.get('give', '')}")


def run_group(group: str) -> None:
    prepare_images()
    set_up("setup", TABLE["setup"])
    runs: dict[str, dict[str, Json]] = {}
    # Commands with the same set-up share its sandbox.
    printed_by_setup = {"": ""}
    try:
        for number, (name, command) in enumerate(COMMANDS.items()):
            if command.get("group") != group or provider() not in command.get("only", [provider()]):
                continue
            lines = [line for title in rows_to_run(command) for line in lines_of(command, title)]
            setup = command.get("setup", "")
            if setup and not lines:
                # The provider would refuse the command's own set-up too.
                setup = "abx create --detach"
            if setup not in printed_by_setup:
                printed_by_setup[setup] = set_up(f"setup{number}", setup)
            variables = {"S": printed_by_setup[setup]}
            # Rows share their run without the option. A command that is refused has that run alone.
            lines = list(dict.fromkeys(lines or [command["run"].replace("{}", "")]))
            with ThreadPoolExecutor(AT_ONCE) as pool:
                started = [pool.submit(execute, f"run{number}n{at}x", line, variables) for at, line in enumerate(lines)]
            runs[name] = {future.result().line: asdict(future.result()) for future in started}
    finally:
        set_up("cleanup", "abx kill --all --state running,paused")
    SAVED.write_text(json.dumps({"runs": runs, "pulls": pulls}))


def complains_of(option: str, run: Run) -> bool:
    complaints = [line for line in run.output.splitlines() if re.match(r"WARNING: |\[E\d{4}\] ", line)]
    return any(re.search(rf"(?<![\w-]){re.escape(option)}(?![\w-])", line) for line in complaints)


def lacks_feature(run: Run) -> bool:
    """Such a refusal names the feature that the provider lacks, and not always the option."""
    return run.status != 0 and "[E8004]" in run.output


def problem_of_row(option: str, row: Json, without: Run, given: Run, requests: list[str]) -> str | None:
    is_named = complains_of(option, given) and not complains_of(option, without)
    if provider() in row.get("objects", []) and (is_named or lacks_feature(given)):
        return None
    if (without.status != 0) != row.get("fails_without", False):
        return f"the row is wrong: without the option the status is {without.status}\n{without.seen(requests)}"
    if re.search(row["shows"], without.seen(requests), re.MULTILINE):
        return f"the row is wrong: {row['shows']} is seen without the option too\n{without.seen(requests)}"
    has_effect = re.search(row["shows"], given.seen(requests), re.MULTILINE)
    if has_effect and (given.status != 0) == row.get("fails", False):
        return None
    return f"ignored: {row['shows']} was not seen, and the status is {given.status}\n{given.seen(requests)}"


def find_problems() -> Iterator[str]:
    saved = json.loads(SAVED.read_text())
    requests = os.environ.get("REQUESTS", "").splitlines() + saved["pulls"]
    if not saved["runs"]:
        yield "nothing was run"
    for name, by_line in saved["runs"].items():
        command = COMMANDS[name]
        runs = {line: Run(**fields) for line, fields in by_line.items()}
        if provider() in command.get("refused", []):
            yield from (f"{name} is not refused\n{run.output}" for run in runs.values() if not lacks_feature(run))
        for title, row in rows_to_run(command).items():
            without, given = (runs[line] for line in lines_of(command, title))
            problem = problem_of_row(option_of(title), row, without, given, requests)
            if problem:
                yield f"{name} {title}: {problem}"


def report(problems: list[str]) -> None:
    """The suite shows only the start of a step's output, so every problem's first line comes before any detail."""
    if problems:
        sys.exit("\n".join([problem.splitlines()[0] for problem in problems] + ["", *problems]))


match sys.argv[1:]:
    case ["complete"]:
        report(list(gaps_in_table()))
    case ["run", group]:
        run_group(group)
    case ["judge"]:
        report(list(find_problems()))
    case _:
        sys.exit(__doc__)
