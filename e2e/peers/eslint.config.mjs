import { createRequire } from "node:module";
import { resolve } from "node:path";

// The tools are installed outside the repository.
const js = createRequire(resolve(process.env.ABX_E2E_PEERS, "package.json"))("@eslint/js");
const globals = ["AbortController", "Blob", "Buffer", "FormData", "Response", "URL", "console", "fetch", "process"];

export default [
  js.configs.recommended,
  { languageOptions: { globals: Object.fromEntries(globals.map((name) => [name, "readonly"])) } },
];
