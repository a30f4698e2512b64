// Checks that E2B's JavaScript SDK works against `abx serve`.
import { deepStrictEqual as equal, match, ok, rejects } from "node:assert";
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

function refuse(reason) {
  console.error(reason);
  process.exit(1);
}

// Left to its defaults, the SDK would talk to E2B's own service.
for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL"]) {
  const url = process.env[name];
  if (!URL.canParse(url) || new URL(url).hostname !== "127.0.0.1") {
    refuse(`${name} must be on 127.0.0.1; use the variables that \`abx serve\` prints`);
  }
}
if (!process.env.ABX_E2E_PEERS) refuse("ABX_E2E_PEERS must name the directory that holds node_modules");

const e2b = createRequire(resolve(process.env.ABX_E2E_PEERS, "package.json"))("e2b");
const { Sandbox } = e2b;

const BINARY = Buffer.from(Array.from({ length: 256 * 1024 }, (_, index) => index % 256));
const ODD = "a b&c=d+e%20/é?#,";
const undo = [];

function owned(box) {
  if (box instanceof Sandbox) undo.push(() => box.kill());
  return box;
}

async function eventually(probe, expected) {
  const deadline = Date.now() + 5000;
  let actual;
  while (!isDeepStrictEqual((actual = await probe()), expected) && Date.now() < deadline) await sleep(50);
  equal(actual, expected);
}

