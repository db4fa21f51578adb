// With HOME_ASSISTANT set to a Python that has the packages homeassistant and paho-mqtt, this also runs the real thing.

import assert from "node:assert/strict";
import { test } from "node:test";

import { mosquitto } from "../peers/mosquitto.js";
import { launch } from "../peers/programs.js";
import { recipe } from "../recipe.js";
import { startServer } from "../server.js";

async function setUp(t) {
  const broker = await mosquitto(t);
  const server = await startServer(t, { flags: "--follow-interval 1s" });
  await (await server.goLive("earlierVid1", "@channel")).send("finish");
  const { channel } = await server.admin("GET", "/v1/channels/@channel");
  const device = channel.toLowerCase().replaceAll(/\W+/g, "_");
  const replacements = { "mqtt://USER:PASSWORD@192.168.1.10:1883": broker.url, my_channel: device };
  return { broker, server, device, page: await recipe(t, "home-assistant", server, replacements) };
}

test("the device that is announced has entities whose topics are published", { timeout: 60_000 }, async (t) => {
  const { broker, server, page } = await setUp(t);
  const discovery = await broker.subscribe("homeassistant/device/+/config");
  await page.run("outputs add");
  const { components } = JSON.parse((await discovery.next()).payload);
  const live = await broker.subscribe(components.live.state_topic);
  const paid = await broker.subscribe(components.event_superchat.state_topic);
  assert.equal((await live.next()).payload, "OFF");

  const video = await server.goLive("testVideo01", "@channel");
  assert.equal((await live.next()).payload, "ON");
  await video.send("super_chat", { by: "@ada", amount: "$5.00", text: "hi" });
  assert.deepEqual([JSON.parse((await paid.next()).payload).event_type], components.event_superchat.event_types);
  await page.run("outputs remove");
  assert.equal((await discovery.next()).payload, "");
  page.done();
});

const skip = !process.env.HOME_ASSISTANT && "HOME_ASSISTANT is not set";

test("Home Assistant finds the channel, and runs each automation once", { timeout: 120_000, skip }, async (t) => {
  const { broker, server, device, page } = await setUp(t);
  await page.save("automation.yaml", "yaml");
  const flags = ["tests/node/peers/home_assistant.py", page.folder, broker.port, broker.password];
  const home = launch(t, process.env.HOME_ASSISTANT, flags);
  const states = {};
  const actions = [];
  async function until(holds) {
    while (!holds()) {
      const { complaint, entity, state, action, data } = JSON.parse(await home.line());
      assert.equal(complaint, undefined);
      if (action) actions.push(data.message ?? action);
      states[entity] = state;
    }
  }
  const live = `binary_sensor.${device}_live`;
  const stream = `sensor.${device}_stream`;
  await home.until(/"ready"/);
  await page.run("outputs add");
  await until(
    () => states[live] === "off" && states[stream] === "offline" && states[`event.${device}_jewels`] === "unknown",
  );

  const video = await server.goLive("testVideo01", "@channel");
  await until(() => states[live] === "on" && states[stream] === "Title of testVideo01" && actions.length === 1);
  const pay = (amount) => video.send("super_chat", { by: "@ada", amount, text: "{{ 1 / 0 }}" });
  await pay("$5.00");
  await until(() => actions.length === 2);
  await server.restart("SIGTERM", async () => {
    await until(() => states[live] === "unavailable");
    await pay("$2.00");
    await pay("$3.00");
  });
  await until(() => actions.length === 4);
  await video.send("finish");
  await until(() => states[live] === "off" && states[`event.${device}_ended`] !== "unknown");
  assert.deepEqual(actions, ["light", "@ada sent $5.00", "@ada sent $2.00", "@ada sent $3.00"]);

  await page.run("outputs remove");
  await until(() => states[live] === null);
});
