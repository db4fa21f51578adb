// The builders of the overlay and the wall.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { eventually } from "../node/wait.js";
import { assertAccessibleAtAnyWidth } from "./accessibility.js";
import { holdRequest } from "./network.js";
import { shows } from "./screen.js";
import { startBrowser } from "./setup.js";

const { setUp } = await startBrowser();

const permissions = ["clipboard-read", "clipboard-write"];

const hasCopied = (page, expected) =>
  eventually(async () => assert.equal(await page.evaluate(() => navigator.clipboard.readText()), expected));

/** One click, as slow as a hand's. */
async function copies(page, expected) {
  await page.getByRole("button", { name: /^Cop(y|ied)$/ }).click({ delay: 150 });
  await hasCopied(page, expected);
}

describe("the builders", { timeout: 120_000 }, () => {
  test("the first Copy after typing copies the new link, with a key that is still being checked", async (t) => {
    const [{ origin, goLive, newKey }, page] = await setUp(t, {}, { permissions });
    await goLive("testVideo01", "@ann");
    const key = await newKey("obs");
    for (const view of ["overlay", "wall"]) {
      await page.goto(`${origin}/?view=${view}`);
      await page.getByLabel("Channels and videos").pressSequentially("ann");
      await copies(page, `${origin}/${view}?channel=@ann`);
      await page.getByLabel("Text size").fill("30");
      await copies(page, `${origin}/${view}?channel=@ann&size=30`);

      const asked = holdRequest(page, "**/v1/keys");
      await page.getByLabel("API key").fill(key);
      await page.getByRole("button", { name: /^Cop(y|ied)$/ }).click();
      await (await asked).continue();
      await hasCopied(page, `${origin}/${view}?channel=@ann&size=30&token=${key}`);
    }
  });

  test("take the commas of a Japanese keyboard", async (t) => {
    const [{ origin }, page] = await setUp(t, {}, { permissions });
    await page.goto(`${origin}/?view=overlay`);
    await page.getByLabel("Only with these words").fill("lol、www，gg");
    await copies(page, `${origin}/overlay?q=lol,www,gg&sample=on`);
  });

  test("unticking every type shows none, says so, and survives a reload", async (t) => {
    const [{ origin }, page] = await setUp(t, {}, { permissions });
    await page.goto(`${origin}/?view=overlay`);
    await page.frameLocator("iframe").getByText("Thanks for watching").first().waitFor();
    for (const name of ["Chat", "Super Chats", "Memberships"]) await page.getByLabel(name, { exact: true }).uncheck();
    await page.reload();
    await page.getByText("no message will be shown").waitFor();
    assert.equal(await page.getByRole("checkbox", { checked: true }).count(), 0);
    await page.goto(await page.getByLabel("Overlay link").inputValue());
    await page.locator(".look-dark").waitFor();
    await shows(page, []);
  });

  test("the overlay's takes several targets and the filters, and names a target that fails", async (t) => {
    const [{ origin, goLive }, page] = await setUp(t, {}, { permissions });
    const video = await goLive("testVideo01", "@ann");
    await video.say("@bot", "hi from a bot");
    await video.say("@ada", "!hi", "hi there", "other");
    await page.goto(`${origin}/?view=overlay`);
    await page.getByLabel("Channels and videos").fill("@ann, nobody\ndemoLive001");
    await page.getByLabel("Only with these words").fill("hi , good day");
    await page.getByLabel("Hide these people").fill("@bot");
    await page.getByLabel("Commands").selectOption("Hidden");
    await page.getByText(/^@nobody: /).waitFor();
    await page.frameLocator("iframe").getByText("hi there").waitFor();
    await assertAccessibleAtAnyWidth(page);
    await page.getByLabel("Moderators", { exact: true }).check();
    await page.reload();
    const options = "roles=moderator&q=hi,good+day&hide=@bot&commands=off";
    await copies(page, `${origin}/overlay?channel=@ann,@nobody&videoId=demoLive001&${options}`);
  });

  test("the wall's starts from a link, previews it, and leaves the dashboard's theme alone", async (t) => {
    const [{ origin, goLive }, page] = await setUp(t, {}, { permissions });
    await (await goLive("testVideo01", "@ann")).say("@ada", "on the wall");
    await goLive("testVideo02", "@bob");
    await page.goto(`${origin}/?view=wall&channel=@ann&videoId=testVideo02`);
    await shows(page.frameLocator("iframe"), ["on the wall"]);
    await page.getByLabel("Layout").selectOption("One column");
    await page.getByLabel("Theme").selectOption("Dark");
    await page.reload();
    await page.frameLocator("iframe").locator("[data-theme=dark] .source").waitFor();
    assert.equal(await page.locator("html").getAttribute("data-theme"), "");
    await copies(page, `${origin}/wall?channel=@ann&videoId=testVideo02&layout=column&theme=dark`);
    await assertAccessibleAtAnyWidth(page);
  });
});
