// Readies the folder for `npm pack`, which bundles a workspace only from the package's own `node_modules`.

import { copyFileSync, mkdirSync, rmSync, symlinkSync } from "node:fs";

const LINK = "node_modules/@review-budget/sdk";

mkdirSync("node_modules/@review-budget", { recursive: true });
rmSync(LINK, { force: true });
symlinkSync("../../../sdk", LINK);
for (const licence of ["LICENSE-MIT", "LICENSE-APACHE"]) copyFileSync(`../${licence}`, licence);
