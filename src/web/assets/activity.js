// A room's activity over time, or that of some words in it. The route is `heavy`, so the whole chat's is fetched once
// and then kept up from the stream.

import { remember } from "./address.js";
import { Chart } from "./chart.js";
import { button, form, input } from "./controls.js";
import { h, icon } from "./dom.js";
import { duration, plural, time } from "./format.js";
import { getInTurn } from "./heavy.js";
import { splitPhrases } from "./lists.js";
import { PAYMENTS } from "./message.js";
import { Notice } from "./notice.js";
import { redraw } from "./redraw.js";

/**
 * @typedef {{ messages: number, payments: number, cursor: number, offsetMs?: number }} Bucket
 * @typedef {{ width: number, buckets: Map<number, Bucket> }} Series Its buckets are by the time that each starts.
 * @typedef {Bucket & { start: number }} Moment
 */

const FEWEST_BARS = 12;
const MOST_BARS = 60;
const PEAKS = 3;
/** Words are counted in buckets of this many seconds, so that a peak leads to the moment, if that makes few enough. */
const FINE_SECONDS = 10;
const MOST_FINE_BUCKETS = 10_000;

export class Activity {
  #chart = new Chart("Messages over time");
  #peaks = h("div", "peaks");
  /** @type {Series} */
  #all = { width: 60_000, buckets: new Map() };
  /**
   * Only the server matches words.
   * @type {(Series & { words: string[], span: number[], until?: string }) | undefined}
   */
  #matching;
  /** @type {number | undefined} When the video began. */
  #videoStart;
  #counted = Infinity;
  #timer = 0;
  #api;
  #videoId;
  #jumpTo;
  #notice;
  #wordsNotice;
  #words;

