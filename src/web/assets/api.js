// The dashboard's calls to the public API. Paths are relative, so that a proxy may serve it under any prefix.

import { ChatError, connect } from "../client.js";
import { sleep } from "./sleep.js";

/**
 * @typedef {import("../client.js").Message} Message
 * @typedef {{ code: string, message: string }} Trouble
 * @typedef {{ messages: Message[], next: string | null }} Page
 * @typedef {{ videoId: string, title: string | null, channel: string | null,
 *   channelId: string | null, startedAt: string | null, endedAt: string | null, private: boolean, state: string,
 *   endReason: string | null, cursor: number,
 *   messages: number, viewers: number, messagesPerMinute: number, lastMessageAt: string | null, gaps: number,
 *   complete: boolean, coverage: "live" | "replay" | "partial",
 *   paid: Record<string, number>, error: Trouble | null }} Room
 * @typedef {{ author: string, authorId?: string | null }} Person
 * @typedef {{ rooms: number, partialRooms: number, messages: number, authors: number, supporters: number,
 *   payments: number, paid: Record<string, number>, topAuthors: (Person & { messages: number })[],
 *   topSupporters: (Person & { payments: number, paid: Record<string, number> })[] }} Stats
 * @typedef {{ token?: string, tokenInUrl?: boolean, onRefused?: () => void }} Credentials
 *   `onRefused` is called when the server no longer takes the token.
 */

export const SERVER = new URL(".", location.href);

const ANSWER_WITHIN = 20_000;
const RETRY_AFTER_SECONDS = 2;

export class Api {
  #credentials;
  #signal;

  /**
   * @param {Credentials} credentials
   * @param {AbortSignal} [signal] Ends every stream and every GET.
   */
  constructor(credentials, signal) {
    this.#credentials = credentials;
    this.#signal = signal;
  }

  /** @param {AbortSignal} signal */
  until(signal) {
    return new Api(this.#credentials, signal);
  }

  /** @param {import("../client.js").Options} options */
  connect(options) {
    const { onRefused, ...credentials } = this.#credentials;
    const stream = connect({ server: SERVER, signal: this.#signal, ...credentials, ...options });
    stream.on("error", ({ code }) => code === "UNAUTHORIZED" && onRefused?.());
    return stream;
  }

  /**
   * @param {string} path
   * @returns {Promise<any>}
   */
  get(path) {
    return this.send("GET", path);
  }

  /**
   * For a page that has nowhere to show a failure. It tries for as long as that can help, and otherwise gives nothing.
   * @param {string} path
   * @returns {Promise<any>}
   */
  async getWithRetries(path) {
    while (!this.#signal?.aborted) {
      try {
        // The Chromium in OBS may have no `AbortSignal.any`.
        const answer = await this.until(AbortSignal.timeout(ANSWER_WITHIN)).get(path);
        return this.#signal?.aborted ? undefined : answer;
      } catch (error) {
        if (!(error instanceof ChatError)) throw error;
        if (!error.retryable) return console.warn(error.message);
        await sleep((error.retryAfter ?? RETRY_AFTER_SECONDS) * 1000);
      }
    }
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {object} [body]
   * @returns {Promise<any>}
   */
  async send(method, path, body) {
    const { token, tokenInUrl, onRefused } = this.#credentials;
    try {
      const response = await fetch(this.#url(path), {
        method,
        body: JSON.stringify(body),
        headers: token && !tokenInUrl ? { authorization: `Bearer ${token}` } : undefined,
        // As in client.js, the referrer tells the server that the page is its own.
        referrerPolicy: "origin",
        // A change that the user asked for outlasts its view.
        signal: method === "GET" ? this.#signal : undefined,
      });
      if (response.status === 401) onRefused?.();
      if (!response.ok) throw await ChatError.from(response);
      return response.status === 204 ? null : await response.json();
    } catch (cause) {
      if (cause instanceof ChatError) throw cause;
      throw new ChatError("NETWORK", "The server cannot be reached.", { retryable: true, cause });
    }
  }

  /**
   * What the token is good for, learnt from a route that only the admin may call.
   * @returns {Promise<"anyone" | "key" | "admin">}
   */
  async role() {
    // `fetch` would refuse to send it.
    if (/[^ -~]/.test(this.#credentials.token ?? "")) return "anyone";
    try {
      await this.get("v1/keys");
      return "admin";
    } catch (error) {
      if (error instanceof ChatError && error.code === "FORBIDDEN") return "key";
      if (error instanceof ChatError && error.code === "UNAUTHORIZED") return "anyone";
      throw error;
    }
  }

  /**
   * An address at which the browser can fetch `path` by itself, with no header.
   * @param {string} path
   */
  async link(path) {
    const { token, tokenInUrl } = this.#credentials;
    if (!token || tokenInUrl) return this.#url(path).href;
    const { url } = await this.send("POST", "v1/download-links", { url: `/${path}` });
    return this.#url(url).href;
  }

  /** @param {string} path */
  #url(path) {
    const { token, tokenInUrl } = this.#credentials;
    // The server's `next` links start at its own root.
    const url = new URL(path.replace(/^\/+/, ""), SERVER);
    if (token && tokenInUrl) url.searchParams.set("token", token);
    return url;
  }
}

/**
 * Where the next page of a listing starts, and the order of rooms that it keeps to.
 * @param {string} next
 */
export function placeOf(next) {
  const params = new URLSearchParams(next.split("?")[1]);
  return { before: params.get("before"), asOf: params.get("asOf") };
}

/**
 * Whether what a person pasted names a channel or a video. The server judges the rest.
 * @param {string} text
 * @returns {{ videoId?: string, channel?: string }}
 */
export function targetOf(text) {
  const target = text.trim();
  // A bare word is a handle without its @, unless it has the shape of a video's id or a channel's.
  const isWord = /^[\p{L}\p{M}\p{N}_.·-]{1,30}$/u.test(target);
  if (isWord && !/^([\w-]{11}|UC[\w-]{22})$/.test(target)) return { channel: `@${target}` };
  const namesVideo = /[?&]v=|\.com\/(live|shorts|embed|v|video|watch)\/(?!live_stream)/i.test(target);
  const namesChannel = /^@|^UC[\w-]{22}$|youtube(-nocookie)?\.com\/./i.test(target);
  return namesChannel && !namesVideo ? { channel: target } : { videoId: target };
}
