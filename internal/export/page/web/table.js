// Tables of costs: of all functions, and of one function's callers, callees and lines.

import { cssPercent, make } from "#page/dom.js";
import { amount, change, percent, relativeChange } from "#page/format.js";

/** @import { Row } from "#page/costs.js" */
/** @import { Scene } from "#page/scene.js" */

/**
 * @typedef {object} Column
 * @property {"self" | "total"} name
 * @property {(row: Row) => number} now
 * @property {(row: Row) => number} before
 */

/** @type {Column} */
export const SELF = { name: "self", now: (row) => row.self, before: (row) => row.selfBefore };
/** @type {Column} */
export const TOTAL = { name: "total", now: (row) => row.total, before: (row) => row.totalBefore };

/**
 * Sorts the rows of functions as `top` does, heaviest first. In a comparison, the largest change
 * comes first.
 * @param {Scene} scene
 * @param {Row[]} rows
 * @param {Column} column
 */
export function sortRows({ profile, costs }, rows, column) {
  /** @type {(by: Column, row: Row) => number} */
  const size = (by, row) => (costs.before ? Math.abs(by.now(row) - by.before(row)) : by.now(row));
  const other = column === SELF ? TOTAL : SELF;
  return rows.toSorted(
    (a, b) =>
      size(column, b) - size(column, a) ||
      size(other, b) - size(other, a) ||
      (profile.functions[a.key] < profile.functions[b.key] ? -1 : 1),
  );
}

/**
 * @param {Scene} scene
 * @param {Column} column
 */
export function headingOf({ costs }, column) {
  return costs.before ? `${column.name} change` : column.name;
}

/**
 * Returns two cells: a weight and its share or, in a comparison, its change in both forms.
 * @param {Scene} scene
 * @param {Row} row
 * @param {Column} column
 */
export function costCells({ costs, boxes, unit }, row, column) {
  const now = column.now(row);
  const before = column.before(row);
  if (costs.before) {
    const difference = Math.round(now - before);
    const className = `figure ${["fell", "quiet", "rose"][Math.sign(difference) + 1]}`;
    const title = `${amount(before, unit)} → ${amount(now, unit)}`;
    return [change(before, now, unit), relativeChange(before, now)].map((text) =>
      make("td", { className, title }, text),
    );
  }
  const share = make("td", { className: "figure share" }, percent(now, boxes.top.now));
  share.style.setProperty("--share", cssPercent(now / boxes.top.now));
  return [make("td", { className: "figure" }, amount(now, unit)), share];
}

/**
 * Returns a cell with a function's name, which a click or Enter chooses.
 * @param {string} name
 * @param {string} id
 * @param {() => void} choose
 */
export function nameCell(name, id, choose) {
  return make("td", { className: "name" }, make("button", { id, title: name, onclick: choose }, name));
}

/**
 * Makes a table that shows its first rows, and more of them on request.
 * @template Item
 * @param {HTMLElement[]} headings
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} makeRow
 * @param {number} first
 */
export function longTable(headings, items, makeRow, first) {
  const body = make("tbody", { onkeydown: stepThroughRows });
  const more = make("button", { className: "more" });
  /** @param {number} count */
  const add = (count) => {
    body.append(...items.slice(body.rows.length, body.rows.length + count).map(makeRow));
    more.textContent = `Show more (${(items.length - body.rows.length).toLocaleString("en-US")} left)`;
    more.hidden = body.rows.length === items.length;
  };
  more.onclick = () => {
    const firstNew = body.rows.length;
    add(500);
    body.rows[firstNew].querySelector("button")?.focus();
  };
  add(first);
  // Tab enters the table once, and the arrow keys move within it.
  for (const button of [...body.querySelectorAll("button")].slice(1)) button.tabIndex = -1;
  return make("div", {}, make("table", {}, make("thead", {}, make("tr", {}, ...headings)), body), more);
}

/** @param {KeyboardEvent} event */
export function stepThroughRows(event) {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  const row = event.target instanceof Element ? event.target.closest("tr, li") : null;
  const next = event.key === "ArrowDown" ? row?.nextElementSibling : row?.previousElementSibling;
  next?.querySelector("button")?.focus();
  event.preventDefault();
}
