// What the two pages agree on about signing in.

/** Where the signed-in page keeps its token. A proxy may put several servers on one origin. */
export const TOKEN_ITEM = `chatspool token ${new URL(".", location.href).pathname}`;

/** Takes a `#token=` out of the address bar, and so out of history and off a shared screen. */
export function takeLinkToken() {
  const given = /^#token=(.+)/.exec(location.hash)?.[1];
  if (given) history.replaceState(null, "", location.pathname + location.search);
  return given;
}
