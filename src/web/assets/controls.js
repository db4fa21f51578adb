// Buttons, forms and their fields.

import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {HTMLElement | undefined} */
let lastPressed;

/**
 * A button that is busy until its action is done.
 * @param {string | Record<string, string>} attributes
 * @param {() => unknown} action
 * @param {Child[]} children
 */
export function button(attributes, action, ...children) {
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  const element = h("button", { type: "button", ...named }, ...children);
  element.addEventListener("click", ({ detail }) => {
    // The second half of a double click, on a button that the first half brought under the pointer.
    if (detail > 1 && element !== lastPressed) return;
    lastPressed = element;
    whileBusy(element, action);
  });
  return element;
}

/**
 * A row's button, whose name tells it from those of the other rows.
 * @param {string} verb
 * @param {string} name Of the row.
 * @param {() => unknown} action
 * @param {Child[]} children
 */
export function rowButton(verb, name, action, ...children) {
  return button({ class: "button small", title: verb, "aria-label": `${verb} ${name}` }, action, ...children);
}

/**
 * @param {string} name The class.
 * @param {() => unknown} submit
 * @param {Child[]} children
 */
export function form(name, submit, ...children) {
  const element = h("form", name, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(element, submit);
  });
  return element;
}

/**
 * Unlike `disabled`, this leaves the keyboard's focus where it is.
 * @param {HTMLElement} element
 * @param {() => unknown} action
 */
async function whileBusy(element, action) {
  if (element.hasAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  try {
    await action();
  } finally {
    element.removeAttribute("aria-busy");
  }
}

/**
 * @param {string} label
 * @param {Parameters<typeof h>[1] & object} [attributes]
 */
export function input(label, attributes) {
  return h("input", {
    "aria-label": label,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    ...attributes,
  });
}

/**
 * @param {string} label
 * @param {Child} control
 * @param {string} [hint]
 */
export function field(label, control, hint) {
  return h("label", "field", h("span", "label", label), control, hint && h("span", "hint", hint));
}

/**
 * @param {string} label
 * @param {string} value
 */
export function copyable(label, value) {
  const box = input(label, { readonly: true, value, onfocus: () => box.select() });
  const copy = async () => {
    box.select();
    // A page served over plain HTTP on a LAN has no `navigator.clipboard`.
    control.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (control.textContent = "Copy"), 2000);
  };
  const control = button("button primary", copy, "Copy");
  return h("div", "row copyable", box, control);
}
