// One stream on the wall, or a channel that has none.

import { fill, h } from "./dom.js";
import { sentence } from "./notice.js";
import { pill } from "./pill.js";

/** The order of tiles. A state that is not here, such as a short retry, leaves a tile where it is. */
const RANKS = new Map([
  ["live", 0],
  ["upcoming", 1],
  ["replay", 2],
  ["ended", 4],
  ["idle", 4],
  ["offline", 5],
]);
const UNRANKED = 3;

export class Tile {
  rank = UNRANKED;
  /** It has room for messages. */
  isLarge = false;
  /** The server has given up on it, and said why. */
  hasFailed = false;
  isRetrying = false;
  /** @type {string | undefined} As the wall's address names it. */
  channel;
  /** @type {string | undefined} */
  title;
  /** The timer that takes it off the wall. */
  expiry = 0;
  #name = "";
  #link;
  #subtitle = h("p", { class: "hint", dir: "auto" });
  #state = h("span", "state");
  #trouble = h("p", { class: "trouble", hidden: true });

  /**
   * @param {string} href Its chat view.
   * @param {number} hue
   * @param {import("./message-list.js").MessageList} [list] None if its messages go to the merged column.
   */
  constructor(href, hue, list) {
    this.hue = hue;
    this.list = list;
    this.#link = h("a", { href, target: "_blank", dir: "auto" });
    const head = h("header", {}, h("h2", {}, this.#link), this.#subtitle, this.#state);
    const chat = list && h("div", "message-list", list.element);
    this.element = h("section", { class: "tile", "--hue": hue }, head, this.#trouble, chat);
  }

  /** @param {string} name */
  setName(name) {
    this.#name = name;
    this.#link.textContent = name;
    this.#subtitle.textContent = this.title === name ? "" : (this.title ?? "");
    this.#link.title = this.title ?? name;
  }

  /** @param {import("../client.js").Status} status */
  setStatus({ state, code = "", message = "" }) {
    const isLimited = /^(RATE_LIMITED|QUOTA_EXCEEDED)$/.test(code);
    this.hasFailed = state === "idle" && Boolean(code);
    this.isRetrying = state === "retrying";
    this.rank = RANKS.get(state) ?? this.rank;
    this.isLarge ||= state === "live";
    fill(this.#state, pill(this.hasFailed ? "unavailable" : isLimited ? "waiting" : state));
    // It is the server that tries again, and the time would go stale.
    fill(this.#trouble, sentence(message.replace(/ Try again [^.]*\./, "")));
    this.#trouble.hidden = !message;
  }

  /** Marks a message as its own. */
  drawSource() {
    return h("bdi", { class: "source", title: this.title, "--hue": this.hue }, this.#name);
  }
}
