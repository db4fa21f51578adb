// Following and unfollowing, for every view that offers them.

import { act, toast } from "./toast.js";

/**
 * @typedef {import("./api.js").Api} Api
 * @typedef {import("./api.js").Trouble} Trouble
 * @typedef {{ state: "listing" | "reading" | "done" | "failed", since: string | null, total: number, complete: number,
 *   missing: number, messages: number, error: Trouble | null }} Progress
 * @typedef {{ target: string, kind: "video" | "channel", channelId: string | null, channel: string | null,
 *   state: string, videos: string[], created: string | null, error: Trouble | null, past: Progress | null }} Follow
 *   One that `--follow` sets has no `created`.
 */

/** @param {string} target */
export const followPath = (target) => `v1/follows/${encodeURIComponent(target)}`;

/** @param {Follow} follow A channel's id means nothing to a person. */
export const nameOf = ({ target, channelId, channel }) => (target === channelId ? (channel ?? target) : target);

/**
 * The server says `connecting` of a follow that cannot go on, too, and its error says why.
 * @param {Follow} follow
 */
export function stateOf({ state, error }) {
  if (state !== "connecting" || !error) return state;
  return error.code === "STORAGE_FULL" ? "paused" : "retrying";
}

/**
 * @param {Api} api
 * @param {string} target
 * @param {{ past: boolean, since: string | null }} [options]
 * @returns {Promise<Follow | undefined>}
 */
export function follow(api, target, options) {
  return act(`${target} was not followed.`, () => api.send("PUT", followPath(target), options));
}

/**
 * Asks nothing, and offers to undo it.
 * @param {Api} api
 * @param {Follow} followed
 * @param {() => unknown} refresh
 */
export async function unfollow(api, followed, refresh) {
  const { target, past } = followed;
  const undo = () => follow(api, target, past ? { past: true, since: past.since } : undefined).then(refresh);
  await act(`${nameOf(followed)} is still followed.`, async () => {
    await api.send("DELETE", followPath(target));
    toast(`${nameOf(followed)} is no longer followed. What was stored stays.`, {
      tone: "fine",
      action: ["Undo", undo],
    });
  });
  await refresh();
}
