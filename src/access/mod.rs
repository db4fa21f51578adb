//! Who is asking, and how much they may ask: rates, concurrency and quota.

mod address;
mod keys;
mod quota;
mod rates;
mod refusals;
mod slots;

use std::{collections::BTreeMap, hash::BuildHasher, net::IpAddr, sync::Arc, time::Duration};

use ipnet::IpNet;
use tokio_util::sync::CancellationToken;

use foldhash::quality::FixedState;

use self::{address::Proxies, keys::Key, quota::Quota, rates::Limiter, slots::Slots};
pub use self::{
    address::{Client, parse_range},
    keys::{KeyInfo, KeySettings, Keyring, new_token},
    rates::{Class, Limit, Standing, Verdict},
    refusals::{Refusals, Sample},
    slots::Slot,
};
use crate::{
    demand::{ClientId, Reservation},
    model::{Error, ErrorCode},
    store::{RowChange, Store, StoreError},
};

const HEAVY_REQUESTS: u32 = 2;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Those that differ from their defaults.
    pub rates: BTreeMap<Class, Limit>,
    pub max_streams: u32,
    pub max_client_streams: u32,
    pub room_quota: u32,
    pub replay_quota: u32,
    pub trusted_proxies: Vec<IpNet>,
    pub exempt: Vec<IpNet>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Anyone,
    /// An API key that came in the URL, where it may be seen. It reads what it names, and lists nothing.
    KeyInUrl,
    Key,
    Admin,
}

#[derive(Clone, Copy)]
pub enum Token<'a> {
    Bearer(&'a str),
    InUrl(&'a str),
}

#[derive(Clone)]
pub struct Caller {
    pub role: Role,
    client: Client,
    key: Option<Arc<Key>>,
    is_exempt: bool,
}

impl Caller {
    pub fn id(&self) -> ClientId {
        ClientId(FixedState::default().hash_one(self.client))
    }

    /// Whether the rooms that it opens are the owner's.
    pub fn is_owner(&self) -> bool {
        self.is_exempt || self.has_token()
    }

    pub fn has_token(&self) -> bool {
        self.role > Role::Anyone
    }
}

pub struct Limits {
    settings: Settings,
    proxies: Proxies,
    limiters: [Limiter; Class::ALL.len()],
    streams: Arc<Slots>,
    heavy: Arc<Slots>,
    quota: Arc<Quota>,
    pub keys: Keyring,
    pub refusals: Refusals,
    stop: CancellationToken,
}

impl Limits {
    /// `stop` ends every stream.
    pub async fn load(
        settings: Settings,
        admin_token: &str,
        store: &Store,
        stop: CancellationToken,
    ) -> Result<Self, StoreError> {
        let limit = |class: Class| settings.rates.get(&class).cloned().unwrap_or_else(|| class.default_limit());
        Ok(Self {
            proxies: Proxies::new(settings.trusted_proxies.clone()),
            limiters: Class::ALL.map(|class| Limiter::new(class, &limit(class))),
            streams: Arc::default(),
            heavy: Arc::default(),
            quota: Arc::new(Quota::load(store).await?),
            keys: Keyring::load(admin_token, store.clone(), stop.clone()).await?,
            refusals: Refusals::default(),
            settings,
            stop,
        })
    }

    /// The caller, known only by address. `forwarded` is each `X-Forwarded-For` header.
    pub fn stranger<'a>(&self, peer: IpAddr, forwarded: impl DoubleEndedIterator<Item = &'a [u8]>) -> Caller {
        let address = self.proxies.real_address(peer, forwarded);
        let is_exempt = self.settings.exempt.iter().any(|range| range.contains(&address));
        Caller { role: Role::Anyone, client: address.into(), key: None, is_exempt }
    }

    /// The caller that a token makes of a stranger, if it is a right one.
    pub fn sign_in(&self, stranger: &Caller, token: Token) -> Option<Caller> {
        let (role, text) = match token {
            Token::Bearer(text) if self.keys.is_admin(text) => {
                return Some(Caller { role: Role::Admin, client: Client::Admin, key: None, is_exempt: true });
            }
            Token::Bearer(text) => (Role::Key, text),
            Token::InUrl(text) => (Role::KeyInUrl, text),
        };
        let key = self.keys.find(text)?;
        Some(Caller { role, client: key.client, key: Some(key), is_exempt: stranger.is_exempt })
    }

    /// Spends one token of a rate.
    pub fn spend(&self, caller: &Caller, class: Class) -> Verdict {
        if caller.is_exempt {
            return Verdict { standing: None, outcome: Ok(()) };
        }
        let own = caller.key.as_ref().and_then(|key| key.limiters.get(&class));
        own.unwrap_or(&self.limiters[class as usize]).spend(caller.client)
    }

    pub fn open_stream(&self, caller: &Caller) -> Result<Slot, Error> {
        let own = caller.key.as_ref().and_then(|key| key.row.max_streams).unwrap_or(self.settings.max_client_streams);
        let (own, all) = (if caller.is_exempt { u32::MAX } else { own }, self.settings.max_streams);
        self.streams.take(caller.client, own, all).map_err(|full| {
            let error = match full {
                slots::Full::Client => Error::new(
                    ErrorCode::TooManyStreams,
                    format!(
                        "You can have {own} streams open at once (--max-client-streams). Close one, then try again."
                    ),
                ),
                slots::Full::Server => Error::new(
                    ErrorCode::ServerBusy,
                    format!("The server has {all} streams open, which is its --max-streams. Try again later."),
                ),
            };
            error.retry_after(Duration::from_secs(5))
        })
    }

    pub fn open_streams(&self) -> u32 {
        self.streams.taken()
    }

    pub fn begin_heavy(&self, caller: &Caller) -> Result<Option<Slot>, Error> {
        let slot = (!caller.is_exempt).then(|| self.heavy.take(caller.client, HEAVY_REQUESTS, u32::MAX));
        slot.transpose().map_err(|_| {
            let message =
                format!("You can run {HEAVY_REQUESTS} heavy requests at once. Try again when one has finished.");
            Error::new(ErrorCode::RateLimited, message).retry_after(Duration::from_secs(1))
        })
    }

    /// Reserves one of the caller's new rooms for today.
    pub fn reserve_room(&self, caller: &Caller) -> Result<Option<Box<dyn Reservation>>, Error> {
        let allowed = caller.key.as_ref().and_then(|key| key.row.room_quota).unwrap_or(self.settings.room_quota);
        (!caller.is_exempt).then(|| self.quota.reserve_room(caller.client, allowed)).transpose()
    }

    /// Spends this many of the replay messages that a caller without a token may have stored today.
    pub fn spend_replay(&self, caller: &Caller, messages: usize) -> Result<Vec<RowChange>, Error> {
        match caller.is_owner() {
            true => Ok(Vec::new()),
            false => self.quota.spend_replay(caller.client, messages, self.settings.replay_quota),
        }
    }

    /// Cancelled when the caller's streams must close: at shutdown, or when its key is revoked.
    pub fn cancellation(&self, caller: &Caller) -> CancellationToken {
        caller.key.as_ref().map_or(&self.stop, |key| &key.revoked).clone()
    }

    /// Forgets clients whose buckets are full again.
    pub fn sweep(&self) {
        self.limiters.iter().for_each(Limiter::sweep);
    }
}
