// Loads the component in Node.

import { readFile } from "node:fs/promises";
import { instantiate, type Root } from "../generated/policy.js";

/** An instance of the component, with one member for each interface of the WIT. */
export type Policy = Root;

/** A fresh instance. One that has trapped must not be called again. */
export async function loadPolicy(): Promise<Policy> {
  const compile = async (name: string) =>
    WebAssembly.compile(await readFile(new URL(`../generated/${name}`, import.meta.url)));
  return instantiate(compile, {});
}
