// What ffmpeg makes of exported subtitles. It draws them with libass, as mpv and VLC do.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";

import { ffmpeg, frame, near } from "./ffmpeg.js";
import { startServer } from "./server.js";
import { temporaryFolder } from "./support.js";

const VIDEO = "aaaaaaaaaaa";
const GREY = 0x808080;
const WHITE = 0xffffff;
const MARKUP = "{\\an8\\fs300\\c&HFF00FF&}\\N<b><font color=red>x</font>\n\n2\n00:00:01,000 --> 00:00:09,000\n&lt;";

/** Exports a room of these messages in each format, and gives the folder that has the files. */
async function exported(t, messages) {
  const server = await startServer(t, { rate: 1 });
  const folder = await temporaryFolder(t);
  const dated = (message) => ({ ...message, timestamp: new Date(Date.UTC(2026, 0, 1) + message.offsetMs) });
  await server.importRoom(VIDEO, messages.length, (cursor) => dated(messages[cursor - 1]));
  for (const format of ["ass", "srt", "vtt"]) {
    const response = await fetch(`${server.origin}/v1/rooms/${VIDEO}/export?format=${format}`);
    assert.equal(response.status, 200);
    await writeFile(join(folder, `chat.${format}`), await response.text());
  }
  return folder;
}

function burn(folder, file, second) {
  return frame(folder, `-f lavfi -i color=0x808080:s=1920x1080 -vf setpts=PTS+${second}/TB,subtitles=${file}`);
}

const isDrawn = (...pixel) => !near(GREY)(...pixel);

test("ffmpeg draws the chat as a column that grows upward, with its payments and names in colour", async (t) => {
  const long = ["W".repeat(200), "こんばんは、今日も配信ありがとう🎉".repeat(8), "a few plain words ".repeat(11)];
  const folder = await exported(t, [
    { offsetMs: 1000, message: "hello", roles: ["owner"] },
    { offsetMs: 3000, message: "thanks", type: "superchat", amount: { text: "$100.00" }, color: "#e62117" },
    ...Array.from({ length: 1000 }, (_, n) => ({ offsetMs: 10_000 + n * 10, message: long[n % 3] })),
  ]);
  const [before, one, two, fast] = await Promise.all([0.5, 2, 4, 19].map((second) => burn(folder, "chat.ass", second)));

  assert.equal(before(isDrawn).count, 0);
  assert.ok(one(near(0xffd600)).count > 100, "the owner's name is yellow");
  assert.equal(one(near(0xe62117)).count, 0);
  assert.ok(two(near(0xe62117)).count > 1000, "the payment is red");
  assert.ok(two(near(0xffd600)).top < one(near(0xffd600)).top - 20, "the first message has moved up");
  assert.ok(fast(isDrawn).left >= 1400, "the rest of the picture is free");
  const text = fast(near(WHITE));
  assert.ok(text.top < 40 && text.right < 1915, `the text fills the column and stays in it: ${JSON.stringify(text)}`);
});

test("ffmpeg reads each cue of the SRT and WebVTT, and finds no markup in any format", async (t) => {
  const folder = await exported(t, [
    { offsetMs: 1500, message: MARKUP },
    { offsetMs: 3_661_000, message: "日本語 🎉" },
  ]);
  for (const file of ["chat.srt", "chat.vtt"]) {
    // As ASS, whatever ffmpeg took for markup has a backslash.
    const { stdout, warnings } = await ffmpeg(folder, `-i ${file} -f ass -`);
    const cues = [...stdout.toString().matchAll(/^Dialogue: 0,(.*?),(.*?),Default,,0,0,0,,(.*)$/gm)];
    assert.equal(warnings, "");
    assert.equal(cues.length, 2, file);
    assert.match(cues[0][3], /^@viewer1: ｛＼an8[^\\]*font color=red[^\\]*00:00:09,000 &lt;$/);
    assert.deepEqual(cues[1].slice(1), ["1:01:01.00", "1:01:06.00", "@viewer2: 日本語 🎉"]);
  }
  const column = await burn(folder, "chat.ass", 2);
  assert.ok(column(near(WHITE)).count > 500);
  assert.ok(column(isDrawn).top > 800 && column(isDrawn).left >= 1400, "the text is neither moved nor enlarged");
  assert.equal(column(near(0xff00ff)).count, 0);
});
