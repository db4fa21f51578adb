// The overlay. It is on air, so it never stops trying, and tells only the console what went wrong.

import { connect, removes } from "../client.js";
import { drawMessage } from "./message.js";
import { readOptions } from "./overlay-options.js";

/** @typedef {import("../client.js").Message} Message */

/** After an end or a refusal: a chat can be switched on again, and a video made public. */
const COME_BACK_AFTER = 30_000;
const FADE_TAKES = 600;

const params = new URLSearchParams(location.search);
const { size, fade, delay, max, backfill, types, look, avatars } = readOptions(params);
const list = /** @type {HTMLElement} */ (document.getElementById("chat"));
/** @type {Map<HTMLElement, { message: Message, timers: number[] }>} Oldest first. */
const shown = new Map();

/** @param {Message} message */
function show(message) {
  const node = types.includes(message.type) && !message.recovered && drawMessage(message);
  if (!node) return;
  if (message.replaces) hide(({ id }) => id === message.id);
  const fadeOut = () => [
    setTimeout(() => node.classList.add("leaving"), fade * 1000),
    setTimeout(() => takeOff(node), fade * 1000 + FADE_TAKES),
  ];
  shown.set(node, { message, timers: fade ? fadeOut() : [] });
  list.append(node);
  if (shown.size > max) takeOff([...shown.keys()][0]);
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

async function play() {
  const [videoId, channel, token] = ["videoId", "channel", "token"].map((name) => params.get(name) || undefined);
  const options = { videoId, channel, token, tokenInUrl: true, backfill, types, delay: delay * 1000 };
  for (let position = {}; ;) {
    const chat = connect({ ...options, ...position, pace: true, withhold: true, retries: Infinity });
    chat.on("message", show);
    chat.on("removal", (removal) => hide((message) => removes(removal, message)));
    chat.on("reset", () => hide(() => true));
    chat.on("retry", ({ error }) => console.warn(error.message));
    await chat.done.catch((error) => console.warn(error.message));
    position = { after: chat.cursor, epoch: chat.epoch };
    await new Promise((resolve) => setTimeout(resolve, COME_BACK_AFTER));
  }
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
