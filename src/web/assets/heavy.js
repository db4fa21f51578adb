// The server lets a client run two `heavy` requests at once. This page runs one, which leaves the other to a download.

/** @type {Promise<unknown>} */
let last = Promise.resolve();

/**
 * @param {import("./api.js").Api} api
 * @param {string} path
 */
export function getInTurn(api, path) {
  const answer = last.then(() => api.get(path));
  last = answer.catch(() => {});
  return answer;
}
