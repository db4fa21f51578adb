import { button } from "./controls.js";
import { h } from "./dom.js";

/**
 * Resolves to the label of the choice made, or to "" for Cancel.
 * @param {string} title
 * @param {string | Node} text
 * @param {string[]} choices
 * @param {"danger" | "primary"} tone
 * @returns {Promise<string>}
 */
export function showDialog(title, text, choices, tone) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), h("div", "explanation", text));
  const choice = (/** @type {string} */ label) => button(`button ${tone}`, () => dialog.close(label), label);
  const actions = h(
    "div",
    "actions",
    button("button", () => dialog.close(), choices.length ? "Cancel" : "Close"),
    ...choices.map(choice),
  );
  dialog.append(actions);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}
