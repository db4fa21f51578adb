// What is recorded without a viewer.

import { h, query } from "./dom.js";
import { ago } from "./format.js";
import { Notice, sentence } from "./notice.js";
import { button, empty, form, input, page, pill, redraw, table } from "./widgets.js";

/**
 * @typedef {{ target: string, kind: "video" | "channel", channel: string | null, state: string, videos: string[],
 *   created: string | null, error: import("./api.js").Trouble | null }} Follow
 */

/** @type {import("./shell.js").View} */
export function follows({ api, signal }) {
  const [list, loading, acting] = [h("div"), new Notice(signal), new Notice(signal)];
  const target = input("Channel or video to follow", { placeholder: "@channel or video link", required: true });

  async function refresh() {
    /** @type {{ follows: Follow[] }} */
    const { follows } = await api.get("v1/follows");
    redraw(
      list,
      follows.length
        ? table(["Following", "State", "Rooms", "Added"], follows.map(row))
        : empty(
            "follow",
            "Nothing is followed",
            "Add a channel above, and each of its streams is recorded from the start.",
          ),
    );
  }

  /**
   * @param {"PUT" | "DELETE"} method
   * @param {string} name
   */
  function change(method, name) {
    return acting.attempt(async () => {
      await api.send(method, `v1/follows/${encodeURIComponent(name)}`);
      if (method === "PUT") target.value = "";
      await refresh();
    });
  }

  /** @param {Follow} follow */
  function row({ target, kind, channel, state, videos, created, error }) {
    return [
      h(
        "div",
        "names",
        h("a", { href: query({ [kind === "video" ? "videoId" : "channel"]: target }) }, target),
        h("span", "hint", [kind === "video" ? "One video" : "Every stream", channel].filter(Boolean).join(" · ")),
        error && h("span", "trouble", sentence(error.message)),
      ),
      pill(state),
      videos.length
        ? h("div", "names", ...videos.map((videoId) => h("a", { href: query({ videoId }) }, videoId)))
        : "None now",
      created ? ago(created) : h("code", {}, "--follow"),
      created &&
        button(
          { class: "button small", "aria-label": `Unfollow ${target}` },
          () => void change("DELETE", target),
          "Unfollow",
        ),
    ];
  }

  loading.poll(5000, refresh);
  const add = form("row", () => change("PUT", target.value.trim()), target, h("button", "button primary", "Follow"));
  return page(
    "Follows",
    "Recorded with nobody watching, and across restarts.",
    add,
    loading.element,
    acting.element,
    list,
  );
}
