//! A stream with its socket: frames out, a keepalive in silence, and a deadline on every write.

use std::{
    io::{self, Read},
    net::TcpStream,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    task::Waker,
    time::Duration,
};

use http::response::Parts;
use tokio::{
    sync::mpsc,
    time::{Instant, timeout, timeout_at},
};

use super::{body::Body, source::Stream};
use crate::{
    http::{connection_limit::ConnectionPermit, services::Settings},
    stream::Next,
};

/// Takes back the socket of a stream that has ended, to serve its next request.
pub type KeepAlive = mpsc::UnboundedSender<(TcpStream, ConnectionPermit)>;

pub struct OpenStream {
    pub(super) stream: Stream,
    /// It does not block.
    pub(super) tcp: TcpStream,
    pub(super) last_write: Instant,
    body: Body,
    /// What a viewer sends is thrown away, up to a point.
    discarded: u16,
    permit: ConnectionPermit,
    keep_alive: Option<KeepAlive>,
}

/// Why a stream can write no more just now.
pub(super) enum Halt {
    CaughtUp,
    /// Only the log has what follows.
    Behind,
    SocketFull,
    /// The whole answer is written.
    Ended,
    Closed,
}

impl OpenStream {
    pub fn new(
        stream: Stream,
        tcp: TcpStream,
        head: &Parts,
        permit: ConnectionPermit,
        keep_alive: Option<KeepAlive>,
    ) -> Self {
        Self { stream, tcp, last_write: Instant::now(), body: Body::new(head), discarded: 0, permit, keep_alive }
    }

    /// Writes all that can be had and sent without waiting.
    pub(super) fn write(&mut self, waker: &Waker, now: Instant) -> Halt {
        // A panic must close this stream alone. It would end a table, which nothing starts again.
        catch_unwind(AssertUnwindSafe(|| self.write_until_halt(waker, now))).unwrap_or(Halt::Closed)
    }

    fn write_until_halt(&mut self, waker: &Waker, now: Instant) -> Halt {
        loop {
            if !self.body.is_queued() {
                match self.stream.source.look(waker) {
                    Next::Write(pieces) => self.body.queue(pieces),
                    Next::CaughtUp => return Halt::CaughtUp,
                    Next::Behind => return Halt::Behind,
                    Next::Over => self.body.queue_end(),
                }
            }
            self.last_write = now;
            match self.body.try_flush(&self.tcp) {
                Ok(true) if self.body.is_ended() => return Halt::Ended,
                Ok(true) => {}
                Ok(false) => return Halt::SocketFull,
                Err(_) => return Halt::Closed,
            }
        }
    }

    pub(super) fn queue_keepalive(&mut self) {
        self.body.queue_keepalive();
    }

    /// Says whether the viewer is still there, and has not sent too much.
    pub(super) fn discard_input(&mut self) -> bool {
        loop {
            let read = (&self.tcp).read(&mut [0; 512]);
            match read.map(|count| (count, self.discarded.checked_add(count as u16))) {
                Ok((1.., Some(discarded))) => self.discarded = discarded,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return true,
                _ => return false,
            }
        }
    }

    /// Sends what is ready and ends the answer, as far as that needs no waiting.
    pub(super) fn close(mut self) {
        let mut halt = self.write(Waker::noop(), Instant::now());
        if matches!(halt, Halt::CaughtUp | Halt::Behind) {
            self.body.queue_end();
            halt = self.write(Waker::noop(), Instant::now());
        }
        if matches!(halt, Halt::Ended) {
            self.release_socket();
        }
    }

    /// For a stream that has ended. If input was discarded, nobody knows where the next request begins.
    pub(super) fn release_socket(self) {
        if let Some(keep_alive) = self.keep_alive.filter(|_| self.discarded == 0) {
            let _ = keep_alive.send((self.tcp, self.permit));
        }
    }

    /// Serves it until it is caught up. `None` if it closes first.
    pub(super) async fn catch_up(mut self, settings: Settings) -> Option<Self> {
        let cancel = self.stream.cancel.clone();
        while !cancel.is_cancelled() {
            match self.write(Waker::noop(), Instant::now()) {
                Halt::CaughtUp => return Some(self),
                Halt::Ended => {
                    self.release_socket();
                    return None;
                }
                Halt::Closed => return None,
                Halt::SocketFull => self = cancel.run_until_cancelled(self.writable(settings.stall_timeout)).await??,
                Halt::Behind => {
                    let outcome = cancel.run_until_cancelled(self.read_log(settings.keepalive)).await;
                    if outcome.is_some_and(|outcome| outcome.is_err() || !self.discard_input()) {
                        return None;
                    }
                }
            }
        }
        self.close();
        None
    }

    /// Keepalives go out beside the read. Were it begun again after each, a slow one would never finish.
    async fn read_log(&mut self, keepalive: Duration) -> io::Result<()> {
        let mut read = pin!(self.stream.source.read_log());
        while timeout_at(self.last_write + keepalive, &mut read).await.is_err() {
            self.body.queue_keepalive();
            self.body.try_flush(&self.tcp)?;
            self.last_write = Instant::now();
        }
        Ok(())
    }

    /// `None` if the socket stays full for too long.
    async fn writable(self, stall_timeout: Duration) -> Option<Self> {
        let tcp = tokio::net::TcpStream::from_std(self.tcp).ok()?;
        if timeout(stall_timeout, tcp.writable()).await.is_err() {
            // Closing then frees the kernel's buffers at once, and does not try to deliver them.
            let _ = tcp.set_zero_linger();
            return None;
        }
        Some(Self { tcp: tcp.into_std().ok()?, ..self })
    }
}
