//! Serves the demo.

mod remote;

use std::net::SocketAddr;

use clap::Parser;
use fake_youtube::FakeYoutube;
use fake_youtube::demo::{self, Demo};

/// A fake YouTube with an endless live chat and a finished stream.
#[derive(Parser)]
struct Flags {
    /// Where to listen; port 0 picks a free one
    #[arg(long, default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Ordinary messages a second, on top of the scripted events
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(..=5000))]
    rate: u32,
    /// Decides who says what
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Take commands from standard input, and stop when it closes
    #[arg(long)]
    remote: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let flags = Flags::parse();
    let youtube = FakeYoutube::bind(flags.listen).await?;
    let show = Demo::new(&youtube, flags.rate.into(), flags.seed);
    println!(
        "url={}\nchannel={}\nlive={}\nreplay={}",
        youtube.url(),
        demo::CHANNEL,
        demo::LIVE_VIDEO,
        demo::REPLAY_VIDEO
    );
    if flags.remote {
        tokio::spawn(show.run());
        return tokio::task::spawn_blocking(move || remote::obey(&youtube)).await?;
    }
    show.run().await;
    Ok(())
}
