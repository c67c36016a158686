// The extension's one instance of the component.

import { loadPolicy } from "@review-budget/sdk";

export const policy = await loadPolicy();
