// A list of the latest messages, which never grows past its size.

import { h } from "./dom.js";
import { drawMessage } from "./message.js";

/** @typedef {import("../client.js").Message} Message */

export class MessageList {
  element = h("ol", "messages");
  /** @type {Map<HTMLElement, Message>} Oldest first. */
  #rows = new Map();
  #size;

  /** @param {number} size */
  constructor(size) {
    this.#size = size;
  }

  /**
   * @param {Message} message
   * @param {HTMLElement} [source] Says which chat it is from.
   */
  add(message, source) {
    const row = drawMessage(message);
    if (!row) return;
    if (message.replaces) this.takeOff(({ id, videoId }) => id === message.id && videoId === message.videoId);
    if (source) (row.querySelector(".head, .text") ?? row).prepend(source);
    this.#rows.set(row, message);
    this.element.append(row);
    this.#trim();
  }

  /** @param {number} size */
  resize(size) {
    this.#size = size;
    this.#trim();
  }

  #trim() {
    for (const row of this.#rows.keys()) {
      if (this.#rows.size <= this.#size) return;
      this.#remove(row);
    }
  }

  /** @param {string} videoId */
  hasRoom(videoId) {
    return [...this.#rows.values()].some((message) => message.videoId === videoId);
  }

  /** @param {(message: Message) => boolean} isGone */
  takeOff(isGone) {
    for (const [row, message] of this.#rows) if (isGone(message)) this.#remove(row);
  }

  /** @param {HTMLElement} row */
  #remove(row) {
    this.#rows.delete(row);
    row.remove();
  }
}
