//! Who is asking, and how much they may ask: rates, concurrency and quota.

mod address;
mod keys;
mod permits;
mod quota;
mod rates;
mod refusals;
mod shared;

use std::{collections::BTreeMap, net::IpAddr, sync::Arc, time::Duration};

use ipnet::IpNet;
use tokio_util::sync::CancellationToken;

use self::{
    address::Proxies,
    keys::Key,
    keys::Keyring,
    permits::{Full, Permits},
    quota::{Quota, Replays},
    rates::Limiter,
    refusals::Refusals,
    shared::Shared,
};
pub use self::{
    address::{Client, parse_range},
    keys::{KeyInfo, KeySettings, new_token},
    permits::Permit,
    rates::{Class, Limit, RateStatus, Verdict},
    refusals::Sample,
};
use crate::{
    demand::{Accounts, ClientId, Reservation},
    model::{Error, ErrorCode, StableHash},
    store::{LimitTables, Store, StoreError, TombstoneFile},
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
    const ADMIN: Self = Self { role: Role::Admin, client: Client::Admin, key: None, is_exempt: true };

    fn with_key(&self, role: Role, key: Arc<Key>) -> Self {
        Self { role, client: key.client, key: Some(key), is_exempt: self.is_exempt }
    }

    /// Nodes tell it to one another, so it must not depend on the machine or the build.
    pub fn id(&self) -> ClientId {
        ClientId(StableHash::default().text(&self.client.to_string()).finish())
    }

    /// Whether the rooms that it opens are the owner's.
    pub fn is_owner(&self) -> bool {
        self.is_exempt || self.has_token()
    }

    /// `None` for the owner, who pays for no replay.
    pub fn account(&self) -> Option<String> {
        (!self.is_owner()).then(|| self.client.to_string())
    }

    pub fn has_token(&self) -> bool {
        self.role > Role::Anyone
    }
}

pub struct Limits {
    settings: Settings,
    proxies: Proxies,
    limiters: [Limiter; Class::ALL.len()],
    streams: Arc<Permits>,
    heavy: Arc<Permits>,
    quota: Arc<Quota>,
    replays: Arc<Replays>,
    shared: Option<Shared>,
    pub keys: Keyring,
    pub refusals: Refusals,
    stop: CancellationToken,
}

impl Limits {
    /// `stop` ends every stream. With `tables`, the limits are those of a cluster.
    pub async fn load(
        settings: Settings,
        admin_token: &str,
        store: &Store,
        tombstone_file: Option<TombstoneFile>,
        tables: Option<LimitTables>,
        stop: CancellationToken,
    ) -> Result<Self, StoreError> {
        let limit = |class: Class| settings.rates.get(&class).cloned().unwrap_or_else(|| class.default_limit());
        let quota = Arc::new(Quota::load(store).await?);
        Ok(Self {
            proxies: Proxies::new(settings.trusted_proxies.clone()),
            limiters: Class::ALL.map(|class| Limiter::new(class, &limit(class))),
            streams: Arc::default(),
            heavy: Arc::default(),
            replays: Arc::new(Replays { quota: quota.clone(), tables: tables.clone(), allowed: settings.replay_quota }),
            quota,
            keys: Keyring::load(admin_token, store.clone(), tombstone_file, tables.clone(), stop.clone()).await?,
            shared: tables.map(|tables| Shared::start(tables, &stop)),
            refusals: Refusals::default(),
            settings,
            stop,
        })
    }

