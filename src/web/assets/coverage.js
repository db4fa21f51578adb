// What a room lacks, in words.

import { plural, time } from "./format.js";

/** @typedef {import("./api.js").Room} Room */

/**
 * Whether nothing is being recorded live, so that only the replay can add to it.
 * @param {Room} room
 */
export const isOver = ({ state }) => ["ended", "idle", "replay"].includes(state);

/**
 * A sentence or two, and none for a room that is whole.
 * @param {Room} room
 */
export function whatIsMissing(room) {
  const { complete, state, gaps, lastMessageAt } = room;
  if (complete) return "";
  if (state === "replay") return "The replay is still being read, so some messages are not here yet.";
  const holes = gaps > 0 ? `, with ${plural(gaps, "gap")}` : "";
  if (!isOver(room)) return `This holds what has been said since recording began${holes}.`;
  if (!lastMessageAt) return "None of this chat is stored.";
  return `Part of this chat may be missing. It is stored until ${time(lastMessageAt)}${holes}, and may lack its start.`;
}
