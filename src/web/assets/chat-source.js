// The chat view's one connection, and what it has told of each room. A channel can have several rooms at once.

import { ChatError } from "../client.js";
import { Erased } from "./erased.js";
import { PAGE } from "./timeline.js";

/**
 * @typedef {import("../client.js").Message} Message
 * @typedef {{ state: string, message?: string }} Status
 * @typedef {object} Source One room.
 * @property {string} videoId
 * @property {string} title
 * @property {Status} status
 * @property {number} cursor The position just before `recent`.
 * @property {Message[]} recent
 */

const MOST_ROOMS = 50;
const FINISHED = "no more continuations";
/** A chat that was switched off can come back, and a replay can appear. The server looks no more often than this. */
const REOPEN_STOPPED = 60_000;
const REOPEN_PARTIAL = 600_000;
/** @type {Record<string, number>} */
const RANKS = { live: 2, retrying: 2, paused: 2, upcoming: 1 };

/**
 * Higher for a stream than for a waiting room, and 0 for a room that is not on.
 * @param {Source} [room]
 */
export const rank = (room) => RANKS[room?.status.state ?? ""] ?? 0;

/**
 * What to say of a chat that has ended for this reason. A stream that is simply over needs no words.
 * @param {string | null | undefined} reason
 */
export const whyStopped = (reason) => (reason && reason !== FINISHED ? `The chat has stopped: ${reason}.` : undefined);

export class ChatSource {
  /** @type {Map<string, Source>} */
  rooms = new Map();
  /** @type {Map<string, string>} Why videos cannot be opened. */
  refusals = new Map();
  /** @type {Status | undefined} A channel's own, while it has no room. */
  status;
  /** @type {{ error: ChatError, delay: number } | undefined} While the connection is down. */
  retry;
  /** @type {ChatError | undefined} */
  failure;

  #api;
  #signal;
  #target;
  #listener;
  #erased;

  /**
   * @param {Pick<import("./shell.js").Context, "api" | "signal">} context
   * @param {{ videoId?: string, channel?: string }} target
   * @param {{ change(): void, message(message: Message): void, missed(count: number): void,
   *   erased(videoId: string, isErased: (message: Message) => boolean): void }} listener
   */
  constructor({ api, signal }, target, listener) {
    this.#api = api;
    this.#signal = signal;
    this.#target = target;
    this.#listener = listener;
    this.#erased = new Erased(api, {
      hasRoom: (videoId) => this.rooms.has(videoId),
      update: (videoId, hasErased) => hasErased && this.#forgetErased(videoId),
    });
    this.#connect({});
  }

  /** @param {{ after?: number | string, epoch?: string }} position */
  #connect(position) {
    const options = { backfill: PAGE, includeDeleted: true, pace: true, retries: Infinity };
    const stream = this.#api.connect({ ...this.#target, ...position, ...options });
    let wasOn = false;
    const changed = () => {
      wasOn ||= [...this.rooms.values()].some(rank);
      this.#listener.change();
    };
    this.#erased.watch(stream);
    stream.on("open", () => {
      this.retry = undefined;
      this.status = undefined;
      this.refusals.clear();
      // A channel does not bring up again a room that has ended meanwhile.
      for (const room of this.rooms.values()) if (rank(room)) room.status = { state: "connecting" };
      changed();
    });
    stream.on("retry", (retry) => {
      this.retry = retry;
      changed();
    });
    stream.on("init", (init) => {
      this.#introduce(init);
      changed();
    });
    stream.on("status", (status) => {
      this.#note(status);
      changed();
    });
    stream.on("message", (message) => this.#keep(message));
    stream.on("missed", ({ count }) => this.#listener.missed(count));
    stream.on("end", ({ reason }) => {
      const isFinished = reason === FINISHED;
      this.#note({ state: "ended", message: whyStopped(reason) });
      changed();
      // A stream that was watched to its end has not yet asked for the replay.
      const wait = isFinished ? (wasOn ? 0 : REOPEN_PARTIAL) : REOPEN_STOPPED;
      this.#reopen(wait, { after: stream.cursor, epoch: stream.epoch });
    });
    stream.on("error", (error) => {
      this.retry = undefined;
      this.failure = error;
      changed();
    });
  }

  /**
   * @param {number} wait
   * @param {{ after?: number | string, epoch?: string }} position
   */
  #reopen(wait, position) {
    const [videoId] = this.rooms.keys();
    const timer = setTimeout(async () => {
      this.#signal.removeEventListener("abort", cancel);
      try {
        if (!(await this.#api.get(`v1/rooms/${videoId}`)).complete) this.#connect(position);
      } catch (error) {
        if (!(error instanceof ChatError)) throw error;
        // A stream would bring back a room that has been deleted.
        if (error.retryable && !this.#signal.aborted) this.#reopen(REOPEN_STOPPED, position);
      }
    }, wait);
    const cancel = () => clearTimeout(timer);
    this.#signal.addEventListener("abort", cancel);
  }

  /** @param {import("../client.js").Init} init */
  #introduce(init) {
    const { videoId, title = videoId, cursor, reset } = init;
    if (reset) this.rooms.clear();
    const room = this.rooms.get(videoId) ?? { videoId, title, status: init, cursor, recent: [] };
    this.rooms.set(videoId, Object.assign(room, { title, status: init }));
    this.refusals.delete(videoId);
    const over = [...this.rooms.values()].find(({ status }) => status.state === "ended");
    if (over && this.rooms.size > MOST_ROOMS) this.rooms.delete(over.videoId);
  }

  /** @param {Status & { videoId?: string }} status */
  #note(status) {
    const videoId = this.#target.channel ? status.videoId : [...this.rooms.keys()][0];
    const room = this.rooms.get(videoId ?? "");
    if (room) room.status = status;
    else if (videoId) this.refusals.set(videoId, status.message ?? "");
    else this.status = status;
    if (status.state !== "offline") return;
    for (const other of this.rooms.values()) {
      if (other.videoId !== this.#target.videoId && other.status.state === "connecting")
        other.status = { state: "ended" };
    }
  }

  /** @param {string} videoId */
  #forgetErased(videoId) {
    const isErased = (/** @type {Message} */ message) => this.#erased.covers(message);
    const room = this.rooms.get(videoId);
    if (room) room.recent = room.recent.map((message) => (isErased(message) ? blank(message) : message));
    this.#listener.erased(videoId, isErased);
  }

  /** @param {Message} message */
  #keep(message) {
    const room = this.rooms.get(message.videoId);
    if (room && room.recent.push(message) > PAGE) room.cursor = room.recent.shift()?.cursor ?? room.cursor;
    this.#listener.message(message);
  }
}

/**
 * It keeps its place, as an erased message does in the store.
 * @param {Message} message
 * @returns {Message}
 */
function blank({ videoId, cursor, timestamp }) {
  return { videoId, cursor, timestamp, type: "erased", id: "", author: "", message: "" };
}
