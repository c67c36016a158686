// The HTML report in headless Chromium. Set SCREENSHOTS to a folder to get pictures of it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { MARKUP, richProject, rule, trickyProject } from "./histories.mjs";
import { Project } from "./project.mjs";

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await createRequire(import.meta.url)("playwright-core").chromium.launch({ executablePath });
after(() => browser.close());

/** Fails if the page asks for anything but itself, or the browser complains about it. */
async function openReport(project, ...options) {
  const url = pathToFileURL((await project.expect("OK", "report", ...options)).output).href;
  const page = await browser.newPage({ viewport: { width: 1100, height: 800 } });
  const heard = [];
  page.on("request", (request) => heard.push(request.url()));
  page.on("console", (message) => heard.push(message.text()));
  await page.goto(url);
  assert.deepEqual(heard, [url]);
  return page;
}

async function photograph(page, name) {
  const folder = process.env.SCREENSHOTS;
  for (const colorScheme of folder ? ["light", "dark"] : []) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`), fullPage: true });
  }
}

const texts = (within, selector) => within.locator(selector).allTextContents();

test("a project's report", async (t) => {
  const page = await openReport(await richProject(t));
  const plan = page.locator("#branch-feature");
  const [review, security, qa] = await plan.locator(".gate").all();

  await t.test("lists the plans and their gates", async () => {
    assert.deepEqual(await texts(page, ".overview a"), ["feature", "feature (export)"]);
    assert.deepEqual(await texts(plan, "h3 .badge"), ["APPROVED", "CLOSED_WITH_TBR", "SALVAGED"]);
    assert.match(await plan.locator(".totals").textContent(), /Agent runs13Failed, at no cost in rounds3.*\$\d/);
  });

  await t.test("draws each attempt after the one before", async () => {
    const bars = await review.locator(".track i").evaluateAll((all) => all.map((bar) => bar.offsetLeft));
    assert(bars.length >= 6 && bars.at(-1) > bars[0]);
    assert.deepEqual(
      bars,
      bars.toSorted((a, b) => a - b),
    );
  });

  await t.test("shows the retry, the hold and the salvage", async () => {
    assert.match((await texts(review, ".timeline .warn")).join(), /Overloaded/);
    assert.deepEqual(await texts(security, ".timeline b"), ["PRIMARY_REVIEW_UNAVAILABLE"]);
    assert.deepEqual(await texts(qa, ".timeline b"), ["SALVAGED"]);
    assert.doesNotMatch(await page.content(), /hold-\w{8}/);
  });

  await t.test("follows each finding from raised to its end", async () => {
    const stories = await Promise.all((await plan.locator(".story").all()).map((story) => texts(story, "li")));
    const opening = ["raised at the first review", "disputed at the first correction"];
    const repeated = "still open at the second review";
    assert.deepEqual(stories, [
      [...opening, repeated, "answered at the second correction", "fixed at the third review"],
      [...opening, "withdrawn at the second review"],
      [...opening, repeated, "disputed at the second correction", "left open at the third review"],
    ]);
  });

  await t.test("has a light and a dark look", async () => {
    const backgrounds = new Set();
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    }
    assert.equal(backgrounds.size, 2);
    await photograph(page, "report");
  });

  await t.test("fits a phone", async () => {
    await page.setViewportSize({ width: 375, height: 700 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
  });
});

test("markup in a finding stays text", async (t) => {
  const page = await openReport(await trickyProject(t));

  assert.equal(await page.locator(".finding .title").first().textContent(), MARKUP);
  assert.match(await page.locator(".finding .detail").first().textContent(), /<script>.*red.*stop-commands/s);
  assert.equal(await page.locator("script, img, .finding a, .finding i").count(), 0);
  assert.equal(await page.title(), "Reviews of project");
});

const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");
const at = (file, line, severity = "High") => ({ severity, title: `Wrong at ${file}:${line}`, file, line });

function projectWith(t, rules, files) {
  const project = Project.create(t);
  const provider = project.scripted("agent", rules.map(rule).join(""));
  project.branchFrom({ ".review-budget.toml": `${provider}[gate.code-review]\nreviewer = "agent"\n` });
  project.commit(files);
  return project;
}

test("a correction, its undoing and a dismissal", async (t) => {
  const findings = [at("sum.sql", 5), { ...at("sum.sql", 1, "Low"), disposition: "tbr_immediate" }];
  const project = projectWith(
    t,
    [
      { step: "initial", do: "reject", findings },
      { role: "corrector", do: "edit", shell: "sed -i 's/^-- <.*/<b>mended/' sum.sql" },
      { do: "approve" },
    ],
    { "sum.sql": numbered(12).replace("line 5", `-- ${MARKUP}`).replace("line 6", "x".repeat(9000)) },
  );
  await project.expect("APPROVED", "run");

  let page = await openReport(project);
  const lines = page.locator(".finding.fixed [data-line]");
  assert.equal(await lines.evaluateAll((all) => all.map((line) => line.dataset.line).join()), "2,3,4,5,6,7,8");
  assert.deepEqual(await texts(page, ".marked"), [`-- ${MARKUP}`, "line 1"]);
  assert.equal(await lines.nth(4).textContent(), `${"x".repeat(240)}…`);
  assert.deepEqual(await texts(page, ".removed, .added"), [`--- ${MARKUP}`, "+<b>mended"]);
  assert.deepEqual(await texts(page, "summary"), ["uncommittedThe first correction changed sum.sql"]);
  await photograph(page, "corrected");

  await project.output("undo");
  await project.output("dismiss", "F-1", "--reason", MARKUP);
  await project.output("findings", "--resolve", "F-2");
  page = await openReport(project);
  assert.deepEqual(await texts(page, ".badge"), ["OVERRULED", "OVERRULED"]);
  assert.deepEqual(await texts(page, ".state"), ["dismissed", "resolved", "undone"]);
  assert((await page.locator(".reason").textContent()).startsWith(`Dismissed: ${MARKUP}`));
  assert.deepEqual((await texts(page, ".dismissed .story li")).slice(-2), ["reopened by an undo", "dismissed"]);
  assert.equal(await page.locator("script, img, .code b").count(), 0);
  await photograph(page, "overruled");
  await page.setViewportSize({ width: 375, height: 700 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);

  // A clone has the commits, and none of the snapshots.
  const clone = join(project.root, "clone");
  project.git("clone", "--quiet", "--no-local", ".", clone);
  project.git("-C", clone, "branch", "main", "origin/main");
  fs.rmSync(project.path(".git"), { recursive: true });
  fs.renameSync(join(clone, ".git"), project.path(".git"));
  assert.match(await (await openReport(project)).locator(".correction").textContent(), /no longer kept/);
});

test("advice that no reviewer repeats is not called still open", async (t) => {
  const project = Project.create(t);
  const agent = project.scripted("agent", rule({ do: "reject", findings: [at("a.txt", 1)] }));
  const lane = project.scripted("lane", rule({ do: "reject", times: 1, findings: [at("b.txt", 2)] }));
  const gate = '[gate.code-review]\nreviewer = "agent"\nsecondary = ["lane"]\n';
  project.branchFrom({ ".review-budget.toml": agent + lane + gate });
  for (const count of [2, 3]) {
    project.commit({ "a.txt": numbered(count), "b.txt": numbered(2) });
    await project.expect("CHANGES_REQUESTED", "run", "--review-only");
  }

  const page = await openReport(project);

  assert.match((await texts(page, ".active .story li")).join(), /still open at the second review/);
  assert.doesNotMatch(await page.locator(".advice .story").textContent(), /still open/);
});

test("code and diffs are capped, and the page says so", async (t) => {
  const names = Array.from({ length: 12 }, (_, index) => `file${index}.txt`);
  const project = projectWith(
    t,
    [
      { step: "initial", do: "reject", findings: names.flatMap((name) => [at(name, 1), at(name, 9)]) },
      { role: "corrector", do: "edit", shell: "awk 'BEGIN { while (n++ < 1000) print n }' >>file0.txt" },
      { do: "approve" },
    ],
    Object.fromEntries(names.map((name) => [name, numbered(9)])),
  );
  await project.expect("APPROVED", "run");

  let page = await openReport(project);
  assert.equal(await page.locator(".finding .code").count(), 20);
  assert.match((await texts(page, ".omitted")).join(), /code at 4 findings.*--plan branch-feature.*And 708 more lines/);

  page = await openReport(project, "--plan", "branch-feature");
  assert.deepEqual([await page.locator(".finding .code").count(), await page.locator(".added").count()], [24, 1000]);
  assert.deepEqual(await texts(page, ".omitted"), []);
});

test("only the latest plans and the checked-out one have their code, and git does not start for each", async (t) => {
  const findings = [at("a.txt", 1), at("a.txt", 5), at("a.txt", 99), at(".env", 1)];
  const project = projectWith(t, [{ do: "reject", findings }], { "a.txt": numbered(9), ".env": "WORD=swordfish\n" });
  for (const branch of "abcdefg") {
    project.git("switch", "--quiet", "--create", branch);
    await project.expect("CHANGES_REQUESTED", "run", "--review-only");
  }
  project.git("switch", "--quiet", "a");
  const [git, calls] = [join(project.bin, "git"), join(project.root, "calls")];
  const real = fs.realpathSync(git);
  fs.rmSync(git);
  fs.writeFileSync(git, `#!/bin/sh\necho "$*" >>"${calls}"\nexec "${real}" "$@"\n`, { mode: 0o755 });

  const page = await openReport(project);

  assert.equal(await page.locator(".finding .code").count(), 12);
  assert(project.read(calls).match(/\n/g).length < 6, project.read(calls));
  assert.match((await texts(page, "#branch-b .omitted")).join(), /^To stay small.*code at 4 findings/);
  assert.equal(await page.locator("#branch-a .finding .omitted").count(), 2);
  assert.doesNotMatch(await page.content(), /swordfish/);
});

test("a diff shows no key that the corrector removed, and no file of secrets", async (t) => {
  const body = "MadeUp0Key1Body2".repeat(4);
  const pem = (word) => `-----${word} PRIVATE KEY-----\n`;
  const project = projectWith(
    t,
    [
      { step: "correction1", do: "edit", shell: "echo 'key = load()' >keys.py" },
      { step: "correction2", do: "edit", shell: "rm .env" },
      { do: "reject", findings: [at("keys.py", 1)] },
    ],
    { "keys.py": `${pem("BEGIN")}${body}\n${body}\n${pem("END")}`, ".env": "WORD=swordfish\n" },
  );
  await project.expect("CLOSED_WITH_TBR", "run");

  const page = await openReport(project);

  assert.deepEqual(await texts(page, ".added"), ["+key = load()"]);
  assert.match(await page.locator(".correction").last().textContent(), /a file of secrets/);
  assert.doesNotMatch(await page.content(), /swordfish|MadeUp0Key/);
});
