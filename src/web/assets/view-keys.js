// API keys.

import { button, form, input } from "./controls.js";
import { showDialog } from "./dialog.js";
import { h } from "./dom.js";
import { ago, plural } from "./format.js";
import { empty, page, table } from "./layout.js";
import { Notice } from "./notice.js";
import { redraw } from "./redraw.js";
import { Secrets } from "./secrets.js";
import { act } from "./toast.js";

/**
 * @typedef {{ name: string, created: string, limits?: Record<string, string>, roomQuota?: number,
 *   maxStreams?: number }} Key
 */

/** @type {import("./shell.js").View} */
export function keys({ api, signal }) {
  const list = h("div");
  const loading = new Notice(signal);
  const secrets = new Secrets();
  const name = input("Name of the new key", {
    placeholder: "What it is for, such as obs",
    required: true,
    maxlength: 64,
  });
  const refresh = loading.watch(30_000, () => api.get("v1/keys"), draw);

  /** @param {{ keys: Key[] }} answer */
  function draw({ keys }) {
    redraw(
      list,
      keys.length
        ? table(
            ["Name", "Limits", "Made"],
            keys.map(row),
            keys.map((key) => key.name),
          )
        : empty("key", "No keys yet", "A key lets a program list and search rooms, or read from a private server."),
    );
  }

  async function create() {
    const key = await act("The key was not made.", () => api.send("POST", "v1/keys", { name: name.value.trim() }));
    if (!key) return;
    name.value = "";
    secrets.show(key.name, key.token, {
      title: `The key “${key.name}” is ready`,
      label: "New key",
      advice: "Copy it now. It is stored hashed, so it cannot be shown again.",
    });
    refresh();
  }

  /** @param {string} name */
  async function revoke(name) {
    const text = "Its open streams close, and it stops working at once.";
    if (!(await showDialog(`Revoke “${name}”?`, text, ["Revoke"], "danger"))) return;
    await act(`“${name}” was not revoked.`, async () => {
      await api.send("DELETE", `v1/keys/${encodeURIComponent(name)}`);
      secrets.remove(name);
    });
    refresh();
  }

  /** @param {Key} key */
  function row({ name, created, limits = {}, roomQuota, maxStreams }) {
    const own = Object.entries(limits).map((limit) => limit.join("="));
    if (roomQuota !== undefined) own.push(`${plural(roomQuota, "room")} a day`);
    if (maxStreams !== undefined) own.push(plural(maxStreams, "stream"));
    return [
      h("strong", "names", name),
      h("span", "long-text", own.join(" · ") || "The server’s"),
      ago(created),
      button({ class: "button small", "aria-label": `Revoke ${name}` }, () => revoke(name), "Revoke"),
    ];
  }

  const add = form("row", create, name, h("button", "button primary", "Make key"));
  return page("Keys", "Each key is a client with limits of its own.", add, loading.element, secrets.element, list);
}
