//! Catches the panics of a system under test. Shrinking repeats a panic many times, so they are not printed.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static PLACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// The result of `work`, or else the message of its panic.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| match IS_CATCHING.get() {
            true => PLACE.set(info.location().map(ToString::to_string)),
            false => earlier(info),
        }));
    });

    let was_catching = IS_CATCHING.replace(true);
    // The system is not used again after a panic, so its state does not matter.
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    let place = PLACE.take().map(|place| format!(" at {place}")).unwrap_or_default();
    result.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        format!("it panicked{place}: {}", text.unwrap_or("with a value that is no text"))
    })
}
