// The list of what a search has found, newest first.

import { remember } from "./address.js";
import { fill, h, query } from "./dom.js";
import { date, time } from "./format.js";
import { drawMarked } from "./removals.js";

/** @typedef {import("../client.js").Message} Message */

export class Results {
  #list = h("ol", "messages");
  element = h("div", { class: "results", tabindex: -1 });
  count = 0;
  /** @type {Map<string, import("./api.js").Person>} The authors, by id. */
  people = new Map();
  /** Of the messages whose replacement is in the list. */
  #replaced = new Set();
  #lastVideo = "";
  /** @type {Map<string, Promise<Partial<import("./api.js").Room>>>} */
  #rooms = new Map();
  #api;
  #jumpTo;

  /**
   * @param {import("./api.js").Api} api
   * @param {((cursor: number) => void) | undefined} jumpTo For the results of one room, which is open beside them.
   * @param {HTMLElement} footer
   */
  constructor(api, jumpTo, footer) {
    this.#api = api;
    this.#jumpTo = jumpTo;
    fill(this.element, this.#list, footer);
  }

  clear() {
    fill(this.#list);
    this.count = 0;
    this.people.clear();
    this.#replaced.clear();
    this.#lastVideo = "";
  }

  /** @param {Message[]} messages */
  append(messages) {
    for (const message of messages) {
      const { videoId, id, author, authorId } = message;
      if (this.#replaced.has(`${videoId} ${id}`)) continue;
      if (message.replaces) this.#replaced.add(`${videoId} ${id}`);
      if (authorId && !this.people.has(authorId)) this.people.set(authorId, { author, authorId });
      if (!this.#jumpTo && videoId !== this.#lastVideo) this.#list.append(this.#source(message));
      this.#lastVideo = videoId;
      this.#list.append(this.#result(message));
      this.count++;
    }
  }

  /** @param {string | null} hit The result that the reader left by. */
  returnTo(hit) {
    const link = [...this.#list.querySelectorAll("a")].find(({ dataset }) => dataset.hit === hit);
    link?.scrollIntoView({ block: "center" });
    if (!this.#jumpTo) link?.focus({ preventScroll: true });
  }

  /** @param {Message} message The first of a room's results. The video's id stands in until its title is known. */
  #source({ videoId, timestamp }) {
    const link = h("a", { href: query({ videoId }), dir: "auto" }, videoId);
    const note = h("span", "hint", date(timestamp));
    const about = this.#rooms.get(videoId) ?? this.#api.get(`v1/rooms/${videoId}`).catch(() => ({}));
    this.#rooms.set(videoId, about);
    about.then(({ title, coverage }) => {
      link.textContent = title ?? videoId;
      if (coverage === "partial") note.append(" · stored in part");
    });
    return h("li", "source", link, " ", note);
  }

  /** @param {Message} message */
  #result(message) {
    const { videoId, cursor, timestamp } = message;
    const node = drawMarked(message) ?? h("li", "message note", h("div", "text", message.message || message.type));
    const hit = `${videoId}:${cursor}`;
    const href = query({ videoId, at: cursor });
    const link = h("a", { class: "time", href, title: "Show in the chat", "data-hit": hit }, time(timestamp));
    link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      remember({ hit });
      if (!this.#jumpTo) return;
      event.preventDefault();
      this.#jumpTo(cursor);
    });
    node.querySelector(".time")?.remove();
    node.append(link);
    return node;
  }
}
