// The outcome of what the user did, at the bottom of the window: in sight however far the page is scrolled, and
// whichever view is open by then.

import { ChatError } from "../client.js";
import { button } from "./controls.js";
import { h, icon } from "./dom.js";
import { sentence } from "./notice.js";

const MOST_SHOWN = 3;
const GOOD_NEWS_STAYS = 10_000;

const tray = h("div", "toasts");

/**
 * A failure stays until it is dismissed. Good news goes by itself, unless the pointer or the focus is on it.
 * @param {string | Node} text
 * @param {{ tone?: "fine" | "bad", action?: [label: string, run: () => unknown] }} [options]
 */
export function toast(text, { tone = "bad", action } = {}) {
  const isFine = tone === "fine";
  function dismiss() {
    if (element.matches(":focus-within")) document.querySelector("main")?.focus({ preventScroll: true });
    element.remove();
  }
  function expire() {
    if (element.matches(":hover, :focus-within")) setTimeout(expire, GOOD_NEWS_STAYS);
    else element.remove();
  }
  function accept() {
    dismiss();
    action?.[1]();
  }
  const element = h(
    "div",
    { class: `notice toast ${tone}`, role: isFine ? "status" : "alert" },
    icon(isFine ? "verified" : "alert"),
    h("p", {}, text),
    action && button("button small", accept, action[0]),
    button({ class: "button small plain", "aria-label": "Dismiss" }, dismiss, icon("close")),
  );
  [...tray.children].find((shown) => shown.textContent === element.textContent)?.remove();
  if (tray.children.length === MOST_SHOWN) (tray.querySelector(".fine") ?? tray.children[0]).remove();
  if (!tray.isConnected) document.body.append(tray);
  tray.append(element);
  if (isFine) setTimeout(expire, GOOD_NEWS_STAYS);
}

/**
 * @param {string} failure A sentence, which may hold a name from chat.
 * @param {string} reason The server's.
 */
export function toastFailure(failure, reason) {
  toast(h("span", {}, h("bdi", { dir: "ltr" }, failure), " ", sentence(reason)));
}

/**
 * Does what the user asked for. If that fails, it says so and resolves to undefined.
 * @template T
 * @param {string} failure A sentence, which the server's reason follows.
 * @param {() => Promise<T>} task
 * @returns {Promise<T | undefined>}
 */
export async function act(failure, task) {
  try {
    return await task();
  } catch (error) {
    if (!(error instanceof ChatError)) throw error;
    const wasLeft = error.cause instanceof DOMException && error.cause.name === "AbortError";
    if (!wasLeft) toastFailure(failure, error.message);
  }
}
