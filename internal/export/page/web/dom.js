// All of the page is built with these. They make text nodes of strings, so a name is never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * Returns an element of page.html.
 * @template {HTMLElement} [Type=HTMLElement]
 * @param {string} id
 * @param {new () => Type} [type]
 * @returns {Type}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`the page lacks #${id}`);
  return /** @type {Type} */ (element);
}

/**
 * Replaces an element's children. If the keyboard's focus was in there, it passes to the new child
 * with the same id, or else to the element itself.
 * @param {HTMLElement} element
 * @param {(Node | string)[]} children
 */
export function refill(element, ...children) {
  const focused = document.activeElement;
  const hadFocus = focused !== null && element.contains(focused);
  element.replaceChildren(...children);
  if (hadFocus) (document.getElementById(focused.id) ?? element).focus({ preventScroll: true });
}

/** @param {number} share From 0 to 1. */
export const cssPercent = (share) => `${100 * share}%`;
