// One Chromium for all tests, and the ways in which they read a page.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { launchChromium } from "../../../testenv/chromium.js";
import { command, folder, stackmend } from "../../../testenv/stackmend.js";

const browser = await launchChromium();
after(() => browser.close());

/** Exports a page, and returns its address. */
export function exported(name, ...args) {
  stackmend("process", ...args, "-o", name);
  return pathToFileURL(path.join(folder, name)).href;
}

/** Runs `stackmend view` until the test ends, and returns its address. */
export async function served(t, ...args) {
  const server = spawn(command, ["view", ...args], { cwd: folder, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => server.kill());
  const [line] = await once(server.stdout, "data");
  return String(line).split(" ")[1];
}

/** Opens a page. The test fails if that reports an error, or asks for anything more. */
export async function open(t, address, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1300, height: 900 }, ...options });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => {
    if (!request.isNavigationRequest() && !request.url().startsWith("data:")) problems.push(request.url());
  });
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(address);
  await page.locator("#loading").waitFor({ state: "detached" });
  return page;
}

/** Returns the texts of a table's cells. */
export function rowsOf(page, selector) {
  return page
    .locator(`${selector} tbody tr`)
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

/** Returns the first line of `stackmend top`, and its rows as the page's tables have them. */
export function top(...args) {
  const [headline, , ...lines] = stackmend("top", "-n", "0", ...args)
    .trimEnd()
    .split("\n");
  return { headline, rows: lines.map((line) => line.match(/^ *(\S+) +(\S+) +(\S+) +(\S+) {2}(.*)$/).slice(1)) };
}

export async function assertSameAsTop(page, ...args) {
  const { headline, rows } = top(...args);
  assert.equal(await page.locator("#selected").textContent(), headline);
  assert.deepEqual(await rowsOf(page, "#functions"), rows);
}

export const box = (page, name) => page.getByRole("treeitem", { name, exact: true });
export const track = (page, name) => page.locator(".track", { hasText: name });
export const choose = (page, name) => page.locator("#functions").getByRole("button", { name, exact: true }).click();

/** Returns the names of the boxes in each row of the flame graph. */
export function boxesOf(page) {
  return page
    .locator("#flame .row:has([role])")
    .evaluateAll((rows) => rows.map((row) => [...row.querySelectorAll("[role]")].map((own) => own.ariaLabel)));
}
