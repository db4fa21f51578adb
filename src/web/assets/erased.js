// Which of the messages that a page holds have been erased since. A stream names only their room, so that is read.

import { placeOf } from "./api.js";
import { query } from "./dom.js";
import { sleep } from "./sleep.js";

/** @typedef {import("../client.js").Message} Message */

const MOST_READ = 1000;
/** A large erasure rewrites a room many times in a row. */
const READ_EVERY = 1000;
/** The oldest are forgotten, so that a page can run for days. */
const MOST_ROOMS = 500;

export class Erased {
  #api;
  #onRead;
  /** @type {Map<string, { cursors: Set<number>, readFrom: number } | undefined>} Each room that the page has met. */
  #rooms = new Map();
  /** @type {Set<string>} */
  #reading = new Set();
  /** @type {Set<string>} Rooms that have changed since their last read began. */
  #outdated = new Set();

  /**
   * @param {import("./api.js").Api} api
   * @param {(videoId: string, hasAny: boolean) => void} onRead
   */
  constructor(api, onRead) {
    this.#api = api;
    this.#onRead = onRead;
  }

  /** @param {import("../client.js").Chat} chat */
  watch(chat) {
    chat.on("rewritten", ({ videoId }) => void this.#check(videoId));
    // A stream does not repeat what it would have said while the page was away.
    chat.on("init", ({ videoId }) => void (this.#rooms.has(videoId) ? this.#check(videoId) : this.#meet(videoId)));
    chat.on("reset", () => this.#rooms.clear());
  }

  /**
   * One that is too far back to have been read counts as erased.
   * @param {Message} message
   */
  covers({ videoId, cursor }) {
    const room = this.#rooms.get(videoId);
    return room !== undefined && (cursor < room.readFrom || room.cursors.has(cursor));
  }

  get isReading() {
    return this.#reading.size > 0;
  }

  /** @param {string} videoId */
  #meet(videoId) {
    const [oldest] = this.#rooms.set(videoId, undefined).keys();
    if (this.#rooms.size > MOST_ROOMS) this.#rooms.delete(oldest);
  }

  /** @param {string} videoId */
  async #check(videoId) {
    this.#outdated.add(videoId);
    if (this.#reading.has(videoId)) return;
    this.#reading.add(videoId);
    while (this.#outdated.delete(videoId)) {
      const hasAny = await this.#read(videoId);
      const isDone = !this.#outdated.has(videoId);
      if (isDone) this.#reading.delete(videoId);
      this.#onRead(videoId, hasAny);
      if (!isDone) await sleep(READ_EVERY);
    }
  }

  /** @param {string} videoId */
  async #read(videoId) {
    /** @type {import("./api.js").Page | undefined} */
    const page = await this.#api.insist(`v1/messages${query({ videoId, types: "erased", limit: MOST_READ })}`);
    if (!page) return false;
    const cursors = new Set(page.messages.filter(({ type }) => type === "erased").map(({ cursor }) => cursor));
    const readFrom = page.next ? Number(placeOf(page.next).before) : 0;
    this.#rooms.set(videoId, { cursors, readFrom });
    return cursors.size > 0 || readFrom > 0;
  }
}
