"""Named commands for agent-sandbox-server, which the scenarios run inside a sandbox."""

from agent_sandbox.server.registry import default_registry

registry = default_registry()


@registry.command("greet", description="Say hello")
def greet(name: str) -> str:
    return f"Hello, {name}!"


@registry.command("add")
def add(x: int, y: int = 0) -> dict[str, int]:
    return {"sum": x + y}


@registry.command("fail")
def fail() -> None:
    raise RuntimeError("on purpose")


registry.freeze()
