//! Puts each item of a JSON array on a line of its own, as the text arrives.
//!
//! serde can stream an array too, but it stops at the first bad item, and holds a string of any length in memory.

#[derive(Default)]
pub struct ArraySplitter {
    /// 1 between the items.
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl ArraySplitter {
    /// If the text begins as an array of objects does.
    pub fn for_start(text: &str) -> Option<Self> {
        text.trim_start().strip_prefix('[')?.trim_start().starts_with(['{', ']']).then(Self::default)
    }

    pub fn split(&mut self, text: &str, lines: &mut String) {
        let mut copied = 0;
        for (at, byte) in text.bytes().enumerate() {
            if let Some(replacement) = self.step(byte) {
                lines.push_str(&text[copied..at]);
                lines.push(replacement);
                copied = at + 1;
            }
        }
        lines.push_str(&text[copied..]);
    }

    /// Whether the text so far ends after a whole item, and before the closing bracket.
    pub fn is_between_items(&self) -> bool {
        self.depth == 1
    }

    /// What takes the place of this byte, which is then an ASCII one.
    fn step(&mut self, byte: u8) -> Option<char> {
        let was_escaped = std::mem::take(&mut self.is_escaped);
        match byte {
            // No string holds a line break, so a lost quote costs one item.
            b'\n' | b'\r' => {
                self.is_in_string = false;
                return Some(' ');
            }
            _ if was_escaped => {}
            b'"' => self.is_in_string = !self.is_in_string,
            _ if self.is_in_string => self.is_escaped = byte == b'\\',
            b'[' if self.depth == 0 => {
                self.depth = 1;
                return Some(' ');
            }
            b']' if self.depth == 1 => {
                self.depth = 0;
                return Some('\n');
            }
            b',' if self.depth == 1 => return Some('\n'),
            b'[' | b'{' => self.depth += 1,
            b']' | b'}' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn each_item_gets_a_line_wherever_the_text_is_cut() {
        let items = json!([{"a": "],\"{é\\"}, {"b": [1, {"c": []}, 2]}, {}]);
        for text in [format!("{items}"), format!("\n{items:#}\n").replace('\n', "\r\n")] {
            for (cut, _) in text.char_indices() {
                let mut splitter = ArraySplitter::for_start(&text).unwrap();
                let mut lines = String::new();
                splitter.split(&text[..cut], &mut lines);
                splitter.split(&text[cut..], &mut lines);
                let read: Value =
                    lines.trim().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
                assert_eq!(read, items, "{cut}");
            }
        }
    }
}
