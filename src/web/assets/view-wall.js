// Builds a wall's URL.

import { amount, builder, choice } from "./builder.js";
import { SIZES } from "./wall-options.js";

/** @type {import("./shell.js").View} */
export function wallBuilder(context) {
  const { params } = context;
  return builder(context, {
    name: "Wall",
    lead: "Many chats on one page, for a second screen, a wall display or a frame.",
    advice: "Open it in any browser, or put it in an iframe.",
    targetHint: "Up to 100, with commas, spaces or new lines between. A channel brings every stream that is on.",
    controls: [
      choice("layout", "Layout", { tiles: "Tiles", column: "One column" }, params.get("layout")),
      // In the builder's own address, `theme` is the dashboard's.
      choice("wallTheme", "Theme", { auto: "As the device", light: "Light", dark: "Dark" }, params.get("wallTheme")),
      amount("size", "Text size", "In pixels", SIZES, params.get("size")),
    ],
    toLink: ({ wallTheme, ...chosen }) => ({ ...chosen, theme: wallTheme }),
  });
}
