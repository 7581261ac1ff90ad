//! When long work must end early.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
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

    /// Whether a stop was asked for.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The time and memory that a search may use.
#[derive(Clone, Debug)]
pub struct Budget {
    pub deadline: Option<Instant>,
    /// The time that there was at first.
    time: Duration,
    pub memory_bytes: usize,
    pub interrupt: Interrupt,
    grace: Option<Arc<Grace>>,
}

/// Time to deliver what has been found. It begins when the work first sees that it must stop.
#[derive(Debug)]
struct Grace {
    length: Duration,
    began: OnceLock<Instant>,
}

impl Grace {
    /// Also all that there is after an interrupt, as then the user is waiting.
    const SHORTEST: Duration = Duration::from_secs(1);
    /// A longer one is one part in so many of the time limit.
    const PARTS: u32 = 10;

    fn is_over(&self, cut: Cut) -> bool {
        let length = if cut == Cut::Interrupted { self.length.min(Grace::SHORTEST) } else { self.length };
        self.began.get_or_init(Instant::now).elapsed() >= length
    }
}

impl Budget {
    pub fn new(time: Duration, memory_bytes: usize, interrupt: Interrupt) -> Self {
        // Growing lists and the threads' stacks reserve addresses that they do not fill.
        let memory_bytes = address_space().map_or(memory_bytes, |bytes| memory_bytes.min(bytes / 2));
        Budget { deadline: Instant::now().checked_add(time), time, memory_bytes, interrupt, grace: None }
    }

    pub fn unlimited() -> Self {
        let interrupt = Interrupt::default();
        Budget { deadline: None, time: Duration::MAX, memory_bytes: usize::MAX, interrupt, grace: None }
    }

    pub fn less(self, spent: Duration) -> Budget {
        Budget { deadline: self.deadline.and_then(|deadline| deadline.checked_sub(spent)), ..self }
    }

    /// With one in `parts` of the time that is left.
    pub fn part(&self, parts: u32) -> Budget {
        let now = Instant::now();
        Budget {
            deadline: self.deadline.map(|deadline| now + deadline.saturating_duration_since(now) / parts),
            ..self.clone()
        }
    }

    /// For one stage of turning what has been found into a result, which may go on for a short while after the time is up.
    pub fn with_grace(&self) -> Budget {
        self.with_part_of_grace(1)
    }

    /// With one in `parts` of that while.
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

/// The cap that `ulimit -v` sets, where the system tells it. An allocation past it aborts, however much memory is free.
fn address_space() -> Option<usize> {
    static BYTES: OnceLock<Option<usize>> = OnceLock::new();
    *BYTES.get_or_init(|| {
        let limits = std::fs::read_to_string("/proc/self/limits").ok()?;
        let figures = limits.lines().find_map(|line| line.strip_prefix("Max address space"))?;
        figures.split_whitespace().next()?.parse().ok()
    })
}
