// The tools and events of the extension. No tool takes a plan, a hold or a confirmation:
// the model works on its branch's budget, and only the person can extend that.

import { StringEnum } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { options } from "@review-budget/sdk";
import { type Static, type TObject, Type } from "typebox";
import { registerCommands } from "./commands.ts";
import { answerOf } from "./dispute.ts";
import { Harness } from "./harness.ts";
import { branchPlan } from "./history.ts";
import { settleHolds } from "./hold.ts";
import { conversationOf, taskOf } from "./intent.ts";
import { offerNextPlan } from "./next-plan.ts";
import { renderCall, renderResult } from "./render.ts";
import { type Caller, markProcess } from "./role.ts";
import { statusLine } from "./status-line.ts";
import { type Details, toolResult } from "./view.ts";
import { counted, plain } from "./wording.ts";

interface Tool<Parameters extends TObject> {
  name: string;
  label: string;
  description: string;
  parameters: Parameters;
  /** Shown after the label, also while the arguments are still arriving. */
  subject?(parameters: Partial<Static<Parameters>>): string;
  perform(harness: Harness, parameters: Static<Parameters>, context: ExtensionContext): Promise<Details>;
}

export default function reviewBudget(pi: ExtensionAPI): void {
  markProcess();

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
    await new Harness(context.cwd).client("agent").catch((error) => context.ui.notify(error.message, "error"));
    await refresh(context);
  });
  pi.on("turn_end", (_event, context) => refresh(context));
  registerCommands(pi, refresh);

  function register<Parameters extends TObject>({ perform, subject, ...tool }: Tool<Parameters>): void {
    pi.registerTool<Parameters, Details | undefined>({
      ...tool,
      // An edit beside a review would change what is being reviewed.
      executionMode: "sequential",
      renderCall: (parameters, theme) => renderCall(tool.label, subject?.(parameters) ?? "", theme),
      renderResult,
      async execute(_id, parameters, signal, onUpdate, context) {
        const harness = new Harness(context.cwd, signal, (text) => {
          onUpdate?.({ content: [{ type: "text", text }], details: undefined });
          void refresh(context);
        });
        return toolResult(await perform(harness, parameters, context));
      },
    });
  }

  register({
    name: "review_run",
    label: "Review",
    description:
      "Has this branch's change reviewed at the project's gates. Each gate allows three reviews, so call it when the " +
      "work is done. On CHANGES_REQUESTED, fix or dispute the findings and call it again. Only APPROVED is approval. " +
      "On HELD, DEFERRED or STALE, stop and tell the person. Also tell them the `notes`, which say why an " +
      "approved change is not `mergeable`, what an approval left open, and the files in `left_out`, whose contents " +
      "no reviewer saw.",
    parameters: Type.Object({
      delegate: Type.Optional(
        Type.Boolean({ description: "Let the project's corrector fix findings, in place of you" }),
      ),
      disputes: Type.Optional(
        Type.Array(
          Type.Object({
            id: Type.String({ description: "The finding's id, such as F-1" }),
            evidence: Type.String({ description: "Why it is wrong, in terms that the reviewer can check" }),
          }),
          { description: "Findings that are wrong. Fix the others first: the next review weighs both." },
        ),
      ),
    }),
    subject: ({ delegate, disputes }) =>
      disputes?.length ? `disputing ${counted(disputes.length, "finding")}` : delegate ? "with the corrector" : "",
    async perform(harness, { delegate, disputes = [] }, context) {
      if (delegate && disputes.length > 0) throw new Error("`disputes` are your own answer, so leave `delegate` out.");
      const answer = disputes.length > 0 ? await answerOf(disputes, harness) : undefined;
      const conversation = { ...conversationOf(context), answer };
      const run = (caller: Caller, more?: options.Run) =>
        harness.as(caller, (client) => client.run({ conversation, reviewOnly: !delegate, ...more }));
      const report = await offerNextPlan(await run("agent"), (more) => run("person", more), context);
      return { report: await settleHolds(report, harness, context) };
    },
  });

  register({
    name: "review_dispatch",
    label: "Review step",
    description:
      "Runs exactly one step of one gate on this branch: a review, or a correction by the project's corrector. " +
      "`next` in review_status names the step that is due; a gate begins with `initial`.",
    parameters: Type.Object({
      gate: StringEnum(["critic", "code-review", "security", "qa"]),
      step: StringEnum(["initial", "correction1", "review1", "correction2", "review2"]),
    }),
    subject: ({ gate, step }) => (gate && step ? `${gate}, ${plain(String(step))}` : ""),
    async perform(harness, { gate, step }, context) {
      const plan = await branchPlan(context.cwd);
      if (!plan) throw new Error("a review needs a git repository with a branch checked out");
      const opened = await harness.as("agent", (client) => client.open({ plan }));
      if (!opened.plan) return { report: opened };
      // A finished step repeats its old answer, which would pass for a review of the new work.
      const standing = await harness.status();
      if (standing.status === "STALE") return { report: standing };
      const order = { plan, gate, step, task: taskOf(context) } as options.Dispatch;
      const report = await harness.as("agent", (client) => client.dispatch(order));
      return { report: await settleHolds(report, harness, context) };
    },
  });

  register({
    name: "review_status",
    label: "Review status",
    description: "Says where each gate of this branch stands and what comes next. Spends nothing.",
    parameters: Type.Object({}),
    perform: async (harness) => ({ report: await harness.status() }),
  });

  register({
    name: "review_findings",
    label: "Review findings",
    description:
      "Lists every finding of this branch's reviews with its state, and what is open in the project's archive and " +
      "deferred-work ledger. Spends nothing.",
    parameters: Type.Object({}),
    async perform(harness) {
      const [report, filed] = await Promise.all([harness.status(), harness.backlog()]);
      return { report, filed };
    },
  });
}
