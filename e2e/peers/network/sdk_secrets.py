"""E2B's Python SDK uses secrets and changes network rules, against `abx serve` inside `run`."""

from e2b import Sandbox, Secret
from e2b.sandbox.sandbox_api import SandboxNetworkRules

CLOSED = ["0.0.0.0/0"]


def rules(host: str, value: str) -> SandboxNetworkRules:
    return {host: [{"transform": {"headers": {"X-Key": value}}}]}


stored = Secret.create("Key", "stored-value", metadata={"team": "a"})
print(stored.name, [secret.name for secret in Secret.list().next_items()], Secret.get_info(stored.secret_id).metadata)
with Sandbox.create(network={"rules": rules("*.test", f"key={Secret.fill(stored)}")}) as box:
    box.commands.run("curl -fs https://api.test/first")
    Secret.update("key", "rotated-value")
    box.commands.run("curl -fs https://other.test/rotated")
    box.update_network({"allow_out": ["api.test"], "deny_out": CLOSED, "rules": rules("api.test", "literal-value")})
    box.commands.run("curl -fs https://api.test/updated && ! curl -fs https://other.test/closed")
    print("value" in str(box.get_info().network).replace("abx.value", ""))
print(Secret.destroy("key"), Secret.exists("key"))
