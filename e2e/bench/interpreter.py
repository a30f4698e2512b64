"""A warm `run_code("1")` through E2B's SDK and `abx serve`, beside jupyter_client talking to the same kernel."""

import os
from pathlib import Path

from measure import output, row, table

CLIENT = Path(__file__).with_name("interpreter_client.py")


def compare(installed: Path) -> None:
    os.environ.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=str(installed / "wheels"))
    output("abx", "--provider", "local", "template", "prepare")
    ours, theirs = map(float, output(str(installed / "venv/bin/python"), "-B", str(CLIENT)).split())
    table("Work", "jupyter_client, inside", "E2B's SDK and abx serve", "Ratio")
    row('A warm `run_code("1")`', f"{theirs * 1000:.2f} ms", f"{ours * 1000:.2f} ms", f"{ours / theirs:.2f}")