const checks = {
  async commands({ commands }) {
    const result = await commands.run("echo é; echo err >&2");
    equal([result.stdout, result.stderr, result.exitCode], ["é\n", "err\n", 0]);
    await rejects(commands.run("echo out; exit 7"), { exitCode: 7, stdout: "out\n", error: "exit status 7" });
    equal((await commands.run("echo $USER $HOME $PWD")).stdout, "user /home/user /home/user\n");
    const options = { user: "root", cwd: "/tmp", envs: { SHADOWED: "own" } };
    equal((await commands.run("echo $HOME $PWD $WIDE $SHADOWED", options)).stdout, "/root /tmp sandbox own\n");
    await rejects(commands.run("true", { cwd: "/missing" }), e2b.InvalidArgumentError);
  },

  async background_commands({ commands }) {
    const sleeper = await commands.run("exec sleep 60", { background: true });
    const listed = (await commands.list()).map(({ pid, args }) => [pid, args]);
    equal(listed, [[sleeper.pid, ["-l", "-c", "exec sleep 60"]]]);
    const attached = await commands.connect(sleeper.pid);
    equal(await commands.kill(sleeper.pid), true);
    for (const handle of [sleeper, attached]) await rejects(handle.wait(), { exitCode: -1, error: "signal: killed" });
    equal([await commands.list(), await commands.kill(sleeper.pid)], [[], false]);
  },

  async stdin({ commands }) {
    const cat = await commands.run("cat", { background: true, stdin: true });
    await commands.sendStdin(cat.pid, "one ");
    await commands.sendStdin(cat.pid, "two");
    await commands.closeStdin(cat.pid);
    equal((await cat.wait()).stdout, "one two");
  },

  async command_timeout({ commands }) {
    await rejects(commands.run("sleep 60", { timeoutMs: 500 }), e2b.TimeoutError);
    await eventually(() => commands.list(), []);
  },

  async file_contents({ files }) {
    equal((await files.write(ODD, "héllo")).path, `/home/user/${ODD}`);
    equal(await files.read(ODD), "héllo");
    const many = await files.writeFiles([
      { path: "m/1", data: "one" },
      { path: "/tmp/2", data: "" },
    ]);
    equal(await Promise.all(many.map(({ path }) => files.read(path))), ["one", ""]);
    for (const gzip of [false, true]) {
      const path = `bin-${gzip}`;
      await files.write(path, new Blob([BINARY]).stream(), { gzip });
      equal(Buffer.from(await files.read(path, { format: "bytes", gzip })), BINARY);
      equal(Buffer.from(await new Response(await files.read(path, { format: "stream" })).arrayBuffer()), BINARY);
    }
  },

  async file_tree({ commands, files }) {
    equal([await files.makeDir("t/d"), await files.makeDir("t/d")], [true, false]);
    await commands.run("printf 12345 > t/d/f; chmod 640 t/d/f; ln -s d/f t/link");
    const names = (await files.list("t", { depth: 2 })).map(({ name }) => name);
    equal(names, ["d", "f", "link"]);
    const info = await files.getInfo("t/d/f");
    equal([info.type, info.size, info.mode, info.permissions], ["file", 5, 0o640, "-rw-r-----"]);
    equal((await files.getInfo("t/link")).symlinkTarget, "/home/user/t/d/f");
    equal((await files.rename("t/d/f", "t/g")).path, "/home/user/t/g");
    await files.remove("t");
    equal(await files.exists("t"), false);
    for (const call of ["read", "getInfo", "list"]) await rejects(files[call]("t"), e2b.FileNotFoundError);
  },

  async file_metadata({ files }) {
    equal((await files.write("f", "x", { metadata: { Colour: "red" } })).metadata, { colour: "red" });
    equal((await files.getInfo("f")).metadata, { colour: "red" });
  },

  async signed_urls(box) {
    const body = new FormData();
    body.append("file", new Blob(["signed"]), "ignored");
    equal((await fetch(await box.uploadUrl("mine"), { method: "POST", body })).status, 200);
    const url = await box.downloadUrl("mine", { useSignatureExpiration: 60 });
    equal(await (await fetch(url)).text(), "signed");
    equal((await fetch(url.replace("path=mine", "path=other"))).status, 401);
    equal((await fetch(url.replace("signature_expiration=", "signature_expiration=1"))).status, 401);
    equal((await fetch(await box.downloadUrl("mine", { useSignatureExpiration: -10 }))).status, 401);
  },

  async streaming_watch({ commands, files }) {
    await files.makeDir("w/sub");
    const seen = [];
    const record = ({ type, name, entry }) => void seen.push(`${type} ${name} ${entry?.path}`);
    const watch = await files.watchDir("w", record, { recursive: true, includeEntry: true });
    await commands.run("echo x > w/sub/f");
    await eventually(() => seen, ["create sub/f /home/user/w/sub/f", "write sub/f /home/user/w/sub/f"]);
    await watch.stop();
    await rejects(files.watchDir("missing", record), e2b.FileNotFoundError);
  },

  async pty({ pty }) {
    let screen = "";
    const shell = await pty.create({ rows: 24, cols: 80, onData: (data) => void (screen += Buffer.from(data)) });
    await pty.sendInput(shell.pid, Buffer.from("stty size\n"));
    await eventually(() => screen.includes("24 80\r\n"), true);
    await pty.resize(shell.pid, { rows: 30, cols: 100 });
    await pty.sendInput(shell.pid, Buffer.from("stty size; exit 3\n"));
    await rejects(shell.wait(), { exitCode: 3 });
    match(screen, /30 100\r\n/);
    const doomed = await pty.create({ rows: 24, cols: 80, onData() {} });
    equal(await pty.kill(doomed.pid), true);
    await rejects(doomed.wait(), { exitCode: -1 });
  },

  async sandbox_timeout(box) {
    await box.setTimeout(1000);
    await eventually(() => box.isRunning(), false);
    await rejects(box.getInfo(), e2b.SandboxNotFoundError);
  },

  async pause_and_resume(box) {
    const line = 'read -r first; touch remembered; read -r second; echo "$first $second"';
    const reader = await box.commands.run(line, { background: true, stdin: true });
    await box.commands.sendStdin(reader.pid, "before\n");
    await eventually(() => box.files.exists("remembered"), true);
    await reader.disconnect();
    equal([await box.pause(), await box.pause()], [true, false]);
    equal([(await box.getInfo()).state, await box.isRunning()], ["paused", false]);
    const { commands } = await Sandbox.connect(box.sandboxId);
    const attached = await commands.connect(reader.pid);
    await commands.sendStdin(reader.pid, "after\n");
    equal((await attached.wait()).stdout, "before after\n");
  },

  async auto_pause_and_resume() {
    const lifecycle = { onTimeout: "pause", autoResume: true };
    const box = owned(await Sandbox.create({ timeoutMs: 1000, lifecycle }));
    await eventually(async () => (await box.getInfo()).state, "paused");
    equal((await box.commands.run("echo awake")).stdout, "awake\n");
    const info = await box.getInfo();
    equal([info.state, info.lifecycle], ["running", lifecycle]);
  },

  async listing() {
    const metadata = { run: randomUUID(), [ODD]: ODD };
    const ids = [];
    while (ids.length < 3) ids.unshift(owned(await Sandbox.create({ metadata })).sandboxId);
    owned(await Sandbox.create({ metadata: { ...metadata, [ODD]: "other" } }));
    const pages = Sandbox.list({ query: { metadata }, limit: 2 });
    const page = async () => (await pages.nextItems()).map(({ sandboxId }) => sandboxId);
    equal(await page(), ids.slice(0, 2));
    equal([await page(), pages.hasNext], [ids.slice(2), false]);
  },

  async metrics(box) {
    await eventually(async () => (await box.getMetrics()).length > 0, true);
    const sample = (await box.getMetrics()).at(-1);
    ok(sample.cpuCount >= 1 && sample.memUsed > 0 && sample.memUsed <= sample.memTotal, JSON.stringify(sample));
  },

  async snapshots(box) {
    await box.files.write("f", "then");
    const { snapshotId } = await box.createSnapshot();
    undo.push(() => Sandbox.deleteSnapshot(snapshotId));
    await box.files.write("f", "now");
    const listed = (await box.listSnapshots().nextItems()).map((snapshot) => snapshot.snapshotId);
    equal(listed, [snapshotId]);
    equal(await owned(await Sandbox.create(snapshotId)).files.read("f"), "then");
  },

  async fork(box) {
    await box.files.write("f", "parent");
    const children = (await box.fork({ count: 2 })).map(owned);
    await children[0].files.write("f", "child");
    equal(await Promise.all([box, ...children].map(({ files }) => files.read("f"))), ["parent", "child", "parent"]);
  },

  async wrong_api_key(box) {
    await rejects(Sandbox.kill(box.sandboxId, { apiKey: `e2b_${"0".repeat(40)}` }), e2b.AuthenticationError);
    equal(await box.isRunning(), true);
  },
};

for (const [name, check] of Object.entries(checks)) {
  const errors = [];
  const note = (error) => errors.push(error);
  await Sandbox.create({ envs: { WIDE: "sandbox", SHADOWED: "sandbox" } }).then(owned).then(check).catch(note);
  while (undo.length > 0) await undo.pop()().catch(note);
  console.log(errors.length > 0 ? `FAILED ${name}` : `ok ${name}`, ...errors);
  if (errors.length > 0) process.exitCode = 1;
}
