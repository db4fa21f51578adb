// One room in the chat view: its messages, and beside them its figures, people and search.

import { Activity } from "./activity.js";
import { SERVER } from "./api.js";
import { Banners } from "./banners.js";
import { whyStopped } from "./chat-source.js";
import { button, copyable } from "./controls.js";
import { COVERAGE, isOver, messagesIn, openGaps, whatIsMissing } from "./coverage.js";
import { showDialog } from "./dialog.js";
import { fill, h, icon, query } from "./dom.js";
import { exportRoom } from "./export.js";
import { figures, paidSums } from "./figures.js";
import { follow } from "./follows.js";
import { date, number } from "./format.js";
import { card } from "./layout.js";
import { Notice } from "./notice.js";
import { People } from "./people.js";
import { redraw } from "./redraw.js";
import { Search } from "./search.js";
import { Timeline } from "./timeline.js";

/**
 * @typedef {import("./api.js").Room} About
 * @typedef {{ state: string, message?: string, title?: string }} Heading
 * @typedef {Record<"byline" | "actions" | "notices" | "chat" | "side", HTMLElement>} Slots
 * @typedef {object} Frame What a room needs of the view that it is in.
 * @property {string} [channel]
 * @property {boolean} isNamed Whether the stream names this video. Only then does it ask for the replay.
 * @property {(name: string) => void} showTab
 * @property {(cursor?: number) => void} onPlace The reader has gone to a message, or back to the newest.
 * @property {() => void} onChange
 * @property {() => void} restart Opens this room afresh, by its own name.
 */

const REFRESH_EVERY = 5000;

export class Room {
  #visit = new AbortController();
  #totals = h("div", "stack totals");
  #missing = h("div", { class: "notice missing", role: "status", hidden: true });
  /** @type {About | undefined} */
  #about;
  #state;
  /** The state in which the reader has put away the notice of what is missing. */
  #dismissedIn = "";
  /** The room's cursor when the panes last counted it. */
  #counted = -1;
  #context;
  #slots;
  #frame;
  #timeline;
  #banners = new Banners();
  #activity;
  #people;
  #search;
  #refresh;

