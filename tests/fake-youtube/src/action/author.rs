//! The people in a chat.

use serde_json::{Value, json};

use super::runs::{label, thumbnails};
use crate::ids;

/// The writer of an item. The channel id and the avatar follow from the name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Author {
    pub name: String,
    pub channel_id: String,
    roles: Vec<&'static str>,
    member_months: Option<u32>,
}

impl From<&str> for Author {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<&Author> for Author {
    fn from(author: &Author) -> Self {
        author.clone()
    }
}

impl Author {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), channel_id: ids::channel_id(name), roles: Vec::new(), member_months: None }
    }

    pub fn owner(self) -> Self {
        self.role("Owner")
    }

    pub fn moderator(self) -> Self {
        self.role("Moderator")
    }

    pub fn verified(self) -> Self {
        self.role("Verified")
    }

    /// Adds a member's badge; zero months is "New member".
    pub fn member(self, months: u32) -> Self {
        Self { member_months: Some(months), ..self }
    }

    fn role(mut self, role: &'static str) -> Self {
        self.roles.push(role);
        self
    }

    /// A channel's title is its handle without the `@`.
    pub(crate) fn channel_title(&self) -> &str {
        self.name.trim_start_matches('@')
    }

    pub(crate) fn photo(&self) -> Value {
        let base = format!("https://yt4.ggpht.com/ytc/AIdro_{}", ids::opaque(&self.channel_id, 44));
        thumbnails(&base, &[32, 64], "-c-k-c0x00ffffff-no-rj")
    }

    /// Writes the name, the photo and the badges into a renderer.
    pub(super) fn describe(&self, renderer: &mut Value) {
        renderer["authorName"] = json!({"simpleText": self.name});
        renderer["authorPhoto"] = self.photo();
        let roles = self.roles.iter().map(|role| badge(role, "icon", json!({"iconType": role.to_uppercase()})));
        let badges: Vec<Value> = roles.chain(self.member_months.map(member_badge)).collect();
        if !badges.is_empty() {
            renderer["authorBadges"] = badges.into();
        }
    }
}

fn member_badge(months: u32) -> Value {
    let tooltip = match months {
        0 => "New member".into(),
        1 => "Member (1 month)".into(),
        2..12 => format!("Member ({months} months)"),
        12..24 => "Member (1 year)".into(),
        _ => format!("Member ({} years)", months / 12),
    };
    let image = thumbnails(&format!("https://yt3.ggpht.com/{}", ids::opaque(&tooltip, 72)), &[16, 32], "-c-k");
    badge(&tooltip, "customThumbnail", image)
}

fn badge(tooltip: &str, key: &str, image: Value) -> Value {
    json!({"liveChatAuthorBadgeRenderer": {key: image, "tooltip": tooltip, "accessibility": label(tooltip)}})
}
