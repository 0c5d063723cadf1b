// Draws the flame graph, a row at a time as it is scrolled, and follows the mouse and the keys.

import { pathOf, sizeOf } from "#page/boxes.js";
import { byId, cssPercent, make } from "#page/dom.js";
import { describeBox } from "#page/frame.js";
import { paintBox } from "#page/paint.js";
import { hideTooltip, showTooltip } from "#page/tooltip.js";

/** @import { Box } from "#page/boxes.js" */
/** @import { Scene } from "#page/scene.js" */
/** @import { Navigate } from "#page/state.js" */

/**
 * @typedef {object} Placed A box on the screen. Left and width are shares of the graph's width.
 * @property {Box} box
 * @property {number} depth
 * @property {number} left
 * @property {number} width
 * @property {HTMLElement} element
 */

/** As --row in flame.css. */
const ROW_PIXELS = 20;
const NARROWEST_PIXELS = 3;
const ROWS_AHEAD = 4;

export class Flame {
  #pane = byId("flame");
  /** @type {Placed[][]} */
  #rows = [];
  /** @type {WeakMap<Element, Placed>} */
  #placed = new WeakMap();
  /** @type {Placed | undefined} The box that the arrow keys move from. */
  #cursor;
  #scene;
  #navigate;
  #drawnWidth = 0;

