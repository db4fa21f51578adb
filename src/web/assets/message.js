// Draws one message, for the dashboard and the overlay. docs/overlay.md promises these class names to custom CSS.

import { h, httpsOnly, icon } from "./dom.js";
import { plural, time } from "./format.js";

/**
 * @typedef {import("../client.js").Message} Message
 * @typedef {import("./dom.js").Child} Child
 */

/** @type {Message["type"][]} */
export const PAYMENTS = ["superchat", "sticker", "membership", "milestone", "gift", "jewels"];

/**
 * Gives nothing for an event that only changes what is already shown.
 * @param {Message} message
 */
export function drawMessage(message) {
  const { type, roles = [], color } = message;
  const note = noteFor(message);
  if (note === null) return undefined;
  const shape = note ? "note" : PAYMENTS.includes(type) && "paid";
  const classes = ["message", `type-${type}`, shape, ...roles.map((role) => `role-${role}`)].filter(Boolean);
  const element = h("li", { class: classes.join(" "), "data-cursor": message.cursor }, ...(note ?? speech(message)));
  if (color && /^#[0-9a-f]{6}$/i.test(color)) {
    element.style.setProperty("--paid", color);
    element.style.setProperty("--paid-ink", isLight(color) ? "#000" : "#fff");
  }
  return element;
}

/**
 * The content of an event that nobody said; null if it is not shown, and undefined if somebody did say it.
 * @param {Message} message
 * @returns {Child[] | null | undefined}
 */
function noteFor(message) {
  const { type, poll, gap, raid, author } = message;
  const note = (/** @type {Child[]} */ ...words) => [h("div", { class: "text", dir: "auto" }, ...words)];
  switch (type) {
    case "delete":
    case "ban":
    case "unpin":
    case "erased":
      return null;
    case "gap":
      return note("Messages may be missing here", gap && `, from ${time(gap.from)} to ${time(gap.to)}`);
    case "poll":
      if (!poll?.choices.length || (!poll.closed && poll.votes)) return null;
      return poll.closed ? [drawPoll(poll)] : note("Poll: ", h("strong", {}, poll.question));
    case "raid":
      return note(
        raid?.direction === "out" ? "Raiding " : "Raid from ",
        h("strong", {}, raid?.channel ?? "another channel"),
      );
    case "notice":
      return message.message ? note(author && h("strong", {}, `${author} `), ...words(message)) : null;
    case "unknown":
      return author && message.message ? undefined : null;
  }
}

/** @param {Message} message */
function speech(message) {
  const { type, author, amount, sticker, gift, rank, timestamp } = message;
  const picture = sticker?.url ?? gift?.url;
  const head = h(
    "span",
    "head",
    h("bdi", "author", author),
    ...badges(message),
    rank !== undefined && h("span", "tag rank", `#${rank}`),
    type === "pin" && h("span", "tag", "pinned"),
    message.recovered && h("span", "tag", "recovered"),
    amount && h("span", "amount", amount.text),
    type === "jewels" && gift?.count && h("span", "amount", `${gift.count} × ${gift.name ?? "gift"}`),
    type === "milestone" && h("span", "amount", plural(message.membership?.months ?? 0, "month")),
  );
  const body = h(
    "div",
    "body",
    head,
    " ",
    message.message && h("span", { class: "text", dir: "auto" }, ...words(message)),
    (sticker || picture) && image("sticker", picture, sticker?.label ?? ""),
  );
  return [avatar(message), body, h("time", { class: "time", datetime: timestamp }, time(timestamp))];
}

/** @param {Message} message */
export function words({ parts, message }) {
  return (parts ?? [{ text: message }]).map(({ text, url, emoji }) => {
    const href = httpsOnly(url);
    if (href) return h("a", { href, target: "_blank", rel: "noopener noreferrer nofollow" }, text);
    return emoji ? image("emoji", emoji, text) : text;
  });
}

/** @param {Message} message */
function badges({ roles = [], badge }) {
  return roles.map((role) => {
    const label = (role === "member" && badge?.label) || role;
    const picture = role === "member" ? cover(badge?.url) : undefined;
    return (
      role !== "owner" &&
      h("span", { class: `badge badge-${role}`, title: label, role: "img", "aria-label": label }, icon(role), picture)
    );
  });
}

/** @param {Message} message */
function avatar({ author, avatar }) {
  // Handles often share a prefix, so the last word gives a letter too. Other scripts have room for one.
  const letters = [...author.matchAll(/([\p{L}\p{N}])[\p{L}\p{N}\p{M}]*/gu)].map(([, letter]) => letter);
  const initials =
    (letters.length > 1 && /^[a-z]+$/i.test(letters.join("")) ? letters[0] : "") + (letters.at(-1) ?? "");
  const hue = [...author].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 7);
  return h(
    "span",
    { class: "avatar", "aria-hidden": "true", "data-initials": initials.toUpperCase(), "--hue": hue },
    cover(avatar),
  );
}

/**
 * An image that lies over its stand-in, and shows only once it has loaded.
 * @param {string | undefined} url
 */
function cover(url) {
  const src = httpsOnly(url);
  if (!src) return undefined;
  const element = h("img", { src, alt: "", loading: "lazy" });
  element.onload = () => element.parentElement?.classList.add("loaded");
  element.onerror = () => element.remove();
  return element;
}

/**
 * An image, or its label if it cannot be had.
 * @param {string} name The class.
 * @param {string | undefined} url
 * @param {string} label
 */
function image(name, url, label) {
  const src = httpsOnly(url);
  const standIn = () => (label ? h("span", `${name}-label`, label) : "");
  if (!src) return standIn();
  const element = h("img", { class: name, src, alt: label, title: label });
  element.onerror = () => element.replaceWith(standIn());
  return element;
}

/** @param {import("../client.js").Poll} poll */
export function drawPoll({ question, choices, votes, closed }) {
  const choice = (/** @type {typeof choices[0]} */ { text, ratio = 0 }) =>
    h("div", { class: "choice", "--ratio": ratio }, h("bdi", {}, text), h("span", {}, `${Math.round(ratio * 100)}%`));
  const tally = `${closed ? "Poll closed" : "Poll"} · ${plural(votes ?? 0, "vote")}`;
  const head = h("div", "question", h("strong", { dir: "auto" }, question), h("span", "hint", tally));
  return h("div", "poll", head, h("div", "choices", ...choices.map(choice)));
}

/** @param {string} color */
function isLight(color) {
  const [red, green, blue] = [1, 3, 5].map((at) => (parseInt(color.slice(at, at + 2), 16) / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.19;
}
