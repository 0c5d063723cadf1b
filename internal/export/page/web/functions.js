// The table of all functions, or of those that match the search.

import { byId, make, refill } from "#page/dom.js";
import { costCells, headingOf, longTable, nameCell, SELF, sortRows, TOTAL } from "#page/table.js";

/** @import { Row } from "#page/costs.js" */
/** @import { Scene } from "#page/scene.js" */
/** @import { Navigate } from "#page/state.js" */

const FIRST_ROWS = 100;

/**
 * Returns the rows of the table, in its order.
 * @param {Scene} scene
 */
export function listedFunctions(scene) {
  const { functions, matches } = scene;
  return sortRows(scene, matches ? functions.filter((row) => matches[row.key]) : functions, sortedBy(scene));
}

/** @param {Scene} scene */
function sortedBy({ state, profile }) {
  // What a repair or a regression changes often lies in a function's callees.
  const usual = profile.comparison ? TOTAL : SELF;
  return [SELF, TOTAL].find((column) => column.name === state.sort) ?? usual;
}

/**
 * @param {Scene} scene
 * @param {Row[]} rows
 * @param {Navigate} navigate
 */
export function showFunctions(scene, rows, navigate) {
  const headings = [SELF, TOTAL].map((column) => {
    const sort = make("button", { id: `sort-${column.name}`, onclick: () => navigate({ sort: column.name }) });
    sort.append(headingOf(scene, column));
    return make("th", { colSpan: 2, ariaSort: column === sortedBy(scene) ? "descending" : null }, sort);
  });
  /** @param {Row} row */
  const makeRow = (row) =>
    make(
      "tr",
      {},
      ...costCells(scene, row, SELF),
      ...costCells(scene, row, TOTAL),
      nameCell(scene.profile.functions[row.key], `function-${row.key}`, () => navigate({ chosen: row.key })),
    );
  headings.push(make("th", { className: "name" }, "function"));
  refill(byId("functions"), longTable(headings, rows, makeRow, FIRST_ROWS));
}

/** @param {number} chosen */
export function markChosen(chosen) {
  byId("functions").querySelector("[aria-current]")?.removeAttribute("aria-current");
  document.getElementById(`function-${chosen}`)?.setAttribute("aria-current", "true");
}
