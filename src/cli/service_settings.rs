//! Gives `sudo chatspool …` the system service's settings: its admin token, its proxy and its data folder.

use std::{
    env,
    ffi::OsString,
    os::unix::{ffi::OsStrExt, process::CommandExt},
    path::PathBuf,
    process::Command,
};

/// Only root can read it.
const FILE: &str = "/etc/chatspool/chatspool.env";
const FOLDER_VARIABLE: &str = "CHATSPOOL_DATA_DIR";

/// Starts this command again with those of the file's variables that are not set, if there are any. A running
/// process cannot safely change its own environment.
pub fn adopt(words: &[OsString]) {
    let has_own_folder =
        words.iter().any(|word| word.as_bytes().starts_with(b"--data-dir")) || env::var_os(FOLDER_VARIABLE).is_some();
    if has_own_folder || is_under_systemd() || words.len() < 2 {
        return;
    }
    let (Ok(file), Ok(program)) = (std::fs::read_to_string(FILE), env::current_exe()) else { return };
    let mut unset = variables(&file).filter(|(name, _)| env::var_os(name).is_none()).peekable();
    if unset.peek().is_some() {
        let error = Command::new(program).arg0(&words[0]).args(&words[1..]).envs(unset).exec();
        super::output::complain(format_args!("cannot use the settings in {FILE}: {error}"));
    }
}

/// systemd has then given this process its settings and its folder.
pub fn is_under_systemd() -> bool {
    env::var_os("STATE_DIRECTORY").is_some()
}

/// The data folder that the file names, if this user may read it.
pub fn folder() -> Option<PathBuf> {
    let file = std::fs::read_to_string(FILE).ok()?;
    variables(&file).filter(|(name, _)| *name == FOLDER_VARIABLE).last().map(|(_, folder)| folder.into())
}

/// The lines of the forms `NAME=value` and `NAME="value"`. A later one overrides an earlier one.
fn variables(file: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = file.lines().filter_map(|line| line.split_once('=')).map(|(name, value)| (name.trim(), value.trim()));
    lines.filter(|(name, _)| name.starts_with("CHATSPOOL_")).map(|(name, value)| {
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        (name, unquoted.unwrap_or(value))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_settings_are_taken_and_as_systemd_reads_them() {
        let file = "#CHATSPOOL_A=1\n; CHATSPOOL_B=2\nRUST_LOG=debug\n CHATSPOOL_C = read=1/1s \r\n\
                    CHATSPOOL_D=\"a $b # c\"\nCHATSPOOL_E='e'\n";
        let expected = [("CHATSPOOL_C", "read=1/1s"), ("CHATSPOOL_D", "a $b # c"), ("CHATSPOOL_E", "e")];
        assert_eq!(variables(file).collect::<Vec<_>>(), expected);
    }
}
