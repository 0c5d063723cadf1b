// The details of the chosen function: its cost, its callers and callees, and its lines.

import { sumByKey } from "#page/costs.js";
import { byId, make, refill } from "#page/dom.js";
import { amount, baseName, change, percent, relativeChange } from "#page/format.js";
import { boxFigures, figures, howFound } from "#page/frame.js";
import { lineTables } from "#page/lines.js";
import { costCells, headingOf, longTable, nameCell, SELF, sortRows, TOTAL } from "#page/table.js";

/** @import { Row } from "#page/costs.js" */
/** @import { Tree } from "#page/profile.js" */
/** @import { Scene } from "#page/scene.js" */
/** @import { Navigate } from "#page/state.js" */

const FIRST_ROWS = 6;

/**
 * @param {Scene} scene
 * @param {number} chosen A function, or -1 if there is none to show.
 * @param {Navigate} navigate
 */
export function showInspector(scene, chosen, navigate) {
  const { profile, costs, zoomed } = scene;
  const { tree } = profile;
  const pane = byId("inspector");
  const title = make("h2", { className: "name" }, profile.functions[chosen] ?? "");
  const row = scene.functions.find(({ key }) => key === chosen);
  if (!row) {
    const why = chosen < 0 ? "No function to show." : "This function has no samples in the selection.";
    refill(pane, title, make("p", { className: "empty" }, why));
    return;
  }

  const nodes = nodesOf(tree, chosen);
  const modules = sumByKey(profile, costs, nodes, (node) => profile.frames.module[tree.frame[node]]);
  const moduleNames = new Set(modules.map(({ key }) => baseName(profile.modules[key])));
  const callers = sumByKey(profile, costs, nodes, (node) => tree.function[tree.parent[node]]);
  const callees = sumByKey(profile, costs, childrenOf(tree, nodes), (node) => tree.function[node]);
  const frame =
    zoomed.function === chosen
      ? [section("frame", "This frame of the graph", boxFigures(scene, zoomed), howFound(scene, zoomed))]
      : [];
  refill(
    pane,
    title,
    make("p", { className: "quiet" }, [...moduleNames].join(", ")),
    functionFigures(scene, row),
    ...frame,
    section("callers", "Callers", neighbours(scene, "caller", callers, navigate)),
    section("callees", "Callees", neighbours(scene, "callee", callees, navigate)),
    section("lines", "Lines", ...lineTables(scene, nodes)),
  );
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Node[]} content
 */
function section(id, title, ...content) {
  return make("section", { id }, make("h3", {}, title), ...content);
}

/**
 * @param {Tree} tree
 * @param {number} wanted A function.
 */
function nodesOf(tree, wanted) {
  const nodes = [];
  for (let node = tree.function.indexOf(wanted); node >= 0; node = tree.function.indexOf(wanted, node + 1)) {
    nodes.push(node);
  }
  return Int32Array.from(nodes);
}

/**
 * @param {Tree} tree
 * @param {Int32Array} nodes
 */
function childrenOf({ end }, nodes) {
  const children = [];
  for (const node of nodes) {
    for (let child = node + 1; child < end[node]; child = end[child]) children.push(child);
  }
  return Int32Array.from(children).sort();
}

/**
 * @param {Scene} scene
 * @param {Row} row
 */
function functionFigures(scene, row) {
  const { costs, boxes, unit } = scene;
  return figures(
    [TOTAL, SELF].map((column) => {
      const now = column.now(row);
      const before = column.before(row);
      return costs.before
        ? [headingOf(scene, column), change(before, now, unit), relativeChange(before, now)]
        : [column.name, amount(now, unit), percent(now, boxes.top.now)];
    }),
  );
}

/**
 * @param {Scene} scene
 * @param {"caller" | "callee"} role
 * @param {Row[]} rows
 * @param {Navigate} navigate
 */
function neighbours(scene, role, rows, navigate) {
  if (rows.length === 0) return make("p", { className: "quiet" }, "None.");
  const headings = [make("th", { colSpan: 2 }, headingOf(scene, TOTAL)), make("th", { className: "name" }, role)];
  /** @param {Row} row */
  const makeRow = (row) =>
    make(
      "tr",
      {},
      ...costCells(scene, row, TOTAL),
      nameCell(scene.profile.functions[row.key], `${role}-${row.key}`, () => navigate({ chosen: row.key })),
    );
  return longTable(headings, sortRows(scene, rows, TOTAL), makeRow, FIRST_ROWS);
}
