// What is recorded without a viewer.

import { targetOf } from "./api.js";
import { button, form, input } from "./controls.js";
import { h, icon, query } from "./dom.js";
import { follow, nameOf, stateOf, unfollow } from "./follows.js";
import { ago, number } from "./format.js";
import { empty, page, table } from "./layout.js";
import { Notice, sentence } from "./notice.js";
import { pill } from "./pill.js";
import { redraw } from "./redraw.js";

/** @typedef {import("./follows.js").Follow} Follow */

/** As many as one stream carries. */
const MOST_ON_A_WALL = 100;

/** @type {import("./shell.js").View} */
export function follows({ api, signal }) {
  const list = h("div", "stack");
  const waiting = h("p", { class: "hint", role: "status" });
  const loading = new Notice(signal);
  const target = input("Channel or video to follow", { placeholder: "@channel or video link", required: true });
  const refresh = loading.watch(5000, () => api.get("v1/follows"), draw);
  /** @type {Set<string>} */
  const unanswered = new Set();

  /** @param {{ follows: Follow[] }} answer */
  function draw({ follows }) {
    if (!follows.length) {
      const advice = "Add a channel above, and each of its streams is recorded from the start.";
      return redraw(list, empty("follow", "Nothing is followed", advice));
    }
    const keys = follows.map(({ target }) => target);
    redraw(list, table(["Following", "State", "Rooms", "Added"], follows.map(row), keys), wallLink(follows));
  }

  function showUnanswered() {
    waiting.textContent = unanswered.size ? `Asking YouTube about ${[...unanswered].join(", ")}…` : "";
  }

  /** YouTube can take seconds to answer, so the field is freed for the next one at once. */
  async function add() {
    const typed = target.value;
    const { channel, videoId = "" } = targetOf(typed);
    const name = channel ?? videoId;
    target.value = "";
    if (!name || unanswered.has(name)) return;
    unanswered.add(name);
    showUnanswered();
    if (await follow(api, name)) await refresh();
    else target.value ||= typed;
    unanswered.delete(name);
    showUnanswered();
  }

  /** @param {Follow} followed */
  function row(followed) {
    const { target, kind, channelId, channel, videos, created, error, past } = followed;
    const name = nameOf(followed);
    const href = query(kind === "video" ? { videoId: target } : { view: "channel", channel: channelId ?? target });
    const notes = [
      channel !== name && channel,
      kind === "video" ? "One video" : "Every stream",
      past && `${number(past.complete)} of ${number(past.total)} past streams`,
    ];
    const remove = () => unfollow(api, followed, refresh);
    return [
      h(
        "div",
        "names",
        h("a", { href }, h("bdi", {}, name)),
        h("span", "hint", notes.filter(Boolean).join(" · ")),
        error && h("span", "trouble", sentence(error.message)),
      ),
      pill(stateOf(followed)),
      videos.length
        ? h("div", "names", ...videos.map((videoId) => h("a", { href: query({ videoId }) }, videoId)))
        : "None now",
      created ? ago(created) : h("code", {}, "--follow"),
      created &&
        button(
          // What Undo restores is part of the button.
          { class: "button small", "aria-label": `Unfollow ${name}`, "data-key": JSON.stringify(past && [past.since]) },
          remove,
          "Unfollow",
        ),
    ];
  }

  return page(
    "Follows",
    "Recorded with nobody watching, and across restarts.",
    form("row", () => void add(), target, h("button", "button primary", "Follow")),
    waiting,
    loading.element,
    list,
  );
}

/** @param {Follow[]} follows */
function wallLink(follows) {
  const shown = follows.filter(({ state }) => state !== "done").slice(0, MOST_ON_A_WALL);
  const targets = (/** @type {string} */ wanted) =>
    shown.flatMap(({ kind, target }) => (kind === wanted ? target : [])).join(",");
  const href = query({ view: "wall", channel: targets("channel"), videoId: targets("video") });
  return shown.length > 0 && h("div", "actions", h("a", { class: "button", href }, icon("grid"), "Put them on a wall"));
}
