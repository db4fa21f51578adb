// A room's activity over time. It is fetched once, as the route is `heavy`, and then kept up from the stream.

import { Chart } from "./chart.js";
import { h } from "./dom.js";
import { duration, plural, time } from "./format.js";
import { button, redraw } from "./widgets.js";

/** @typedef {{ messages: number, payments: number, cursor: number }} Bucket */

const FEWEST_BARS = 12;
const MOST_BARS = 60;
const PEAKS = 3;
const PAYMENTS = ["superchat", "sticker", "membership", "milestone", "gift", "jewels"];

export class Activity {
  #chart = new Chart("Messages over time");
  #peaks = h("div", "peaks");
  element = h("div", "stack", this.#chart.element, this.#peaks);
  /** @type {Map<number, Bucket>} By the time that each starts. */
  #buckets = new Map();
  #width = 60_000;
  #counted = Infinity;
  #timer = 0;
  #jumpTo;

  /** @param {(cursor: number) => void} jumpTo */
  constructor(jumpTo) {
    this.#jumpTo = jumpTo;
  }

  /**
   * @param {{ bucketSeconds: number, buckets: (Bucket & { start: string })[] }} activity
   * @param {number} head The room's cursor when it was fetched.
   */
  load({ bucketSeconds, buckets }, head) {
    this.#width = bucketSeconds * 1000;
    this.#buckets = new Map(buckets.map((bucket) => [Date.parse(bucket.start), bucket]));
    this.#counted = head;
    this.#draw();
  }

  /** @param {import("../client.js").Message} message */
  add({ type, cursor, timestamp, replaces }) {
    if (cursor <= this.#counted) return;
    const start = Math.floor(Date.parse(timestamp) / this.#width) * this.#width;
    merge(this.#buckets, start, { messages: 1, payments: Number(PAYMENTS.includes(type) && !replaces), cursor });
    if (!this.#timer) this.#timer = setTimeout(() => this.#draw(), 2000);
  }

  #draw() {
    this.#timer = 0;
    const starts = [...this.#buckets.keys()].sort((a, b) => a - b);
    const [first = Date.now(), last = first] = [starts[0], starts.at(-1)];
    const step = Math.ceil((last - first + this.#width) / this.#width / MOST_BARS) * this.#width;
    /** @type {Map<number, Bucket>} */
    const sums = new Map();
    for (const [start, bucket] of this.#buckets) merge(sums, Math.floor((start - first) / step), bucket);

    const length = Math.max(FEWEST_BARS, Math.floor((last - first) / step) + 1);
    const bars = Array.from({ length }, (_, index) => {
      const { messages = 0, payments = 0, cursor = 0 } = sums.get(index) ?? {};
      const at = time(first + index * step);
      const label = `${at} · ${plural(messages, "message")}${payments ? `, ${payments} paid` : ""}`;
      const pick = cursor ? () => this.#jumpTo(cursor) : undefined;
      return { values: [messages - payments, payments], label, pick, messages, at };
    });
    const summary = starts.length
      ? `A bar is ${step === 60_000 ? "1 min" : duration(step / 1000)}, paid in gold. Pick one to go there.`
      : "No messages yet.";
    this.#chart.draw(bars, summary, starts.length ? [bars[0].at, bars[length - 1].at] : ["", ""]);

    const height = (/** @type {number} */ index) => bars[index]?.messages ?? 0;
    const peaks = bars.filter((_, index) => height(index) > height(index - 1) && height(index) >= height(index + 1));
    const highest = peaks.sort((a, b) => b.messages - a.messages).slice(0, PEAKS);
    const chip = (/** @type {typeof bars[0]} */ { at, label, pick }) =>
      button({ class: "chip", title: label, "aria-label": `Go to the peak at ${at}` }, () => pick?.(), at);
    redraw(this.#peaks, ...(sums.size > 1 ? [h("span", "label", "Peaks"), ...highest.map(chip)] : []));
  }
}

/**
 * @param {Map<number, Bucket>} sums
 * @param {number} key
 * @param {Bucket} bucket
 */
function merge(sums, key, bucket) {
  const { messages = 0, payments = 0, cursor = Infinity } = sums.get(key) ?? {};
  sums.set(key, {
    messages: messages + bucket.messages,
    payments: payments + bucket.payments,
    cursor: Math.min(cursor, bucket.cursor),
  });
}
