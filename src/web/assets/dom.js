// Builds elements. Strings only ever become text nodes or attribute values; nothing here parses markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * An attribute that is false or missing is left out, a function is a listener, and `--name` is a CSS variable.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} [attributes]
 *   A string is the class.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value === false || value === undefined) continue;
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  if (children.length) fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const shown = children.filter((child) => child || child === 0);
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : String(child))));
}

const SVG = "http://www.w3.org/2000/svg";
const ICONS = {
  activity: "M5 20v-7m7 7V4m7 16V9",
  alert: "M12 8v5m0 3.5v.1M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z",
  chat: "M7 4h10a4 4 0 0 1 4 4v6a4 4 0 0 1-4 4H8l-5 3V8a4 4 0 0 1 4-4z",
  close: "m6 6 12 12M18 6 6 18",
  code: "m8 7-5 5 5 5m8-10 5 5-5 5",
  down: "M12 5v14m-6-6 6 6 6-6",
  download: "M12 4v11m-5-4 5 5 5-5M5 20h14",
  follow: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zm0 6a3 3 0 1 0 0 6 3 3 0 0 0 0-6z",
  grid: "M4 4h7v7H4zm9 0h7v7h-7zM4 13h7v7H4zm9 0h7v7h-7z",
  key: "M8 11a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zm3.5 1.5L20 4m-3 3 3 3",
  link: "M10 14a4 4 0 0 0 6 0l3.5-3.5a4.2 4.2 0 0 0-6-6l-1 1M14 10a4 4 0 0 0-6 0l-3.5 3.5a4.2 4.2 0 0 0 6 6l1-1",
  moderator: "M12 3 5 6v6c0 4 3 7.5 7 9 4-1.5 7-5 7-9V6z",
  member: "m12 3 2.8 5.8 6.2.8-4.5 4.4 1.1 6.3-5.6-3-5.6 3 1.1-6.3L3 9.6l6.2-.8z",
  overlay: "M3 5h18v12H3zm5 16h8M7 10h4m-4 3h7",
  pin: "M9 4h6v6l3 4H6l3-4zm3 10v7M7 4h10",
  play: "M8 5v14l11-7z",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zm5 12 5 5",
  send: "M21 3 3 10l7 4 4 7zM10 14 21 3",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  verified: "m5 13 4.5 4.5L19 7",
};

/** @typedef {keyof typeof ICONS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  const path = document.createElementNS(SVG, "path");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/**
 * The only way for an address from chat to reach a link or an image.
 * @param {string | undefined} url
 */
export function httpsOnly(url) {
  return url && /^https:\/\/[^\s/\\]/i.test(url) ? url : undefined;
}

/**
 * A query string without the empty values.
 * @param {Record<string, string | number | null | undefined>} params
 */
export function query(params) {
  const given = Object.entries(params).filter(([, value]) => value || value === 0);
  const text = String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
  return `?${text.replaceAll("%40", "@").replaceAll("%2C", ",")}`;
}
