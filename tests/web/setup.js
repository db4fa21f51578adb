// One browser for all the tests of a file.

import { after } from "node:test";

import { startServer } from "../node/server.js";
import { launchBrowser, newPage } from "./browser.js";

const SHARED_FLAGS = "--follow-interval 1s --grace 1s --limit heavy=off --limit start=off --limit read=off";

/** `open` gives a test a page. `setUp` gives it a server of its own and a page. */
export async function startBrowser(launchOptions) {
  const browser = await launchBrowser(launchOptions);
  after(() => browser.close());
  const open = (t, pageOptions) => newPage(t, browser, pageOptions);
  const setUp = (t, serverOptions, pageOptions) => Promise.all([startServer(t, serverOptions), open(t, pageOptions)]);
  return { open, setUp };
}

/** One server for all the tests of a file, each of which has rooms and channels of its own. */
export const startSharedServer = () => startServer({ after }, { flags: SHARED_FLAGS });
