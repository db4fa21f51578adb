//! The lenient view of JSON that every parser reads through.
//!
//! One pass notes where each value lies in the input. Nothing is copied or decoded until it is asked for, so a broken
//! string harms only itself, and asking for what is not there gives an absent value instead of an error.
//! `docs/design.md` compares it with libraries, which are either slower or refuse a whole answer for one broken string.

use std::{borrow::Cow, iter, str::FromStr};

use serde::de::IgnoredAny;
use serde_with::{Bytes, de::DeserializeAsWrap};
use xxhash_rust::xxh3::Xxh3;

use super::limit;
use crate::youtube::Unreadable;

const NOT_JSON: Unreadable = Unreadable("not JSON");

/// A flat index of one JSON value: each node is followed by all that it contains.
pub struct Document<'a> {
    input: &'a [u8],
    nodes: Vec<Node>,
}

struct Node {
    key: Span,
    value: Span,
    /// This node and all that it contains.
    size: u32,
}

#[derive(Clone, Copy, Default)]
struct Span(u32, u32);

impl Span {
    fn of(self, input: &[u8]) -> &[u8] {
        &input[self.0 as usize..self.1 as usize]
    }
}

impl<'a> Document<'a> {
    pub fn whole(input: &'a [u8]) -> Result<Self, Unreadable> {
        let document = Self::leading(input)?;
        let rest = &input[document.nodes[0].value.1 as usize..];
        if rest.trim_ascii().is_empty() { Ok(document) } else { Err(NOT_JSON) }
    }

    /// Reads the value that `input` begins with, whatever follows it.
    pub fn leading(input: &'a [u8]) -> Result<Self, Unreadable> {
        if input.len() > limit::INPUT {
            return Err(Unreadable("larger than 16 MiB"));
        }
        let mut scanner =
            Scanner { input, at: 0, index_until: usize::MAX, nodes: Vec::with_capacity(input.len() / 24) };
        match scanner.value(Span::default(), 0) {
            Some(()) => Ok(Self { input, nodes: scanner.nodes }),
            None if scanner.nodes.len() == limit::VALUES => Err(Unreadable("too many JSON values")),
            None => Err(NOT_JSON),
        }
    }

    pub fn root(&self) -> Json<'_> {
        Json { input: self.input, nodes: &self.nodes }
    }
}

struct Scanner<'a> {
    input: &'a [u8],
    at: usize,
    /// The rest of an oversized action is passed over, so that it cannot fill the index at its neighbours' cost.
    index_until: usize,
    nodes: Vec<Node>,
}

impl Scanner<'_> {
    fn value(&mut self, key: Span, depth: usize) -> Option<()> {
        let first = self.peek()?;
        if self.at > self.index_until {
            return self.skip();
        }
        let index = self.nodes.len();
        let start = self.at as u32;
        if index == limit::VALUES {
            return None;
        }
        self.nodes.push(Node { key, value: Span::default(), size: 1 });
        match first {
            b'"' => self.string().map(drop),
            b'{' if depth < limit::DEPTH => self.sequence(b'}', |this| {
                let key = this.string()?;
                this.take(b':')?;
                this.value(key, depth + 1)
            }),
            b'[' if depth < limit::DEPTH && key.of(self.input) == b"actions" => self.actions(depth),
            b'[' if depth < limit::DEPTH => self.sequence(b']', |this| this.value(Span::default(), depth + 1)),
            _ => self.skip(),
        }?;
        self.nodes[index] = Node { key, value: Span(start, self.at as u32), size: (self.nodes.len() - index) as u32 };
        Some(())
    }

    /// Each action has its own allowance, and spends none of a replay wrapper's.
    fn actions(&mut self, depth: usize) -> Option<()> {
        let allowance = self.index_until - self.at;
        self.sequence(b']', |this| {
            this.peek()?;
            this.index_until = this.at + limit::ACTION;
            this.value(Span::default(), depth + 1)
        })?;
        self.index_until = self.at.saturating_add(allowance);
        Some(())
    }

    fn sequence(&mut self, close: u8, mut member: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.at += 1;
        if self.peek()? != close {
            member(self)?;
            while self.take(b',').is_some() {
                member(self)?;
            }
        }
        self.take(close)
    }

    /// Gives what lies between the quotes.
    fn string(&mut self) -> Option<Span> {
        self.take(b'"')?;
        let start = self.at;
        loop {
            self.at += memchr::memchr2(b'"', b'\\', self.input.get(self.at..)?)? + 1;
            if self.input[self.at - 1] == b'"' {
                return Some(Span(start as u32, self.at as u32 - 1));
            }
            self.at += 1;
        }
    }

    /// Passes over one value of any depth, without recursion.
    fn skip(&mut self) -> Option<()> {
        let mut values = serde_json::Deserializer::from_slice(&self.input[self.at..]).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        self.at += values.byte_offset();
        Some(())
    }

    fn take(&mut self, expected: u8) -> Option<()> {
        (self.peek()? == expected).then(|| self.at += 1)
    }

    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.input.get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }
}

