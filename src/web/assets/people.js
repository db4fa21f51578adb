// Who wrote most and who paid, in one room.

import { button } from "./controls.js";
import { isAtRest } from "./coverage.js";
import { fill, h, query } from "./dom.js";
import { eraseButton } from "./erase.js";
import { money, number, plural, time } from "./format.js";
import { getInTurn } from "./heavy.js";
import { Notice } from "./notice.js";

/**
 * @typedef {import("./api.js").Person} Person
 * @typedef {import("./api.js").Stats} Stats
 */

const RANKED = 10;

export class People {
  #lists = h("div", "stack");
  #countedAt = h("span", "hint");
  #again = h(
    "div",
    { class: "row recount", hidden: true },
    this.#countedAt,
    button("button small", () => this.#count(), "Count again"),
  );
  element = h("div", "stack people");
  #context;
  #videoId;
  #onErased;
  #onPick;
  #notice;
  #observer;

  /**
   * @param {import("./shell.js").Context} context
   * @param {string} videoId
   * @param {() => void} onErased
   * @param {(person: Person) => void} onPick
   */
  constructor(context, videoId, onErased, onPick) {
    this.#context = context;
    this.#videoId = videoId;
    this.#onErased = onErased;
    this.#onPick = onPick;
    this.#notice = new Notice(context.signal);
    this.#observer = new IntersectionObserver((entries) => {
      if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
      this.#observer.disconnect();
      this.#count();
    });
    fill(this.#lists, h("p", "hint", "Counting…"));
    fill(this.element, this.#notice.element, this.#again, this.#lists);
  }

  /** A count reads the whole room, so it waits until someone looks. */
  load() {
    this.#observer.observe(this.element);
  }

  /** @param {import("./api.js").Room} room */
  describe(room) {
    this.#again.hidden = isAtRest(room);
  }

  async #count() {
    const path = `v1/stats${query({ videoId: this.#videoId, limit: RANKED })}`;
    /** @type {Stats | undefined} */
    const stats = await this.#notice.attemptRead(() => getInTurn(this.#context.api, path));
    if (!stats) return;
    const chatters = stats.topAuthors.map((person) => this.#row(person, number(person.messages)));
    const supporters = stats.topSupporters.map((person) =>
      this.#row(person, money(person.paid).join(" + ") || plural(person.payments, "payment")),
    );
    this.#countedAt.textContent = `As of ${time(Date.now())}`;
    fill(
      this.#lists,
      ranking("Top chatters", `of ${number(stats.authors)}, by messages`, chatters, "Nobody has written."),
      ranking("Top supporters", `of ${number(stats.supporters)}, by payments`, supporters, "Nobody has paid."),
    );
  }

  /**
   * @param {Person} person
   * @param {string} figure
   */
  #row(person, figure) {
    const attributes = { class: "person", title: `Find what ${person.author} wrote` };
    const name = button(attributes, () => this.#onPick(person), h("bdi", {}, person.author));
    return h("li", {}, name, h("span", "figure", figure), eraseButton(this.#context, person, this.#onErased));
  }
}

/**
 * @param {string} title
 * @param {string} note
 * @param {HTMLElement[]} rows
 * @param {string} nobody
 */
function ranking(title, note, rows, nobody) {
  const head = h("div", "question", h("h3", "label", title), rows.length > 0 && h("span", "hint", note));
  return h("div", "ranking", head, rows.length ? h("ol", { "aria-label": title }, ...rows) : h("p", "hint", nobody));
}
