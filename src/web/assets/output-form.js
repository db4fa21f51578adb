// The form for a new output.

import { targetOf } from "./api.js";
import { field, form, input } from "./controls.js";
import { h } from "./dom.js";
import { split, splitPhrases } from "./lists.js";

/**
 * @typedef {{ url: string, format?: string | null, events: string[], targets: string[], q: string[],
 *   author?: string | null, roles: string[] }} OutputSettings
 */

/** @type {Record<string, string>} */
export const FORMATS = { json: "JSON webhook", ntfy: "ntfy", discord: "Discord" };
/** @type {Record<string, string>} */
export const EVENTS = {
  live: "Stream starts",
  ended: "Stream ends",
  superchat: "Super Chats",
  sticker: "Stickers",
  membership: "New members",
  milestone: "Milestones",
  gift: "Gifted memberships",
  jewels: "Jewels",
  chat: "Chat messages",
};
const ROLES = { owner: "Owner", moderator: "Moderator", member: "Member", verified: "Verified" };

/** @param {(name: string, settings: OutputSettings) => Promise<boolean>} save Resolves to whether it was saved. */
export function outputForm(save) {
  const name = input("Name", { placeholder: "phone", required: true, maxlength: 64 });
  const url = input("URL", { placeholder: "https://… or mqtt://…", required: true, inputmode: "url" });
  const option = (/** @type {string[]} */ [value, label]) => h("option", { value }, label);
  const formats = [["", "Choose from the URL"], ...Object.entries(FORMATS)];
  const format = h("select", { "aria-label": "Format" }, ...formats.map(option));
  const targets = input("Channels and videos", { placeholder: "@channel, video link" });
  const texts = input("Containing", { placeholder: "giveaway, my name" });
  const author = input("From this author", { placeholder: "@author" });
  const events = checkboxes("Send", EVENTS, (event) => event !== "chat");
  const roles = checkboxes("From these roles", ROLES, () => false);
  const firstEvent = /** @type {HTMLInputElement} */ (events.querySelector("input"));
  // The server would take no events for its usual ones.
  events.addEventListener("change", () =>
    firstEvent.setCustomValidity(ticked(events).length ? "" : "Tick at least one."),
  );

  async function submit() {
    const settings = {
      url: url.value.trim(),
      format: format.value || undefined,
      events: ticked(events),
      targets: split([targets.value]).flatMap((target) => Object.values(targetOf(target))),
      q: splitPhrases([texts.value]),
      author: author.value.trim() || undefined,
      roles: ticked(roles),
    };
    if (await save(name.value.trim(), settings)) element.reset();
  }

  const element = form(
    "card output",
    submit,
    h("h2", {}, "Add an output"),
    h(
      "div",
      "columns",
      field("Name", name),
      field("URL", url, "A webhook, an ntfy topic, a Discord webhook or an MQTT broker."),
      field("Channels and videos", targets, "They are recorded as if followed. Leave it empty for all your rooms."),
      field("Format", format, "Choose ntfy for an ntfy server of your own."),
    ),
    events,
    h(
      "details",
      {},
      h("summary", {}, "Only some messages"),
      h(
        "div",
        "stack",
        h(
          "div",
          "columns",
          field("Containing", texts, "Any of these texts, with commas between them."),
          field("From this author", author),
        ),
        roles,
      ),
    ),
    h("div", "actions", h("button", "button primary", "Add output")),
  );
  return element;
}

/**
 * @param {string} legend
 * @param {Record<string, string>} labels By value.
 * @param {(value: string) => boolean} isTicked
 */
function checkboxes(legend, labels, isTicked) {
  const chip = (/** @type {string[]} */ [value, label]) =>
    h("label", "chip", h("input", { type: "checkbox", value, checked: isTicked(value) }), label);
  return h("fieldset", {}, h("legend", "label", legend), h("div", "chips", ...Object.entries(labels).map(chip)));
}

/** @param {HTMLElement} group */
function ticked(group) {
  return [...group.querySelectorAll("input")].filter((box) => box.checked).map((box) => box.value);
}
