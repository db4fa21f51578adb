//! The jobs, in the order in which they run. Those that change the store come last.
//!
//! A job's text may name `{video}`, `{word}` and `{author}`, which are from the middle of the store; `{channel}` and up
//! to a hundred of its `{videos}`; the channel that was recorded live as `{live}`, with its `{live_videos}` and
//! `{last_text}`; the store's `{file}`; and an empty `{folder}`.

use rustix::process::Signal;

use self::{Expect::*, Work::*};

pub struct Job {
    pub name: &'static str,
    pub work: Work,
    pub expect: Expect,
    /// It takes seconds for each million messages, so it runs on a larger store only if it is named.
    pub is_long: bool,
}

/// Each gives a count of what it has found or done.
#[derive(Clone, Copy)]
pub enum Work {
    /// Counts lines.
    Download(&'static str),
    /// The number at this pointer into the answer, or the length of the list there.
    Get(&'static str, &'static str),
    Delete(&'static str, &'static str),
    /// All pages of this query of `/v1/messages`.
    Search(&'static str),
    /// Reads this query of `/v1/stream` until as many messages have come as are expected.
    Stream(&'static str),
    /// Counts the lines that it prints. It runs with no server on a file, and through a node on PostgreSQL.
    Command(&'static str),
    /// A command that works only on files.
    FileCommand(&'static str),
    /// Ends the server, and times a start with a cold cache.
    StartAfter(Signal),
    CatchUp,
    Pages,
    Output,
    ImportDownloaded,
    Fetch,
    Repair,
}

#[derive(Clone, Copy)]
pub enum Expect {
    /// Only that it does not fail.
    Success,
    Nothing,
    Something,
    /// Nearly as many as the store has messages.
    Whole,
    /// The same of `{videos}`.
    Videos,
    Backfill,
    /// The same of the chats that were recorded live.
    Live,
    /// Only their messages of the type `chat`.
    LiveText,
}

const fn job(name: &'static str, work: Work, expect: Expect) -> Job {
    Job { name, work, expect, is_long: false }
}

const fn long(name: &'static str, work: Work, expect: Expect) -> Job {
    Job { name, work, expect, is_long: true }
}

pub const IN_ROOM: &[Job] = &[
    job("recovery after SIGKILL", StartAfter(Signal::KILL), Whole),
    job("start-up", StartAfter(Signal::TERM), Whole),
    job("catching up", CatchUp, Whole),
    job("a stream with `types`", Download("/v1/stream?videoId={video}&after=0&types=superchat"), Something),
    job("a stream with `q`", Download("/v1/stream?videoId={video}&after=0&q={word}"), Something),
    job("a page, p99 of 100 depths", Pages, Something),
    job("a page with `order=time`", Get("/v1/messages?videoId={video}&order=time&after=5000", "/messages"), Something),
    job("search with no match", Search("videoId={video}&q=Said+Nobody"), Nothing),
    job("search with `order=time`", Search("videoId={video}&q={word}&order=time"), Something),
    job("activity", Get("/v1/rooms/{video}/activity", "/buckets"), Something),
    job("activity with `q`", Get("/v1/rooms/{video}/activity?q={word}&q=lol", "/buckets"), Something),
    job("stats", Get("/v1/stats?videoId={video}", "/messages"), Whole),
    job("export as jsonl", Download("/v1/rooms/{video}/export"), Whole),
    long("export as csv", Download("/v1/rooms/{video}/export?format=csv"), Whole),
    long("export as txt", Download("/v1/rooms/{video}/export?format=txt"), Whole),
    long("export as ass", Download("/v1/rooms/{video}/export?format=ass"), Something),
    long("export as srt", Download("/v1/rooms/{video}/export?format=srt"), Something),
    long("export as vtt", Download("/v1/rooms/{video}/export?format=vtt"), Something),
    long("`chatspool export`", Command("export {video}"), Whole),
    long("`chatspool export` to .gz", Command("export {video} -o {folder}/chat.jsonl.gz"), Success),
    long("`chatspool export` to .zst", Command("export {video} -o {folder}/chat.jsonl.zst"), Success),
    job("`chatspool search`", Command("search --video {video} {word}"), Something),
    job("backup", Download("/v1/backup"), Something),
    job("`chatspool check`", FileCommand("check"), Success),
    long("`chatspool salvage`", FileCommand("salvage {file} {folder}/saved.redb"), Success),
    job("`chatspool compact`", FileCommand("compact"), Success),
    long("`chatspool import` of chat-downloader's .gz", ImportDownloaded, Whole),
    long("`chatspool fetch` of up to 50,000 messages", Fetch, Success),
    job("repair that adds 10,000 messages", Repair, Whole),
    job("delete", Delete("/v1/rooms/{video}", "/removed"), Whole),
];

pub const IN_CHANNEL: &[Job] = &[
    job("rooms with `channel`", Get("/v1/rooms?channel={channel}", "/total"), Something),
    job("rooms with `q`", Get("/v1/rooms?q={video}", "/total"), Something),
    job("a page", Get("/v1/messages?channel={channel}", "/messages"), Something),
    job("a page with `order=time`", Get("/v1/messages?channel={channel}&order=time", "/messages"), Something),
    job("search", Search("channel={channel}&q={word}"), Something),
    job("search with three `q`", Search("channel={channel}&q={word}&q=Said+Nobody&q=Nor+This"), Something),
    job("search with two `has`", Search("channel={channel}&has=e&has=Said+Nobody"), Nothing),
    job("search with `order=time`", Search("channel={channel}&q={word}&order=time"), Something),
    job("search by author", Search("channel={channel}&author={author}"), Something),
    job("`chatspool search`", Command("search --channel {channel} {word}"), Something),
    job("one room's activity with `q`, by 5 s", Get("/v1/rooms/{video}/activity?q=e&bucket=5s", "/buckets"), Something),
    job("stats", Get("/v1/stats?channel={channel}", "/messages"), Whole),
    job("stats with `q`", Get("/v1/stats?channel={channel}&q={word}", "/messages"), Something),
    job("`chatspool stats`", Command("stats {channel}"), Something),
    job("backfill of up to 100 videos", Stream("videoId={videos}&backfill=50"), Backfill),
    job("catching up on them", Stream("videoId={videos}&after=0"), Videos),
    job("catching up on 20 live chats, with `channel`", Stream("channel={live}&after=0"), Live),
    job("catching up on them with `all`", Stream("all=true&after=0"), Live),
    job("catching up on them with `q`", Stream("channel={live}&after=0&q={last_text}"), Something),
    job(
        "`chatspool tail --position` on them",
        Command("tail {live_videos} --after 0 --position {folder}/place.json"),
        Live,
    ),
    job("a webhook catching up on them", Output, LiveText),
    long("`chatspool export --channel`", Command("export --channel {channel} -o {folder} --compress zst"), Success),
    long("`chatspool export --all`", Command("export --all -o {folder} --format txt"), Success),
    job("erasing an author", Delete("/v1/authors/{author}", "/erased"), Something),
];

impl Work {
    /// The path or query of a request, if it has one of its own.
    pub fn target(self) -> &'static str {
        match self {
            Download(target) | Get(target, _) | Delete(target, _) | Search(target) | Stream(target) => target,
            _ => "",
        }
    }
}
