// The page that anyone may frame. It never reads the stored token: the owner is sent on to `admin`, which cannot be
// framed.

import { Api } from "./api.js";
import { h } from "./dom.js";
import { TOKEN_ITEM, signInAddress, takeSignInFragment } from "./session.js";
import { start } from "./shell.js";

const key = new URLSearchParams(location.search).get("token") ?? undefined;

function sendOwnerOn() {
  const fragment = takeSignInFragment();
  const isOwner = top === self && Boolean(fragment || (!key && TOKEN_ITEM in localStorage));
  if (isOwner) location.replace(`admin${location.search}${fragment}`);
  return isOwner;
}

addEventListener("hashchange", sendOwnerOn);
if (!sendOwnerOn()) {
  const account = h("a", { class: "button small", href: "admin" }, "Sign in");
  account.addEventListener("click", () => (account.href = signInAddress()));
  start({ api: new Api({ token: key, tokenInUrl: true }), role: "anyone", sections: [], account });
}
