//! The codes in sign-in links and download links. A browser keeps every link in its history, so a link holds no
//! token, but a code that works once, soon, and for one purpose.

use std::{collections::VecDeque, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::time::Instant;

use crate::store::{LimitTables, StoreError};

/// Past this, a new code ends the oldest.
const MAX_CODES: usize = 100;
const SIGNATURE_CHARS: usize = 16;

pub struct Codes {
    kind: &'static str,
    lifetime: Duration,
    admin_token: String,
    /// Oldest first, and in memory only.
    unused: Mutex<VecDeque<Unused>>,
    /// In a cluster, the codes' hashes are here instead.
    tables: Option<LimitTables>,
}

struct Unused {
    code_sha256: [u8; 32],
    expires: Instant,
}

impl Codes {
    pub fn new(kind: &'static str, lifetime: Duration, admin_token: &str, tables: Option<LimitTables>) -> Self {
        Self { kind, lifetime, admin_token: admin_token.into(), unused: Mutex::default(), tables }
    }

    pub async fn create(&self, random: &str, purpose: &str) -> Result<String, StoreError> {
        let code = format!("{}{random}", self.signature(random, purpose));
        let code_sha256: [u8; 32] = Sha256::digest(&code).into();
        if let Some(tables) = &self.tables {
            tables.add_code(self.kind, &code_sha256, self.lifetime, MAX_CODES).await?;
            return Ok(code);
        }
        let mut unused = self.unused.lock();
        if unused.len() == MAX_CODES {
            unused.pop_front();
        }
        unused.push_back(Unused { code_sha256, expires: Instant::now() + self.lifetime });
        Ok(code)
    }

    /// Says whether the code was made for this purpose and still good. Then it no longer is.
    pub async fn redeem(&self, code: &str, purpose: &str) -> Result<bool, StoreError> {
        let code_sha256: [u8; 32] = Sha256::digest(code).into();
        match &self.tables {
            _ if !self.is_signed(code, purpose) => Ok(false),
            Some(tables) => tables.take_code(&code_sha256).await,
            None => Ok(self.take(code_sha256)),
        }
    }

    fn take(&self, code_sha256: [u8; 32]) -> bool {
        let mut unused = self.unused.lock();
        unused.retain(|code| code.expires > Instant::now());
        let index = unused.iter().position(|code| code.code_sha256.ct_eq(&code_sha256).into());
        index.and_then(|index| unused.remove(index)).is_some()
    }

    /// It binds a code to its purpose. A right code spends no rate, so it also keeps guesses from the database.
    fn signature(&self, random: &str, purpose: &str) -> String {
        let mac = Hmac::<Sha256>::new_from_slice(self.admin_token.as_bytes()).expect("HMAC takes a key of any length");
        let signed = mac.chain_update(Sha256::digest(purpose)).chain_update(random).finalize();
        BASE64_URL_SAFE_NO_PAD.encode(signed.into_bytes())[..SIGNATURE_CHARS].into()
    }

    fn is_signed(&self, code: &str, purpose: &str) -> bool {
        let Some((signature, random)) = code.split_at_checked(SIGNATURE_CHARS) else { return false };
        signature.as_bytes().ct_eq(self.signature(random, purpose).as_bytes()).into()
    }
}
