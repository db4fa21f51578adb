//! Sealed blocks. Their checksums are verified before this reader sees them, but it must not depend on that.

#![no_main]

use std::sync::LazyLock;

use chatspool::store::{
    Filter, Record,
    block::{self, Block, Reader},
};

static FILTERS: LazyLock<[Filter; 3]> = LazyLock::new(|| {
    let mut timed = Filter::new(None, Some("e")).unwrap();
    timed.since = Some(Default::default());
    [timed, Filter::new(Some("ann"), None).unwrap(), Filter::new(Some("UCaaaaaaaaaaaaaaaaaaaaaA"), Some("")).unwrap()]
});

fn records(block: &Block) -> Vec<Vec<u8>> {
    let mut records = vec![Vec::new(); block.rows()];
    for (row, record) in records.iter_mut().enumerate() {
        block.write_record(row, record);
    }
    records
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(reader) = Reader::open(input) else { return };
    for filter in &*FILTERS {
        let rows = reader.select(0..usize::MAX, filter).unwrap_or_default();
        assert!(rows.is_sorted() && rows.iter().all(|row| *row < reader.rows()));
    }
    let Ok(decoded) = reader.decode() else { return };

    // Whatever reads as messages must read as the same ones from a block that is made of it.
    let messages = |records: &[Vec<u8>]| {
        let message = |record: &Vec<u8>| Some(format!("{:?}", Record::read(record).ok()?.message().ok()?));
        records.iter().map(message).collect::<Option<Vec<_>>>()
    };
    let first = records(&decoded);
    let Some(expected) = messages(&first) else { return };
    let again = block::encode(first.iter().map(Vec::as_slice)).unwrap();
    assert_eq!(messages(&records(&Reader::open(&again[..]).unwrap().decode().unwrap())), Some(expected));
});
