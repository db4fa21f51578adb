// Stored rooms, a page at a time, under a field that finds them by title or channel.

import { ChatError } from "../client.js";
import { remember } from "./address.js";
import { placeOf } from "./api.js";
import { input, rowButton } from "./controls.js";
import { COVERAGE, isAtRest, messagesIn, openGaps } from "./coverage.js";
import { deleteRoom } from "./delete-room.js";
import { h, icon, query } from "./dom.js";
import { exportRoom } from "./export.js";
import { ago, date, money, number, plural } from "./format.js";
import { empty, table } from "./layout.js";
import { Notice, sentence } from "./notice.js";
import { pill } from "./pill.js";
import { redraw } from "./redraw.js";

/**
 * @typedef {import("./api.js").Room} Room
 * @typedef {{ rooms: Room[], total: number, damagedRooms?: string[], next: string | null }} RoomPage
 */

const PAGE = 50;
const FIRST_PAGE = { before: undefined, asOf: undefined };
const CURRENCIES_SHOWN = 2;

/**
 * @param {import("./shell.js").Context} context
 * @param {{ channel?: string, nothing: () => HTMLElement, onDeleted?: () => void }} options
 *   `nothing` stands in for a list with no rooms.
 */
export function roomList({ api, params, signal, role }, { channel, nothing, onDeleted }) {
  const list = h("div", "stack");
  const tally = h("p", { class: "hint", role: "status" });
  const loading = new Notice(signal);
  const damage = h("p", { class: "trouble", hidden: true });
  const label = channel ? "Find a stream by title" : "Find a room by title or channel";
  const words = input(label, { type: "search", placeholder: label, maxlength: 500, value: params.get("q") ?? "" });
  /** The last room of each page before this one. */
  let trail = params.get("before")?.split(",") ?? [];
  let isFinding = false;
  const refresh = loading.watch(5000, load, draw);

  /** @returns {Promise<RoomPage & { q: string }>} */
  async function load() {
    const q = words.value.trim();
    const before = trail.at(-1);
    const asOf = before && params.get("asOf");
    /** @type {RoomPage | undefined} */
    const found = await api.get(`v1/rooms${query({ channel, q, before, asOf, limit: PAGE })}`).catch((error) => {
      if (!before || !(error instanceof ChatError) || error.code !== "INVALID_REQUEST") throw error;
    });
    if (found && (found.rooms.length || !before)) return { ...found, q };
    // This page's rooms have been deleted, or the one that it began after.
    if (before === trail.at(-1)) trail = trail.slice(0, -1);
    remember(trail.length ? { before: trail.join(",") } : FIRST_PAGE);
    return load();
  }

  /** One request at a time, however fast the typing. */
  async function find() {
    trail = [];
    if (isFinding) return;
    isFinding = true;
    for (let asked; asked !== words.value; await refresh()) asked = words.value;
    isFinding = false;
    if (!signal.aborted) remember({ q: words.value.trim(), ...FIRST_PAGE });
  }

  /** @param {RoomPage & { q: string }} found */
  function draw({ rooms, total, damagedRooms = [], next, q }) {
    damage.hidden = !damagedRooms.length;
    redraw(damage, `Left out, because their records are damaged: ${damagedRooms.join(", ")}.`);
    const noun = channel ? "stream" : "room";
    const count = q ? `${plural(total, noun)} with “${q}”` : plural(total, noun);
    redraw(tally, (total > 0 || q) && count);
    if (!rooms.length) {
      const advice = `No title${channel ? "" : " or channel name"} has this text. Search looks in the messages.`;
      const search = h("a", { class: "button", href: query({ view: "search", channel, q }) }, "Search the messages");
      return redraw(list, q ? empty("search", "Nothing found", advice, search) : nothing());
    }
    const keys = rooms.map(({ videoId }) => videoId);
    const asOf = next ? placeOf(next).asOf : params.get("asOf");
    const link = (/** @type {string} */ text, /** @type {string[]} */ trail) => {
      const place = trail.length ? { before: trail.join(","), asOf } : {};
      return h("a", { class: "button", href: query({ view: params.get("view"), channel, q, ...place }) }, text);
    };
    const pages = h(
      "nav",
      { class: "actions pages", "aria-label": "Pages" },
      trail.length > 0 && link("Newer", trail.slice(0, -1)),
      h("span", "hint", `Page ${trail.length + 1} of ${Math.max(trail.length + 1, Math.ceil(total / PAGE))}`),
      next && link("Older", [...trail, keys[keys.length - 1]]),
    );
    const columns = [channel ? "Stream" : "Room", "Date", "State", "Messages", "Paid"];
    redraw(list, table(columns, rooms.map(row), keys), (next || trail.length > 0) && pages);
  }

  /** @param {string} videoId */
  async function remove(videoId) {
    if (await deleteRoom(api, videoId)) onDeleted?.();
    await refresh();
  }

  /** @param {Room} room */
  function row(room) {
    const { videoId } = room;
    const name = room.title ?? videoId;
    return [
      names(room, !channel),
      when(room),
      h("div", "names", h("span", {}, pill(room.state)), coverage(room)),
      h("div", "names", number(messagesIn(room)), h("span", "hint", pace(room))),
      paid(room),
      h(
        "div",
        "actions",
        rowButton("Export", name, () => exportRoom(api, videoId), icon("download")),
        role === "admin" && rowButton("Delete", name, () => remove(videoId), icon("trash")),
      ),
    ];
  }

  words.addEventListener("input", find);
  return {
    element: h("div", "stack rooms", h("div", "room-filter", words, tally), loading.element, damage, list),
    refresh,
  };
}

