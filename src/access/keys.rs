//! The admin token and the API keys. Of these, only hashes are stored.

mod codes;

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use parking_lot::RwLock;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::codes::Codes;
use super::{Class, Client, rates::Limiter};
use crate::{
    model::{Error, ErrorCode, Timestamp},
    store::{
        KeyRow, LimitTables, Log, RevokedKeyRow, Row, RowAction, RowChange, Store, StoreError, TombstoneFile,
        Tombstones,
    },
};

const MAX_KEYS: usize = 1000;
const SIGN_IN_CODE_LIFETIME: Duration = Duration::from_secs(300);
const DOWNLOAD_CODE_LIFETIME: Duration = Duration::from_secs(60);
const SIGNING_IN: &str = "sign in";
const RELOAD_AFTER: Duration = Duration::from_secs(1);

/// A key's name, and the limits that it has in place of the server's.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KeySettings {
    /// Letters, digits, any of `-_.@` and inner spaces.
    #[schemars(length(min = 1, max = 64))]
    pub name: String,
    /// By name: `stream`, `start`, `read` or `heavy`. Each is COUNT/PERIOD, two of them joined by `+`, or `off`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub limits: BTreeMap<String, String>,
    #[schemars(range(max = u32::MAX))]
    pub room_quota: Option<u32>,
    #[schemars(range(max = u32::MAX))]
    pub max_streams: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Key")]
pub struct KeyInfo {
    #[serde(flatten)]
    pub settings: KeySettings,
    pub created: Timestamp,
}

pub struct Key {
    pub row: KeyRow,
    pub client: Client,
    pub limiters: BTreeMap<Class, Limiter>,
    pub revoked: CancellationToken,
}

#[derive(Clone)]
pub struct Keyring(Arc<Shared>);

struct Shared {
    admin_sha256: [u8; 32],
    admin_token: String,
    sign_in_codes: Codes,
    download_codes: Codes,
    keys: RwLock<BTreeMap<String, Arc<Key>>>,
    /// One change at a time, so that the store and `keys` agree.
    changing: tokio::sync::Mutex<()>,
    store: Store,
    tombstone_file: Option<TombstoneFile>,
    /// Other nodes change the keys too.
    is_shared: bool,
    stop: CancellationToken,
}

/// The prefix keeps it from starting with `-`, and lets secret scanners know it.
pub fn new_token() -> std::io::Result<String> {
    Ok(format!("csp_{}", random_text()?))
}

/// 192 random bits.
fn random_text() -> std::io::Result<String> {
    let mut random = [0; 24];
    getrandom::fill(&mut random).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random))
}

