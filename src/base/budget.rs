//! Budgets of time and memory, and the reasons for which long work ends early.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::memory;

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
    /// The solver, or a search on samples, spent its counted effort and left items unknown.
    EffortLimit,
    /// The user asked to stop.
    Interrupted,
}

impl std::fmt::Display for Cut {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Cut::TimeLimit => "stopped at the time limit",
            Cut::MemoryLimit => "stopped at the memory limit",
            Cut::TokenLimit => "stopped at the limit on tokens",
            Cut::EffortLimit => "stopped at the limit on effort",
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

    /// Withdraws the request, so that a model's coverage can serve further jobs.
    pub fn lower(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    /// Whether a stop was asked for.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The time and memory that a search may use.
#[derive(Clone, Debug)]
pub struct Budget {
    pub deadline: Option<Instant>,
    /// The whole time limit, of which a grace period is a share.
    time: Duration,
    pub memory_bytes: usize,
    pub interrupt: Interrupt,
    grace: Option<Arc<Grace>>,
}

/// A grace period: extra time to turn what has been found into a result. It begins when the work first sees that it
/// must stop.
#[derive(Debug)]
struct Grace {
    length: Duration,
    began: OnceLock<Instant>,
}

impl Grace {
    /// After an interrupt no grace period is longer than this either, as the user is waiting.
    const SHORTEST: Duration = Duration::from_secs(1);
    /// A grace period is the time limit divided by this, if that is longer.
    const PARTS: u32 = 10;

    fn is_over(&self, cut: Cut) -> bool {
        let length = if cut == Cut::Interrupted { self.length.min(Grace::SHORTEST) } else { self.length };
        self.began.get_or_init(Instant::now).elapsed() >= length
    }
}

impl Budget {
    pub fn new(time: Duration, memory_bytes: usize, interrupt: Interrupt) -> Self {
        // Only half of the address space can be filled, as growing lists and the threads' stacks reserve the rest.
        let memory_bytes = memory::address_space().map_or(memory_bytes, |bytes| memory_bytes.min(bytes / 2));
        Budget { deadline: Instant::now().checked_add(time), time, memory_bytes, interrupt, grace: None }
    }

    pub fn unlimited() -> Self {
        let interrupt = Interrupt::default();
        Budget { deadline: None, time: Duration::MAX, memory_bytes: usize::MAX, interrupt, grace: None }
    }

    /// The same limits for work that may take `time` from now on.
    pub fn lasting(&self, time: Duration) -> Budget {
        Budget::new(time, self.memory_bytes, self.interrupt.clone())
    }

    /// The same budget after `spent` of its time has been used elsewhere.
    pub fn less(self, spent: Duration) -> Budget {
        Budget { deadline: self.deadline.and_then(|deadline| deadline.checked_sub(spent)), ..self }
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// A budget for one stage of the work, whose time is what is left divided by `parts`.
    pub fn part(&self, parts: u32) -> Budget {
        let now = Instant::now();
        Budget {
            deadline: self.deadline.map(|deadline| now + deadline.saturating_duration_since(now) / parts),
            ..self.clone()
        }
    }

    /// A budget for one stage of the work, which leaves the time that is left divided by `parts` for the later ones.
    pub fn all_but_part(&self, parts: u32) -> Budget {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        self.clone().less(left.unwrap_or_default() / parts)
    }

    /// A budget for one stage of delivering a result, which may go on for a grace period after the time is up.
    pub fn with_grace(&self) -> Budget {
        self.with_part_of_grace(1)
    }

    /// The same, with the grace period divided by `parts`.
    pub fn with_part_of_grace(&self, parts: u32) -> Budget {
        let length = (self.time / Grace::PARTS).max(Grace::SHORTEST) / parts;
        Budget { grace: Some(Arc::new(Grace { length, began: OnceLock::new() })), ..self.clone() }
    }

    /// The reason to stop now, for work that holds `bytes` of memory.
    pub fn cut(&self, bytes: usize) -> Option<Cut> {
        let is_due = |cut| self.grace.as_ref().is_none_or(|grace| grace.is_over(cut));
        if self.interrupt.is_raised() && is_due(Cut::Interrupted) {
            Some(Cut::Interrupted)
        } else if bytes > self.memory_bytes {
            Some(Cut::MemoryLimit)
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) && is_due(Cut::TimeLimit) {
            Some(Cut::TimeLimit)
        } else {
            None
        }
    }
}
