// A place to run one real agent CLI where it can reach the mock model and nothing else:
// a scratch home, an environment built from nothing, a made-up key and no network.
//
// Install the CLIs of package.json, point AGENT_BIN_DIR at their node_modules/.bin, and run
//
//   unshare --map-root-user --net sh -c 'ip link set lo up && exec node --test'

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";

export const KEY = "made-up-key-for-the-mock-model";

// Linked one by one, because a system folder on the PATH could hold other agent CLIs.
const REQUIRED_PROGRAMS = ["git", "sh", "env"];
const OPTIONAL_PROGRAMS = `
  awk basename bash cat chmod cp curl cut date diff dirname false find grep gzip head id jq ln ls mkdir mktemp
  mv printenv ps readlink rm sed sha256sum sleep sort tail tar tee touch tr true uname wc xargs
`
  .trim()
  .split(/\s+/);

/** What each CLI needs to reach the model at `url`: variables, and files in its home. */
const SETUPS = {
  claude: (url) => ({
    env: {
      ANTHROPIC_API_KEY: KEY,
      ANTHROPIC_BASE_URL: url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "0",
    },
    files: {},
  }),

  codex: (url) => ({
    env: { OPENAI_API_KEY: KEY },
    files: {
      ".codex/config.toml": [
        // This model is offered `apply_patch` and `exec_command` as plain tools.
        'model = "gpt-5.5"',
        'model_provider = "mock"',
        // A login shell would put the system folders back on the PATH.
        "allow_login_shell = false",
        "analytics.enabled = false",
        "features.plugins = false",
        "",
        "[model_providers.mock]",
        'name = "mock"',
        `base_url = "${url}/v1"`,
        'wire_api = "responses"',
        'env_key = "OPENAI_API_KEY"',
        "request_max_retries = 0",
        "stream_max_retries = 0",
        "",
      ].join("\n"),
    },
  }),

  pi: (url) => ({
    env: { ANTHROPIC_API_KEY: KEY, PI_OFFLINE: "1" },
    files: {
      ".pi/agent/models.json": JSON.stringify({ providers: { anthropic: { baseUrl: url } } }),
      ".pi/agent/settings.json": JSON.stringify({
        defaultProvider: "anthropic",
        defaultModel: "claude-sonnet-4-6",
        retry: { enabled: false },
      }),
    },
  }),

  gemini: (url) => ({
    env: { GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url },
    files: {
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        // With no model named, it first asks a small one which to use.
        model: { name: "gemini-2.5-pro" },
        general: { maxAttempts: 1 },
        privacy: { usageStatisticsEnabled: false },
      }),
    },
  }),

  opencode: (url) => ({
    env: { ANTHROPIC_API_KEY: KEY, OPENCODE_DISABLE_MODELS_FETCH: "1" },
    files: {
      ".config/opencode/opencode.json": JSON.stringify({
        model: "anthropic/claude-sonnet-4-6",
        provider: { anthropic: { options: { baseURL: `${url}/v1` } } },
      }),
      // It installs its plugin library at every start, and would wait for a registry.
      ".npmrc": "offline=true\n",
    },
  }),

  copilot: (url) => ({
    env: {
      COPILOT_OFFLINE: "true",
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: KEY,
      // It unpacks over 200 MB at its first start, so every sandbox shares one copy.
      COPILOT_PKG_CACHE_HOME: resolve(process.env.AGENT_BIN_DIR, "../.cache/copilot"),
      COPILOT_MODEL: "claude-sonnet-4.6",
    },
    files: {},
  }),

  qwen: (url) => ({
    env: { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1`, QWEN_CODE_MODELS_DEV_REFRESH: "off" },
    files: {
      ".qwen/settings.json": JSON.stringify({
        security: { auth: { selectedType: "openai" } },
        model: { name: "qwen3-coder-plus", generationConfig: { maxRetries: 0 } },
        privacy: { usageStatisticsEnabled: false },
      }),
    },
  }),
};

const GIT_CONFIG = `[user]
name = Test
email = test@example.invalid
[init]
defaultBranch = main
`;

export const AGENTS = Object.keys(SETUPS);

/** Throws unless loopback is up and is the only network interface with an address. */
export function assertLoopbackOnly() {
  const interfaces = Object.keys(networkInterfaces());
  assert(
    process.platform === "linux" && interfaces.join() === "lo",
    `agent CLIs only run in a network namespace with loopback alone, but the live interfaces ` +
      `are [${interfaces.join(", ")}]. Run the tests with: ` +
      `unshare --map-root-user --net sh -c 'ip link set lo up && exec node --test'`,
  );
}

/**
 * Makes a sandbox in which `agent` is the only agent CLI and `modelUrl` is its model.
 * The CLI's own retries are off as far as its settings go: opencode, copilot and qwen still make some.
 *
 * @param {string} agent One of `AGENTS`.
 * @param {string} modelUrl The `url` of a mock model.
 * @returns {{root: string, home: string, bin: string, project: string, env: object, remove: () => void}}
 *   `env` is a child's whole environment, `bin` its whole PATH, and `project` an empty folder.
 */
export function createSandbox(agent, modelUrl) {
  assertLoopbackOnly();
  assert(AGENTS.includes(agent), `unknown agent ${agent}; choose from ${AGENTS.join(", ")}`);
  return furnish({ [agent]: agentProgram(agent) }, SETUPS[agent](modelUrl));
}

/** The same with no agent CLI, so it needs no network namespace. */
export function createBareSandbox() {
  return furnish({}, { env: {}, files: {} });
}

function furnish(agents, { env, files }) {
  const programs = { ...agents, node: process.execPath, ...systemPrograms() };
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "review-budget-")));
  const [home, bin, project, tmp] = ["home", "bin", "project", "tmp"].map((name) => join(root, name));
  for (const folder of [home, bin, project, tmp]) fs.mkdirSync(folder);
  for (const [name, target] of Object.entries(programs)) fs.symlinkSync(target, join(bin, name));

  for (const [name, content] of Object.entries({ ".gitconfig": GIT_CONFIG, ...files })) {
    fs.mkdirSync(dirname(join(home, name)), { recursive: true });
    fs.writeFileSync(join(home, name), content);
  }

  return {
    root,
    home,
    bin,
    project,
    env: { HOME: home, PATH: bin, TMPDIR: tmp, LANG: "C.UTF-8", TZ: "UTC", GIT_CONFIG_NOSYSTEM: "1", ...env },
    remove: () => fs.rmSync(root, { recursive: true, force: true, maxRetries: 3 }),
  };
}

/** Never falls back on the PATH: a CLI found there is the user's own. */
function agentProgram(agent) {
  const folder = process.env.AGENT_BIN_DIR;
  assert(folder, "set AGENT_BIN_DIR to the node_modules/.bin that holds the pinned agent CLIs");
  const program = resolve(folder, agent);
  assert(fs.existsSync(program), `${program} does not exist; check AGENT_BIN_DIR`);
  return program;
}

function systemPrograms() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const programs = {};
  for (const name of [...REQUIRED_PROGRAMS, ...OPTIONAL_PROGRAMS]) {
    const path = folders.map((folder) => resolve(folder, name)).find(fs.existsSync);
    if (path) programs[name] = path;
    else assert(!REQUIRED_PROGRAMS.includes(name), `${name} is not on the PATH`);
  }
  return programs;
}