/**
 * @param {Room} room
 * @param {boolean} withChannel
 */
function names({ videoId, title, channel, channelId, error, private: isPrivate }, withChannel) {
  const name = h("bdi", {}, channel ?? channelId);
  const owner = channelId ? h("a", { href: query({ view: "channel", channel: channelId }) }, name) : channel && name;
  const notes = [withChannel && owner, videoId, isPrivate && "members only"].filter(Boolean);
  return h(
    "div",
    "names",
    h("a", { href: query({ videoId }) }, h("bdi", {}, title ?? videoId)),
    h("span", "hint", ...notes.flatMap((note, index) => [index > 0 && " · ", note])),
    error && h("span", "trouble", sentence(error.message)),
  );
}

/** @param {Room} room */
function when({ startedAt, lastMessageAt, state }) {
  const day = startedAt ?? lastMessageAt;
  const last = state === "live" && lastMessageAt && h("span", "hint", `last message ${ago(lastMessageAt)}`);
  return h("div", "names", day ? date(day) : "No messages", last);
}

/** @param {Room} room A room that is still being read is partial as a matter of course. */
function coverage(room) {
  const { coverage } = room;
  const gaps = openGaps(room);
  const notes = [isAtRest(room) && COVERAGE[coverage], gaps && plural(gaps, "gap")].filter(Boolean);
  return h("span", coverage === "partial" ? "trouble" : "hint", notes.join(" · "));
}

/** @param {Room} room */
function pace({ messagesPerMinute, viewers }) {
  const notes = [messagesPerMinute && `${number(messagesPerMinute)} a minute`, viewers && plural(viewers, "reader")];
  return notes.filter(Boolean).join(" · ");
}

/** @param {Room} room */
function paid(room) {
  const sums = money(room.paid);
  const more = sums.splice(CURRENCIES_SHOWN);
  if (!sums.length) return h("span", "hint", "None");
  return h(
    "div",
    "names",
    ...sums.map((sum) => h("span", {}, sum)),
    more.length > 0 && h("span", { class: "hint", title: more.join(", ") }, `and ${more.length} more`),
  );
}
