// The details of one box of the flame graph: its cost, and how its frames were found.

import { sumAt } from "#page/boxes.js";
import { make } from "#page/dom.js";
import { amount, baseName, change, percent, relativeChange } from "#page/format.js";
import { UNCHECKED } from "#page/marks.js";

/** @import { Box } from "#page/boxes.js" */
/** @import { Scene } from "#page/scene.js" */

/**
 * @param {Scene} scene
 * @param {Box} box
 */
export function describeBox(scene, box) {
  const { functions, modules, frames, tree } = scene.profile;
  if (box === scene.boxes.top) return make("div", {}, make("h3", {}, "all samples"), boxFigures(scene, box));
  const module = modules[frames.module[tree.frame[box.nodes[0]]]];
  return make(
    "div",
    {},
    make("h3", { className: "name" }, functions[box.function]),
    make("p", { className: "quiet" }, baseName(module)),
    boxFigures(scene, box),
    howFound(scene, box),
  );
}

/**
 * @param {Scene} scene
 * @param {Box} box
 */
export function boxFigures({ profile, boxes, costs, unit }, box) {
  if (profile.comparison) {
    const [before, now] = profile.comparison.names;
    return figures([
      [before, amount(box.before, unit), ""],
      [now, amount(box.now, unit), ""],
      ["change", change(box.before, box.now, unit), relativeChange(box.before, box.now)],
    ]);
  }
  /** @type {(name: string, weight: number) => [string, string, string]} */
  const figure = (name, weight) => [name, amount(weight, unit), percent(weight, boxes.top.now)];
  if (boxes.inverted) return figures([figure(box.parent === boxes.top ? "self" : "by this path", box.now)]);
  return figures([figure("total", box.now), figure("self", sumAt(costs.now.self, box.nodes))]);
}

/** @param {[name: string, value: string, aside: string][]} list */
export function figures(list) {
  const items = list.map(([name, value, aside]) =>
    make("div", {}, make("dt", {}, name), make("dd", {}, value, " ", make("small", {}, aside))),
  );
  return make("dl", { className: "figures" }, ...items);
}

/**
 * Lists the notes on a box's frames, each with the share of the box that it is true of.
 * @param {Scene} scene
 * @param {Box} box
 */
export function howFound({ profile, boxes }, box) {
  const { tree, frames, notes } = profile;
  // A frame that is checked has no doubt, and counts past the last note.
  /** @type {((node: number) => number)[]} */
  const topics = [
    (node) => frames.found[tree.frame[node]],
    (node) => (tree.marks[node] & UNCHECKED ? frames.doubt[tree.frame[node]] : notes.length),
  ];
  const items = topics.flatMap((noteOf) => {
    const { sums, whole } = boxes.breakDown(box, notes.length + 1, noteOf);
    return notes
      .map((note, i) => ({ note, weight: sums[i] }))
      .filter(({ weight }) => weight > 0)
      .sort((a, b) => b.weight - a.weight)
      .map(({ note, weight }) => make("li", {}, make("b", {}, percent(weight, whole)), note));
  });
  return make("ul", { className: "found" }, ...items);
}
