// Sums the selected samples. The rules are those of `stackmend top`, so the figures are the same.

import { ROOT } from "#page/profile.js";

/** @import { Group, Profile, Tree } from "#page/profile.js" */
/** @import { Selection } from "#page/state.js" */

/**
 * @typedef {object} Weights By node.
 * @property {Float64Array} self Of the samples whose stack ends at the node.
 * @property {Float64Array} total Of those whose stack passes through it.
 *
 * @typedef {object} Costs What a selection adds up to.
 * @property {number} sampleCount
 * @property {Int32Array} nodes Those that a selected sample passes through, in preorder.
 * @property {Weights} now The profile's weights or, in a comparison, those of the second side.
 * @property {Weights | null} before Those of the first side of a comparison.
 *
 * @typedef {object} Row The cost of a function, a caller or a line.
 * @property {number} key
 * @property {number} self
 * @property {number} total
 * @property {number} selfBefore
 * @property {number} totalBefore
 */

/**
 * @param {Group} group
 * @param {Selection} selection
 */
export function hasEventAndLabels(group, { event, labels }) {
  return group.event === event && labels.every(([key, value]) => new Map(group.labels).get(key) === value);
}

/**
 * @param {Profile} profile
 * @param {Selection} selection
 * @returns {Costs}
 */
export function selectCosts(profile, selection) {
  const { tree, nodeCount, samples, groups, comparison } = profile;
  const threads = new Set(selection.threads);
  const isSelected = groups.map(
    (group) => hasEventAndLabels(group, selection) && (threads.size === 0 || threads.has(group.thread)),
  );
  const divisors = comparison?.divisors ?? [1];
  const selves = divisors.map(() => new Float64Array(nodeCount));
  const isUsed = new Uint8Array(nodeCount);
  const { from, to } = selection;
  let sampleCount = 0;
  for (let i = 0; i < profile.sampleCount; i++) {
    const group = samples.group[i];
    if (!isSelected[group] || samples.time[i] < from || samples.time[i] >= to) continue;
    const { side } = groups[group];
    selves[side][samples.node[i]] += samples.weight[i] / divisors[side];
    isUsed[samples.node[i]] = 1;
    if (side === 0 || !comparison?.sameSamples) sampleCount += profile.counts?.[i] ?? 1;
  }
  const sides = selves.map((self) => ({ self, total: totalsOf(tree, self) }));
  return {
    sampleCount,
    nodes: withAncestors(tree, isUsed),
    now: sides[sides.length - 1],
    before: comparison ? sides[0] : null,
  };
}

/**
 * @param {Tree} tree
 * @param {Float64Array} self
 */
function totalsOf({ parent }, self) {
  const total = self.slice();
  for (let node = total.length - 1; node > ROOT; node--) total[parent[node]] += total[node];
  return total;
}

/**
 * Lists the nodes that are marked or have a marked descendant, but for the root.
 * @param {Tree} tree
 * @param {Uint8Array} isUsed
 */
function withAncestors({ parent }, isUsed) {
  const nodes = new Int32Array(isUsed.length);
  let start = nodes.length;
  for (let node = isUsed.length - 1; node > ROOT; node--) {
    if (!isUsed[node]) continue;
    isUsed[parent[node]] = 1;
    nodes[--start] = node;
  }
  return nodes.subarray(start);
}

/**
 * Sums nodes by a key. A sample counts once for a key, however often recursion repeats that in its
 * stack: a node adds nothing to the total if it lies below one that has been counted.
 * @param {Profile} profile
 * @param {Costs} costs
 * @param {Int32Array} nodes In preorder.
 * @param {(node: number) => number} keyOf Returns a number below that of the frames, or -1 for none.
 * @returns {Row[]}
 */
export function sumByKey({ tree, frames }, { now, before }, nodes, keyOf) {
  /** @type {(Row & {countedUpTo: number})[]} */
  const byKey = new Array(frames.function.length).fill(undefined);
  const rows = [];
  for (let i = 0; i < nodes.length; i++) {
    const node = nodes[i];
    const key = keyOf(node);
    if (key < 0) continue;
    let row = byKey[key];
    if (row === undefined) {
      row = { key, self: 0, total: 0, selfBefore: 0, totalBefore: 0, countedUpTo: 0 };
      byKey[key] = row;
      rows.push(row);
    }
    row.self += now.self[node];
    if (before) row.selfBefore += before.self[node];
    if (node < row.countedUpTo) continue;
    row.countedUpTo = tree.end[node];
    row.total += now.total[node];
    if (before) row.totalBefore += before.total[node];
  }
  return rows.filter((row) => row.self || row.total || row.selfBefore || row.totalBefore);
}
