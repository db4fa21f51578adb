//! ASS: a column at the right of the picture, in which the chat scrolls up.
//!
//! Each event is one frame: the whole column from one change to the next, anchored at its foot. The player stacks its
//! lines, so they never overlap, whatever the fonts. Frames and lines are both limited by the second, which keeps a fast
//! chat readable and bounds the file's size by the video's length.

use std::{collections::VecDeque, fmt::Write};

use super::{
    cue::{Cue, Rgb, Writer},
    timing::clock,
    wrap::Wrapper,
};

/// On a picture of 1920 × 1080.
const LEFT: usize = 1420;
const BOTTOM: usize = 1036;
const PADDING: usize = 14;
const FONT_SIZE: usize = 31;
/// In hundredths of the font size, with room for an ellipsis.
const LINE_WIDTH: u32 = ((1920 - LEFT) * 100 / FONT_SIZE - 90) as u32;
const ROWS: usize = BOTTOM / FONT_SIZE;
const MOST_LINES: usize = 12;

/// Eight lines a second leave each in view for about four.
const LINE_MS: u64 = 125;
/// After a lull, this many lines come at once.
const BURST_LINES: u64 = 12;
/// How late a message may be shown before it is left out.
const MOST_DELAY_MS: u64 = 1000;
const MOST_IMPORTANT_DELAY_MS: u64 = 60_000;
const SHORTEST_FRAME_MS: u64 = 500;
const SLIDE_MS: u64 = 150;
/// After so much silence the column is cleared.
const LONGEST_FRAME_MS: u64 = 60_000;
/// How long the column admits to having left something out.
const NOTE_MS: u64 = 3000;

#[derive(Default)]
pub struct Column {
    /// Each message that is in view, as ASS text, and its number of lines. The oldest is first.
    messages: VecDeque<(String, usize)>,
    /// The one that is not written yet, as its end is not known.
    frame: Option<Frame>,
    /// When all lines so far would be shown, at `LINE_MS` each.
    busy_until: u64,
    left_out_at: Option<u64>,
}

#[derive(Clone, Copy)]
struct Frame {
    start: u64,
    new_lines: usize,
}

impl Writer for Column {
    fn header(&self) -> String {
        let style = |name: &str, size: usize, color: &str, border: &str| {
            format!(
                "Style: {name},Arial,{size},{color},{color},&H00000000,&H80000000,0,0,0,0,100,100,0,0,{border},1,{LEFT},0,8,1"
            )
        };
        let lines = [
            "[Script Info]",
            "Title: Live chat",
            "ScriptType: v4.00+",
            "PlayResX: 1920",
            "PlayResY: 1080",
            "WrapStyle: 1",
            "ScaledBorderAndShadow: yes",
            "YCbCr Matrix: None",
            "",
            "[V4+ Styles]",
            "Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, Bold, Italic, \
             Underline, StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, Alignment, MarginL, \
             MarginR, MarginV, Encoding",
            &style("Chat", FONT_SIZE, "&H00FFFFFF", "1,1.6,0"),
            &style("Label", FONT_SIZE, "&H00FFFFFF", "3,1,0"),
            &style("Note", 24, "&H00CCCCCC", "1,1.6,0"),
            &style("Panel", FONT_SIZE, "&H58000000", "1,0,0"),
            "",
            "[Events]",
            "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text",
        ];
        lines.join("\n") + "\n"
    }

    fn push(&mut self, cue: Cue, out: &mut String) {
        let at = cue.at.max(self.busy_until.saturating_sub(BURST_LINES * LINE_MS));
        if at - cue.at > if cue.is_important { MOST_IMPORTANT_DELAY_MS } else { MOST_DELAY_MS } {
            self.left_out_at = Some(at);
            return;
        }
        let (text, lines) = lay_out(&cue);
        self.busy_until = self.busy_until.max(cue.at) + lines as u64 * LINE_MS;
        self.frame_for(at, out).new_lines += lines;
        self.messages.push_back((text, lines));
    }

