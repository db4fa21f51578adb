// A bar chart that is one stop for the keyboard: arrows move along it, and Enter picks a bar.

import { fill, h } from "./dom.js";

/** @typedef {{ values: number[], label: string, pick?: () => void }} Bar One value for each series, stacked. */

export class Chart {
  #bars = h("div", { class: "bars", tabindex: 0, role: "slider", "aria-valuemin": 0 });
  #readout = h("p", "hint readout");
  #axis = h("div", { class: "axis hint", "aria-hidden": "true" });
  element = h("div", "chart", this.#readout, this.#bars, this.#axis);
  /** @type {Bar[]} */
  #data = [];
  #summary = "";
  #chosen = -1;

  /** @param {string} name */
  constructor(name) {
    const bars = this.#bars;
    bars.ariaLabel = name;
    const point = (/** @type {MouseEvent} */ { clientX }) => {
      const { left, width } = bars.getBoundingClientRect();
      this.#choose(Math.max(0, Math.floor(((clientX - left) / width) * this.#data.length)));
    };
    const pick = () => this.#data[this.#chosen]?.pick?.();
    bars.addEventListener("pointermove", point);
    bars.addEventListener("click", point);
    bars.addEventListener("click", pick);
    bars.addEventListener("focus", () => this.#chosen < 0 && this.#choose(Infinity));
    for (const event of ["pointerleave", "blur"]) bars.addEventListener(event, () => this.#choose(-1));
    bars.addEventListener("keydown", (event) => {
      if (event.key === "Enter") pick();
      const to = { ArrowLeft: this.#chosen - 1, ArrowRight: this.#chosen + 1, Home: 0, End: Infinity }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      this.#choose(Math.max(0, to));
    });
  }

  /**
   * @param {Bar[]} data
   * @param {string} summary Shown while no bar is chosen.
   * @param {[string, string]} ends
   */
  draw(data, summary, ends) {
    this.#data = data;
    this.#summary = summary;
    const most = Math.max(1, ...data.map(({ values }) => values.reduce((sum, value) => sum + value)));
    const segment = (/** @type {number} */ value, /** @type {number} */ series) =>
      value > 0 && h("span", { class: `series-${series}`, "--share": value / most });
    fill(
      this.#bars,
      ...data.map(({ values, pick }) => h("div", { class: pick && "pickable" }, ...values.map(segment))),
    );
    fill(this.#axis, ...ends.map((end) => h("span", {}, end)));
    this.#bars.ariaValueMax = String(data.length - 1);
    this.#choose(this.#chosen);
  }

  /** @param {number} index */
  #choose(index) {
    this.#chosen = Math.min(index, this.#data.length - 1);
    [...this.#bars.children].forEach((bar, place) => bar.classList.toggle("chosen", place === this.#chosen));
    this.#bars.ariaValueNow = String(Math.max(0, this.#chosen));
    this.#readout.textContent = this.#bars.ariaValueText = this.#data[this.#chosen]?.label ?? this.#summary;
  }
}
