//! The codes in sign-in links. A browser keeps every link in its history, so a link holds a code that is soon worth
//! nothing, and the page trades it for the token.

use std::{collections::VecDeque, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::time::Instant;

use crate::store::{LimitTables, StoreError};

const CODE_LIFETIME: Duration = Duration::from_secs(300);
/// Past this, a new code ends the oldest.
const MAX_CODES: usize = 100;
const SIGNATURE_CHARS: usize = 16;

pub struct SignInCodes {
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

impl SignInCodes {
    pub fn new(admin_token: &str, tables: Option<LimitTables>) -> Self {
        Self { admin_token: admin_token.into(), unused: Mutex::default(), tables }
    }

    pub async fn create(&self, random: String) -> Result<String, StoreError> {
        if let Some(tables) = &self.tables {
            let code = format!("{}{random}", self.signature(&random));
            tables.add_sign_in_code(&Sha256::digest(&code), CODE_LIFETIME).await?;
            return Ok(code);
        }
        let mut unused = self.unused.lock();
        if unused.len() == MAX_CODES {
            unused.pop_front();
        }
        unused
            .push_back(Unused { code_sha256: Sha256::digest(&random).into(), expires: Instant::now() + CODE_LIFETIME });
        Ok(random)
    }

    /// Gives the admin token.
    pub async fn redeem(&self, code: &str) -> Result<Option<String>, StoreError> {
        let code_sha256: [u8; 32] = Sha256::digest(code).into();
        let was_unused = match &self.tables {
            Some(tables) => self.is_signed(code) && tables.take_sign_in_code(&code_sha256).await?,
            None => self.take(code_sha256),
        };
        Ok(was_unused.then(|| self.admin_token.clone()))
    }

    fn take(&self, code_sha256: [u8; 32]) -> bool {
        let mut unused = self.unused.lock();
        unused.retain(|code| code.expires > Instant::now());
        let index = unused.iter().position(|code| code.code_sha256.ct_eq(&code_sha256).into());
        index.and_then(|index| unused.remove(index)).is_some()
    }

    /// A right code spends no rate, so this is what keeps guesses from the database.
    fn signature(&self, random: &str) -> String {
        let mac = Hmac::<Sha256>::new_from_slice(self.admin_token.as_bytes()).expect("HMAC takes a key of any length");
        BASE64_URL_SAFE_NO_PAD.encode(mac.chain_update(random).finalize().into_bytes())[..SIGNATURE_CHARS].into()
    }

    fn is_signed(&self, code: &str) -> bool {
        let parts = code.split_at_checked(SIGNATURE_CHARS);
        parts.is_some_and(|(signature, random)| signature.as_bytes().ct_eq(self.signature(random).as_bytes()).into())
    }
}
