//! SRT and WebVTT: one cue for each message, which players stack.

use std::{collections::VecDeque, fmt::Write};

use super::{
    cue::{Cue, Writer},
    timing::clock,
};

/// A message stays for this long, or until `MOST_AT_ONCE` later ones have come, so that a fast chat does not cover
/// the video.
const LONGEST_MS: u64 = 5000;
const MOST_AT_ONCE: usize = 5;
/// Players drop a cue that ends as it begins.
const SHORTEST_MS: u64 = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Srt,
    Vtt,
}

pub struct Plain {
    dialect: Dialect,
    /// Those whose end is not known yet.
    open: VecDeque<Cue>,
    written: u64,
}

impl Plain {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, open: VecDeque::new(), written: 0 }
    }

    fn write_oldest(&mut self, pushed_out_at: u64, out: &mut String) {
        let Some(cue) = self.open.pop_front() else { return };
        self.written += 1;
        if self.dialect == Dialect::Srt {
            let _ = writeln!(out, "{}", self.written);
        }
        self.write_time(cue.at, out);
        out.push_str(" --> ");
        self.write_time(pushed_out_at.clamp(cue.at + SHORTEST_MS, cue.at + LONGEST_MS), out);
        let label = cue.label.map(|(label, _)| format!("[{label}]")).unwrap_or_default();
        let mut separator = '\n';
        for part in [label, cue.name, cue.text].iter().filter(|part| !part.is_empty()) {
            out.push(separator);
            self.write_text(part, out);
            separator = ' ';
        }
        out.push_str("\n\n");
    }

    fn write_time(&self, millis: u64, out: &mut String) {
        let (hours, minutes, seconds) = clock(millis / 1000);
        let point = if self.dialect == Dialect::Srt { ',' } else { '.' };
        let _ = write!(out, "{hours:02}:{minutes:02}:{seconds:02}{point}{:03}", millis % 1000);
    }

    /// With no `>`, text can be neither a tag nor the `-->` of a cue. SRT has no escapes, so it gets look-alikes.
    fn write_text(&self, text: &str, out: &mut String) {
        for c in text.chars() {
            match (self.dialect, c) {
                (Dialect::Srt, '<') => out.push('‹'),
                (Dialect::Srt, '>') => out.push('›'),
                (Dialect::Vtt, '<') => out.push_str("&lt;"),
                (Dialect::Vtt, '>') => out.push_str("&gt;"),
                (Dialect::Vtt, '&') => out.push_str("&amp;"),
                _ => out.push(c),
            }
        }
    }
}

impl Writer for Plain {
    fn header(&self) -> String {
        if self.dialect == Dialect::Vtt { "WEBVTT\n\n".into() } else { String::new() }
    }

    fn push(&mut self, cue: Cue, out: &mut String) {
        if self.open.len() == MOST_AT_ONCE {
            self.write_oldest(cue.at, out);
        }
        self.open.push_back(cue);
    }

    fn finish(&mut self, out: &mut String) {
        while !self.open.is_empty() {
            self.write_oldest(u64::MAX, out);
        }
    }
}
