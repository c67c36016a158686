// What a mock model says as a reviewer or corrector.

/** A final answer to the prompt in `request`. */
export function answer(request, verdict, block = { findings: [] }) {
  const [, token] = request.text.match(/^attempt: (\S+)$/m);
  const fence = "```";
  const routing = `<!-- ROUTING\nverdict: ${verdict}\nattempt: ${token}\n-->`;
  return { text: `${fence}pidex-review-outcome-v1\n${JSON.stringify(block)}\n${fence}\n${routing}` };
}

/** A corrector's final answer, when it was given one finding. */
export const fixed = (request) =>
  answer(request, "COMPLETE", { answers: [{ id: "F-1", action: "fixed", note: "It is mended." }] });
