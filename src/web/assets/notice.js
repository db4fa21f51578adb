// Shows what went wrong as a sentence, with a countdown if waiting will help.

import { ChatError } from "../client.js";
import { fill, h, icon } from "./dom.js";
import { timeLeft } from "./format.js";
import { sleep } from "./sleep.js";

/**
 * The server puts settings in backticks.
 * @param {string} text
 */
export function sentence(text) {
  return h("span", {}, ...text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part)));
}

export class Notice {
  element = h("div", { class: "notice", role: "alert", hidden: true });
  #signal;
  #ticker = 0;
  #attempts = 0;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#signal = signal;
    signal.addEventListener("abort", () => this.clear());
  }

  clear() {
    clearInterval(this.#ticker);
    this.element.hidden = true;
  }

  /**
   * @param {string} text
   * @param {number} [wait] Milliseconds until the next try.
   */
  show(text, wait) {
    this.clear();
    if (this.#signal.aborted) return;
    const countdown = h("span", { class: "countdown", role: "timer", "aria-live": "off" });
    // The server's own "Try again in 9 seconds." would stand still beside the countdown.
    const cause = wait === undefined ? text : text.replace(/ Try again (in [^.]*|shortly|later)\./, "");
    fill(this.element, icon("alert"), h("p", {}, sentence(cause), " ", wait !== undefined && countdown));
    this.element.hidden = false;
    if (wait === undefined) return;
    const until = performance.now() + wait;
    const tick = () => {
      const left = (until - performance.now()) / 1000;
      countdown.textContent = left > 0 ? `Trying again in ${timeLeft(left)}.` : "Trying again…";
    };
    tick();
    this.#ticker = setInterval(tick, 250);
  }

  /**
   * Runs a task and shows its failure. A 429 is waited out, unless a later attempt takes over.
   * @template T
   * @param {() => Promise<T>} task
   * @param {(error: ChatError) => boolean} [waitsOut] For other failures than a 429.
   * @returns {Promise<T | undefined>}
   */
  async attempt(task, waitsOut = ({ status }) => status === 429) {
    const own = ++this.#attempts;
    const isCurrent = () => own === this.#attempts && !this.#signal.aborted;
    while (isCurrent()) {
      try {
        const result = await task();
        if (!isCurrent()) return;
        this.clear();
        return result;
      } catch (error) {
        if (!(error instanceof ChatError)) throw error;
        const wait = waitsOut(error) ? (error.retryAfter ?? (error.status === 429 ? 10 : 3)) * 1000 : undefined;
        if (isCurrent()) this.show(error.message, wait);
        if (wait === undefined) return;
        await sleep(wait);
      }
    }
  }

  /**
   * A read is safe to repeat, so this also waits for a server that cannot be reached.
   * @template T
   * @param {() => Promise<T>} task
   */
  attemptRead(task) {
    return this.attempt(task, ({ code, status }) => status === 429 || ["NETWORK", "BAD_RESPONSE"].includes(code));
  }

  /** Gives up an attempt that is waiting. */
  cancel() {
    this.#attempts++;
    this.clear();
  }

  /**
   * Polls `load` and draws what it gives. An answer that a later one has overtaken is dropped.
   * @template T
   * @param {number} interval
   * @param {() => Promise<T>} load
   * @param {(answer: T) => void} draw
   * @returns {() => Promise<void>} Refreshes at once.
   */
  watch(interval, load, draw) {
    let asked = 0;
    let drawn = 0;
    async function refresh() {
      const own = ++asked;
      const answer = await load();
      if (own < drawn) return;
      drawn = own;
      draw(answer);
    }
    // By then the caller has set up what `load` uses.
    queueMicrotask(() => this.poll(interval, refresh));
    return () => this.attempt(refresh);
  }

  /**
   * Runs a task now, and again at intervals while the page is visible, until it fails for good.
   * @param {number} interval
   * @param {() => Promise<unknown>} task
   */
  async poll(interval, task) {
    while (!this.#signal.aborted) {
      let wait = interval;
      try {
        await task();
        this.clear();
      } catch (error) {
        if (!(error instanceof ChatError)) throw error;
        if (!error.retryable) return this.show(error.message);
        wait = Math.max(interval, (error.retryAfter ?? 0) * 1000);
        this.show(error.message, wait);
      }
      await sleep(wait);
      // A hidden page gets no frames.
      await new Promise(requestAnimationFrame);
    }
  }
}
