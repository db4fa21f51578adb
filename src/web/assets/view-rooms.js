// Every stored room, and a search across them.

import { h } from "./dom.js";
import { roomList } from "./room-list.js";
import { search } from "./search.js";
import { empty, page } from "./widgets.js";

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
  return page("Search", "Look through every room at once.", h("div", "card", search(context)));
}
