// Deletes a room, after saying what else goes with it and whether it will come back.

import { isAtRest, messagesIn } from "./coverage.js";
import { showDialog } from "./dialog.js";
import { h } from "./dom.js";
import { followPath, nameOf } from "./follows.js";
import { plural } from "./format.js";
import { act, toast } from "./toast.js";

/**
 * @typedef {import("./api.js").Room} Room
 * @typedef {import("./follows.js").Follow} Follow
 */

const UNFOLLOW_TOO = "Unfollow and delete";

/**
 * Resolves to true once it is deleted.
 * @param {import("./api.js").Api} api
 * @param {string} videoId
 */
export function deleteRoom(api, videoId) {
  const path = `v1/rooms/${videoId}`;
  return act("The room was not deleted.", async () => {
    /** @type {[Room, { follows: Follow[] }]} */
    const [room, { follows }] = await Promise.all([api.get(path), api.get("v1/follows")]);
    const named = (/** @type {string} */ before, /** @type {string} */ after) =>
      h("span", {}, `${before}“`, h("bdi", {}, room.title ?? videoId), `”${after}`);
    const channels = follows.filter(({ kind, videos }) => kind === "channel" && videos.includes(videoId));
    const sentences = [
      named(`This removes the ${plural(messagesIn(room), "message")} of `, ", and cannot be undone."),
      follows.some(({ target }) => target === videoId) && "It also removes the follow of this video.",
      whenItReturns(room, channels),
    ];
    const text = h("div", "stack", ...sentences.map((sentence) => sentence && h("p", {}, sentence)));
    const canUnfollow = channels.length > 0 && channels.every(({ created }) => created);
    const choice = await showDialog(
      "Delete this room?",
      text,
      canUnfollow ? [UNFOLLOW_TOO, "Delete"] : ["Delete"],
      "danger",
    );
    if (!choice) return false;
    // The server finds a channel by any of its names, so one request ends all its follows.
    if (choice === UNFOLLOW_TOO) await api.send("DELETE", followPath(channels[0].target));
    await api.send("DELETE", path);
    toast(named("", " is deleted."), { tone: "fine" });
    return true;
  });
}

/**
 * @param {Room} room
 * @param {Follow[]} channels The follows of channels that want it.
 */
function whenItReturns(room, channels) {
  if (channels.length) return `${nameOf(channels[0])} is followed, so this stream will be recorded again.`;
  if (isAtRest(room)) return "If someone opens the video again, what YouTube still has is fetched.";
  return "It is being recorded, and starts again if someone opens it or an output names it.";
}
