// One video's chat, or whichever a channel has on air, with its figures, activity and search beside it.

import { Activity } from "./activity.js";
import { Banners } from "./banners.js";
import { fill, h, icon, query } from "./dom.js";
import { exportRoom } from "./export.js";
import { money, number, plural } from "./format.js";
import { Notice, sentence } from "./notice.js";
import { search } from "./search.js";
import { remember } from "./shell.js";
import { PAGE, Timeline } from "./timeline.js";
import { button, card, empty, figures, pill } from "./widgets.js";

const REFRESH_EVERY = 5000;

/** @type {import("./shell.js").View} */
export function chat(context) {
  const { api, params, signal } = context;
  const [videoId, channel] = [params.get("videoId") || undefined, params.get("channel") || undefined];
  const [title, byline, state] = [h("h1", { dir: "auto" }), h("span", "hint"), h("span", { role: "status" })];
  const [actions, stage, side] = [h("div", "actions"), h("div", "stage"), h("aside", "side")];
  const [connection, requests] = [new Notice(signal), new Notice(signal)];
  const tabs = ["Chat", "Activity", "Search"].map((name) => button("tab", () => showTab(name), name));
  const view = h(
    "div",
    "room bare",
    h("header", {}, h("div", "names", title, h("div", "row", state, byline)), actions),
    h("div", { class: "tabs", role: "group", "aria-label": "Panes" }, ...tabs),
    h("div", "notices", connection.element, requests.element),
    stage,
    side,
  );

  /** @param {string} name */
  function showTab(name) {
    view.dataset.tab = name.toLowerCase();
    for (const tab of tabs) tab.ariaPressed = String(tab.textContent === name);
  }

  /** @param {string} name */
  function showTitle(name) {
    title.textContent = name;
    document.title = `${name} · chatspool`;
  }

  /** @param {{ state: string, message?: string }} status */
  function showStatus(status) {
    fill(state, pill(status.state));
    if (status.message) connection.show(status.message);
    else connection.clear();
    if (status.state === "offline" && !room) {
      fill(
        stage,
        empty("follow", "Not live right now", "Leave this page open. Chat appears here when the next stream starts."),
      );
    }
  }

  /** @type {ReturnType<typeof enter> | undefined} */
  let room;

  /** @param {import("../client.js").Init} init */
  function enter(init) {
    const visit = new AbortController();
    const here = {
      ...context,
      signal: AbortSignal.any([signal, visit.signal]),
      params: new URLSearchParams(location.search),
    };
    here.api = api.until(here.signal);
    const jumpTo = (/** @type {number} */ cursor) => {
      if (videoId) remember({ at: cursor });
      showTab("Chat");
      timeline.jumpTo(cursor);
    };
    const timeline = new Timeline(here.api, init, requests, () => remember({ at: undefined }));
    const [banners, activity] = [new Banners(), new Activity(jumpTo)];
    const overview = describe(here, init.videoId, activity, (about) => {
      showTitle(about.title ?? about.videoId);
      const coverage = { live: "whole chat stored", replay: "whole replay stored", partial: "" }[about.coverage];
      fill(byline, [about.channel, coverage].filter(Boolean).join(" · "));
    });

    view.classList.remove("bare");
    showTitle(init.title ?? init.videoId);
    fill(actions, ...actionsFor(here, init.videoId, channel, requests));
    fill(stage, banners.element, timeline.element);
    fill(side, overview, card("Search", search(here, { videoId: init.videoId, jumpTo })));
    if (videoId) remember({ videoId: init.videoId });
    if (Number(here.params.get("at")) >= 1) jumpTo(Math.floor(Number(here.params.get("at"))));
    for (const types of init.cursor ? ["pin,unpin", "poll"] : []) {
      // Without these the chat is still whole, so a failure is not worth a notice.
      const path = `v1/messages${query({ videoId: init.videoId, types, before: init.cursor + 1, limit: 5 })}`;
      here.api.get(path).then(
        ({ messages }) => messages.forEach(banners.add, banners),
        () => {},
      );
    }
    return { videoId: init.videoId, parts: [timeline, banners, activity], leave: () => visit.abort() };
  }

  showTitle(channel ?? videoId ?? "");
  showTab("Chat");
  showStatus({ state: "connecting" });
  fill(stage, empty("chat", "Opening the chat…", "This takes a moment the first time."));

  const stream = api.connect({ videoId, channel, backfill: PAGE, includeDeleted: true, pace: true, retries: Infinity });
  stream.on("init", (init) => {
    if (init.videoId !== room?.videoId || init.reset) {
      room?.leave();
      room = enter(init);
    }
    showStatus(init);
  });
  stream.on("message", (message) => room?.parts.forEach((part) => part.add(message)));
  stream.on("status", showStatus);
  stream.on("missed", ({ count }) =>
    requests.show(`${plural(count, "message")} left the store before this page could read them.`),
  );
  stream.on("retry", ({ error, delay }) => {
    fill(state, pill(room ? "reconnecting" : "waiting"));
    if (!room) fill(stage, empty("chat", "Waiting to open the chat", "This page keeps trying by itself."));
    connection.show(error.message, delay);
  });
  stream.on("end", ({ reason }) => {
    showStatus({
      state: "ended",
      message: reason === "no more continuations" ? undefined : `The chat has stopped: ${reason}.`,
    });
  });
  stream.on("error", ({ code, message }) => {
    showStatus({ state: "unavailable", message: room && message });
    if (room) return;
    const needsToken = code === "UNAUTHORIZED";
    const link = needsToken ? { href: `admin${query({ videoId, channel })}`, target: "_top" } : { href: "?" };
    const way = h("a", { class: "button primary", ...link }, needsToken ? "Sign in" : "Try another link");
    const why = needsToken
      ? "This takes a valid token. Sign in, or add an API key to the address as `&token=`."
      : message;
    fill(stage, empty("alert", "This chat cannot be opened", sentence(why), way));
  });
  return view;
}

