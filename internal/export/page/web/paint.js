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
const NARROWEST_FIGURED_PIXELS = 70;
const LETTER_PIXELS = 6.5;
const LEAST_LABELLED_CHANGE = 0.005;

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
    drawMarks(element, (bit) => sumWith(sums, bit) / whole);
  }
  element.ariaLabel = name;
  let prefix = "";
  if (profile.comparison) {
    const change = (box.now - box.before) / sizeOf(box);
    colourByChange(element, change);
    if (Math.abs(change) >= LEAST_LABELLED_CHANGE) {
      const sign = change > 0 ? "+" : "−";
      prefix = (pixels >= NARROWEST_FIGURED_PIXELS ? relativeChange(box.before, box.now) : sign) + " ";
    }
  } else if (box !== boxes.top) {
    colourByModule(element, profile, box);
  }
  if (pixels >= NARROWEST_NAMED_PIXELS) {
    element.append(make("span", {}, prefix + shortened(name, pixels / LETTER_PIXELS - prefix.length)));
  }
  return element;
}

/**
 * @param {Float64Array} byMarks
 * @param {number} bit
 */
function sumWith(byMarks, bit) {
  let sum = 0;
  for (let marks = bit; marks < MARK_SETS; marks++) {
    if (marks & bit) sum += byMarks[marks];
  }
  return sum;
}

/**
 * Drops a name's outer namespaces until it fits, as a box that reads "std::…" tells nothing.
 * @param {string} name
 * @param {number} letters
 */
function shortened(name, letters) {
  const namespace = /^(\w+::|\(anonymous namespace\)::|[\w.-]+\/)(?=.)/;
  let rest = name;
  while (rest.length > letters && namespace.test(rest)) rest = rest.replace(namespace, "");
  return rest;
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
