//! Rates and durations as settings spell them.

use std::{fmt, num::NonZeroU32, str::FromStr, time::Duration};

/// Longer than anyone means, and short enough to multiply and add to a clock without overflow.
const LONGEST: Duration = Duration::from_secs(20 * 366 * 86_400);

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text.trim()) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err("a duration can be at most 20 years".into()),
        Err(_) => Err(format!("{text:?} is not a duration such as 250ms, 90s or 30d")),
    }
}

/// `COUNT/PERIOD`, such as `120/1m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub count: NonZeroU32,
    pub period: Duration,
}

impl Rate {
    /// The time from one to the next when they are evenly spread.
    pub fn spacing(self) -> Duration {
        (self.period / self.count.get()).max(Duration::from_nanos(1))
    }
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let misspelt = || format!("{text:?} is not COUNT/PERIOD with both above zero, such as 120/1m");
        let (count, period) = text.split_once('/').ok_or_else(misspelt)?;
        let period = parse_duration(period).or_else(|_| parse_duration(&format!("1{period}"))).ok();
        match (count.trim().parse(), period) {
            (Ok(count), Some(period)) if !period.is_zero() => Ok(Self { count, period }),
            _ => Err(misspelt()),
        }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.count, humantime::format_duration(self.period).to_string().replace(' ', ""))
    }
}
