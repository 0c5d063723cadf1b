// The page's figures, against those of `stackmend top` and of the samples as they were made.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { folder, MARKUP, samples, SOURCE_FILE, writeBuffer } from "../../../testenv/stackmend.js";
import { assertSameAsTop, box, choose, exported, open, rowsOf, top, track } from "./browser.js";

const app = exported("app.html", "app.jsonl");

/** The share of the cpu samples whose list of function names passes a test. */
function shareOf(isCounted) {
  const cpu = samples.filter(({ event }) => event === "cpu");
  const sum = (some) => some.reduce((total, { weight }) => total + weight, 0);
  return sum(cpu.filter(({ stack }) => isCounted(stack.map(({ name }) => name)))) / sum(cpu);
}
const percentOf = (isCounted) => `${(100 * shareOf(isCounted)).toFixed(1)}%`;

test("the table equals top's for each kind of selection", async (t) => {
  const page = await open(t, app);
  await assertSameAsTop(page, "app.jsonl");

  await track(page, "worker").locator(".strip").click();
  await assertSameAsTop(page, "app.jsonl", "--thread", "worker");
  await page.locator(".track.process", { hasText: "server" }).getByRole("button").click();
  await assertSameAsTop(page, "app.jsonl", "--pid", "10");
  await track(page, "worker")
    .getByRole("button")
    .click({ modifiers: ["Shift"] });
  await assertSameAsTop(page, "app.jsonl", "--thread", "10");

  await page.getByRole("button", { name: "Select all" }).click();
  await page.locator("#event").selectOption("faults");
  await assertSameAsTop(page, "app.jsonl", "--event", "faults");

  await page.getByLabel("phase").selectOption("start");
  writeFileSync(
    path.join(folder, "start.yaml"),
    "visitors: [missing-caller, symbolize, select: {labels: {phase: start}}]",
  );
  await assertSameAsTop(page, "app.jsonl", "--event", "faults", "-c", "start.yaml");
});

test("dragging picks the time that --from and --to do", async (t) => {
  const page = await open(t, app);
  const { x, y, width } = await track(page, "worker").locator(".strip").boundingBox();
  await page.mouse.move(x + 0.75 * width, y + 5);
  await page.mouse.down();
  await page.mouse.move(x + 0.25 * width, y + 5);
  await page.mouse.up();
  const [from, to] = [await page.inputValue("#from"), await page.inputValue("#to")];
  assert.deepEqual([Number(from).toFixed(1), Number(to).toFixed(1)], ["0.5", "1.5"]);
  await assertSameAsTop(page, "app.jsonl", "--from", from, "--to", to);
});

test("times count from the input's first sample, even if the page does not hold it", async (t) => {
  const page = await open(t, exported("late.html", "app.jsonl", "--from", "1s") + "#from=1.2&to=1.4");
  await assertSameAsTop(page, "app.jsonl", "--from", "1.2s", "--to", "1.4s");
});

test("figures are rounded as top rounds them", async (t) => {
  // Their shares are 6.25% and 18.75%, and they lie between two digits in several units.
  const weights = [1_125_000_000, 3_375_000_000, 1_125_000, 1_125, 999, 18e9 - 4_501_127_124];
  writeBuffer("ties.jsonl", [
    ...weights.map((_, i) => ({ type: "code", name: `f${i}`, start: 0x1000 * (i + 1), size: 16 })),
    ...weights.map((weight, i) => ({ type: "sample", time: i, weight, pc: 0x1000 * (i + 1) })),
  ]);
  await assertSameAsTop(await open(t, exported("ties.html", "ties.jsonl")), "ties.jsonl");
});

test("a recursive function's callers, callees and lines count each sample once", async (t) => {
  const page = await open(t, app);
  await choose(page, "walk");
  const callers = top("app.jsonl", "--callers", "walk").rows.map((row) => row.slice(2));
  assert.deepEqual(await rowsOf(page, "#callers"), callers);

  const callees = (await rowsOf(page, "#callees")).map(([, share, name]) => [name, share]);
  const calledByWalk = (callee) => percentOf((names) => names.join(">").includes(`walk>${callee}`));
  assert.deepEqual(
    callees.sort(),
    ["malloc", "parse", "walk"].map((name) => [name, calledByWalk(name)]),
  );

  const lines = (await rowsOf(page, "#lines")).map(([self, total, line]) => [
    `${SOURCE_FILE}:${line}  walk`,
    self,
    total,
  ]);
  const topLines = top("app.jsonl", "--by", "line").rows.map(([, self, , total, name]) => [name, self, total]);
  assert.equal(lines.length, 4);
  assert.deepEqual(lines, topLines.filter(([name]) => name.endsWith("  walk")).sort());
});

test("a box is as wide as its samples, from the top down and inverted", async (t) => {
  const page = await open(t, app);
  const widthOf = async (name) => (await box(page, name).first().boundingBox()).width;
  const assertShare = async (name, isCounted) =>
    assert.ok(Math.abs((await widthOf(name)) / (await widthOf("all samples")) - shareOf(isCounted)) < 0.002, name);
  await assertShare("serve", (names) => names[1] === "serve");
  await assertShare("walk", (names) => names[1] === "walk");
  await page.getByRole("button", { name: "Inverted" }).click();
  await assertShare("malloc", (names) => names.at(-1) === "malloc");
  await assertShare("walk", (names) => names.at(-1) === "walk");
});

test("search takes a name as typed", async (t) => {
  const page = await open(t, app);
  const assertFinds = async (text, want) => {
    await page.fill("#search", text);
    await page.locator("#matches").getByText(want, { exact: true }).waitFor({ timeout: 10_000 });
  };
  const own = percentOf((names) => names.includes("malloc"));
  const both = percentOf((names) => names.includes("malloc") || names.includes("_int_malloc"));
  await assertFinds("malloc", `malloc: ${own} · all 2 functions: ${both}`);
  assert.equal((await rowsOf(page, "#functions")).length, 2);
  assert.equal(await page.locator("#flame .match").count(), 4);
  await assertFinds("OPERATOR[](a.*", `1 function: ${percentOf((names) => names.includes("operator[](a.*b)"))}`);
  await assertFinds("m.lloc", "No function matches “m.lloc”");
  await assertFinds(MARKUP, `1 function: ${percentOf((names) => names.includes(MARKUP))}`);
});
