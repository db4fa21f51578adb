//! Posts to a receiver: only where the admin said, through no proxy and no redirect, and within a deadline.

use std::{error::Error as _, time::Duration};

use async_trait::async_trait;
use reqwest::{
    Client, StatusCode,
    header::{CONTENT_TYPE, HeaderMap},
    redirect::Policy,
};
use tokio::{sync::OnceCell, time::timeout};
use url::Url;

use super::failure::Failure;
use crate::model::retry_after;

const DEADLINE: Duration = Duration::from_secs(15);
/// Only a refusal's body is of use, and those are short.
const LONGEST_ANSWER: usize = 16 << 10;

#[async_trait]
pub trait Http: Send + Sync + 'static {
    /// The error is a cause that does not quote the URL.
    async fn post(&self, request: Request) -> Result<Answer, String>;
}

pub struct Request {
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    /// JSON.
    pub body: Vec<u8>,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// Certificates are loaded only once an output needs them.
#[derive(Default)]
pub struct HttpClient {
    plain: OnceCell<Client>,
    with_tls: OnceCell<Client>,
}

#[async_trait]
impl Http for HttpClient {
    async fn post(&self, Request { url, headers, body }: Request) -> Result<Answer, String> {
        let uses_tls = url.scheme() == "https";
        let cell = if uses_tls { &self.with_tls } else { &self.plain };
        let client = cell.get_or_try_init(async || new_client(uses_tls)).await.map_err(cause)?;
        let request = client.post(url).header(CONTENT_TYPE, "application/json").body(body);
        let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let mut response = request.send().await.map_err(cause)?;
        let mut body = Vec::new();
        // The status has acknowledged the delivery or not, whatever becomes of the body.
        let read_body = async {
            while let (true, Ok(Some(chunk))) = (body.len() < LONGEST_ANSWER, response.chunk().await) {
                body.extend_from_slice(&chunk);
            }
        };
        let _ = timeout(Duration::from_secs(1), read_body).await;
        Ok(Answer { status: response.status(), headers: response.headers().clone(), body })
    }
}

fn new_client(uses_tls: bool) -> reqwest::Result<Client> {
    let builder = Client::builder()
        .user_agent(concat!("chatspool/", env!("CARGO_PKG_VERSION")))
        .no_proxy()
        .no_gzip()
        .redirect(Policy::none())
        // Many servers close an idle connection after 5 s, and a request that meets the close has an unknown fate.
        .pool_idle_timeout(Duration::from_secs(4));
    if uses_tls { builder.build() } else { builder.tls_certs_only([]).build() }
}

fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let innermost = std::iter::successors(error.source(), |&cause| cause.source()).last();
    innermost.map_or_else(|| error.to_string(), ToString::to_string)
}

pub async fn post(http: &dyn Http, request: Request) -> Result<Answer, Failure> {
    match timeout(DEADLINE, http.post(request)).await {
        Ok(answer) => answer.map_err(|cause| Failure::new(format!("The receiver cannot be reached: {cause}."))),
        Err(_) => Err(Failure::new(format!("The receiver did not answer within {} s.", DEADLINE.as_secs()))),
    }
}

impl Answer {
    /// Only 2xx is an acknowledgement, and 410 asks never to be called again.
    pub(super) fn acknowledgement(&self) -> Result<(), Failure> {
        let advice = match self.status.as_u16() {
            200..=299 => return Ok(()),
            300..=399 => " Redirects are not followed, so give the output the final URL.",
            401 | 403 => " Check the credentials in the output's URL.",
            404 | 405 => " Check the output's URL.",
            _ => "",
        };
        let reason = self.status.canonical_reason().map(|reason| format!(" {reason}")).unwrap_or_default();
        Err(Failure {
            message: format!("The receiver answered {}{reason}.{advice}", self.status.as_u16()),
            retry_after: retry_after(&self.headers),
            is_final: self.status == StatusCode::GONE,
        })
    }
}
