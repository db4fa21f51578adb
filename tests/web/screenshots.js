// Saves sheets with a row of pictures for each screen: wide and narrow, light and dark.
// Usage: node tests/web/screenshots.js FOLDER [SCREEN…]

import { join } from "node:path";

import { startServer } from "../node/server.js";
import { serve } from "../node/support.js";
import { press } from "./actions.js";
import { PHONE, newPage } from "./browser.js";
import { withBrowser } from "./script.js";

const SIZES = { desktop: { width: 1280, height: 800 }, phone: PHONE };
const ROWS_ON_A_SHEET = 4;

const [folder, ...wanted] = process.argv.slice(2);
const rows = [];

async function saveSheets(t, browser) {
  const page = await newPage(t, browser, { viewport: { width: 2000, height: 100 } });
  const image = (picture) => `<img height=460 src="data:image/png;base64,${picture.toString("base64")}">`;
  for (let sheet = 1; rows.length; sheet++) {
    const lines = rows
      .splice(0, ROWS_ON_A_SHEET)
      .map(({ name, pictures }) => `${name}<br>${pictures.map(image).join(" ")}`);
    await page.setContent(`<body style="background: #aaa; white-space: nowrap">${lines.join("<br>")}`);
    await page.screenshot({ path: join(folder, `sheet-${sheet}.png`), fullPage: true });
  }
}

await withBrowser(async (t, browser) => {
  const { origin, signInHash, admin, newKey, goLive, importRoom, restart } = await startServer(t, {
    rate: 2,
    flags: "--limit heavy=off --limit read=off --limit start=off",
  });
  const page = await newPage(t, browser);

  /** Opens `path` if there is one, waits for `text`, and takes the pictures. */
  async function shoot(name, path, text, onPhone) {
    if (path) await page.goto(origin + path);
    await page.getByText(text).filter({ visible: true }).first().waitFor();
    if (wanted.length && !wanted.includes(name)) return;
    const pictures = [];
    for (const size of ["desktop", "phone"]) {
      await page.setViewportSize(SIZES[size]);
      if (size === "phone") await onPhone?.();
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        pictures.push(await page.screenshot({ animations: "disabled" }));
      }
    }
    rows.push({ name, pictures });
    await page.setViewportSize(SIZES.desktop);
  }

  await shoot("home", "/", "Watch chat");
  await shoot("not-found", "/?videoId=noSuchVideo", "cannot be opened");
  await (await goLive("testVideo01", "@tester")).send("finish");
  await shoot("offline", "/?channel=@tester", "Not live");
  const quiet = await goLive("testVideo02");
  await shoot("quiet", "/?videoId=testVideo02", "No messages yet");
  const refusal = { code: "RATE_LIMITED", message: "You can open 120 streams a minute. (Set by --limit stream.)" };
  await page.route(
    "**/v1/stream?*",
    (route) => route.fulfill({ status: 429, headers: { "retry-after": "40" }, json: refusal }),
    { times: 1 },
  );
  await shoot("limited", "/?videoId=demoLive001", "Trying again");
  await shoot("sign-in", "/admin#code=used", "has been used");
  await admin("DELETE", "/v1/rooms/testVideo02");
  await shoot("rooms-empty", `/?view=rooms${await signInHash()}`, "No rooms");
  await shoot("follows-empty", "/admin?view=follows", "Nothing is");
  await shoot("outputs-empty", "/admin?view=outputs", "No outputs");
  await shoot("keys-empty", "/admin?view=keys", "No keys");

  for (const target of ["@demo", "demoReplay1", quiet.id]) await admin("PUT", `/v1/follows/${target}`);
  await newKey("home assistant");
  await shoot("live", "/admin?videoId=demoLive001", "Per minute");
  await shoot("replay", "/admin?videoId=demoReplay1&at=128&q=glue", "results");
  await shoot("activity", "", "results", () => press(page, "Activity"));
  await shoot("people", "", "results", () =>
    press(page, "People").then(() => page.getByText("Top chatters").waitFor()),
  );
  await shoot("room-search", "", "results", () => page.locator(".tab").last().click());
  await press(page, "Share");
  await shoot("share", "", "Share this chat");
  await press(page, "Close");
  await page
    .getByRole("button", { name: /^Erase/ })
    .first()
    .click();
  await shoot("erase", "", "Erase everywhere");
  await press(page, "Cancel");
  const gap = { from: "2026-01-01T00:00:00Z", to: "2026-01-01T00:00:01Z" };
  await importRoom("partialRoom", 40, (cursor) => (cursor === 35 ? { type: "gap", gap } : {}));
  await shoot("partial", "/admin?videoId=partialRoom&q=absent", "Nothing matches");
  await press(page, "Export");
  await shoot("export", "", "Export this chat");
  await goLive("testVideo03", "@several");
  await (await goLive("testVideo04", "@several")).say("@ada", "Which one is the main stream?");
  await shoot("several", "/admin?channel=@several", "Per minute");
  await shoot("search", "/admin?view=search&q=marble", "results");
  await page.goto(`${origin}/admin?view=overlay`);
  await page.frameLocator("iframe").getByText("Thanks for watching").first().waitFor();
  await shoot("builder", "", "In OBS", () => page.locator("iframe").scrollIntoViewIfNeeded());
  await shoot("overlay", "/overlay?sample", "Thanks for watching");
  const wall = "channel=@demo,@several,@tester,@nobody&videoId=demoReplay1";
  await shoot("wall", `/wall?${wall}`, "Which one");
  await shoot("wall-column", `/wall?${wall}&layout=column`, "Offline");
  await shoot("wall-empty", "/wall", "No chats yet");
  await page.goto(`${origin}/?view=wall&${wall}`);
  await page.frameLocator("iframe").getByText("Offline").waitFor();
  await shoot("wall-builder", "", "Open it in any browser");
  await quiet.send("fail", { status: 500 });
  await shoot("rooms", "/admin?view=rooms", "Retrying");
  await page.getByRole("button", { name: /^Delete .*part 2/ }).click();
  await shoot("delete", "", "Delete this room?");
  await shoot("follows", "/admin?view=follows", "Unfollow");
  await page.goto(`${origin}/admin?view=channel&channel=@demo`);
  await press(page, "Fetch past streams");
  await shoot("channel", "", "Done:");
  await shoot("channel-search", "/admin?view=search&channel=@demo&q=glue", "results");
  await page.goto(`${origin}/admin?view=outputs`);
  await page.getByLabel("Name", { exact: true }).fill("bot");
  await page.getByLabel("URL", { exact: true }).fill(await serve(t, (_, response) => response.end()));
  await press(page, "Add output");
  await shoot("outputs", "", "Copy it now");
  await page.goto(`${origin}/admin?view=keys`);
  await page.getByLabel("Name of the new key").fill("obs");
  await press(page, "Make key");
  await shoot("keys", "", "Copy it now");
  await shoot("status", "/admin?view=status", "Days left");
  await restart("SIGTERM", () => shoot("status-down", "", "cannot be reached"));
  await shoot("resumed", "/admin?videoId=demoLive001", "Per minute");
  await restart("SIGTERM", () => shoot("reconnecting", "", "Reconnecting"));
  await page.close();
  await saveSheets(t, browser);
});
