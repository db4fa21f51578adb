// What a view is made of: its page, cards and tables, and what stands in for an empty one.

import { h, icon } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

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

/**
 * On a phone each row becomes a card, and its cells show their column's name. The last column holds actions.
 * @param {string[]} columns
 * @param {Child[][]} rows
 * @param {string[]} [keys] One for each row, by which `redraw` knows it again.
 */
export function table(columns, rows, keys = []) {
  const names = columns.map((name) => h("th", {}, name));
  const head = h("tr", {}, ...names, h("th", {}, h("span", "visually-hidden", "Actions")));
  const cell = (/** @type {Child} */ content, /** @type {number} */ index) =>
    h("td", { "data-label": index > 0 && columns[index] }, content);
  const body = rows.map((cells, index) => h("tr", { "data-key": keys[index] }, ...cells.map(cell)));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, ...body));
}
