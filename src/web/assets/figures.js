// Numbers on display.

import { h } from "./dom.js";
import { money } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */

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
