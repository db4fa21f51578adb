// Searches one room, a channel's or all of them. It asks only on submit, as each search is a `heavy` request.

import { remember } from "./address.js";
import { placeOf } from "./api.js";
import { button, form, input } from "./controls.js";
import { h, icon, query } from "./dom.js";
import { eraseButton } from "./erase.js";
import { number, plural } from "./format.js";
import { getInTurn } from "./heavy.js";
import { Notice } from "./notice.js";
import { redraw } from "./redraw.js";
import { Results } from "./search-results.js";

/**
 * @typedef {import("./shell.js").Context} Context
 * @typedef {{ videoId: string, jumpTo: (cursor: number) => void, onErased: () => void }} Room
 */

const RESULTS = 50;
const MOST_IN_PAGE = 1000;
/** A page can be short or empty, and still have a next. */
const MOST_REQUESTS = 4;
const MOST_PEOPLE = 3;
const KINDS = { "All types": "", Paid: "superchat,sticker,jewels", Members: "membership,milestone,gift", Gaps: "gap" };

export class Search {
  #tally = h("p", { class: "hint", role: "status" });
  #warning = h("p", { class: "trouble", hidden: true });
  #authors = h("div", { class: "chips", hidden: true });
  #more = button("button small earlier", () => this.#read(this.#results.count + RESULTS), "Show older results");
  #context;
  #room;
  #notice;
  #text;
  #author;
  #types;
  #results;
  /** The id of the one person whom the author's field stands for, until it is changed. */
  #person;
  /** The API's parameters for the search that is shown. It is empty if there is none. */
  #filter = "";
  /** @type {ReturnType<typeof placeOf> | null | undefined} Where the next page starts. It is null after the last. */
  #before;
  /** @type {number | undefined} */
  #total;
  #missing = "";
  #hasFailed = false;

