//! Gives `sudo chatspool …` the system service's settings: its admin token, its proxy and its data folder.

use std::{env, ffi::OsString, os::unix::ffi::OsStrExt, path::PathBuf, sync::LazyLock};

/// Only root can read it.
const FILE: &str = "/etc/chatspool/chatspool.env";
const FOLDER_VARIABLE: &str = "CHATSPOOL_DATA_DIR";

/// Empty if there is no file, or if this user may not read it. It is kept, since root goes on as the folder's owner.
static TEXT: LazyLock<String> =
    LazyLock::new(|| String::from_utf8_lossy(&std::fs::read(FILE).unwrap_or_default()).into_owned());

/// The file's variables, unless this command names a folder of its own or was given them by systemd.
pub fn for_this_command() -> Vec<(String, OsString)> {
    let has_own_folder = env::args_os().any(|word| word.as_bytes().starts_with(b"--data-dir"))
        || env::var_os(FOLDER_VARIABLE).is_some_and(|folder| !folder.as_bytes().trim_ascii().is_empty());
    if has_own_folder || is_under_systemd() {
        return Vec::new();
    }
    variables(&TEXT).map(|(name, value)| (name.into(), value.into())).collect()
}

/// systemd has then given this process its settings and its folder.
pub fn is_under_systemd() -> bool {
    env::var_os("STATE_DIRECTORY").is_some()
}

/// The data folder that the file names, if this user may read it.
pub fn folder() -> Option<PathBuf> {
    variables(&TEXT).filter(|(name, _)| *name == FOLDER_VARIABLE).last().map(|(_, folder)| folder.into())
}

/// The lines of the forms `NAME=value` and `NAME="value"`. A later one overrides an earlier one.
fn variables(file: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = file.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']) && !line.contains('\0'));
    lines.filter_map(|line| line.split_once('=')).map(|(name, value)| {
        let value = value.trim();
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        (name.trim(), unquoted.unwrap_or(value))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_taken_as_systemd_reads_them() {
        let file = "#CHATSPOOL_A=1\n; CHATSPOOL_B=2\nRUST_LOG=debug\n CHATSPOOL_C = read=1/1s \r\n\
                    CHATSPOOL_D=\"a $b # c\"\nCHATSPOOL_E='e'\n";
        let expected =
            [("RUST_LOG", "debug"), ("CHATSPOOL_C", "read=1/1s"), ("CHATSPOOL_D", "a $b # c"), ("CHATSPOOL_E", "e")];
        assert_eq!(variables(file).collect::<Vec<_>>(), expected);
    }
}
