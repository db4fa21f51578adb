//! The form in which a search compares text: without case, width, or the accents of Latin and Greek letters.
//!
//! In other scripts a mark makes another sound, as in カ and ガ, so there it is composed with its letter and kept.

use std::{iter, sync::OnceLock};

use unicode_normalization::{
    UnicodeNormalization,
    char::{compose, is_combining_mark},
};

const CHUNK: usize = 64;
const PAGE: usize = 256;
/// No character past the first two planes has a case or a width.
const PAGES: usize = 0x2_0000 / PAGE;

/// What becomes of one character.
#[derive(Clone, Debug, PartialEq)]
enum Rule {
    Keep,
    Replace(Box<str>),
    /// It may join the character before it.
    Mark(char),
}

pub fn fold(text: &str) -> Vec<u8> {
    let mut folded = Vec::new();
    fold_into(text.as_bytes(), &mut folded);
    folded
}

/// Replaces `out`. Bytes that are not UTF-8 are copied, so that a column of separated strings can be folded at once.
pub fn fold_into(text: &[u8], out: &mut Vec<u8>) {
    out.clear();
    out.reserve(text.len());
    let mut copied = 0;
    for_each_hit(text, may_change, |at| {
        let Some((code, len)) = first_code_point(&text[at..]) else { return };
        let rule = rule_for(code);
        if matches!(rule, Rule::Keep) {
            return;
        }
        out.extend_from_slice(&text[copied..at]);
        copied = at + len;
        match rule {
            Rule::Keep => {}
            Rule::Replace(letter) if letter.len() == 1 => out.push(letter.as_bytes()[0]),
            Rule::Replace(letters) => out.extend_from_slice(letters.as_bytes()),
            Rule::Mark(mark) => add_mark(*mark, out),
        }
    });
    out.extend_from_slice(&text[copied..]);
    out.make_ascii_lowercase();
}