fn sha256(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

impl Keyring {
    pub async fn load(
        admin_token: &str,
        store: Store,
        tombstone_file: Option<TombstoneFile>,
        tables: Option<LimitTables>,
        stop: CancellationToken,
    ) -> Result<Self, StoreError> {
        let mut changes = store.row_changes(KeyRow::KIND);
        let is_shared = tables.is_some();
        let ring = Self(Arc::new(Shared {
            admin_sha256: sha256(admin_token),
            admin_token: admin_token.into(),
            sign_in_codes: Codes::new(SIGNING_IN, SIGN_IN_CODE_LIFETIME, admin_token, tables.clone()),
            download_codes: Codes::new("download", DOWNLOAD_CODE_LIFETIME, admin_token, tables),
            keys: RwLock::default(),
            changing: Default::default(),
            store,
            tombstone_file,
            is_shared,
            stop: stop.clone(),
        }));
        ring.0.reload().await?;
        if is_shared {
            let ring = ring.0.clone();
            tokio::spawn(stop.run_until_cancelled_owned(async move {
                while changes.changed().await.is_ok() {
                    // A revocation must not be missed.
                    while ring.lock_and_reload().await.is_err() {
                        sleep(RELOAD_AFTER).await;
                    }
                }
            }));
        }
        Ok(ring)
    }

    /// Takes in what other nodes have changed.
    pub async fn catch_up(&self) -> Result<(), StoreError> {
        if self.0.is_shared { self.0.lock_and_reload().await } else { Ok(()) }
    }

    pub(super) fn is_admin(&self, token: &str) -> bool {
        sha256(token).ct_eq(&self.0.admin_sha256).into()
    }

    pub(super) fn find(&self, token: &str) -> Option<Arc<Key>> {
        let hash = sha256(token);
        self.0.keys.read().values().find(|key| key.row.token_sha256.ct_eq(&hash).into()).cloned()
    }

    /// Gives a code that can be traded for the admin token, once.
    pub async fn create_sign_in_code(&self) -> Result<String, Error> {
        let random = random_text().map_err(StoreError::from)?;
        Ok(self.0.sign_in_codes.create(&random, SIGNING_IN).await?)
    }

    pub async fn redeem_sign_in_code(&self, code: &str) -> Result<Option<String>, Error> {
        Ok(self.0.sign_in_codes.redeem(code, SIGNING_IN).await?.then(|| self.0.admin_token.clone()))
    }

    /// Gives a code with which `url` can be fetched as `client`, once.
    pub(super) async fn create_download_code(&self, client: Client, url: &str) -> Result<String, Error> {
        let random = random_text().map_err(StoreError::from)?;
        let code = self.0.download_codes.create(&random, &format!("download {client} {url}")).await?;
        Ok(format!("{client}.{code}"))
    }

    /// Gives the name of the client whose code it was.
    pub(super) async fn redeem_download_code<'a>(&self, code: &'a str, url: &str) -> Result<Option<&'a str>, Error> {
        let Some((client, code)) = code.rsplit_once('.') else { return Ok(None) };
        Ok(self.0.download_codes.redeem(code, &format!("download {client} {url}")).await?.then_some(client))
    }

    pub(super) fn find_client(&self, client: &str) -> Option<Arc<Key>> {
        self.0.keys.read().values().find(|key| key.client.to_string() == client).cloned()
    }

    pub fn list(&self) -> Vec<KeyInfo> {
        let describe = |(name, key): (&String, &Arc<Key>)| {
            let KeyRow { limits, room_quota, max_streams, created, .. } = key.row.clone();
            KeyInfo { settings: KeySettings { name: name.clone(), limits, room_quota, max_streams }, created }
        };
        self.0.keys.read().iter().map(describe).collect()
    }

    /// Gives the new key's token, which cannot be had again.
    pub async fn create(&self, settings: KeySettings) -> Result<String, Error> {
        let KeySettings { name, limits, room_quota, max_streams } = settings;
        let is_plain = |c: char| c.is_alphanumeric() || " -_.@".contains(c);
        if !(1..=64).contains(&name.chars().count())
            || !name.chars().all(is_plain)
            || name.trim_matches([' ', '.']) != name
        {
            return Err(Error::invalid("A key's name is 1 to 64 letters, digits or any of -_.@ and inner spaces."));
        }
        let token = new_token().map_err(StoreError::from)?;
        let row = KeyRow { token_sha256: sha256(&token), created: Timestamp::now(), limits, room_quota, max_streams };
        let key = Key::new(row.clone(), &self.0.stop).map_err(|why| Error::invalid(format!("In `limits`, {why}.")))?;
        self.change(async move |ring| {
            let taken =
                Error::invalid(format!("There is a key named {name:?} already. Revoke it, or choose another name."));
            if ring.keys.read().contains_key(&name) {
                return Err(taken);
            }
            if ring.keys.read().len() >= MAX_KEYS {
                return Err(Error::invalid(format!("A server can have {MAX_KEYS} keys. Revoke one first.")));
            }
            ring.store.change_rows(vec![RowChange::insert(&name, &row)]).await?;
            // Another node may have made one in the same instant.
            if ring.is_shared && <dyn Log>::row(&ring.store, &name).await? != Some(row) {
                return Err(taken);
            }
            ring.keys.write().insert(name, key);
            Ok(token)
        })
        .await
    }

    /// Closes the key's streams too.
    pub async fn revoke(&self, name: String) -> Result<(), Error> {
        self.change(async move |ring| {
            let key = ring.keys.read().get(&name).cloned();
            let key = key.ok_or_else(|| Error::new(ErrorCode::NotFound, "There is no key of that name."))?;
            let revoked = RevokedKeyRow::name_for(&key.row);
            let deletion = RowChange::new::<KeyRow>(&name, RowAction::Delete);
            ring.store.change_rows(vec![deletion, RowChange::put(&revoked, &RevokedKeyRow)]).await?;
            ring.keys.write().remove(&name);
            key.revoked.cancel();
            if let Some(file) = &ring.tombstone_file {
                file.add(Tombstones { keys: [revoked].into(), ..Tombstones::default() }).await;
            }
            Ok(())
        })
        .await
    }

    /// In a task of its own: a client that hangs up must not leave a change stored and not in force.
    async fn change<T: Send + 'static, F: Future<Output = Result<T, Error>> + Send>(
        &self,
        change: impl FnOnce(Arc<Shared>) -> F + Send + 'static,
    ) -> Result<T, Error> {
        let ring = self.0.clone();
        let task = tokio::spawn(async move {
            let _guard = ring.changing.lock().await;
            if ring.is_shared {
                ring.reload().await?;
            }
            change(ring.clone()).await
        });
        task.await.unwrap_or(Err(StoreError::Closed.into()))
    }
}

impl Shared {
    async fn lock_and_reload(&self) -> Result<(), StoreError> {
        let _guard = self.changing.lock().await;
        self.reload().await
    }

    /// A key that is no longer stored is revoked.
    async fn reload(&self) -> Result<(), StoreError> {
        let rows: BTreeMap<_, _> = <dyn Log>::rows::<KeyRow>(&self.store).await?.into_iter().collect();
        let mut keys = self.keys.write();
        keys.extract_if(.., |name, key| rows.get(name) != Some(&key.row)).for_each(|(_, key)| key.revoked.cancel());
        for (name, row) in rows {
            if let Entry::Vacant(vacant) = keys.entry(name) {
                vacant.insert(Key::new(row, &self.stop).map_err(StoreError::Damaged)?);
            }
        }
        Ok(())
    }
}

impl Key {
    fn new(row: KeyRow, stop: &CancellationToken) -> Result<Arc<Self>, String> {
        let limiter = |(name, limit): (&String, &String)| match name.parse()? {
            Class::Auth => Err("auth counts by address, so a key cannot have its own".to_owned()),
            class => Ok((class, Limiter::new(class, &limit.parse()?))),
        };
        Ok(Arc::new(Self {
            client: Client::Key(std::array::from_fn(|index| row.token_sha256[index])),
            limiters: row.limits.iter().map(limiter).collect::<Result<_, _>>()?,
            revoked: stop.child_token(),
            row,
        }))
    }
}
