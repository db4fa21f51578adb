// Which tiles the wall has, and where each stands.

import { h, query } from "./dom.js";
import { MessageList } from "./message-list.js";
import { Tile } from "./tile.js";

/**
 * @typedef {import("../client.js").Message} Message
 * @typedef {import("./feed.js").RoomStatus} RoomStatus
 */

/** A tile keeps as many rows as can fill it, since those out of sight cost time too. */
const LEAST_TILE_ROWS = 16;
const COLUMN_ROWS = 120;
/** How long a channel's stream stays after its end, or after a reconnection that does not mention it. */
const LINGER = 60_000;
/** In units of the text's size. */
const NARROWEST_TILE = 17;
const LOWEST_ROW = 1.4;
const TILE_HEIGHT_TO_WIDTH = 1.4;
/** The golden angle keeps any number of hues apart. */
const HUE_STEP = 137.5;

export class Wall {
  element = h("div", "wall");
  #large = h("div", { class: "tiles", hidden: true });
  #small = h("div", { class: "small-tiles", hidden: true });
  /** @type {Map<string, Tile>} By video, or for a channel itself by its name. */
  #tiles = new Map();
  /** @type {Map<string, string>} What to call the channels that are given by id. */
  #names = new Map();
  #hue = 250;
  #options;
  #api;
  #column;