  /**
   * @param {Context} context
   * @param {Room} [room]
   */
  constructor(context, room) {
    const { params, signal } = context;
    this.#context = context;
    this.#room = room;
    this.#notice = new Notice(signal);
    this.#person = params.get("person") ?? "";
    this.#results = new Results(context.api, room?.jumpTo, this.#more);
    const words = { type: "search", placeholder: "Words to find", value: params.get("q") ?? "", autofocus: !room };
    this.#text = input("Words to find", words);
    const oninput = () => (this.#person = "");
    this.#author = input("Author", { placeholder: "Part of a name", value: params.get("author") ?? "", oninput });
    const option = (/** @type {[string, string]} */ [label, value]) =>
      h("option", { value, selected: value === params.get("types") }, label);
    const submit = () => this.#submit();
    const kinds = Object.entries(KINDS).map(option);
    this.#types = h("select", { "aria-label": "Type of message", onchange: submit }, ...kinds);

    const go = h("button", { class: "button primary", "aria-label": "Search" }, icon("search"));
    const rows = [h("div", "row", this.#text, go), h("div", "row", this.#author, this.#types)];
    // A new search takes over from one that is waiting.
    const filters = form("filters", () => void submit(), ...rows);
    const parts = [this.#notice.element, this.#tally, this.#warning, this.#authors, this.#results.element];
    this.element = h("div", "stack search", filters, ...parts);
    this.#start(Number(params.get("shown"))).then(() => this.#results.returnTo(params.get("hit")));
  }

  /** @param {import("./api.js").Person} person */
  findPerson({ author, authorId }) {
    this.#text.value = "";
    this.#types.value = "";
    this.#author.value = author;
    this.#person = authorId ?? author;
    this.#submit();
    if (!document.activeElement?.checkVisibility()) this.#results.element.focus();
  }

  /** Runs the search that is shown again, and shows as much of it. */
  async repeat() {
    if (!this.#filter) return;
    const { scrollTop } = this.#results.element;
    this.#before = undefined;
    this.#total = undefined;
    await this.#read(Math.max(RESULTS, this.#results.count));
    this.#results.element.scrollTop = scrollTop;
  }

  /** @param {string} missing What the room lacks, if anything. */
  warn(missing) {
    this.#missing = missing;
    this.#describe();
  }

  #submit() {
    const fields = { q: this.#text.value.trim(), author: this.#author.value.trim(), types: this.#types.value };
    remember({ ...fields, person: this.#person, shown: undefined, hit: undefined });
    return this.#start(0);
  }

  /** @param {number} shown How many results the address says were shown. */
  async #start(shown) {
    const name = this.#author.value.trim();
    const author = this.#person || (/^UC[\w-]{22}$/.test(name) ? name : "");
    const filter = new URLSearchParams(query({ author, authorHas: author ? "" : name, types: this.#types.value }));
    for (const [word, phrase] of this.#text.value.matchAll(/["“]([^"”]+)["”]|\S+/g))
      filter.append("has", phrase ?? word);
    this.#filter = String(filter);
    this.#before = undefined;
    this.#total = undefined;
    this.#hasFailed = false;
    this.#notice.cancel();
    this.#results.clear();
    this.#describe();
    if (this.#filter) await this.#read(shown > RESULTS ? shown : RESULTS);
  }

  /** @param {number} wanted How many results to show in all. */
  async #read(wanted) {
    const { api, params } = this.#context;
    const scope = this.#room ? { videoId: this.#room.videoId } : { channel: params.get("channel") };
    const get = (/** @type {string} */ route, /** @type {Parameters<typeof query>[0]} */ more) => {
      const path = `v1/${route}${query({ ...scope, ...more })}&${this.#filter}`;
      return this.#notice.attemptRead(() => getInTurn(api, path));
    };
    const wantsGaps = new URLSearchParams(this.#filter).get("types") === "gap";
    for (let request = 0; request < MOST_REQUESTS && this.#before !== null; request++) {
      const isFirst = this.#before === undefined;
      const lacking = wanted - (isFirst ? 0 : this.#results.count);
      if (lacking <= 0) break;
      const limit = Math.min(MOST_IN_PAGE, Math.max(RESULTS, Math.floor(lacking)));
      /** @type {import("./api.js").Page | undefined} */
      const page = await get("messages", { order: "time", ...this.#before, limit });
      this.#hasFailed = !page && !this.#notice.element.hidden;
      if (!page) return this.#describe();
      if (isFirst) this.#results.clear();
      // The server lets gaps through every filter of types.
      const found = page.messages.filter(({ type }) => type !== "gap" || wantsGaps);
      this.#before = page.next ? placeOf(page.next) : null;
      this.#results.append(found.reverse());
      if (this.#results.count > RESULTS) remember({ shown: this.#results.count });
      this.#describe();
    }
    if (!this.#before || this.#total !== undefined || !(this.#room ?? scope.channel)) return;
    const stats = await get("stats", { limit: 1 });
    if (!stats) return;
    this.#total = wantsGaps ? stats.gaps : stats.messages;
    this.#describe();
  }

  #describe() {
    const tally = this.#tallyText();
    if (this.#tally.textContent !== tally) this.#tally.textContent = tally;
    this.#warning.hidden = !this.#filter || !this.#missing;
    // The room's own notice has the details.
    redraw(this.#warning, this.#missing.replace(/(?<=\.) [A-Z].*/, ""));
    if (!this.#before && this.#more.matches(":focus")) this.#results.element.focus({ preventScroll: true });
    this.#more.hidden = !this.#before;
    this.element.classList.toggle("has-query", Boolean(this.#filter));

    const people = /author/.test(this.#filter) ? [...this.#results.people.values()] : [];
    const onErased = this.#room?.onErased ?? (() => this.repeat());
    const chips = people.flatMap((person) => {
      const erase = eraseButton(this.#context, person, onErased);
      return erase
        ? [h("span", { class: "person-filter", "data-key": person.authorId ?? "" }, h("bdi", {}, person.author), erase)]
        : [];
    });
    this.#authors.hidden = !chips.length || chips.length > MOST_PEOPLE;
    redraw(this.#authors, ...(this.#authors.hidden ? [] : chips));
  }

  #tallyText() {
    const { count } = this.#results;
    if (!this.#filter) return "Finds messages with all the words, in any order. Put a phrase in quotes.";
    if (this.#before === undefined && !count) return this.#hasFailed ? "" : "Searching…";
    if (!this.#before) {
      if (count) return `${plural(count, "result")}, newest first`;
      return this.#room && !this.#missing ? "Nothing matches." : "Nothing matches in what is stored.";
    }
    if (!count) return "Nothing matches in the newest rooms. Older ones have not been searched yet.";
    const total = this.#total ?? 0;
    return total > count
      ? `The newest ${number(count)} of ${plural(total, "result")}`
      : `The newest ${plural(count, "result")} so far`;
  }
}
