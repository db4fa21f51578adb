"""Runs Home Assistant's core with only MQTT and one automation, and prints each change of state and each action.

Usage: home_assistant.py FOLDER PORT PASSWORD, with the automation in FOLDER/automation.yaml.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

from homeassistant import config_entries, core, loader
from homeassistant.helpers import (
    area_registry,
    category_registry,
    condition,
    device_registry,
    entity,
    entity_registry,
    floor_registry,
    frame,
    issue_registry,
    label_registry,
    restore_state,
    translation,
    trigger,
)
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import load_yaml

REGISTRIES = [
    area_registry,
    category_registry,
    device_registry,
    entity_registry,
    floor_registry,
    issue_registry,
    label_registry,
]


def say(**fields):
    print(json.dumps(fields, default=str), flush=True)


class Complaints(logging.Handler):
    def emit(self, record):
        say(complaint=self.format(record))


@core.callback
def state_changed(event):
    state = event.data["new_state"]
    say(entity=event.data["entity_id"], state=state and state.state, attributes=state and dict(state.attributes))


async def main(folder, port, password):
    logging.getLogger("homeassistant.components").addHandler(Complaints(logging.WARNING))
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    for helper in [loader, entity, frame, translation]:
        helper.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    for helper in [*REGISTRIES, restore_state]:
        await helper.async_load(hass)
    for helper in [condition, trigger]:
        await helper.async_setup(hass)
    await hass.config_entries.async_initialize()
    # MQTT needs these only for its forms. They would open a port, and look at the network.
    hass.config.components.update({"http", "file_upload", "websocket_api"})

    hass.bus.async_listen("state_changed", state_changed)
    for domain, service in [("light", "turn_on"), ("notify", "notify")]:
        hass.services.async_register(domain, service, lambda call: say(action=call.domain, data=dict(call.data)))
    assert await async_setup_component(hass, "automation", {"automation": load_yaml(f"{folder}/automation.yaml")})
    await hass.async_start()

    broker = {"broker": "127.0.0.1", "port": int(port), "username": "chatspool", "password": password}
    flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    flow = await hass.config_entries.flow.async_configure(flow["flow_id"], broker)
    assert flow["result"].state is config_entries.ConfigEntryState.LOADED, flow
    say(ready=True)
    await asyncio.Event().wait()


asyncio.run(main(*sys.argv[1:]))
