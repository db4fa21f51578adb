//! `chatspool stats`.

use std::collections::BTreeMap;

use clap::Args;

use crate::{
    archive::{self, TopAuthor, TopSupporter},
    cli::{
        client::{self, with_query},
        coverage::{check_damage, warn_if_partial},
        filters::{Filters, target_parameters, text_parameters},
        link::{Connection, Need},
        output::{self, count},
        room_list,
    },
    model::{ChannelRef, Target},
};

const EXAMPLES: &str = "\
Examples:
  chatspool stats VIDEO                                  Who wrote and who paid in one stream
  chatspool stats @channel --since 30d --currency USD    This month's supporters, by what they gave in dollars
  chatspool stats @channel -q lol -q www                 Who laughs most";

#[derive(Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub struct Stats {
    /// Videos and channels, by link, id or @handle
    #[arg(value_name = "TARGET", required_unless_present = "channel")]
    targets: Vec<Target>,

    /// As the other commands spell it
    #[arg(long, hide = true)]
    channel: Vec<ChannelRef>,

    /// Only messages with this text, or with any of several
    #[arg(long = "query", short = 'q', value_name = "TEXT")]
    texts: Vec<String>,

    #[command(flatten)]
    filters: Filters,

    /// Rank this many people, at most 1000 [default: 20]
    #[arg(long, short = 'n', value_name = "COUNT")]
    limit: Option<usize>,

    /// Rank supporters by what they paid in this currency, and not by their number of payments
    #[arg(long, value_name = "CODE")]
    currency: Option<String>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: Connection,
}

impl Stats {
    pub fn run(mut self) -> anyhow::Result<()> {
        self.targets.extend(self.channel.drain(..).map(Target::Channel));
        let targets = target_parameters(&self.targets);
        let texts = text_parameters(&self.texts);
        let own = [("limit", self.limit.map(|limit| limit.to_string())), ("currency", self.currency.clone())];
        let path = with_query("/v1/stats", targets.chain(texts).chain(own).chain(self.filters.parameters()));
        client::run(&self.connection, Need::Store, async |client| {
            let stats: archive::Stats = client.get(&path).await?;
            output::print(if self.json { output::as_json_line(&stats) } else { report(&stats) }).await?;
            if stats.partial_rooms > 0 {
                warn_if_partial(&room_list::of_targets(client, &self.targets).await.rooms);
            }
            check_damage(&stats.damaged_rooms)
        })
    }
}

fn report(stats: &archive::Stats) -> String {
    let gaps = if stats.gaps > 0 { format!(", with {}", count(stats.gaps, "gap")) } else { String::new() };
    let mut report = format!(
        "{} by {} in {}{gaps}\n",
        count(stats.messages, "message"),
        count(stats.authors, "author"),
        count(stats.rooms, "chat"),
    );
    if stats.payments > 0 {
        let paid = if stats.paid.is_empty() { String::new() } else { format!(": {}", amounts(&stats.paid)) };
        report += &format!("{} by {}{paid}\n", count(stats.payments, "payment"), count(stats.supporters, "supporter"));
    }

    let author_row = |TopAuthor { author_id, author, messages }: &TopAuthor| {
        [messages.to_string(), author_id.clone().unwrap_or_default(), author.clone()]
    };
    let supporter_row = |TopSupporter { author_id, author, payments, paid }: &TopSupporter| {
        [payments.to_string(), amounts(paid), author_id.clone().unwrap_or_default(), author.clone()]
    };
    let authors: Vec<_> = stats.top_authors.iter().map(author_row).collect();
    let supporters: Vec<_> = stats.top_supporters.iter().map(supporter_row).collect();
    for (title, table) in [
        ("Top authors", output::table(["MESSAGES", "ID", "AUTHOR"], &authors)),
        ("Top supporters", output::table(["PAYMENTS", "PAID", "ID", "AUTHOR"], &supporters)),
    ] {
        if !table.is_empty() {
            report += &format!("\n{title}\n{table}");
        }
    }
    report
}

/// `JPY 1000, USD 7.50`.
fn amounts(paid: &BTreeMap<String, u64>) -> String {
    let amount = |(currency, micros): (&String, &u64)| {
        let currency = archive::text::inert(currency);
        let whole = micros / 1_000_000;
        match format!("{:06}", micros % 1_000_000).trim_end_matches('0') {
            "" => format!("{currency} {whole}"),
            fraction => format!("{currency} {whole}.{fraction:0<2}"),
        }
    };
    paid.iter().map(amount).collect::<Vec<_>>().join(", ")
}
