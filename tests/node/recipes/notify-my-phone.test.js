import assert from "node:assert/strict";
import { test } from "node:test";

import { ntfy } from "../peers/ntfy.js";
import { recipe } from "../recipe.js";
import { startServer } from "../server.js";

test("a phone hears of a stream once, and of Super Chats when it asks", { timeout: 90_000 }, async (t) => {
  const service = await ntfy(t);
  const next = service.subscribe("YOUR-TOPIC");
  const server = await startServer(t, { flags: "--follow-interval 1s" });
  await (await server.goLive("earlierVid1", "@channel")).send("finish");
  const page = await recipe(t, "notify-my-phone", server, { "https://ntfy.sh": service.origin });

  await page.run("outputs test");
  assert.match((await next()).message, /This is a test/);
  const video = await server.goLive("testVideo01", "@channel");
  const { title, message, click } = await next();
  assert.match(title, / is live$/);
  assert.deepEqual([message, click], ["Title of testVideo01", "https://www.youtube.com/watch?v=testVideo01"]);

  await server.restart("SIGTERM");
  await page.run("superchat");
  const text = '**not bold** {{.x}} "ünï" 😀';
  await video.send("super_chat", { by: "@ada", amount: "$5.00", text });
  assert.equal((await next()).message, `@ada sent $5.00: ${text}`);

  // More than one notification can hold, in the character that JSON makes longest.
  const quotes = '"'.repeat(200);
  for (let count = 0; count < 40; count++) {
    await video.send("super_chat", { by: "@ada", amount: "$1.00", text: quotes });
  }
  const lines = [];
  while (lines.length < 40) lines.push(...(await next()).message.split("\n"));
  assert.deepEqual(lines, Array(40).fill(`@ada sent $1.00: ${quotes}`));

  assert.match((await page.run("outputs list")).stdout, /^phone\tok\t/);
  page.done();
});
