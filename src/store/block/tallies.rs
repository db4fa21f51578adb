//! The column that repeats what a block's payments add up to. Finding them among the other fields would take longer
//! than all the rest of a count.

use crate::{
    model::{MessageType, Tally},
    store::{
        StoreError,
        record::{Parts, tally_of, type_of},
        rows::BINCODE,
    },
};

/// A row, and the fields of its [`Tally`].
type Entry = (usize, bool, bool, Option<(String, u64)>);

/// Adds an entry if the message is a payment or is erased.
pub fn push(column: &mut Vec<u8>, row: usize, parts: &Parts) {
    let has_tally = |message_type: &MessageType| message_type.is_payment() || *message_type == MessageType::Erased;
    let Some(message_type) = type_of(parts.type_code).filter(has_tally) else { return };
    // A field that makes no sense must not keep its block from being sealed.
    let Tally { is_payment, is_replacement, paid } =
        tally_of(message_type, parts.flags.replaces, parts.other_fields).unwrap_or_default();
    let entry: Entry = (row, is_payment, is_replacement, paid);
    bincode::encode_into_std_write(entry, column, BINCODE).expect("a Vec takes every write");
}

pub fn read(mut column: &[u8]) -> Result<Vec<(usize, Tally)>, StoreError> {
    let mut tallies = Vec::new();
    while !column.is_empty() {
        let ((row, is_payment, is_replacement, paid), used): (Entry, _) = bincode::decode_from_slice(column, BINCODE)?;
        tallies.push((row, Tally { is_payment, is_replacement, paid }));
        column = &column[used..];
    }
    Ok(tallies)
}
