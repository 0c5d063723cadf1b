// Search takes a name as it is typed: no character is special, and case does not count.

import { sumByKey } from "#page/costs.js";
import { change, count, percent } from "#page/format.js";

/** @import { Row } from "#page/costs.js" */
/** @import { Profile } from "#page/profile.js" */
/** @import { Scene } from "#page/scene.js" */

/**
 * Returns 1 for each function whose name holds the text, or null if there is no text.
 * @param {Profile} profile
 * @param {string} text
 */
export function findMatches({ functions }, text) {
  const wanted = text.trim().toLowerCase();
  if (wanted === "") return null;
  return Uint8Array.from(functions, (name) => Number(name.toLowerCase().includes(wanted)));
}

/**
 * Words the share of the samples that have a match on their stack. A function of exactly that name
 * has its own figure, as the others that hold "malloc" are seldom what the user means.
 * @param {Scene} scene
 */
export function describeMatches({ profile, state, costs, functions, boxes, matches, unit }) {
  if (!matches) return "";
  const typed = state.search.trim();
  const found = functions.filter((row) => matches[row.key]);
  if (found.length === 0) return `No function ${matches.includes(1) ? "in this selection " : ""}matches “${typed}”`;

  /** @param {Row} row */
  const share = (row) => (costs.before ? change(row.totalBefore, row.total, unit) : percent(row.total, boxes.top.now));
  if (found.length === 1) return `1 function: ${share(found[0])}`;
  const [together] = sumByKey(profile, costs, costs.nodes, (node) => (matches[profile.tree.function[node]] ? 0 : -1));
  const all = `${count(found.length, "function")}: ${together ? share(together) : "0%"}`;
  const exact = found.find((row) => profile.functions[row.key] === typed);
  return exact ? `${typed}: ${share(exact)} · all ${all}` : all;
}
