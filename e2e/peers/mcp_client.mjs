// Checks abx's MCP server with the official TypeScript client: mcp_client.mjs stdio|URL VERSION...
import { deepStrictEqual as equal, match, ok, rejects } from "node:assert";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const require = createRequire(resolve(process.env.ABX_E2E_PEERS, "package.json"));
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");
const [target, ...versions] = process.argv.slice(2);
ok(target === "stdio" || target.startsWith("http://127.0.0.1:"));

for (const version of versions) {
  const isNewest = version === "2026-07-28";
  const hasSession = target === "stdio" || !isNewest;
  const options = isNewest ? { versionNegotiation: { mode: { pin: version } } } : { supportedProtocolVersions: [version] };
  const client = new Client({ name: "test", version: "1" }, options);
  const headers = { Authorization: `Bearer ${process.env.ABX_MCP_AUTH_TOKEN}` };
  const transport =
    target === "stdio"
      ? new StdioClientTransport({ command: "abx", args: ["-q", "mcp", "start", "--template", "base"], env: process.env })
      : new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } });
  await client.connect(transport);
  equal(client.getNegotiatedProtocolVersion(), version);
  equal((await client.listTools()).tools.length, 16);

  let where = {};
  const call = async (name, values, settings) => {
    const result = await client.callTool({ name, arguments: { ...where, ...values } }, settings);
    return { ...JSON.parse(result.content[0].text), ...(result.isError && { failed: true }) };
  };
  const { sandbox_id } = await call("create_sandbox");
  equal((await call("list_sandboxes")).sandboxes.length, Number(hasSession));
  if (!hasSession) {
    match((await call("list_files")).suggestion, /create_sandbox/);
    where = { sandbox_id };
  }
  equal(await call("write_file", { path: "/tmp/d/a", content: "é" }), { success: true, bytes_written: 2 });
  equal(await call("read_file", { path: "/tmp/d/a" }), { content: "é" });
  equal((await call("list_files", { path: "/tmp/d" })).files[0].name, "a");
  equal((await call("run_code", { code: "print(6 * 7)" })).stdout, "42\n");
  equal(await call("run_command", { command: "exit 3" }), { stdout: "", stderr: "", exit_code: 3, failed: true });
  match((await call("get_url", { port: 8000 })).url, /^http:\/\/127\.0\.0\.1:\d+$/);

  // One call waits for another, and is then cancelled.
  const until = (test) => call("run_command", { command: `until ${test}; do sleep 0.05; done`, timeout: 30 });
  const abort = new AbortController();
  const slow = rejects(call("run_command", { command: "sleep 300 & echo $! > pid; wait", timeout: 300 }, { signal: abort.signal }));
  equal((await until("[ -s pid ]")).exit_code, 0);
  abort.abort();
  await slow;
  equal((await until("[ ! -e /proc/$(cat pid) ]")).exit_code, 0);

  equal(await call("kill_sandbox"), { success: true, sandbox_id });
  where = {};
  await call("run_command", { command: "true" });
  await transport.terminateSession?.();
  await client.close();
  equal(execFileSync("abx", ["-q", "list"]).toString(), "");
  console.log("ok", version);
}
