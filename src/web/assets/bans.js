// A ban holds for a whole channel, but YouTube announces it in one chat. This carries one that arrives to what the
// page has of the channel's other chats. The server applies the bans that were stored before.

import { setBounded } from "./bounded-map.js";

/** @typedef {import("../client.js").Message} Message */

/** Of each, the oldest are forgotten, so that a page can run for days. */
const MOST_ROOMS = 500;
const MOST_BANS = 5000;

export class Bans {
  /** @type {Map<string, string>} The channel of each video. */
  #channels = new Map();
  /** @type {Map<string, { videoId: string, time: number }>} The last ban, by channel and author. */
  #bans = new Map();

  /** @param {import("../client.js").Init} init */
  addRoom({ videoId, channelId, chatType }) {
    // A replay's bans bear the time at which it was read.
    if (channelId && chatType === "liveChatRenderer") setBounded(this.#channels, videoId, channelId, MOST_ROOMS);
  }

  /** @param {Message} removal */
  add({ videoId, targetAuthorId, timestamp }) {
    const key = this.#key(videoId, targetAuthorId);
    const time = Date.parse(timestamp);
    if (key && time > (this.#bans.get(key)?.time ?? 0)) setBounded(this.#bans, key, { videoId, time }, MOST_BANS);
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
    const channelId = this.#channels.get(videoId);
    return channelId && authorId ? `${channelId} ${authorId}` : "";
  }
}
