//! When long work must end early.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// Why a search ended before its job was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cut {
    /// The time limit passed.
    TimeLimit,
    /// The memory limit was reached.
    MemoryLimit,
    /// An observer made more tokens than the limit allows.
    TokenLimit,
    /// The user asked to stop.
    Interrupted,
}

impl std::fmt::Display for Cut {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Cut::TimeLimit => "stopped at the time limit",
            Cut::MemoryLimit => "stopped at the memory limit",
            Cut::TokenLimit => "stopped at the limit on tokens",
            Cut::Interrupted => "interrupted",
        })
    }
}

/// A switch that asks running work to deliver what it has. Clones share the switch.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Asks the work to stop, and tells whether that had been asked before.
    pub fn raise(&self) -> bool {
        self.0.swap(true, Ordering::Relaxed)
    }

    /// Whether a stop was asked for.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The time and memory that a search may use.
#[derive(Clone, Debug)]
pub struct Allowance {
    pub deadline: Option<Instant>,
    pub memory_bytes: usize,
    pub interrupt: Interrupt,
}

impl Allowance {
    pub fn new(time: Duration, memory_bytes: usize, interrupt: Interrupt) -> Self {
        Allowance { deadline: Instant::now().checked_add(time), memory_bytes, interrupt }
    }

    pub fn unlimited() -> Self {
        Allowance { deadline: None, memory_bytes: usize::MAX, interrupt: Interrupt::default() }
    }

    pub fn less(self, spent: Duration) -> Allowance {
        Allowance { deadline: self.deadline.and_then(|deadline| deadline.checked_sub(spent)), ..self }
    }

    /// With one in `parts` of the time that is left.
    pub fn part(&self, parts: u32) -> Allowance {
        let now = Instant::now();
        Allowance {
            deadline: self.deadline.map(|deadline| now + deadline.saturating_duration_since(now) / parts),
            ..self.clone()
        }
    }

    /// The reason to stop now, for work that holds `bytes` of memory.
    pub fn cut(&self, bytes: usize) -> Option<Cut> {
        if self.interrupt.is_raised() {
            Some(Cut::Interrupted)
        } else if bytes > self.memory_bytes {
            Some(Cut::MemoryLimit)
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Some(Cut::TimeLimit)
        } else {
            None
        }
    }
}
