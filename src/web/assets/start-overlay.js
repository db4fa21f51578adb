// The overlay. It is on air, so it never stops trying, and tells only the console what went wrong.

import { feed } from "./feed.js";
import { drawMessage } from "./message.js";
import { readOptions } from "./overlay-options.js";

/** @typedef {import("../client.js").Message} Message */

const FADE_TAKES = 600;

const params = new URLSearchParams(location.search);
const options = readOptions(params);
const { size, fade, delay, max, backfill, types, look, avatars } = options;
const list = /** @type {HTMLElement} */ (document.getElementById("chat"));
/** @type {Map<HTMLElement, { message: Message, timers: number[] }>} Oldest first. */
const shown = new Map();

/** @param {Message} message */
function show(message) {
  const node = types.includes(message.type) && drawMessage(message);
  if (!node) return;
  if (message.replaces) hide(({ id, videoId }) => id === message.id && videoId === message.videoId);
  const fadeOut = () => [
    setTimeout(() => node.classList.add("leaving"), fade * 1000),
    setTimeout(() => takeOff(node), fade * 1000 + FADE_TAKES),
  ];
  shown.set(node, { message, timers: fade ? fadeOut() : [] });
  list.append(node);
  if (shown.size > max) takeOff([...shown.keys()][0]);
}

/** @param {string} videoId */
function hasRoom(videoId) {
  return [...shown.values()].some(({ message }) => message.videoId === videoId);
}

/** @param {(message: Message) => boolean} isGone */
function hide(isGone) {
  for (const [node, { message }] of shown) if (isGone(message)) takeOff(node);
}

/** @param {HTMLElement} node */
function takeOff(node) {
  // A timer would keep its node in memory, and a busy chat pushes out thousands before the first would fade.
  shown.get(node)?.timers.forEach((timer) => clearTimeout(timer));
  shown.delete(node);
  node.remove();
}

function play() {
  const timing = { backfill, delay: delay * 1000, pace: true };
  feed(options, timing, { show, hasRoom, takeOff: hide, fail: ({ message }) => console.warn(message) });
}

/** For placing and styling the overlay while nothing is live. */
function playSample() {
  /** @type {Partial<Message>[]} */
  const samples = [
    { author: "@viewer", message: "This is how chat will look 👋" },
    { author: "@member", message: "Members have a badge", roles: ["member"] },
    {
      type: "superchat",
      author: "@supporter",
      message: "Super Chats keep their colour",
      amount: { text: "$10.00" },
      color: "#ffca28",
    },
    { author: "@moderator", message: "Deleted messages leave the screen", roles: ["moderator"] },
    { type: "membership", author: "@newcomer", message: "Welcome to the channel!", roles: ["member"] },
    { author: "@channel", message: "Thanks for watching", roles: ["owner"] },
  ];
  let cursor = 0;
  const next = () => {
    const blank = { videoId: "", id: "", author: "", message: "", timestamp: new Date().toISOString() };
    show({ ...blank, type: "chat", ...samples[cursor++ % samples.length], cursor });
  };
  samples.forEach(next);
  setInterval(next, 2500);
}

document.documentElement.style.setProperty("--size", `${size}px`);
document.body.classList.add(`look-${look}`, avatars ? "with-avatars" : "without-avatars");
if (params.has("sample")) playSample();
else play();
