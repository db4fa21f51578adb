// Fetches the chat of a channel's past streams, and shows how far that has come.

import { button, field, form, input } from "./controls.js";
import { h, query } from "./dom.js";
import { meter } from "./figures.js";
import { followPath } from "./follows.js";
import { date, number, plural } from "./format.js";
import { card } from "./layout.js";
import { Notice, sentence } from "./notice.js";
import { redraw } from "./redraw.js";
import { act } from "./toast.js";

/**
 * @typedef {import("./follows.js").Progress & { missingVideos: { videoId: string, reason: string }[] }} Catalogue
 */

/** @type {Record<string, string>} */
const REASONS = {
  replay_off: "Chat replay is off or gone",
  no_replay_yet: "No chat replay yet",
  members_only: "For members only",
  age_restricted: "Age-restricted",
  not_a_stream: "An upload with no chat",
  unavailable: "Removed or private",
  not_finished: "Not finished yet",
  deleted: "Deleted from this store",
  partial: "Only part could be stored",
  failed: "YouTube kept failing",
};

/**
 * @param {import("./shell.js").Context} context
 * @param {string} channel
 * @param {() => void} onEnd Called when a fetch that was asked for, or seen running, is over.
 */
export function pastStreams({ api, signal }, channel, onEnd) {
  const progress = h("div", "stack");
  const loading = new Notice(signal);
  const since = input("Since", { type: "date" });
  const start = form(
    "row past-streams-form",
    begin,
    field("Since (optional)", since),
    h("button", "button primary", "Fetch past streams"),
  );
  const fetchPath = `v1/catalogues/${encodeURIComponent(channel)}`;
  const refresh = loading.watch(2000, load, draw);
  /** @type {string | undefined} The target of a follow that reads the past streams itself. */
  let followed;
  let wasRunning = false;

  /** @returns {Promise<Catalogue | undefined>} */
  function load() {
    return api.get(followed ? `${followPath(followed)}/past` : fetchPath).catch((error) => {
      if (error.code !== "NOT_FOUND") throw error;
    });
  }

  async function begin() {
    const options = { since: since.value || undefined };
    await act("The fetch did not start.", async () => {
      if (followed) await api.send("PUT", followPath(followed), { ...options, past: true });
      else await api.send("PUT", fetchPath, options);
      wasRunning = true;
    });
    await refresh();
  }

  async function stop() {
    await act("The fetch was not stopped.", () =>
      followed ? api.send("PUT", followPath(followed), { past: false }) : api.send("DELETE", fetchPath),
    );
    await refresh();
  }

  /** @param {Catalogue | undefined} catalogue */
  function draw(catalogue) {
    const isRunning = catalogue?.state === "listing" || catalogue?.state === "reading";
    const hadFocus = start.matches(":focus-within");
    if (wasRunning && !isRunning) onEnd();
    wasRunning = isRunning;
    start.hidden = isRunning;
    if (!catalogue) {
      const text = "This reads the chat replay of each finished stream. It goes on when you close this page.";
      return redraw(progress, h("p", "lead", text));
    }
    const { total, complete, missing, missingVideos, error } = catalogue;
    redraw(
      progress,
      h("p", { role: "status" }, summary(catalogue)),
      isRunning && meter("Streams read", total && (complete + missing) / total),
      error && h("p", "trouble", sentence(error.message)),
      missing > 0 && missingList(missingVideos),
      isRunning && h("div", { class: "actions", "data-key": "stop" }, button("button small", stop, "Stop fetching")),
    );
    if (isRunning && hadFocus) progress.querySelector("button")?.focus();
  }

  return {
    element: card("Past streams", progress, loading.element, start),
    /** @param {import("./follows.js").Follow | undefined} follow */
    setFollow(follow) {
      const before = followed;
      followed = follow?.past ? follow.target : undefined;
      if (followed !== before) refresh();
    },
  };
}

/** @param {Catalogue} catalogue */
function summary({ state, since, total, complete, messages }) {
  if (state === "failed") return "The streams could not be listed.";
  const streams = plural(total, "stream") + (since ? ` since ${date(since, "UTC")}` : "");
  if (state === "listing") return `Listing the channel: ${streams} so far.`;
  if (!total) return `Done: YouTube lists ${streams}.`;
  return `${state === "done" ? "Done" : "Reading"}: ${number(complete)} of ${streams} stored, with ${plural(messages, "message")}.`;
}

/** @param {Catalogue["missingVideos"]} videos */
function missingList(videos) {
  const line = (/** @type {typeof videos[0]} */ { videoId, reason }) =>
    h("li", {}, h("a", { href: query({ videoId }) }, videoId), h("span", "hint", REASONS[reason] ?? reason));
  const title = h("summary", {}, `No whole chat for ${plural(videos.length, "stream")}`);
  return h("details", { "data-key": "missing" }, title, h("ul", "name-list", ...videos.map(line)));
}
