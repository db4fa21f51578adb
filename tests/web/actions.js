// What a person does on a page.

import { isSignedIn } from "./screen.js";

/** Opens a view of a server as its owner. */
export async function signIn(page, { origin, signInHash }, query = "") {
  await page.goto(`${origin}/admin${query}${await signInHash()}`);
  await isSignedIn(page);
}

export const openView = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

export async function enter(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

export const search = (page, words) => enter(page, "Words to find", words);

/** Scrolls the chat to one end, and waits until more is drawn there. */
export function scrollPage(page, side) {
  return page.locator(".scroller").evaluate((scroller, side) => {
    scroller.scrollTop = side === "up" ? 0 : scroller.scrollHeight;
    const list = scroller.querySelector("ol");
    return new Promise((resolve, reject) => {
      new MutationObserver(() => resolve()).observe(list, { childList: true });
      globalThis.setTimeout(() => reject(new Error(`Scrolling ${side} drew nothing.`)), 20_000);
    });
  }, side);
}
