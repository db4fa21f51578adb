// Builds an overlay's URL, with a live preview.

import { remember } from "./address.js";
import { Api, SERVER, targetOf } from "./api.js";
import { fill, h, query } from "./dom.js";
import { Notice } from "./notice.js";
import { GROUPS, LOOKS, RANGES, USUAL_TYPES, readOptions } from "./overlay-options.js";
import { card, copyable, field, input, page } from "./widgets.js";

/** @type {import("./shell.js").View} */
export function builder({ params, signal }) {
  const given = readOptions(params);
  const target = input("Video or channel", {
    placeholder: "Video link or @channel",
    value: params.get("channel") ?? params.get("videoId") ?? "",
  });
  const key = input("API key", { type: "password", value: params.get("token") ?? "" });
  const amount = (/** @type {keyof typeof RANGES} */ name) =>
    h("input", { type: "number", name, min: RANGES[name].min, max: RANGES[name].max, value: given[name] });
  const amounts = { size: amount("size"), max: amount("max"), fade: amount("fade"), delay: amount("delay") };
  const lookNames = ["Dark cards", "Light cards", "Text only"];
  const look = h(
    "select",
    {},
    ...LOOKS.map((value, index) => h("option", { value, selected: value === given.look }, lookNames[index])),
  );
  const avatars = h(
    "select",
    {},
    h("option", { value: "" }, "Shown"),
    h("option", { value: "off", selected: !given.avatars }, "Hidden"),
  );
  const groups = Object.entries(GROUPS).map(([name, types]) => {
    const box = h("input", { type: "checkbox", checked: types.some((type) => given.types.includes(type)) });
    return { types, box, label: h("label", "chip", box, name) };
  });
  const [keyNotice, chatNotice] = [new Notice(signal), new Notice(signal)];
  const [link, preview] = [h("div"), h("div", "preview")];
  /** The key goes into a URL only once the server has said that it is not the admin token. */
  let token = "";
  /** @type {import("../client.js").Chat | undefined} */
  let probe;

  function update() {
    const types = groups.flatMap(({ box, types }) => (box.checked ? types : [])).join();
    const changed = Object.entries(amounts).map(([name, { value }]) => [
      name,
      Number(value) === RANGES[/** @type {keyof typeof RANGES} */ (name)].usual ? "" : value,
    ]);
    const options = {
      videoId: undefined,
      channel: undefined,
      ...targetOf(target.value),
      ...Object.fromEntries(changed),
      types: types === USUAL_TYPES.join() ? "" : types,
      look: look.value === LOOKS[0] ? "" : look.value,
      avatars: avatars.value,
    };
    remember(options);
    const path = `overlay${query({ ...options, token, sample: target.value.trim() ? "" : "on" })}`;
    fill(link, copyable("Overlay link", new URL(path, SERVER).href));
    fill(preview, h("iframe", { src: path, title: "Preview of the overlay", tabindex: -1 }));
  }

  /** The overlay shows no errors, so the builder tries what the overlay will. */
  async function check() {
    probe?.close();
    chatNotice.clear();
    const typed = key.value.trim();
    const role = await keyNotice.attempt(async () => typed && new Api({ token: typed }, signal).role());
    if (signal.aborted || typed !== key.value.trim()) return;
    if (role === "admin")
      keyNotice.show("That is the admin token, which never goes in a link. Make an API key under Keys.");
    if (role === "anyone") keyNotice.show("That key is wrong, or has been revoked.");
    token = role === "key" ? typed : "";
    update();
    if (!target.value.trim()) return;
    const chat = new Api({ token, tokenInUrl: true }, signal).connect({
      ...targetOf(target.value),
      backfill: 0,
      retries: 0,
    });
    probe = chat;
    chat.on("open", () => chat.close());
    chat.on("error", ({ code, message }) => {
      chatNotice.show(code === "UNAUTHORIZED" ? "This server is private, so the link needs an API key." : message);
    });
  }

  const settings = card(
    "Settings",
    field("Video or channel", target, "With a channel, one link serves every stream. Empty shows a sample."),
    chatNotice.element,
    h(
      "div",
      "pairs",
      field("Look", look),
      field("Avatars", avatars),
      field("Text size", amounts.size, "In pixels"),
      field("Most messages", amounts.max, "On screen at once"),
      field("Fade out after", amounts.fade, "Seconds; 0 is never"),
      field("Delay", amounts.delay, "Seconds for moderators"),
    ),
    h("fieldset", {}, h("legend", "label", "Show"), h("div", "chips", ...groups.map(({ label }) => label))),
    field("API key", key, "Only for a server started with --private."),
    keyNotice.element,
  );
  settings.addEventListener("change", (event) =>
    event.target === target || event.target === key ? check() : update(),
  );
  check();
  const output = card(
    "Preview",
    preview,
    link,
    h("p", "hint", "In OBS, add a Browser source and paste this link as its URL."),
  );
  return page(
    "Overlay",
    "Chat on a transparent page, for OBS or any browser source.",
    h("div", "columns", settings, output),
  );
}