/**
 * The card of figures and activity, which keeps itself fresh.
 * @param {import("./shell.js").Context} context
 * @param {string} videoId
 * @param {Activity} activity
 * @param {(room: import("./api.js").Room) => void} onRoom
 */
function describe({ api, signal }, videoId, activity, onRoom) {
  const [totals, notice] = [h("div", "stack totals"), new Notice(signal)];
  const path = `v1/rooms/${videoId}`;
  // Not shown: the connection's notice already says when the server is away.
  new Notice(signal).poll(REFRESH_EVERY, async () => {
    /** @type {import("./api.js").Room} */
    const room = await api.get(path);
    const paid = money(room.paid);
    onRoom(room);
    fill(
      totals,
      room.state === "ended"
        ? figures(["Messages", number(room.messages)], ["Gaps", number(room.gaps)])
        : figures(
            ["Messages", number(room.messages)],
            ["Per minute", number(room.messagesPerMinute)],
            ["Gaps", number(room.gaps)],
          ),
      paid.length > 0 && h("div", "sums", h("span", "label", "Paid"), ...paid.map((sum) => h("span", "sum", sum))),
    );
  });
  notice.attempt(async () => {
    const [buckets, room] = await Promise.all([api.get(`${path}/activity`), api.get(path)]);
    activity.load(buckets, room.cursor);
  });
  return card("Activity", totals, notice.element, activity.element);
}

/**
 * @param {import("./shell.js").Context} context
 * @param {string} videoId
 * @param {string | undefined} channel
 * @param {Notice} notice
 */
function actionsFor({ api, role, go }, videoId, channel, notice) {
  const follow = async () => {
    if (await notice.attempt(() => api.send("PUT", `v1/follows/${encodeURIComponent(channel ?? videoId)}`)))
      go("?view=follows");
  };
  const overlay = query({ view: "overlay", ...(channel ? { channel } : { videoId }) });
  return [
    role === "admin" && button("button", follow, icon("follow"), h("span", {}, "Follow")),
    h("a", { class: "button", href: overlay }, icon("overlay"), h("span", {}, "Overlay")),
    button("button", () => exportRoom(api, videoId), icon("download"), h("span", {}, "Export")),
  ];
}
