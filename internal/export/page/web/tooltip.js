// The card that describes the box under the mouse, or at the keyboard's cursor.

import { byId } from "#page/dom.js";

const MARGIN_PIXELS = 8;

/** @type {HTMLElement | null} */
let described = null;

/**
 * @param {HTMLElement} target
 * @param {() => Node} describe Is called only if the target has changed.
 * @param {number} [x] Where the mouse is.
 */
export function showTooltip(target, describe, x) {
  const tooltip = byId("tooltip");
  if (target !== described) tooltip.replaceChildren(describe());
  described = target;
  tooltip.hidden = false;

  const { left, top, bottom } = target.getBoundingClientRect();
  const { offsetWidth, offsetHeight } = tooltip;
  const rightmost = document.documentElement.clientWidth - offsetWidth - MARGIN_PIXELS;
  const fitsBelow = bottom + offsetHeight + 2 * MARGIN_PIXELS < innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min((x ?? left) + MARGIN_PIXELS, rightmost))}px`;
  tooltip.style.top = `${fitsBelow ? bottom + MARGIN_PIXELS : Math.max(0, top - offsetHeight - MARGIN_PIXELS)}px`;
}

export function hideTooltip() {
  described = null;
  byId("tooltip").hidden = true;
}
