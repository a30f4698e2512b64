"""The plugin's own tests, which need no abx: python3 -B -m unittest"""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path


class ProviderTest(unittest.TestCase):
    def setUp(self):
        self.data = Path(self.enterContext(tempfile.TemporaryDirectory()))
        command = [sys.executable, Path(__file__).with_name("provider.py")]
        self.plugin = self.enterContext(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )
        self.notifications = []
        self.call("initialize", config={"most_sandboxes": 2}, data_dir=str(self.data))
        self.id = self.create()["sandbox_id"]

    def call(self, method, **params):
        print(json.dumps({"id": 1, "method": method, "params": params}), file=self.plugin.stdin, flush=True)
        while "id" not in (message := json.loads(self.plugin.stdout.readline())):
            self.notifications.append(message["params"])
        return message.get("result", message.get("error"))

    def create(self, timeout=60):
        return self.call("sandbox.create", template="base", timeout=timeout, metadata={}, envs={"A": "1"})

    def run_line(self, line, timeout=10):
        command = {"cmd": "sh", "args": ["-c", line], "env": {}, "cwd": "", "user": "", "timeout": timeout}
        self.call("exec.start", sandbox_id=self.id, **command)
        while not any("exit_code" in params for params in self.notifications):
            self.notifications.append(json.loads(self.plugin.stdout.readline())["params"])
        return "".join(params.get("data", "") for params in self.notifications), self.notifications[-1]["exit_code"]

    def test_a_command_sees_the_files_and_the_variables(self):
        self.call("files.write", sandbox_id=self.id, path="/note", content_b64="aGk=")
        self.assertEqual(self.run_line("cat note -; echo $A; exit 3"), ("hi1\n", 3))

    def test_a_character_survives_being_split(self):
        self.assertEqual(self.run_line(r"printf '\344\275'; sleep 0.1; printf '\240'"), ("你", 0))

    def test_a_timeout_kills(self):
        self.assertEqual(self.run_line("sleep 30", timeout=0.1), ("", -9))

    def test_a_path_stays_in_the_folder(self):
        self.call("files.write", sandbox_id=self.id, path="../../note", content_b64="")
        self.assertEqual(list(self.data.rglob("note")), [self.data / self.id / "root/note"])

    def test_an_expired_sandbox_is_removed(self):
        expired = self.create(timeout=-1)["sandbox_id"]
        self.assertEqual(self.call("sandbox.get", sandbox_id=expired)["code"], -32002)
        self.assertFalse((self.data / expired).exists())

    def test_refusals_have_their_codes(self):
        self.create()
        self.assertEqual(self.create()["code"], -32004)
        self.assertEqual(self.call("pty.open")["code"], -32601)
