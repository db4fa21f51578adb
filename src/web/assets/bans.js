// A ban holds for a whole channel, but YouTube announces it in one chat. This carries it to the channel's other chats.

import { query } from "./dom.js";

/** @typedef {import("../client.js").Message} Message */

/** Of each, the oldest are forgotten, so that a page can run for days. */
const MOST_ROOMS = 500;
const MOST_BANS = 5000;
const BANS_TO_LOAD = 200;

export class Bans {
  #api;
  /** @type {Map<string, { channelId: string, isLoaded: boolean }>} By video. */
  #rooms = new Map();
  /** @type {Map<string, { videoId: string, time: number }>} The last ban, by channel and author. */
  #bans = new Map();
  #reads = 0;

  /** @param {import("./api.js").Api} api */
  constructor(api) {
    this.#api = api;
  }

  /**
   * Notes a room. Once its channel has two, it loads their stored bans, which one room's backfill may not reach back to.
   * @param {import("../client.js").Init} init
   * @returns {Promise<unknown> | undefined} Only if there is something to load.
   */
  meet({ videoId, channelId, chatType }) {
    // A replay's bans bear the time at which it was read.
    if (!channelId || chatType !== "liveChatRenderer" || this.#rooms.has(videoId)) return undefined;
    keep(this.#rooms, videoId, { channelId, isLoaded: false }, MOST_ROOMS);
    const siblings = [...this.#rooms].filter(([, room]) => room.channelId === channelId);
    if (siblings.length < 2) return undefined;
    const unloaded = siblings.filter(([, room]) => !room.isLoaded);
    for (const [, room] of unloaded) room.isLoaded = true;
    return Promise.all(unloaded.map(([video]) => this.#load(video)));
  }

  /** @param {string} videoId */
  async #load(videoId) {
    this.#reads++;
    const page = await this.#api.insist(`v1/messages${query({ videoId, types: "ban", limit: BANS_TO_LOAD })}`);
    for (const ban of page?.messages ?? []) this.add(ban);
    this.#reads--;
  }

  get isReading() {
    return this.#reads > 0;
  }

  /** @param {Message} removal */
  add({ videoId, targetAuthorId, timestamp }) {
    const key = this.#key(videoId, targetAuthorId);
    const time = Date.parse(timestamp);
    if (key && time > (this.#bans.get(key)?.time ?? 0)) keep(this.#bans, key, { videoId, time }, MOST_BANS);
  }

  /**
   * Whether a removal that has just come bans the author of an earlier message, whatever the clocks say.
   * @param {Message} removal
   * @param {Message} message
   */
  reaches(removal, message) {
    const key = this.#key(removal.videoId, removal.targetAuthorId);
    return key !== "" && key === this.#key(message.videoId, message.authorId);
  }

  /**
   * Whether its author was banned, after writing it, in another chat of its channel.
   * @param {Message} message
   */
  covers({ videoId, authorId, timestamp }) {
    const ban = this.#bans.get(this.#key(videoId, authorId));
    return ban !== undefined && ban.videoId !== videoId && Date.parse(timestamp) <= ban.time;
  }

  /**
   * @param {string} videoId
   * @param {string | undefined} authorId
   */
  #key(videoId, authorId) {
    const room = this.#rooms.get(videoId);
    return room && authorId ? `${room.channelId} ${authorId}` : "";
  }
}

/**
 * @template Value
 * @param {Map<string, Value>} map
 * @param {string} key
 * @param {Value} value
 * @param {number} most
 */
function keep(map, key, value, most) {
  map.delete(key);
  map.set(key, value);
  const [oldest] = map.keys();
  if (map.size > most) map.delete(oldest);
}
