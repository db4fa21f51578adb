// Builds an overlay's URL.

import { Api } from "./api.js";
import { amount, builder, choice } from "./builder.js";
import { LOOKS, RANGES } from "./overlay-options.js";

/** The server tells of a chat that cannot be opened within this time. */
const PROBE_FOR = 20_000;

/** @type {import("./shell.js").View} */
export function overlayBuilder(context) {
  const { params, signal } = context;
  /** @type {import("../client.js").Chat | undefined} */
  let probing;
  let probed = "";

  /**
   * The overlay shows no errors, so the builder tries what the overlay will.
   * @param {import("./builder.js").Params} link
   * @param {import("./notice.js").Notice} notice
   */
  function probe({ channel, videoId, token }, notice) {
    const asked = [channel, videoId, token].join(" ");
    if (asked === probed) return;
    probed = asked;
    probing?.close();
    notice.clear();
    if (!channel && !videoId) return;
    const api = new Api({ token, tokenInUrl: true }, signal);
    const chat = api.connect({ channel, videoId, backfill: 0, retries: 0 });
    probing = chat;
    chat.on("open", () => setTimeout(() => chat.close(), PROBE_FOR));
    // Messages that nobody takes would hold up what follows them.
    chat.on("message", () => {});
    chat.on("status", ({ channel, videoId, message }) => {
      const target = channel ?? videoId;
      if (message && target) notice.show(`${target}: ${message}`);
    });
    chat.on("error", ({ code, message }) => {
      notice.show(code === "UNAUTHORIZED" ? "This server is private, so the link needs an API key." : message);
    });
  }

  /** @type {(name: keyof typeof RANGES, label: string, hint: string) => import("./builder.js").Control} */
  const ranged = (name, label, hint) => amount(name, label, hint, RANGES[name], params.get(name));
  return builder(context, {
    name: "Overlay",
    lead: "Chat on a transparent page, for OBS or any browser source.",
    advice: "In OBS, add a Browser source and paste this link as its URL.",
    targetHint: "With a channel, one link serves every stream. Empty shows a sample.",
    controls: [
      ranged("size", "Text size", "In pixels"),
      ranged("max", "Most messages", "On screen at once"),
      ranged("fade", "Fade out after", "Seconds; 0 is never"),
      ranged("delay", "Delay", "Seconds for moderators"),
      choice("look", "Look", LOOKS, params.get("look")),
    ],
    toLink: (chosen) => ({ ...chosen, sample: chosen.channel || chosen.videoId ? "" : "on" }),
    probe,
  });
}
