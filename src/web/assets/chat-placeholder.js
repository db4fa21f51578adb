// What the chat view shows while it has no room: that it waits, and for what, or why it cannot go on.

import { button } from "./controls.js";
import { h, query } from "./dom.js";
import { time } from "./format.js";
import { empty } from "./layout.js";
import { Notice, sentence } from "./notice.js";
import { redraw } from "./redraw.js";
import { signInAddress } from "./session.js";

const CHECK_EVERY = 10_000;

export class Placeholder {
  #target;
  #pane;
  #watch;
  #isWatching = false;
  /** @type {{ live: boolean, videoId?: string, title?: string, startsAt?: string } | undefined} */
  #onAir;

  /**
   * @param {import("./shell.js").Context} context
   * @param {{ videoId?: string, channel?: string }} target
   * @param {HTMLElement} pane
   * @param {() => void} onChange
   */
  constructor({ api, signal }, target, pane, onChange) {
    this.#target = target;
    this.#pane = pane;
    // A stream says `offline` of a channel that has no chat to read, even while that is live.
    this.#watch = () =>
      new Notice(signal).poll(CHECK_EVERY, async () => {
        if (!pane.querySelector(":scope > .empty")) return;
        this.#onAir = await api.get(`v1/channels/${encodeURIComponent(target.channel ?? "")}`);
        onChange();
      });
  }

  /**
   * @param {import("./chat-source.js").ChatSource} source
   * @returns {import("./room.js").Heading}
   */
  show({ failure, retry, status, refusals }) {
    const draw = (/** @type {HTMLElement} */ screen) => redraw(this.#pane, screen);
    if (failure) {
      draw(this.#refusal(failure));
      return { state: "unavailable" };
    }
    if (retry || (status && status.state !== "offline")) {
      draw(empty("chat", "Waiting to open the chat", "This page keeps trying by itself."));
      return { state: "waiting", message: status?.message };
    }
    const onAir = this.#onAir;
    const reason = refusals.get(onAir?.videoId ?? "");
    const isVacant = Boolean(status) || refusals.size > 0;
    if (isVacant && onAir?.live) {
      // YouTube's list can lag behind a stream's end.
      const cause = reason ?? "YouTube lists a stream whose chat is switched off, or has just ended.";
      const text = `${cause} Chat appears here as soon as there is any.`;
      draw(empty("chat", "Live, but with no chat to show", sentence(text)));
      return { state: "live", title: onAir.title };
    }
    if (status && (onAir || !refusals.size)) {
      const next = onAir?.startsAt ? `The next stream is set for ${time(onAir.startsAt)}. ` : "";
      draw(
        empty("follow", "Not live right now", `${next}Leave this page open. Chat appears here when a stream starts.`),
      );
    } else {
      draw(empty("chat", "Opening the chat…", [...refusals.values()].at(-1) ?? "This takes a moment the first time."));
    }
    if (isVacant && !this.#isWatching) {
      this.#isWatching = true;
      this.#watch();
    }
    return { state: status?.state ?? "connecting" };
  }

  /** @param {import("../client.js").ChatError} error */
  #refusal({ code, message }) {
    const link = (/** @type {string} */ label, /** @type {string} */ href, isMain = true) =>
      h("a", { class: isMain ? "button primary" : "button", href, target: href[0] !== "?" && "_top" }, label);
    const title = "This chat cannot be opened";
    if (code === "UNAUTHORIZED") {
      const why = "This takes a valid token. Sign in, or add an API key to the address as `&token=`.";
      return empty("alert", title, sentence(why), link("Sign in", signInAddress()));
    }
    // A handle of eleven letters looks like a video's id.
    const { videoId = "" } = this.#target;
    const mayBeHandle =
      ["VIDEO_NOT_FOUND", "INVALID_VIDEO_ID"].includes(code) && /^[\p{L}\p{N}_.-]{3,30}$/u.test(videoId);
    const asChannel = mayBeHandle && link(`Open @${videoId}`, query({ channel: `@${videoId}` }), false);
    return empty("alert", title, sentence(message), link("Try another link", "?"), asChannel);
  }
}

/** @param {() => void} fetchAgain */
export function notStored(fetchAgain) {
  const text = "It may have been deleted. Opening it reads it from YouTube and stores it again.";
  return empty("trash", "This chat is not stored", text, button("button primary", fetchAgain, "Open it again"));
}
