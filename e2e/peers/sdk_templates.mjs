// Checks that Template.build of E2B's newest JavaScript SDK works against `abx serve`. $IMAGE is a private BusyBox.
import { deepStrictEqual as equal, ok, rejects } from "node:assert";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

// Left to its defaults, the SDK would talk to E2B's own service.
for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL"]) equal(new URL(process.env[name]).hostname, "127.0.0.1");

const e2b = createRequire(resolve(process.env.ABX_E2E_PEERS, "newest-sdk/package.json"))("e2b");
const { Sandbox, Template } = e2b;
const login = { username: "cr_temp_user", password: process.env.REGISTRY_PASSWORD };
const busybox = () => Template({ fileContextPath: process.cwd() }).fromImage(process.env.IMAGE, login);

async function build(template, name, options) {
  const lines = [];
  await Template.build(template, name, { ...options, onBuildLogs: (entry) => lines.push(entry.message) });
  return lines;
}

async function output(template, command) {
  const box = await Sandbox.create(template);
  return box.commands.run(command).then(({ stdout }) => stdout).finally(() => box.kill());
}

const checks = {
  async steps_files_and_start_command() {
    mkdirSync("site/deep", { recursive: true });
    writeFileSync("site/deep/page", "copied\n");
    symlinkSync("deep/page", "site/index.html");
    const template = busybox()
      .setWorkdir("/srv")
      .copy("site", ".")
      .setEnvs({ PORT: "8000" })
      .runCmd("echo made by $(id -un)")
      .setStartCmd("httpd -f -p $PORT", "wget -qO- 127.0.0.1:$PORT");
    ok((await build(template, "site")).includes("made by user"));
    equal(await output("site", "pwd; wget -qO- 127.0.0.1:8000"), "/srv\ncopied\n");
    ok((await build(template, "site")).includes("[4/4] RUN echo made by $(id -un) (cached)"));
  },

  async a_failure_names_its_step() {
    await rejects(build(busybox().runCmd("true").runCmd("exit 7"), "bad"), /\[2\/2\] RUN exit 7 failed: exit status 7/);
  },

  async a_long_log_arrives_whole() {
    const lines = await build(busybox().runCmd("seq 350"), "long");
    equal(lines.filter((line) => /^\d+$/.test(line)).length, 350);
  },

  async tags_and_sizes() {
    const { buildId } = await Template.build(busybox().runCmd("echo 1 > version"), "tagged:v1", { memoryMB: 256 });
    equal((await Template.assignTags("tagged:v1", ["default", "stable"])).buildId, buildId);
    await Template.removeTags("tagged", "v1");
    equal((await Template.getTags("tagged")).map(({ tag }) => tag).sort(), ["default", "stable"]);
    equal([await Template.exists("tagged"), await Template.exists("absent")], [true, false]);
    const box = await Sandbox.create("tagged:stable");
    equal((await box.getInfo().finally(() => box.kill())).memoryMB, 256);
  },

  async a_newer_build_cancels_the_older() {
    const slow = await Template.buildInBackground(busybox().runCmd("sleep 1000"), "raced");
    equal((await Template.getBuildStatus(slow)).status, "building");
    await build(busybox(), "raced");
    let state;
    while ((state = await Template.getBuildStatus(slow)).status === "building");
    ok(state.reason.message.includes("cancelled"));
  },
};

for (const [name, check] of Object.entries(checks)) {
  await check().then(
    () => console.log(`ok ${name}`),
    (error) => {
      console.log(`FAILED ${name}`, error);
      process.exitCode = 1;
    },
  );
}
