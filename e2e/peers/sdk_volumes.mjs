// Checks that the volumes of E2B's JavaScript SDK work against `abx serve`.
import { deepStrictEqual as equal, rejects } from "node:assert";
import { createRequire } from "node:module";
import { resolve } from "node:path";

// Left to its defaults, the SDK would talk to E2B's own service.
for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL", "E2B_VOLUME_API_URL"]) {
  equal(new URL(process.env[name]).hostname, "127.0.0.1", name);
}
const { Sandbox, Volume } = createRequire(resolve(process.env.ABX_E2E_PEERS, "newest-sdk/package.json"))("e2b");

const volume = await Volume.create("from-javascript");
await volume.makeDir("/a/b", { force: true });
await volume.writeFile("/a/b/file", "outside");
await rejects(volume.writeFile("/a/b/file", "again"), /exists/);
const box = await Sandbox.create({ volumeMounts: { "/mnt/data": volume } });
await box.commands.run("echo ' inside' >> /mnt/data/a/b/file");
await box.kill();
equal(await volume.readFile("/a/b/file"), "outside inside\n");
equal((await volume.updateMetadata("/a/b/file", { mode: 0o600 })).mode, 0o600);
equal((await volume.list("/", { depth: 2 })).map((entry) => entry.path), ["/a", "/a/b"]);
await volume.remove("/a");
equal(await volume.exists("/a"), false);
equal(await Volume.destroy(volume.volumeId), true);
console.log("ok");
