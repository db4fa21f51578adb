// A window onto a room of any size. It follows the live end, or slides through history page by page.
// A repair stores messages out of turn, so a room that has recovered ones is read by time, from the server alone.

import { button } from "./controls.js";
import { fill, h, icon, query } from "./dom.js";
import { plural } from "./format.js";
import { drawMarked, strike } from "./removals.js";

/** @typedef {import("../client.js").Message} Message */

export const PAGE = 100;
const MOST_ROWS = 3 * PAGE;
const MOST_REMOVALS = 500;
/** A busy chat is drawn in batches, this many milliseconds apart. */
const DRAW_EVERY = 80;
/** A room that is read by time is fetched again this often while it grows. */
const FETCH_EVERY = 2000;
/** The next page is fetched this many pixels before it is needed. */
const NEAR = 400;
/** A reader who scrolls to within this many messages of the newest is following again. */
const NEARLY_LIVE = 5;

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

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
  /** The cursors of the window's first and last message. */
  #first;
  #last;
  #hasEarlier;
  #isByTime = false;
  /** Known only while the room is read by time. */
  #hasLater = false;
  /** The message that was jumped to, and whether it has yet to be shown. */
  #target = 0;
  #isJumping = false;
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
  /** Where the window's upper edge is on the screen. */
  #screenTop = 0;
  #timer = 0;

  /**
   * @param {import("./api.js").Api} api
   * @param {{ videoId: string, cursor: number }} start
   * @param {import("./notice.js").Notice} notice
   * @param {() => void} onFollow
   */
  constructor(api, { videoId, cursor }, notice, onFollow) {
    this.#api = api;
    this.#videoId = videoId;
    this.#notice = notice;
    this.#onFollow = onFollow;
    this.#head = cursor;
    this.#first = cursor + 1;
    this.#last = cursor;
    this.#hasEarlier = cursor > 0;
    this.#scroller.addEventListener("scroll", () => this.#onScroll());
    const resized = new ResizeObserver(() => this.#onResize());
    resized.observe(this.#scroller);
    resized.observe(this.#list);
    this.#showButtons();
  }

  get isFollowing() {
    return this.#isFollowing;
  }

  focus() {
    this.#scroller.focus();
  }

  /** @param {Message} message From the stream. */
  add(message) {
    this.#head = message.cursor;
    if (this.#recent.push(message) > PAGE) this.#recent.shift();
    this.#noteRemoval(message);
    if (this.#turnsToTime([message])) this.refresh();
    if (this.#timer) return;
    const draw = () => {
      this.#timer = 0;
      // The reader may have scrolled away since the last scroll event.
      this.#onScroll();
      if (this.#isFollowing) this.#drawEnd();
      else this.#hasLater = true;
      this.#showButtons();
    };
    this.#timer = setTimeout(draw, this.#isByTime ? FETCH_EVERY : DRAW_EVERY);
  }

  follow() {
    this.#jumps++;
    if (this.#latest.matches(":focus")) this.focus();
    this.#isFollowing = true;
    this.#isJumping = false;
    this.#drawEnd();
    this.#showButtons();
    this.#onFollow();
  }

  /** @param {number} cursor */
  async jumpTo(cursor) {
    this.#target = cursor;
    this.#isJumping = true;
    if (!(await this.#drawAround(cursor))) return;
    const row = this.#rowAt(cursor);
    row?.node.classList.add("target");
    this.#scrollTo((row?.node.offsetTop ?? 0) - this.#scroller.clientHeight / 3);
  }

  /**
   * @param {(message: Message) => boolean} isErased It knows of the newest messages, so history is read again.
   * @param {Message[]} recent The stream's last page, as it is now.
   */
  dropErased(isErased, recent) {
    this.#recent = [...recent];
    if (this.#isByTime || !this.#isFollowing) return void this.#redraw();
    for (const { message, node } of this.#rows) if (isErased(message)) node.remove();
    this.#rows = this.#rows.filter(({ message }) => !isErased(message));
  }

  /** Takes in what a repair has added among the messages in view. */
  async refresh() {
    if (this.#isByTime) await this.#redraw();
  }

  /** Reads the messages in view again, and keeps the reader's place. */
  async #redraw() {
    if (this.#isJumping) return this.jumpTo(this.#target);
    if (this.#isFollowing) return this.#drawEnd();
    const { scrollTop } = this.#scroller;
    const marked = this.#rows.find(({ node }) => node.offsetTop >= scrollTop && node.matches(".target"));
    const held = marked ?? this.#rows.find(({ node }) => node.offsetTop >= scrollTop);
    if (!held) return;
    const offset = held.node.offsetTop - scrollTop;
    if (!(await this.#drawAround(held.message.cursor))) return;
    const node = this.#rowAt(held.message.cursor)?.node;
    node?.classList.toggle("target", held === marked);
    this.#scrollTo((node?.offsetTop ?? 0) - offset);
  }

  /** @param {Message[]} messages Says whether they are the first to show that the room has been repaired. */
  #turnsToTime(messages) {
    if (this.#isByTime) return false;
    this.#isByTime = messages.some(({ recovered }) => recovered);
    return this.#isByTime;
  }

  /** @param {number} cursor If its message has no row, the next one stands in. */
  #rowAt(cursor) {
    const exact = this.#rows.find(({ message }) => message.cursor === cursor);
    return exact ?? this.#rows.find(({ message }) => message.cursor > cursor);
  }

  /**
   * Resolves to whether it has.
   * @param {number} cursor
   * @returns {Promise<boolean>}
   */
  async #drawAround(cursor) {
    const jump = ++this.#jumps;
    let after = Math.max(0, cursor - PAGE / 2);
    if (this.#isByTime) {
      const before = await this.#fetch({ before: cursor, limit: PAGE / 2 });
      if (jump !== this.#jumps) return false;
      after = before?.next ? before.messages[0].cursor : 0;
    }
    const page = await this.#fetch({ after });
    if (jump !== this.#jumps) return false;
    if (page && this.#turnsToTime(page.messages)) return this.#drawAround(cursor);
    this.#isJumping = false;
    if (!page?.messages.length) return false;
    this.#isFollowing = false;
    this.#restart(page.messages, this.#isByTime ? after > 0 : page.messages[0].cursor > 1);
    this.#hasLater = page.next !== null;
    this.#showButtons();
    return true;
  }

  async #drawEnd() {
    if (this.#isByTime) {
      if (this.#isJumping) return;
      const jump = ++this.#jumps;
      const page = await this.#fetch({});
      if (!page?.messages.length || jump !== this.#jumps || !this.#isFollowing) return;
      this.#restart(page.messages, page.next !== null);
      this.#hasLater = false;
      this.#showButtons();
    } else {
      const fresh = this.#recent.filter(({ cursor }) => cursor > this.#last);
      if (fresh[0]?.cursor > this.#last + 1) this.#restart(fresh, true);
      else this.#append(fresh);
      this.#dropOldest(PAGE);
    }
    this.#scrollTo(this.#scroller.scrollHeight);
  }

  /**
   * @param {Message[]} messages At least one.
   * @param {boolean} hasEarlier
   */
  #restart(messages, hasEarlier) {
    this.#list.replaceChildren();
    this.#rows = [];
    this.#first = messages[0].cursor;
    this.#hasEarlier = hasEarlier;
    this.#append(messages);
  }

  /** @param {Message[]} messages */
  #append(messages) {
    const rows = this.#draw(messages);
    this.#rows.push(...rows);
    this.#list.append(...rows.map(({ node }) => node));
    this.#last = messages.at(-1)?.cursor ?? this.#last;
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
      // A narrow screen has no room for the day.
      const time = node.querySelector("time");
      if (time)
        fill(
          time,
          h("span", "when-wide", time.textContent),
          h("span", "when-narrow", clock.format(new Date(time.dateTime))),
        );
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
    const dropped = this.#rows.splice(0, this.#rows.length - keep);
    if (!dropped.length) return;
    for (const { node } of dropped) node.remove();
    this.#first = this.#rows[0].message.cursor;
    this.#hasEarlier = true;
  }

  /** @param {"before" | "after"} side */
  async #extend(side) {
    if (this.#isLoading) return;
    this.#isLoading = true;
    if (side === "before") this.#isFollowing = false;
    const jump = this.#jumps;
    const first = this.#first;
    const last = this.#last;
    const isRecent = side === "after" && !this.#isByTime && this.#recent[0]?.cursor <= last + 1;
    const page = isRecent
      ? { messages: this.#recent.filter(({ cursor }) => cursor > last), next: null }
      : await this.#fetch(side === "before" ? { before: first } : { after: last });
    this.#isLoading = false;
    if (!page || jump !== this.#jumps || first !== this.#first || last !== this.#last) return;
    if (this.#turnsToTime(page.messages)) return this.refresh();

    // Two, since the page may bring a replacement for the last row.
    const edge = side === "before" ? this.#rows.slice(0, 1) : this.#rows.slice(-2);
    const anchors = edge.map(({ node }) => ({ node, offset: node.offsetTop - this.#scroller.scrollTop }));
    if (side === "after") {
      this.#append(page.messages);
      this.#dropOldest(MOST_ROWS);
      this.#hasLater = page.next !== null;
    } else {
      const rows = this.#draw(page.messages);
      this.#rows.unshift(...rows);
      this.#list.prepend(...rows.map(({ node }) => node));
      this.#dropReplaced();
      this.#first = page.messages[0]?.cursor ?? first;
      this.#hasEarlier = page.next !== null;
      const dropped = this.#rows.splice(MOST_ROWS);
      for (const { node } of dropped) node.remove();
      if (dropped.length) {
        this.#last = this.#rows[MOST_ROWS - 1].message.cursor;
        this.#hasLater = true;
      }
    }
    this.#showButtons();
    const anchor = anchors.find(({ node }) => node.isConnected);
    if (anchor) this.#scrollTo(anchor.node.offsetTop - anchor.offset);
  }

  /** @param {{ before?: number, after?: number, limit?: number }} from */
  async #fetch(from) {
    const order = this.#isByTime ? "time" : "";
    const path = `v1/messages${query({ videoId: this.#videoId, order, limit: PAGE, ...from })}`;
    /** @type {import("./api.js").Page | undefined} */
    const page = await this.#notice.attemptRead(() => this.#api.get(path));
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
      if (this.#isByTime ? this.#hasLater : this.#head - this.#last > NEARLY_LIVE) this.#extend("after");
      else if (isAtBottom) this.follow();
    }
  }

  /** A banner or a notice takes its room from above, and the line that is being read stays where it is. */
  #onResize() {
    const moved = this.#scroller.getBoundingClientRect().top - this.#screenTop;
    if (this.#isFollowing) this.#scrollTo(this.#scroller.scrollHeight);
    else if (moved) this.#scrollTo(this.#scroller.scrollTop + moved);
  }

  get #below() {
    return this.#scroller.scrollHeight - this.#scroller.scrollTop - this.#scroller.clientHeight;
  }

  /** @param {number} top */
  #scrollTo(top) {
    this.#scroller.scrollTop = top;
    this.#screenTop = this.#scroller.getBoundingClientRect().top;
    this.#scrollTop = this.#scroller.scrollTop;
  }

  #showButtons() {
    const unseen = this.#isByTime ? 0 : this.#head - this.#last;
    if (!this.#hasEarlier && this.#earlier.matches(":focus")) this.focus();
    this.#earlier.hidden = !this.#hasEarlier;
    this.#latest.hidden = this.#isFollowing;
    this.#unseen.textContent = unseen > 0 ? plural(unseen, "newer message") : "Jump to latest";
  }
}
