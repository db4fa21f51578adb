//! Things to search a store for.

use anyhow::{Context, Result};
use reqwest::Method;

use crate::subjects::chatspool::Api;

pub struct Sample {
    pub video: String,
    pub rare_word: String,
    pub author_id: String,
}

impl Sample {
    /// From the thousand messages that follow this cursor.
    pub async fn of(api: &Api, video: &str, after: usize) -> Result<Self> {
        let page = api.json(Method::GET, &format!("/v1/messages?videoId={video}&after={after}&limit=1000")).await?;
        let field = |name| page["messages"].as_array().into_iter().flatten().filter_map(move |row| row[name].as_str());
        Ok(Self {
            video: video.into(),
            rare_word: rare_word(field("message")).context("the chat has no rare word")?.into(),
            author_id: field("authorId").next().context("the chat has no authors")?.into(),
        })
    }
}

/// The longest run of ASCII letters and digits that occurs only once.
fn rare_word<'a>(texts: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let words: Vec<&str> = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric())).collect();
    let is_single = |word: &&str| words.iter().filter(|other| other.eq_ignore_ascii_case(word)).count() == 1;
    words.iter().copied().filter(is_single).max_by_key(|word| word.len())
}
