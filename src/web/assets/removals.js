// Marks the messages that moderators took away. The server flags what is removed already; the rest comes as events.

import { removes } from "../client.js";
import { h } from "./dom.js";
import { drawMessage } from "./message.js";

/**
 * @typedef {import("../client.js").Message} Message
 * @typedef {{ message: Message, node: HTMLElement }} Row
 */

/**
 * Draws a message, marked if the server says that it has been removed.
 * @param {Message} message
 */
export function drawMarked(message) {
  const node = drawMessage(message);
  if (node && message.deleted) mark(node, "deleted");
  return node;
}

/**
 * @param {HTMLElement} node
 * @param {string} label
 */
function mark(node, label) {
  node.classList.add("removed");
  node.querySelector(".removal")?.remove();
  node.querySelector(".body")?.append(" ", h("span", "tag removal", label));
}

/**
 * @param {Row} row
 * @param {Message} removal
 */
export function strike({ message, node }, removal) {
  if (message.cursor > removal.cursor || !removes(removal, message)) return;
  mark(node, removal.type === "ban" ? "author banned" : "deleted");
}
