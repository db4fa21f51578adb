// The state of a room, a follow, an output or a connection, as a coloured label.

import { h } from "./dom.js";

/** @type {Record<string, [label: string, tone: string]>} */
const STATES = {
  connecting: ["Connecting", "quiet"],
  degraded: ["Degraded", "warn"],
  disabled: ["Disabled", "bad"],
  done: ["Done", "quiet"],
  ended: ["Ended", "quiet"],
  idle: ["Idle", "quiet"],
  live: ["Live", "good"],
  offline: ["Offline", "quiet"],
  ok: ["OK", "good"],
  paused: ["Paused", "bad"],
  queued: ["Queued", "warn"],
  reconnecting: ["Reconnecting", "warn"],
  recording: ["Recording", "good"],
  replay: ["Reading replay", "busy"],
  retrying: ["Retrying", "warn"],
  unavailable: ["Unavailable", "bad"],
  upcoming: ["Upcoming", "busy"],
  waiting: ["Waiting", "busy"],
};

/** @param {string} state */
export function pill(state) {
  const [label, tone] = STATES[state] ?? [state, "quiet"];
  return h("span", `pill ${tone}`, label);
}
