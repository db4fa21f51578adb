//! The accept loop. hyper serves warp's filter on each connection until a request turns out to be a stream, and then
//! gives the socket back, which frees its buffers. It gets the socket again when the stream has ended.

use std::{
    convert::Infallible,
    io,
    net::SocketAddr,
    pin::pin,
    sync::{Arc, Weak},
    time::Duration,
};

use http::{HeaderValue, Version, header::CONNECTION};
use http_body_util::BodyExt;
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::{Notify, mpsc},
    time::sleep,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    connection_limit::{ConnectionLimit, ConnectionPermit, IdleGuard},
    reply::Response,
    request::Peer,
    router,
    services::{Services, Settings},
    stream::{FanOut, OpenStream, Stream, StreamHandoff},
};

/// It is also how long a connection may be idle.
pub const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// hyper refuses a head over this with a bare 431. The guard refuses smaller ones with an explanation.
const READ_BUFFER: usize = 64 << 10;
/// Deep enough for thousands of viewers who reconnect at once. The kernel may cap it.
const BACKLOG: u32 = 16_384;
const KEEP_ALIVE: &str = "keep-alive";
const CLOSE: &str = "close";

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    bind(address)?.listen(BACKLOG)
}

/// It is bound for reuse, so until it listens, it leaves the port free for a server.
pub fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket)
}

/// Serves until `stop`. The tasks end once every connection is closed.
pub fn serve(
    listener: TcpListener,
    services: Arc<Services>,
    tasks: &TaskTracker,
    stop: &CancellationToken,
) -> io::Result<()> {
    let fan_out = Arc::new(FanOut::start(services.settings, tasks, stop)?);
    let accepting = accept(listener, services, fan_out, tasks.clone(), stop.clone());
    tasks.spawn(stop.clone().run_until_cancelled_owned(accepting));
    Ok(())
}

async fn accept(
    listener: TcpListener,
    services: Arc<Services>,
    fan_out: Arc<FanOut>,
    tasks: TaskTracker,
    stop: CancellationToken,
) {
    let Settings { max_connections, stall_timeout, .. } = services.settings;
    let connection_limit = ConnectionLimit::new(max_connections);
    let routes = Arc::new(TowerToHyperService::new(warp::service(router::filter(services))));
    let (keep_alive, mut released) = mpsc::unbounded_channel();
    let spawn = |mut socket: TcpStream, peer: SocketAddr, permit: ConnectionPermit| {
        let connection = Connection::new(peer, &connection_limit);
        let routes = routes.clone();
        let fan_out = fan_out.clone();
        let keep_alive = keep_alive.clone();
        let stop = stop.clone();
        tasks.spawn(async move {
            let serving = connection.serve(&mut socket, routes, stall_timeout);
            if let Some(Some((head, stream))) = stop.run_until_cancelled(serving).await
                && let Ok(tcp) = socket.into_std()
            {
                let keep_alive = (head.headers[CONNECTION] == KEEP_ALIVE).then_some(keep_alive);
                fan_out.serve(OpenStream::new(stream, tcp, &head, permit, keep_alive));
            }
        });
    };
    let accepting = async {
        loop {
            let permit = connection_limit.acquire().await;
            match listener.accept().await {
                Ok((socket, peer)) => spawn(socket, peer, permit),
                // Out of descriptors or memory, or the peer has gone: none of them lasts.
                Err(_) => sleep(Duration::from_millis(20)).await,
            }
        }
    };
    let reusing = async {
        while let Some((tcp, permit)) = released.recv().await {
            if connection_limit.has_room_after_stream()
                && let Ok(peer) = tcp.peer_addr()
                && let Ok(socket) = TcpStream::from_std(tcp)
            {
                spawn(socket, peer, permit);
            }
        }
    };
    tokio::join!(accepting, reusing);
}

type StreamAnswer = (http::response::Parts, Stream);

struct Connection {
    peer: SocketAddr,
    connection_limit: Arc<ConnectionLimit>,
    idle: Mutex<Option<IdleGuard>>,
    stream: Mutex<Option<StreamAnswer>>,
    /// hyper's part is over: the connection is a stream now, or is evicted.
    done: Arc<Notify>,
}

