//! A table's key as the columns of a row.

use redb::Value;
use tokio_postgres::{Row, types::ToSql};

use crate::store::{
    StoreError,
    tables::table::{CatalogKey, LingeringKey, PieceKey, RoomKey, Shape, VideoKey},
};

/// It sorts as the key does. What its table has no column for is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// A video, or a kind of row.
    pub owner: String,
    pub number: i64,
    pub piece: i64,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Owner,
    Number,
    Piece,
    Name,
}

impl Part {
    /// In the order of the table's columns.
    pub fn all_of(shape: Shape) -> &'static [Self] {
        match shape {
            Shape::Single => &[],
            Shape::Video => &[Self::Owner],
            Shape::Room => &[Self::Owner, Self::Number],
            Shape::Piece => &[Self::Owner, Self::Number, Self::Piece],
            Shape::Catalog => &[Self::Owner, Self::Name],
            Shape::Lingering => &[Self::Owner, Self::Number, Self::Name],
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Owner | Self::Name)
    }

    /// As the statements that take arrays of keys call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Owner => "owner",
            Self::Number => "number",
            Self::Piece => "piece",
            Self::Name => "name",
        }
    }
}

impl Key {
    pub fn decode(shape: Shape, bytes: &[u8]) -> Self {
        match shape {
            Shape::Single => Self::default(),
            Shape::Video => Self::of_room(VideoKey::from_bytes(bytes), 0),
            Shape::Room => {
                let (video, number) = RoomKey::from_bytes(bytes);
                Self::of_room(video, number)
            }
            Shape::Piece => Self::of_piece(PieceKey::from_bytes(bytes)),
            Shape::Catalog => {
                let (kind, name) = CatalogKey::from_bytes(bytes);
                Self::of_row(kind, name)
            }
            Shape::Lingering => {
                let (video, code, id) = LingeringKey::from_bytes(bytes);
                Self::of_message(video, code, id)
            }
        }
    }

    /// Only the bound of a range is ever too large for `bigint`.
    pub fn of_room(video: VideoKey, number: u64) -> Self {
        let owner = String::from_utf8_lossy(&video).into_owned();
        Self { owner, number: number.try_into().unwrap_or(i64::MAX), ..Self::default() }
    }

    pub fn of_piece((video, last, piece): PieceKey) -> Self {
        Self { piece: piece.into(), ..Self::of_room(video, last) }
    }

    pub fn of_row(kind: &str, name: &str) -> Self {
        Self { owner: escape(kind), name: escape(name), ..Self::default() }
    }

    pub fn of_message(video: VideoKey, type_code: u8, id: &str) -> Self {
        Self { name: escape(id), ..Self::of_room(video, type_code.into()) }
    }

    pub fn encode(&self, shape: Shape) -> Result<Vec<u8>, StoreError> {
        let video = || VideoKey::try_from(self.owner.as_bytes()).map_err(|_| StoreError::damaged("a bad video id"));
        Ok(match shape {
            Shape::Single => Vec::new(),
            Shape::Video => encode::<VideoKey>(&video()?),
            Shape::Room => encode::<RoomKey>(&(video()?, self.number as u64)),
            Shape::Piece => encode::<PieceKey>(&(video()?, self.number as u64, self.piece as u16)),
            Shape::Catalog => encode::<CatalogKey>(&(&unescape(&self.owner), &unescape(&self.name))),
            Shape::Lingering => encode::<LingeringKey>(&(video()?, self.number as u8, &unescape(&self.name))),
        })
    }

    /// From the row's first columns.
    pub fn read(shape: Shape, row: &Row) -> Result<Self, StoreError> {
        let mut key = Self::default();
        for (column, part) in Part::all_of(shape).iter().enumerate() {
            match part {
                Part::Owner => key.owner = row.try_get(column)?,
                Part::Number => key.number = row.try_get(column)?,
                Part::Piece => key.piece = row.try_get(column)?,
                Part::Name => key.name = row.try_get(column)?,
            }
        }
        Ok(key)
    }

    pub fn part(&self, part: Part) -> &(dyn ToSql + Sync) {
        match part {
            Part::Owner => &self.owner,
            Part::Number => &self.number,
            Part::Piece => &self.piece,
            Part::Name => &self.name,
        }
    }
}

/// Keys as one array for each part.
#[derive(Default)]
pub struct KeyArrays<'a> {
    pub owners: Vec<&'a str>,
    pub numbers: Vec<i64>,
    pub pieces: Vec<i64>,
    pub names: Vec<&'a str>,
}

impl KeyArrays<'_> {
    pub fn values(&self) -> [&(dyn ToSql + Sync); 4] {
        [&self.owners, &self.numbers, &self.pieces, &self.names]
    }
}

impl<'a> FromIterator<&'a Key> for KeyArrays<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Key>>(keys: I) -> Self {
        let mut arrays = Self::default();
        for key in keys {
            arrays.owners.push(&key.owner);
            arrays.numbers.push(key.number);
            arrays.pieces.push(key.piece);
            arrays.names.push(&key.name);
        }
        arrays
    }
}

fn encode<K: Value>(key: &K::SelfType<'_>) -> Vec<u8> {
    K::as_bytes(key).as_ref().to_vec()
}

/// `text` cannot hold a zero byte. This keeps the order.
fn escape(text: &str) -> String {
    text.replace('\x01', "\x01\x03").replace('\0', "\x01\x02")
}

fn unescape(text: &str) -> String {
    text.replace("\x01\x02", "\0").replace("\x01\x03", "\x01")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_comes_back_whole_and_keeps_its_order() {
        let names = ["", "\0", "\0\0", "\0\x02", "\x01", "\x01\0", "\x01\x02", "\x01\x03", "\x02", "a", "é"];
        let encoded = names.map(|name| encode::<CatalogKey>(&("kind", name)));
        let keys = encoded.each_ref().map(|bytes| Key::decode(Shape::Catalog, bytes));
        assert!(keys.is_sorted() && keys.iter().all(|key| !key.name.contains('\0')));
        assert_eq!(keys.map(|key| key.encode(Shape::Catalog).unwrap()), encoded);
    }
}
