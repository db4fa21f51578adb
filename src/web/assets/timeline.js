// A window onto a room of any size. It follows the live end, or slides through history page by page.

import { h, icon, query } from "./dom.js";
import { plural } from "./format.js";
import { drawMarked, strike } from "./removals.js";
import { button } from "./widgets.js";

/** @typedef {import("../client.js").Message} Message */

export const PAGE = 100;
const MOST_ROWS = 3 * PAGE;
const MOST_REMOVALS = 500;
/** A busy chat is drawn in batches, this many milliseconds apart. */
const DRAW_EVERY = 80;
/** The next page is fetched this many pixels before it is needed. */
const NEAR = 400;
/** A reader who scrolls to within this many messages of the newest is following again. */
const NEARLY_LIVE = 5;

export class Timeline {
  #list = h("ol", "messages");
  #earlier = button("button small earlier", () => this.#extend("before"), "Show earlier messages");
  #scroller = h(
    "div",
    { class: "scroller", tabindex: 0, role: "region", "aria-label": "Chat" },
    this.#earlier,
    this.#list,
  );
  #unseen = h("span");
  #latest = button("button primary latest", () => this.follow(), icon("down"), this.#unseen);
  element = h("div", "timeline", this.#scroller, this.#latest);

  #api;
  #videoId;
  #notice;
  #onFollow;
  /** @type {import("./removals.js").Row[]} */
  #rows = [];
  /** The window holds every cursor above `#start`, up to `#end`. */
  #start;
  #end;
  #hasEarlier;
  /** The newest cursor that the stream has given, and the last page of messages up to it. */
  #head;
  /** @type {Message[]} */
  #recent = [];
  /** @type {Message[]} */
  #removals = [];
  #isFollowing = true;
  #isLoading = false;
  /** Counts jumps, so that a page asked for before one is dropped. */
  #jumps = 0;
  #scrollTop = 0;
  #timer = 0;

  /**
   * @param {import("./api.js").Api} api
   * @param {import("../client.js").Init} init
   * @param {import("./notice.js").Notice} notice
   * @param {() => void} onFollow
   */
  constructor(api, { videoId, cursor }, notice, onFollow) {
    this.#api = api;
    this.#videoId = videoId;
    this.#notice = notice;
    this.#onFollow = onFollow;
    this.#start = this.#end = this.#head = cursor;
    this.#hasEarlier = cursor > 0;
    this.#scroller.addEventListener("scroll", () => this.#onScroll());
    const resized = new ResizeObserver(() => this.#isFollowing && this.#scrollTo(this.#scroller.scrollHeight));
    resized.observe(this.#scroller);
    resized.observe(this.#list);
    this.#showButtons();
  }

  /** @param {Message} message From the stream. */
  add(message) {
    this.#head = message.cursor;
    if (this.#recent.push(message) > PAGE) this.#recent.shift();
    this.#noteRemoval(message);
    if (this.#timer) return;
    this.#timer = setTimeout(() => {
      this.#timer = 0;
      // The reader may have scrolled away since the last scroll event.
      this.#onScroll();
      if (this.#isFollowing) this.#drawRecent();
      this.#showButtons();
    }, DRAW_EVERY);
  }

  follow() {
    this.#jumps++;
    if (this.#latest.matches(":focus")) this.#scroller.focus();
    this.#isFollowing = true;
    this.#drawRecent();
    this.#showButtons();
    this.#onFollow();
  }

  /** @param {number} cursor */
  async jumpTo(cursor) {
    const [jump, after] = [++this.#jumps, Math.max(0, cursor - PAGE / 2)];
    const page = await this.#fetch({ after });
    if (!page?.messages.length || jump !== this.#jumps) return;
    this.#isFollowing = false;
    this.#restart(page.messages[0].cursor - 1);
    this.#append(page.messages);
    this.#showButtons();
    const node = this.#rows.find(({ message }) => message.cursor >= cursor)?.node;
    node?.classList.add("target");
    this.#scrollTo((node?.offsetTop ?? 0) - this.#scroller.clientHeight / 3);
  }

  #drawRecent() {
    const fresh = this.#recent.filter(({ cursor }) => cursor > this.#end);
    if (fresh[0]?.cursor > this.#end + 1) this.#restart(fresh[0].cursor - 1);
    this.#append(fresh);
    this.#dropOldest(PAGE);
    this.#scrollTo(this.#scroller.scrollHeight);
  }

  /** @param {number} cursor */
  #restart(cursor) {
    this.#list.replaceChildren();
    this.#rows = [];
    this.#start = this.#end = cursor;
    this.#hasEarlier = cursor > 0;
  }

  /** @param {Message[]} messages */
  #append(messages) {
    const rows = this.#draw(messages);
    this.#rows.push(...rows);
    this.#list.append(...rows.map(({ node }) => node));
    this.#end = messages.at(-1)?.cursor ?? this.#end;
    this.#dropReplaced();
  }

  #dropReplaced() {
    const latest = new Map(
      this.#rows.flatMap(({ message }) => (message.replaces ? [[message.id, message.cursor]] : [])),
    );
    this.#rows = this.#rows.filter(({ message, node }) => {
      const isReplaced = message.cursor < (latest.get(message.id) ?? 0);
      if (isReplaced) node.remove();
      return !isReplaced;
    });
  }

  /** @param {Message[]} messages */
  #draw(messages) {
    return messages.flatMap((message) => {
      const node = drawMarked(message);
      if (!node) return [];
      for (const removal of this.#removals) strike({ message, node }, removal);
      return [{ message, node }];
    });
  }

  /** @param {Message} message */
  #noteRemoval(message) {
    if (message.type !== "delete" && message.type !== "ban") return;
    if (this.#removals.push(message) > MOST_REMOVALS) this.#removals.shift();
    for (const row of this.#rows) strike(row, message);
  }

  /** @param {number} keep */
  #dropOldest(keep) {
    for (const { message, node } of this.#rows.splice(0, this.#rows.length - keep)) {
      node.remove();
      this.#start = message.cursor;
      this.#hasEarlier = true;
    }
  }

  /** @param {"before" | "after"} side */
  async #extend(side) {
    if (this.#isLoading) return;
    this.#isLoading = true;
    if (side === "before") this.#isFollowing = false;
    const [jump, start, end] = [this.#jumps, this.#start, this.#end];
    const isRecent = side === "after" && this.#recent[0]?.cursor <= end + 1;
    const page = isRecent
      ? { messages: this.#recent.filter(({ cursor }) => cursor > end), next: null }
      : await this.#fetch(side === "before" ? { before: start + 1 } : { after: end });
    this.#isLoading = false;
    if (!page || jump !== this.#jumps || start !== this.#start || end !== this.#end) return;

    // Two, since the page may bring a replacement for the last row.
    const edge = side === "before" ? this.#rows.slice(0, 1) : this.#rows.slice(-2);
    const anchors = edge.map(({ node }) => ({ node, offset: node.offsetTop - this.#scroller.scrollTop }));
    if (side === "after") {
      this.#append(page.messages);
      this.#dropOldest(MOST_ROWS);
    } else {
      const rows = this.#draw(page.messages);
      this.#rows.unshift(...rows);
      this.#list.prepend(...rows.map(({ node }) => node));
      this.#dropReplaced();
      this.#start = (page.messages[0]?.cursor ?? 1) - 1;
      this.#hasEarlier = page.next !== null;
      const dropped = this.#rows.splice(MOST_ROWS);
      for (const { node } of dropped) node.remove();
      if (dropped.length) this.#end = dropped[0].message.cursor - 1;
    }
    this.#showButtons();
    const anchor = anchors.find(({ node }) => node.isConnected);
    if (anchor) this.#scrollTo(anchor.node.offsetTop - anchor.offset);
  }

  /** @param {{ before?: number, after?: number }} from */
  async #fetch(from) {
    /** @type {import("./api.js").Page | undefined} */
    const page = await this.#notice.attempt(() =>
      this.#api.get(`v1/messages${query({ videoId: this.#videoId, limit: PAGE, ...from })}`),
    );
    page?.messages.forEach((message) => this.#noteRemoval(message));
    return page;
  }

  #onScroll() {
    const moved = this.#scroller.scrollTop - this.#scrollTop;
    this.#scrollTop += moved;
    const isAtBottom = this.#below < 4;
    if (moved < 0 && !isAtBottom) {
      this.#isFollowing = false;
      this.#showButtons();
      if (this.#hasEarlier && this.#scrollTop < NEAR) this.#extend("before");
    } else if (moved > 0 && !this.#isFollowing && this.#below < NEAR) {
      if (this.#head - this.#end > NEARLY_LIVE) this.#extend("after");
      else if (isAtBottom) this.follow();
    }
  }

  get #below() {
    return this.#scroller.scrollHeight - this.#scroller.scrollTop - this.#scroller.clientHeight;
  }

  /** @param {number} top */
  #scrollTo(top) {
    this.#scroller.scrollTop = top;
    this.#scrollTop = this.#scroller.scrollTop;
  }

  #showButtons() {
    const unseen = this.#head - this.#end;
    this.#earlier.hidden = !this.#hasEarlier;
    this.#latest.hidden = this.#isFollowing;
    this.#unseen.textContent = unseen > 0 ? plural(unseen, "newer message") : "Jump to latest";
  }
}
