// The signed-in page. Its headers forbid framing, and it alone reads the stored token.

import { Api } from "./api.js";
import { button, field, form, input } from "./controls.js";
import { fill, h } from "./dom.js";
import { Notice } from "./notice.js";
import { TOKEN_ITEM, takeSignInFragment } from "./session.js";
import { start } from "./shell.js";
import { channelPage } from "./view-channel.js";
import { follows } from "./view-follows.js";
import { keys } from "./view-keys.js";
import { outputs } from "./view-outputs.js";
import { rooms, searchAll } from "./view-rooms.js";
import { status } from "./view-status.js";

const FOR_KEYS = [
  { name: "rooms", label: "Rooms", view: rooms },
  { name: "channel", view: channelPage },
  { name: "search", label: "Search", view: searchAll },
];
const FOR_ADMIN = [
  ...FOR_KEYS,
  { name: "follows", label: "Follows", view: follows },
  { name: "outputs", label: "Outputs", view: outputs },
  { name: "keys", label: "Keys", view: keys },
  { name: "status", label: "Status", view: status },
];

const CHECK_TOKEN_EVERY = 30_000;

const notice = new Notice(new AbortController().signal);

/**
 * A later call takes over from one that is waiting for the server.
 * @param {string} token
 */
async function signIn(token) {
  const role = await notice.attemptRead(() =>
    new Api({ token }).role().catch((error) => {
      askForToken();
      throw error;
    }),
  );
  if (!role) return;
  if (role === "anyone") {
    forget(token);
    askForToken();
    return notice.show("That token is wrong, or has been revoked.");
  }
  localStorage.setItem(TOKEN_ITEM, token);
  const api = new Api({ token, onRefused: () => startAfresh(token) });
  const account = button("button small", signOut, "Sign out");
  start({ api, role, sections: role === "admin" ? FOR_ADMIN : FOR_KEYS, account });
  // Some views ask for nothing once they are drawn. A failure is for the views to report.
  setInterval(() => document.hidden || api.role().catch(() => {}), CHECK_TOKEN_EVERY);
}

/** @param {string} token Another tab may have stored a newer one. */
function forget(token) {
  if (localStorage.getItem(TOKEN_ITEM) === token) localStorage.removeItem(TOKEN_ITEM);
}

/** @param {string} token Which has been refused. A reload leaves nothing that it showed, and keeps the address. */
function startAfresh(token) {
  forget(token);
  history.replaceState({ wasRefused: true }, "");
  location.reload();
}

function signOut() {
  localStorage.removeItem(TOKEN_ITEM);
  location.assign(".");
}

function askForToken() {
  if (document.querySelector(".sign-in")) return;
  const token = input("Admin token or API key", { type: "password", required: true, autocomplete: "current-password" });
  const signInForm = form(
    "card sign-in",
    () => void signIn(token.value.trim()),
    h("img", { src: "assets/logo.svg", alt: "" }),
    h("h1", {}, "Sign in to chatspool"),
    h("p", "lead", "On the server, ", h("code", {}, "chatspool dashboard"), " prints a link that signs you in."),
    field("Admin token or API key", token, "The token is CHATSPOOL_ADMIN_TOKEN, or in admin-token in the data folder."),
    notice.element,
    h("button", "button primary", "Sign in"),
    h("a", { href: "." }, "Watch chat without signing in"),
  );
  // The countdown is for the token that was sent, and a right one need not wait for it.
  token.addEventListener("input", () => notice.cancel());
  fill(document.body, h("main", {}, signInForm));
  token.focus();
}

/**
 * Resolves to the token that a sign-in link gives, if the address is one.
 * @returns {Promise<string | undefined>}
 */
async function tokenFromLink() {
  const params = new URLSearchParams(takeSignInFragment().slice(1).replaceAll("+", "%2B"));
  const code = params.get("code");
  if (!code) return undefined;
  // Escaped, since a mangled link may hold what no header can.
  const answer = await notice.attempt(() => new Api({ token: encodeURIComponent(code) }).send("POST", "v1/sign-in"));
  return answer?.token;
}

addEventListener("hashchange", () => location.reload());
addEventListener("storage", ({ key }) => (key === TOKEN_ITEM || key === null) && location.reload());
// The Back button revives a page with its scripts' memory, token included, even after signing out. So it starts afresh.
addEventListener("pagehide", () => fill(document.body));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

fill(document.body, h("main", {}, h("div", "page", notice.element)));
const address = new URLSearchParams(location.search);
const isChat = !address.has("view") && (address.has("videoId") || address.has("channel"));
const wantsForm = Boolean(location.hash || history.state?.wasRefused);
const token = (await tokenFromLink()) ?? localStorage.getItem(TOKEN_ITEM);
if (history.state?.wasRefused) {
  history.replaceState(null, "");
  notice.show("Your token has been revoked or changed. Sign in again.");
}
if (token) signIn(token);
// The owner has passed on the address of a chat, which takes no signing in.
else if (isChat && !wantsForm) location.replace(`./${location.search}`);
else askForToken();
