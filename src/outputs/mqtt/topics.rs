//! The topics. Only the admin's prefix, ids and fixed words go into one, and never any text from YouTube.

use std::fmt::Display;

pub const ONLINE: &str = "online";
pub const OFFLINE: &str = "offline";

#[derive(Clone, Copy)]
pub struct Topics<'a>(pub &'a str);

impl Topics<'_> {
    pub fn status(self) -> String {
        format!("{}/status", self.0)
    }

    pub fn test(self) -> String {
        format!("{}/test", self.0)
    }

    pub fn live(self, channel: impl Display) -> String {
        format!("{}/{channel}/live", self.0)
    }

    pub fn state(self, channel: impl Display) -> String {
        format!("{}/{channel}/state", self.0)
    }

    pub fn events(self, channel: impl Display, event: &str) -> String {
        format!("{}/{channel}/events/{event}", self.0)
    }

    pub fn discovery(self, channel: impl Display) -> String {
        format!("homeassistant/device/{}/config", self.device(channel))
    }

    /// It has the prefix, so that two servers can show one channel.
    pub fn device(self, channel: impl Display) -> String {
        format!("{}_{channel}", self.0.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    }
}