/// Visits each place at which `test` takes the next three bytes. A test without branches runs on vectors.
#[inline(always)]
pub fn for_each_hit(text: &[u8], test: impl Fn(u8, u8, u8) -> bool, mut visit: impl FnMut(usize)) {
    for start in (0..text.len()).step_by(CHUNK) {
        let rest = &text[start..];
        let mut padded;
        let window: &[u8; CHUNK + 2] = match rest.first_chunk() {
            Some(window) => window,
            None => {
                padded = [0; CHUNK + 2];
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        let mut flags = [0; CHUNK];
        for (at, flag) in flags.iter_mut().enumerate() {
            *flag = u8::from(test(window[at], window[at + 1], window[at + 2]));
        }
        if flags.iter().fold(0, |any, flag| any | flag) == 0 {
            continue;
        }
        let bits = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let mut hits = flags.as_chunks().0.iter().rev().fold(0, |all, word| all << 8 | bits(word));
        while hits != 0 && (hits.trailing_zeros() as usize) < rest.len() {
            visit(start + hits.trailing_zeros() as usize);
            hits &= hits - 1;
        }
    }
}

/// Rules out ASCII, small Cyrillic letters, Arabic, Indic, Thai, emoji and most CJK by their first bytes.
#[inline(always)]
fn may_change(first: u8, second: u8, third: u8) -> bool {
    let is_small_cyrillic = (first == 0xD0) & (second >= 0xB0) | (first == 0xD1) & (second < 0xA0);
    let has_case_or_accent = (first.wrapping_sub(0xC2) <= 0xD6 - 0xC2) & !is_small_cyrillic;
    let is_in_mixed_range = (first.wrapping_sub(0xE1) <= 1) | (first == 0xEA) | (first == 0xEF);
    let is_wide_space_or_voicing = (first == 0xE3) & ((third == 0x80) | (third.wrapping_sub(0x99) <= 1));
    has_case_or_accent | is_in_mixed_range | is_wide_space_or_voicing | (first == 0xF0) & (second != 0x9F)
}

/// Of a character of several bytes, with their number.
fn first_code_point(text: &[u8]) -> Option<(usize, usize)> {
    let len = text[0].leading_ones() as usize;
    let mut code = usize::from(text[0] & 0x7F >> len);
    for byte in text.get(1..len)? {
        if !is_continuation(*byte) {
            return None;
        }
        code = code << 6 | usize::from(byte & 0x3F);
    }
    Some((code, len))
}

pub fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// Unicode's tables take ten times as long to ask as these pages, which are filled as they are needed.
fn rule_for(code: usize) -> &'static Rule {
    static RULES: [OnceLock<Box<[Rule; PAGE]>>; PAGES] = [const { OnceLock::new() }; PAGES];
    let first = code - code % PAGE;
    let rule = |place| char::from_u32((first + place) as u32).map_or(Rule::Keep, Rule::of);
    let Some(page) = RULES.get(code / PAGE) else { return &Rule::Keep };
    &page.get_or_init(|| Box::new(std::array::from_fn(rule)))[code % PAGE]
}

impl Rule {
    fn of(original: char) -> Self {
        let character = usual_width(original);
        let is_hangul_vowel_or_final = matches!(character, '\u{1161}'..='\u{11C2}');
        if is_combining_mark(character) || is_hangul_vowel_or_final {
            return Self::Mark(character);
        }
        // By way of the capital, which joins ς with σ and ß with ss.
        let small = without_accents(character).to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
        let folded: String = small.map(without_accents).collect();
        // A ligature stays whole: a probe allows for no other pair of letters in one character.
        let is_ligature = folded.chars().count() > 1 && folded != "ss";
        if is_ligature || folded.chars().eq([original]) { Self::Keep } else { Self::Replace(folded.into()) }
    }
}

fn usual_width(character: char) -> char {
    match character {
        // These two would become a space and a jamo that joins its neighbours.
        '\u{FFE3}' | '\u{FFA0}'..='\u{FFDC}' => character,
        '\u{3000}' | '\u{FF01}'..='\u{FFEE}' => iter::once(character).nfkd().next().unwrap_or(character),
        _ => character,
    }
}

fn without_accents(character: char) -> char {
    if !is_latin_or_greek(character) {
        return character;
    }
    // Unicode does not count a stroke as an accent, but people who type without one do.
    match iter::once(character).nfd().next().unwrap_or(character) {
        'ø' => 'o',
        'ł' => 'l',
        'đ' => 'd',
        'ħ' => 'h',
        'ŧ' => 't',
        letter => letter,
    }
}

fn is_latin_or_greek(character: char) -> bool {
    matches!(character, 'A'..='\u{2AF}' | '\u{370}'..='\u{3FF}' | '\u{1E00}'..='\u{1FFF}') && character.is_alphabetic()
}

fn add_mark(mark: char, out: &mut Vec<u8>) {
    let start = out.iter().rposition(|byte| !is_continuation(*byte)).unwrap_or(0);
    let before = str::from_utf8(&out[start..]).ok().and_then(|last| last.chars().next());
    if matches!(mark, '\u{300}'..='\u{36F}') && before.is_some_and(is_latin_or_greek) {
        return;
    }
    let composed = before.and_then(|before| compose(before, mark));
    if composed.is_some() {
        out.truncate(start);
    }
    out.extend_from_slice(composed.unwrap_or(mark).encode_utf8(&mut [0; 4]).as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_word_fold_alike_wherever_they_lie() {
        let alike = [
            "cafe café CAFÉ cafe\u{301} ｃａｆｅ ＣＡＦＥ\u{301}",
            "lodz Łódź",
            "tiengviet TiếngViệt tie\u{302}\u{301}ngvie\u{323}\u{302}t",
            "istanbul İstanbul ıstanbul",
            "strasse Straße STRAẞE",
            "οδοσ ΟΔΌΣ ὁδός",
            "ガンバレ ｶﾞﾝﾊﾞﾚ カ\u{3099}ンハ\u{3099}レ",
            "йод ЙОД И\u{306}од",
            "각 \u{1100}\u{1161}\u{11A8}",
            "w!? ｗ！？",
        ];
        for (spellings, indent) in alike.iter().flat_map(|spellings| (0..70).map(move |indent| (spellings, indent))) {
            let margin = ".".repeat(indent);
            let expected = format!("{margin}{}", spellings.split(' ').next().unwrap());
            for spelling in spellings.split(' ') {
                assert_eq!(String::from_utf8(fold(&format!("{margin}{spelling}"))).unwrap(), expected);
            }
        }
    }

    #[test]
    fn different_sounds_stay_apart() {
        let pairs = ["カ ガ", "ｶ ｶﾞ", "ハ パ", "か カ", "и й", "и и\u{306}", "е ё", "가 각", "กา ก่า", "कल कुल", "= ≠"];
        for (plain, marked) in pairs.map(|pair| pair.split_once(' ').unwrap()) {
            assert!(memchr::memmem::find(&fold(marked), &fold(plain)).is_none(), "{plain} is in {marked}");
        }
    }

    #[test]
    fn every_character_that_has_another_form_gets_it_in_one_pass() {
        for character in '\u{80}'..'\u{20000}' {
            if let Rule::Replace(letters) = Rule::of(character) {
                assert_eq!(fold(&character.to_string()), letters.as_bytes(), "{character:?}");
                assert_eq!(fold(&letters), letters.as_bytes(), "{character:?} folds twice");
            }
        }
    }
}
