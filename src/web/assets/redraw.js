// Brings what is drawn up to date by changing only what differs, so that selected text and the focus stay.

import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * Brings what a poll drew before up to date. If the focused control goes, the focus stays in the element.
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
export function redraw(element, ...children) {
  const focused = element.querySelector(":focus");
  patch(element, h("div", {}, ...children));
  if (!focused || focused.matches(":focus")) return;
  const name = (/** @type {Element} */ control) =>
    control.ariaLabel ?? control.getAttribute("href") ?? control.textContent;
  const controls = /** @type {NodeListOf<HTMLElement>} */ (element.querySelectorAll("a, button"));
  const replacement = [...controls].find((control) => name(control) === name(focused));
  if (!replacement) element.tabIndex = -1;
  (replacement ?? element).focus({ preventScroll: true });
}

/**
 * A child with a `data-key` is matched by it, and any other by its place.
 * @param {Element} element
 * @param {Element} model Its children are used up.
 */
function patch(element, model) {
  const drawn = [...element.childNodes];
  const keyed = new Map(drawn.map((node) => [keyOf(node), node]));
  const children = [...model.childNodes].map((node, index) => {
    const key = keyOf(node);
    const old = key === undefined ? drawn[index] : keyed.get(key);
    keyed.delete(key);
    return old && keyOf(old) === key && update(old, node) ? old : node;
  });
  const kept = new Set(children);
  for (const node of drawn) if (!kept.has(node)) node.remove();
  let next = element.firstChild;
  for (const node of children) {
    if (node === next) next = next.nextSibling;
    else element.insertBefore(node, next);
  }
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof HTMLElement ? node.dataset.key : undefined;
}

/**
 * Says whether `old` now stands for `node`.
 * @param {Node} old
 * @param {Node} node
 */
function update(old, node) {
  if (old.isEqualNode(node)) return true;
  if (!(old instanceof HTMLElement && node instanceof HTMLElement)) return false;
  // A button keeps its listener, so one that says something else is another button. One that is busy is still itself.
  if (old instanceof HTMLButtonElement) return old.ariaLabel === node.ariaLabel && old.textContent === node.textContent;
  if (old instanceof HTMLDetailsElement) node.toggleAttribute("open", old.open);
  if (!old.cloneNode().isEqualNode(node.cloneNode())) return false;
  patch(old, node);
  return true;
}
