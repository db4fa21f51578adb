// Saves a room's chat as a file, and says first what the file would lack.

import { button, input } from "./controls.js";
import { isOver, whatIsMissing } from "./coverage.js";
import { showDialog } from "./dialog.js";
import { fill, h, icon, query } from "./dom.js";
import { download } from "./download.js";
import { plural } from "./format.js";
import { act, toast } from "./toast.js";

/** @typedef {import("./api.js").Api} Api */

const FAILED = "The export failed.";
const LISTINGS = { JSONL: "Every field, for programs", CSV: "For a spreadsheet", TXT: "Reads like a log" };
const SUBTITLES = {
  ASS: "A scrolling column, in mpv or VLC",
  SRT: "Plain, for any player",
  WebVTT: "Plain, for a web page",
};

/**
 * @param {Api} api
 * @param {string} videoId
 */
export async function exportRoom(api, videoId) {
  const path = `v1/rooms/${videoId}`;
  /** @type {import("./api.js").Room | undefined} */
  const room = await act(FAILED, () => api.get(path));
  if (!room) return;
  const canFill = !room.complete && isOver(room);
  const fillFirst = h("input", { type: "checkbox", checked: canFill && room.state !== "ended" });
  const offer = room.state === "replay" ? "Wait for the rest" : "Fill it in from the replay first";
  const missing = h("div", "stack", h("p", {}, whatIsMissing(room)), canFill && h("label", "row", fillFirst, offer));
  const shift = input("Shift in seconds", { type: "number", step: "any", placeholder: "0" });
  const content = h(
    "div",
    "stack formats",
    !room.complete && h("div", "notice", icon("alert"), missing),
    formats("Messages", LISTINGS),
    formats("Subtitles for the video", SUBTITLES),
    h("label", "row shift hint", "Show subtitles later by", shift, "seconds"),
  );
  const choice = await showDialog("Export this chat", content, [], "primary");
  if (!choice || (fillFirst.checked && !(await waitForReplay(api, room)))) return;
  const shifted = choice in SUBTITLES && shift.valueAsNumber ? `${Math.round(shift.valueAsNumber * 1000)}ms` : "";
  const format = choice.toLowerCase().replace("web", "");
  await download(api, `${path}/export${query({ format, shift: shifted })}`, FAILED);
}

/**
 * @param {string} title
 * @param {Record<string, string>} uses By the format's name.
 */
function formats(title, uses) {
  const rows = Object.entries(uses).map(([name, use]) => {
    const choose = button(
      { class: "button", "aria-description": use },
      () => choose.closest("dialog")?.close(name),
      name,
    );
    return h("div", "row", choose, use);
  });
  return h("div", { class: "field", role: "group", "aria-label": title }, h("span", "label", title), ...rows);
}

/**
 * Keeps a stream of the room open, which has its replay read. Resolves to whether the export is to go on.
 * @param {Api} api
 * @param {import("./api.js").Room} room
 */
async function waitForReplay(api, { videoId }) {
  const progress = h("p", {}, "The file is saved when the replay has been read.");
  const answer = showDialog("Reading the replay…", progress, ["Export what is stored"], "primary");
  const stream = api.connect({ videoId, backfill: 0, retries: Infinity });
  const finish = () => progress.closest("dialog")?.close("done");
  let added = 0;
  stream.on("message", () =>
    fill(progress, `${plural(++added, "more message")} so far. The file is saved at the end.`),
  );
  stream.on("retry", ({ error }) => fill(progress, error.message));
  stream.on("error", ({ message }) => fill(progress, message));
  stream.on("end", finish);
  // A stream that turns out to be still on has no replay to wait for.
  const check = (/** @type {{ state: string }} */ { state }) => ["live", "upcoming"].includes(state) && finish();
  stream.on("init", check);
  stream.on("status", check);
  const outcome = await answer;
  stream.close();
  if (outcome !== "done") return Boolean(outcome);
  const room = await act(FAILED, () => api.get(`v1/rooms/${videoId}`));
  if (room?.complete === false)
    toast("There is no replay to fill it in from yet, so the file has only what is stored.");
  return Boolean(room);
}
