"""Prints the median seconds for the cell `1` through E2B's SDK, and through jupyter_client.

The two take turns on one kernel, and the round with the median ratio is printed. For jupyter_client's turn, this
file runs itself in the sandbox, with the kernel's connection file as its argument.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

CALLS = 200
ROUNDS = 7


def median_seconds(run: Callable[[], str]) -> float:
    times = []
    for _ in range(CALLS):
        began = time.perf_counter()
        text = run()
        times.append(time.perf_counter() - began)
        assert text == "1", text
    return statistics.median(times)


def through_jupyter_client(connection_file: str) -> float:
    from jupyter_client.blocking.client import BlockingKernelClient

    client = BlockingKernelClient()
    client.load_connection_file(connection_file)
    client.start_channels()
    client.wait_for_ready(30)

    def run() -> str:
        messages: list[dict[str, Any]] = []
        client.execute_interactive("1", output_hook=messages.append, allow_stdin=False, timeout=30)
        return "".join(message["content"].get("data", {}).get("text/plain", "") for message in messages)

    return median_seconds(run)


def take_turns() -> tuple[float, float]:
    from e2b_code_interpreter import Sandbox  # type: ignore[import-untyped]

    assert all(os.environ[name].startswith("http://127.0.0.1:") for name in ("E2B_API_URL", "E2B_SANDBOX_URL"))
    with Sandbox.create() as sandbox:
        sandbox.files.write("client.py", Path(__file__).read_text())
        connection_file = sandbox.run_code("import ipykernel; ipykernel.get_connection_file()").text
        rounds = []
        for _ in range(ROUNDS):
            ours = median_seconds(lambda: sandbox.run_code("1").text)
            rounds.append((ours, float(sandbox.commands.run(f"python3 client.py {connection_file}").stdout)))
    return sorted(rounds, key=lambda pair: pair[0] / pair[1])[ROUNDS // 2]


if sys.argv[1:]:
    print(through_jupyter_client(sys.argv[1]))
else:
    print(*take_turns())
