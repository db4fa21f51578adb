//! Runs a command as a client of the HTTP API.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use anyhow::Context;
use bytes::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, Response, StatusCode, header};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::filter::LevelFilter;

use super::{
    exit::Exit,
    link::{Connection, Link, Need, SERVER_PATIENCE},
    location::Location,
    logging, output,
    signals::{self, StopSignals},
};
use crate::model::{Error, ErrorCode};

/// A page has at most 4 MiB of messages.
const LARGEST_ANSWER: usize = 64 << 20;

pub struct Client<'a> {
    connection: &'a Connection,
    need: Need<'a>,
    link: RefCell<Option<Link>>,
    may_start: Cell<bool>,
    links_opened: Cell<u64>,
    interrupted: CancellationToken,
}

/// Ctrl-C cancels `work`, except that of a fetch, which has its own things to put away. A second Ctrl-C ends even that.
pub fn run(
    connection: &Connection,
    need: Need,
    work: impl AsyncFnOnce(&Client) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    logging::init(LevelFilter::OFF);
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        let mut stop = StopSignals::install()?;
        let hangup = signals::hangup_unless_ignored()?;
        let client = Client {
            connection,
            need,
            link: RefCell::default(),
            may_start: Cell::new(true),
            links_opened: Cell::new(0),
            interrupted: CancellationToken::new(),
        };
        let session = async {
            client.until_interrupted(client.connect()).await?;
            let outcome = match need {
                Need::Fetch(_) => work(&client).await,
                _ => client.until_interrupted(work(&client)).await,
            };
            if let Some(link) = client.link.take() {
                // The Ctrl-C that ended this command's work is no reason to cut off another's.
                let unused = Some(client.interrupted.clone()).filter(|token| !token.is_cancelled());
                link.close(&unused.unwrap_or_default()).await;
            }
            outcome
        };
        let second_stop = async {
            // A closing terminal can send two hangups, so only the first counts.
            tokio::select! { () = stop.next() => {}, () = hangup => {} }
            client.interrupted.cancel();
            stop.next().await;
        };
        tokio::select! { outcome = session => outcome, () = second_stop => Err(Exit::Interrupted.silently()) }
    });
    runtime.shutdown_background();
    outcome
}

impl Client<'_> {
    pub async fn until_interrupted<T>(&self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        self.interrupted.run_until_cancelled(work).await.unwrap_or_else(|| Err(Exit::Interrupted.silently()))
    }

    async fn connect(&self) -> anyhow::Result<()> {
        if self.link.borrow().is_none() {
            let link = Link::open(self.connection, self.need, self.may_start.get()).await?;
            self.may_start.set(link.is_one_off);
            self.links_opened.update(|count| count + 1);
            self.link.replace(Some(link));
        }
        Ok(())
    }

    /// Makes the next request look for the folder's server again: its port may belong to anyone by then.
    pub fn lose_server(&self) {
        self.link.borrow_mut().take_if(|link| !link.is_own());
    }

    /// Changes when the server may be another one.
    pub fn links_opened(&self) -> u64 {
        self.links_opened.get()
    }

    /// Whether the server ends with a command, and so runs no stored follows.
    pub fn is_one_off(&self) -> bool {
        self.may_start.get()
    }

    /// Says that nothing is `done`, such as "recorded", if no server stays after this command.
    pub fn warn_if_idle(&self, done: &str) {
        if self.is_one_off()
            && let Ok(location) = Location::find(&self.connection.folder)
        {
            output::note(format_args!(
                "No server is running, so nothing is {done} until `{}`.",
                location.start_command()
            ));
        }
    }

    pub async fn with_link<T>(&self, read: impl FnOnce(&Link) -> T) -> anyhow::Result<T> {
        self.connect().await?;
        self.link.borrow().as_ref().map(read).context("there is no server")
    }

    pub async fn request(&self, method: Method, path: &str) -> anyhow::Result<RequestBuilder> {
        // A `next` comes from the server, and must not lead the token to another host.
        anyhow::ensure!(path.starts_with('/'), "the server named a page elsewhere");
        self.with_link(|link| link.request(method, path)).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        json(self.send(Method::GET, path, None).await?).await
    }

    /// Waits out rate limits, and finds the folder's server again if it has gone. A refusal is a [`Error`].
    pub async fn send(&self, method: Method, path: &str, body: Option<String>) -> anyhow::Result<Response> {
        let mut lost_since = None;
        loop {
            let mut request = self.request(method.clone(), path).await?;
            if let Some(body) = &body {
                request = request.header(header::CONTENT_TYPE, "application/json").body(body.clone());
            }
            match request.send().await {
                Ok(response) if response.status() == StatusCode::TOO_MANY_REQUESTS => {
                    let seconds =
                        response.headers().get(header::RETRY_AFTER).and_then(|wait| wait.to_str().ok()?.parse().ok());
                    let wait = Duration::from_secs(seconds.unwrap_or(10_u32).max(1).into());
                    let why = refusal(response).await;
                    output::note(format_args!("Waiting {}. {why}", humantime::format_duration(wait)));
                    sleep(wait).await;
                }
                Ok(response) => return accepted(response).await,
                Err(error) if error.is_builder() => {
                    return Err(Exit::Usage.because("the token must be one line of text"));
                }
                Err(error) => {
                    let may_repeat = self.connection.server.is_none() && (error.is_connect() || method != Method::POST);
                    if !may_repeat || lost_since.get_or_insert_with(Instant::now).elapsed() > SERVER_PATIENCE {
                        return Err(unreachable(error));
                    }
                    self.lose_server();
                    sleep(Duration::from_millis(50)).await;
                }
            }
        }
    }
}

