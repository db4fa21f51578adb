// The address bar holds a view's state, so that a reload, Back or a link brings it back.

import { query } from "./dom.js";

/**
 * Changes the address without leaving the view.
 * @param {Record<string, string | number | undefined>} changes
 */
export function remember(changes) {
  history.replaceState(null, "", query({ ...Object.fromEntries(new URLSearchParams(location.search)), ...changes }));
}
