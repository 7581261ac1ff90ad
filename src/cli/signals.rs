//! Ctrl-C, SIGTERM and SIGHUP. The first signal asks for what there is so far, and a later one ends the process.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use indicatif::ProgressDrawTarget;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::console::{self, BARS};
use crate::Interrupt;

const POLL_TIME: Duration = Duration::from_millis(20);
/// Signals this close to the first are the same request: `timeout` signals both the process and its group.
const SAME_REQUEST_TIME: Duration = Duration::from_secs(1);
/// Work that cannot check for an interrupt, such as a read from a silent pipe, is ended this long after the signal.
const WINDING_UP_TIME: Duration = Duration::from_secs(10);

static IS_DELIVERING: AtomicBool = AtomicBool::new(false);

/// The interrupt that signals raise. Until this is first called, they end the process as usual.
pub fn interrupt() -> Interrupt {
    static INTERRUPT: LazyLock<Interrupt> = LazyLock::new(catch_signals);
    INTERRUPT.clone()
}

/// The results of live work cannot be had again, so from here on only a second signal cuts their writing short.
pub fn begin_delivery() {
    IS_DELIVERING.store(true, Ordering::Relaxed);
}

fn catch_signals() -> Interrupt {
    let interrupt = Interrupt::default();
    let latest = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM].into_iter().chain(hangup()) {
        // Without a handler a signal ends the process as usual, which is no reason to refuse the job.
        let _ = signal_hook::flag::register_usize(signal, latest.clone(), signal as usize);
    }
    let switch = interrupt.clone();
    std::thread::spawn(move || act_on_signals(&latest, &switch));
    interrupt
}

/// `latest` is the number of a signal that has come since the last look, or 0.
fn act_on_signals(latest: &AtomicUsize, interrupt: &Interrupt) {
    let mut first: Option<(usize, Instant)> = None;
    loop {
        std::thread::sleep(POLL_TIME);
        let signal = latest.swap(0, Ordering::Relaxed);
        match first {
            None if signal == 0 => {}
            None => {
                first = Some((signal, Instant::now()));
                interrupt.raise();
            }
            Some((_, since)) if signal != 0 && since.elapsed() > SAME_REQUEST_TIME => exit(signal),
            Some((signal, since)) if since.elapsed() > WINDING_UP_TIME && !IS_DELIVERING.load(Ordering::Relaxed) => {
                exit(signal)
            }
            Some(_) => {}
        }
    }
}

/// Ends the process with the status that a shell gives one that `signal` has killed.
fn exit(signal: usize) -> ! {
    // Standard error may be the very thing that blocks, so the last words get a thread and a moment of their own.
    std::thread::spawn(|| {
        let _ = BARS.clear();
        BARS.set_draw_target(ProgressDrawTarget::hidden());
        console::remark("ended by a signal, before the work was done");
    });
    std::thread::sleep(POLL_TIME);
    std::process::exit(128 + signal as i32)
}

/// SIGHUP, unless it is ignored, as under `nohup`. Only Linux tells that without unsafe code, so elsewhere it is left
/// alone.
fn hangup() -> Option<c_int> {
    const SIGHUP: c_int = 1;
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    let ignored = u128::from_str_radix(mask.trim(), 16).ok()?;
    (ignored & (1 << (SIGHUP - 1)) == 0).then_some(SIGHUP)
}
