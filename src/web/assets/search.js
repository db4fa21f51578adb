// Searches one room, or all of them. It asks only on submit, as each search is a `heavy` request.

import { fill, h, icon, query } from "./dom.js";
import { plural, time } from "./format.js";
import { Notice } from "./notice.js";
import { drawMarked } from "./removals.js";
import { remember } from "./shell.js";
import { button, form, input } from "./widgets.js";

const RESULTS = 50;
const KINDS = { "All types": "", Paid: "superchat,sticker,jewels", Members: "membership,milestone,gift", Gaps: "gap" };

/**
 * @param {Pick<import("./shell.js").Context, "api" | "params" | "signal">} context
 * @param {{ videoId: string, jumpTo: (cursor: number) => void }} [room]
 */
export function search({ api, params, signal }, room) {
  const text = input("Words to find", {
    type: "search",
    placeholder: "Words to find",
    value: params.get("q") ?? "",
    autofocus: !room,
  });
  const author = input("Author", { placeholder: "@author", value: params.get("author") ?? "" });
  const option = (/** @type {[string, string]} */ [label, value]) =>
    h("option", { value, selected: value === params.get("types") }, label);
  const types = h("select", { "aria-label": "Type of message" }, ...Object.entries(KINDS).map(option));
  const [notice, results, tally] = [new Notice(signal), h("div", "results"), h("p", { class: "hint", role: "status" })];

  /** @type {Map<string, Promise<{ title?: string | null }>>} */
  const rooms = new Map();

  async function submit() {
    const filter = { q: text.value.trim(), author: author.value.trim(), types: types.value };
    remember(filter);
    if (Object.values(filter).some(Boolean))
      return show(`v1/messages${query({ videoId: room?.videoId, ...filter, limit: RESULTS })}`);
    fill(results);
    fill(tally, `Finds words in any letter case, ${room ? "from the first message on" : "in every stored room"}.`);
  }

  /** @param {string} path */
  async function show(path) {
    /** @type {import("./api.js").Page | undefined} */
    const page = await notice.attempt(() => api.get(path));
    if (!page) return;
    const { messages, next } = page;
    const nothing = next ? "Nothing in this stretch of the chat." : "Nothing matches.";
    fill(tally, messages.length ? `${plural(messages.length, "result")}, newest first` : nothing);
    messages.reverse();
    fill(
      results,
      h(
        "ol",
        "messages",
        ...messages.flatMap((message, index) => [
          !room && message.videoId !== messages[index - 1]?.videoId && source(message.videoId),
          result(message),
        ]),
      ),
      next && button("button small earlier", () => show(next), "Search further back"),
    );
    results.scrollTop = 0;
  }

  /** @param {string} videoId Heads the results from one room; its id stands in until its title is known. */
  function source(videoId) {
    const link = h("a", { href: query({ videoId }), dir: "auto" }, videoId);
    const about = rooms.get(videoId) ?? api.get(`v1/rooms/${videoId}`).catch(() => ({}));
    rooms.set(videoId, about);
    about.then(({ title }) => (link.textContent = title ?? videoId));
    return h("li", "source", link);
  }

  /** @param {import("../client.js").Message} message */
  function result(message) {
    const { videoId, cursor, timestamp } = message;
    const node = drawMarked(message) ?? h("li", "message note", h("div", "text", message.message || message.type));
    const link = h(
      "a",
      { class: "time", href: query({ videoId, at: cursor }), title: "Show in the chat" },
      time(timestamp),
    );
    link.addEventListener("click", (event) => {
      if (!room || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      room.jumpTo(cursor);
    });
    node.querySelector(".time")?.remove();
    node.append(link);
    return node;
  }

  submit();
  const go = h("button", { class: "button primary", "aria-label": "Search" }, icon("search"));
  const filters = form("filters", submit, h("div", "row", text, go), h("div", "row", author, types));
  types.addEventListener("change", submit);
  return h("div", "stack search", filters, notice.element, tally, results);
}
