// What the two pages agree on about signing in.

/** Where the signed-in page keeps its token. A proxy may put several servers on one origin. */
export const TOKEN_ITEM = `chatspool token ${new URL(".", location.href).pathname}`;

/** The sign-in form, and then this view. Without the fragment, a chat's address would lead back to the public page. */
export function signInAddress() {
  const params = new URLSearchParams(location.search);
  params.delete("token");
  return params.size ? `admin?${params}#sign-in` : "admin";
}

/** Takes a sign-in link's fragment out of the address bar, and gives it; or else an empty string. */
export function takeSignInFragment() {
  const fragment = /^#code=./.test(location.hash) ? location.hash : "";
  if (fragment) history.replaceState(null, "", location.pathname + location.search);
  return fragment;
}
