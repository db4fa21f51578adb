// Marks the messages that moderators took away. A stored message never changes: its removal is a later event.

import { removes } from "../client.js";
import { h, query } from "./dom.js";
import { drawMessage } from "./message.js";

/**
 * @typedef {import("../client.js").Message} Message
 * @typedef {{ message: Message, node: HTMLElement }} Row
 */

/** A message's removal is looked for among this many after it. */
const REACH = 10_000;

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

/**
 * Reads ahead of rows that came from the store, for as long as they are on the page.
 * @param {import("./api.js").Api} api
 * @param {Row[]} rows Of any rooms, in any order.
 */
export async function strikeRemoved(api, rows) {
  const sorted = [...rows].sort((a, b) => a.message.cursor - b.message.cursor);
  for (const videoId of new Set(rows.map(({ message }) => message.videoId))) {
    const own = sorted.filter(({ message }) => message.videoId === videoId);
    const before = own[own.length - 1].message.cursor + REACH + 1;
    for (let read = 0; ;) {
      const first = own.find(({ message, node }) => node.isConnected && message.cursor + REACH > read);
      if (!first) break;
      const after = Math.max(read, first.message.cursor);
      // The rows are still worth reading without their marks, so a failure is not worth a notice.
      /** @type {import("./api.js").Page | undefined} */
      const page = await api
        .get(`v1/messages${query({ videoId, types: "delete,ban", after, before, limit: 1000 })}`)
        .catch(() => {});
      if (!page) return;
      for (const removal of page.messages) own.forEach((row) => strike(row, removal));
      if (!page.next) break;
      read = Number(new URL(page.next, location.href).searchParams.get("after"));
    }
  }
}
