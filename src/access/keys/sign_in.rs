//! The codes in sign-in links. A browser keeps every link in its history, so a link holds a code that is soon worth
//! nothing, and the page trades it for the token.

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use tokio::time::Instant;

const CODE_LIFETIME: Duration = Duration::from_secs(300);
/// Past this, a new code ends the oldest.
const MAX_CODES: usize = 100;

/// Oldest first, and in memory only.
#[derive(Default)]
pub struct SignInCodes(Mutex<VecDeque<Unused>>);

struct Unused {
    code_sha256: [u8; 32],
    token: String,
    expires: Instant,
}

impl SignInCodes {
    pub fn insert(&self, code_sha256: [u8; 32], token: String) {
        let mut codes = self.0.lock();
        if codes.len() == MAX_CODES {
            codes.pop_front();
        }
        codes.push_back(Unused { code_sha256, token, expires: Instant::now() + CODE_LIFETIME });
    }

    pub fn take(&self, code_sha256: [u8; 32]) -> Option<String> {
        let mut codes = self.0.lock();
        codes.retain(|code| code.expires > Instant::now());
        let index = codes.iter().position(|code| code.code_sha256.ct_eq(&code_sha256).into())?;
        codes.remove(index).map(|code| code.token)
    }
}
