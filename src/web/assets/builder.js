// What the builders of the overlay and the wall share: the chats and messages to show, the link, and its preview.

import { remember } from "./address.js";
import { Api, SERVER, targetOf } from "./api.js";
import { copyable, field, input } from "./controls.js";
import { fill, h, query } from "./dom.js";
import { GROUPS, NO_TYPES, ROLES, USUAL_TYPES, readFeedOptions, within } from "./feed-options.js";
import { card, page } from "./layout.js";
import { split, splitPhrases } from "./lists.js";
import { Notice } from "./notice.js";

/**
 * @typedef {Record<string, string>} Params A default is empty, and so is left out of the link.
 * @typedef {{ element: HTMLElement, read: () => Params }} Control
 *
 * @typedef {object} Plan
 * @property {"Overlay" | "Wall"} name
 * @property {string} lead
 * @property {string} advice What to do with the link.
 * @property {string} targetHint
 * @property {Control[]} controls The page's own options.
 * @property {(params: Params) => Params} toLink Turns the builder's own address into the page's.
 * @property {(params: Params, notice: Notice) => void} [probe] Tries the chats, for a page that shows no errors.
 */

/**
 * @param {string} name The parameter.
 * @param {string} label
 * @param {Record<string, string>} choices Labels by value. The first is the default.
 * @param {string | null} given
 * @returns {Control}
 */
export function choice(name, label, choices, given) {
  const options = Object.entries(choices).map(([value, text]) =>
    h("option", { value, selected: value === given }, text),
  );
  const select = h("select", {}, ...options);
  return { element: field(label, select), read: () => ({ [name]: select.selectedIndex ? select.value : "" }) };
}

/**
 * @param {string} name The parameter.
 * @param {string} label
 * @param {string} hint
 * @param {import("./feed-options.js").Range} range
 * @param {string | null} given
 * @returns {Control}
 */
export function amount(name, label, hint, range, given) {
  const box = h("input", { type: "number", min: range.min, max: range.max, value: within(given, range) });
  const read = () => {
    const value = within(box.value, range);
    return { [name]: value === range.usual ? "" : String(value) };
  };
  return { element: field(label, box, hint), read };
}

/**
 * @param {string} name The parameter.
 * @param {string} label
 * @param {string} hint
 * @param {string[]} given
 * @returns {Control}
 */
function phrases(name, label, hint, given) {
  const box = input(label, { value: given.join(", ") });
  return { element: field(label, box, hint), read: () => ({ [name]: splitPhrases([box.value]).join() }) };
}

/**
 * @param {string} legend
 * @param {Record<string, string | string[]>} groups Values by label.
 * @param {string[]} given
 * @param {HTMLElement} note
 */
function chips(legend, groups, given, note) {
  const boxes = Object.entries(groups).map(([label, group]) => {
    const values = [group].flat();
    const box = h("input", { type: "checkbox", checked: values.some((value) => given.includes(value)) });
    return { values, box, chip: h("label", "chip", box, label) };
  });
  const list = h("div", "chips", ...boxes.map(({ chip }) => chip));
  return {
    element: h("fieldset", {}, h("legend", "label", legend), list, note),
    ticked: () => boxes.flatMap(({ box, values }) => (box.checked ? values : [])).join(),
  };
}

/**
 * @param {import("./feed-options.js").FeedOptions} given
 * @returns {Control[]}
 */
function filters(given) {
  const warning = h("p", { class: "trouble", role: "status" });
  const types = chips("Show", GROUPS, given.types, warning);
  const roles = chips("Only from", ROLES, given.roles, h("p", "hint", "With none ticked, everyone is shown."));
  const readTypes = () => {
    const ticked = types.ticked();
    warning.textContent = ticked ? "" : "Nothing is ticked, so no message will be shown.";
    return { types: ticked === USUAL_TYPES.join() ? "" : ticked || NO_TYPES };
  };
  return [
    { element: types.element, read: readTypes },
    { element: roles.element, read: () => ({ roles: roles.ticked() }) },
    phrases("q", "Only with these words", "Any of them, with commas between.", given.q),
    phrases("hide", "Hide these people", "Such as bots: @nightbot, @streamelements", given.hide),
    choice("commands", "Commands, such as !uptime", { on: "Shown", off: "Hidden" }, given.commands ? "on" : "off"),
  ];
}

