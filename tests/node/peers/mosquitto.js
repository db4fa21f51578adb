import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { userInfo } from "node:os";
import { join } from "node:path";

import { temporaryFolder } from "../support.js";
import { findProgram, freePort, launch } from "./programs.js";

const PASSWORD = "p@ss/word#1";

/** A broker that wants a login. `settings` are further lines of its configuration. */
export async function mosquitto(t, settings = "") {
  const brokers = [];
  t.after(() => Promise.all(brokers.map((broker) => broker.stop("SIGKILL"))));
  const folder = await temporaryFolder(t);
  const port = await freePort();
  const passwords = join(folder, "passwords");
  execFileSync("mosquitto_passwd", ["-c", "-b", passwords, "chatspool", PASSWORD]);
  const config = join(folder, "mosquitto.conf");
  const lines = [`user ${userInfo().username}`, `password_file ${passwords}`, `persistence_location ${folder}/`];
  await writeFile(config, [...lines, `listener ${port} 127.0.0.1`, settings, ""].join("\n"));

  async function start() {
    brokers.push(launch(t, findProgram("mosquitto"), ["-c", config], "stderr"));
    await brokers.at(-1).until(/ running/);
  }
  await start();

  return {
    port,
    password: PASSWORD,
    url: `mqtt://chatspool:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`,
    start,
    stop: (signal) => brokers.at(-1).stop(signal),

    /** Subscribes at QoS 1. With a `session`, the broker keeps what comes while the subscriber is away. */
    async subscribe(topic, session) {
      const login = ["-h", "127.0.0.1", "-p", port, "-u", "chatspool", "-P", PASSWORD];
      const format = ["-d", "-F", "> %q %r %t %p"];
      const persistence = session ? ["-c", "-i", session] : [];
      const flags = [...login, ...format, ...persistence, "-q", "1", "-t", topic];
      const subscriber = launch(t, "stdbuf", ["-oL", "mosquitto_sub", ...flags]);
      await subscriber.until(/received CONNACK/);
      if (!session) await subscriber.until(/^Subscribed/);
      async function next(wanted = /./) {
        for (;;) {
          const [, qos, retained, topic, payload] = /^> (\d) (\d) (\S+) ?(.*)$/s.exec(await subscriber.until(/^> /));
          if (wanted.test(topic)) return { qos: Number(qos), isRetained: retained === "1", topic, payload };
        }
      }
      return { next, stop: subscriber.stop };
    },
  };
}
