// One channel: its figures, its streams, and the fetching of those that are past.

import { button } from "./controls.js";
import { fill, h, icon, query } from "./dom.js";
import { figures, paidSums } from "./figures.js";
import { follow, stateOf, unfollow } from "./follows.js";
import { money, number, plural } from "./format.js";
import { getInTurn } from "./heavy.js";
import { card, empty, page } from "./layout.js";
import { Notice, sentence } from "./notice.js";
import { pastStreams } from "./past-streams.js";
import { pill } from "./pill.js";
import { redraw } from "./redraw.js";
import { roomList } from "./room-list.js";

/**
 * @typedef {import("./shell.js").Context} Context
 * @typedef {import("./api.js").Person} Person
 * @typedef {import("./api.js").Stats} Stats
 */

const RANKED = 5;

/** @type {import("./shell.js").View} */
export function channelPage(context) {
  const { api, params, signal, role } = context;
  const channel = params.get("channel") ?? "";
  const loading = new Notice(signal);
  const view = page(channel || "Channel", "Its stored streams, and who took part.", loading.element);
  const header = /** @type {HTMLElement} */ (view.querySelector("header"));
  if (!channel) view.append(empty("follow", "No channel is named", "Choose one in Rooms or Follows."));
  else loading.attemptRead(identify);
  return view;

  /** The store is asked first, so that the page works while YouTube does not. */
  async function identify() {
    const { rooms } = await api.get(`v1/rooms${query({ channel, limit: 1 })}`);
    const known = rooms[0] ?? (await api.get(`v1/channels/${encodeURIComponent(channel)}`));
    show(known.channelId, known.channel ?? channel);
  }

  /**
   * @param {string} id
   * @param {string} name
   */
  function show(id, name) {
    const totals = channelFigures(context, id);
    const nothing = () => empty("chat", "No streams stored", "Follow the channel, or fetch its past streams.");
    const streams = roomList(context, { channel: id, nothing, onDeleted: totals.refresh });
    const refresh = () => Promise.all([totals.refresh(), streams.refresh()]);
    const past = role === "admin" ? pastStreams(context, id, refresh) : undefined;
    const link = (/** @type {string | undefined} */ view) => ({ class: "button", href: query({ view, channel: id }) });
    document.title = `${name} · chatspool`;
    fill(header.children[0], h("bdi", {}, name));
    header.after(
      h(
        "div",
        "actions wrapping",
        h("a", link(undefined), icon("chat"), "Watch"),
        h("a", link("search"), icon("search"), "Search"),
        h("a", link("wall"), icon("grid"), "Wall"),
        past && following(context, id, channel, past.setFollow),
      ),
    );
    view.append(totals.element, past?.element ?? "", streams.element);
  }
}

/**
 * The button that follows or unfollows, and the state of the follow.
 * @param {Context} context
 * @param {string} id
 * @param {string} target The channel as the address names it.
 * @param {(follow: import("./follows.js").Follow | undefined) => void} onFollow
 */
function following({ api, signal }, id, target, onFollow) {
  const element = h("div", "actions wrapping");
  /** @type {import("./follows.js").Follow | undefined} */
  let followed;
  const toggle = () => (followed ? unfollow(api, followed, refresh) : follow(api, target).then(refresh));
  // Not shown: the list's notice already says when the server is away.
  const refresh = new Notice(signal).watch(5000, () => api.get("v1/follows"), draw);

  /** @param {{ follows: import("./follows.js").Follow[] }} answer */
  function draw({ follows }) {
    followed = follows.find((follow) => follow.channelId === id || [id, target].includes(follow.target));
    onFollow(followed);
    redraw(
      element,
      followed?.created !== null && button("button", toggle, icon("follow"), followed ? "Unfollow" : "Follow"),
      followed && pill(stateOf(followed)),
      followed?.error && h("span", "trouble", sentence(followed.error.message)),
    );
  }
  return element;
}

/**
 * Counting reads every message of the channel, so it is not polled.
 * @param {Context} context
 * @param {string} channel
 */
function channelFigures({ api, signal }, channel) {
  const totals = h("div", "stack", h("div", "card", h("p", "hint", "Counting…")));
  const loading = new Notice(signal);

  async function refresh() {
    /** @type {Stats | undefined} */
    const stats = await loading.attemptRead(() => getInTurn(api, `v1/stats${query({ channel, limit: RANKED })}`));
    redraw(totals, ...(stats?.rooms ? drawStats(stats, channel) : []));
  }
  refresh();
  return { element: h("div", "stack", loading.element, totals), refresh };
}

/**
 * @param {Stats} stats
 * @param {string} channel
 */
function drawStats(stats, channel) {
  const { rooms, partialRooms, messages, authors, supporters, payments, paid, topAuthors, topSupporters } = stats;
  const chatters = ranking(channel, topAuthors, ({ messages }) => plural(messages, "message"));
  const payers = ranking(channel, topSupporters, (by) =>
    [plural(by.payments, "payment"), ...money(by.paid)].join(" · "),
  );
  return [
    h(
      "div",
      "card",
      figures(
        ["Streams", number(rooms), partialRooms > 0 && `${number(partialRooms)} partial or still on`],
        ["Messages", number(messages)],
        ["Chatters", number(authors)],
        ["Supporters", number(supporters), plural(payments, "payment")],
      ),
      paidSums(paid),
    ),
    h("div", "columns", card("Top chatters", chatters), card("Top supporters", payers)),
  ];
}

/**
 * @template {Person} Ranked
 * @param {string} channel
 * @param {Ranked[]} people
 * @param {(person: Ranked) => string} score
 */
function ranking(channel, people, score) {
  const line = (/** @type {Ranked} */ person) => {
    const href = query({ view: "search", channel, author: person.author, person: person.authorId ?? person.author });
    return h("li", {}, h("a", { href }, h("bdi", {}, person.author)), h("span", "hint", score(person)));
  };
  return people.length ? h("ol", "name-list", ...people.map(line)) : h("p", "hint", "Nobody yet.");
}
