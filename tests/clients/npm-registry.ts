// As much of an npm registry as an install needs, on loopback.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename } from "node:path";
import type { TestContext } from "node:test";

/** Serves these packages and no others until the test ends. Returns the registry's URL. */
export async function serveRegistry(t: TestContext, tarballs: string[]): Promise<string> {
  const pages = new Map<string, string | Buffer>();
  const server = createServer((request, response) => {
    const page = pages.get(decodeURIComponent(request.url ?? ""));
    response.writeHead(page ? 200 : 404).end(page);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  for (const tarball of tarballs) {
    const manifest = JSON.parse(execFileSync("tar", ["-xzOf", tarball, "package/package.json"], { encoding: "utf8" }));
    const { name, version } = manifest;
    const path = `/${basename(tarball)}`;
    const versions = { [version]: { ...manifest, dist: { tarball: url + path } } };
    pages.set(`/${name}`, JSON.stringify({ name, versions, "dist-tags": { latest: version } }));
    pages.set(path, readFileSync(tarball));
  }
  return url;
}
