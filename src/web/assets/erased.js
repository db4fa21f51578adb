// Which of the messages that a page holds have been erased since. A stream names only their room, so that is read.

import { placeOf } from "./api.js";
import { setBounded } from "./bounded-map.js";
import { query } from "./dom.js";
import { sleep } from "./sleep.js";

/**
 * @typedef {import("../client.js").Message} Message
 *
 * @typedef {object} Room
 * @property {number} delivered The cursor of the last message that the stream has handed over.
 * @property {Set<number>} erased
 * @property {number} knownFrom A message before this cursor could not be checked, and counts as erased.
 * @property {Set<{ through: number }>} unchecked Erasures that no read has covered yet, and the last cursor of each.
 * @property {boolean} isOutdated It may have changed since its last read began.
 * @property {boolean} isReading
 *
 * @typedef {object} Page
 * @property {(videoId: string) => boolean} hasRoom Whether it holds messages of this room.
 * @property {(videoId: string, hasErased: boolean) => void} update More is known of this room.
 */

const MOST_READ = 1000;
/** A large erasure rewrites a room many times in a row. */
const READ_EVERY = 1000;
/** After this long, the messages that an erasure may have touched are dropped, so that newer ones can be shown. */
const CHECK_WITHIN = 3000;
/** The oldest are forgotten, so that a page can run for days. */
const MOST_ROOMS = 500;

export class Erased {
  #api;
  #page;
  /** @type {Map<string, Room>} */
  #rooms = new Map();

  /**
   * @param {import("./api.js").Api} api
   * @param {Page} page
   */
  constructor(api, page) {
    this.#api = api;
    this.#page = page;
  }

  /** @param {import("../client.js").Chat} chat */
  watch(chat) {
    /** @type {Set<string>} */
    let checkedOnOpen = new Set();
    // A stream does not repeat a `rewritten` that came while the page was away, and has no `init` for a room that
    // ended meanwhile.
    chat.on("open", () => {
      checkedOnOpen = new Set([...this.#rooms.keys()].filter((videoId) => this.#page.hasRoom(videoId)));
      for (const videoId of checkedOnOpen) this.#check(videoId);
    });
    chat.on("init", ({ videoId, cursor }) => {
      if (!this.#rooms.has(videoId)) this.#add(videoId, cursor);
      else if (!checkedOnOpen.has(videoId)) this.#check(videoId);
    });
    chat.on("message", ({ videoId, cursor }) => {
      const room = this.#rooms.get(videoId);
      if (room) room.delivered = cursor;
    });
    chat.on("rewritten", ({ videoId, lastWaiting }) => this.#noteErasure(videoId, lastWaiting));
    chat.on("reset", () => this.#rooms.clear());
  }

  /** @param {Message} message */
  covers({ videoId, cursor }) {
    const room = this.#rooms.get(videoId);
    return room !== undefined && (cursor < room.knownFrom || room.erased.has(cursor));
  }

  /**
   * Whether it arrived before an erasure that is still being checked.
   * @param {Message} message
   */
  isUnchecked({ videoId, cursor }) {
    return [...(this.#rooms.get(videoId)?.unchecked ?? [])].some(({ through }) => cursor <= through);
  }

  /**
   * @param {string} videoId
   * @param {number} delivered
   */
  #add(videoId, delivered) {
    /** @type {Room} */
    const room = {
      delivered,
      erased: new Set(),
      knownFrom: 0,
      unchecked: new Set(),
      isOutdated: false,
      isReading: false,
    };
    setBounded(this.#rooms, videoId, room, MOST_ROOMS);
    return room;
  }

  /**
   * @param {string} videoId
   * @param {number | undefined} lastWaiting
   */
  #noteErasure(videoId, lastWaiting) {
    // Its `init` may be waiting behind other rooms' messages.
    const room = this.#rooms.get(videoId) ?? this.#add(videoId, 0);
    const erasure = { through: lastWaiting ?? room.delivered };
    room.unchecked.add(erasure);
    setTimeout(() => {
      if (!room.unchecked.delete(erasure)) return;
      room.knownFrom = Math.max(room.knownFrom, erasure.through + 1);
      this.#page.update(videoId, true);
    }, CHECK_WITHIN);
    this.#check(videoId);
  }

  /** @param {string} videoId */
  async #check(videoId) {
    const room = /** @type {Room} */ (this.#rooms.get(videoId));
    room.isOutdated = true;
    if (room.isReading) return;
    room.isReading = true;
    while (room.isOutdated) {
      room.isOutdated = false;
      await this.#read(videoId, room);
      if (room.isOutdated) await sleep(READ_EVERY);
    }
    room.isReading = false;
  }

  /**
   * @param {string} videoId
   * @param {Room} room
   */
  async #read(videoId, room) {
    const erasures = [...room.unchecked];
    /** @type {import("./api.js").Page | undefined} */
    const answer = await this.#api.getWithRetries(
      `v1/messages${query({ videoId, types: "erased", limit: MOST_READ })}`,
    );
    if (!answer) return;
    room.erased = new Set(answer.messages.filter(({ type }) => type === "erased").map(({ cursor }) => cursor));
    room.knownFrom = answer.next ? Number(placeOf(answer.next).before) : 0;
    for (const erasure of erasures) room.unchecked.delete(erasure);
    this.#page.update(videoId, room.erased.size > 0 || room.knownFrom > 0);
  }
}
