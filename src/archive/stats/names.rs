//! From people to their names, and back. Counting leaves names out, since they would take most of its memory.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};

use crate::store::{
    Store, StoreError, Stretch, Summary,
    block::{AuthorKey, Selection, Spellings},
};

#[derive(Clone, Debug)]
pub struct Name {
    pub id: Option<String>,
    pub name: String,
}

/// Each person is given with the number of a block that has their name.
pub async fn of(
    store: &Store,
    blocks: &[Stretch],
    people: Vec<(AuthorKey, u32)>,
) -> Result<HashMap<AuthorKey, Name>, StoreError> {
    let mut by_block: BTreeMap<u32, HashSet<AuthorKey>> = BTreeMap::new();
    for (key, block) in people {
        by_block.entry(block).or_default().insert(key);
    }
    let mut names = HashMap::default();
    while let Some((block, wanted)) = by_block.pop_first() {
        let store = &store.followed_by(by_block.keys().map(|next| &blocks[*next as usize]));
        let pick = move |authors: &Spellings, place: usize| {
            let key = authors.identities[place].key.filter(|key| wanted.contains(key))?;
            Some((key, Name { id: authors.id(place), name: String::from_utf8_lossy(authors.name(place)).into() }))
        };
        search(store, &blocks[block as usize], &Arc::new(pick), |(key, name), _| {
            names.insert(key, name);
        })
        .await?;
    }
    Ok(names)
}

/// For each of these names, who last had it among those who have an id, and the last block in which they had it.
pub async fn owners(
    store: &Store,
    stretches: &[Stretch],
    names: HashSet<AuthorKey>,
) -> Result<HashMap<AuthorKey, (AuthorKey, Stretch)>, StoreError> {
    let mut owners = HashMap::default();
    if names.is_empty() {
        return Ok(owners);
    }
    let pick = Arc::new(move |authors: &Spellings, place: usize| {
        let key = Some(authors.identities[place]).filter(|identity| identity.has_id())?.key?;
        Some((*names.get(&AuthorKey::of_name(authors.name(place)))?, key))
    });
    for (place, stretch) in stretches.iter().enumerate() {
        let store = &store.followed_by(&stretches[place + 1..]);
        search(store, stretch, &pick, |(name, key), block| {
            owners.insert(name, (key, block.clone()));
        })
        .await?;
    }
    Ok(owners)
}

/// Hands over what `pick` makes of each block's authors, oldest first.
async fn search<T: Send + 'static>(
    store: &Store,
    stretch: &Stretch,
    pick: &Arc<impl Fn(&Spellings, usize) -> Option<T> + Send + Sync + 'static>,
    mut take: impl FnMut(T, &Stretch),
) -> Result<(), StoreError> {
    let mut unread = stretch.cursors.clone();
    while !unread.is_empty() {
        let pick = pick.clone();
        let pick_all = move |selection: &Selection| {
            let authors = selection.spellings()?;
            Ok((0..authors.identities.len()).filter_map(|place| pick(&authors, place)).collect::<Vec<_>>())
        };
        let read = store.summarize(stretch.video, unread, Arc::default(), pick_all).await?;
        unread = read.rest;
        for Summary { cursors, value } in read.blocks {
            let block = Stretch { video: stretch.video, cursors };
            value.into_iter().flatten().for_each(|picked| take(picked, &block));
        }
    }
    Ok(())
}
