// Runs the suite in headless Chromium, from a server on loopback. Usage: node chromium.ts SUITE

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { stripTypeScriptTypes } from "node:module";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, extname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const PATIENCE_MS = 120_000;
const TYPES: Record<string, string> = { "": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };
const PAGE = `<!doctype html><script type="module">
  try {
    const [{ runSuite }, { instantiate }] = await Promise.all([import("./host.js"), import("./policy.js")]);
    const load = () => instantiate((name) => WebAssembly.compileStreaming(fetch(name)), {});
    const body = await runSuite(await (await fetch("suite.json")).json(), load);
    fetch("passed", { method: "POST", body });
  } catch (error) {
    fetch("failed", { method: "POST", body: String(error) });
  }
</script>`;

const generated = dirname(fileURLToPath(import.meta.resolve("@review-budget/sdk/component")));
const files = new Map<string, string | Buffer>([
  ["/", PAGE],
  ["/suite.json", readFileSync(process.argv[2])],
  ["/host.js", stripTypeScriptTypes(readFileSync(join(import.meta.dirname, "host.ts"), "utf8"))],
]);
for (const name of readdirSync(generated).filter((name) => /\.(js|wasm)$/.test(name))) {
  files.set(`/${name}`, readFileSync(join(generated, name)));
}

let verdict = { passed: false, text: "Chromium ended before the page reported" };
const server = createServer(async (request, response) => {
  const path = request.url ?? "";
  response.writeHead(files.has(path) ? 200 : 404, { "content-type": TYPES[extname(path)] ?? "text/plain" });
  if (request.method === "POST") {
    verdict = { passed: path === "/passed", text: await text(request) };
    browser.kill();
  }
  response.end(files.get(path));
});
await once(server.listen(0, "127.0.0.1"), "listening");

const profile = mkdtempSync(join(tmpdir(), "review-budget-chromium-"));
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
// Chromium's own sandbox does not start as root, which is how containers run it.
const flags = ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", `--user-data-dir=${profile}`];
// The open debugging pipe keeps a headless browser running once the page has loaded.
const browser = spawn("chromium", [...flags, url], {
  stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
  timeout: PATIENCE_MS,
});
await once(browser, "exit");
server.close();
server.closeAllConnections();
rmSync(profile, { recursive: true, force: true, maxRetries: 10 });

if (!verdict.passed) throw new Error(verdict.text);
console.log(verdict.text);
