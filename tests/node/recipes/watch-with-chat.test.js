import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";

import { ffmpeg, frame, near } from "../ffmpeg.js";
import { recipe } from "../recipe.js";
import { startServer } from "../server.js";

const BLUE = 0x0000ff;

test("a fetched chat plays in mpv, and is burnt in beside the picture", async (t) => {
  const server = await startServer(t, { rate: 3 });
  const page = await recipe(t, "watch-with-chat", server, { VIDEO: "demoReplay1" });
  await ffmpeg(page.folder, "-f lavfi -i color=blue:s=640x360:r=1:d=8 video.mp4");

  await page.run("chatspool fetch");
  const unshifted = await page.read("video.ass");

  // With no screen, mpv saves what it would show.
  await writeFile(join(page.folder, "mpv.conf"), "vo=image\nvf=scale=1920:1080\nstart=6\nframes=1\n");
  page.env.MPV_HOME = page.folder;
  await page.run("mpv video.mp4");
  const played = (await frame(page.folder, "-i 00000001.jpg"))(near(0xffffff));
  assert.ok(played.count > 500 && played.left > 1400, JSON.stringify(played));

  await page.run("--shift");
  assert.notEqual(await page.read("video.ass"), unshifted);

  await page.run("ffmpeg -i");
  const burnt = await frame(page.folder, "-ss 6 -i with-chat.mp4");
  const picture = burnt(near(BLUE));
  const text = burnt(near(0xffffff));
  assert.ok(picture.count > 1_000_000 && text.count > 500, JSON.stringify({ picture, text }));
  assert.ok(burnt((red, green) => red > 200 && green > 200).left > 1400, "no text covers the picture");
  page.done();
});
