// The loop between the component and a host: store the rows, perform the action, reply.

import type { actions, reports, types } from "../generated/wit.js";

type Awaitable<T> = T | Promise<T>;
type Performed = Exclude<actions.Action, { tag: "proceed" | "finish" }>;

/** What a host does for each action, by its name in the WIT. To return nothing is to reply `done`. */
export type Handlers = {
  [Action in Performed as Action["tag"]]?: (
    value: Action extends { val: infer Value } ? Value : undefined,
  ) => Awaitable<actions.Reply | undefined> | Awaitable<void>;
};

export interface Host {
  /** Returns once the rows are durable. A host that only reads may leave it out. */
  store?(append: actions.Append): Awaitable<void>;
  /** An action with no handler is answered `failed`, so a host need not know of every one. */
  actions?: Handlers;
  /** Told each event once its rows are stored. */
  onEvent?(event: reports.Event): void;
  onForecast?(forecast: reports.Forecast): void;
}

/** A plan whose session has begun, or an `exec` task. */
export interface Procedure {
  next(reply: actions.Reply, now: types.Moment): actions.Turn;
}

/** The component said no. That never grants budget. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly code: types.ErrorCode;

  constructor({ code, message }: types.Error) {
    super(message);
    this.code = code;
  }
}

export function now(): types.Moment {
  const date = new Date();
  return { unixMs: BigInt(date.getTime()), utcOffsetSeconds: -60 * date.getTimezoneOffset() };
}

/**
 * Drives a session to its outcome, or throws its `Refusal`. If the host throws, the session stops there as after a
 * crash, and the next goes on from the rows. However it ends, the host must stop the jobs that still run.
 */
export async function drive(procedure: Procedure, host: Host): Promise<reports.Outcome> {
  for (let reply: actions.Reply = { tag: "done" }; ; ) {
    const { append, events, forecast, action } = procedure.next(reply, now());
    if (append) {
      if (!host.store) throw new Error("this session records rows, and its host has no `store`");
      await host.store(append);
    }
    if (forecast) host.onForecast?.(forecast);
    for (const event of events) host.onEvent?.(event);
    if (action.tag === "finish") {
      if (action.val.tag === "err") throw new Refusal(action.val.val);
      return action.val.val;
    }
    reply = action.tag === "proceed" ? { tag: "done" } : await perform(action, host.actions ?? {});
  }
}

async function perform(action: Performed, handlers: Handlers): Promise<actions.Reply> {
  // TypeScript cannot tell that a tag's handler fits that tag's value.
  const handler = handlers[action.tag] as ((value: unknown) => Awaitable<actions.Reply | undefined>) | undefined;
  if (!handler) return { tag: "failed", val: `this host does not perform \`${action.tag}\`` };
  return (await handler.call(handlers, "val" in action ? action.val : undefined)) ?? { tag: "done" };
}
