// The overlay's own options, as its URL gives them.

import { readFeedOptions, within } from "./feed-options.js";

export const RANGES = {
  size: { min: 10, max: 96, usual: 24 },
  fade: { min: 0, max: 600, usual: 0 },
  delay: { min: 0, max: 60, usual: 0 },
  max: { min: 1, max: 200, usual: 30 },
  backfill: { min: 0, max: 200, usual: 10 },
};

/** The first is the default. */
export const LOOKS = { dark: "Dark cards", light: "Light cards", plain: "Text only" };

/** @param {URLSearchParams} params */
export function readOptions(params) {
  const ranged = (/** @type {keyof typeof RANGES} */ name) => within(params.get(name), RANGES[name]);
  return {
    ...readFeedOptions(params),
    size: ranged("size"),
    fade: ranged("fade"),
    delay: ranged("delay"),
    max: ranged("max"),
    backfill: ranged("backfill"),
    look: Object.keys(LOOKS).find((look) => look === params.get("look")) ?? "dark",
  };
}
