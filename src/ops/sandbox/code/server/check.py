"""Ends an installation by drawing a chart in a kernel. That tests the packages. It also compiles the modules that are
in use and makes matplotlib's list of fonts, which each new sandbox would otherwise do again."""

import asyncio
import json
import sys

import server
from contexts import Execution

CELL = "import pandas, bash_kernel.kernel; frame = pandas.DataFrame({'a': [1, 2]}); frame.plot(); frame"


async def main() -> None:
    lines: list[str] = []
    context = server.default_context("python")
    await context.run(Execution(CELL, {}, lambda line, _: lines.append(line)))
    await context.remove()
    events = [json.loads(line) for line in lines]
    if not any(event.get("png") and event.get("chart") for event in events):
        problems = [event.get("traceback") or event.get("value", "") for event in events]
        sys.exit("\n".join(["No chart came back.", *filter(None, problems)]))


asyncio.run(main())