  /**
   * @param {import("./shell.js").Context} outer
   * @param {import("./chat-source.js").Source} source
   * @param {Slots} slots
   * @param {Frame} frame
   */
  constructor(outer, source, slots, frame) {
    const { videoId, cursor } = source;
    const signal = AbortSignal.any([outer.signal, this.#visit.signal]);
    const context = { ...outer, signal, api: outer.api.until(signal), params: new URLSearchParams(location.search) };
    this.source = source;
    this.notice = new Notice(signal);
    this.#state = source.status.state;
    this.#context = context;
    this.#slots = slots;
    this.#frame = frame;

    const jumpTo = (/** @type {number} */ cursor) => this.#jumpTo(cursor);
    this.#timeline = new Timeline(context.api, source, this.notice, () => frame.onPlace());
    this.#activity = new Activity(context, videoId, jumpTo);
    this.#search = new Search(context, { videoId, jumpTo, onErased: frame.restart });
    this.#people = new People(context, videoId, frame.restart, (person) => {
      frame.showTab("Search");
      this.#search.findPerson(person);
    });
    const panes = {
      activity: card("Activity", this.#totals, this.#activity.element),
      search: card("Search", this.#search.element),
      people: card("People", this.#people.element),
    };
    for (const [name, pane] of Object.entries(panes)) pane.dataset.pane = name;
    fill(slots.actions, ...this.#actions());
    fill(slots.notices, this.#missing, this.notice.element);
    fill(slots.chat, this.#banners.element, this.#timeline.element);
    fill(slots.side, ...Object.values(panes));

    document.addEventListener("keydown", (event) => this.#onKey(event), { signal });

    for (const message of source.recent) this.add(message);
    const at = Math.floor(Number(context.params.get("at")));
    if (at >= 1) this.#timeline.jumpTo(at);
    if (cursor > 0) this.#banners.load(context, videoId, cursor);
    // Not shown: the connection's notice already says when the server is away.
    const load = () => context.api.get(`v1/rooms/${videoId}`);
    this.#refresh = new Notice(signal).watch(REFRESH_EVERY, load, (about) => this.#describe(about));
  }

  /** Whether another room in its place would take away what the reader is at. */
  get isInUse() {
    return !this.#timeline.isFollowing || Boolean(this.#slots.side.querySelector("input:focus"));
  }

  /** @param {import("../client.js").Message} message */
  add(message) {
    this.#timeline.add(message);
    this.#banners.add(message);
    this.#activity.add(message);
  }

  /** @param {(message: import("../client.js").Message) => boolean} isErased */
  dropErased(isErased) {
    this.#timeline.dropErased(isErased, this.source.recent);
    this.#banners.dropErased(isErased);
    this.#search.repeat();
    this.#people.load();
  }

  /** @returns {Heading} */
  update() {
    const { status, title } = this.source;
    if (status.state !== this.#state) this.#refresh();
    this.#state = status.state;
    // A channel's stream does not say why one of its rooms has ended.
    const stopped = status.state === "ended" ? whyStopped(this.#about?.endReason) : undefined;
    return { state: status.state, message: status.message ?? stopped, title: this.#about?.title ?? title };
  }

  leave() {
    this.#visit.abort();
  }

  /**
   * The wheel scrolls the chat without giving it the focus, so the whole page listens for End.
   * @param {KeyboardEvent} event
   */
  #onKey(event) {
    const hasOwnEnd = event.target instanceof Element && event.target.closest(".side, dialog");
    if (event.key !== "End" || hasOwnEnd || !this.#timeline.element.checkVisibility()) return;
    event.preventDefault();
    this.#timeline.follow();
  }

  /** @param {number} cursor */
  #jumpTo(cursor) {
    const focused = document.activeElement;
    this.#frame.onPlace(cursor);
    this.#frame.showTab("Chat");
    // On a phone, the chat has just covered the control that was used.
    if (!focused?.checkVisibility()) this.#timeline.focus();
    this.#timeline.jumpTo(cursor);
  }

  /** @param {About} about */
  #describe(about) {
    const { state, cursor } = about;
    this.#about = about;
    if (state === "ended" && this.source.status.state === "connecting") this.source.status = { state };
    const isFirst = this.#counted < 0;
    if (isFirst || (state === "ended" && cursor !== this.#counted)) {
      this.#counted = cursor;
      this.#activity.load(about);
      this.#people.load();
      if (!isFirst) this.#search.repeat();
      if (!isFirst) this.#timeline.refresh();
    }
    this.#search.warn(whatIsMissing(about));
    this.#people.describe(about);
    this.#timeline.element.classList.toggle("repaired", about.complete);
    this.#timeline.element.classList.toggle("no-messages", about.messages === 0);

    /** @type {[string, string][]} */
    const counts = [["Messages", number(messagesIn(about))]];
    if (!isOver(about)) counts.push(["Per minute", number(about.messagesPerMinute)]);
    if (openGaps(about)) counts.push(["Gaps", number(openGaps(about))]);
    if (isOver(about)) counts.push(["Stored", COVERAGE[about.coverage]]);
    redraw(this.#totals, figures(...counts), paidSums(about.paid));
    this.#showByline(about);
    this.#showMissing(about);
    this.#frame.onChange();
  }

  /** @param {About} about */
  #showByline({ channel, channelId, startedAt, lastMessageAt }) {
    const hasPage = channelId && this.#context.role !== "anyone";
    const name =
      channel &&
      h(hasPage ? "a" : "span", hasPage ? { href: query({ view: "channel", channel: channelId }) } : {}, channel);
    const day = startedAt ?? lastMessageAt;
    redraw(this.#slots.byline, name, name && day && " · ", day && date(day));
  }

  /** @param {About} about */
  #showMissing(about) {
    const { state } = this.source.status;
    this.#missing.hidden =
      this.#dismissedIn === state || about.complete || !isOver(about) || !["replay", "ended"].includes(state);
    if (this.#missing.hidden) return;
    const mustAsk = state === "ended" && !this.#frame.isNamed;
    const waiting = "This page looks for its replay every ten minutes.";
    const next = state === "replay" ? "This page fills in as they come." : this.#frame.channel ? "" : waiting;
    redraw(
      this.#missing,
      icon("alert"),
      h("p", {}, `${whatIsMissing(about)} ${next}`),
      mustAsk && button("button small", this.#frame.restart, "Fill in from the replay"),
      button(
        { class: "button small plain", "aria-label": "Dismiss this notice" },
        () => this.#dismiss(),
        icon("close"),
      ),
    );
  }

  #dismiss() {
    this.#dismissedIn = this.source.status.state;
    this.#missing.hidden = true;
    this.#timeline.focus();
  }

  #actions() {
    const { api, role, go } = this.#context;
    const { videoId } = this.source;
    const { channel } = this.#frame;
    const addFollow = async () => {
      const isFollowed = await follow(api, channel ?? videoId);
      if (isFollowed && !this.#context.signal.aborted) go("?view=follows");
    };
    const overlay = query({ view: "overlay", ...(channel ? { channel } : { videoId }) });
    return [
      role === "admin" && button("button", addFollow, icon("follow"), h("span", {}, "Follow")),
      h("a", { class: "button", href: overlay }, icon("overlay"), h("span", {}, "Overlay")),
      button("button", () => this.#share(), icon("link"), h("span", {}, "Share")),
      button("button", () => exportRoom(api, videoId), icon("download"), h("span", {}, "Export")),
    ];
  }

  /** The link leads to the public page, and has no token. */
  #share() {
    const here = new URLSearchParams(location.search);
    const kept = ["at", "chart", "q", "author", "person", "types"].map((name) => [name, here.get(name)]);
    const link = new URL(query({ videoId: this.source.videoId, ...Object.fromEntries(kept) }), SERVER);
    const opens = here.has("at") ? "The link opens at the marked message." : "The link opens at the newest message.";
    const needs = this.#about?.private ? " The chat is for members, so whoever opens it needs an API key." : "";
    return showDialog(
      "Share this chat",
      h("div", "stack", h("p", {}, opens + needs), copyable("Link", link.href)),
      [],
      "primary",
    );
  }
}