  /**
   * @param {Scene} scene
   * @param {Navigate} navigate
   */
  constructor(scene, navigate) {
    this.#scene = scene;
    this.#navigate = navigate;
    const pane = this.#pane;
    pane.onscroll = () => this.#drawDownTo(pane.scrollTop);
    pane.onclick = (event) => this.#zoomTo(this.#under(event)?.box);
    pane.onmousemove = (event) => this.#describe(this.#under(event), event.clientX);
    pane.onmouseleave = hideTooltip;
    pane.onblur = hideTooltip;
    pane.onkeydown = (event) => this.#press(event);
    new ResizeObserver(() => {
      if (pane.clientWidth !== this.#drawnWidth) this.show(this.#scene);
      this.#drawDownTo(pane.scrollTop);
    }).observe(pane);
  }

  /** @param {Scene} scene */
  show(scene) {
    const pane = this.#pane;
    const { scrollTop, clientHeight } = pane;
    this.#scene = scene;
    this.#drawnWidth = pane.clientWidth;
    this.#rows = [];
    hideTooltip();
    pane.classList.toggle("inverted", scene.boxes.inverted);
    pane.classList.toggle("searching", scene.matches !== null);
    pane.replaceChildren();
    if (sizeOf(scene.boxes.top) === 0) {
      const why = scene.costs.sampleCount === 0 ? "No sample matches this selection." : "These samples weigh nothing.";
      pane.append(make("p", { className: "empty" }, why));
      return;
    }

    const path = [];
    for (let box = /** @type {Box | null} */ (scene.zoomed); box; box = box.parent) path.push(box);
    for (const box of path.reverse()) {
      const placed = this.#place(box, 0, 1);
      placed.element.classList.toggle("above", box !== scene.zoomed);
      this.#addRow([placed], []);
    }
    this.#moveCursor(this.#rows[path.length - 1][0]);

    // The box stays where it was clicked, unless that leaves too little room for what is below it.
    const zoomedTop = (path.length - 1) * ROW_PIXELS;
    const staysPut = zoomedTop >= scrollTop && zoomedTop < scrollTop + clientHeight / 2;
    const top = staysPut ? scrollTop : Math.max(0, zoomedTop - 3 * ROW_PIXELS);
    this.#drawDownTo(top);
    pane.scrollTop = top;
  }

  /**
   * Adds the rows that are in view at a scroll position, and a few more to scroll to.
   * @param {number} scrollTop
   */
  #drawDownTo(scrollTop) {
    const wanted = (scrollTop + this.#pane.clientHeight) / ROW_PIXELS + ROWS_AHEAD;
    while (this.#rows.length < wanted && this.#rows.at(-1)?.length) this.#addChildren();
  }

  #addChildren() {
    const { boxes, zoomed } = this.#scene;
    const narrowest = NARROWEST_PIXELS / this.#drawnWidth;
    const row = [];
    const fillers = [];
    for (const parent of this.#rows[this.#rows.length - 1]) {
      let { left } = parent;
      let rest = 0;
      for (const box of boxes.childrenOf(parent.box)) {
        const width = sizeOf(box) / sizeOf(zoomed);
        if (width < narrowest) {
          rest += width;
          continue;
        }
        row.push(this.#place(box, left, width));
        left += width;
      }
      // Left blank, the boxes that are too narrow would look like their parent's own time.
      if (rest >= narrowest) fillers.push(position(make("div", { className: "box narrow" }), left, rest));
    }
    this.#addRow(row, fillers);
  }

  /**
   * @param {Box} box
   * @param {number} left
   * @param {number} width
   * @returns {Placed}
   */
  #place(box, left, width) {
    const element = position(paintBox(this.#scene, box, width * this.#drawnWidth), left, width);
    const placed = { box, depth: this.#rows.length, left, width, element };
    element.role = "treeitem";
    element.ariaLevel = String(placed.depth + 1);
    this.#placed.set(element, placed);
    return placed;
  }

  /**
   * @param {Placed[]} row
   * @param {HTMLElement[]} fillers
   */
  #addRow(row, fillers) {
    this.#rows.push(row);
    this.#pane.append(make("div", { className: "row" }, ...row.map((placed) => placed.element), ...fillers));
  }

  /** @param {MouseEvent} event */
  #under({ target }) {
    const element = target instanceof Element ? target.closest(".box") : null;
    return element ? this.#placed.get(element) : undefined;
  }

  /** @param {Box | null | undefined} box */
  #zoomTo(box) {
    if (box) this.#navigate({ zoom: pathOf(box), chosen: box.function });
  }

  /**
   * @param {Placed | undefined} placed
   * @param {number} [x]
   */
  #describe(placed, x) {
    if (placed) showTooltip(placed.element, () => describeBox(this.#scene, placed.box), x);
    else hideTooltip();
  }

  /** @param {Placed} placed */
  #moveCursor(placed) {
    this.#cursor?.element.removeAttribute("id");
    this.#cursor = placed;
    placed.element.id = "cursor";
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (!this.#cursor || this.#rows.length === 0 || event.altKey || event.ctrlKey || event.metaKey) return;
    const { box, depth } = this.#cursor;
    const row = this.#rows[depth];
    const column = row.indexOf(this.#cursor);
    this.#drawDownTo(depth * ROW_PIXELS);
    switch (event.key) {
      case "ArrowUp":
        this.#stepTo(this.#rows[depth - 1]?.find((above) => above.box === box.parent));
        break;
      case "ArrowDown":
        this.#stepTo(this.#rows[depth + 1]?.find((below) => below.box.parent === box));
        break;
      case "ArrowLeft":
        this.#stepTo(row[column - 1]);
        break;
      case "ArrowRight":
        this.#stepTo(row[column + 1]);
        break;
      case "Enter":
      case " ":
        this.#zoomTo(box);
        break;
      case "Escape":
        this.#zoomTo(this.#scene.boxes.top);
        break;
      default:
        return;
    }
    event.preventDefault();
  }

  /** @param {Placed | undefined} placed */
  #stepTo(placed) {
    if (!placed) return;
    this.#moveCursor(placed);
    placed.element.scrollIntoView({ block: "nearest" });
    this.#describe(placed);
  }
}

/**
 * @param {HTMLElement} element
 * @param {number} left
 * @param {number} width
 */
function position(element, left, width) {
  element.style.left = cssPercent(left);
  element.style.width = cssPercent(width);
  return element;
}
