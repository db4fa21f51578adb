// Saves a room's chat as a file.

import { download } from "./download.js";
import { ask } from "./widgets.js";

/**
 * @param {import("./api.js").Api} api
 * @param {string} videoId
 */
export async function exportRoom(api, videoId) {
  const text =
    "JSONL keeps every field, CSV opens in a spreadsheet, and TXT reads like a log. ASS plays beside the video in mpv or VLC.";
  const format = (await ask("Export this chat", text, ["JSONL", "CSV", "TXT", "ASS"], "primary")).toLowerCase();
  if (format) await download(api, `v1/rooms/${videoId}/export?format=${format}`, "The export failed.");
}
