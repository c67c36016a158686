// Packs `review-budget`, and the package that holds this platform's binary.
// Usage: pack.mts VERSION RELEASE OUT, where RELEASE is a folder with the binary, the README and the licences.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"];

const [version, release, out] = process.argv.slice(2);
const licences = Object.fromEntries(["LICENSE-APACHE", "LICENSE-MIT"].map((name) => [name, join(release, name)]));

/** `files` maps each name in the package to its source. */
function pack(manifest: object, files: Record<string, string>): void {
  const folder = fs.mkdtempSync(join(tmpdir(), "review-budget-"));
  try {
    for (const [name, source] of Object.entries({ ...files, ...licences })) {
      fs.cpSync(source, join(folder, name), { recursive: true });
    }
    const whole = { ...manifest, version, license: "MIT OR Apache-2.0" };
    fs.writeFileSync(join(folder, "package.json"), JSON.stringify(whole, null, 2));
    execFileSync("npm", ["pack", "--loglevel=error", "--pack-destination", resolve(out)], { cwd: folder });
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

pack(
  {
    name: "review-budget",
    description: "Runs coding agents' review and correction loop under a fixed, durable budget",
    bin: { "review-budget": "bin/review-budget" },
    optionalDependencies: Object.fromEntries(PLATFORMS.map((platform) => [`@review-budget/${platform}`, version])),
  },
  { bin: join(import.meta.dirname, "bin"), "README.md": join(release, "README.md") },
);

pack(
  {
    name: `@review-budget/${process.platform}-${process.arch}`,
    description: "The binary of review-budget for one platform",
    os: [process.platform],
    cpu: [process.arch],
    libc: process.platform === "linux" ? ["glibc"] : undefined,
    preferUnplugged: true,
  },
  { "bin/review-budget": join(release, "review-budget") },
);
