// Where a newcomer starts.

import { targetOf } from "./api.js";
import { form, input } from "./controls.js";
import { h, icon, query } from "./dom.js";

/** @type {import("./shell.js").View} */
export function home({ go, role }) {
  document.title = "chatspool";
  const target = input("Video link or channel handle", {
    placeholder: "Video link or @channel",
    required: true,
    autofocus: true,
  });
  const watch = form(
    "row watch-form",
    () => go(query(targetOf(target.value))),
    target,
    h("button", "button primary", "Watch chat"),
  );
  const follows = role === "admin" ? "?view=follows" : "admin?view=follows";
  return h(
    "div",
    "page home",
    h("h1", {}, "YouTube live chat, ", h("em", {}, "every word kept.")),
    h("p", "lead", "Paste a link to a stream, live or finished, or a channel’s handle."),
    watch,
    h(
      "div",
      "features",
      feature("follow", "Record a channel", "Follow it once, and every stream is stored while you are away.", follows),
      feature(
        "overlay",
        "Put chat on air",
        "Build an overlay for OBS, with time for moderators to act first.",
        "?view=overlay",
      ),
      feature("code", "Build on it", "Read any chat as an event stream, and resume where you stopped.", "openapi.json"),
    ),
  );
}

/**
 * @param {import("./dom.js").IconName} picture
 * @param {string} title
 * @param {string} text
 * @param {string} href
 */
function feature(picture, title, text, href) {
  return h("a", { class: "card feature", href }, icon(picture), h("h2", {}, title), h("p", {}, text));
}
