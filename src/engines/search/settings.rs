//! What a caller tells a search, and what it hears back while the search runs and when it stops.

use crate::base::budget::{Budget, Cut};

/// How far a search has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The states seen.
    pub states: u64,
    /// The items found.
    pub covered: usize,
    /// The items that the model's text allows.
    pub items: usize,
}

pub struct Settings<'a> {
    pub threads: usize,
    pub budget: Budget,
    /// Whether a large search ends once every item is settled.
    pub stops_when_covered: bool,
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
}

/// A search pauses between two levels once it passes one of these numbers of states or zones.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// A bound on those that it holds.
    pub held: Option<u64>,
    /// A bound on those that it would hold after the next level, if that grows as the last one did.
    pub expected: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// No step that the search tries leads anywhere new.
    Exhausted,
    AllCovered,
    Paused,
    Cut(Cut),
}
