// The frame around every view, and the router. A view's address is a query string, so every link is relative.

import { fill, h, query } from "./dom.js";
import { chat } from "./view-chat.js";
import { home } from "./view-home.js";
import { overlayBuilder } from "./view-overlay.js";
import { wallBuilder } from "./view-wall.js";

/**
 * @typedef {object} Context
 * @property {import("./api.js").Api} api
 * @property {URLSearchParams} params
 * @property {AbortSignal} signal Aborts when the view is left.
 * @property {"anyone" | "key" | "admin"} role
 * @property {boolean} isReturn Whether Back, Forward or a reload led here, which is no request to fetch anything.
 * @property {(search: string) => void} go
 *
 * @typedef {(context: Context) => HTMLElement} View
 * @typedef {{ name: string, label?: string, view: View }} Section One with no label is not in the navigation.
 */

/**
 * @param {{ api: Context["api"], role: Context["role"], sections: Section[], account: HTMLElement }} app
 */
export function start({ api, role, sections: more, account }) {
  const sections = [
    { name: "", label: "Watch", view: home },
    ...more,
    { name: "wall", label: "Wall", view: wallBuilder },
    { name: "overlay", label: "Overlay", view: overlayBuilder },
  ];
  const links = sections.map(({ name, label }) => h("a", { href: query({ view: name }), hidden: !label }, label));
  const main = h("main", { tabindex: -1 });
  const brand = h("a", { class: "brand", href: "?" }, h("img", { src: "assets/logo.svg", alt: "" }), "chatspool");
  const nav = h("nav", { "aria-label": "Sections" }, ...links);
  fill(document.body, h("header", "bar", brand, nav, account), main);

  const first = new URLSearchParams(location.search);
  const lasting = { token: role === "anyone" ? first.get("token") : null, theme: first.get("theme") };
  document.documentElement.dataset.theme = lasting.theme ?? "";
  document.body.classList.toggle("framed", top !== self);
  let visit = new AbortController();

  /** @param {boolean} isReturn */
  function render(isReturn) {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close("");
    visit.abort();
    visit = new AbortController();
    const params = new URLSearchParams(location.search);
    const section = sections.find(({ name }) => name === params.get("view")) ?? sections[0];
    links.forEach((link, index) => (link.ariaCurrent = sections[index] === section ? "page" : null));
    const view = section.view === home && (params.get("videoId") || params.get("channel")) ? chat : section.view;
    fill(main, view({ api: api.until(visit.signal), params, signal: visit.signal, role, isReturn, go }));
    main.scrollTop = 0;
    const start = /** @type {HTMLElement} */ (main.querySelector("[autofocus]") ?? main);
    if (top === self) start.focus();
  }

  /** @param {string} search */
  function go(search) {
    history.pushState(null, "", query({ ...Object.fromEntries(new URLSearchParams(search)), ...lasting }));
    render(false);
  }

  document.addEventListener("click", (event) => {
    const href = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
    if (!href || !href.startsWith("?") || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey)
      return;
    event.preventDefault();
    go(href);
  });
  addEventListener("popstate", () => render(true));
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  // The signed-in page reloads itself when Back revives it.
  render(arrival?.type === "back_forward" || arrival?.type === "reload");
}
