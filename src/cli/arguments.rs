//! Rewrites the words of a command line that clap would misread.

use std::ffi::OsString;

use clap::{Arg, Command};

use crate::{config::variables::normalize_list, model::VideoId};

/// `words` begin with the program and the name of `command`.
pub fn normalize(command: &Command, words: Vec<OsString>) -> Vec<OsString> {
    let takes_ids = command.get_positionals().any(|arg| arg.get_id() != "text" && arg.get_id() != "file");
    let mut words = words.into_iter();
    let mut normalized: Vec<_> = words.by_ref().take(2).collect();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let (name, attached) = text.split_once('=').map_or((&*text, None), |(name, value)| (name, Some(value)));
        let is_named = |flag: &&Arg| flag.get_long().is_some_and(|long| name.strip_prefix("--") == Some(long));
        match command.get_arguments().find(is_named) {
            // A list of settings may have empty items, or none, as in its variable.
            Some(flag) if flag.get_value_delimiter().is_some() && flag.get_env().is_some() => {
                let Some(list) = attached.map(OsString::from).or_else(|| words.next()) else {
                    normalized.push(word);
                    break;
                };
                let list = normalize_list(&list.to_string_lossy());
                if !list.is_empty() {
                    normalized.extend([name.into(), list.into()]);
                }
            }
            Some(flag) if flag.get_action().takes_values() && attached.is_none() => {
                normalized.push(word);
                normalized.extend(words.next());
            }
            // One video id in 64 begins with `-`. A space before it, which ids may have, keeps it from being read as
            // flags. clap's `allow_hyphen_values` would swallow the real flags after a list of ids.
            None if takes_ids && text.starts_with('-') && VideoId::exact(&text).is_some() => {
                normalized.push(format!(" {text}").into());
            }
            _ => normalized.push(word),
        }
        if text == "--" {
            break;
        }
    }
    normalized.extend(words);
    normalized
}
