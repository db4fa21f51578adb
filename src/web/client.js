// The chatspool client, for browsers and Node 20 or later. It is one file so that any page can import it.

/**
 * @typedef {"chat" | "superchat" | "sticker" | "membership" | "milestone" | "gift" | "gift_received" | "jewels" |
 *   "delete" | "ban" | "pin" | "unpin" | "poll" | "raid" | "notice" | "gap" | "unknown" | "erased"} MessageType
 * @typedef {"connecting" | "upcoming" | "live" | "replay" | "retrying" | "paused" | "idle" | "ended" | "offline"} State
 * @typedef {{ text: string, url?: string, emoji?: string }} Part
 * @typedef {{ label?: string, url?: string }} Picture
 * @typedef {{ id: string, question?: string, choices: { text: string, ratio?: number }[], votes?: number,
 *   closed: boolean }} Poll
 * @typedef {{ videoId: string, chatType: string, cursor: number, epoch: string, state: State, title?: string,
 *   channel?: string, channelId?: string, reset?: boolean, missed?: number }} Init
 * @typedef {{ state: State, code?: string, message?: string, videoId?: string, channel?: string, channelId?: string,
 *   reset?: boolean, epoch?: string }} Status
 * @typedef {"owner" | "moderator" | "member" | "verified"} Role
 */

/**
 * @typedef {object} Message
 * @property {string} videoId
 * @property {number} cursor Its place in its room.
 * @property {MessageType} type
 * @property {string} id
 * @property {string} timestamp
 * @property {string} author
 * @property {string} message Plain text, never markup.
 * @property {string} [authorId]
 * @property {string} [avatar]
 * @property {Role[]} [roles]
 * @property {Picture} [badge]
 * @property {number} [rank]
 * @property {Part[]} [parts] Only if the text has links or custom emoji.
 * @property {{ text: string, micros?: number, currency?: string }} [amount]
 * @property {string} [color]
 * @property {Picture} [sticker]
 * @property {{ tier?: string, months?: number, upgrade?: boolean }} [membership]
 * @property {{ count?: number, from?: string, name?: string, jewels?: number, url?: string }} [gift]
 * @property {string} [targetId]
 * @property {string} [targetAuthorId]
 * @property {Poll} [poll]
 * @property {{ direction: "in" | "out", channel?: string, videoId?: string }} [raid]
 * @property {string} [kind]
 * @property {{ from: string, to: string }} [gap]
 * @property {unknown} [raw]
 * @property {number} [offsetMs]
 * @property {boolean} [replaces]
 * @property {boolean} [recovered]
 * @property {boolean} [deleted] A moderator has removed it. In a backfill it has no text.
 */

/**
 * @typedef {object} Options Times are in milliseconds.
 * @property {string | URL} [server] Default: the server that this file came from, or else http://localhost:3000.
 * @property {string | readonly string[]} [videoId] Ids or links.
 * @property {string | readonly string[]} [channel] Handles, ids or links.
 * @property {boolean} [all] Every chat that the server records live. It needs a `token`.
 * @property {string} [token] An API key or the admin token.
 * @property {boolean} [tokenInUrl] Send an API key as `?token=`, and leave `Authorization` to a proxy.
 * @property {number} [backfill] Recent messages of each room to send first.
 * @property {readonly MessageType[]} [types]
 * @property {string | readonly string[]} [q] Only messages that contain any of these texts.
 * @property {string} [author] Only this name or channel id.
 * @property {readonly Role[]} [roles] Only authors who have any of these.
 * @property {number | string} [after] An earlier `chat.cursor`, or 0 for all that is stored.
 * @property {string} [epoch] The `chat.epoch` that goes with `after`.
 * @property {AbortSignal} [signal] Aborting it is the same as `close()`.
 * @property {number} [retries] Reconnections in a row before giving up. Default 10; may be `Infinity`.
 * @property {number} [retryDelay] The first wait, which doubles up to 30 s. Default 500.
 * @property {number} [silence] Reconnect after this long without a byte. Default 45,000.
 * @property {boolean | number} [pace] Spread each burst out by its timestamps, over at most this long. `true` is 2,000.
 * @property {number} [delay] Hold each message this long.
 * @property {boolean} [withhold] Drop a message that is removed while it waits.
 * @property {boolean} [includeDeleted] Hand over the deleted messages of a backfill too, though they have no text.
 */

