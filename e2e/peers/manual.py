"""Runs the commands of the manual's pages, and compares their output: manual.py [--update] PAGE...

A page runs from top to bottom in one bash, in a new directory. These parts of it count:

    ```console                  each line that starts with `$ ` is a command, and the lines below it are its output
    ```python title="a.py"      a file that the reader is told to save
    <!-- test: COMMAND -->      a step that a reader takes for granted, such as waiting; see manual-steps.sh

In output, `...` stands for any text, and ids and times may differ. A command must succeed, unless its output has
an error code or the next command is `echo $?`. --update writes the real output into the page where it differs.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from agent_servers import KEY

PARTS = re.compile(
    r'^```console\n(?P<console>.*?)^```$|^```\w+ title="(?P<name>[^"]+)"\n(?P<file>.*?)^```$'
    r"|^<!-- test: (?P<hidden>.*?) -->$",
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"^\$ (?P<line>(?:.*\\\n)*.*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.MULTILINE)
# What differs between two runs: ids, keys, the time left, durations, clock times and dates.
VARIES = re.compile(
    r"\b[ls]?[0-9a-f]{7,20}\b|\be2b_[0-9a-f]+|\b(\d+[hm] )?\d+(\.\d+)?[hms]\b"
    r"|\d\d:\d\d:\d\d(\.\d+)?|\d{4}-\d\d-\d\d"
)
# What a page shows in place of the test's own directories.
SHOWN_HOME = "/home/you"
PAGE_LIMIT = 380


@dataclass
class Step:
    line: str
    # What the page shows below the command, and where that is in the page. A hidden step has neither.
    shown: str | None = None
    span: tuple[int, int] = (0, 0)
    output: str = ""
    status: int | None = None


def steps_of(page: str) -> list[Step]:
    steps = []
    for part in PARTS.finditer(page):
        if part["hidden"]:
            steps.append(Step(part["hidden"]))
        elif part["name"]:
            steps.append(Step(f"printf %s {shlex.quote(part['file'])} > {part['name']}"))
        else:
            commands = COMMAND.finditer(page, part.start("console"), part.end("console"))
            steps += [Step(command["line"], command["output"], command.span("output")) for command in commands]
    return steps


def run(path: Path) -> list[Step]:
    """Runs a page, and returns its steps with what each has printed."""
    steps = steps_of(path.read_text())
    language = "zh" if "zh" in (path.parent.parent.name, path.parent.name) or path.name.endswith(".zh.md") else "en"
    # The page has to choose its provider itself, as its reader does.
    variables = {name: value for name, value in os.environ.items() if name != "ABX_PROVIDER"}
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        results = Path(scratch).resolve()
        (results / "work").mkdir()
        script = [f". {shlex.quote(str(Path(__file__).with_name('manual-steps.sh')))}"]
        for number, step in enumerate(steps):
            result = shlex.quote(str(results / str(number)))
            line = step.line.replace("sk-...", KEY)
            script.append(f"restore_status; {{ {line}\n}} > {result} 2>&1; save_status $? {result}.status")
        subprocess.run(
            ["bash", "--norc", "-c", "\n".join(script)],
            cwd=results / "work",
            env={**variables, "ABX_LANG": language},
            stdin=subprocess.DEVNULL,
            timeout=PAGE_LIMIT,
        )
        for number, step in enumerate(steps):
            if (status := results / f"{number}.status").exists():
                step.status = int(status.read_text())
                output = (results / str(number)).read_text()
                step.output = output.replace(str(results / "work"), SHOWN_HOME).replace(str(Path.home()), SHOWN_HOME)
    return steps


def fits(shown: str, output: str) -> bool:
    def normal(text: str) -> str:
        return "".join(" ".join(VARIES.sub("*", line).split()) + "\n" for line in text.splitlines())

    pattern = re.escape(normal(shown))
    dots = re.escape("...")
    pattern = re.sub(rf"(?m)^{re.escape(dots)}\\\n", lambda _: r"(.*\n)*", pattern)
    return re.fullmatch(pattern.replace(dots, ".*"), normal(output)) is not None


def problems(steps: list[Step]) -> list[str]:
    found = [] if any(step.shown for step in steps) else ["It shows no output to compare."]
    for step, following in zip(steps, [*steps[1:], Step("")], strict=True):
        may_fail = following.line == "echo $?" or re.search(r"\[E\d{4}\]", step.shown or "")
        if step.status is None or (step.status != 0 and not may_fail):
            found.append(f"$ {step.line}\n{step.output}It ended with status {step.status}.")
        elif step.shown is not None and not fits(step.shown, step.output):
            found.append(f"$ {step.line}\n{step.output}But the page shows:\n{step.shown}")
    return found


def update(path: Path, steps: list[Step]) -> None:
    page = path.read_text()
    for step in reversed(steps):
        if step.shown is not None and step.status is not None and not fits(step.shown, step.output):
            step.shown = "".join(line.rstrip() + "\n" for line in step.output.splitlines())
            page = page[: step.span[0]] + step.shown + page[step.span[1] :]
    path.write_text(page)


def main() -> None:
    failures = []
    for path in [Path(word) for word in sys.argv[1:] if word != "--update"]:
        steps = run(path)
        if "--update" in sys.argv:
            update(path, steps)
        failures += [f"{path}: {problem}" for problem in problems(steps)]
    sys.exit("\n\n".join(failures) or 0)


if __name__ == "__main__":
    main()
