// How the server is doing: disk, YouTube, and 429s in both directions.

import { Chart } from "./chart.js";
import { fill, h, icon } from "./dom.js";
import { download } from "./download.js";
import { bytes, duration, number, plural, time } from "./format.js";
import { Notice, sentence } from "./notice.js";
import { button, card, figures, page } from "./widgets.js";

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {number} uptimeSeconds
 * @property {string[]} problems
 * @property {number} viewers
 * @property {number} pollers
 * @property {number} maxRooms
 * @property {{ rooms: number, messages: number } & Record<"bytes" | "freeBytes" | "bytesPerDay" | "daysLeft", number | null>} store
 * @property {{ pace: { requestsPerSecond: number, share: number, pausedSeconds: number }, failures: number }} upstream
 * @property {{ at: string, sent: number, received: number }[]} rateLimited
 */

const MINUTES = 60;
/** @type {Record<string, string>} */
const PROBLEMS = {
  storage_failing: "The disk is refusing writes, so recording is paused. The server’s log says why.",
  storage_low: "Free space is low, so recording pauses. Make room, or see `--min-free-space`.",
  storage_damaged: "Part of the store is unreadable. Restore a backup, or see `chatspool salvage`.",
  upstream_rate_limited: "YouTube has asked for a pause. Requests resume by themselves.",
  upstream_failing: "YouTube is failing for some rooms, which keep retrying. Rooms says which.",
  overloaded: "A chat is polled too late, or a followed stream has no place. See `--upstream-rate` and `--max-rooms`.",
  follows_failing: "A follow cannot be checked, so its streams may be missed. Follows says why.",
  output_failing: "An output cannot deliver, and its events wait. `chatspool outputs` says why.",
  sign_in_expired: "YouTube no longer takes the cookies, so members-only chat waits. Replace the cookie file.",
};

/** @type {import("./shell.js").View} */
export function status({ api, signal }) {
  const [loading, acting, chart] = [new Notice(signal), new Notice(signal), new Chart("429 answers by minute")];
  const [health, totals, disk, upstream] = [h("div", "stack"), h("div", "card"), h("div", "stack"), h("div", "stack")];
  const backUp = () => download(api, "v1/backup", "The backup failed.");
  const legend = h(
    "div",
    "legend hint",
    h("span", "series-0"),
    "Sent to clients",
    h("span", "series-1"),
    "Received from YouTube",
  );
  const body = h(
    "div",
    { class: "stack", hidden: true },
    health,
    totals,
    h(
      "div",
      "columns",
      card(
        "Disk",
        disk,
        h("div", "actions", button("button small", backUp, icon("download"), "Download a backup")),
        acting.element,
      ),
      card("YouTube", upstream),
    ),
    card("429s in the last hour", chart.element, legend),
  );

  loading.poll(5000, async () => {
    /** @type {Status} */
    const status = await api.get("v1/status").catch((error) => {
      fill(health);
      throw error;
    });
    const problem = (/** @type {string} */ name) =>
      h("div", "notice", icon("alert"), h("p", {}, sentence(PROBLEMS[name] ?? name)));
    const fine = h("div", "notice fine", icon("verified"), h("p", {}, "Everything is working."));
    fill(health, ...(status.problems.length ? status.problems.map(problem) : [fine]));
    fill(
      totals,
      figures(
        ["Recording", number(status.pollers), `rooms; up to ${status.maxRooms} can be live`],
        ["Readers", number(status.viewers), "open streams"],
        ["Messages", number(status.store.messages), `in ${plural(status.store.rooms, "room")}`],
        ["Up for", duration(status.uptimeSeconds), `version ${status.version}`],
      ),
    );
    fill(disk, ...diskUse(status.store));
    fill(upstream, ...upstreamHealth(status.upstream));
    drawRefusals(chart, status.rateLimited);
    body.hidden = false;
  });
  return page("Status", "How this server is doing.", loading.element, body);
}

/** @param {Status["store"]} store */
function diskUse({ bytes: used, freeBytes, bytesPerDay, daysLeft }) {
  const size = (/** @type {number | null} */ count) => (count === null ? "Unknown" : bytes(count));
  const days =
    daysLeft === null
      ? bytesPerDay === null
        ? "Measuring"
        : "No limit"
      : daysLeft > 9999
        ? "9,999+"
        : number(daysLeft);
  const growth =
    bytesPerDay === null
      ? "Days left are known after ten minutes of running."
      : `The store grows by ${bytes(bytesPerDay)} a day.`;
  return [
    figures(["Store", size(used)], ["Free", size(freeBytes)], ["Days left", days]),
    meter("The store’s share of the space", used && freeBytes !== null ? used / (used + freeBytes) : 0),
    h("p", "hint", growth),
  ];
}

/** @param {Status["upstream"]} upstream */
function upstreamHealth({ pace: { requestsPerSecond, share, pausedSeconds }, failures }) {
  const slowed = share < 1 ? "Slowed after a 429, and recovering." : "The whole of `--upstream-rate` is available.";
  return [
    figures(
      ["Budget", `${Number(requestsPerSecond.toFixed(1))}/s`],
      ["Of full rate", `${Math.round(share * 100)}%`],
      ["Failures", number(failures)],
    ),
    meter("Share of the full rate", share),
    h(
      "p",
      "hint",
      sentence(pausedSeconds ? `Paused for another ${duration(pausedSeconds)}, as YouTube asked.` : slowed),
    ),
  ];
}

/**
 * @param {string} label
 * @param {number} share
 */
function meter(label, share) {
  return h("div", {
    class: "meter",
    role: "meter",
    "aria-label": label,
    "aria-valuenow": Math.round(share * 100),
    "--share": share,
  });
}

/**
 * @param {Chart} chart
 * @param {Status["rateLimited"]} history
 */
function drawRefusals(chart, history) {
  const minutes = history.slice(-MINUTES);
  const bars = minutes.map(({ at, sent, received }) => ({
    values: [sent, received],
    label: `${time(at)} · ${number(sent)} sent, ${number(received)} received`,
  }));
  const before = Array(MINUTES - bars.length).fill({ values: [0, 0], label: "Before the server started" });
  const total = (/** @type {"sent" | "received"} */ way) =>
    number(minutes.reduce((sum, minute) => sum + minute[way], 0));
  chart.draw([...before, ...bars], `${total("sent")} sent, ${total("received")} received`, ["An hour ago", "Now"]);
}
