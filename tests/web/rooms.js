// Rooms and messages for a test to look at.

import assert from "node:assert/strict";

import { range } from "../node/support.js";
import { eventually } from "../node/wait.js";

/** This many seconds into 2026. */
export const at = (seconds) => new Date(Date.UTC(2026, 0, 1) + seconds * 1000).toISOString();

export const idOf = (name) => `UC${name.replace(/\W/g, "").padEnd(21, "x").slice(0, 21)}A`;
export const by = (author) => ({ author, authorId: idOf(author) });

/** Stores a finished room with one Super Chat. `about` has the import's parameters, such as `title`. */
export function storeRoom({ admin }, video, about) {
  const payment = { type: "superchat", id: video, author: "@ada", message: "Thank you" };
  const amount = { text: "$5.00", micros: 5e6, currency: "USD" };
  const line = JSON.stringify({ ...payment, amount, timestamp: about.startedAt ?? "2026-01-01T00:00:00Z" });
  return admin("POST", `/v1/rooms/${video}/import?${new URLSearchParams(about)}`, line);
}

/** Puts `count` channels on air, each with one stream. */
export async function manyLive({ goLive }, count) {
  const videos = [];
  for (const index of range(1, count)) {
    const number = String(index).padStart(2, "0");
    const channel = `@channel${number}`;
    videos.push({ ...(await goLive(`testVideo${number}`, channel)), channel });
  }
  return videos;
}

/** Has the server record a video, with no viewer. Gives a function that waits until it has stored so many messages. */
export async function record({ admin }, { id }, countAtStart = 0) {
  await admin("PUT", `/v1/follows/${id}`);
  const stored = (count) =>
    eventually(async () => {
      const { state, cursor } = await admin("GET", `/v1/rooms/${id}`);
      assert.deepEqual([state, cursor], ["live", count]);
    });
  await stored(countAtStart);
  return stored;
}

export const hasEnded = ({ admin }, { id }) =>
  eventually(async () => assert.equal((await admin("GET", `/v1/rooms/${id}`)).state, "ended"));
