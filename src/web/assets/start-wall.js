// The wall. Anyone may frame it, so it never reads the stored token.

import { Api } from "./api.js";
import { fill, h } from "./dom.js";
import { feed } from "./feed.js";
import { empty } from "./layout.js";
import { Notice } from "./notice.js";
import { Wall } from "./wall.js";
import { readOptions } from "./wall-options.js";

const BACKFILL = 20;
/** A burst is spread over about this many frames, so that none of them takes long. */
const FRAMES_FOR_BURST = 20;
const MOST_IN_FRAME = 8;
/** A page that is out of sight gets no frames. Past this many, messages are drawn without one. */
const MOST_WAITING = 2000;

const options = readOptions(new URLSearchParams(location.search));
const main = h("main", {}, h("h1", "visually-hidden", "Wall of chats"));

function play() {
  const wall = new Wall(options, new Api({ token: options.token, tokenInUrl: true }));
  const notice = new Notice(new AbortController().signal);
  const connecting = h("p", "lead connecting", "Connecting…");
  /** @type {import("../client.js").Message[]} */
  let waiting = [];
  let frame = 0;

  /** @param {number} count */
  function draw(count) {
    for (const message of waiting.splice(0, count)) wall.show(message);
  }

  function drawFrame() {
    draw(Math.min(MOST_IN_FRAME, Math.ceil(waiting.length / FRAMES_FOR_BURST)));
    frame = waiting.length ? requestAnimationFrame(drawFrame) : 0;
  }

  /** @param {import("./feed.js").RoomStatus} status */
  function updateStatus(status) {
    connecting.remove();
    wall.updateStatus(status);
  }

  main.append(notice.element, connecting, wall.element);
  /** @type {import("./feed.js").Screen} */
  const screen = {
    updateStatus,
    show(message) {
      if (waiting.push(message) > MOST_WAITING) draw(1);
      frame ||= requestAnimationFrame(drawFrame);
    },
    hasRoom: (videoId) => wall.hasRoom(videoId),
    takeOff(isGone) {
      waiting = waiting.filter((message) => !isGone(message));
      wall.takeOff(isGone);
    },
    open() {
      notice.clear();
      wall.element.classList.remove("disconnected");
      wall.markAllConnecting();
    },
    fail({ code, message }, wait) {
      connecting.remove();
      wall.element.classList.add("disconnected");
      const needsKey = code === "UNAUTHORIZED" && !options.token;
      notice.show(needsKey ? "This server is private, so the wall’s link needs an API key." : message, wait);
    },
  };
  feed(options, { backfill: BACKFILL }, screen);
}

function invite() {
  const build = h("a", { class: "button primary", href: "./?view=wall", target: "_top" }, "Build a wall");
  main.append(empty("grid", "No chats yet", "A wall shows the chats of many channels and videos at once.", build));
}

document.documentElement.dataset.theme = options.theme;
document.documentElement.style.fontSize = `${options.size}px`;
document.body.classList.toggle("without-avatars", !options.avatars);
fill(document.body, main);
if (options.channel.length || options.videoId.length) play();
else invite();
