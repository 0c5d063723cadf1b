// Loads a page in Chromium, works it as a user would, and prints how long each step took until it
// was painted. The CPU time is that of the page's main thread, which a busy machine changes less.

import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { launchChromium } from "../../internal/testenv/chromium.js";

const [file] = process.argv.slice(2);
const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
page.setDefaultTimeout(120_000);
const devtools = await page.context().newCDPSession(page);
await devtools.send("Performance.enable", { timeDomain: "threadTicks" });

async function cpuMilliseconds() {
  const { metrics } = await devtools.send("Performance.getMetrics");
  return 1000 * metrics.find(({ name }) => name === "TaskDuration").value;
}

const painted = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

/** Prints the median and the worst of some repetitions of a step. */
async function measure(name, repetitions, step) {
  const [walls, cpus] = [[], []];
  for (let i = 0; i < repetitions; i++) {
    const cpu = await cpuMilliseconds();
    const start = performance.now();
    await step(i);
    await painted();
    walls.push(performance.now() - start);
    cpus.push((await cpuMilliseconds()) - cpu);
  }
  const cells = [walls, cpus].map((times) => {
    times.sort((a, b) => a - b);
    return `${times[times.length >> 1].toFixed(0)} ms | ${times.at(-1).toFixed(0)} ms`;
  });
  console.log(`| ${name} | ${cells.join(" | ")} |`);
}

const click = (selector, index = 0) =>
  page.evaluate(([selector, index]) => document.querySelectorAll(selector)[index].click(), [selector, index]);

/** Clicks the widest box of the lowest row, or the top one if the graph has ended. */
const zoomDeeper = () =>
  page.evaluate(() => {
    const boxes = [...[...document.querySelectorAll("#flame .row:has([role])")].at(-1).querySelectorAll("[role]")];
    const [widest] = boxes.sort((a, b) => b.offsetWidth - a.offsetWidth);
    (widest.id === "cursor" ? document.querySelector("#flame .top") : widest).click();
  });

console.log("| Step | Median | Worst | CPU, median | CPU, worst |\n| --- | --- | --- | --- | --- |");
await measure("load", 1, async () => {
  await page.goto(pathToFileURL(file).href);
  await page.locator("#loading").waitFor({ state: "detached" });
});
const everything = await page.locator("#selected").textContent();
await measure("zoom", 9, zoomDeeper);
await measure("choose a function", 5, (i) => click("#functions td button", i));
await measure("invert", 1, () => click("#inverted"));
await measure("zoom, inverted", 5, zoomDeeper);
await click("#top-down");
await measure("pick a thread", 2, () => click(".track button", 1));
console.log(`\n${everything} make ${(statSync(file).size / 1e6).toFixed(1)} MB.`);
await browser.close();
