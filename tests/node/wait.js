// Waiting for what raises no event.

import { setTimeout } from "node:timers/promises";

/** Repeats a check until it passes. The pages' policy forbids the `eval` that Playwright's own polling needs. */
export async function eventually(check) {
  for (const deadline = Date.now() + 20_000; ; await setTimeout(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Asks until the answer is there. The test's timeout ends it. */
export async function pollUntil(t, ask) {
  for (;;) {
    const answer = await ask();
    if (answer) return answer;
    await setTimeout(20, null, { signal: t.signal });
  }
}
