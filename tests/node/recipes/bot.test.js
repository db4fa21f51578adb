import assert from "node:assert/strict";
import { test } from "node:test";

import { PYTHONPATH, freePort } from "../peers/programs.js";
import { recipe } from "../recipe.js";
import { startServer } from "../server.js";
import { pollUntil } from "../wait.js";

test("the bot counts each command once, whichever side crashes", { timeout: 90_000 }, async (t) => {
  const server = await startServer(t, { flags: "--limit read=off" });
  const video = await server.goLive("testVideo01", "@channel");
  await video.say("@ada", "!point before the bot existed");
  const port = await freePort();
  const page = await recipe(t, "bot", server, { 8080: String(port) });
  page.env.PYTHONPATH = PYTHONPATH;
  await page.run("outputs add");
  await page.save("bot.py", "python");
  await page.skip("pip install");

  let bot = await page.start("python3 bot.py");
  for (let total = 1; total <= 6; total++) {
    await video.say("@ada", "hello", "no !point here", "!point");
    if (total % 3 === 0) bot = await page.start("python3 bot.py");
    assert.equal(await bot.line(), `@ada has ${total}`);
    // No commit has saved the output's position yet, so this crash makes it send the command again.
    await server.restart("SIGKILL");
    if (total % 3 === 2) await bot.stop("SIGKILL");
  }

  await pollUntil(t, async () => (await server.admin("GET", "/v1/outputs")).outputs[0].behind === 0);
  const headers = {
    "webhook-id": "a",
    "webhook-timestamp": Math.floor(Date.now() / 1000),
    "webhook-signature": "v1,AAAA",
  };
  assert.equal((await fetch(`http://127.0.0.1:${port}/`, { method: "POST", headers, body: "{}" })).status, 401);
  page.done();
});