    /// The caller, known only by address. `forwarded` is each `X-Forwarded-For` header.
    pub fn anonymous<'a>(&self, peer: IpAddr, forwarded: impl DoubleEndedIterator<Item = &'a [u8]>) -> Caller {
        let address = self.proxies.real_address(peer, forwarded);
        let is_exempt = self.settings.exempt.iter().any(|range| range.contains(&address));
        Caller { role: Role::Anyone, client: address.into(), key: None, is_exempt }
    }

    /// The caller that a token makes of a stranger, if it is a right one.
    pub fn sign_in(&self, anonymous: &Caller, token: Token) -> Option<Caller> {
        let (role, text) = match token {
            Token::Bearer(text) if self.keys.is_admin(text) => return Some(Caller::ADMIN),
            Token::Bearer(text) => (Role::Key, text),
            Token::InUrl(text) => (Role::KeyInUrl, text),
        };
        Some(anonymous.with_key(role, self.keys.find(text)?))
    }

    /// Gives a code with which `url` can be fetched as this caller, once.
    pub async fn create_download_code(&self, caller: &Caller, url: &str) -> Result<String, Error> {
        self.keys.create_download_code(caller.client, url).await
    }

    /// The caller who made the code, if it is good and their key still is.
    pub async fn redeem_download_code(
        &self,
        anonymous: &Caller,
        code: &str,
        url: &str,
    ) -> Result<Option<Caller>, Error> {
        let Some(client) = self.keys.redeem_download_code(code, url).await? else { return Ok(None) };
        if client == Client::Admin.to_string() {
            return Ok(Some(Caller::ADMIN));
        }
        self.keys.catch_up().await?;
        Ok(self.keys.find_client(client).map(|key| anonymous.with_key(Role::Key, key)))
    }

    /// As `sign_in`, for a key that another node may have made a moment ago. A node that cannot look must not call it
    /// wrong, since a client gives up on that.
    pub async fn reload_and_sign_in(&self, anonymous: &Caller, token: Token<'_>) -> Result<Option<Caller>, Error> {
        if self.shared.as_ref().is_some_and(|shared| shared.tables.is_away()) {
            return Err(StoreError::away().into());
        }
        Box::pin(self.keys.catch_up()).await?;
        Ok(self.sign_in(anonymous, token))
    }

    /// Spends one token of a rate.
    pub async fn spend(&self, caller: &Caller, class: Class) -> Verdict {
        if caller.is_exempt {
            return Verdict { rate_status: None, outcome: Ok(()) };
        }
        let own = caller.key.as_ref().and_then(|key| key.limiters.get(&class));
        let limiter = own.unwrap_or(&self.limiters[class as usize]);
        let verdict = limiter.spend(caller.client);
        match &self.shared {
            Some(Shared { tables, .. }) if verdict.outcome.is_ok() => {
                Box::pin(limiter.spend_in(tables, caller.client)).await.unwrap_or(verdict)
            }
            _ => verdict,
        }
    }

    pub async fn open_stream(&self, caller: &Caller) -> Result<Permit, Error> {
        let own = caller.key.as_ref().and_then(|key| key.row.max_streams).unwrap_or(self.settings.max_client_streams);
        let own = if caller.is_exempt { u32::MAX } else { own };
        let all = self.settings.max_streams;
        let refuse = |full| {
            let error = match full {
                Full::Client => Error::new(
                    ErrorCode::TooManyStreams,
                    format!(
                        "You can have {own} streams open at once (--max-client-streams). Close one, then try again."
                    ),
                ),
                Full::Server => Error::new(
                    ErrorCode::ServerBusy,
                    format!("The server has {all} streams open, which is its --max-streams. Try again later."),
                ),
            };
            error.retry_after(Duration::from_secs(5))
        };
        let mut permit = self.streams.take(caller.client, own, all).map_err(refuse)?;
        if let Some(shared) = self.shared.as_ref().filter(|_| !caller.is_exempt) {
            permit.counted = Some(shared.streams.open(caller.client, own).await.ok_or_else(|| refuse(Full::Client))?);
        }
        Ok(permit)
    }

    pub fn open_streams(&self) -> u32 {
        self.streams.taken()
    }

    pub fn begin_heavy(&self, caller: &Caller) -> Result<Option<Permit>, Error> {
        let permit = (!caller.is_exempt).then(|| self.heavy.take(caller.client, HEAVY_REQUESTS, u32::MAX));
        permit.transpose().map_err(|_| {
            let message =
                format!("You can run {HEAVY_REQUESTS} heavy requests at once. Try again when one has finished.");
            Error::new(ErrorCode::RateLimited, message).retry_after(Duration::from_secs(1))
        })
    }

    /// Reserves one of the caller's new rooms for today.
    pub async fn reserve_room(&self, caller: &Caller) -> Result<Option<Box<dyn Reservation>>, Error> {
        if caller.is_exempt {
            return Ok(None);
        }
        let allowed = caller.key.as_ref().and_then(|key| key.row.room_quota).unwrap_or(self.settings.room_quota);
        let tables = self.shared.as_ref().map(|shared| &shared.tables);
        self.quota.reserve_room(caller.client, allowed, tables).await.map(Some)
    }

    /// Where callers without a token pay for the replay messages that they have stored.
    pub fn accounts(&self) -> Arc<dyn Accounts> {
        self.replays.clone()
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The number is the XXH3 of the address and the byte 0xFF, from the reference implementation.
    #[test]
    fn a_client_has_the_same_id_on_every_machine() {
        let caller = Caller { client: Client::V4([192, 0, 2, 1].into()), ..Caller::ADMIN };
        assert_eq!(caller.id().0, 0x7229_36fc_eed0_1dfd);
    }
}
