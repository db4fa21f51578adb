//! The HTTP server, which applies the rate, gates and faults around each answer.

mod body;
mod request;

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::Response;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, RETRY_AFTER};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::answer::{self, JSON, Reply, Script, reply, with_header};
use crate::fault::Fault;
use crate::world::traffic::Request;
use crate::world::{Shared, World};
use body::Body;

/// Serves until it is dropped, which closes every connection too.
pub(crate) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(connection(stream, shared.clone()))),
            Err(_) => sleep(Duration::from_millis(10)).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn connection(mut stream: TcpStream, shared: Arc<Shared>) {
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request| handle(shared.clone(), request));
    let ended = http1::Builder::new().serve_connection(TokioIo::new(&mut stream), service).await;
    let cause = ended.as_ref().err().and_then(|error| error.source()?.downcast_ref::<io::Error>());
    if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::ConnectionReset) {
        let _ = stream.set_zero_linger();
    }
}

/// Counts a request as in flight until it is dropped.
struct InFlight(Arc<Shared>);

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.world.lock().traffic.in_flight -= 1;
        self.0.changed.send_replace(());
    }
}

/// What is settled about a request at the moment when it arrives.
struct Arrival {
    serial: usize,
    fault: Option<Fault>,
    gates: Vec<watch::Receiver<()>>,
    delay: Duration,
    gzip: bool,
}

fn arrive(world: &mut World, request: &Request) -> Arrival {
    let serial = world.traffic.arrive(request);
    let fault = match world.settings.rate {
        Some(rate) if !world.traffic.admit(rate) => Some(Fault::RetryAfter(rate.retry_after_seconds)),
        _ => world.take_fault(request),
    };
    Arrival {
        serial,
        gates: world
            .gates
            .iter()
            .filter(|(scope, _)| scope.covers(request))
            .map(|(_, gate)| gate.subscribe())
            .collect(),
        delay: world.settings.latency + if let Some(Fault::Delay(delay)) = fault { delay } else { Duration::ZERO },
        gzip: world.settings.gzip && request.header("accept-encoding").is_some_and(|value| value.contains("gzip")),
        fault,
    }
}

async fn handle(shared: Arc<Shared>, incoming: http::Request<Incoming>) -> io::Result<Response<Body>> {
    let request = Request::read(incoming).await;
    let Arrival { serial, fault, gates, delay, gzip } = arrive(&mut shared.world.lock(), &request);
    let in_flight = InFlight(shared.clone());
    shared.changed.send_replace(());
    for mut gate in gates {
        // A gate opens by dropping its sender.
        let _ = gate.changed().await;
    }
    if !delay.is_zero() {
        sleep(delay).await;
    }
    if matches!(fault, Some(Fault::Hang)) {
        return std::future::pending().await;
    }

    let mut reply = {
        let mut world = shared.world.lock();
        let reply = scripted(&mut world, &request, fault.as_ref());
        world.traffic.answer(serial, &request, reply.as_ref().ok().map(|reply| reply.status().as_u16()));
        reply?
    };
    shared.changed.send_replace(());
    if gzip && !reply.headers().contains_key(CONTENT_ENCODING) {
        *reply.body_mut() = body::gzip(reply.body())?;
        reply = with_header(reply, CONTENT_ENCODING, "gzip");
    }
    let length = reply.body().len();
    reply.headers_mut().insert(CONTENT_LENGTH, length.into());
    Ok(reply.map(|whole| match fault {
        Some(Fault::Trickle { bytes, every }) => body::trickle(whole, bytes, every, in_flight),
        Some(Fault::CutShort) => body::cut_short(whole),
        _ => body::whole(whole),
    }))
}

fn scripted(world: &mut World, request: &Request, fault: Option<&Fault>) -> io::Result<Reply> {
    let too_many = |retry_after: &str| with_header(answer::error(429), RETRY_AFTER, retry_after);
    Ok(match fault {
        None | Some(Fault::Delay(_)) => answer::answer(world, request, Script::Normal),
        Some(Fault::Trickle { .. } | Fault::CutShort) => answer::answer(world, request, Script::Damaged),
        Some(Fault::Actions(actions)) => answer::answer(world, request, Script::Actions(actions)),
        Some(Fault::ReloadOnly) => answer::answer(world, request, Script::ReloadOnly),
        Some(Fault::Status(status)) => answer::error(*status),
        Some(Fault::RetryAfter(seconds)) => too_many(&seconds.to_string()),
        Some(Fault::RetryAfterDate(seconds)) => {
            too_many(&httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(*seconds)))
        }
        Some(Fault::Blocked) => answer::blocked(),
        Some(Fault::Captcha) => answer::redirect("/sorry/index?continue=https%3A%2F%2Fwww.youtube.com%2F"),
        Some(Fault::Consent) => answer::consent(),
        Some(Fault::Redirect(url)) => answer::redirect(url),
        Some(Fault::Body { content_type, body }) => reply(200, content_type, body.clone()),
        Some(Fault::Hiccup) => reply(200, JSON, answer::envelope("")),
        Some(Fault::NotJson) => answer::html_error(200),
        Some(Fault::GzipBomb(size)) => with_header(reply(200, JSON, body::gzip_bomb(*size)?), CONTENT_ENCODING, "gzip"),
        Some(Fault::Nested(depth)) => {
            let item = format!(
                r#"{{"addChatItemAction":{{"item":{{"nested":{}{}}}}}}}"#,
                "[".repeat(*depth),
                "]".repeat(*depth)
            );
            let contents = format!(r#""continuationContents":{{"liveChatContinuation":{{"actions":[{item}]}}}}"#);
            reply(200, JSON, answer::envelope(&contents))
        }
        Some(Fault::Reset | Fault::Hang) => return Err(io::ErrorKind::ConnectionReset.into()),
    })
}
