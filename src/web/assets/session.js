// What the two pages agree on about signing in.

/** Where the signed-in page keeps its token. A proxy may put several servers on one origin. */
export const TOKEN_ITEM = `chatspool token ${new URL(".", location.href).pathname}`;

/** Asks for the sign-in form, where a chat's address would lead on to the public page. */
export const SIGN_IN_HASH = "#sign-in";

/** Takes a sign-in link's fragment out of the address bar, and gives it; or else an empty string. */
export function takeSignInFragment() {
  const fragment = /^#code=./.test(location.hash) ? location.hash : "";
  if (fragment) history.replaceState(null, "", location.pathname + location.search);
  return fragment;
}
