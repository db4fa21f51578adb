// What a room lacks, in words.

import { plural, time } from "./format.js";

/** @typedef {import("./api.js").Room} Room */

export const COVERAGE = { live: "Whole chat", replay: "Whole replay", partial: "Partial" };

/** @param {Room} room The server counts each gap's marker as a message. */
export const messagesIn = ({ messages, gaps }) => messages - gaps;

/** @param {Room} room A repair fills the gaps in, and leaves their markers. */
export const openGaps = ({ gaps, complete }) => (complete ? 0 : gaps);

/**
 * Whether nothing is being recorded live, so that only the replay can add to it.
 * @param {Room} room
 */
export const isOver = ({ state }) => ["ended", "idle", "replay"].includes(state);

/**
 * Whether nothing is being read, not even the replay.
 * @param {Room} room
 */
export const isAtRest = ({ state }) => ["ended", "idle"].includes(state);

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
