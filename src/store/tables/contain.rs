//! Turns a panic over damaged bytes into an error.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use crate::store::StoreError;

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// redb trusts its file, and may panic on one that was damaged from outside. That is reported as damage, so the panic
/// itself goes only to the debug log.
pub fn contain<T>(work: impl FnOnce() -> Result<T, StoreError>) -> Result<T, StoreError> {
    static HOOK: Once = Once::new();
    // The hook cannot be changed while this thread unwinds.
    if !std::thread::panicking() {
        HOOK.call_once(|| {
            let print = panic::take_hook();
            panic::set_hook(Box::new(move |panic| match IS_CONTAINED.get() {
                true => tracing::debug!("the store {panic}"),
                false => print(panic),
            }));
        });
    }
    let was_contained = IS_CONTAINED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINED.set(was_contained);
    outcome.unwrap_or_else(|_| Err(StoreError::damaged("a page makes no sense")))
}
