// What the change is for, in the words of the conversation.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { environmentOf, type options } from "@review-budget/sdk";
import { policy } from "./policy.ts";

// As under the Stop hook.
const REQUESTS_CHARS_MAX = 8000;
const LAST_MESSAGE_CHARS_MAX = 4000;
/** "Now get it reviewed" says nothing without the prompts before it. */
const REQUESTS_MAX = 3;

export function conversationOf({ sessionManager }: ExtensionContext): options.Conversation {
  const messages = sessionManager.getBranch().flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
  const saidBy = (role: "user" | "assistant") =>
    messages.flatMap((message) => (message.role === role ? textOf(message.content) || [] : []));
  return {
    words: quoted(saidBy("user").slice(-REQUESTS_MAX), REQUESTS_CHARS_MAX),
    last_message: quoted(saidBy("assistant").slice(-1), LAST_MESSAGE_CHARS_MAX),
  };
}

function textOf(content: string | { type: string; text?: string }[]): string {
  const text = typeof content === "string" ? content : content.flatMap((block) => block.text ?? []).join("\n");
  return text.replaceAll("\0", "").trim();
}

/** Every line is marked, so that the author's text cannot pass for the person's. */
function quoted(texts: string[], charsMax: number): string | undefined {
  if (texts.length === 0) return undefined;
  // Masked first: a credential that is cut in two is no longer recognised.
  const environment = environmentOf(process.env);
  const masked = texts.map((text) => policy.output.mask(text, environment));
  const share = fairShare(masked, charsMax);
  const clipped = masked.map((text) => (text.length > share ? `${text.slice(0, share)}…` : text));
  // The cut may have split a surrogate pair, and the harness reads no JSON with half of one.
  return clipped.map((text) => text.toWellFormed().replace(/^/gm, "> ")).join("\n\n");
}

/** The length to cut the texts at, so that a long one gets the room that short ones leave. */
function fairShare(texts: string[], charsMax: number): number {
  const lengths = texts.map((text) => text.length).sort((a, b) => a - b);
  let room = charsMax;
  for (const [index, length] of lengths.entries()) {
    const share = Math.floor(room / (lengths.length - index));
    if (length > share) return share;
    room -= length;
  }
  return charsMax;
}
