// What the page shows besides its figures, and how it is worked.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";
import { folder, MARKUP, stackmend, writeBuffer, writeMarkedBuffer } from "../../../testenv/stackmend.js";
import { assertSameAsTop, box, boxesOf, choose, exported, open, rowsOf, served, track } from "./browser.js";

const app = exported("plain.html", "app.jsonl");

test("each mark is drawn, and a frame's details say how it was found", async (t) => {
  writeMarkedBuffer();
  const page = await open(t, exported("marks.html", "marks.jsonl", "app.jsonl"));
  await box(page, "serve").click();
  await box(page, "parse").click();
  assert.equal(await box(page, "parse").locator(".inserted").count(), 1);
  assert.match(await page.locator("#frame").textContent(), /\d%Sampled.*\d%Inserted: the VM's pc marker names it/);

  await track(page, "marks.jsonl").getByRole("button").click();
  await page.getByRole("button", { name: "Reset zoom" }).click();
  const marked = (selector) => page.locator(`#flame ${selector}`).evaluateAll((all) => all.map((own) => own.ariaLabel));
  assert.deepEqual(await marked(".inlined"), ["add"]);
  assert.deepEqual(await marked(".box:has(.kernel)"), ["sys_read"]);
  assert.ok((await marked(".placeholder")).includes("[truncated]"));
  await box(page, "[truncated]").hover();
  assert.match(await page.locator("#tooltip").textContent(), /placeholder.*recorded without callers/);
  assert.match(await page.locator("#legend").innerText(), /inserted.*placeholder.*inlined.*kernel.*unchecked/s);
});

test("links that no repair has checked are marked, but a frame under a placeholder claims no caller", async (t) => {
  writeFileSync(path.join(folder, "names.yaml"), "visitors: [symbolize]");
  writeBuffer("links.jsonl", [
    ...["main", "leaf", "lost"].map((name, i) => ({ type: "code", name, start: 0x1000 * (i + 1), size: 64 })),
    { type: "sample", time: 1, pc: 0x2010, callers: [0x1010] },
    { type: "sample", time: 2, pc: 0x3010, callers_truncated: true },
  ]);
  const page = await open(t, exported("links.html", "links.jsonl", "-c", "names.yaml"));
  assert.deepEqual(await page.locator("#flame .box:has(.unchecked)").allTextContents(), ["main", "leaf"]);
  await box(page, "leaf").hover();
  assert.match(await page.locator("#tooltip").textContent(), /100%The link to its caller is not checked/);
});

test("the top of the page has the name, the shares, the warnings and the advice", async (t) => {
  writeBuffer("lossy.jsonl", [
    { type: "info", lost_samples: 3 },
    { type: "sample", time: 1, pc: 0x1010, callers_truncated: true },
  ]);
  const page = await open(t, exported("lossy.html", "lossy.jsonl"));
  assert.match(await page.locator("header").textContent(), /lossy\.jsonl.*100% marked.*Warning.*lost.*Advice/s);
});

test("names stay text", async (t) => {
  const page = await open(t, exported("markup.html", "app.jsonl", "--source-name", `app.jsonl=${MARKUP}`));
  await box(page, MARKUP).click();
  await box(page, MARKUP).hover();
  for (const place of ["h1", "#inspector h2", "#tooltip h3", "#label-0 option >> nth=1", ".track .title >> nth=-1"]) {
    assert.equal(await page.locator(place).textContent(), MARKUP, place);
  }
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.title(), `${MARKUP} – stackmend`);
});

test("source text is in view, and in a file only if asked for", async (t) => {
  const profileIn = (address) => {
    const [, base64] = readFileSync(new URL(address), "utf8").match(/type="application\/gzip">([^<]*)/);
    return gunzipSync(Buffer.from(base64, "base64"));
  };
  assert.ok(!profileIn(app).includes("text of line"));
  const withSource = exported("source.html", "app.jsonl", "--with-source");
  assert.ok(!profileIn(withSource).includes("text of line 300"), "a line far from any sample is left out");

  for (const address of [withSource, await served(t, "app.jsonl")]) {
    const page = await open(t, address);
    await choose(page, "malloc");
    const lines = (await rowsOf(page, "#lines")).map(([, total, line, text]) => [total !== "", Number(line), text]);
    const want = [97, 98, 99, 100, 101, 102, 103, 104, 105, 106].map((n) => [
      n >= 100 && n <= 103,
      n,
      `text of line ${n} <b>`,
    ]);
    assert.deepEqual(lines, want);
  }
});

test("Back, Forward and a copied link keep the selection", async (t) => {
  const page = await open(t, app);
  await track(page, "worker").getByRole("button").click();
  await page.fill("#from", "0.5");
  await page.press("#from", "Enter");
  await page.getByLabel("phase").selectOption(MARKUP);
  await box(page, "walk").first().click();
  const shown = (of) => of.locator("#app").innerText();
  await page.mouse.move(0, 0);
  const picked = await shown(page);
  assert.equal(await shown(await open(t, page.url())), picked);

  for (let i = 0; i < 3; i++) await page.goBack();
  await assertSameAsTop(page, "app.jsonl", "--thread", "worker");
  for (let i = 0; i < 3; i++) await page.goForward();
  assert.equal(await shown(page), picked);
});

test("a link that does not fit the profile shows all of it", async (t) => {
  const page = await open(t, app + "#event=9&threads=77&from=soon&zoom=999.x&function=gone&sort=%");
  await assertSameAsTop(page, "app.jsonl");
});

