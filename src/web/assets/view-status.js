// How the server is doing: its problems, its disk, its YouTube budget, its nodes, and 429s in both directions.

import { Chart } from "./chart.js";
import { button } from "./controls.js";
import { h, icon, query } from "./dom.js";
import { download } from "./download.js";
import { figures, meter } from "./figures.js";
import { bytes, duration, number, plural, time } from "./format.js";
import { card, page, table } from "./layout.js";
import { Notice, sentence } from "./notice.js";
import { pill } from "./pill.js";
import { redraw } from "./redraw.js";
import { toast } from "./toast.js";

/**
 * @typedef {object} NodeStatus
 * @property {string} name
 * @property {boolean} isAnswering
 * @property {string} version
 * @property {number} uptimeSeconds
 * @property {string[]} problems
 * @property {number} viewers
 * @property {number} pollers
 * @property {number} maxRooms
 *
 * @typedef {object} Status
 * @property {string} version
 * @property {number} uptimeSeconds
 * @property {string[]} problems
 * @property {NodeStatus[]} nodes
 * @property {{ rooms: number, messages: number } &
 *   Record<"bytes" | "freeBytes" | "bytesPerDay" | "daysLeft", number | null>} store
 * @property {{ pace: { requestsPerSecond: number, share: number, pausedSeconds: number },
 *   needed: { chats: number, channels: number }, failures: number }} upstream
 * @property {{ at: string, sent: number, received: number }[]} rateLimited
 */

const MINUTES = 60;
/** @type {Record<string, [text: string, view?: string]>} Each problem of /healthz, and the view that shows more. */
const PROBLEMS = {
  storage_failing: ["The disk or the database is refusing writes, so recording is paused. The server’s log says why."],
  storage_low: ["Free space is low, so recording pauses. Make room, or see `--min-free-space`."],
  storage_damaged: ["Part of the store is unreadable. Restore a backup, or see `chatspool salvage`."],
  upstream_rate_limited: ["YouTube has asked for a pause. Requests resume by themselves."],
  upstream_failing: ["Requests to YouTube are failing, and are being retried.", "Rooms"],
  overloaded: [
    "Messages are being missed: a chat is polled too late, or a followed stream has no place. Raise `--upstream-rate` or `--max-rooms`.",
    "Follows",
  ],
  follows_failing: ["A follow cannot be checked or recorded, so its streams may be missed.", "Follows"],
  output_failing: ["An output cannot deliver its events.", "Outputs"],
  sign_in_expired: ["YouTube no longer takes the cookies, so members-only chat waits. Replace the cookie file."],
};

/** @type {import("./shell.js").View} */
export function status({ api, signal }) {
  const loading = new Notice(signal);
  const chart = new Chart("429 answers by minute");
  const health = h("div", { class: "stack", role: "status" });
  const totals = h("div", "card");
  const disk = h("div", "stack");
  const upstream = h("div", "stack");
  const cluster = h("div", "stack");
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
      card("Store", disk, h("div", "actions", button("button small", backUp, icon("download"), "Download a backup"))),
      card("YouTube budget", upstream),
    ),
    cluster,
    card("429s in the last hour", chart.element, legend),
  );

  async function backUp() {
    if (await download(api, "v1/backup", "The backup failed."))
      toast("The backup downloads once the store has been copied. Keep this tab open until then.", { tone: "fine" });
  }

  loading.poll(5000, async () => {
    /** @type {Status} */
    const status = await api.get("v1/status").catch((error) => {
      redraw(health);
      throw error;
    });
    const { nodes, problems, store } = status;
    const isCluster = nodes.length > 1;
    const sum = (/** @type {"pollers" | "maxRooms" | "viewers"} */ figure) =>
      number(nodes.reduce((total, node) => total + node[figure], 0));
    const fine = h("div", "notice fine", icon("verified"), h("p", {}, "Everything is working."));
    redraw(health, ...(problems.length ? problems.map(problem) : [fine]));
    redraw(
      totals,
      figures(
        ["Recording", sum("pollers"), `rooms; up to ${sum("maxRooms")} live`],
        ["Readers", sum("viewers"), "open streams"],
        ["Messages", number(store.messages), `in ${plural(store.rooms, "room")}`],
        ["Up for", duration(status.uptimeSeconds), `version ${status.version}`],
      ),
    );
    redraw(disk, ...diskUse(store));
    redraw(upstream, ...budget(status.upstream, isCluster));
    redraw(cluster, ...(isCluster ? nodeTable(nodes) : []));
    drawRefusals(chart, status.rateLimited);
    body.hidden = false;
  });
  return page("Status", "How this server is doing.", loading.element, body);
}

