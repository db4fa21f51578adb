//! Tells which of many sockets have input, which for a viewer means that it has hung up. tokio could tell too, at a
//! few hundred bytes for each socket.

use std::{io, net::TcpStream, os::fd::AsRawFd, time::Duration};

use mio::{Events, Poll, Token, unix::SourceFd};
use tokio::io::{Interest, unix::AsyncFd};

const EVENTS_AT_ONCE: usize = 64;

pub struct HangUps {
    poll: AsyncFd<Poll>,
    events: Events,
}

impl HangUps {
    #[expect(unsafe_code)]
    pub fn new() -> io::Result<Self> {
        let poll = Poll::new()?;
        // SAFETY: a `Poll` owns one descriptor for its whole life, and this one is never replaced.
        let poll = unsafe { AsyncFd::register_with_interest(poll, Interest::READABLE) }?;
        Ok(Self { poll, events: Events::with_capacity(EVENTS_AT_ONCE) })
    }

    pub fn add(&self, tcp: &TcpStream, key: usize) -> io::Result<()> {
        self.poll.get_ref().registry().register(&mut SourceFd(&tcp.as_raw_fd()), Token(key), mio::Interest::READABLE)
    }

    pub fn remove(&self, tcp: &TcpStream) {
        let _ = self.poll.get_ref().registry().deregister(&mut SourceFd(&tcp.as_raw_fd()));
    }

    /// The keys of some that have input. Each must be read until it would block. It fails only as the runtime stops.
    pub async fn next(&mut self) -> io::Result<Vec<usize>> {
        loop {
            let mut ready = self.poll.readable_mut().await?;
            // Only a signal can interrupt it, and it is then tried again.
            if ready.get_inner_mut().poll(&mut self.events, Some(Duration::ZERO)).is_err() {
                continue;
            }
            if !self.events.is_empty() {
                return Ok(self.events.iter().map(|event| event.token().0).collect());
            }
            ready.clear_ready();
        }
    }
}
