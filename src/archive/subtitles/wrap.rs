//! Breaks text into the lines of an ASS column. Players break only at spaces, which Japanese and links do not have.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Widths are in hundredths of the font size. The player chooses the font, so they are those of a wide one.
const SPACE: u32 = 28;
const WIDE: u32 = 82;

pub struct Wrapper {
    width: u32,
    most_lines: usize,
    text: String,
    lines: usize,
    /// Of the last line.
    used: u32,
    is_cut: bool,
}

impl Wrapper {
    pub fn new(width: u32, most_lines: usize) -> Self {
        Self { width, most_lines, text: String::new(), lines: 1, used: 0, is_cut: false }
    }

    /// Adds words after a space, with override tags around them. What has no room left ends in an ellipsis.
    pub fn push(&mut self, opening: &str, words: &str, closing: &str) {
        if words.is_empty() || self.is_cut {
            return;
        }
        let mut letters = Vec::new();
        for (index, word) in words.split(' ').enumerate() {
            letters.clear();
            letters.extend(word.graphemes(true).map(|letter| (letter, width_of(letter))));
            self.make_room(word, &letters);
            if index == 0 {
                self.text.push_str(opening);
            }
            letters.iter().for_each(|(letter, width)| self.push_letter(letter, *width));
        }
        self.text.push_str(closing);
    }

    /// The text and its number of lines.
    pub fn finish(self) -> (String, usize) {
        (self.text, self.lines)
    }

    /// A word moves to the next line if it fits only there. Wide letters may be parted anywhere.
    fn make_room(&mut self, word: &str, letters: &[(&str, u32)]) {
        if self.used == 0 || self.is_cut {
            return;
        }
        let widths = || letters.iter().map(|(_, width)| *width);
        let first = widths().next().unwrap_or(0);
        let whole: u32 = widths().sum();
        let may_part = whole > self.width || word.chars().next().is_some_and(is_wide);
        if self.used + SPACE + if may_part { first } else { whole } > self.width {
            self.break_line();
        } else {
            self.text.push(' ');
            self.used += SPACE;
        }
    }

    fn push_letter(&mut self, letter: &str, width: u32) {
        // No Japanese line begins with these, so one may hang into the room for the ellipsis.
        let hangs = matches!(letter, "、" | "。" | "！" | "？" | "」" | "）") && self.used <= self.width;
        if self.used + width > self.width && !hangs {
            self.break_line();
        }
        if !self.is_cut {
            self.text.push_str(letter);
            self.used += width;
        }
    }

    fn break_line(&mut self) {
        if self.lines < self.most_lines {
            self.text.push_str("\\N");
            self.lines += 1;
            self.used = 0;
        } else if !self.is_cut {
            self.text.push('…');
            self.is_cut = true;
        }
    }
}

fn is_wide(c: char) -> bool {
    c.encode_utf8(&mut [0; 4]).width() > 1
}

fn width_of(letter: &str) -> u32 {
    match letter {
        "i" | "j" | "l" | "I" | "J" | "." | "," | ":" | ";" | "'" | "|" | "\u{a0}" => 27,
        "f" | "r" | "t" | "!" | "-" | "(" | ")" | "[" | "]" | "/" => 35,
        "m" | "M" | "W" | "@" | "%" => 86,
        "w" | "#" | "+" | "=" | "<" | ">" | "~" | "^" | "&" => 72,
        _ if letter.width() > 1 => WIDE,
        _ if letter.starts_with(char::is_uppercase) => 63,
        _ if letter.is_ascii() => 54,
        _ if letter.starts_with(char::is_alphabetic) => 58 * letter.width() as u32,
        // Symbols often come from a font for Japanese, where they are wide.
        _ => 72 * letter.width() as u32,
    }
}
