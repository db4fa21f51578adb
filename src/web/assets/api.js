// The dashboard's calls to the public API. Paths are relative, so that a proxy may serve it under any prefix.

import { ChatError, connect } from "../client.js";

/**
 * @typedef {import("../client.js").Message} Message
 * @typedef {{ code: string, message: string }} Trouble
 * @typedef {{ messages: Message[], next: string | null }} Page
 * @typedef {{ videoId: string, title: string | null, channel: string | null, state: string, cursor: number,
 *   messages: number, viewers: number, messagesPerMinute: number, lastMessageAt: string | null, gaps: number,
 *   complete: boolean, coverage: "live" | "replay" | "partial",
 *   paid: Record<string, number>, error: Trouble | null }} Room
 * @typedef {{ token?: string, tokenInUrl?: boolean }} Credentials
 */

export const SERVER = new URL(".", location.href);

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
    return connect({ server: SERVER, signal: this.#signal, ...this.#credentials, ...options });
  }

  /**
   * @param {string} path
   * @returns {Promise<any>}
   */
  get(path) {
    return this.send("GET", path);
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {object} [body]
   * @returns {Promise<any>}
   */
  send(method, path, body) {
    return this.#call(path, { method, body: JSON.stringify(body) }, async (response) =>
      response.status === 204 ? null : response.json(),
    );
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
    return URL.createObjectURL(
      await new Api(this.#credentials).#call(
        path,
        { method: "GET" },
        async (response) => new Blob([await response.blob()], { type: "application/octet-stream" }),
      ),
    );
  }

  /** @param {string} path */
  #url(path) {
    const { token, tokenInUrl } = this.#credentials;
    // The server's `next` links start at its own root.
    const url = new URL(path.replace(/^\/+/, ""), SERVER);
    if (token && tokenInUrl) url.searchParams.set("token", token);
    return url;
  }

  /**
   * @template T
   * @param {string} path
   * @param {RequestInit} init
   * @param {(response: Response) => Promise<T>} read
   */
  async #call(path, init, read) {
    const { token, tokenInUrl } = this.#credentials;
    const headers = token && !tokenInUrl ? { authorization: `Bearer ${token}` } : undefined;
    // A change that the user asked for outlasts its view.
    const signal = init.method === "GET" ? this.#signal : undefined;
    try {
      // As in client.js, the referrer tells the server that the page is its own.
      const response = await fetch(this.#url(path), { ...init, headers, referrerPolicy: "origin", signal });
      if (!response.ok) throw await ChatError.from(response);
      return await read(response);
    } catch (cause) {
      if (cause instanceof ChatError) throw cause;
      throw new ChatError("NETWORK", "The server cannot be reached.", { retryable: true, cause });
    }
  }
}

/**
 * Whether what a person pasted names a channel or a video. The server judges the rest.
 * @param {string} text
 * @returns {{ videoId?: string, channel?: string }}
 */
export function targetOf(text) {
  const target = text.trim();
  const namesVideo = /[?&]v=|\.com\/(live|shorts|embed|v|video|watch)\/(?!live_stream)/i.test(target);
  const namesChannel = /^@|^UC[\w-]{22}$|youtube(-nocookie)?\.com\/./i.test(target);
  return namesChannel && !namesVideo ? { channel: target } : { videoId: target };
}
