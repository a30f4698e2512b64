"""A scripted model and an npm registry for `abx agent`: agent_servers.py COMMAND...

It makes a network namespace in which nothing but these two servers can be reached. They answer on
loopback, at a public address and at a private one, for as long as the command runs.

The model speaks OpenAI's and Gemini's APIs over TLS, and wants the key. It has the agent run the lines of
./script, one to a turn, and runs ./meanwhile on the host before the first. Each request is added to
./model.log. The registry serves the archives in ./packages, and notes each download in ./registry.log.
"""

import json
import os
import ssl
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

KEY = "sk-scripted-model-key"
PUBLIC, PRIVATE = "192.0.2.10", "10.0.0.10"
REGISTRY = "http://registry.test"
TOOL = "run_shell_command"


def note(log: str, line: str) -> None:
    with open(log, "a") as file:
        print(line, file=file)


def next_command(answered: int) -> str | None:
    if answered == 0:
        subprocess.run(["sh", "meanwhile"], check=True)
    return [*Path("script").read_text().splitlines(), None][answered]


def openai_events(request: Json) -> list[Json]:
    answered = sum(message["role"] == "tool" for message in request["messages"])
    delta: Json = {"role": "assistant", "content": "All done."}
    if command := request.get("tools") and next_command(answered):
        function = {"name": TOOL, "arguments": json.dumps({"command": command, "is_background": False})}
        delta = {"tool_calls": [{"index": 0, "id": f"call{answered}", "type": "function", "function": function}]}
    choices: list[Json] = [{"delta": delta}, {"delta": {}, "finish_reason": "tool_calls" if command else "stop"}]
    return [{"id": "1", "object": "chat.completion.chunk", "choices": [{"index": 0, **each}]} for each in choices]


def gemini_events(request: Json) -> list[Json]:
    answered = sum("functionResponse" in part for content in request["contents"] for part in content["parts"])
    command = request.get("tools") and next_command(answered)
    part = {"functionCall": {"name": TOOL, "args": {"command": command}}} if command else {"text": "All done."}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class Handler(BaseHTTPRequestHandler):
    def reply(self, kind: str, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class Model(Handler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_gemini = "contents" in request
        offered = self.headers["x-goog-api-key"] if is_gemini else self.headers["Authorization"]
        if offered != (KEY if is_gemini else f"Bearer {KEY}"):
            self.send_error(401)
            return
        note("model.log", json.dumps(request))
        events = gemini_events(request) if is_gemini else openai_events(request)
        self.reply("text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())


class Registry(Handler):
    def do_GET(self) -> None:
        name = self.path[1:].replace("%2f", "/")
        # `npm pack` names the archive of @scope/name scope-name-VERSION.tgz.
        archive = next(Path("packages").glob(name.lstrip("@").replace("/", "-") + "-[0-9]*.tgz"), None)
        if name.endswith(".tgz"):
            note("registry.log", name)
            self.reply("application/octet-stream", Path("packages", Path(name).name).read_bytes())
        elif archive:
            with tarfile.open(archive) as files:
                member = next(member for member in files if member.name == "package/package.json")
                manifest = json.load(files.extractfile(member) or sys.exit())
            manifest["dist"] = {"tarball": f"{REGISTRY}/{archive.name}"}
            version = manifest["version"]
            listing = {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}}
            self.reply("application/json", json.dumps(listing).encode())
        else:
            self.send_error(404)


def set_up_network(names: list[str]) -> None:
    public = " ".join([*names, "registry.test"])
    Path("hosts").write_text(f"127.0.0.1 localhost\n{PUBLIC} {public}\n{PRIVATE} intranet.test\n")
    alternatives = ",".join(f"DNS:{name}" for name in names)
    certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")
    for line in [
        "ip link set lo up",
        f"ip route add local {PUBLIC} dev lo",
        f"ip route add local {PRIVATE} dev lo",
        "mount --bind hosts /etc/hosts",
        f"{certificate} -subj /CN=authority -keyout authority.key -out authority.pem",
        f"{certificate} -subj /CN=model -keyout model.key -out model.pem -CA authority.pem -CAkey authority.key"
        f" -addext subjectAltName={alternatives} -addext basicConstraints=CA:FALSE",
    ]:
        subprocess.run(line.split(), check=True, capture_output=True)


def serve(names: list[str], secure: type[Handler], plain: type[Handler]) -> None:
    """Runs the command line in the new network. `secure` answers for `names` over TLS, and `plain` on port 80."""
    if sys.argv[1] != "inside":
        # A plain user needs a user namespace for the rights to set up the other two.
        as_user = ["--user", "--map-current-user", "--keep-caps"] if os.getuid() else []
        os.execvp(
            "unshare", ["unshare", *as_user, "--net", "--mount", sys.executable, sys.argv[0], "inside", *sys.argv[1:]]
        )
    set_up_network(names)
    model = ThreadingHTTPServer((PUBLIC, 443), secure)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("model.pem", "model.key")
    model.socket = context.wrap_socket(model.socket, server_side=True)
    for server in [model, ThreadingHTTPServer((PUBLIC, 80), plain), ThreadingHTTPServer((PRIVATE, 80), plain)]:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ.pop("HTTPS_PROXY", None)
    os.environ.update(SSL_CERT_FILE=str(Path("authority.pem").resolve()), NPM_CONFIG_REGISTRY=REGISTRY)
    sys.exit(subprocess.call(["setpriv", "--inh-caps=-all", "--ambient-caps=-all", *sys.argv[2:]]))


if __name__ == "__main__":
    serve(["model.test"], Model, Registry)
