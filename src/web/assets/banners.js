// The pinned message and the open poll, above the chat.

import { removes } from "../client.js";
import { button } from "./controls.js";
import { fill, h, icon, query } from "./dom.js";
import { drawPoll, words } from "./message.js";
import { Notice } from "./notice.js";

/** @typedef {import("../client.js").Message} Message */

const MOST_ENDINGS = 500;

export class Banners {
  #pinBox = h("div");
  #pollBox = h("div");
  #pollBody = h("div", "poll");
  #pollBanner = h("div", "banner", icon("activity"), this.#pollBody, this.#closer("Dismiss the poll", this.#pollBox));
  element = h(
    "div",
    { class: "banners", tabindex: 0, role: "group", "aria-label": "Banners" },
    this.#pinBox,
    this.#pollBox,
  );
  /** @type {Message | undefined} */
  #pin;
  /** @type {Message | undefined} */
  #poll;
  /**
   * The last unpins, deletions and bans, since history may bring the pin that one of them ends only afterwards.
   * @type {Message[]}
   */
  #endings = [];

  /**
   * Looks for those that were put up before the stream's first message.
   * @param {import("./shell.js").Context} context
   * @param {string} videoId
   * @param {number} cursor
   */
  load({ api, signal }, videoId, cursor) {
    for (const types of ["pin,unpin", "poll"]) {
      const path = `v1/messages${query({ videoId, types, before: cursor + 1, limit: 5 })}`;
      // Without these the chat is still whole, so a failure is not shown.
      new Notice(signal).attemptRead(() => api.get(path)).then((page) => page?.messages.forEach(this.add, this));
    }
  }

  /** @param {Message} message From the stream or from history, in any order. */
  add(message) {
    const { type, cursor, poll, recovered } = message;
    if (poll && cursor > (this.#poll?.cursor ?? 0)) {
      fill(this.#pollBody, drawPoll(poll));
      // One that was dismissed stays away while its votes come in.
      if (poll.closed || poll.id !== this.#poll?.poll?.id) fill(this.#pollBox, !poll.closed && this.#pollBanner);
      this.#poll = message;
    }
    const isLater = recovered ? message.timestamp > (this.#pin?.timestamp ?? "") : cursor > (this.#pin?.cursor ?? 0);
    if (type === "pin" && isLater) {
      this.#pin = message;
      const isOver = message.deleted || this.#endings.some((ending) => ends(ending, message));
      fill(this.#pinBox, !isOver && this.#drawPin(message));
    }
    if (!["unpin", "delete", "ban"].includes(type)) return;
    if (this.#endings.push(message) > MOST_ENDINGS) this.#endings.shift();
    if (this.#pin && ends(message, this.#pin)) fill(this.#pinBox);
  }

  /** @param {(message: Message) => boolean} isErased */
  dropErased(isErased) {
    if (this.#pin && isErased(this.#pin)) fill(this.#pinBox);
  }

  /** @param {Message} pin */
  #drawPin(pin) {
    const text = h("p", { dir: "auto" }, h("strong", {}, pin.author), " ", ...words(pin));
    const close = this.#closer("Dismiss the pinned message", this.#pinBox);
    return h("div", { class: "banner", role: "note", "aria-label": "Pinned message" }, icon("pin"), text, close);
  }

  /**
   * @param {string} label
   * @param {HTMLElement} box
   */
  #closer(label, box) {
    const dismiss = () => {
      fill(box);
      /** @type {HTMLElement | null | undefined} */ (this.element.parentElement?.querySelector(".scroller"))?.focus();
    };
    return button({ class: "button small plain", "aria-label": label }, dismiss, icon("close"));
  }
}

/**
 * @param {Message} ending
 * @param {Message} pin
 */
function ends(ending, pin) {
  return ending.type === "unpin" ? ending.targetId === pin.id : ending.cursor > pin.cursor && removes(ending, pin);
}
