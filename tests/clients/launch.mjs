// One launch of an agent CLI, as review-budget asked for it, with ways to take a guard out.
// Each way throws if the guard is not there, so that a renamed guard cannot pass for a removed one.

import assert from "node:assert/strict";

export class Launch {
  /** Applied to all that the CLI prints. */
  filter = (output) => output;

  constructor(args, env, input) {
    Object.assign(this, { args, env, input });
  }

  /** Where these words stand in a row; a pattern stands for any word that it matches. */
  #find(words) {
    const fits = (word, arg = "") => (word instanceof RegExp ? word.test(arg) : word === arg);
    const at = this.args.findIndex((_, start) => words.every((word, step) => fits(word, this.args[start + step])));
    assert(at >= 0, `the command line has no ${words.join(" ")}`);
    return at;
  }

  replace(words, replacement) {
    return this.args.splice(this.#find(words), words.length, ...replacement);
  }

  drop(...words) {
    return this.replace(words, []);
  }

  /** Gives an option the value that `change` makes of its present one. */
  changeOption(flag, change) {
    const at = this.#find([flag]) + 1;
    this.args[at] = change(this.args[at]);
  }

  unset(name) {
    assert(name in this.env, `${name} is not set`);
    delete this.env[name];
  }
}

/** The JSON text without the key at the end of `path`. */
export function withoutKey(json, ...path) {
  const root = JSON.parse(json);
  const key = path.pop();
  const parent = path.reduce((object, step) => object[step], root);
  assert(key in parent, `there is no ${key} in ${json}`);
  delete parent[key];
  return JSON.stringify(root);
}