/**
 * @param {import("./feed-options.js").FeedOptions} given
 * @param {string} hint
 * @returns {Control}
 */
function targets(given, hint) {
  const attributes = { rows: 3, placeholder: "@channel, @another, a video’s link", autocapitalize: "off" };
  const box = h("textarea", { ...attributes, spellcheck: "false" }, [...given.channel, ...given.videoId].join(", "));
  const read = () => {
    const all = split([box.value]).map(targetOf);
    return {
      channel: all.flatMap(({ channel }) => channel ?? []).join(),
      videoId: all.flatMap(({ videoId }) => videoId ?? []).join(),
    };
  };
  return { element: field("Channels and videos", box, hint), read };
}

/**
 * The key goes into a URL only once the server has said that it is not the admin token.
 * @param {string} given
 * @param {AbortSignal} signal
 */
function keyField(given, signal) {
  const box = input("API key", { type: "password", value: given });
  const notice = new Notice(signal);
  let accepted = "";

  async function check() {
    const typed = box.value.trim();
    const role = await notice.attempt(async () => typed && new Api({ token: typed }, signal).role());
    if (typed !== box.value.trim()) return;
    if (role === "admin")
      notice.show("That is the admin token, which never goes in a link. Make an API key under Keys.");
    if (role === "anyone") notice.show("That key is wrong, or has been revoked.");
    accepted = role === "key" ? typed : "";
  }

  const element = h("div", "stack", field("API key", box, "Only for a server started with --private."), notice.element);
  return { element, check, token: () => (accepted === box.value.trim() ? accepted : "") };
}

/**
 * @param {import("./shell.js").Context} context
 * @param {Plan} plan
 */
export function builder({ params, signal }, { name, lead, advice, targetHint, controls: own, toLink, probe }) {
  const given = readFeedOptions(params);
  const target = targets(given, targetHint);
  const looks = [...own, choice("avatars", "Avatars", { on: "Shown", off: "Hidden" }, params.get("avatars"))];
  const shown = filters(given);
  const key = keyField(given.token ?? "", signal);
  const chatNotice = new Notice(signal);
  const link = copyable(`${name} link`, "");
  const linkBox = /** @type {HTMLInputElement} */ (link.querySelector("input"));
  const preview = h("div", `preview of-${name.toLowerCase()}`);
  /** @type {Promise<void> | undefined} */
  let checking;

  /** At every key press. The link's box and button stay, so that a click that has begun on them lands. */
  function updateLink() {
    const chosen = Object.assign({}, ...[target, ...looks, ...shown].map(({ read }) => read()));
    const linked = toLink({ ...chosen, token: key.token() });
    remember(chosen);
    linkBox.value = new URL(name.toLowerCase() + query(linked), SERVER).href;
    return linked;
  }

  /** Only once a field is finished, since half of a handle is another channel's. */
  function updatePreview() {
    if (signal.aborted) return;
    const linked = updateLink();
    fill(preview, h("iframe", { src: linkBox.value, title: `Preview of the ${name.toLowerCase()}`, tabindex: -1 }));
    probe?.(linked, chatNotice);
  }

  async function checkKey() {
    const own = key.check();
    checking = own;
    await own;
    if (checking !== own) return;
    checking = undefined;
    updatePreview();
  }

  /** @param {MouseEvent} event A Copy straight after typing a key waits until the key is in the link. */
  async function holdCopy(event) {
    if (!checking || !(event.target instanceof HTMLButtonElement)) return;
    const copy = event.target;
    event.stopPropagation();
    await checking;
    copy.click();
  }

  const elements = (/** @type {Control[]} */ controls) => controls.map(({ element }) => element);
  const settings = h(
    "div",
    "stack",
    card("Chats", target.element, chatNotice.element, key.element),
    card("Appearance", h("div", "pairs", ...elements(looks))),
    card("Messages", ...elements(shown)),
  );
  settings.addEventListener("input", updateLink);
  settings.addEventListener("change", (event) =>
    key.element.contains(/** @type {Node} */ (event.target)) ? checkKey() : updatePreview(),
  );
  link.addEventListener("click", holdCopy, { capture: true });
  checkKey();
  // The link comes first, where no notice can move it from under the pointer.
  const columns = h("div", "columns", settings, card("Preview", preview));
  const view = page(name, lead, card("Link", link, h("p", "hint", advice)), columns);
  view.classList.add("builder");
  return view;
}
