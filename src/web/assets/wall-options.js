// The wall's own options, as its URL gives them.

import { readFeedOptions, within } from "./feed-options.js";

export const SIZES = { min: 10, max: 48, usual: 15 };

/** @param {URLSearchParams} params */
export function readOptions(params) {
  return {
    ...readFeedOptions(params),
    layout: params.get("layout") === "column" ? "column" : "tiles",
    theme: ["light", "dark"].find((theme) => theme === params.get("theme")) ?? "",
    size: within(params.get("size"), SIZES),
  };
}
