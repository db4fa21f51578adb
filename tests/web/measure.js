// Measures how responsive the chat view is on a busy room and on a huge one, and the list of 5,000 rooms.
// Usage: make measure-web, or node tests/web/measure.js manyRooms for one of them.

import { setTimeout } from "node:timers/promises";

import { startServer } from "../node/server.js";
import { range } from "../node/support.js";
import { scrollPage, search, signIn } from "./actions.js";
import { newPage } from "./browser.js";
import { storeRoom } from "./rooms.js";
import { countNodes, cursors } from "./screen.js";
import { percentile, stopIntercepting, timeFrames, withBrowser } from "./script.js";

const SECONDS = 30;

function report(name, times) {
  const at = (share) => percentile(times, share).toFixed(0);
  console.log(`${name}: median ${at(0.5)} ms, p99 ${at(0.99)} ms, worst ${at(1)} ms (n=${times.length})`);
}

async function time(count, action) {
  const times = [];
  for (let turn = 0; turn < count; turn++) {
    const start = performance.now();
    await action(turn);
    times.push(performance.now() - start);
  }
  return times;
}

const painted = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => globalThis.setTimeout(done))));

async function busyRoom(t, browser) {
  const [{ origin }, page] = await Promise.all([
    startServer(t, { rate: 200, pollInterval: "1s" }),
    newPage(t, browser),
  ]);
  await stopIntercepting(page);
  await page.goto(`${origin}/?videoId=demoLive001`);
  await page.locator(".message").first().waitFor();
  await page.getByLabel("Words to find").focus();
  const takeFrames = await timeFrames(page);
  const first = (await cursors(page)).at(-1);
  const start = performance.now();
  const keys = [];
  let nodes = 0;
  while (performance.now() - start < SECONDS * 1000) {
    keys.push(...(await time(1, () => page.keyboard.press("a").then(() => painted(page)))));
    nodes = Math.max(nodes, await countNodes(page));
    await setTimeout(200);
  }
  const frames = await takeFrames();
  const rate = ((await cursors(page)).at(-1) - first) / SECONDS;
  console.log(`Busy room: ${rate.toFixed(0)} messages a second, at most ${nodes} elements`);
  report("  between frames", frames);
  report("  key press to frame", keys);
}

async function hugeRoom(t, browser) {
  const [{ origin, importRoom }, page] = await Promise.all([startServer(t), newPage(t, browser)]);
  const { added } = await importRoom("testVideo01", 1_000_000);
  const seen = (selector) =>
    page.evaluate(async (selector) => {
      do await new Promise(requestAnimationFrame);
      while (!document.querySelector(selector));
    }, selector);
  console.log(`Huge room: ${added} messages`);
  report(
    "  open",
    await time(5, () => page.goto(`${origin}/?videoId=testVideo01`).then(() => seen(`[data-cursor="${added}"]`))),
  );
  report("  scroll back a page", await time(50, () => scrollPage(page, "up").then(() => painted(page))));
  console.log(`  ${await countNodes(page)} elements after that`);
  await page.getByRole("slider").focus();
  const jump = async () => {
    await page.evaluate(() => document.querySelector(".target")?.classList.remove("target"));
    for (const key of ["ArrowLeft", "Enter"]) await page.keyboard.press(key);
    await seen(".target");
  };
  report("  jump from the chart", await time(20, jump));
  const findOne = async (turn) => {
    await search(page, `message ${100_001 + turn}`);
    await seen(`.results [data-cursor="${100_001 + turn}"]`);
  };
  report("  search all of it", await time(5, findOne));
}

async function manyRooms(t, browser) {
  const [server, page] = await Promise.all([startServer(t), newPage(t, browser)]);
  const topics = [
    "marbles",
    "karaoke",
    "speedrun",
    "pottery",
    "astronomy",
    "baking",
    "chess",
    "origami",
    "sailing",
    "trains",
  ];
  const store = (room) =>
    storeRoom(server, `room${String(room).padStart(7, "0")}`, {
      title: `【雑談】An evening of ${topics[room % topics.length]} with friends, episode ${room}`,
      channelName: `Channel ${room % 40}`,
      startedAt: new Date(Date.UTC(2020, 0, 1, room * 6)).toISOString(),
    });
  for (const batch of range(0, 99)) await Promise.all(range(batch * 50 + 1, batch * 50 + 50).map(store));
  await signIn(page, server, "?view=rooms");
  console.log(`Many rooms: ${await page.getByText(/^[\d,]+ rooms$/).innerText()}`);

  // On the page's own clock, from the last key to the frame that shows what it found.
  const field = page.getByLabel("Find a room by title or channel");
  const times = [];
  for (const word of [...topics, ...range(4001, 4010).map((room) => `episode ${room}`)]) {
    await field.clear();
    const found = field.evaluate(async (field, word) => {
      let typed;
      field.oninput = ({ timeStamp }) => (typed = timeStamp);
      do await new Promise(requestAnimationFrame);
      while (!field.nextSibling.textContent.includes(`“${word}”`));
      await new Promise((done) => globalThis.setTimeout(done));
      return performance.now() - typed;
    }, word);
    await field.pressSequentially(word, { delay: 120 });
    times.push(await found);
  }
  report("  find by a word of the title", times);
}

const named = process.argv.slice(2);
for (const measure of [busyRoom, hugeRoom, manyRooms]) {
  if (!named.length || named.includes(measure.name)) await withBrowser(measure);
}
