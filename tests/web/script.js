// What the scripts that measure and photograph the pages share.

import { launchBrowser } from "./browser.js";

/** Runs `main` with a browser, and with a stand-in for a test's context, by which what it starts is stopped. */
export async function withBrowser(main) {
  const cleanups = [];
  const browser = await launchBrowser();
  try {
    return await main({ after: (cleanup) => cleanups.push(cleanup) }, browser);
  } finally {
    for (const cleanup of cleanups) await cleanup();
    await browser.close();
  }
}

/** Passing 200 avatars a second through Playwright would measure Playwright. The browser resolves no name anyway. */
export const stopIntercepting = (page) => page.context().unrouteAll();

/** Notes the times between frames. Gives a function that takes the notes. */
export async function timeFrames(page) {
  await page.evaluate(() => {
    globalThis.frameTimes = [];
    let last;
    const note = (now) => {
      if (last) globalThis.frameTimes.push(now - last);
      last = now;
      requestAnimationFrame(note);
    };
    requestAnimationFrame(note);
  });
  return () => page.evaluate(() => globalThis.frameTimes.splice(0));
}

export const percentile = (times, share) => times.toSorted((a, b) => a - b)[Math.ceil(share * times.length) - 1];
