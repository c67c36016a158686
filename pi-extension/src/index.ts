// The events of the extension, and the binary's tools as Pi takes them.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Client } from "@review-budget/sdk";
import { Type } from "typebox";
import { type Arguments, call, type Details } from "./call.ts";
import { registerCommands } from "./commands.ts";
import { Harness } from "./harness.ts";
import { renderCall, renderResult } from "./render.ts";
import { environmentFor, markProcess } from "./role.ts";
import { statusLine } from "./status-line.ts";

export default async function reviewBudget(pi: ExtensionAPI): Promise<void> {
  markProcess();
  const tools = new Client({ env: environmentFor("agent") }).tools();

  // One reading at a time, so that a slow one cannot replace a later one, and at most one waiting.
  let shown = Promise.resolve();
  let isWaiting = false;
  function refresh({ hasUI, ui, cwd }: ExtensionContext): Promise<void> {
    if (!hasUI || isWaiting) return shown;
    isWaiting = true;
    const show = async () => {
      isWaiting = false;
      ui.setStatus("review-budget", await statusLine(cwd));
    };
    // The session may have ended meanwhile, and then there is no line to set.
    shown = shown.then(show).catch(() => {});
    return shown;
  }

  pi.on("session_start", async (_event, context) => {
    try {
      await new Harness(context.cwd).client("agent");
      await tools;
    } catch (error) {
      // With no UI, Pi prints what a handler throws.
      if (!context.hasUI) throw error;
      context.ui.notify((error as Error).message, "error");
    }
    await refresh(context);
  });
  pi.on("turn_end", (_event, context) => refresh(context));
  registerCommands(pi, refresh);

  // Pi starts without them if the binary cannot list them, and `session_start` says why.
  for (const tool of await tools.catch(() => [])) {
    const parameters = Type.Unsafe<Arguments>(tool.inputSchema);
    pi.registerTool<typeof parameters, Details | undefined>({
      name: tool.name,
      label: tool.title,
      description: tool.description,
      parameters,
      // An edit beside a review would change what is being reviewed.
      executionMode: "sequential",
      renderCall: (input, theme) => renderCall(tool.title, input, theme),
      renderResult,
      execute(_id, input, signal, onUpdate, context) {
        const harness = new Harness(context.cwd, signal, (text) => {
          onUpdate?.({ content: [{ type: "text", text }], details: undefined });
          void refresh(context);
        });
        return call(tool, input, harness, context);
      },
    });
  }
}