/// A value in a document, or the absence of one (the default).
#[derive(Clone, Copy, Default)]
pub struct Json<'a> {
    input: &'a [u8],
    /// Its own node first.
    nodes: &'a [Node],
}

impl<'a> Json<'a> {
    /// Follows keys joined by dots. In a list, a key is looked up in the first element that has it.
    pub fn at(self, path: &str) -> Self {
        let mut keys = path.as_bytes().split(|&byte| byte == b'.');
        keys.try_fold(self, Self::member).unwrap_or_default()
    }

    fn member(self, key: &[u8]) -> Option<Self> {
        let own = |object: Self| object.children().find(|child| child.key() == key);
        own(self).or_else(|| self.items().find_map(own))
    }

    /// Every value under `key`, at any depth.
    pub fn find(self, key: &str) -> impl Iterator<Item = Self> {
        (1..self.nodes.len()).map(move |index| self.node(index)).filter(move |value| value.key() == key.as_bytes())
    }

    /// The member whose key names a type, as in `{"trackingParams":…,"someRenderer":{…}}`.
    pub fn typed(self) -> Self {
        const ENDINGS: [&[u8]; 4] = [b"Renderer", b"Action", b"Command", b"ViewModel"];
        let mut others = self.members().filter(|member| !member.is_tracking());
        let named = self.members().find(|member| ENDINGS.iter().any(|ending| member.key().ends_with(ending)));
        named.or_else(|| others.next()).unwrap_or_default()
    }

    pub fn members(self) -> impl Iterator<Item = Self> {
        if self.is_object() { self } else { Self::default() }.children()
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        if self.raw().starts_with(b"[") { self } else { Self::default() }.children()
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let mut index = 1;
        iter::from_fn(move || {
            let child = (index < self.nodes.len()).then(|| self.node(index))?;
            index += child.nodes.len();
            Some(child)
        })
    }

    fn node(self, index: usize) -> Self {
        Self { input: self.input, nodes: &self.nodes[index..][..self.nodes[index].size as usize] }
    }

    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    pub fn exists(self) -> bool {
        !matches!(self.raw(), b"" | b"null")
    }

    pub fn is_object(self) -> bool {
        self.raw().starts_with(b"{")
    }

    pub fn is_true(self) -> bool {
        self.word() == b"true"
    }

    pub fn is(self, word: &str) -> bool {
        self.word() == word.as_bytes()
    }

    pub fn is_tracking(self) -> bool {
        matches!(self.key(), b"trackingParams" | b"clickTrackingParams")
    }

