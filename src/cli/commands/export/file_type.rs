//! What the name of a file promises about its contents.

use std::path::Path;

use clap::ValueEnum;

use crate::{
    archive::Format,
    cli::{compression::Compression, exit::Exit},
};

/// Other programs open these by their extension, and would fail on what an export holds. An extension that is not
/// listed, such as `.log` or `.tmp`, promises nothing.
const NOT_WRITTEN: &str = "xlsx xlsm xlsb xls ods numbers tsv parquet pq arrow feather avro orc pkl pickle h5 db \
    sqlite sqlite3 duckdb redb sql xml html htm yaml yml toml pdf doc docx odt rtf epub \
    ssa sub sbv smi sup ttml dfxp lrc ytt srv3 mp4 mkv webm mov avi flv ts m4a mp3 png jpg jpeg gif \
    zip 7z rar tar tgz tzst bz2 xz lz lz4 lzma lzo br sz z";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileType {
    pub format: Format,
    pub compression: Option<Compression>,
}

impl FileType {
    /// What to write under this name, if it agrees with the format that was asked for.
    pub fn of(path: &Path, asked: Option<Format>) -> anyhow::Result<Self> {
        let (extension, compression) = extensions(path);
        let refuse = |why: String| Err(Exit::Usage.because(format!("cannot write {}: {why}", path.display())));
        let format = match (extension.as_str(), named_format(&extension), asked) {
            // Many tools take JSON Lines under this name, but a JSON parser does not. So it has to be asked for.
            ("json", _, Some(Format::JSONL)) => Format::JSONL,
            ("json", ..) => {
                let why = "an export is not one JSON document, but has one on each line. End the name in .jsonl, or \
                           keep it with --format jsonl";
                return refuse(why.into());
            }
            // Every format is text.
            (_, Some(Format::TXT), Some(asked)) => asked,
            (_, Some(named), Some(asked)) if named != asked => {
                return refuse(format!("its name says {extension}, and --format says {}", asked.extension()));
            }
            (_, Some(named), _) => named,
            _ if is_not_written(&extension) => {
                return refuse(format!(
                    "chatspool writes no .{extension} files. End the name in .jsonl, .csv, .txt, .ass, .srt or .vtt, \
                     and add .gz or .zst to compress it"
                ));
            }
            _ => asked.unwrap_or(Format::JSONL),
        };
        Ok(Self { format, compression })
    }

    /// Such as `jsonl.gz`.
    pub fn extension(self) -> String {
        match self.compression {
            Some(compression) => format!("{}.{}", self.format.extension(), compression.extension()),
            None => self.format.extension().into(),
        }
    }
}

/// Whether its extension is that of some kind of file, and so was hardly meant for a folder.
pub fn names_a_file(path: &Path) -> bool {
    let (extension, compression) = extensions(path);
    compression.is_some() || extension == "json" || named_format(&extension).is_some() || is_not_written(&extension)
}

/// The extension of the contents in lower case, which may be empty, and the compression that follows it.
fn extensions(path: &Path) -> (String, Option<Compression>) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut extensions: Vec<_> = name.split('.').skip(1).collect();
    let compression = extensions.last().and_then(|last| named_compression(last));
    extensions.pop_if(|_| compression.is_some());
    (extensions.pop().unwrap_or_default().into(), compression)
}

fn named_compression(extension: &str) -> Option<Compression> {
    Compression::from_str(extension, true).ok()
}

fn named_format(extension: &str) -> Option<Format> {
    match extension {
        "ndjson" | "jsonlines" => Some(Format::JSONL),
        "webvtt" => "vtt".parse().ok(),
        _ => extension.parse().ok(),
    }
}

/// Nothing is compressed twice.
fn is_not_written(extension: &str) -> bool {
    NOT_WRITTEN.split(' ').any(|listed| listed == extension) || named_compression(extension).is_some()
}
