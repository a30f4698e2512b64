"""A scripted stand-in for a language model: model.py SCRIPT.json -- COMMAND...

It serves OpenAI's chat API on loopback for as long as the command runs. The script is a list of
tool calls, as [name, arguments], in which {cwd} is the agent's directory. They are made one to a
turn, and then the model reports success. Each request is added to ~/model.log.
"""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SCRIPT = Path(sys.argv[1]).read_text()
KEY = "sk-scripted-model-key"


def next_turn(request: dict[str, Any]) -> tuple[dict[str, Any], str]:
    found = re.search(r"working in the directory: (/[^\s\\\"]+)", json.dumps(request))
    calls = json.loads(SCRIPT.replace("{cwd}", found[1].rstrip("."))) if found else []
    made = sum(message["role"] == "tool" for message in request["messages"])
    if made >= len(calls):
        return {"content": "All done."}, "stop"
    function = {"name": calls[made][0], "arguments": json.dumps(calls[made][1])}
    return {"tool_calls": [{"index": 0, "id": f"call{made}", "type": "function", "function": function}]}, "tool_calls"


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with (Path.home() / "model.log").open("a") as log:
            print(json.dumps(request), file=log)
        if self.headers["Authorization"] != f"Bearer {KEY}":
            self.send_error(401)
            return
        delta, reason = next_turn(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for choice in ({"delta": {"role": "assistant", **delta}}, {"delta": {}, "finish_reason": reason}):
            chunk = {"id": "1", "object": "chat.completion.chunk", "choices": [{"index": 0, **choice}]}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_: object) -> None:
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
settings = {"ABX_LLM_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1", "NO_PROXY": "127.0.0.1"}
sys.exit(subprocess.call(sys.argv[3:], env={"ABX_LLM_API_KEY": KEY, **os.environ, **settings}))