test("a selection that matches nothing says so", async (t) => {
  const empty = exported("empty.html", "app.jsonl", "--thread", "nobody");
  for (const address of [app + "#from=50", empty]) {
    const page = await open(t, address);
    assert.equal(await page.locator("#flame").textContent(), "No sample matches this selection.");
  }
});

test("the keyboard alone zooms, picks a thread and chooses a function", async (t) => {
  const page = await open(t, app);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const tabTo = async (selector) => {
    for (let i = 0; i < 12 && (await page.locator(`${selector}:focus`).count()) === 0; i++) await press("Tab");
  };
  await tabTo(".track button");
  await press("ArrowDown", "Enter");
  await assertSameAsTop(page, "app.jsonl", "--pid", "10");

  await tabTo("#flame");
  const before = await boxesOf(page);
  await press("ArrowDown", "ArrowDown", "ArrowRight", "Enter");
  assert.deepEqual((await boxesOf(page)).slice(0, 3), [["all samples"], ["main"], [before[2][1]]]);
  await press("Escape");
  assert.deepEqual(await boxesOf(page), before);

  await tabTo("#functions td button");
  await press("ArrowDown", "Enter");
  assert.equal(await page.locator("#inspector h2").textContent(), (await rowsOf(page, "#functions"))[1][4]);
  await press("/");
  assert.equal(await page.locator("#search:focus").inputValue(), "");
});

test("elapsed time is shown first, with each wait as long as it lasted", async (t) => {
  const wall = (time, weight, state) => ({ type: "sample", event: "wall", time, weight, pc: 1, labels: { state } });
  writeBuffer("wall.jsonl", [
    { type: "event", name: "wall", unit: "nanoseconds" },
    { type: "sample", time: 0, pc: 1 },
    wall(0, 1e6, "running"),
    wall(1e9, 1e9, "blocked"),
  ]);
  const page = await open(t, exported("wall.html", "wall.jsonl"));
  assert.equal(await page.inputValue("#event"), "wall");
  const isWaitingAt = (share) =>
    page.locator(".waiting").evaluate((path, share) => {
      return path.isPointInFill({ x: share * path.ownerSVGElement.viewBox.baseVal.width, y: 0.5 });
    }, share);
  assert.deepEqual([await isWaitingAt(0.3), await isWaitingAt(0.6), await isWaitingAt(0.9)], [false, true, true]);
});

test("scrolling reaches the end of a very deep stack", async (t) => {
  writeBuffer("deep.jsonl", [
    { type: "code", name: "again", start: 0x1000, size: 64 },
    { type: "code", name: "bottom", start: 0x2000, size: 64 },
    { type: "sample", time: 1, pc: 0x2010, callers: Array(120).fill(0x1010) },
  ]);
  const page = await open(t, exported("deep.html", "deep.jsonl"));
  await page.waitForFunction(() => {
    document.getElementById("flame").scrollBy(0, 1000);
    return document.querySelector("#flame [aria-label=bottom]");
  });
});

test("the page fits a narrow window, and follows the dark theme", async (t) => {
  const page = await open(t, app, { viewport: { width: 380, height: 700 }, colorScheme: "dark" });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
  const [red] = await page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/));
  assert.ok(red < 64);
});

test("view --diff moves weight from the wrong stacks to the right ones, and says so", async (t) => {
  const page = await open(t, await served(t, "app.jsonl", "--diff"));
  assert.match(await page.locator("#remarks").textContent(), /as sampled and mended/);
  const [first, second] = await rowsOf(page, "#functions");
  assert.deepEqual([first[0], first[4], second[2]], ["0s", "parse", "0s"]);

  await choose(page, "stub");
  const callers = await rowsOf(page, "#callers");
  assert.deepEqual(callers, [
    [first[2], "new", "parse"],
    [first[2].replace("+", "−"), "gone", "serve"],
  ]);
  assert.deepEqual((await box(page, "stub").allTextContents()).sort(), ["+ stub", "− stub"]);
});

test("diff's page shows the mean of the runs, with the machine's speed evened out", async (t) => {
  const writeRun = (name, speed, parse) => {
    const weights = { [parse.name]: parse.weight, render: 5000, rank: 4000 };
    const lines = Object.entries(weights).map(([leaf, weight]) => `main;${leaf} ${weight * speed}\n`);
    writeFileSync(path.join(folder, name), lines.join(""));
  };
  mkdirSync(path.join(folder, "old"));
  writeRun("old/1.folded", 1, { name: "parse", weight: 1000 });
  writeRun("old/2.folded", 1, { name: "parse", weight: 1000 });
  writeRun("new.folded", 2, { name: "parse.part.0", weight: 1500 });
  stackmend("diff", "old", "new.folded", "-o", "diff.html");
  const page = await open(t, pathToFileURL(path.join(folder, "diff.html")).href);
  assert.match(await page.locator("#remarks .finding").textContent(), /parse: slower, from 1,000 to 1,500/);
  assert.deepEqual((await rowsOf(page, "#functions"))[0], ["+500", "+50%", "+500", "+50%", "parse"]);
  assert.equal(await page.locator("#flame .grown", { hasText: "+50% parse" }).count(), 1);
  assert.equal(await box(page, "render").textContent(), "render");
  assert.match(await page.locator("#selected").textContent(), / in 41,000 samples$/);
});
