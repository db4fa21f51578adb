// The pinned message and the open poll, above the chat.

import { removes } from "../client.js";
import { fill, h, icon } from "./dom.js";
import { drawPoll, words } from "./message.js";

/** @typedef {import("../client.js").Message} Message */

export class Banners {
  #pinBox = h("div");
  #pollBox = h("div");
  element = h("div", "banners", this.#pinBox, this.#pollBox);
  /** @type {Message | undefined} */
  #pin;
  #pollCursor = 0;
  /**
   * The stream's last unpins, since history may bring the pin that one of them ends only afterwards.
   * @type {(string | undefined)[]}
   */
  #unpinned = [];

  /** @param {Message} message From the stream or from history, in any order. */
  add(message) {
    const { type, cursor, poll } = message;
    if (poll && cursor > this.#pollCursor) {
      this.#pollCursor = cursor;
      fill(this.#pollBox, !poll.closed && h("div", "banner", icon("activity"), drawPoll(poll)));
    }
    if (type === "pin" && cursor > (this.#pin?.cursor ?? 0)) {
      this.#pin = message;
      const text = h("p", { dir: "auto" }, h("strong", {}, message.author), " ", ...words(message));
      fill(
        this.#pinBox,
        h("div", { class: "banner", role: "note", "aria-label": "Pinned message" }, icon("pin"), text),
      );
    }
    if (type === "unpin") this.#unpinned = [message.targetId, ...this.#unpinned.slice(0, 20)];
    const pin = this.#pin;
    if (pin && (pin.deleted || this.#unpinned.includes(pin.id) || removes(message, pin))) fill(this.#pinBox);
  }
}
