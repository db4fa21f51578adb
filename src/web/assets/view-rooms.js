// Every stored room, and a search across them.

import { button } from "./controls.js";
import { fill, h, query } from "./dom.js";
import { empty, page } from "./layout.js";
import { roomList } from "./room-list.js";
import { Search } from "./search.js";

/** @type {import("./shell.js").View} */
export function rooms(context) {
  const nothing = () =>
    empty(
      "chat",
      "No rooms yet",
      "A room is stored as soon as someone watches or follows its chat.",
      h("a", { class: "button primary", href: "?" }, "Watch a chat"),
    );
  return page("Rooms", "Every chat in the store, newest first.", roomList(context, { nothing }).element);
}

/** @type {import("./shell.js").View} */
export function searchAll(context) {
  const { api, params, go } = context;
  const channel = params.get("channel");
  const search = h("div", "card", new Search(context).element);
  if (!channel) return page("Search", "Look through every room at once.", search);

  const name = h("bdi", {}, "this channel");
  api.get(`v1/rooms${query({ channel, limit: 1 })}`).then(
    ({ rooms }) => fill(name, rooms[0]?.channel ?? name.textContent),
    // The search reports its own failures.
    () => {},
  );
  function widen() {
    const now = Object.fromEntries(new URLSearchParams(location.search));
    go(query({ ...now, channel: null, shown: null, hit: null }));
  }
  const scope = h(
    "span",
    {},
    "Look through the streams of ",
    h("a", { href: query({ view: "channel", channel }) }, name),
    ".",
  );
  return page("Search", scope, h("div", "actions", button("button small", widen, "Search every room")), search);
}
