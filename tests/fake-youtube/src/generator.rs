//! Endless realistic chat, for benchmarks and long runs.

use fastrand::Rng;

use crate::action::{Action, Author};

const AUTHORS: usize = 5000;
const NAMES: &[&str] =
    &["otter", "pixel", "moss", "Noodle", "ゆき", "ねこ", "별빛", "кот", "lua_", "星空", "comet", "Tofu"];
/// The words of each script, and what goes between them.
const LANGUAGES: &[(&str, &str)] = &[
    ("hello chat that was so close lol gg nice one more try what is this song first time here let's go no way", " "),
    (
        "the stream looks great today can you explain how it works again thanks wow I missed that part <3 \"really\"",
        " ",
    ),
    ("草 かわいい こんばんは おめでとう すごい 初見です がんばれ ありがとう ｗｗｗ ナイス", ""),
    ("hola qué buena jugada saludos desde aquí jajaja olá parabéns não acredito", " "),
    ("안녕하세요 대박 ㅋㅋㅋ 화이팅 귀여워", " "),
    ("привет всем отличный стрим спасибо удачи", " "),
    ("مرحبا شكرا رائع جدا", " "),
    ("नमस्ते बहुत बढ़िया धन्यवाद", " "),
];
const EMOJI: &[&str] = &["😂", "🔥", "❤", "👏", "👍🏽", "🎉", ":_wave:", ":_hype:", ":_sip:"];
const PAYMENTS: &[(&str, usize)] = &[
    ("$1.99", 1),
    ("₹40.00", 1),
    ("¥320", 2),
    ("$5.00", 3),
    ("R$10.00", 3),
    ("€10.00", 4),
    ("PLN\u{a0}50.00", 4),
    ("£20.00", 5),
    ("₩50,000", 6),
    ("¥10,000", 7),
];

/// An endless iterator of actions: about 96% text, and the rest payments, memberships and removals.
///
/// The seed fixes authors, types and texts. Ids and times are new in each run.
pub struct Generator {
    rng: Rng,
    authors: Vec<Author>,
    last_text: Option<String>,
    newcomer_share: f64,
    newcomers: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let authors = (0..AUTHORS).map(|number| new_author(&mut rng, number)).collect();
        Self { rng, authors, last_text: None, newcomer_share: 0.0, newcomers: 0 }
    }

    /// Has this share of the actions, from 0 to 1, come from authors who appear only once.
    pub fn with_newcomers(self, share: f64) -> Self {
        Self { newcomer_share: share, ..self }
    }

    /// A text message, for runs in which each action must be one line of chat.
    pub fn text(&mut self) -> Action {
        Action::rich(&self.sentence()).by(self.author())
    }

    /// A few authors write much, and most write little.
    fn author(&mut self) -> Author {
        if self.newcomer_share > 0.0 && self.rng.f64() < self.newcomer_share {
            self.newcomers += 1;
            return new_author(&mut self.rng, AUTHORS + self.newcomers);
        }
        let ceiling = self.rng.usize(1..=AUTHORS);
        self.authors[self.rng.usize(..ceiling)].clone()
    }

    fn sentence(&mut self) -> String {
        let rng = &mut self.rng;
        let ceiling = rng.usize(1..=LANGUAGES.len());
        let (words, gap) = pick(rng, &LANGUAGES[..ceiling]);
        let words: Vec<&str> = words.split(' ').collect();
        let longest = if rng.u8(..10) == 0 { 24 } else { 7 };
        let mut sentence = (0..rng.usize(1..=longest)).map(|_| pick(rng, &words)).collect::<Vec<_>>().join(gap);
        while rng.u8(..4) == 0 {
            sentence.extend([" ", pick(rng, EMOJI)]);
        }
        if rng.u8(..200) == 0 {
            sentence += &format!(" https://example.com/clips/{}?from=chat&t=42", rng.u32(..));
        }
        sentence
    }
}

impl Iterator for Generator {
    type Item = Action;

    fn next(&mut self) -> Option<Action> {
        let (amount, tier) = pick(&mut self.rng, PAYMENTS);
        let action = match self.rng.u32(..1000) {
            0..12 => Action::super_chat(amount, &self.sentence()).tier(tier),
            12..15 => Action::sticker(amount, "A pear waving hello").tier(tier),
            15..20 => Action::membership("Regulars"),
            20..24 => Action::milestone(self.rng.u32(2..48), "Regulars", &self.sentence()),
            24..26 => Action::gift_purchase(pick(&mut self.rng, &[1, 5, 10, 20])),
            26..32 => Action::gift_redemption(&self.author().name),
            32..35 => Action::jewels("Sparkles", Some(10)),
            35..36 => Action::ban(self.author()),
            36..40 if self.last_text.is_some() => Action::delete(&self.last_text.take()?),
            roll => {
                let text = self.text();
                self.last_text = Some(text.id().into());
                return Some(if roll >= 970 { text.spam() } else { text });
            }
        };
        Some(action.by(self.author()))
    }
}

fn new_author(rng: &mut Rng, number: usize) -> Author {
    let author = Author::new(&format!("@{}{}{number}", pick(rng, NAMES), pick(rng, NAMES)));
    match rng.u32(..1000) {
        0..4 => author.moderator().member(24),
        4..6 => author.verified(),
        6..200 => author.member(pick(rng, &[0, 1, 2, 6, 12, 24])),
        _ => author,
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
