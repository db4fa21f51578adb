//! What one load found, beside its targets.

use std::fmt::Display;

use crate::report::{Check, figure};

#[derive(Default)]
pub struct Findings {
    pub checks: Vec<Check>,
}

impl Findings {
    /// A figure with no target.
    pub fn note(&mut self, what: &str, found: impl Display) {
        self.add(what, found.to_string(), None);
    }

    pub fn equal(&mut self, what: &str, found: impl Display, expected: impl Display) {
        let is_met = found.to_string() == expected.to_string();
        self.add(what, found.to_string(), Some((expected.to_string(), is_met)));
    }

    pub fn at_most(&mut self, what: &str, found: f64, most: f64) {
        self.add(what, figure(found), Some((format!("at most {}", figure(most)), found <= most)));
    }

    pub fn at_least(&mut self, what: &str, found: f64, least: f64) {
        self.add(what, figure(found), Some((format!("at least {}", figure(least)), found >= least)));
    }

    /// `None` is a wait that was given up.
    pub fn within(&mut self, what: &str, seconds: Option<f64>, most: f64) {
        let found = seconds.map_or("not in time".into(), |seconds| format!("{} s", figure(seconds)));
        let is_met = seconds.is_some_and(|seconds| seconds <= most);
        self.add(what, found, Some((format!("at most {} s", figure(most)), is_met)));
    }

    fn add(&mut self, what: &str, found: String, target: Option<(String, bool)>) {
        self.checks.push(Check { what: what.into(), found, target });
    }
}
