// Checks addresses and the fields of a sandbox's lifecycle with E2B's newest JavaScript SDK, against
// `abx serve --domain`.
import { deepStrictEqual as equal, notEqual, ok, rejects } from "node:assert";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

// Left to its defaults, the SDK would talk to E2B's own service.
equal([process.env.E2B_DOMAIN.split(":")[0], process.env.E2B_API_URL], ["abx.test", undefined]);
const { Sandbox, Secret } = createRequire(resolve(process.env.ABX_E2E_PEERS, "newest-sdk/package.json"))("e2b");

const SERVER = readFileSync(new URL("header_server.py", import.meta.url), "utf8");
const created = [];

async function create(options) {
  created.push(await Sandbox.create(options));
  return created.at(-1);
}

async function startServer(box, words) {
  await box.files.write("server.py", SERVER);
  await new Promise((onStdout, fail) => box.commands.run(`python3 server.py ${words}`, { background: true, onStdout }).catch(fail));
}

const get = (box, port, headers) => fetch(`https://${box.getHost(port)}/`, { headers });
const bootId = async (box) => (await box.commands.run("cat /proc/sys/kernel/random/boot_id")).stdout;

const checks = {
  async publicAddress() {
    const box = await create();
    await startServer(box, "127.0.0.1 8000");
    equal((await (await get(box, 8000)).json()).Host, `8000-${box.sandboxId}.${process.env.E2B_DOMAIN}`);
    equal(await (await fetch(await box.downloadUrl("server.py"))).text(), SERVER);
  },

  async rulesForIncomingTraffic() {
    const network = { allowPublicTraffic: false, maskRequestHost: "inner:${PORT}", httpsPorts: [8443] };
    const box = await create({ network });
    await box.commands.run("openssl req -x509 -newkey ed25519 -nodes -subj /CN=x -keyout - > both.pem");
    await startServer(box, "0.0.0.0 8443 both.pem");
    const token = { "e2b-traffic-access-token": box.trafficAccessToken };
    equal((await get(box, 8443)).status, 403);
    equal((await (await get(box, 8443, token)).json()).Host, "inner:8443");
    await box.updateNetwork({ denyOut: ["0.0.0.0/0"] });
    equal((await get(box, 8443)).status, 403);
  },

  async filesOnlyPauseAndReboot() {
    const box = await create();
    await box.files.write("kept", "file");
    const first = await bootId(box);
    await box.pause();
    equal(await bootId(await box.connect()), first);
    await box.pause();
    const second = await bootId(await box.connect({ onResume: "reboot" }));
    await box.pause({ mode: "filesystem" });
    equal(new Set([first, second, await bootId(await box.connect())]).size, 3);
    equal(await box.files.read("kept"), "file");
  },

  async idempotencyKey() {
    const [one, again] = await Promise.all([create({ idempotencyKey: "one" }), create({ idempotencyKey: "one" })]);
    equal(again.sandboxId, one.sandboxId);
    await rejects(create({ idempotencyKey: "one", timeoutMs: 77_000 }), /409/);
    notEqual((await create({ idempotencyKey: "two" })).sandboxId, one.sandboxId);
  },

  async envdAndKill() {
    const { commands, files } = await create();
    equal((await commands.run("curl -so /dev/null -w %{http_code} localhost:49983/envs")).stdout, "401");
    const { pid } = await commands.run("exec sleep 600", { background: true });
    ok(await commands.kill(pid));
    equal([await files.exists(`/proc/${pid}`), await commands.list()], [false, []]);
  },

  async outOfScope() {
    const token = Secret.iamToken({ audience: "example.test", tokenType: "JWT-SVID" });
    await rejects(create({ iam: { tokens: { cloud: token } } }), /501/);
    await rejects(create({ mcp: { time: {} } }), /501/);
  },
};

for (const [name, check] of Object.entries(checks)) {
  try {
    await check();
    console.log(`ok ${name}`);
  } catch (error) {
    console.log(`FAILED ${name}\n${error.stack}`);
    process.exitCode = 1;
  }
  await Promise.all(created.splice(0).map((box) => box.kill()));
}
