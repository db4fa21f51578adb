//! Members-only chat stays with those who have a token, and an erased person stays erased.

mod cookies;
mod erasure;
mod files;
mod members;
mod support;
mod walk;
