// Saves a picture of every view, wide and narrow, light and dark. Usage: node tests/web/screenshots.js FOLDER

import { join } from "node:path";

import { serve, stage } from "../node/stage.js";
import { launch, newPage, press } from "./browser.js";

const cleanups = [];
const t = { after: (cleanup) => cleanups.push(cleanup) };
const browser = await launch();
const sizes = { desktop: { width: 1280, height: 800 }, phone: { width: 390, height: 780 } };

try {
  const { origin, signInHash, admin, newKey, goLive, restart } = await stage(t, {
    rate: 2,
    flags: "--limit stream=3/1h",
  });
  const page = await newPage(t, browser);

  /** Opens `path` if there is one, waits for `text`, and takes the pictures. */
  async function shoot(name, path, text, onPhone) {
    if (path) await page.goto(origin + path);
    await page.getByText(text).filter({ visible: true }).first().waitFor();
    for (const size of ["desktop", "phone"]) {
      await page.setViewportSize(sizes[size]);
      if (size === "phone") await onPhone?.();
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({
          path: join(process.argv[2], `${name}-${size}-${colorScheme}.png`),
          animations: "disabled",
        });
      }
    }
    await page.setViewportSize(sizes.desktop);
  }

  await shoot("home", "/", "Watch chat");
  await shoot("not-found", "/?videoId=noSuchVideo", "cannot be opened");
  await (await goLive("testVideo01", "@tester")).send("finish");
  await shoot("offline", "/?channel=@tester", "Not live");
  const quiet = await goLive("testVideo02");
  await shoot("quiet", "/?videoId=testVideo02", "No messages yet");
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
  await shoot("room-search", "", "results", () => page.locator(".tab").last().click());
  await press(page, "Export");
  await shoot("export", "", "Export this chat");
  await shoot("search", "/admin?view=search&q=marble", "results");
  await page.goto(`${origin}/admin?view=overlay`);
  await page.frameLocator("iframe").getByText("Thanks for watching").first().waitFor();
  await shoot("builder", "", "In OBS", () => page.locator("iframe").scrollIntoViewIfNeeded());
  await shoot("overlay", "/overlay?sample", "Thanks for watching");
  await quiet.send("fail", { status: 500 });
  await shoot("rooms", "/admin?view=rooms", "Retrying");
  await page.getByRole("button", { name: /^Delete .*part 2/ }).click();
  await shoot("delete", "", "Delete this room?");
  await shoot("follows", "/admin?view=follows", "Unfollow");
  await page.goto(`${origin}/admin?view=channel&channel=@demo`);
  await press(page, "Fetch past streams");
  await shoot("channel", "", "Done:");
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
} finally {
  for (const cleanup of cleanups) await cleanup();
  await browser.close();
}
