// Small parts that several views share.

import { h, icon } from "./dom.js";
import { money } from "./format.js";
import { patch } from "./patch.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {Record<string, [label: string, tone: string]>} */
const STATES = {
  connecting: ["Connecting", "quiet"],
  degraded: ["Degraded", "warn"],
  disabled: ["Disabled", "bad"],
  done: ["Done", "quiet"],
  ended: ["Ended", "quiet"],
  idle: ["Idle", "quiet"],
  live: ["Live", "good"],
  offline: ["Offline", "quiet"],
  ok: ["OK", "good"],
  paused: ["Paused", "bad"],
  queued: ["Queued", "warn"],
  reconnecting: ["Reconnecting", "warn"],
  recording: ["Recording", "good"],
  replay: ["Reading replay", "busy"],
  retrying: ["Retrying", "warn"],
  unavailable: ["Unavailable", "bad"],
  upcoming: ["Upcoming", "busy"],
  waiting: ["Waiting", "busy"],
};

/** @param {string} state Of a room, a follow, an output or a connection. */
export function pill(state) {
  const [label, tone] = STATES[state] ?? [state, "quiet"];
  return h("span", `pill ${tone}`, label);
}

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
export function tool(verb, name, action, ...children) {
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
 * @param {string} title
 * @param {Child} lead
 * @param {Child[]} children
 */
export function page(title, lead, ...children) {
  document.title = `${title} · chatspool`;
  return h("div", "page", h("header", {}, h("h1", {}, title), h("p", "lead", lead)), ...children);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function card(title, ...children) {
  return h("section", "card", h("h2", {}, title), ...children);
}

/**
 * @param {import("./dom.js").IconName} picture
 * @param {string} title
 * @param {Child} text
 * @param {Child[]} actions
 */
export function empty(picture, title, text, ...actions) {
  return h("div", "empty", icon(picture), h("h2", {}, title), h("p", {}, text), h("div", "actions", ...actions));
}

/** @param {[label: string, value: Child, note?: Child][]} entries */
export function figures(...entries) {
  const figure = (/** @type {typeof entries[0]} */ [label, value, note]) =>
    h("div", {}, h("dt", {}, label), h("dd", {}, value), note && h("dd", "hint", note));
  return h("dl", "figures", ...entries.map(figure));
}

/** @param {Record<string, number>} paid Millionths by currency. */
export function paidSums(paid) {
  const sums = money(paid).map((sum) => h("span", "sum", sum));
  return sums.length > 0 && h("div", "sums", h("span", "label", "Paid"), ...sums);
}

/**
 * On a phone each row becomes a card, and its cells show their column's name. The last column holds actions.
 * @param {string[]} columns
 * @param {Child[][]} rows
 * @param {string[]} [keys] One for each row, by which `redraw` knows it again.
 */
export function table(columns, rows, keys = []) {
  const names = columns.map((name) => h("th", {}, name));
  const head = h("tr", {}, ...names, h("th", {}, h("span", "unseen", "Actions")));
  const cell = (/** @type {Child} */ content, /** @type {number} */ index) =>
    h("td", { "data-label": index > 0 && columns[index] }, content);
  const body = rows.map((cells, index) => h("tr", { "data-key": keys[index] }, ...cells.map(cell)));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, ...body));
}

/**
 * @param {string} label
 * @param {number} share
 */
export function meter(label, share) {
  const shown = Math.min(share, 1);
  return h("div", {
    class: "meter",
    role: "meter",
    "aria-label": label,
    "aria-valuenow": Math.round(shown * 100),
    "--share": shown,
  });
}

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
  const heir = [...controls].find((control) => name(control) === name(focused));
  if (!heir) element.tabIndex = -1;
  (heir ?? element).focus({ preventScroll: true });
}

/**
 * Resolves to the label of the choice made, or to "" for Cancel.
 * @param {string} title
 * @param {string | Node} text
 * @param {string[]} choices
 * @param {"danger" | "primary"} tone
 * @returns {Promise<string>}
 */
export function ask(title, text, choices, tone) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), h("div", "explanation", text));
  const choice = (/** @type {string} */ label) => button(`button ${tone}`, () => dialog.close(label), label);
  const actions = h(
    "div",
    "actions",
    button("button", () => dialog.close(), choices.length ? "Cancel" : "Close"),
    ...choices.map(choice),
  );
  dialog.append(actions);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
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
