// Sets the flame graphs of two pages above one another, as a picture. before-after.sh runs it.

import { pathToFileURL } from "node:url";
import { launchChromium } from "../internal/testenv/chromium.js";

const [before, after, output] = process.argv.slice(2);
const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1290, height: 800 }, deviceScaleFactor: 1.5 });

/** Returns the HTML of a picture of a part of a page. */
async function picture(file, selector) {
  await page.goto(pathToFileURL(file).href);
  await page.locator("#loading").waitFor({ state: "detached" });
  await page.addStyleTag({ content: "#flame { flex: 0 0 140px; overflow: hidden } #inspector { box-shadow: none }" });
  const png = await page.locator(selector).screenshot();
  return `<img src="data:image/png;base64,${png.toString("base64")}">`;
}

const sampled = await picture(before, "#flame");
const mended = await picture(after, "#flame");
const legend = await picture(after, "#legend");
await page.setContent(`<!doctype html>
  <style>
    body { font: 14px system-ui, sans-serif; margin: 0; width: 903px }
    p { margin: 0; padding: 10px 12px 6px }
    img { display: block; width: 100% }
  </style>
  <p><b>As sampled.</b> The small boxes at the right hang from run, which never calls them. No link is checked.</p>
  ${sampled}
  <p><b>Mended.</b> The same samples, under their true callers. Stripes show the share that was put back.</p>
  ${mended} ${legend}`);
await page.locator("body").screenshot({ path: output });
await browser.close();