  /**
   * @param {import("./shell.js").Context} context
   * @param {string} videoId
   * @param {(cursor: number) => void} jumpTo
   */
  constructor({ api, params, signal }, videoId, jumpTo) {
    this.#api = api;
    this.#videoId = videoId;
    this.#jumpTo = jumpTo;
    this.#notice = new Notice(signal);
    this.#wordsNotice = new Notice(signal);
    this.#words = input("Words to chart", {
      type: "search",
      placeholder: "Chart words, such as lol, 草",
      value: params.get("chart") ?? "",
      oninput: () => this.#words.value || this.#chartWords(),
    });
    const words = form("row words", () => void this.#chartWords(), this.#words, h("button", "button", "Chart"));
    const notices = [this.#notice.element, this.#wordsNotice.element];
    this.element = h("div", "stack", ...notices, this.#chart.element, this.#peaks, words);
  }

  /** @param {import("./api.js").Room} room */
  async load({ startedAt }) {
    const loaded = await this.#notice.attemptRead(async () => {
      const series = await this.#fetch(new URLSearchParams());
      return { series, head: (await this.#api.get(`v1/rooms/${this.#videoId}`)).cursor };
    });
    if (!loaded) return;
    this.#all = loaded.series;
    this.#counted = loaded.head;
    const timed = [...this.#all.buckets].findLast(([, { offsetMs }]) => offsetMs);
    if (timed) this.#videoStart = timed[0] - (timed[1].offsetMs ?? 0);
    else if (startedAt) this.#videoStart = Date.parse(startedAt);
    this.#draw();
    if (new URLSearchParams(location.search).has("chart")) this.#chartWords();
  }

  /** @param {import("../client.js").Message} message */
  add({ type, cursor, timestamp, replaces, offsetMs }) {
    if (cursor <= this.#counted || type === "gap") return;
    if (this.#matching) this.#matching.until ??= timestamp;
    const { width, buckets } = this.#all;
    const start = Math.floor(Date.parse(timestamp) / width) * width;
    if (offsetMs && type === "chat") this.#videoStart ??= Date.parse(timestamp) - offsetMs;
    const payments = Number(PAYMENTS.includes(type) && !replaces);
    buckets.set(start, sum([buckets.get(start) ?? [], { messages: 1, payments, cursor }].flat()));
    if (!this.#timer) this.#timer = setTimeout(() => this.#draw(), 2000);
  }

  async #chartWords() {
    const words = splitPhrases([this.#words.value]);
    remember({ chart: words.join(",") });
    this.#wordsNotice.cancel();
    if (words.length) {
      const [first, last] = this.#span;
      const params = new URLSearchParams(words.map((word) => ["q", word]));
      const isFine = last - first < MOST_FINE_BUCKETS * FINE_SECONDS * 1000;
      params.set("bucket", `${isFine ? FINE_SECONDS : this.#all.width / 1000}s`);
      const series = await this.#wordsNotice.attemptRead(() => this.#fetch(params));
      if (series) this.#matching = { ...series, words, span: this.#span };
    } else {
      this.#matching = undefined;
    }
    this.#draw();
  }

  /**
   * @param {URLSearchParams} params
   * @returns {Promise<Series>}
   */
  async #fetch(params) {
    /** @type {{ bucketSeconds: number, buckets: (Bucket & { start: string, gaps: number })[] }} */
    const { bucketSeconds, buckets } = await getInTurn(this.#api, `v1/rooms/${this.#videoId}/activity?${params}`);
    // Unless there is a filter, the server counts a gap among the messages.
    if (!params.has("q")) for (const bucket of buckets) bucket.messages -= bucket.gaps;
    const said = buckets.filter(({ messages }) => messages > 0);
    return { width: bucketSeconds * 1000, buckets: new Map(said.map((bucket) => [Date.parse(bucket.start), bucket])) };
  }

  /** The starts of the whole chat's first and last bucket, which a chart of words keeps to. */
  get #span() {
    const starts = [...this.#all.buckets.keys()].sort((a, b) => a - b);
    return [starts[0] ?? Date.now(), starts.at(-1) ?? Date.now()];
  }

  #draw() {
    this.#timer = 0;
    const [first, last] = this.#matching?.span ?? this.#span;
    const { width, buckets } = this.#matching ?? this.#all;
    const span = last - first + this.#all.width;
    const step = Math.ceil(span / width / MOST_BARS) * width;
    const length = Math.max(FEWEST_BARS, Math.ceil(span / step));
    const moments = [...buckets].map(([start, bucket]) => ({ ...bucket, start }));
    const groups = Array.from({ length }, () => /** @type {Moment[]} */ ([]));
    for (const moment of moments) groups[Math.floor((moment.start - first) / step)]?.push(moment);

    const bars = groups.map((group, index) => {
      const { messages, payments, cursor } = sum(group);
      const at = time(first + index * step);
      const label = `${at} · ${plural(messages, "message")}${payments ? `, ${payments} paid` : ""}`;
      const pick = messages ? () => this.#jumpTo(cursor) : undefined;
      return { values: [messages - payments, payments], label, pick, messages, at, group };
    });
    const ends = this.#all.buckets.size ? [bars[0].at, bars[length - 1].at] : ["", ""];
    this.#chart.draw(bars, this.#summary(sum(moments).messages, step), [ends[0], ends[1]]);

    const height = (/** @type {number} */ index) => bars[index]?.messages ?? 0;
    const peaks = bars.filter((_, index) => height(index) > height(index - 1) && height(index) >= height(index + 1));
    const highest = peaks.sort(busiestFirst).slice(0, PEAKS);
    const hasPeaks = bars.filter(({ messages }) => messages).length > (this.#matching ? 0 : 1);
    const chips = highest.map(({ group, label }) => this.#peak(group.sort(busiestFirst)[0], label));
    redraw(this.#peaks, ...(hasPeaks ? [h("span", "label", "Peaks"), ...chips] : []));
  }

  /**
   * @param {number} messages
   * @param {number} step
   */
  #summary(messages, step) {
    const words = this.#matching?.words.map((word) => `“${word}”`).join(" or ");
    const until = this.#matching?.until ? `Until ${time(this.#matching.until)}: ` : "";
    if (words) return `${until}${plural(messages, "stored message")} with ${words}`;
    if (!messages) return "No messages yet.";
    return `A bar is ${step === 60_000 ? "1 min" : duration(step / 1000)}, paid in gold. Pick one to go there.`;
  }

  /**
   * @param {Moment} moment The busiest of its bar.
   * @param {string} title
   */
  #peak({ start, cursor, offsetMs }, title) {
    const offset = offsetMs ?? (this.#videoStart === undefined ? undefined : Math.max(0, start - this.#videoStart));
    const seconds = Math.floor((offset ?? 0) / 1000);
    // A waiting room is not in the video.
    const isInVideo = offset !== undefined && start + this.#all.width > (this.#videoStart ?? 0);
    const at = isInVideo ? position(seconds) : time(start);
    const go = button({ title, "aria-label": `Go to the peak at ${at}` }, () => this.#jumpTo(cursor), at);
    const watch = `Watch the video from ${at}`;
    const href = `https://www.youtube.com/watch?v=${this.#videoId}&t=${seconds}s`;
    const link = h("a", { href, target: "_blank", rel: "noopener", title: watch, "aria-label": watch }, icon("play"));
    return h("span", { class: "peak", "data-key": cursor }, go, isInVideo && link);
  }
}

/**
 * @param {{ messages: number }} one
 * @param {{ messages: number }} other
 */
const busiestFirst = (one, other) => other.messages - one.messages;

/**
 * @param {Bucket[]} buckets
 * @returns {Bucket}
 */
function sum(buckets) {
  const total = { messages: 0, payments: 0, cursor: Infinity, offsetMs: buckets[0]?.offsetMs };
  for (const { messages, payments, cursor } of buckets) {
    total.messages += messages;
    total.payments += payments;
    total.cursor = Math.min(total.cursor, cursor);
  }
  return total;
}

/** @param {number} seconds Of a video, to be written as its player does. */
function position(seconds) {
  const two = (/** @type {number} */ value) => String(value).padStart(2, "0");
  const hours = Math.floor(seconds / 3600);
  const minutes = Math.floor(seconds / 60) % 60;
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(seconds % 60)}`;
}
