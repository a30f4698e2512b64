// Checks E2B's JavaScript SDK for the code interpreter against `abx serve`.
import { deepStrictEqual as equal, ok, rejects } from "node:assert";
import { createRequire } from "node:module";
import { resolve } from "node:path";

// Left to its defaults, the SDK would talk to E2B's own service.
for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL"]) equal(new URL(process.env[name]).hostname, "127.0.0.1");
const { Sandbox } = createRequire(resolve(process.env.ABX_E2E_PEERS, "code-sdk/package.json"))("@e2b/code-interpreter");

let sandbox = await Sandbox.create();
try {
  await sandbox.files.write("sales.csv", "month,units\n1,10\n2,30\n");
  const loaded = await sandbox.runCode("import pandas; sales = pandas.read_csv('sales.csv'); sales");
  equal(loaded.results[0].data, { month: [1, 2], units: [10, 30] });
  const [figure] = (await sandbox.runCode("sales.plot.bar(x='month', title='Sales');")).results;
  ok(figure.png.startsWith("iVBOR"));
  equal([figure.chart.type, figure.chart.elements.map((bar) => bar.value)], ["bar", [10, 30]]);

  await rejects(sandbox.runCode("while True: pass", { timeoutMs: 1000 }), /timed out/i);
  equal((await sandbox.runCode("len(sales)", { timeoutMs: 20000 })).text, "2");
  await sandbox.runCode("import { basename } from 'path'; const word: string = await '你好'", { language: "ts" });
  await sandbox.pause();
  sandbox = await Sandbox.connect(sandbox.sandboxId);
  equal((await sandbox.runCode("int(sales.units.sum())")).text, "40");
  equal((await sandbox.runCode("basename(`/a/${word}`)", { language: "ts" })).text, "你好");

  const printed = await sandbox.runCode("for (let n = 0; n < 500; n++) console.log(n); 7", { language: "ts" });
  equal([printed.logs.stdout.join("").split("\n").length, printed.text], [501, "7"]);
  console.log("ok");
} finally {
  await sandbox.kill();
}
