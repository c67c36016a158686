// The workspace actions that a review needs, each from git's plumbing. The component makes every choice.

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { changes, Handlers, Policy, requests } from "@review-budget/sdk";

const MODES: Record<string, changes.FileMode> = { 100755: "executable", 120000: "link", 160000: "submodule" };
const KINDS: Record<string, changes.EditKind> = { "?": "added", D: "removed" };
const LEDGER = "deferred-work.md";
const SAMPLE_BYTES = 8000;
const UNKNOWN = { tag: "unknown" } as const;

// Git's output is held as Latin-1, which keeps every byte of a path or a file.
const bytes = (raw: string) => Buffer.from(raw, "latin1");
const raw = (bytes: Uint8Array) => Buffer.from(bytes).toString("latin1");
const text = (raw: string) => bytes(raw).toString().trimEnd();
const records = (raw: string) => raw.split("\0").slice(0, -1);

/** `scratch` is a folder outside the repository. */
export function openRepository(policy: Policy, folder: string, scratch: string) {
  function spawn(args: string[], input = "", index?: string) {
    const options = { input: bytes(input), env: { ...process.env, GIT_INDEX_FILE: index }, maxBuffer: 64 << 20 };
    const { error, status, stdout, stderr } = spawnSync("git", ["-C", folder, ...args], options);
    if (error) throw error;
    return { output: status === 0 ? raw(stdout) : undefined, stderr };
  }
  function run(args: string[], input?: string, index?: string) {
    const { output, stderr } = spawn(args, input, index);
    if (output === undefined) throw new Error(`git ${args[0]}: ${stderr}`);
    return output;
  }
  const git = (...args: string[]) => run(args);
  /** For a question to which git may have no answer. */
  const ask = (...args: string[]) => spawn(args).output;
  folder = text(git("rev-parse", "--show-toplevel"));
  const emptyBlob = text(git("hash-object", "-w", "--stdin"));

  const actions: Handlers = {
    // The settings are this program's arguments, so there is no file of them to guard.
    audit: () => ({ tag: "audited", val: { projectUnchanged: true, configuration: [], tampered: [] } }),

    branches() {
      const format = "--format=%(if)%(symref)%(then)%(else)%(refname)%(end)";
      const refs = text(git("for-each-ref", format, "refs/heads", "refs/remotes"))
        .split("\n")
        .filter(Boolean);
      const target = ask("symbolic-ref", "refs/remotes/origin/HEAD");
      return { tag: "listed", val: { refs, remoteDefault: target && text(target) } };
    },

    resolve(name) {
      const commit = ask("rev-parse", "--verify", "--end-of-options", `${name}^{commit}`);
      if (!commit) return UNKNOWN;
      const fullRef = text(git("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name));
      return { tag: "resolved", val: { commit: text(commit), fullRef: fullRef || undefined } };
    },

    "merge-base"(revisions) {
      const commit = ask("merge-base", "--end-of-options", ...revisions);
      return commit ? { tag: "located", val: text(commit) } : UNKNOWN;
    },

    snapshot({ scope, include }) {
      // An index of its own leaves the user's alone.
      const indexed = (args: string[], input?: string) => run(args, input, join(scratch, "index"));
      const commit = text(git("rev-parse", "HEAD"));
      indexed(["read-tree", commit]);
      const lines = records(indexed(["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"]));
      const kinds = new Map(lines.map((line) => [line.slice(3), KINDS[line[1]] ?? "modified"]));
      // An ignored file counts if it is staged, or if the component asks for it.
      const staged = records(git("diff-index", "--cached", "--name-only", "-z", "--diff-filter=A", commit));
      for (const path of [...staged, ...include.map(raw)]) {
        if (existsSync(Buffer.concat([Buffer.from(`${folder}/`), bytes(path)]))) kinds.set(path, "added");
      }
      const edits = [...kinds].map(([path, kind]): changes.Edit => {
        return path.endsWith("/") ? { path: bytes(path.slice(0, -1)), kind: "nested" } : { path: bytes(path), kind };
      });
      const staysOut = policy.changes.withhold(scope, edits);
      const taken = edits.filter((_, at) => !staysOut[at]).map(({ path }) => `${raw(path)}\0`);
      indexed(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], taken.join(""));
      const merging = Boolean(ask("rev-parse", "--verify", "MERGE_HEAD") || git("ls-files", "--unmerged"));
      const withheld = edits.filter((_, at) => staysOut[at]);
      return { tag: "captured", val: { tree: text(indexed(["write-tree"])), commit, withheld, merging } };
    },

    compare({ before, after }) {
      const listing = ask("diff-tree", "-r", "-z", "--find-renames", before, after);
      if (listing === undefined) return UNKNOWN;
      const version = (path: string, mode: string, id: string) =>
        mode === "000000"
          ? undefined
          : { path: bytes(path), mode: MODES[mode] ?? "regular", id, empty: id === emptyBlob };
      const val: changes.Difference[] = [];
      for (const fields = records(listing); fields.length > 0; ) {
        const [line, path] = fields.splice(0, 2);
        const [oldMode, newMode, oldId, newId, status] = line.slice(1).split(" ");
        const [newPath = path] = fields.splice(0, status.startsWith("R") ? 1 : 0);
        val.push({ old: version(path, oldMode, oldId), new: version(newPath, newMode, newId) });
      }
      return { tag: "compared", val };
    },

    diff({ pairs, asText }) {
      const plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--unified=3", ...(asText ? ["--text"] : [])];
      const val = pairs.map((pair): changes.ContentDiff => {
        const ids = [pair.old ?? emptyBlob, pair.new ?? emptyBlob];
        const patch = git("-c", "diff.suppressBlankEmpty=false", "diff", ...plain, ...ids);
        const start = patch.indexOf("\n@@");
        if (start >= 0) return { tag: "hunks", val: bytes(patch.slice(start + 1)) };
        return { tag: "samples", val: ids.map((id) => bytes(git("cat-file", "blob", id).slice(0, SAMPLE_BYTES))) };
      });
      return { tag: "diffed", val };
    },

    read({ path, source }) {
      if (source.tag === "artifact") return { tag: "failed", val: "this host takes a review only as a reply" };
      if (source.tag === "tree") {
        const contents = ask("cat-file", "blob", `${source.val}:${path}`);
        return contents === undefined ? UNKNOWN : { tag: "content", val: bytes(contents) };
      }
      try {
        return { tag: "content", val: readFileSync(join(folder, path)) };
      } catch (error) {
        return existsSync(join(folder, path)) ? { tag: "failed", val: String(error) } : UNKNOWN;
      }
    },

    write({ path, text }) {
      writeFileSync(join(folder, `${path}.draft`), text);
      renameSync(join(folder, `${path}.draft`), join(folder, path));
    },

    // These four replies are the least that a host may give. The manual says what each costs.
    find: () => ({ tag: "found", val: [] }),
    log: () => ({ tag: "logged", val: [] }),
    retain: () => ({ tag: "done" }),
    transplant: () => ({ tag: "conflicted", val: [] }),
  };

  const workspace: requests.Workspace = {
    root: folder,
    versioned: true,
    scope: { exclude: [], reserved: [LEDGER], archive: [], byproducts: [] },
    configuration: { paths: [], folder: "", digest: "", agreed: false },
    ledger: LEDGER,
    exchange: scratch,
    sandboxes: scratch,
    disposable: false,
  };
  return { workspace, branch: text(git("branch", "--show-current")) || undefined, actions };
}
