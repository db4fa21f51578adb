//! The environment variables behind the flags: reading them as people write them, and naming them in messages.

use std::{env, ffi::OsString, fmt};

use clap::{
    Arg, Command, ValueHint,
    error::{ContextKind, ContextValue},
};

use crate::{folder::ADMIN_TOKEN_VARIABLE, model::comma_separated};

const PREFIX: &str = "CHATSPOOL_";
/// An empty one is refused: a template whose value went missing must not open a server that was meant to be closed.
const NEVER_EMPTY: &str = "CHATSPOOL_PRIVATE";
/// A name this few edits from a setting's is taken to be meant for us, whatever it begins with.
const MOST_TYPOS: usize = 2;

/// The variables that a command and its subcommands read.
pub struct Variables(Vec<(String, Arg)>);

/// A variable that seems meant for chatspool, and that nothing reads.
#[derive(Debug)]
pub struct Unknown {
    name: String,
    nearest: String,
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is not a setting, and has no effect. Did you mean {}?", self.name, self.nearest)
    }
}

impl Variables {
    pub fn of(command: &Command) -> Self {
        let own = command.get_arguments().filter_map(|flag| Some((flag.get_env()?.to_str()?.into(), flag.clone())));
        let nested = command.get_subcommands().flat_map(|subcommand| Self::of(subcommand).0);
        Self(own.chain(nested).collect())
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str()).chain([ADMIN_TOKEN_VARIABLE])
    }

    /// The flag that is written `--long`, if it has a variable.
    pub fn flag(&self, long: &str) -> Option<&Arg> {
        self.0.iter().map(|(_, flag)| flag).find(|flag| flag.get_long() == Some(long))
    }

    /// Whether the variable is one of these, or looks like an attempt at one.
    pub fn is_meant(&self, name: &str) -> bool {
        let name = canonical(name);
        // Every start asks this of each variable, and its first letters rule out nearly all.
        let start: String = name.chars().take(PREFIX.len()).collect();
        let begins_alike = || strsim::osa_distance(&start, PREFIX) <= 2 * MOST_TYPOS;
        let is_like = |known: &str| strsim::osa_distance(&name, known) <= MOST_TYPOS;
        start == PREFIX || (begins_alike() && self.names().any(is_like))
    }

    /// The value without the spaces around it and the empty items in it. `None` if it counts as unset.
    pub fn normalize(&self, name: &str, value: OsString) -> Option<OsString> {
        let text = value.to_string_lossy();
        let flag = self.0.iter().find(|(known, _)| known == name).map(|(_, flag)| flag);
        let trimmed = match flag.and_then(Arg::get_value_delimiter) {
            Some(_) => normalize_list(&text),
            None => text.trim().to_owned(),
        };
        if trimmed.is_empty() && name != NEVER_EMPTY {
            return None;
        }
        // With any character changed, a path would be another one.
        let is_path = flag.is_some_and(|flag| flag.get_value_hint() == ValueHint::AnyPath);
        Some(if is_path { value } else { trimmed.into() })
    }

    /// Those in this process's environment, by name.
    pub fn unknown(&self) -> Vec<Unknown> {
        let mut names: Vec<_> = env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned()).collect();
        names.retain(|name| self.is_meant(name) && !self.names().any(|known| known == name));
        names.sort();
        names.into_iter().map(|name| Unknown { nearest: self.nearest(&name).into(), name }).collect()
    }

    fn nearest(&self, name: &str) -> &str {
        let name = canonical(name);
        let likeness = |known: &str| match name.strip_prefix(PREFIX) {
            // The prefix that all share would favour the shortest name.
            Some(rest) => strsim::jaro_winkler(rest, known.trim_start_matches(PREFIX)),
            None => strsim::normalized_damerau_levenshtein(&name, known),
        };
        self.names().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
    }

    /// clap blames the flag for a bad value, even if `words` do not have it and the value came from its variable.
    pub fn name_in(&self, mut error: clap::Error, words: &[OsString]) -> clap::Error {
        let blamed = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
        let long = blamed.trim_start_matches('-').split(' ').next().unwrap_or_default();
        if self.flag(long).is_some() && error.get(ContextKind::InvalidValue).is_some() {
            error.insert(ContextKind::InvalidArg, ContextValue::String(name_among(long, words)));
        }
        error
    }
}

/// What to call the setting `--long` in a message: its variable, if that is where this process got it from.
pub fn setting_name(long: &str) -> String {
    name_among(long, &env::args_os().collect::<Vec<_>>())
}

fn name_among(long: &str, words: &[OsString]) -> String {
    let flag = format!("--{long}");
    let variable = format!("{PREFIX}{}", canonical(long));
    let has_flag = words.iter().any(|word| word.to_string_lossy().split('=').next() == Some(&flag));
    if has_flag || env::var_os(&variable).is_none() { flag } else { format!("{variable} ({flag})") }
}

pub fn normalize_list(list: &str) -> String {
    comma_separated(list).collect::<Vec<_>>().join(",")
}

/// A settings file may hold what a shell or an editor would put before a name. systemd skips such a line.
fn canonical(name: &str) -> String {
    name.trim_start_matches('\u{feff}').trim_start_matches("export ").trim().to_uppercase().replace('-', "_")
}
