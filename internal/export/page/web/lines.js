// A function's lines with their cost, among as much of its source text as the page holds.

import { sumByKey } from "#page/costs.js";
import { make } from "#page/dom.js";
import { costCells, headingOf, longTable, SELF, TOTAL } from "#page/table.js";

/** @import { Row } from "#page/costs.js" */
/** @import { Scene } from "#page/scene.js" */

/** As contextLines in source.go. */
const CONTEXT_LINES = 3;
const FIRST_ROWS = 60;

/**
 * Returns a table for each file that the nodes of a function lie in.
 * @param {Scene} scene
 * @param {Int32Array} nodes
 */
export function lineTables(scene, nodes) {
  const { tree, frames } = scene.profile;
  // Frames that differ only in their marks share a line. The first of them stands for all.
  /** @type {Map<string, number>} */
  const firstAtPlace = new Map();
  /** @type {Map<number, number>} */
  const standIns = new Map();
  for (const frame of new Set(nodes.map((node) => tree.frame[node]))) {
    const place = `${frames.file[frame]}:${frames.line[frame]}`;
    if (!firstAtPlace.has(place)) firstAtPlace.set(place, frame);
    standIns.set(frame, firstAtPlace.get(place) ?? frame);
  }
  const rows = sumByKey(scene.profile, scene.costs, nodes, (node) => standIns.get(tree.frame[node]) ?? -1);
  if (rows.every((row) => frames.line[row.key] === 0)) {
    return [make("p", { className: "quiet" }, "No line numbers are known for this function.")];
  }
  rows.sort((a, b) => b.total - a.total);
  const byFile = Map.groupBy(rows, (row) => frames.file[row.key]);
  return [...byFile].map(([file, own]) =>
    fileTable(scene, file, new Map(own.map((row) => [frames.line[row.key], row]))),
  );
}

/**
 * @param {Scene} scene
 * @param {number} file
 * @param {Map<number, Row>} costs By line, where 0 is an unknown one.
 */
function fileTable(scene, file, costs) {
  const { files, excerpts, withSource } = scene.profile;
  const excerpt = excerpts.find((candidate) => candidate.file === file);
  const texts = new Map(excerpt?.lines.map((line, i) => [line, excerpt.texts[i]]));
  const shown = new Set(costs.keys());
  for (const line of costs.keys()) {
    for (let near = line - CONTEXT_LINES; line > 0 && near <= line + CONTEXT_LINES; near++) {
      if (texts.has(near)) shown.add(near);
    }
  }
  const lines = [...shown].sort((a, b) => a - b);
  const indent = commonIndent(lines.map((line) => texts.get(line) ?? ""));

  /** @param {number} line */
  const makeRow = (line) => {
    const row = costs.get(line);
    const cells = [SELF, TOTAL].map((column) => {
      if (!row) return make("td");
      const [weight, share] = costCells(scene, row, column);
      share.title = weight.textContent;
      return scene.costs.before ? weight : share;
    });
    return make(
      "tr",
      { className: excerpt && line !== lines[0] && !shown.has(line - 1) ? "after-gap" : "" },
      ...cells,
      make("td", { className: "figure quiet" }, line === 0 ? "?" : String(line)),
      make("td", { className: row ? "code" : "code quiet" }, texts.get(line)?.slice(indent) ?? ""),
    );
  };
  const headings = [headingOf(scene, SELF), headingOf(scene, TOTAL), "line", ""].map((text) => make("th", {}, text));

  let remark = "";
  if (excerpt?.isNewer) remark = "This file was changed after the recording, so its lines may have moved.";
  if (!excerpt && files[file])
    remark = withSource ? "This file was not found." : "--with-source adds the text to a page.";
  return make(
    "div",
    { className: "listing" },
    make("p", { className: "name" }, files[file] || "unknown file"),
    make("p", { className: "quiet" }, remark),
    longTable(headings, lines, makeRow, FIRST_ROWS),
  );
}

/** @param {string[]} texts */
function commonIndent(texts) {
  const indents = texts.map((text) => text.search(/\S/)).filter((indent) => indent >= 0);
  return indents.reduce((least, indent) => Math.min(least, indent), indents[0] ?? 0);
}
