//! What one block adds to the figures.

use crate::{
    model::{MessageType, Tally},
    store::{
        Figures, StoreError,
        block::{AuthorKey, Selection},
    },
};

#[derive(Debug, Default)]
pub struct BlockCount {
    pub totals: Figures,
    /// With how many messages. Someone may be here more than once.
    pub writers: Vec<(AuthorKey, u32)>,
    pub payments: Vec<(AuthorKey, Tally)>,
    /// Jewels gifts that came with a name and no id. They are in neither list.
    pub gifts_by_name: Vec<AuthorKey>,
}

/// The others are events of the chat. A pin, for one, only quotes its author.
fn is_written(message_type: MessageType) -> bool {
    message_type.is_timed() || message_type == MessageType::Jewels
}

impl BlockCount {
    pub fn of(selection: &Selection) -> Result<Self, StoreError> {
        let mut count = Self::default();
        if selection.rows().is_empty() {
            return Ok(count);
        }
        let identities = selection.identities()?;
        let places = selection.author_places()?;
        let mut tallies = selection.tallies()?.into_iter().peekable();

        let mut written = vec![0; identities.len()];
        let mut chat = 0;
        for &row in selection.rows() {
            if selection.is_plain_chat(row) {
                written[places[row] as usize] += 1;
                chat += 1;
                continue;
            }
            let message_type = selection.message_type(row);
            let tally = tallies.next_if(|(its_row, _)| *its_row == row).map(|(_, tally)| tally);
            if message_type == MessageType::Gap {
                count.totals.gaps += 1;
                continue;
            }
            let is_new = !tally.as_ref().map_or(selection.replaces(row), |tally| tally.is_replacement);
            count.totals.messages += u64::from(is_new);
            let place = places[row] as usize;
            let is_gift_by_name = message_type == MessageType::Jewels && !identities[place].has_id();
            written[place] += u32::from(is_new && is_written(message_type) && !is_gift_by_name);

            let Some(tally) = tally.filter(|tally| tally.is_payment) else { continue };
            count.totals.add_tally(&tally);
            match identities[place].key {
                Some(name) if is_gift_by_name => count.gifts_by_name.push(name),
                Some(key) => count.payments.push((key, tally)),
                None => {}
            }
        }
        count.totals.messages += chat;
        let writers = identities.iter().zip(written).filter(|(_, messages)| *messages > 0);
        count.writers.reserve(identities.len());
        count.writers.extend(writers.filter_map(|(identity, messages)| Some((identity.key?, messages))));
        Ok(count)
    }
}
