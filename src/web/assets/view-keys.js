// API keys.

import { fill, h } from "./dom.js";
import { ago, plural } from "./format.js";
import { Notice } from "./notice.js";
import { ask, button, card, copyable, empty, form, input, page, redraw, table } from "./widgets.js";

/** @typedef {{ name: string, created: string, limits?: Record<string, string>, roomQuota?: number, maxStreams?: number }} Key */

/** @type {import("./shell.js").View} */
export function keys({ api, signal }) {
  const [list, fresh, loading, acting] = [
    h("div"),
    h("div", { role: "status" }),
    new Notice(signal),
    new Notice(signal),
  ];
  const name = input("Name of the new key", {
    placeholder: "What it is for, such as obs",
    required: true,
    maxlength: 64,
  });

  async function refresh() {
    /** @type {{ keys: Key[] }} */
    const { keys } = await api.get("v1/keys");
    redraw(
      list,
      keys.length
        ? table(["Name", "Limits", "Made"], keys.map(row))
        : empty("key", "No keys yet", "A key lets a program list and search rooms, or read from a private server."),
    );
  }

  async function create() {
    const key = await acting.attempt(() => api.send("POST", "v1/keys", { name: name.value.trim() }));
    if (!key) return;
    name.value = "";
    const warning = h("p", "lead", "Copy it now. It is stored hashed, so it cannot be shown again.");
    fill(fresh, card(`The key “${key.name}” is ready`, warning, copyable("New key", key.token)));
    await loading.attempt(refresh);
  }

  /** @param {string} name */
  async function revoke(name) {
    if (
      !(await ask(`Revoke “${name}”?`, "Its open streams close, and it stops working at once.", ["Revoke"], "danger"))
    )
      return;
    fill(fresh);
    await acting.attempt(() => api.send("DELETE", `v1/keys/${encodeURIComponent(name)}`).then(refresh));
  }

  /** @param {Key} key */
  function row({ name, created, limits = {}, roomQuota, maxStreams }) {
    const own = Object.entries(limits).map((limit) => limit.join("="));
    if (roomQuota !== undefined) own.push(`${plural(roomQuota, "room")} a day`);
    if (maxStreams !== undefined) own.push(plural(maxStreams, "stream"));
    return [
      h("strong", {}, name),
      own.join(" · ") || "The server’s",
      ago(created),
      button({ class: "button small", "aria-label": `Revoke ${name}` }, () => void revoke(name), "Revoke"),
    ];
  }

  loading.poll(30_000, refresh);
  const add = form("row", create, name, h("button", "button primary", "Make key"));
  return page(
    "Keys",
    "Each key is a client with limits of its own.",
    add,
    loading.element,
    acting.element,
    fresh,
    list,
  );
}
