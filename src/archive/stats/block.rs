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
        let payments = selection.payments()?;
        let is_payment = |row: usize| payments.binary_search_by_key(&row, |(row, _)| *row).is_ok();

        let mut written = vec![0; identities.len()];
        for &row in selection.rows() {
            let message_type = selection.message_type(row);
            if message_type == MessageType::Gap {
                count.totals.gaps += 1;
            } else if !selection.replaces(row) || is_payment(row) {
                count.totals.messages += 1;
                written[places[row] as usize] += u32::from(is_written(message_type));
            }
        }

        for (row, tally) in payments {
            count.totals.add_tally(&tally);
            let place = places[row] as usize;
            match (identities[place].key, selection.message_type(row)) {
                (None, _) | (_, MessageType::Erased) => {}
                (Some(name), MessageType::Jewels) if !identities[place].has_id() => {
                    written[place] -= 1;
                    count.gifts_by_name.push(name);
                }
                (Some(key), _) => count.payments.push((key, tally)),
            }
        }
        let writers = identities.iter().zip(written).filter(|(_, messages)| *messages > 0);
        count.writers = writers.filter_map(|(identity, messages)| Some((identity.key?, messages))).collect();
        Ok(count)
    }
}
