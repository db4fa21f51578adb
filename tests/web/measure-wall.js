// Measures a wall of 24 channels at 200 messages a second in all, opened by a visitor under the default limits. The
// server is killed and started again half way. It exits with 1 if a target is missed.
// Usage: make measure-web, or node tests/web/measure-wall.js [SECONDS] [tiles|column]

import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";

import { startServer } from "../node/server.js";
import { newPage } from "./browser.js";
import { manyLive, record } from "./rooms.js";
import { countNodes, noteDrawn } from "./screen.js";
import { percentile, stopIntercepting, timeFrames, withBrowser } from "./script.js";

const CHANNELS = 24;
const RATE = 200;
/** Until every tile has as many rows as it keeps. */
const WARM_UP = 10;
/** Frames fall on a grid of 16.7 ms, so this lets one be skipped, and not two. */
const LONGEST_FRAME = 34;
const MOST_GROWTH = 1.25;
const PHRASES = [
  "lol",
  "what a play 🎉",
  "こんばんは、今日も楽しみ",
  "I have watched this three times and it gets better",
];

const [duration = "600", layout = "tiles"] = process.argv.slice(2);
const seconds = Number(duration);
assert.ok(seconds >= 10 && seconds <= 86_400, "Give a number of seconds, from 10 to 86400.");

/** Posts numbered messages to the videos in turn, and counts them in `progress`. */
async function talk(videos, progress) {
  const start = performance.now();
  while (progress.said < (WARM_UP + seconds) * RATE) {
    if (progress.said > ((performance.now() - start) * RATE) / 1000) await setTimeout(20);
    const number = progress.said++;
    const text = `${number} ${PHRASES[number % 7] ?? "hello there"}`;
    await videos[number % CHANNELS].say(`@viewer${number % 997}`, text);
  }
}

/** What the page holds once its garbage is collected. Nodes that are off the page count too. */
async function pageSize(session) {
  await session.send("HeapProfiler.collectGarbage");
  const { nodes } = await session.send("Memory.getDOMCounters");
  const { usedSize } = await session.send("Runtime.getHeapUsage");
  return { nodes, heap: usedSize };
}

async function measure(t, browser) {
  const server = await startServer(t, { pollInterval: "1s" });
  const page = await newPage(t, browser, { viewport: { width: 1920, height: 1080 } });
  await stopIntercepting(page);
  const videos = await manyLive(server, CHANNELS);
  // Stored already, so that the run does not begin with a wait for the limit on new chats.
  await Promise.all(videos.map((video) => record(server, video)));
  for (const { channel } of videos) await server.admin("GET", `/v1/channels/${channel}`);
  const takeDrawn = await noteDrawn(page);
  await page.goto(`${server.origin}/wall?channel=${videos.map(({ channel }) => channel)}&layout=${layout}`);
  await page
    .locator(".pill.good")
    .nth(CHANNELS - 1)
    .waitFor({ timeout: 120_000 });

  const session = await page.context().newCDPSession(page);
  const progress = { said: 0 };
  const drawn = [];
  const frames = [];
  const talking = talk(videos, progress);
  await setTimeout(WARM_UP * 1000);
  const collectDrawn = async () => drawn.push(...(await takeDrawn()).map((text) => parseInt(text)));
  await collectDrawn();
  const before = await pageSize(session);
  const takeFrames = await timeFrames(page);
  /** Moves the notes out of the page, where they would count as growth. */
  async function collect() {
    await collectDrawn();
    frames.push(...(await takeFrames()));
  }
  const start = performance.now();
  const restarted = setTimeout(seconds * 500).then(() => server.restart("SIGKILL", () => setTimeout(2000)));
  let mostNodes = 0;
  while (performance.now() - start < seconds * 1000) {
    await setTimeout(2000);
    await collect();
    mostNodes = Math.max(mostNodes, await countNodes(page));
  }
  await Promise.all([talking, restarted]);
  const rate = (seconds * RATE * 1000) / (performance.now() - start);
  for (let turn = 0; turn < 30 && drawn.length < progress.said; turn++) await setTimeout(1000).then(collect);
  await collect();
  return { frames, rate, said: progress.said, drawn, mostNodes, before, after: await pageSize(session) };
}

function report({ frames, rate, said, drawn, mostNodes, before, after }) {
  const at = (share) => percentile(frames, share).toFixed(1);
  const slow = frames.filter((time) => time > LONGEST_FRAME).length;
  const distinct = new Set(drawn.filter(Number.isInteger)).size;
  const megabytes = ({ heap }) => (heap / 2 ** 20).toFixed(2);
  console.log(
    `Wall (${layout}): ${CHANNELS} channels, ${rate.toFixed(0)} messages a second, ${seconds} s, one restart`,
  );
  console.log(`  between frames: median ${at(0.5)} ms, p99 ${at(0.99)} ms, worst ${at(1)} ms`);
  console.log(`  ${slow} of ${frames.length} frames took over ${LONGEST_FRAME} ms`);
  console.log(`  nodes: ${before.nodes}, then ${after.nodes}; at most ${mostNodes} elements on the page`);
  console.log(`  script heap: ${megabytes(before)} MiB, then ${megabytes(after)} MiB`);
  console.log(`  ${said} messages: ${said - distinct} missing, ${drawn.length - distinct} doubled or stray`);
  const targets = {
    "99% of frames in time": at(0.99) <= LONGEST_FRAME,
    "a flat page size": after.nodes <= before.nodes * MOST_GROWTH && after.heap <= before.heap * MOST_GROWTH,
    "each message once": distinct === said && drawn.length === said,
  };
  for (const [name, isMet] of Object.entries(targets)) if (!isMet) console.log(`  MISSED: ${name}`);
  process.exitCode = Object.values(targets).every(Boolean) ? 0 : 1;
}

report(await withBrowser(measure));