  /**
   * @param {ReturnType<typeof import("./wall-options.js").readOptions>} options
   * @param {import("./api.js").Api} api
   */
  constructor(options, api) {
    this.#options = options;
    this.#api = api;
    this.#column = options.layout === "column" ? new MessageList(COLUMN_ROWS) : undefined;
    this.element.classList.add(`as-${options.layout}`);
    if (this.#column) {
      const attributes = { class: "message-list", tabindex: 0, role: "region", "aria-label": "All chats" };
      this.element.append(this.#small, h("div", attributes, this.#column.element));
    } else {
      this.element.append(this.#large, this.#small);
      new ResizeObserver(() => this.#fit()).observe(this.element);
    }
  }

  /** @param {RoomStatus} status */
  updateStatus(status) {
    const { videoId, channel, channelId, state } = status;
    const key = videoId ?? channel;
    if (!key) return;
    const isNew = !this.#tiles.has(key);
    const tile = this.#tiles.get(key) ?? this.#add(key, status);
    tile.channel ??= channel;
    tile.title = status.title ?? tile.title;
    tile.setStatus(status);
    this.#name(key, tile);
    if (channelId && channel === channelId) this.#findName(channelId);

    clearTimeout(tile.expiry);
    tile.expiry = 0;
    if ((state === "ended" || state === "idle") && !tile.hasFailed) this.#expire(key, tile);
    for (const [otherKey, other] of this.#tiles) {
      if (!channel || other === tile || other.channel !== channel) continue;
      // A stream that cannot be read stays until the channel's next, or the channel would pass for offline.
      if (other.hasFailed && isNew && videoId) this.#expire(otherKey, other);
      const mayHaveEnded = other.expiry || (!other.isLarge && other.isRetrying);
      if (mayHaveEnded && state === "offline") this.updateStatus({ videoId: otherKey, state: "ended" });
    }
    this.#arrange();
  }

  /** A new connection tells of every stream that is still on, and not of those that ended meanwhile. */
  markAllConnecting() {
    for (const [key, tile] of this.#tiles) {
      if (tile.expiry) continue;
      tile.setStatus({ state: "connecting" });
      this.#expire(key, tile);
    }
  }

  /** @param {Message} message */
  show(message) {
    const { videoId } = message;
    // It may have left the wall while its messages waited for a frame.
    if (!this.#tiles.has(videoId)) this.updateStatus({ videoId, state: "idle" });
    const tile = /** @type {Tile} */ (this.#tiles.get(videoId));
    this.#column?.add(message, tile.drawSource());
    tile.list?.add(message);
    if (tile.isLarge) return;
    tile.isLarge = true;
    this.#arrange();
  }

  /** @param {string} videoId */
  hasRoom(videoId) {
    return this.#tiles.has(videoId) || Boolean(this.#column?.hasRoom(videoId));
  }

  /** @param {(message: Message) => boolean} isGone */
  takeOff(isGone) {
    this.#column?.takeOff(isGone);
    for (const { list } of this.#tiles.values()) list?.takeOff(isGone);
  }

  /**
   * @param {string} key
   * @param {RoomStatus} status
   */
  #add(key, { videoId, channel }) {
    const options = this.#options;
    const href = `./${query({ ...(videoId ? { videoId } : { channel }), token: options.token, theme: options.theme })}`;
    this.#hue = (this.#hue + HUE_STEP) % 360;
    const tile = new Tile(href, this.#hue, videoId && !this.#column ? new MessageList(LEAST_TILE_ROWS) : undefined);
    this.#tiles.set(key, tile);
    return tile;
  }

  /**
   * @param {string} key
   * @param {Tile} tile
   */
  #name(key, tile) {
    tile.setName(this.#names.get(tile.channel ?? "") ?? tile.channel ?? tile.title ?? key);
  }

  /** @param {string} channelId */
  async #findName(channelId) {
    if (this.#names.has(channelId)) return;
    this.#names.set(channelId, channelId);
    // Failing that, the id will do.
    const found = await this.#api.get(`v1/channels/${channelId}`).catch(() => {});
    this.#names.set(channelId, found?.channel ?? channelId);
    for (const [key, tile] of this.#tiles) this.#name(key, tile);
  }

  /**
   * What the address names stays for good.
   * @param {string} key
   * @param {Tile} tile
   */
  #expire(key, tile) {
    if (key === tile.channel || this.#options.videoId.some((given) => given.includes(key))) return;
    tile.expiry ||= setTimeout(() => {
      this.#tiles.delete(key);
      this.#arrange();
    }, LINGER);
  }

  /** Live ones first, and otherwise as the address has them. */
  #arrange() {
    const given = [...this.#options.channel, ...this.#options.videoId].map((target) => target.toLowerCase());
    const place = (/** @type {[string, Tile]} */ [key, { channel = key }]) =>
      given.findIndex((target) => target.endsWith(channel.toLowerCase())) + 1 || given.length + 1;
    const all = [...this.#tiles].sort((a, b) => a[1].rank - b[1].rank || place(a) - place(b));
    const withStreams = new Set(all.flatMap(([key, { channel }]) => (key === channel ? [] : channel)));
    const shown = all.filter(([key]) => !withStreams.has(key)).map(([, tile]) => tile);
    const large = shown.filter((tile) => tile.isLarge && tile.list);
    const small = shown.filter((tile) => !large.includes(tile));
    holdOnly(this.#large, large);
    holdOnly(this.#small, small);
    this.#fit();
  }

  /** Picks the number of columns that gives tiles a good shape and fills the last row best. */
  #fit() {
    const count = this.#large.childElementCount;
    const { innerWidth: width, innerHeight: height } = window;
    const mostColumns = Math.max(1, Math.floor(width / (NARROWEST_TILE * this.#options.size)));
    const bestRows = Math.round(Math.sqrt((count * height) / (width || 1) / TILE_HEIGHT_TO_WIDTH));
    const rows = Math.max(1, bestRows, Math.ceil(count / mostColumns));
    this.#large.style.setProperty("--columns", String(Math.ceil(count / rows)));
    const fitting = Math.ceil(height / rows / (LOWEST_ROW * this.#options.size));
    for (const { list } of this.#tiles.values()) list?.resize(Math.max(LEAST_TILE_ROWS, fitting));
  }
}

/**
 * Moves only the tiles that are out of place, since one that moves is laid out afresh.
 * @param {HTMLElement} parent
 * @param {Tile[]} tiles
 */
function holdOnly(parent, tiles) {
  /** @type {Element[]} */
  const elements = tiles.map(({ element }) => element);
  for (const child of [...parent.children]) if (!elements.includes(child)) child.remove();
  for (const [index, element] of elements.entries()) {
    if (parent.children[index] !== element) parent.insertBefore(element, parent.children[index] ?? null);
  }
  parent.hidden = tiles.length === 0;
}
