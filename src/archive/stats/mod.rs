//! Who wrote and who paid, in any set of rooms. Every figure is exact, and memory is bounded: where there are more
//! people than fit, they are counted a share at a time, in several passes over the rooms.

mod block;
mod count;
mod names;
mod people;
mod writers;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use self::{count::Count, names::Name, people::Ranking};
use super::scope::{Scope, Visibility, rank, visible_room};
use crate::{
    model::{ChannelId, Coverage, Cursor, Error, VideoId},
    store::{Entry, Filter, Store, Stretch},
};

/// Each count may hold some 25 MB.
static COUNTS: Semaphore = Semaphore::const_new(2);

pub struct StatsRequest {
    pub videos: Vec<VideoId>,
    /// Only for a caller with a token.
    pub channels: Vec<ChannelId>,
    pub visibility: Visibility,
    pub filter: Filter,
    /// Of each ranking.
    pub limit: usize,
    /// Ranks supporters by what they paid in it.
    pub currency: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    pub rooms: u64,
    /// How many of the rooms are not known to be whole.
    pub partial_rooms: u64,
    /// Rooms that may be of these channels, and are not counted because their records are damaged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub damaged_rooms: Vec<String>,
    /// Without gaps, and without those that replace an earlier one.
    pub messages: u64,
    /// The places where messages may be missing, whatever the filters on their content.
    pub gaps: u64,
    /// Distinct.
    pub authors: u64,
    /// The authors who made a payment.
    pub supporters: u64,
    pub payments: u64,
    /// Millionths, by ISO 4217 code.
    pub paid: BTreeMap<String, u64>,
    pub top_authors: Vec<TopAuthor>,
    pub top_supporters: Vec<TopSupporter>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopAuthor {
    pub author_id: Option<String>,
    /// Their latest name.
    pub author: String,
    pub messages: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopSupporter {
    pub author_id: Option<String>,
    /// Their latest name.
    pub author: String,
    pub payments: u64,
    /// Millionths, by ISO 4217 code. YouTube gives no price for memberships and Jewels.
    pub paid: BTreeMap<String, u64>,
}

pub async fn stats(store: &Store, request: StatsRequest) -> Result<Stats, Error> {
    stats_within(store, request, people::CAPACITY).await
}

/// `capacity` is how many people one pass may hold.
async fn stats_within(store: &Store, request: StatsRequest, capacity: usize) -> Result<Stats, Error> {
    let _permit = COUNTS.acquire().await;
    let rooms = rooms_of(store, &request).await?;
    let damaged_rooms = if request.channels.is_empty() { Vec::new() } else { store.damaged_rooms().await? };
    let mut stretches = Vec::new();
    for (entry, head, _) in &rooms {
        // Every pass ends at the same message, whatever is stored meanwhile.
        let cursors = store.narrow(entry.video, 1..=*head, &request.filter).await?;
        stretches.push(Stretch { video: entry.video, cursors });
    }

    let mut ranking = Ranking::new(request.limit, request.currency);
    let count = Count::of(store, &stretches, request.filter, capacity, &mut ranking).await?;
    let names = names::of(store, &count.blocks, ranking.people()).await?;
    // Someone can be erased between the count and the reading of names.
    let top_authors = ranking.top_authors.iter().filter_map(|writer| {
        let Name { id, name } = names.get(&writer.key)?.clone();
        Some(TopAuthor { author_id: id, author: name, messages: writer.messages.into() })
    });
    let top_supporters = ranking.top_supporters.iter().filter_map(|(key, _, support)| {
        let Name { id, name } = names.get(key)?.clone();
        let paid = support.paid.iter().map(|(currency, micros)| (currency.to_string(), *micros)).collect();
        Some(TopSupporter { author_id: id, author: name, payments: support.payments.into(), paid })
    });
    Ok(Stats {
        rooms: rooms.len() as u64,
        partial_rooms: rooms.iter().filter(|(_, _, coverage)| *coverage == Coverage::Partial).count() as u64,
        damaged_rooms,
        messages: count.totals.messages,
        gaps: count.totals.gaps,
        authors: ranking.authors,
        supporters: ranking.supporters,
        payments: count.totals.payments,
        paid: count.totals.paid,
        top_authors: top_authors.collect(),
        top_supporters: top_supporters.collect(),
    })
}

/// Each once, oldest first, with its head.
async fn rooms_of(store: &Store, request: &StatsRequest) -> Result<Vec<(Entry, Cursor, Coverage)>, Error> {
    let mut records = Vec::new();
    for video in &request.videos {
        records.push((*video, visible_room(store, *video, request.visibility).await?));
    }
    if !request.channels.is_empty() {
        let scopes: Vec<_> = request.channels.iter().map(|id| Scope { channel: Some(*id) }).collect();
        let is_wanted = |entry: Entry| scopes.iter().any(|scope| scope.has(&entry));
        records.extend(store.rooms().await?.into_iter().filter(|(video, room)| is_wanted(Entry::of(*video, room))));
    }
    records.sort_by_key(|(video, _)| *video);
    records.dedup_by_key(|(video, _)| *video);
    let mut rooms: Vec<_> =
        records.iter().map(|(video, room)| (Entry::of(*video, room), room.head, room.coverage())).collect();
    rooms.sort_by_key(|(entry, ..)| rank(entry));
    Ok(rooms)
}

#[cfg(test)]
mod tests;
