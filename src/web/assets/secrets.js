// Tokens and secrets that the server shows only once. Each stays until its owner is done with it.

import { button, copyable } from "./controls.js";
import { h } from "./dom.js";
import { card } from "./layout.js";

export class Secrets {
  element = h("div", "stack");
  /** @type {Map<string, HTMLElement>} */
  #cards = new Map();

  /**
   * @param {string} name Of the key or the output.
   * @param {string} secret
   * @param {{ title: string, label: string, advice: string }} words
   */
  show(name, secret, { title, label, advice }) {
    const box = copyable(label, secret);
    box.append(button("button", () => this.remove(name), "Done"));
    const shown = card(title, h("p", "lead", advice), box);
    shown.classList.add("secret");
    this.remove(name);
    this.#cards.set(name, shown);
    this.element.prepend(shown);
    box.querySelector("input")?.focus();
    shown.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} name */
  remove(name) {
    const shown = this.#cards.get(name);
    if (shown?.matches(":focus-within")) shown.closest("main")?.focus({ preventScroll: true });
    shown?.remove();
    this.#cards.delete(name);
  }
}
