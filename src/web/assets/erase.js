// Lets the owner erase a person.

import { button } from "./controls.js";
import { showDialog } from "./dialog.js";
import { h, icon } from "./dom.js";
import { plural } from "./format.js";
import { act, toast } from "./toast.js";

/** @typedef {import("./api.js").Person} Person */

/**
 * Nothing for anyone but the owner, or for a person who has no id to erase.
 * @param {Pick<import("./shell.js").Context, "api" | "role" | "signal">} context
 * @param {Person} person
 * @param {() => void} onErased
 */
export function eraseButton({ api, role, signal }, { author, authorId }, onErased) {
  if (role !== "admin" || !authorId) return undefined;
  const erase = async () => {
    const text = h(
      "div",
      "stack",
      h(
        "p",
        {},
        "All that ",
        h("bdi", {}, author),
        " (",
        h("code", {}, authorId),
        ") has written so far is erased from every room. This cannot be undone, and no later fetch or import brings it back.",
      ),
      h("p", {}, "Totals stay as they are. Backups and exports that you already have are not changed."),
    );
    if (!(await showDialog(`Erase ${author}?`, text, ["Erase everywhere"], "danger"))) return;
    const path = `v1/authors/${encodeURIComponent(authorId)}`;
    const done = await act(`${author} was not erased.`, () => api.send("DELETE", path));
    if (!done) return;
    const extent = `${plural(done.erased, "message")} in ${plural(done.rooms, "room")}`;
    toast(h("span", {}, h("bdi", {}, author), ` is erased: ${extent}.`), { tone: "fine" });
    if (!signal.aborted) onErased();
  };
  const label = `Erase ${author}`;
  return button({ class: "button small plain erase", "aria-label": label, title: label }, erase, icon("trash"));
}