/** @param {string} name */
function problem(name) {
  const [text, view] = PROBLEMS[name] ?? [name];
  const link = view && h("a", { href: query({ view: view.toLowerCase() }) }, `See ${view}.`);
  return h("div", "notice", icon("alert"), h("p", {}, sentence(text), " ", link));
}

/** @param {NodeStatus[]} nodes */
function nodeTable(nodes) {
  const row = (/** @type {NodeStatus} */ node) => [
    h(
      "div",
      "names",
      h("strong", {}, node.name),
      h("span", "hint", `version ${node.version}${node.isAnswering ? " · gave this answer" : ""}`),
      ...node.problems.map((name) => h("span", "trouble", sentence(PROBLEMS[name]?.[0] ?? name))),
    ),
    pill(node.problems.length ? "degraded" : "ok"),
    plural(node.pollers, "room"),
    number(node.viewers),
    duration(node.uptimeSeconds),
    null,
  ];
  const columns = ["Node", "State", "Recording", "Readers", "Up for"];
  return [h("h2", {}, plural(nodes.length, "node")), table(columns, nodes.map(row))];
}

/** @param {Status["store"]} store */
function diskUse({ bytes: used, freeBytes, bytesPerDay, daysLeft }) {
  const size = (/** @type {number | null} */ count) => (count === null ? "Unknown" : bytes(count));
  if (freeBytes === null)
    return [figures(["Size", size(used)]), h("p", "hint", "This server cannot see how much space the store has left.")];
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
    figures(["Size", size(used)], ["Free", size(freeBytes)], ["Days left", days]),
    meter("The store’s share of the space", used ? used / (used + freeBytes) : 0),
    h("p", "hint", growth),
  ];
}

/**
 * @param {Status["upstream"]} upstream
 * @param {boolean} isCluster
 */
function budget({ pace: { requestsPerSecond, share, pausedSeconds }, needed, failures }, isCluster) {
  const rate = (/** @type {number} */ count) => `${Number(count.toPrecision(count < 100 ? 2 : 4))}/s`;
  const percent = (/** @type {number} */ part) => (part > 0 && part < 0.01 ? "<1%" : `${number(part * 100)}%`);
  const spokenFor = (needed.chats + needed.channels) / requestsPerSecond;
  const notes = [
    `Live chats need ${rate(needed.chats)} to lose nothing, and followed channels ${rate(needed.channels)}.`,
    "The rest goes to quicker polls, lookups and replays.",
    isCluster && "Each node has a budget of its own, and this is that of the node that answered.",
  ];
  const slowed = share < 1 && `Slowed to ${percent(share)} of \`--upstream-rate\` after a 429, and recovering.`;
  const trouble = pausedSeconds ? `Paused for another ${duration(pausedSeconds)}, as YouTube asked.` : slowed;
  return [
    figures(["Spoken for", percent(spokenFor)], ["Budget", rate(requestsPerSecond)], ["Failures", number(failures)]),
    meter("Share of the budget that is spoken for", spokenFor),
    h("p", "hint", notes.filter(Boolean).join(" ")),
    trouble && h("p", "trouble", sentence(trouble)),
  ];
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
