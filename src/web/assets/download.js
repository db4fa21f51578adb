// Hands a file to the browser, which writes it to disk as it comes.

import { h } from "./dom.js";
import { act, toastFailure } from "./toast.js";

/** A browser does not say when a download has begun, and removing its frame before then would cancel it. */
const FRAME_STAYS = 3_600_000;

/**
 * The address is opened in a hidden frame. A file goes to the browser's downloads, and only a refusal loads there.
 * @param {import("./api.js").Api} api
 * @param {string} path
 * @param {string} failure A sentence, which the server's reason follows.
 * @returns {Promise<boolean>} Whether the browser has been sent for it.
 */
export async function download(api, path, failure) {
  const link = await act(failure, () => api.link(path));
  if (!link) return false;
  const frame = h("iframe", { src: link, hidden: true, referrerpolicy: "origin" });
  frame.addEventListener("load", () => {
    // A new frame starts out blank, and some browsers count that as a load.
    if (frame.contentDocument?.URL === "about:blank") return;
    toastFailure(failure, reasonIn(frame.contentDocument));
    frame.remove();
  });
  document.body.append(frame);
  setTimeout(() => frame.remove(), FRAME_STAYS);
  return true;
}

/** @param {Document | null} answer Null for the browser's own error page. */
function reasonIn(answer) {
  if (answer?.contentType !== "application/json") return "The server cannot be reached.";
  return JSON.parse(answer.querySelector("pre")?.textContent ?? "{}").message ?? "";
}