/// A request is under way until its answer's body is dropped.
struct InFlight(Weak<Connection>);

impl Connection {
    fn new(peer: SocketAddr, connection_limit: &Arc<ConnectionLimit>) -> Arc<Self> {
        let done = Arc::new(Notify::new());
        let idle = Mutex::new(Some(connection_limit.idle(done.clone())));
        Arc::new(Self { peer, connection_limit: connection_limit.clone(), idle, stream: Mutex::default(), done })
    }

    /// Gives the head of a stream's answer and the stream, if a request turns out to be one.
    async fn serve<S>(
        self: Arc<Self>,
        socket: &mut TcpStream,
        routes: Arc<S>,
        stall_timeout: Duration,
    ) -> Option<StreamAnswer>
    where
        S: Service<http::Request<Incoming>, Response = Response, Error = Infallible, Future: Send> + Send + Sync,
    {
        set_socket_options(socket, stall_timeout).ok()?;
        let mut socket = pin!(TimeoutWriter::new(socket));
        socket.as_mut().set_timeout_pinned(Some(stall_timeout));

        let service = service_fn(|mut request: http::Request<Incoming>| {
            self.idle.lock().take();
            let connection = self.clone();
            let in_flight = InFlight(Arc::downgrade(&self));
            let version = request.version();
            let has_body = !request.body().is_end_stream();
            // A stream reads no body, which would then pass for the next request.
            let after_stream = if has_body || asks_to_close(&request) { CLOSE } else { KEEP_ALIVE };
            request.extensions_mut().insert(Peer(self.peer.ip()));
            let answer = routes.call(request);
            async move {
                let (mut head, body) = answer.await?.into_parts();
                if let Some(stream) = head.extensions.remove().and_then(StreamHandoff::take) {
                    head.version = version;
                    head.headers.insert(CONNECTION, HeaderValue::from_static(after_stream));
                    *connection.stream.lock() = Some((head, stream));
                    connection.done.notify_one();
                    return std::future::pending().await;
                }
                // hyper closes a connection whose body was left unread, but does not say so.
                if has_body && !head.status.is_success() {
                    head.headers.insert(CONNECTION, HeaderValue::from_static(CLOSE));
                }
                // These hold a heavy request's permit, which it needs until its body is sent.
                let held = (in_flight, std::mem::take(&mut head.extensions));
                let body = body.map_err(move |error| {
                    let _until_dropped = &held;
                    error
                });
                Ok::<_, Infallible>(http::Response::from_parts(head, body))
            }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(READ_BUFFER);
        let mut serving = http.serve_connection(TokioIo::new(socket), service);
        let (mut head, stream) = tokio::select! {
            biased;
            _ = &mut serving => None,
            () = self.done.notified() => self.stream.lock().take(),
        }?;
        // The start of a pipelined request is lost with hyper's buffer.
        if !serving.into_parts().read_buf.is_empty() {
            head.headers.insert(CONNECTION, HeaderValue::from_static(CLOSE));
        }
        Some((head, stream))
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        if let Some(connection) = self.0.upgrade() {
            *connection.idle.lock() = Some(connection.connection_limit.idle(connection.done.clone()));
        }
    }
}

fn asks_to_close(request: &http::Request<Incoming>) -> bool {
    let values = request.headers().get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let mut options = values.flat_map(|value| value.split(','));
    request.version() == Version::HTTP_10 || options.any(|option| option.trim().eq_ignore_ascii_case(CLOSE))
}

fn set_socket_options(socket: &TcpStream, stall_timeout: Duration) -> io::Result<()> {
    socket.set_nodelay(true)?;
    // Without these the kernel keeps megabytes for a reader that has stalled, and waits a quarter of an hour for a
    // peer that has vanished.
    #[cfg(target_os = "linux")]
    {
        socket2::SockRef::from(socket).set_tcp_notsent_lowat(256 << 10)?;
        socket2::SockRef::from(socket).set_tcp_user_timeout(Some(stall_timeout.min(Duration::from_secs(86_400))))?;
    }
    Ok(())
}