/**
 * @typedef {object} Events The first four come at once, and the rest in their turn among the messages.
 * @property {undefined} open A connection is made.
 * @property {{ error: ChatError, attempt: number, delay: number }} retry A connection failed; another follows.
 * @property {Message} removal A `delete` or `ban` has arrived, ahead of any pacing or delay.
 * @property {{ videoId: string, lastWaiting?: number }} rewritten Stored messages of this room have been erased, so
 *   read again what you show of it. Those that are still waiting, up to the cursor `lastWaiting`, may be among them, so
 *   it comes once more after those.
 * @property {Init} init
 * @property {Init | Status} reset The cursor meant nothing to this store, so the stream starts afresh.
 * @property {{ count: number }} missed Retention removed this many of the messages asked for.
 * @property {Status} status
 * @property {Message} message
 * @property {Message} gap Recording was interrupted here. It also comes as a message.
 * @property {{ reason: string }} end
 * @property {ChatError} error The chat has given up.
 */

/**
 * @typedef {{ event: string, id?: string, data: any }} Frame
 * @typedef {Frame & { earliest: number, due: number, withheld?: boolean }} Queued
 */

const LONGEST_BACKOFF = 30_000;
const LONGEST_TIMER = 2 ** 31 - 1;
/** A connection that lasts this long, or brings a message, refills the budget of retries. */
const HEALTHY_AFTER = 10_000;
/** History is not paced: what comes this soon after connecting, or is this much older than the rest of its burst. */
const BACKFILL_WITHIN = 300;
const HISTORY_BEFORE = 10_000;
/** Reading stops while this many frames wait for the consumer, or for their time. */
const MOST_QUEUED = 1000;
const MOST_HELD = 20_000;
const LONGEST_FRAME = 4 << 20;
const RETRYABLE_CODES =
  /^(UPSTREAM_.*|RATE_LIMITED|TOO_MANY_STREAMS|QUOTA_EXCEEDED|SERVER_BUSY|INTERNAL|STORAGE_FULL)$/;

export class ChatError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {{ retryable?: boolean, status?: number, retryAfter?: number, cause?: unknown }} [details]
   */
  constructor(code, message, { retryable = false, status, retryAfter, cause } = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.name = "ChatError";
    /** The server's code, or `NETWORK`, `SILENT` or `BAD_RESPONSE`. */
    this.code = code;
    /** Whether trying again may help. */
    this.retryable = retryable;
    this.status = status;
    /** In seconds. */
    this.retryAfter = retryAfter;
  }

  /**
   * Reads a refusal, whether it is the server's or a proxy's.
   * @param {Response} response
   */
  static async from(response) {
    const { status, ok, headers } = response;
    const isJson = headers.get("content-type")?.startsWith("application/json");
    /** @type {any} */
    const body = await (isJson ? response.json() : response.body?.cancel())?.catch(() => {});
    const wait = headers.get("retry-after") ?? "";
    const seconds = /^\d+$/.test(wait) ? Number(wait) : Math.ceil((Date.parse(wait) - Date.now()) / 1000);
    const retryable = ok || status === 429 || status >= 500;
    const details = { retryable, status, retryAfter: seconds >= 0 ? seconds : undefined };
    return typeof body?.code === "string"
      ? new ChatError(body.code, body.message, details)
      : new ChatError("BAD_RESPONSE", `Something other than chatspool answered, with status ${status}.`, details);
  }
}

/**
 * Whether a `delete` or `ban` takes an earlier message away.
 * @param {Message} removal
 * @param {Message} message
 */
export function removes({ type, targetId, targetAuthorId, videoId }, message) {
  if (message.videoId !== videoId || message.type === "delete" || message.type === "ban") return false;
  if (type === "ban") return targetAuthorId !== undefined && message.authorId === targetAuthorId;
  const shows = message.type === "pin" ? message.targetId : message.id;
  return type === "delete" && targetId !== undefined && shows === targetId;
}

/**
 * Opens a chat. Read it with `for await` or `on("message", …)`; messages wait until one of those is there.
 * @param {Options} options
 */
export function connect(options) {
  return new Chat(options);
}

export class Chat {
  #options;
  #url;
  #headers = new Headers();
  #cursor;
  #epoch;
  /** Each `status` repeats a reset, up to the first `init`. */
  #isResetTold = false;
  /** @type {Queued[]} */
  #queue = [];
  /** @type {Map<string, Set<(value: any) => unknown>>} */
  #listeners = new Map();
  /** @type {Set<() => void>} */
  #sleepers = new Set();
  #closed = new AbortController();
  #isIterated = false;
  /** @type {((message?: Message) => void) | undefined} */
  #taker;

