// The tree that the flame graph draws. The profile's own tree tells lines and marks apart; a box
// joins the nodes that have the same functions on their paths. Millions of boxes are possible and
// a few thousand are ever seen, so each is made when it is first asked for.

import { ROOT } from "#page/profile.js";

/** @import { Costs } from "#page/costs.js" */
/** @import { Profile } from "#page/profile.js" */

/**
 * @typedef {object} Box
 * @property {number} function -1 in the box at the top, which stands for all samples.
 * @property {Box | null} parent
 * @property {Int32Array} nodes The frames that it stands for.
 * @property {Int32Array} payers For each of those, the node that has its weight. From the top down
 *   that is the node itself. Inverted, it is the leaf from which the path was followed.
 * @property {number} now Its weight.
 * @property {number} before Its weight on the first side of a comparison, or 0.
 * @property {Box[]} [children]
 */

/**
 * A box's width. In a comparison both sides count, so that a path that has gone is seen too.
 * @param {Box} box
 */
export const sizeOf = (box) => Math.max(0, box.now + box.before);

/**
 * Returns the functions from the top of the graph down to a box.
 * @param {Box} box
 */
export function pathOf(box) {
  const path = [];
  for (let step = box; step.parent; step = step.parent) path.push(step.function);
  return path.reverse();
}

export class Boxes {
  #tree;
  #costs;
  #now;
  #before;
  /** By function: scratch space of #split, which leaves it zero. */
  #places;

  /**
   * @param {Profile} profile
   * @param {Costs} costs
   * @param {boolean} inverted
   */
  constructor(profile, costs, inverted) {
    this.#tree = profile.tree;
    this.#costs = costs;
    this.#now = inverted ? costs.now.self : costs.now.total;
    this.#before = inverted ? costs.before?.self : costs.before?.total;
    this.#places = new Int32Array(profile.functions.length);
    this.inverted = inverted;
    const root = Int32Array.of(ROOT);
    /** @type {Box} */
    this.top = {
      function: -1,
      parent: null,
      nodes: root,
      payers: root,
      now: costs.now.total[ROOT],
      before: costs.before?.total[ROOT] ?? 0,
    };
  }

  /**
   * Follows a path of functions from the top for as long as it has samples.
   * @param {number[]} path
   */
  find(path) {
    let box = this.top;
    for (const step of path) {
      const child = this.childrenOf(box).find((candidate) => candidate.function === step);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /**
   * Returns a box's callees or, if inverted, its callers, widest first.
   * @param {Box} box
   */
  childrenOf(box) {
    box.children ??= this.#split(box, this.#nextFrames(box));
    return box.children;
  }

  /**
   * Sums a box's nodes by a small key. Of a comparison it takes the second side, unless the box is
   * only on the first.
   * @param {Box} box
   * @param {number} keyCount
   * @param {(node: number) => number} keyOf
   */
  breakDown({ nodes, payers, now, before }, keyCount, keyOf) {
    const weights = now === 0 && this.#before ? this.#before : this.#now;
    const sums = new Float64Array(keyCount);
    for (let i = 0; i < nodes.length; i++) sums[keyOf(nodes[i])] += weights[payers[i]];
    return { sums, whole: now || before };
  }

  /** @param {number} payer */
  #sizeOf(payer) {
    return this.#before ? this.#now[payer] + this.#before[payer] : this.#now[payer];
  }

  /**
   * Takes one step from each of a box's nodes.
   * @param {Box} box
   */
  #nextFrames(box) {
    if (!this.inverted) return this.#callees(box);
    if (box !== this.top) return this.#callers(box);
    const leaves = this.#costs.nodes.filter((node) => this.#sizeOf(node) !== 0);
    return { nodes: leaves, payers: leaves };
  }

  /** @param {Box} box */
  #callees(box) {
    const { end } = this.#tree;
    const nodes = [];
    for (let i = 0; i < box.nodes.length; i++) {
      const node = box.nodes[i];
      for (let child = node + 1; child < end[node]; child = end[child]) {
        if (this.#sizeOf(child) !== 0) nodes.push(child);
      }
    }
    return { nodes, payers: nodes };
  }

  /** @param {Box} box */
  #callers(box) {
    const nodes = [];
    const payers = [];
    for (let i = 0; i < box.nodes.length; i++) {
      const caller = this.#tree.parent[box.nodes[i]];
      if (caller === ROOT) continue;
      nodes.push(caller);
      payers.push(box.payers[i]);
    }
    return { nodes, payers };
  }

  /**
   * Makes a box for each function among some nodes, by a counting sort.
   * @param {Box} parent
   * @param {{nodes: ArrayLike<number>, payers: ArrayLike<number>}} frames
   */
  #split(parent, { nodes, payers }) {
    const functionOf = this.#tree.function;
    const places = this.#places;
    const functions = [];
    for (let i = 0; i < nodes.length; i++) {
      if (places[functionOf[nodes[i]]]++ === 0) functions.push(functionOf[nodes[i]]);
    }

    const sortedNodes = new Int32Array(nodes.length);
    const sortedPayers = this.inverted ? new Int32Array(nodes.length) : sortedNodes;
    let end = 0;
    const boxes = functions.map((id) => {
      const start = end;
      end += places[id];
      places[id] = start;
      const own = { nodes: sortedNodes.subarray(start, end), payers: sortedPayers.subarray(start, end) };
      return { function: id, parent, nodes: own.nodes, payers: own.payers, now: 0, before: 0 };
    });
    for (let i = 0; i < nodes.length; i++) {
      const place = places[functionOf[nodes[i]]]++;
      sortedNodes[place] = nodes[i];
      sortedPayers[place] = payers[i];
    }

    for (const box of boxes) {
      places[box.function] = 0;
      box.now = sumAt(this.#now, box.payers);
      box.before = this.#before ? sumAt(this.#before, box.payers) : 0;
    }
    return boxes.sort((a, b) => sizeOf(b) - sizeOf(a));
  }
}

/**
 * @param {Float64Array} weights
 * @param {Int32Array} nodes
 */
export function sumAt(weights, nodes) {
  let sum = 0;
  for (let i = 0; i < nodes.length; i++) sum += weights[nodes[i]];
  return sum;
}
