// Makes the suite's calls on a component that jco transpiled. It runs in Node and in browsers.

import type { Policy } from "@review-budget/sdk";

export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };

export interface Call {
  call: string;
  args: Json[];
  answer?: Json;
}

export interface Case {
  name: string;
  calls: Call[];
}

type Exports = Record<string, (...args: unknown[]) => unknown>;

const LITERAL_BYTES_MAX = 200;

const camel = (name: string) => name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
const kebab = (name: string) => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
const utf8 = (text: string) => new TextEncoder().encode(text);

export class Host {
  readonly #policy: Policy;
  /** The latest resource of each type. */
  readonly #resources = new Map<string, Exports>();

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  /** Every export, as the suite names it. */
  callNames(): string[] {
    // jco also lists each interface under its full name, and adds its own `_util`.
    const interfaces = Object.entries(this.#policy).filter(([scope]) => /^[a-z]+$/.test(scope));
    return interfaces.flatMap(([scope, exports]) =>
      Object.entries(exports as Exports).flatMap(([member, { prototype }]) => {
        if (/^[a-z]/.test(member)) return `${scope}.${kebab(member)}`;
        const methods = Object.getOwnPropertyNames(prototype).map((name) => (name === "constructor" ? "new" : name));
        return methods.map((method) => `${scope}.${kebab(member).slice(1)}.${kebab(method)}`);
      }),
    );
  }

  /** The answer in the suite's form, with long strings still whole. */
  call(name: string, args: Json[]): Json {
    const [scope, member, method] = name.split(".");
    const exports = this.#policy[scope as keyof Policy] as unknown as Exports;
    const values = args.map((arg) => this.#borrowed(arg) ?? fromJson(arg));
    try {
      if (method === undefined) return toJson(exports[camel(member)](...values));
      if (method === "new") {
        this.#resources.set(member, Reflect.construct(exports[camel(`-${member}`)], values));
        return null;
      }
      return toJson(this.#latest(member)[camel(method)](...values));
    } catch (error) {
      if (!this.#policy._util.isComponentError(error)) throw error;
      return { refused: toJson(error.payload) };
    }
  }

  #borrowed(json: Json): Exports | undefined {
    const resource = (json as { resource?: string } | null)?.resource;
    return resource === undefined ? undefined : this.#latest(resource);
  }

  #latest(type: string): Exports {
    const resource = this.#resources.get(type);
    if (!resource) throw new Error(`there is no ${type} yet`);
    return resource;
  }
}

function fromJson(json: Json): unknown {
  if (Array.isArray(json)) return json.map(fromJson);
  if (json === null || typeof json !== "object") return json ?? undefined;
  if (typeof json.utf8 === "string") return utf8(json.utf8);
  return Object.fromEntries(Object.entries(json).map(([name, field]) => [camel(name), fromJson(field)]));
}

function toJson(value: unknown): Json {
  if (typeof value === "bigint") return Number(value);
  if (value instanceof Uint8Array) return { utf8: new TextDecoder("utf-8", { fatal: true }).decode(value) };
  if (Array.isArray(value) || value instanceof Uint32Array) return Array.from(value, toJson);
  if (typeof value !== "object" || value === null) return (value ?? null) as Json;
  const present = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(present.map(([name, field]) => [kebab(name), toJson(field)]));
}

/** Replaces each long string with its digest. */
export async function abridge(json: Json): Promise<Json> {
  if (typeof json === "string" && utf8(json).length > LITERAL_BYTES_MAX) {
    const digest = new DataView(await crypto.subtle.digest("SHA-256", utf8(json)));
    return `sha256:${digest.getBigUint64(0).toString(16).padStart(16, "0")}`;
  }
  if (Array.isArray(json)) return Promise.all(json.map(abridge));
  if (json === null || typeof json !== "object") return json;
  const fields = Object.entries(json).map(async ([name, field]) => [name, await abridge(field)]);
  return Object.fromEntries(await Promise.all(fields));
}

/** Throws at the first answer that differs. Fields come in the order of the WIT, so text compares. */
export async function runSuite(cases: Case[], load: () => Promise<Policy>): Promise<string> {
  let count = 0;
  for (const { name, calls } of cases) {
    const host = new Host(await load());
    for (const [index, { call, args, answer = null }] of calls.entries()) {
      const [expected, actual] = [answer, await abridge(host.call(call, args))].map((json) => JSON.stringify(json));
      if (actual !== expected) {
        throw new Error(`${name}, call ${index} (${call})\nexpected ${expected}\n but got ${actual}`);
      }
      count += 1;
    }
  }
  return `${count} answers in ${cases.length} cases match`;
}
