// The person's slash commands. Pi runs one only for a prompt, so no tool call reaches them.

import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { drawPatches, drawReport, type Line, paint } from "./draw.ts";
import { Harness } from "./harness.ts";

type Perform = (harness: Harness, words: string[], context: ExtensionCommandContext) => Promise<Line[]>;

export function registerCommands(pi: ExtensionAPI, refresh: (context: ExtensionContext) => Promise<void>): void {
  function register(name: string, description: string, perform: Perform): void {
    pi.registerCommand(name, {
      description,
      async handler(text, context) {
        const { hasUI, ui, cwd, mode } = context;
        if (!hasUI) throw new Error(`/${name} needs Pi's terminal or an RPC client`);
        // The model may be editing the same files.
        await context.waitForIdle();
        const harness = new Harness(cwd);
        const failure = (error: Error): Line[] => [["error", error.message]];
        const lines = await perform(harness, text.split(/[\s,]+/).filter(Boolean), context).catch(failure);
        ui.notify(paint(lines, mode === "tui" ? ui.theme : undefined), lines[0][0] === "error" ? "error" : "info");
        await refresh(context);
      },
    });
  }

  /** Otherwise the model would go on from findings and files that are no longer so. */
  function tellModel(content: string): void {
    pi.sendMessage({ customType: "review-budget", content, display: false }, { deliverAs: "nextTurn" });
  }

  function registerUndo(name: string, description: string, redo: boolean, news: string): void {
    register(name, description, async (harness, words) => {
      if (words.length > 0) throw new Error(`/${name} takes no arguments; \`review-budget undo\` can choose a step.`);
      const report = await harness.as("person", (client) => client.undo({ redo }));
      if (!report.code) tellModel(`${news} Read those files again before you edit them.`);
      return drawReport(report, false);
    });
  }

  register("review-dismiss", "Overrule findings, by their ids", async (harness, ids, { ui }) => {
    if (ids.length === 0) throw new Error("Name the findings, as in /review-dismiss F-1 F-2");
    const reason = await ui.input("Why is that no defect? Later reviewers are told.");
    if (!reason?.trim()) return [["text", "Nothing was dismissed."]];
    const report = await harness.as("person", (client) => client.dismiss(ids, { reason }));
    if (report.code) return drawReport(report, false);
    tellModel(`The person dismissed the review's ${ids.join(", ")}, because: ${reason}`);
    return [["success", `Dismissed: ${ids.join(", ")}.`], ...(report.plan ? drawReport(report, false) : [])];
  });

  register("review-diff", "Show the corrector's edits", async (harness) => {
    const report = await harness.as("person", (client) => client.diff());
    return report.edits ? drawPatches(report.edits) : drawReport(report, false);
  });

  registerUndo("review-undo", "Take the corrector's edits back", false, "The person undid the corrector's edits.");
  registerUndo(
    "review-redo",
    "Bring the corrector's edits back",
    true,
    "The person brought the corrector's edits back.",
  );
}