    /// The key that this value is under.
    pub fn key(self) -> &'a [u8] {
        self.nodes.first().map_or(b"", |node| node.key.of(self.input))
    }

    pub fn raw(self) -> &'a [u8] {
        self.nodes.first().map_or(b"", |node| node.value.of(self.input))
    }

    /// The value without its quotes, as YouTube writes numbers both ways.
    pub fn word(self) -> &'a [u8] {
        match self.raw() {
            [b'"', word @ .., b'"'] | word => word,
        }
    }

    /// A file that has been through a data frame has `2.0` for 2.
    pub fn number<T: FromStr>(self) -> Option<T> {
        let word = self.word();
        str::from_utf8(word.strip_suffix(b".0").unwrap_or(word)).ok()?.parse().ok()
    }

    /// A string that is not empty.
    pub fn str(self) -> Option<Cow<'a, str>> {
        let [b'"', inner @ .., b'"'] = self.raw() else { return None };
        if memchr::memchr(b'\\', inner).is_none() {
            return (!inner.is_empty()).then(|| lossy(inner));
        }
        // Read as bytes, a lone surrogate is no error.
        let unescaped = serde_json::from_slice::<DeserializeAsWrap<Vec<u8>, Bytes>>(self.raw());
        Some(unescaped.map_or_else(|_| lossy(inner), |bytes| lossy(&bytes.into_inner()).into_owned().into()))
    }

    /// A string that is not empty, and at most `limit` bytes long.
    pub fn string(self, limit: usize) -> Option<String> {
        self.str().filter(|text| text.len() <= limit).map(Cow::into_owned)
    }

    pub fn id(self) -> Option<String> {
        self.string(limit::ID)
    }

    /// A hash of the key and value that leaves out layout and tracking parameters, which differ from answer to answer.
    pub fn fingerprint(self) -> u64 {
        let mut hash = Xxh3::new();
        for value in (0..self.nodes.len()).map(|index| self.node(index)).filter(|value| !value.is_tracking()) {
            let is_indexed = value.nodes.len() > 1 && value.raw().len() <= limit::ACTION;
            hash.update(value.key());
            hash.update(if is_indexed { b"{" } else { value.raw() });
        }
        hash.digest()
    }
}

/// Spares valid text the bytewise pass of `from_utf8_lossy`.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_of_another_type_reads_as_absent() {
        let document =
            Document::whole(br#" {"a":[7,{"b":"1"},{"c":{"d":2.0}}], "e":null, "f":1e999, "g":""} "#).unwrap();
        let root = document.root();
        assert_eq!((root.at("a.b").number(), root.at("a.c.d").number()), (Some(1), Some(2)));
        assert_eq!((root.at("a").str(), root.at("g").str(), root.at("f").number::<u64>()), (None, None, None));
        assert!(!root.at("e").exists() && !root.at("a.b.c").exists() && !root.at("d").exists());
        assert_eq!((root.items().count(), root.at("a").members().count(), root.find("d").count()), (0, 0, 1));
    }

    #[test]
    fn broken_strings_keep_what_can_be_read() {
        for (json, text) in [
            (&br#""a\"\\\n\u00e9\ud83d\ude00""#[..], "a\"\\\né😀"),
            (b"\"a\xffb\"", "a\u{fffd}b"),
            (br#""a\ud83db""#, "a\u{fffd}\u{fffd}\u{fffd}b"),
            (br#""a\qb""#, r"a\qb"),
        ] {
            assert_eq!(Document::whole(json).unwrap().root().str().unwrap(), text);
        }
    }

    #[test]
    fn what_is_not_one_json_value_is_refused() {
        for input in ["", "{", "[1,]", "[1 2]", r#"{"a"}"#, r#"{"a":}"#, r#"{a:1}"#, "{} {}", "nul", r#""a\"#, "<html>"]
        {
            assert_eq!(Document::whole(input.as_bytes()).err(), Some(NOT_JSON), "{input}");
        }
    }

    #[test]
    fn the_index_is_bounded() {
        let crowded = format!("[{}0]", "0,".repeat(limit::VALUES));
        assert_eq!(Document::whole(crowded.as_bytes()).err(), Some(Unreadable("too many JSON values")));
        assert_eq!(Document::whole(&vec![b' '; limit::INPUT + 1]).err(), Some(Unreadable("larger than 16 MiB")));
    }
}
