// How a box of the flame graph looks, and the legend that explains it.

import { sizeOf } from "#page/boxes.js";
import { cssPercent, make } from "#page/dom.js";
import { relativeChange } from "#page/format.js";
import { LEGEND, MARK_SETS } from "#page/marks.js";

/** @import { Box } from "#page/boxes.js" */
/** @import { Profile } from "#page/profile.js" */
/** @import { Scene } from "#page/scene.js" */

/** One for each module. Green, orange and red are left to the marks. */
const HUES = [250, 300, 205, 90, 335, 275, 228];
const NARROWEST_NAMED_PIXELS = 24;

/**
 * @param {Scene} scene
 * @param {Box} box
 * @param {number} pixels Its width.
 */
export function paintBox({ profile, boxes, matches }, box, pixels) {
  const element = make("div", { className: "box" });
  let name = "all samples";
  if (box === boxes.top) {
    element.classList.add("top");
  } else {
    name = profile.functions[box.function];
    element.classList.toggle("match", matches?.[box.function] === 1);
    const { sums, whole } = boxes.breakDown(box, MARK_SETS, (node) => profile.tree.marks[node]);
    drawMarks(element, (bit) => sums.reduce((sum, weight, marks) => (marks & bit ? sum + weight : sum), 0) / whole);
  }
  element.ariaLabel = name;
  if (profile.comparison) {
    colourByChange(element, (box.now - box.before) / sizeOf(box));
    const changed = relativeChange(box.before, box.now);
    if (changed !== "same") name = `${changed} ${name}`;
  } else if (box !== boxes.top) {
    colourByModule(element, profile, box);
  }
  if (pixels >= NARROWEST_NAMED_PIXELS) element.append(make("span", {}, name));
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {(bit: number) => number} shareWith
 */
function drawMarks(element, shareWith) {
  for (const { bit, style, partial } of LEGEND) {
    const share = shareWith(bit);
    if (partial && share > 0) {
      const mark = make("i", { className: style });
      mark.style.width = cssPercent(share);
      element.append(mark);
    } else if (share > 0.5) {
      element.classList.add(style);
    }
  }
}

/**
 * @param {HTMLElement} element
 * @param {Profile} profile
 * @param {Box} box
 */
function colourByModule(element, { frames, tree }, box) {
  const module = frames.module[tree.frame[box.nodes[0]]];
  element.style.setProperty("--hue", String(HUES[module % HUES.length]));
  // Neighbours from one module differ a little, which helps the eye to follow a function.
  element.style.setProperty("--shade", String(((box.function * 7) % 11) / 10));
}

/**
 * @param {HTMLElement} element
 * @param {number} change From -1, for a path that has gone, to 1 for a new one.
 */
function colourByChange(element, change) {
  element.classList.add(change > 0 ? "grown" : "shrunk");
  element.style.setProperty("--change", Math.sqrt(Math.abs(change)).toFixed(2));
}

/** @param {Profile} profile */
export function legend({ comparison }) {
  /** @type {(name: string, title: string, paint: (swatch: HTMLElement) => void) => HTMLElement} */
  const entry = (name, title, paint) => {
    const swatch = make("span", { className: "box", ariaHidden: "true" });
    paint(swatch);
    swatch.append(make("span", {}, "fn"));
    return make("li", { title }, swatch, name);
  };
  const marks = LEGEND.map(({ bit, name, meaning }) =>
    entry(name, meaning, (swatch) => drawMarks(swatch, (asked) => Number(asked === bit))),
  );
  const narrow = entry("too narrow", "Frames that are too narrow to draw. Zoom in to see them.", (swatch) =>
    swatch.classList.add("narrow"),
  );
  if (!comparison) return [...marks, narrow];
  const [before, now] = comparison.names;
  return [
    entry("+ more", `More in ${now} than in ${before}.`, (swatch) => colourByChange(swatch, 1)),
    entry("− less", `Less in ${now} than in ${before}.`, (swatch) => colourByChange(swatch, -1)),
    ...marks,
    narrow,
  ];
}
