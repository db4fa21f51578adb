// Looks at subtitles and videos through ffmpeg.

import { execFile } from "node:child_process";
import { promisify } from "node:util";

const WIDTH = 1920;
const HEIGHT = 1080;

/** Gives what it wrote to standard output, and its warnings. `words` are split at spaces. */
export async function ffmpeg(folder, words) {
  const options = { cwd: folder, encoding: "buffer", maxBuffer: 64 << 20, timeout: 60_000 };
  const all = `-nostdin -v warning ${words}`.split(" ");
  const { stdout, stderr } = await promisify(execFile)("ffmpeg", all, options);
  return { stdout, warnings: stderr.toString() };
}

/** The first frame of a picture of 1920 × 1080. It gives the number and the bounds of the pixels that pass a test. */
export async function frame(folder, input) {
  const { stdout } = await ffmpeg(folder, `${input} -frames:v 1 -f rawvideo -pix_fmt rgb24 -`);
  if (stdout.length !== WIDTH * HEIGHT * 3) throw new Error(`a frame of ${stdout.length} bytes`);
  return (isWanted) => {
    const found = { count: 0, left: WIDTH, right: -1, top: HEIGHT };
    for (let pixel = 0; pixel < WIDTH * HEIGHT; pixel++) {
      if (!isWanted(stdout[pixel * 3], stdout[pixel * 3 + 1], stdout[pixel * 3 + 2])) continue;
      found.count++;
      found.left = Math.min(found.left, pixel % WIDTH);
      found.right = Math.max(found.right, pixel % WIDTH);
      found.top = Math.min(found.top, Math.floor(pixel / WIDTH));
    }
    return found;
  };
}

export function near(color) {
  const wanted = [color >> 16, (color >> 8) & 255, color & 255];
  return (...pixel) => pixel.every((value, index) => Math.abs(value - wanted[index]) < 24);
}
