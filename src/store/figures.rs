//! The counts and sums that are stored for each room, and for each minute of it.

use std::collections::BTreeMap;

use bincode::{Decode, Encode};

use crate::model::{Cursor, Message, MessageType, Tally, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Figures {
    pub messages: u64,
    pub gaps: u64,
    pub payments: u64,
    /// Millionths, by currency.
    pub paid: BTreeMap<String, u64>,
}

impl Figures {
    pub fn of(message: &Message) -> Self {
        let tally = message.tally();
        Self {
            messages: 1,
            gaps: (message.r#type == MessageType::Gap).into(),
            payments: tally.is_payment.into(),
            paid: tally.paid.into_iter().collect(),
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, u64::saturating_add);
    }

    pub fn add_tally(&mut self, tally: &Tally) {
        let paid = tally.paid.clone().into_iter().collect();
        self.add(&Self { payments: tally.is_payment.into(), paid, ..Self::default() });
    }

    pub fn subtract(&mut self, other: &Self) {
        self.combine(other, u64::saturating_sub);
    }

    fn combine(&mut self, other: &Self, with: fn(u64, u64) -> u64) {
        self.messages = with(self.messages, other.messages);
        self.gaps = with(self.gaps, other.gaps);
        self.payments = with(self.payments, other.payments);
        for (currency, micros) in &other.paid {
            match with(self.paid.get(currency).copied().unwrap_or(0), *micros) {
                0 => self.paid.remove(currency),
                sum => self.paid.insert(currency.clone(), sum),
            };
        }
    }
}

/// The messages whose timestamps fall in one minute. They lie between `first` and `last`, perhaps among others.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Minute {
    pub figures: Figures,
    pub first: Cursor,
    pub last: Cursor,
}

impl Minute {
    pub const MILLIS: u64 = 60_000;

    pub fn of(timestamp: Timestamp) -> u64 {
        timestamp.millis() / Self::MILLIS
    }

    pub fn add(&mut self, other: &Self) {
        self.figures.add(&other.figures);
        self.first = self.first.min(other.first);
        self.last = self.last.max(other.last);
    }
}