    fn finish(&mut self, out: &mut String) {
        self.write_frame(u64::MAX, out);
    }
}

impl Column {
    /// The first frame that begins no earlier than `at`.
    fn frame_for(&mut self, at: u64, out: &mut String) -> &mut Frame {
        let start = match self.frame {
            Some(frame) if at <= frame.start => frame.start,
            Some(frame) => {
                let start = at.max(frame.start + SHORTEST_FRAME_MS);
                self.write_frame(start, out);
                start
            }
            None => at,
        };
        self.frame.get_or_insert(Frame { start, new_lines: 0 })
    }

    fn write_frame(&mut self, next_start: u64, out: &mut String) {
        let Some(Frame { start, new_lines }) = self.frame.take() else { return };
        let end = next_start.min(start + LONGEST_FRAME_MS);
        let lines = self.keep_lines(ROWS + new_lines);

        // A dark panel keeps the text readable on any picture.
        write_event_head(0, "Panel", start, end, out);
        let height = (1080 - BOTTOM + lines * FONT_SIZE + PADDING).min(1080);
        let width = 1920 - LEFT + PADDING;
        let _ = writeln!(out, r"{{\pos({},1080)\p1}}m 0 0 l {width} 0 {width} {height} 0 {height}", LEFT - PADDING);

        write_event_head(1, "Chat", start, end, out);
        let below = BOTTOM + new_lines * FONT_SIZE;
        let _ = write!(out, r"{{\move({LEFT},{below},{LEFT},{BOTTOM},0,{SLIDE_MS})\clip(0,0,1920,{})}}", BOTTOM + 4);
        let texts: Vec<_> = self.messages.iter().map(|(text, _)| text.as_str()).collect();
        out.push_str(&texts.join(r"\N"));
        out.push('\n');

        if let Some(until) = self.left_out_at.map(|at| at + NOTE_MS).filter(|until| *until > start) {
            write_event_head(1, "Note", start, end.min(until), out);
            let _ = writeln!(out, r"{{\pos({LEFT},1072)}}Fast chat: some messages are left out");
        }
        if end < next_start {
            self.messages.clear();
        }
    }

    /// Drops the messages that lie wholly above the last `most` lines, and counts the lines that stay.
    fn keep_lines(&mut self, most: usize) -> usize {
        let mut total: usize = self.messages.iter().map(|(_, lines)| lines).sum();
        while let Some((_, lines)) = self.messages.pop_front_if(|(_, lines)| total - *lines > most) {
            total -= lines;
        }
        total
    }
}

fn lay_out(cue: &Cue) -> (String, usize) {
    let mut wrapper = Wrapper::new(LINE_WIDTH, MOST_LINES);
    if let Some((label, color)) = &cue.label {
        let ink = if is_light(*color) { r"\c&H0&" } else { "" };
        let padded = format!("\u{a0}{label}\u{a0}");
        wrapper.push(&format!(r"{{\rLabel\3c{}{ink}}}", tag_color(*color)), &padded, r"{\r}");
    }
    wrapper.push(&format!(r"{{\c{}}}", tag_color(cue.name_color)), &cue.name, r"{\c}");
    wrapper.push("", &cue.text, "");
    wrapper.finish()
}

fn is_light(color: Rgb) -> bool {
    let [_, red, green, blue] = color.to_be_bytes().map(u32::from);
    299 * red + 587 * green + 114 * blue > 140_000
}

/// ASS spells a colour from blue to red.
fn tag_color(color: Rgb) -> String {
    format!("&H{:06X}&", color.swap_bytes() >> 8)
}

fn write_event_head(layer: u8, style: &str, start: u64, end: u64, out: &mut String) {
    let time = |millis: u64| {
        let (hours, minutes, seconds) = clock(millis / 1000);
        format!("{hours}:{minutes:02}:{seconds:02}.{:02}", millis % 1000 / 10)
    };
    let _ = write!(out, "Dialogue: {layer},{},{},{style},,0,0,0,,", time(start), time(end));
}
