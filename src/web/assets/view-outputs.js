// Where events are pushed: webhooks, ntfy, Discord and MQTT.

import { rowButton } from "./controls.js";
import { showDialog } from "./dialog.js";
import { h, icon } from "./dom.js";
import { plural } from "./format.js";
import { empty, page, table } from "./layout.js";
import { Notice, sentence } from "./notice.js";
import { EVENTS, FORMATS, outputForm } from "./output-form.js";
import { pill } from "./pill.js";
import { redraw } from "./redraw.js";
import { Secrets } from "./secrets.js";
import { act, toast } from "./toast.js";

/**
 * @typedef {import("./output-form.js").OutputSettings} OutputSettings
 * @typedef {OutputSettings & { name: string, state: string, behind: number, behindIsExact: boolean,
 *   error: import("./api.js").Trouble | null }} Output
 */

const pathOf = (/** @type {string} */ name) => `v1/outputs/${encodeURIComponent(name)}`;

/** @type {import("./shell.js").View} */
export function outputs({ api, signal }) {
  const list = h("div");
  const loading = new Notice(signal);
  const secrets = new Secrets();
  const refresh = loading.watch(5000, () => api.get("v1/outputs"), draw);

  /** @param {{ outputs: Output[] }} answer */
  function draw({ outputs }) {
    redraw(
      list,
      outputs.length
        ? table(
            ["Output", "Sends", "State"],
            outputs.map(row),
            outputs.map(({ name }) => name),
          )
        : empty("send", "No outputs yet", "Add one below to hear when a stream starts, or when someone pays."),
    );
  }

  /**
   * @param {string} name
   * @param {OutputSettings} settings
   */
  async function save(name, settings) {
    const saved = await act("The output was not added.", async () => {
      /** @type {{ outputs: Output[] }} */
      const { outputs } = await api.get("v1/outputs");
      const isTaken = outputs.some((output) => output.name === name);
      const text =
        "An output has this name. It would get these settings, and keep its secret and what it has yet to send.";
      if (isTaken && !(await showDialog(`Replace “${name}”?`, text, ["Replace"], "danger"))) return undefined;
      return api.send("PUT", pathOf(name), settings);
    });
    if (!saved) return false;
    await refresh();
    if (saved.secret) {
      secrets.show(name, saved.secret, {
        title: `The secret of “${name}”`,
        label: "Signing secret",
        advice: "Copy it now, as the list does not show it. Your receiver checks each request’s signature with it.",
      });
    }
    toast(`“${name}” is saved.`, { tone: "fine", action: ["Send a test", () => test(name)] });
    return true;
  }

  /** @param {string} name */
  async function test(name) {
    await act(`The test of “${name}” failed.`, async () => {
      await api.send("POST", `${pathOf(name)}/test`);
      toast(`The test of “${name}” was delivered.`, { tone: "fine" });
    });
    await refresh();
  }

  /** @param {string} name */
  async function remove(name) {
    const text = "What it has not sent yet is dropped, and what only it names is no longer recorded.";
    if (!(await showDialog(`Remove “${name}”?`, text, ["Remove"], "danger"))) return;
    await act(`“${name}” was not removed.`, async () => {
      await api.send("DELETE", pathOf(name));
      secrets.remove(name);
    });
    await refresh();
  }

  /** @param {Output} output */
  function row(output) {
    const { name, url, format, state, behind, behindIsExact, error } = output;
    return [
      h(
        "div",
        "names",
        h("strong", {}, name),
        h("span", "hint", `${url.startsWith("mqtt") ? "MQTT" : FORMATS[format ?? "json"]} · ${url}`),
        error && h("span", "trouble", sentence(error.message)),
      ),
      selection(output),
      h(
        "div",
        "names",
        h("span", {}, pill(state)),
        behind > 0 && h("span", "hint", `${behindIsExact ? "" : "At least "}${plural(behind, "event")} to send`),
      ),
      h(
        "div",
        "actions",
        rowButton("Test", name, () => test(name), icon("send"), "Test"),
        rowButton("Remove", name, () => remove(name), icon("trash")),
      ),
    ];
  }

  const lead = "Pushes streams and messages to a webhook, a phone, Discord or MQTT, in order and across outages.";
  return page("Outputs", lead, loading.element, secrets.element, list, outputForm(save));
}

/** @param {Output} output */
function selection({ events, targets, q, author, roles }) {
  const notes = [
    targets.length ? targets.join(", ") : "All your rooms",
    q.length > 0 && `with ${q.map((text) => `“${text}”`).join(" or ")}`,
    author && `from ${author}`,
    roles.length > 0 && `by role ${roles.join(" or ")}`,
  ];
  const kinds = events.map((event) => EVENTS[event] ?? event).join(", ");
  return h("div", "names long-text", notes.filter(Boolean).join(" · "), h("span", "hint", kinds));
}
