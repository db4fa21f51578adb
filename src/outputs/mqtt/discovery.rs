//! The message from which Home Assistant makes a channel's device.

use serde_json::{Value, json};

use super::topics::Topics;
use crate::store::ChannelRow;

/// So that a combo or a poll is one event, and not one for each step. Home Assistant ignores an empty payload.
const WITHOUT_REPLACEMENTS: &str = "{{ '' if value_json.replaces is defined else value }}";

pub fn config(topics: Topics, ChannelRow { id, name, .. }: &ChannelRow, events: &[String]) -> Value {
    let device = topics.device(id);
    let mut components = json!({
        "live": {
            "platform": "binary_sensor",
            "unique_id": format!("{device}_live"),
            "name": "Live",
            "icon": "mdi:broadcast",
            "state_topic": topics.live(id),
        },
        "stream": {
            "platform": "sensor",
            "unique_id": format!("{device}_stream"),
            "name": "Stream",
            "icon": "mdi:youtube",
            "state_topic": topics.state(id),
            "value_template": "{{ (value_json.title or value_json.videoId or 'offline')[:255] }}",
            "json_attributes_topic": topics.state(id),
        },
    });
    for event in events {
        components[format!("event_{event}")] = json!({
            "platform": "event",
            "unique_id": format!("{device}_event_{event}"),
            "name": entity_name(event),
            "state_topic": topics.events(id, event),
            "event_types": [event],
            "value_template": WITHOUT_REPLACEMENTS,
        });
    }
    json!({
        "device": {
            "identifiers": [device],
            "name": name,
            "model": "YouTube channel",
            "configuration_url": format!("https://www.youtube.com/channel/{id}"),
        },
        "origin": { "name": "chatspool", "sw_version": env!("CARGO_PKG_VERSION") },
        "availability_topic": topics.status(),
        "qos": 1,
        "components": components,
    })
}

fn entity_name(event: &str) -> String {
    match event {
        "live" => "Went live".into(),
        "superchat" => "Super Chat".into(),
        _ => event[..1].to_uppercase() + &event[1..].replace('_', " "),
    }
}