pub async fn accepted(response: Response) -> anyhow::Result<Response> {
    if response.status().is_success() { Ok(response) } else { Err(refusal(response).await) }
}

async fn refusal(response: Response) -> anyhow::Error {
    let status = response.status();
    match json::<Error>(response).await {
        Ok(mut error) => {
            if matches!(error.code, ErrorCode::Unauthorized | ErrorCode::Forbidden) {
                error.message += " Commands take a token as --token or CHATSPOOL_TOKEN.";
            }
            error.into()
        }
        Err(_) if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
            Exit::Unavailable.because(format!("the server answered {status}"))
        }
        Err(_) => anyhow::anyhow!("the server answered {status}, and not as chatspool does. Check --server"),
    }
}

pub fn unreachable(error: reqwest::Error) -> anyhow::Error {
    let server = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    Exit::Unavailable.because(format!("cannot reach the server {server}: {}", anyhow::Error::new(error).root_cause()))
}

pub async fn next_chunk(response: &mut Response) -> anyhow::Result<Option<Bytes>> {
    response.chunk().await.map_err(|error| {
        let cause = anyhow::Error::new(error).root_cause().to_string();
        Exit::Unavailable.because(format!("the server's answer was cut short: {cause}"))
    })
}

pub async fn json<T: DeserializeOwned>(mut response: Response) -> anyhow::Result<T> {
    let mut body = Vec::new();
    while let Some(chunk) = next_chunk(&mut response).await? {
        anyhow::ensure!(body.len() < LARGEST_ANSWER, "the server's answer is larger than 64 MiB");
        body.extend_from_slice(&chunk);
    }
    serde_json::from_slice(&body).context("the answer is not one that this version of chatspool knows")
}

/// `None` in place of "nothing is stored under that name".
pub fn found<T>(outcome: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
    match outcome {
        Err(error) if error.downcast_ref().is_some_and(|error: &Error| error.code == ErrorCode::NotFound) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// For a segment of a path, or a fragment.
pub fn escaped(name: impl ToString) -> String {
    const RESERVED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(&name.to_string(), RESERVED).to_string()
}

/// A path with those parameters that have a value.
pub fn with_query<'a>(path: &str, parameters: impl IntoIterator<Item = (&'a str, Option<String>)>) -> String {
    let given = parameters.into_iter().filter_map(|(name, value)| Some((name, value?)));
    format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}
