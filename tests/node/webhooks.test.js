// Webhooks across crashes and an outage, verified by the reference library of Standard Webhooks.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { PYTHONPATH, freePort } from "./peers/programs.js";
import { startServer } from "./server.js";
import { pollUntil } from "./wait.js";

const VERIFY = `
import json, sys
from standardwebhooks import Webhook, WebhookVerificationError

def holds(delivery):
    try:
        return bool(Webhook(sys.argv[1]).verify(delivery["body"], delivery["headers"]))
    except WebhookVerificationError:
        return False

print(json.dumps([holds(delivery) for delivery in json.load(sys.stdin)]))
`;

function verify(secret, deliveries) {
  const options = { input: JSON.stringify(deliveries), env: { ...process.env, PYTHONPATH } };
  return JSON.parse(execFileSync("python3", ["-c", VERIFY, secret], options));
}

test(
  "across an outage and 50 SIGKILLs, all is signed and nothing is lost, reordered or renamed",
  { timeout: 240_000 },
  async (t) => {
    const { admin, origin, token, restart } = await startServer(t, { rate: 200, flags: "--limit read=off,heavy=off" });
    const deliveries = [];
    const arrivals = new EventEmitter();
    let isAnswering = true;
    const receiver = createServer(async (request, response) => {
      const body = await text(request).catch(() => null);
      if (body === null) return;
      deliveries.push({ headers: request.headers, body });
      if (isAnswering) response.end();
      arrivals.emit("delivery");
    });
    t.after(() => receiver.close().closeAllConnections());
    const port = await freePort();
    receiver.listen(port, "127.0.0.1");

    const settings = {
      url: `http://127.0.0.1:${port}/`,
      events: ["live", "chat", "superchat"],
      targets: ["demoLive001"],
    };
    const { secret, created } = await admin("PUT", "/v1/outputs/hook", JSON.stringify(settings));
    const behind = async () => (await admin("GET", "/v1/outputs")).outputs[0].behind;
    for (let kill = 0; kill < 50; kill++) {
      if (kill === 20) {
        receiver.close().closeAllConnections();
        // Long enough for the commits that wait to be joined into batches.
        await pollUntil(t, async () => (await behind()) > 1500);
        await restart("SIGKILL");
        receiver.listen(port, "127.0.0.1");
        continue;
      }
      for (let count = (kill * 7) % 12; count > 0; count--) await once(arrivals, "delivery");
      // Every other crash comes while the receiver has a delivery that it has not answered.
      isAnswering = kill % 2 === 1;
      if (!isAnswering) await once(arrivals, "delivery");
      await restart("SIGKILL", () => (isAnswering = true));
    }
    await admin("POST", "/v1/outputs/hook/test");
    const { cursor: head } = await admin("GET", "/v1/rooms/demoLive001");
    const messagesOf = (body) => JSON.parse(body).data.messages ?? [];
    await pollUntil(t, () => messagesOf(deliveries.at(-1).body).at(-1)?.cursor > head);
    const received = [...deliveries];

    assert.deepEqual(new Set(verify(secret, received)), new Set([true]));
    assert.deepEqual(verify(secret, [{ ...received[0], body: `${received[0].body} ` }]), [false]);

    const bodies = new Map();
    for (const { headers, body } of received) {
      assert.equal(body, bodies.get(headers["webhook-id"]) ?? body);
      bodies.set(headers["webhook-id"], body);
    }
    const distinct = [...bodies.values()];
    const sent = distinct.flatMap(messagesOf).filter(({ cursor }) => cursor <= head);
    const headers = { authorization: `Bearer ${token}` };
    const exported = await fetch(`${origin}/v1/rooms/demoLive001/export?types=chat,superchat`, { headers });
    const stored = (await exported.text()).trimEnd().split("\n").map(JSON.parse);
    const expected = stored.filter(({ cursor, timestamp }) => cursor <= head && timestamp >= created);
    const brief = ({ cursor, id, message }) => [cursor, id, message];
    assert.deepEqual(sent.map(brief), expected.map(brief));
    assert.equal(distinct.filter((body) => JSON.parse(body).type === "stream.live").length, 1);
    assert.ok(received.length >= distinct.length + 20 && distinct.some((body) => messagesOf(body).length === 100));
    t.diagnostic(
      `${sent.length} messages in ${distinct.length} deliveries, and ${received.length - distinct.length} repeats`,
    );
  },
);
