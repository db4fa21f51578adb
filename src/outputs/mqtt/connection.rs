//! One connection to a broker. It never reconnects: what was not acknowledged is sent again from the log.

use std::{sync::Arc, time::Duration};

use rumqttc::{
    AsyncClient, ConnectReturnCode, ConnectionError, Event, EventLoop, LastWill, MqttOptions, Outgoing, Packet, QoS,
    Transport,
};
use rustls::ClientConfig;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::{sync::mpsc, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::outputs::{destination::Broker, failure::Failure};

const DEADLINE: Duration = Duration::from_secs(15);
/// The broker publishes the will of a client that has been silent for one and a half times this.
const KEEP_ALIVE: Duration = Duration::from_secs(30);
/// The default of 10 KiB is less than a message with many emoji.
const LARGEST_PACKET: usize = 16 << 20;
/// Mosquitto's own limit.
const MOST_IN_FLIGHT: u16 = 20;

pub struct Publish {
    pub topic: String,
    pub payload: String,
    pub is_retained: bool,
}

pub struct Connection {
    client: AsyncClient,
    /// One for each publish, in order, and last the reason why the connection ended.
    acknowledgements: mpsc::UnboundedReceiver<Result<(), Failure>>,
    task: AbortOnDropHandle<()>,
}

impl Connection {
    /// A broker drops an earlier connection with the same `id`. The `will` is retained.
    pub async fn open(broker: &Broker, id: u64, will: Option<(String, &str)>) -> Result<Self, Failure> {
        // Brokers need take no more than 23 letters and digits.
        let mut options = MqttOptions::new(format!("chatspool{:014x}", id >> 8), &broker.host, broker.port);
        options.set_keep_alive(KEEP_ALIVE).set_inflight(MOST_IN_FLIGHT).set_max_packet_size(1024, LARGEST_PACKET);
        if let Some((user, password)) = &broker.login {
            options.set_credentials(user, password);
        }
        if let Some((topic, payload)) = will {
            options.set_last_will(LastWill::new(topic, payload, QoS::AtLeastOnce, true));
        }
        if broker.uses_tls {
            let config = tls_config().map_err(|error| Failure::new(format!("Cannot set up TLS: {error}.")))?;
            options.set_transport(Transport::tls_with_config(config.into()));
        }
        let (client, mut events) = AsyncClient::new(options, MOST_IN_FLIGHT.into());
        events.network_options.set_tcp_nodelay(true);
        events.poll().await.map_err(describe)?;
        let (acknowledge, acknowledgements) = mpsc::unbounded_channel();
        Ok(Self { client, acknowledgements, task: AbortOnDropHandle::new(tokio::spawn(drive(events, acknowledge))) })
    }

    /// At QoS 1. A failure comes with how many the broker has acknowledged, and leaves the connection useless.
    pub async fn publish(&mut self, publishes: Vec<Publish>) -> Result<(), (usize, Failure)> {
        let count = publishes.len();
        let queue = async {
            for Publish { topic, payload, is_retained } in publishes {
                // This only queues it. If the connection has ended, the acknowledgements say why.
                let _ = self.client.publish(topic, QoS::AtLeastOnce, is_retained, payload).await;
            }
            Ok(())
        };
        let collect = async {
            for acknowledged in 0..count {
                let answer = timeout(DEADLINE, self.acknowledgements.recv()).await.ok().flatten();
                let silence = || Err(Failure::new("The broker did not acknowledge a message."));
                answer.unwrap_or_else(silence).map_err(|failure| (acknowledged, failure))?;
            }
            Ok(())
        };
        tokio::try_join!(queue, collect).map(drop)
    }

    /// Waits until an idle connection ends.
    pub async fn lost(&mut self) -> Failure {
        let reason = self.acknowledgements.recv().await.and_then(Result::err);
        reason.unwrap_or_else(|| Failure::new("The connection to the broker was lost."))
    }

    /// The broker then discards the will.
    pub async fn close(self) {
        if self.client.try_disconnect().is_ok() {
            let _ = timeout(DEADLINE, self.task).await;
        }
    }
}

async fn drive(mut events: EventLoop, acknowledge: mpsc::UnboundedSender<Result<(), Failure>>) {
    loop {
        match events.poll().await {
            Ok(Event::Incoming(Packet::PubAck(_))) => drop(acknowledge.send(Ok(()))),
            Ok(Event::Outgoing(Outgoing::Disconnect)) => return,
            Ok(_) => {}
            Err(error) => {
                // Those that were read together with the connection's end.
                let is_acknowledgement = |event: &&Event| matches!(event, Event::Incoming(Packet::PubAck(_)));
                events.state.events.iter().filter(is_acknowledgement).for_each(|_| drop(acknowledge.send(Ok(()))));
                return drop(acknowledge.send(Err(describe(error))));
            }
        }
    }
}

fn tls_config() -> Result<ClientConfig, rustls::Error> {
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    Ok(builder.with_safe_default_protocol_versions()?.with_platform_verifier()?.with_no_client_auth())
}

fn describe(error: ConnectionError) -> Failure {
    use ConnectReturnCode::{BadUserNamePassword, NotAuthorized};
    Failure::new(match error {
        ConnectionError::ConnectionRefused(BadUserNamePassword | NotAuthorized) => {
            "The broker refused the login. Check the user name and password in the output's URL.".into()
        }
        ConnectionError::ConnectionRefused(code) => format!("The broker refused the connection: {code:?}."),
        ConnectionError::Io(error) => format!("The broker cannot be reached: {error}."),
        ConnectionError::Tls(error) => format!("The broker cannot be reached over TLS: {error}."),
        ConnectionError::NetworkTimeout | ConnectionError::FlushTimeout => "The broker did not answer in time.".into(),
        _ => "The connection to the broker was lost.".into(),
    })
}
