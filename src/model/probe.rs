//! Rules out most text that lacks a phrase, in a fraction of the time that folding the text would take.

use memchr::memmem;

use super::fold::{for_each_hit, is_continuation};

/// A part of a folded phrase that can be found in text that is not folded.
#[derive(Debug)]
pub enum Probe {
    /// Characters that have no other spelling.
    Exact(Box<str>),
    /// In either case, or as any character that might fold to them.
    Ascii([u8; 3]),
}

impl Probe {
    pub fn of(folded: &[u8]) -> Option<Self> {
        let runs = str::from_utf8(folded).ok()?.split(|character| !has_one_spelling(character));
        let longest = runs.filter(|run| !run.is_empty()).max_by_key(|run| run.len());
        longest.map(|run| Self::Exact(run.into())).or_else(|| rarest_ascii(folded).map(Self::Ascii))
    }

    /// Adds each place at which it may be.
    pub fn find_all(&self, text: &[u8], hits: &mut Vec<usize>) {
        match *self {
            Self::Exact(ref run) => hits.extend(memmem::find_iter(text, run.as_bytes())),
            Self::Ascii([first, second, third]) => {
                let may_match = |before: u8, middle: u8, after: u8| {
                    ((without_case(before) == first) | is_continuation(before))
                        & ((without_case(middle) == second) | may_fold_to_ascii(middle))
                        & ((without_case(after) == third) | !after.is_ascii())
                };
                for_each_hit(text, may_match, |at| hits.push(at));
            }
        }
    }
}

/// Hebrew, Arabic, Indic scripts, Thai, Han, emoji, and hiragana with no mark.
fn has_one_spelling(character: char) -> bool {
    match character {
        '\u{5D0}'..='\u{FFF}' | '\u{4E00}'..='\u{9FFF}' | '\u{1F000}'..='\u{1FFFF}' => true,
        'ぁ'..='ゖ' => unicode_normalization::is_nfd(character.encode_utf8(&mut [0; 4])),
        _ => false,
    }
}

/// By the letters of English.
fn rarest_ascii(folded: &[u8]) -> Option<[u8; 3]> {
    const COMMONEST_FIRST: &[u8] = b" etaoinsrhldcumfpgwyb";
    let rarity = |byte: &u8| COMMONEST_FIRST.iter().take_while(|common| *common != byte).count();
    // ß holds two letters, and a wide space starts with the same byte as kana.
    let suits = |bytes: &&[u8; 3]| bytes.is_ascii() && !bytes.starts_with(b"ss") && bytes[1] != b' ';
    let rarest = folded.array_windows().filter(suits).max_by_key(|bytes| bytes.iter().map(rarity).sum::<usize>());
    rarest.map(|bytes| bytes.map(without_case))
}

/// It also joins some signs with others, which costs only a false hit.
fn without_case(byte: u8) -> u8 {
    byte | 0x20
}

/// By a character's first byte.
#[inline(always)]
fn may_fold_to_ascii(byte: u8) -> bool {
    (byte.wrapping_sub(0xC3) <= 0xCD - 0xC3) | (byte.wrapping_sub(0xE1) <= 1) | (byte == 0xEF)
}

#[cfg(test)]
mod tests {
    use unicode_normalization::UnicodeNormalization;

    use super::*;
    use crate::model::fold::fold;

    #[test]
    fn no_spelling_of_any_character_escapes_its_probe() {
        for character in '\u{80}'..'\u{20000}' {
            let composed = character.to_string();
            for spelling in [composed.nfd().collect(), composed] {
                let text = format!("q{spelling}z");
                let Some(probe) = Probe::of(&fold(&text)) else { continue };
                let mut hits = Vec::new();
                probe.find_all(text.as_bytes(), &mut hits);
                assert!(!hits.is_empty(), "{text:?}");
            }
        }
    }
}
