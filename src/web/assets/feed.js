// What the overlay and the wall show: one connection that never gives up, less what is filtered out or removed.

import { removes } from "../client.js";
import { Api } from "./api.js";
import { Bans } from "./bans.js";
import { Erased } from "./erased.js";
import { sleep } from "./sleep.js";

/**
 * @typedef {import("../client.js").Message} Message
 * @typedef {import("../client.js").Status & { title?: string }} RoomStatus An `init` or a `status`.
 *
 * @typedef {object} Screen
 * @property {(message: Message) => void} show
 * @property {(videoId: string) => boolean} hasRoom Whether it may be showing messages of this room.
 * @property {(isGone: (message: Message) => boolean) => void} takeOff
 * @property {(error: import("../client.js").ChatError, wait: number) => void} fail Another try follows after `wait`.
 * @property {() => void} [open]
 * @property {(status: RoomStatus) => void} [updateStatus]
 */

/** After an end or a refusal: a chat can be switched on again, and a video made public. */
const COME_BACK_AFTER = 30_000;

/**
 * @param {import("./feed-options.js").FeedOptions} options
 * @param {Pick<import("../client.js").Options, "backfill" | "delay" | "pace">} timing
 * @param {Screen} screen
 */
export async function feed(options, timing, screen) {
  const { videoId, channel, token, types, q, roles } = options;
  const api = new Api({ token, tokenInUrl: true });
  const bans = new Bans();
  const erased = new Erased(api, { hasRoom: screen.hasRoom, update: dropErased });
  const isWanted = wanted(options);
  /** @type {Message[]} A burst waits for its end, which may bring a ban, and for the check of an erasure. */
  let held = [];
  let timer = 0;
  /** The stream of a single video names it only in `init`. */
  let lastVideo = "";

  /** @param {Message} message */
  function hold(message) {
    held.push(message);
    timer ||= setTimeout(release);
  }

  function release() {
    timer = 0;
    const firstUnchecked = held.findIndex((message) => erased.isUnchecked(message));
    for (const message of held.splice(0, firstUnchecked < 0 ? held.length : firstUnchecked)) {
      if (!bans.covers(message) && !erased.covers(message)) screen.show(message);
    }
  }

  function dropErased() {
    takeOff((message) => erased.covers(message));
    release();
  }

  /** @param {(message: Message) => boolean} isGone */
  function takeOff(isGone) {
    held = held.filter((message) => !isGone(message));
    screen.takeOff(isGone);
  }

  /** @param {import("../client.js").Init} init */
  function addRoom(init) {
    lastVideo = init.videoId;
    screen.updateStatus?.(init);
    bans.addRoom(init);
  }

  const request = { videoId, channel, types, q, roles, ...timing, withhold: true, retries: Infinity };
  for (let position = {}; ;) {
    const chat = api.connect({ ...request, ...position });
    chat.on("message", (message) => isWanted(message) && hold(message));
    erased.watch(chat);
    chat.on("removal", (removal) => {
      bans.add(removal);
      takeOff((message) => removes(removal, message) || bans.reaches(removal, message));
    });
    chat.on("reset", () => takeOff(() => true));
    chat.on("init", addRoom);
    chat.on("status", (status) => screen.updateStatus?.(status.channel ? status : { videoId: lastVideo, ...status }));
    chat.on("end", () => {
      if (!channel.length && videoId.length === 1) screen.updateStatus?.({ videoId: lastVideo, state: "ended" });
    });
    chat.on("open", () => screen.open?.());
    chat.on("retry", ({ error, delay }) => screen.fail(error, delay));
    await chat.done.catch((error) => screen.fail(error, COME_BACK_AFTER));
    position = { after: chat.cursor, epoch: chat.epoch };
    await sleep(COME_BACK_AFTER);
  }
}

/**
 * The filters that the server does not apply.
 * @param {import("./feed-options.js").FeedOptions} options
 * @returns {(message: Message) => boolean}
 */
function wanted({ types, hide, commands }) {
  const plain = (/** @type {string} */ name) => name.normalize().replace(/^@/, "").toLowerCase();
  const hidden = new Set(hide.map(plain));
  return ({ type, recovered, author, authorId = "", message }) => {
    const isCommand = type === "chat" && /^\s*![\p{L}\p{N}]/u.test(message);
    const isHidden = hidden.has(plain(author)) || hidden.has(plain(authorId));
    return (types.includes(type) || type === "gap") && !recovered && !isHidden && (commands || !isCommand);
  };
}
