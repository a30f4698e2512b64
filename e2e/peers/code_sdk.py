"""Checks E2B's Python SDK for the code interpreter, and smolagents on top of it, against `abx serve`."""

import base64
import faulthandler
import json
import sys
import threading
from typing import Any

from e2b import NotFoundException, SandboxException, TimeoutException
from e2b_code_interpreter import Sandbox  # type: ignore[import-untyped]
from smolagents import AgentLogger, E2BExecutor, FinalAnswerTool, LogLevel  # type: ignore[import-untyped]

from harness import CHECKS, SANDBOX_URL, check, equal, http, raises, reported


def value(sandbox: Any, code: str, **options: Any) -> Any:
    ran = sandbox.run_code(code, **options)
    equal(ran.error, None)
    return ran.text


@check
def nothing_runs_until_it_is_used(sandbox: Any) -> None:
    running = "grep -l '[a]bx-code/venv' /proc/[0-9]*/cmdline | wc -l"
    equal(sandbox.commands.run(running).stdout, "0\n")
    equal([context.language for context in sandbox.list_code_contexts()], ["python", "javascript"])
    equal(sandbox.commands.run(running).stdout, "1\n")


@check
def an_analysis_outlasts_an_interrupt_and_a_pause(sandbox: Any) -> None:
    sandbox.files.write("sales.csv", "month,units\n1,10\n2,30\n3,\n")
    [frame] = sandbox.run_code("import pandas; sales = pandas.read_csv('sales.csv'); sales").results
    equal(frame.data, {"month": [1, 2, 3], "units": [10, 30, None]})
    [figure] = sandbox.run_code("sales.dropna().plot(x='month', title='Sales');").results
    equal(base64.b64decode(figure.png)[:4], b"\x89PNG")
    equal((figure.chart.title, figure.chart.elements[0].points), ("Sales", [(1, 10), (2, 30)]))
    with raises(TimeoutException):
        sandbox.run_code("turns = 0\nwhile True: turns += 1", timeout=1)
    equal(value(sandbox, "turns > 0, len(sales)", timeout=20), "(True, 3)")
    sandbox.pause()
    equal(value(Sandbox.connect(sandbox.sandbox_id), "int(sales.units.sum())"), "40")


@check
def output_arrives_while_the_code_runs(sandbox: Any) -> None:
    code = "import os, time\nprint('你好')\nwhile not os.path.exists('seen'): time.sleep(0.02)\n{'a': [1]}"
    ran = sandbox.run_code(code, on_stdout=lambda _: sandbox.files.write("seen", ""))
    equal((ran.logs.stdout, ran.results[0].json), (["你好\n"], {"a": [1]}))
    error = sandbox.run_code("1 / 0").error
    equal((error.name, error.value, "\x1b" in error.traceback), ("ZeroDivisionError", "division by zero", False))


@check
def variables_hold_for_one_execution(sandbox: Any) -> None:
    prints = {
        "python": "import os; print(os.environ['WIDE'], os.environ.get('OWN', 'unset'))",
        "js": "console.log(process.env.WIDE, process.env.OWN ?? 'unset')",
        "bash": 'echo "$WIDE ${OWN-unset}"',
    }
    for language, code in prints.items():
        ran = sandbox.run_code(code, language=language, envs={"WIDE": "one", "OWN": "a'b\"$c"})
        equal(ran.logs.stdout, ["one a'b\"$c\n"])
        equal(sandbox.run_code(code, language=language).logs.stdout, ["sandbox unset\n"])


@check
def contexts_are_apart(sandbox: Any) -> None:
    context = sandbox.create_code_context(cwd="/tmp")
    equal(value(sandbox, "import os; os.getcwd(), 'sales' in dir()", context=context), "('/tmp', False)")
    sandbox.restart_code_context(context)
    equal(sandbox.run_code("os", context=context).error.name, "NameError")
    sandbox.remove_code_context(context)
    with raises(NotFoundException):
        sandbox.run_code("1", context=context)


@check
def a_kernel_that_the_sandbox_has_installed_is_served(sandbox: Any) -> None:
    with raises(SandboxException):
        sandbox.run_code("1", language="other")
    sandbox.commands.run("python3 -m ipykernel install --user --name other --env KERNEL other")
    equal(value(sandbox, "import os; os.environ['KERNEL']", language="other"), "other")


@check
def code_needs_the_token(sandbox: Any) -> None:
    headers = {"E2b-Sandbox-Id": sandbox.sandbox_id, "E2b-Sandbox-Port": "49999"}
    equal(http(f"{SANDBOX_URL}/execute", "POST", json.dumps({"code": "1"}).encode(), headers).status, 401)


@check
def smolagents_runs_its_code(_: Any) -> None:
    executor = E2BExecutor(["pandas"], AgentLogger(LogLevel.OFF))
    try:
        executor.send_tools({"final_answer": FinalAnswerTool()})
        executor.send_variables({"prices": [40, 2]})
        equal(executor("total = sum(prices); print(total)").logs, "42\n")
        answer = executor("final_answer({'total': total, 'long': 'x' * 200_000})")
        equal((answer.is_final_answer, answer.output), (True, {"total": 42, "long": "x" * 200_000}))
    finally:
        executor.cleanup()


@check
def a_kill_breaks_the_stream(sandbox: Any) -> None:
    killer = threading.Thread(target=sandbox.kill)
    with raises(TimeoutException):
        sandbox.run_code("import time; print('now'); time.sleep(50)", on_stdout=lambda _: killer.start(), timeout=0)
    killer.join()


failed: list[str] = []
with Sandbox.create(envs={"WIDE": "sandbox"}) as shared:
    for each in CHECKS:
        faulthandler.dump_traceback_later(60)
        with reported(each.__name__, failed):
            each(shared)
sys.exit(1 if failed else 0)
