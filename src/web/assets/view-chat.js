// One video's chat, or a channel's: the frame around a room, and the choice of which room is in it.

import { remember } from "./address.js";
import { Placeholder, notStored } from "./chat-placeholder.js";
import { ChatSource, rank } from "./chat-source.js";
import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { plural } from "./format.js";
import { Notice } from "./notice.js";
import { pill } from "./pill.js";
import { redraw } from "./redraw.js";
import { Room } from "./room.js";

/** @typedef {import("./chat-source.js").Source} Source */

/** What the address says of a place in one room. */
const NO_PLACE = { at: undefined, shown: undefined, hit: undefined };

/** @type {import("./shell.js").View} */
export function chat(context) {
  const { api, params, signal, isReturn } = context;
  const target = { videoId: params.get("videoId") || undefined, channel: params.get("channel") || undefined };
  const title = h("h1", { dir: "auto" }, target.channel ?? target.videoId);
  const state = h("span", { role: "status" });
  const choices = h("div", { class: "streams", role: "group", "aria-label": "Streams of this channel", hidden: true });
  const connection = new Notice(signal);
  const slots = {
    byline: h("span", "hint"),
    actions: h("div", "actions"),
    notices: h("div"),
    chat: h("div", "chat-pane"),
    side: h("aside", "side"),
  };
  const tabs = ["Chat", "Activity", "People", "Search"].map((name) => button("tab", () => showTab(name), name));
  const view = h(
    "div",
    "room no-room",
    h("header", {}, h("div", "names", title, h("div", "row", state, slots.byline)), slots.actions),
    choices,
    h("div", { class: "tabs", role: "group", "aria-label": "Panes" }, ...tabs),
    h("div", "notices", connection.element, slots.notices),
    slots.chat,
    slots.side,
  );
  const placeholder = new Placeholder(context, target, slots.chat, show);

  /** @type {ChatSource | undefined} */
  let source;
  /** @type {Room | undefined} */
  let room;
  /** The room that the reader asked for, which no other takes the place of. */
  let chosen = target.videoId;
  let connected = new AbortController();
  /** @type {ChatSource["retry"] | string} What the connection's notice shows. */
  let shownTrouble;

  /** @param {string} name */
  function showTab(name) {
    view.dataset.tab = name.toLowerCase();
    for (const tab of tabs) tab.ariaPressed = String(tab.textContent === name);
  }

  function connect() {
    leave();
    connected.abort();
    connected = new AbortController();
    const own = AbortSignal.any([signal, connected.signal]);
    source = new ChatSource(
      { api: api.until(own), signal: own },
      { ...target },
      {
        change: show,
        message: (message) => message.videoId === room?.source.videoId && room.add(message),
        erased: (videoId, isErased) => videoId === room?.source.videoId && room.dropErased(isErased),
        missed: (count) =>
          room?.notice.show(`${plural(count, "message")} left the store before this page could read them.`),
      },
    );
    show();
  }

  function leave() {
    room?.leave();
    room = undefined;
    view.classList.add("no-room");
    for (const slot of Object.values(slots)) fill(slot);
    showTab("Chat");
  }

  /** @param {Source} next */
  function enter(next) {
    if (room) remember(NO_PLACE);
    leave();
    if (!target.channel) remember({ videoId: next.videoId });
    view.classList.remove("no-room");
    room = new Room(context, next, slots, {
      channel: target.channel,
      isNamed: !target.channel || target.videoId === next.videoId,
      showTab,
      // A place in a channel's chat means something only with its video.
      onPlace: (at) => remember({ at, ...(target.channel && { videoId: at ? next.videoId : chosen }) }),
      onChange: show,
      restart() {
        target.videoId = next.videoId;
        chosen = next.videoId;
        remember({ videoId: chosen });
        connect();
      },
    });
  }

  /** @param {Source} next */
  function choose(next) {
    chosen = next.videoId;
    if (next !== room?.source) enter(next);
    remember({ videoId: chosen });
    show();
  }

  /** @param {ChatSource} source */
  function roomToShow({ rooms, refusals }) {
    if (!target.channel) return [...rooms.values()][0];
    if (chosen && !refusals.has(chosen)) return rooms.get(chosen);
    const current = rooms.get(room?.source.videoId ?? "");
    if (current && (room?.isInUse || current.status.state === "connecting")) return current;
    const best = [...rooms.values()].sort((one, other) => rank(other) - rank(one))[0];
    return rank(best) > rank(current) ? best : current;
  }

  function show() {
    if (!source || signal.aborted) return;
    const next = roomToShow(source);
    if (next && next !== room?.source) enter(next);
    const { retry, failure } = source;
    const status = room ? room.update() : placeholder.show(source);
    const shown = failure ? "unavailable" : retry ? (room ? "reconnecting" : "waiting") : status.state;
    redraw(state, pill(shown));
    showTitle(status.title ?? target.channel ?? target.videoId ?? "");
    showTrouble(retry ?? (room && failure?.message) ?? status.message);

    const listed = [...source.rooms.values()].filter((it) => rank(it) || it === room?.source);
    choices.hidden = listed.every((it) => it === room?.source);
    redraw(choices, ...(choices.hidden ? [] : listed.map(choice)));
  }

  /** @param {ChatSource["retry"] | string} trouble */
  function showTrouble(trouble) {
    if (trouble === shownTrouble) return;
    shownTrouble = trouble;
    if (!trouble) connection.clear();
    else if (typeof trouble === "string") connection.show(trouble);
    else connection.show(trouble.error.message, trouble.delay);
  }

  /** @param {Source} it */
  function choice(it) {
    const isShown = it === room?.source;
    const key = `${it.videoId} ${isShown}`;
    const attributes = { class: "chip", title: it.title, "aria-pressed": String(isShown), "data-key": key };
    const pick = () => choose(source?.rooms.get(it.videoId) ?? it);
    return button(attributes, pick, pill(it.status.state), h("bdi", {}, it.title));
  }

  /** @param {string} name */
  function showTitle(name) {
    if (title.textContent !== name) title.textContent = name;
    document.title = `${name} · chatspool`;
  }

  /** Opening a stream stores its room, so going Back to one that has been deleted must not. */
  async function resume() {
    const path = `v1/rooms/${encodeURIComponent(target.videoId ?? "")}`;
    const lookUp = () =>
      api.get(path).then(
        () => false,
        (error) => (error.retryable ? Promise.reject(error) : error.code === "NOT_FOUND"),
      );
    const isGone = await connection.attempt(lookUp, ({ retryable }) => retryable);
    if (signal.aborted) return;
    if (isGone && !target.channel) return fill(slots.chat, notStored(connect));
    if (isGone) {
      target.videoId = undefined;
      chosen = undefined;
      remember({ ...NO_PLACE, videoId: undefined });
    }
    connect();
  }

  showTitle(title.textContent ?? "");
  showTab("Chat");
  if (isReturn && target.videoId) resume();
  else connect();
  return view;
}
