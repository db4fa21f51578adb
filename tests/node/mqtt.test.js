// Outputs to a real Mosquitto.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, test } from "node:test";

import { mosquitto } from "./peers/mosquitto.js";
import { freePort } from "./peers/programs.js";
import { startServer } from "./server.js";
import { range, temporaryFolder } from "./support.js";
import { pollUntil } from "./wait.js";

async function setUp(t, brokerSettings) {
  const broker = await mosquitto(t, brokerSettings);
  const server = await startServer(t, { flags: "--limit read=off" });
  const video = await server.goLive("testVideo01", "@tester");
  const put = (settings) => server.admin("PUT", "/v1/outputs/home", JSON.stringify({ url: broker.url, ...settings }));
  const listed = async () => (await server.admin("GET", "/v1/outputs")).outputs[0];
  const until = (field, value) => pollUntil(t, async () => (await listed())[field] === value);
  return { broker, server, video, put, listed, until };
}

/** What a new subscriber is told of these topics. The test message comes after all that is retained. */
async function retained(broker, server, prefix = "chatspool") {
  const subscriber = await broker.subscribe("#");
  await server.admin("POST", "/v1/outputs/probe/test");
  const topics = {};
  for (;;) {
    const { topic, payload, isRetained } = await subscriber.next();
    if (topic === "probe/test") break;
    if (isRetained && topic.includes(prefix)) topics[topic.replace(/UC[\w-]{22}/, "ID")] = payload;
  }
  await subscriber.stop();
  return topics;
}

const addProbe = (broker, server) =>
  server.admin("PUT", "/v1/outputs/probe", JSON.stringify({ url: `${broker.url}/probe`, events: ["raid"] }));

describe("mqtt", { concurrency: 2, timeout: 90_000 }, () => {
  test("nothing is lost or reordered while the broker is stopped and started again", async (t) => {
    const { broker, video, put, until } = await setUp(t, "persistence true\nmax_queued_messages 0");
    const first = await broker.subscribe("chatspool/+/events/#", "keeper");
    await put({ events: ["live", "ended", "chat"], targets: ["@tester"] });
    assert.match((await first.next()).topic, /^chatspool\/UC[\w-]{22}\/events\/live$/);
    await first.stop();

    // The last is larger than a packet may be by default, and has what is special in a topic.
    const texts = [...range(1, 599).map(String), `+/#/$ ${"é".repeat(8000)}`];
    for (const start of [0, 200, 400]) {
      await video.say("@ada", ...texts.slice(start, start + 100));
      await broker.stop();
      await until("state", "retrying");
      await video.say("@ada", ...texts.slice(start + 100, start + 200));
      await broker.start();
      await until("state", "ok");
    }
    const second = await broker.subscribe("chatspool/+/events/#", "keeper");
    const cursors = new Map();
    while (cursors.size < texts.length) {
      const { qos, topic, payload } = await second.next(/chat$/);
      const { cursor, message, videoId, event_type } = JSON.parse(payload);
      assert.deepEqual([qos, topic.split("/").length, videoId, event_type], [1, 4, video.id, "chat"]);
      cursors.set(cursor, message);
    }
    assert.deepEqual([...cursors.values()], texts);
  });

  test("the will fires at a crash, and a restart does not make a live channel seem to begin again", async (t) => {
    const { broker, server, video, put } = await setUp(t);
    const subscriber = await broker.subscribe("chatspool/#");
    const next = async (topic) => (await subscriber.next(topic)).payload;
    await put({ targets: ["@tester"] });
    await next(/events\/live$/);
    await video.send("super_chat", { by: "@ada", amount: "$1.00", text: "saved with the next" });
    await next(/superchat$/);

    for (const signal of ["SIGKILL", "SIGTERM"]) {
      await server.restart(signal, async () => assert.equal(await next(/status$/), "offline"));
      assert.equal(await next(/\/live$/), "ON");
      assert.equal(await next(/status$/), "online");
    }
    await video.send("finish");
    const { topic, payload } = await subscriber.next(/\/live$/);
    assert.deepEqual([topic.includes("events"), payload], [false, "OFF"]);
    assert.equal(JSON.parse(await next(/events\/ended$/)).videoId, video.id);
  });

  test("retained topics show a stream that was on already, outlast the broker, and go with the output", async (t) => {
    const { broker, server, video, put, until } = await setUp(t);
    await server.admin("PUT", "/v1/follows/@tester");
    await pollUntil(t, async () => (await server.admin("GET", "/v1/rooms")).rooms[0]?.state === "live");
    await addProbe(broker, server);
    await put({ url: `${broker.url}/home/yt/` });
    const shown = () => retained(broker, server, "home/yt");
    const before = await pollUntil(t, async () => {
      const topics = await shown();
      return topics["home/yt/ID/live"] === "ON" && topics["home/yt/status"] === "online" && topics;
    });
    const { live, videoId, title } = JSON.parse(before["home/yt/ID/state"]);
    assert.deepEqual([live, videoId, title], [true, video.id, `Title of ${video.id}`]);

    await broker.stop("SIGKILL");
    await until("state", "retrying");
    await broker.start();
    await until("state", "ok");
    assert.deepEqual(await shown(), before);
    assert.deepEqual(Object.keys(await retained(broker, server, "home_yt")), [
      "homeassistant/device/home_yt_ID/config",
    ]);

    await server.admin("DELETE", "/v1/outputs/home");
    assert.deepEqual([await shown(), await retained(broker, server, "home_yt")], [{}, {}]);
  });

  test("a wrong password is named as the cause", async (t) => {
    const { broker, server, put, listed, until } = await setUp(t);
    await put({ url: `mqtt://chatspool:wrong@127.0.0.1:${broker.port}` });
    await until("state", "retrying");
    assert.match((await listed()).error.message, /refused the login/);
    await assert.rejects(server.admin("POST", "/v1/outputs/home/test"), /OUTPUT_FAILED.*refused the login/);
  });
});

test("mqtts trusts only the system's certificates, or those of SSL_CERT_FILE", { timeout: 60_000 }, async (t) => {
  const folder = await temporaryFolder(t);
  const key = join(folder, "key.pem");
  const certificate = join(folder, "certificate.pem");
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker";
  const extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
  const flags = [...`${request} ${extensions}`.split(" "), "-keyout", key, "-out", certificate];
  execFileSync("openssl", flags, { stdio: "ignore" });
  const port = await freePort();
  const { broker, server, put } = await setUp(t, `listener ${port} 127.0.0.1\ncertfile ${certificate}\nkeyfile ${key}`);
  await put({ url: broker.url.replace("mqtt:", "mqtts:").replace(/\d+$/, port) });
  await assert.rejects(server.admin("POST", "/v1/outputs/home/test"), /over TLS.*certificate/);

  process.env.SSL_CERT_FILE = certificate;
  t.after(() => delete process.env.SSL_CERT_FILE);
  await server.restart("SIGTERM");
  const subscriber = await broker.subscribe("chatspool/test");
  await server.admin("POST", "/v1/outputs/home/test");
  assert.equal((await subscriber.next()).payload, '{"name":"home"}');
});
