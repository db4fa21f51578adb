// Every stored room, and a search across them.

import { h, icon, query } from "./dom.js";
import { exportRoom } from "./export.js";
import { ago, number, plural } from "./format.js";
import { Notice, sentence } from "./notice.js";
import { search } from "./search.js";
import { ask, button, empty, page, pill, redraw, table } from "./widgets.js";

/** @typedef {import("./api.js").Room} Room */

/** @type {import("./shell.js").View} */
export function rooms({ api, params, signal, role }) {
  const [list, loading, acting] = [h("div", "stack"), new Notice(signal), new Notice(signal)];
  const before = params.get("before");

  async function refresh() {
    /** @type {{ rooms: Room[], next: string | null }} */
    const { rooms, next } = await api.get(`v1/rooms${query({ limit: 50, before })}`);
    const watch = h("a", { class: "button primary", href: "?" }, "Watch a chat");
    redraw(
      list,
      rooms.length
        ? table(["Room", "State", "Messages", "Readers", "Last message"], rooms.map(row))
        : empty("chat", "No rooms yet", "A room is stored as soon as someone watches or follows its chat.", watch),
      h(
        "div",
        "actions",
        before && h("a", { class: "button", href: "?view=rooms" }, "Newest rooms"),
        next &&
          h("a", { class: "button", href: query({ view: "rooms", before: rooms.at(-1)?.videoId }) }, "Older rooms"),
      ),
    );
  }

  /** @param {Room} room */
  function row(room) {
    const { videoId, error, gaps, messagesPerMinute } = room;
    const name = room.title ?? videoId;
    const tool = (/** @type {string} */ verb) => ({
      class: "button small",
      title: verb,
      "aria-label": `${verb} ${name}`,
    });
    const notes = [
      messagesPerMinute && `${number(messagesPerMinute)} a minute`,
      gaps && plural(gaps, "gap"),
      room.complete && "complete",
    ];
    return [
      h(
        "div",
        "names",
        h("a", { href: query({ videoId }), dir: "auto" }, name),
        h("span", "hint", [room.channel, videoId].filter(Boolean).join(" · ")),
        error && h("span", "trouble", sentence(error.message)),
      ),
      pill(room.state),
      h("div", "names", number(room.messages), h("span", "hint", notes.filter(Boolean).join(" · "))),
      number(room.viewers),
      room.lastMessageAt ? ago(room.lastMessageAt) : "None yet",
      h(
        "div",
        "actions",
        button(tool("Export"), () => exportRoom(api, videoId), icon("download"), "Export"),
        role === "admin" && button(tool("Delete"), () => void remove(room), icon("trash")),
      ),
    ];
  }

  /** @param {Room} room */
  async function remove({ videoId, title, messages }) {
    const text = `This removes the ${plural(messages, "message")} of “${title ?? videoId}” for good.`;
    if (!(await ask("Delete this room?", text, ["Delete"], "danger"))) return;
    await acting.attempt(() => api.send("DELETE", `v1/rooms/${videoId}`).then(refresh));
  }

  loading.poll(5000, refresh);
  return page("Rooms", "Every chat in the store, newest first.", loading.element, acting.element, list);
}

/** @type {import("./shell.js").View} */
export function searchAll(context) {
  return page("Search", "Look through every room at once.", h("div", "card", search(context)));
}