  /** @param {Options} options */
  constructor(options) {
    const { videoId, channel, all, backfill, types, q, author, roles, token, tokenInUrl, withhold, signal } = options;
    const home = import.meta.url?.match(/^https?:.*\/(?=client\.js)/)?.[0] ?? "http://localhost:3000";
    this.#url = new URL("v1/stream", String(options.server ?? home).replace(/\/*$/, "/"));
    if (!/^https?:$/.test(this.#url.protocol)) throw new TypeError("`server` must start with http:// or https://.");
    setParams(this.#url, { videoId, channel, all: all || undefined, backfill, token: tokenInUrl ? token : undefined });
    setParams(this.#url, { types: types?.join(), q, author, roles: roles?.join(), removals: withhold || undefined });
    if (token && !tokenInUrl) this.#headers.set("authorization", `Bearer ${token.trim()}`);
    this.#options = options;
    this.#cursor = options.after;
    this.#epoch = options.epoch;

    const close = () => this.close();
    if (signal?.aborted) close();
    signal?.addEventListener("abort", close);
    /**
     * Resolves after `end` or `close()`. Rejects with a `ChatError`, or with what a listener threw.
     * @readonly
     * @type {Promise<void>}
     */
    this.done = Promise.all([this.#read(), this.#deliver()])
      .then(() => {})
      .finally(() => {
        signal?.removeEventListener("abort", close);
        close();
      });
  }

  /** Of the last message handed over or withheld, to pass as `after` another day. On a merged stream it is a string. */
  get cursor() {
    return this.#cursor;
  }

  /** Names the store that `cursor` belongs to. */
  get epoch() {
    return this.#epoch;
  }

  /**
   * Returns a function that removes the listener. If the listener returns a promise, the next message waits for it.
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {(value: Events[Name]) => unknown} listener
   * @returns {() => void}
   */
  on(name, listener) {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    this.#wake();
    return () => void listeners.delete(listener);
  }

  /**
   * Leaving the loop closes the chat.
   * @returns {AsyncGenerator<Message, void, undefined>}
   */
  async *[Symbol.asyncIterator]() {
    if (this.#isIterated) throw new TypeError("A chat can be iterated only once.");
    this.#isIterated = true;
    this.done.catch(() => {});
    try {
      while (this.#isOpen) {
        /** @type {Message | undefined} */
        const message = await new Promise((resolve) => {
          this.#taker = resolve;
          this.#wake();
        });
        if (message) yield message;
      }
      await this.done;
    } finally {
      this.close();
    }
  }

  close() {
    this.#closed.abort();
    this.#queue = [];
    this.#taker?.();
    this.#wake();
  }

  get #isOpen() {
    return !this.#closed.signal.aborted;
  }

  /** Fills the queue, over as many connections as it takes. */
  async #read() {
    const { retries = 10, retryDelay = 500, after, epoch } = this.#options;
    const position = { after, epoch, videoId: "" };
    for (let attempt = 1; this.#isOpen; attempt++) {
      const health = { openedAt: Infinity, hasMessages: false };
      try {
        return await this.#readConnection(position, health);
      } catch (error) {
        if (!this.#isOpen) return;
        if (!(error instanceof ChatError)) throw error;
        if (health.hasMessages || performance.now() - health.openedAt >= HEALTHY_AFTER) attempt = 1;
        if (!error.retryable || attempt > retries) return this.#enqueue([{ event: "error", data: error }]);
        const backoff = Math.min(retryDelay * 2 ** Math.min(attempt - 1, 20), LONGEST_BACKOFF);
        const jitter = (backoff / 2) * Math.random();
        const delay = Math.max((error.retryAfter ?? 0) * 1000, backoff / 2) + jitter;
        const until = performance.now() + delay;
        await this.#emit("retry", { error, attempt, delay });
        while (this.#isOpen && performance.now() < until) await this.#sleep(until - performance.now());
      }
    }
  }

  /**
   * Returns at `end`, and throws if the connection stops in any other way.
   * @param {{ after?: number | string, epoch?: string, videoId: string }} position Of the last frame queued.
   * @param {{ openedAt: number, hasMessages: boolean }} health
   */
  async #readConnection(position, health) {
    const { silence = 45_000, pace, delay } = this.#options;
    setParams(this.#url, { after: position.after, epoch: position.epoch });
    const connection = new AbortController();
    const hangUp = () => connection.abort();
    this.#closed.signal.addEventListener("abort", hangUp);
    const watch = watchdog(connection, silence, this.#url.origin);
    try {
      // On plain HTTP, the referrer is how the server knows one of its own pages inside another site's frame.
      const response = await watch(
        fetch(this.#url, { headers: this.#headers, referrerPolicy: "origin", signal: connection.signal }),
      );
      if (!response.ok || !response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) {
        throw await watch(ChatError.from(response));
      }
      health.openedAt = performance.now();
      await this.#emit("open", undefined);
      const reader = response.body.getReader();
      const parse = frameParser();
      for (;;) {
        while (this.#queue.length >= (pace || delay ? MOST_HELD : MOST_QUEUED)) await this.#sleep();
        const { value } = await watch(reader.read());
        if (!value) throw new ChatError("NETWORK", "The server closed the connection.", { retryable: true });
        const frames = parse(value);
        const failure = frames.at(-1)?.event === "error" ? frames.pop()?.data : undefined;
        for (const { event, id, data } of frames) {
          position.after = id ?? position.after;
          if (event === "init") position.videoId = data.videoId;
          if (event === "init" || event === "status") position.epoch = data.epoch ?? position.epoch;
          if (event !== "message") continue;
          data.videoId ??= position.videoId;
          data.cursor ??= Number(id);
          health.hasMessages = true;
        }
        await this.#enqueue(frames, performance.now() - health.openedAt < BACKFILL_WITHIN ? 0 : pace);
        if (frames.at(-1)?.event === "end") return;
        if (failure) {
          const { code, message, retryAfter } = failure;
          throw new ChatError(code, message, { retryable: RETRYABLE_CODES.test(code), retryAfter });
        }
      }
    } finally {
      this.#closed.signal.removeEventListener("abort", hangUp);
      hangUp();
    }
  }

  /**
   * @param {Frame[]} frames
   * @param {Options["pace"]} [pace]
   */
  async #enqueue(frames, pace) {
    const { delay = 0, withhold, includeDeleted, types, q, author, roles } = this.#options;
    const isSearch = Boolean(q?.length || author || roles?.length);
    const earliest = performance.now() + delay;
    const start = Math.max(earliest, this.#queue.at(-1)?.due ?? 0);
    const offsets = spread(frames, earliest + (pace === true ? 2000 : pace || 0) - start);
    const urgent = [];
    for (const [index, frame] of frames.entries()) {
      if (frame.event === "rewritten") {
        const ofRoom = this.#queue.filter(
          ({ event, data }) => event === "message" && data.videoId === frame.data.videoId,
        );
        const lastWaiting = ofRoom.at(-1)?.data.cursor;
        urgent.push({ ...frame, data: { ...frame.data, lastWaiting } });
        if (lastWaiting === undefined) continue;
      }
      const isRemoval = frame.event === "message" && ["delete", "ban"].includes(frame.data.type);
      if (isRemoval) urgent.push({ event: "removal", data: frame.data });
      for (const queued of isRemoval && withhold ? this.#queue : []) {
        if (queued.event === "message" && removes(frame.data, queued.data)) queued.withheld = true;
      }
      const isUnasked = isRemoval && (isSearch || (Boolean(types?.length) && !types?.includes(frame.data.type)));
      const withheld = isUnasked || !frame.data || (frame.event === "message" && frame.data.deleted && !includeDeleted);
      this.#queue.push({ ...frame, earliest, due: start + offsets[index], withheld });
    }
    // Also for a keepalive, since the network still wakes a background tab when its timers are throttled.
    this.#wake();
    await Promise.all(urgent.map(({ event, data }) => this.#emit(event, data)));
  }

  /** Empties the queue, as fast as the consumer and the pace allow. */
  async #deliver() {
    while (this.#isOpen) {
      const next = this.#queue[0];
      const isWanted = this.#isIterated ? this.#taker : this.#listeners.get("message")?.size;
      // A loop also gets to finish with its last message before `end` or `error`.
      if (!next || (!isWanted && (next.event === "message" || this.#isIterated))) {
        await this.#sleep();
        continue;
      }
      // Nobody sees a hidden tab's pace, and its timers may be a minute late.
      const wait = (globalThis.document?.hidden ? next.earliest : next.due) - performance.now();
      if (next.event === "message" && wait > 0) {
        await this.#sleep(wait);
        continue;
      }
      this.#queue.shift();
      this.#wake();
      // Also past one that is withheld, which a resumed stream would bring back with its text.
      if (next.id !== undefined) this.#cursor = next.id.includes(":") ? next.id : Number(next.id);
      if (!next.withheld) await this.#handOver(next);
    }
  }

  /** @param {Frame} frame */
  async #handOver({ event, data }) {
    if (event === "init" || (event === "status" && data.reset)) {
      this.#epoch = data.epoch;
      if (data.reset && !this.#isResetTold) await this.#emit("reset", data);
      this.#isResetTold = event === "status";
      if (data.missed) await this.#emit("missed", { count: data.missed });
    } else if (event === "message") {
      this.#taker?.(data);
      this.#taker = undefined;
      if (data.type === "gap") await this.#emit("gap", data);
    } else if (event === "error" && this.#listeners.get("error")?.size) {
      this.done.catch(() => {});
    }
    await this.#emit(event, data);
    if (event === "error") throw data;
    if (event === "end") this.close();
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  async #emit(name, value) {
    if (this.#isOpen) await Promise.all([...(this.#listeners.get(name) ?? [])].map((listener) => listener(value)));
  }

  /**
   * Until anything changes, or the time is up.
   * @param {number} [time]
   * @returns {Promise<void>}
   */
  #sleep(time) {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#sleepers.delete(wake);
        resolve();
      };
      const timer = time === undefined ? undefined : setTimeout(wake, Math.min(time, LONGEST_TIMER));
      this.#sleepers.add(wake);
    });
  }

  #wake() {
    for (const wake of this.#sleepers) wake();
  }
}

/**
 * @param {URL} url
 * @param {Record<string, string | number | boolean | readonly string[] | null | undefined>} params
 *   Null is what storage gives for none.
 */
function setParams(url, params) {
  for (const [name, value] of Object.entries(params)) {
    if (value === undefined || value === null) continue;
    url.searchParams.delete(name);
    for (const item of [value].flat()) url.searchParams.append(name, String(item));
  }
}

/**
 * Makes a guard for each wait on the network, which turns failure or silence into a `ChatError`.
 * @param {AbortController} connection
 * @param {number} silence
 * @param {string} origin
 * @returns {<T>(step: Promise<T>) => Promise<T>}
 */
function watchdog(connection, silence, origin) {
  return async (step) => {
    const timer = setTimeout(() => connection.abort("silent"), Math.min(silence, LONGEST_TIMER));
    try {
      return await step;
    } catch (cause) {
      throw connection.signal.reason === "silent"
        ? new ChatError("SILENT", `The server has sent nothing for ${silence / 1000} s.`, { retryable: true })
        : new ChatError("NETWORK", `The server at ${origin} cannot be reached.`, { retryable: true, cause });
    } finally {
      clearTimeout(timer);
    }
  };
}

/**
 * Makes a function that takes each chunk of a stream, and gives the frames that it completes.
 * @returns {(chunk: Uint8Array) => Frame[]}
 */
function frameParser() {
  const decoder = new TextDecoder();
  let rest = "";
  return (chunk) => {
    const blocks = (rest + decoder.decode(chunk, { stream: true })).split("\n\n");
    rest = blocks.pop() ?? "";
    try {
      if (rest.length > LONGEST_FRAME) throw new RangeError("A frame is too long.");
      return blocks.flatMap((block) => {
        const fields = [...block.matchAll(/^(event|id|data): (.*)$/gm)].map(([, name, value]) => [name, value]);
        const { event = "message", id, data } = Object.fromEntries(fields);
        if (data === undefined) return id === undefined ? [] : [{ event: "position", id, data }];
        return [{ event, id, data: JSON.parse(data) }];
      });
    } catch (cause) {
      throw new ChatError("BAD_RESPONSE", "The stream cannot be read.", { retryable: true, cause });
    }
  };
}

/**
 * How long after its burst's start each frame is due: as far apart as the timestamps, squeezed to fit the room.
 * @param {Frame[]} frames
 * @param {number} room
 */
function spread(frames, room) {
  if (room <= 0) return frames.map(() => 0);
  const times = frames.map(({ data }) => Date.parse(data?.timestamp) || 0);
  const last = times.reduce((latest, time) => Math.max(latest, time), 0);
  const first = times.find((time) => time >= last - HISTORY_BEFORE) ?? last;
  const scale = Math.min(1, room / (last - first));
  let offset = 0;
  return times.map((time) => (offset = Math.max(offset, (time - first) * scale)));
}
