//! Members-only chat stays with those who have a token, and an erased person stays erased.

mod cookies;
mod erasure;
mod files;
mod folder;
mod imports;
mod members;
#[expect(dead_code, reason = "the tests of outputs use the rest")]
#[path = "../outputs/receiver.rs"]
mod receiver;
mod restore;
mod revocation;
mod rewritten;
mod support;
mod walk;
