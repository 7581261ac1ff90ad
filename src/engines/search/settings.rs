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

/// A search pauses once it passes one of these numbers.
#[derive(Clone, Copy, Default)]
pub struct Bounds {
    /// A bound on the states or zones that it holds between two levels.
    pub held: Option<u64>,
    /// A bound on those that it would hold after the level at hand, if that goes on as it has begun.
    pub expected: Option<u64>,
    pub work: Option<Work>,
    /// A bound on the items that it has found.
    pub found: Option<usize>,
}

/// A bound on work, in units of some 10 ns.
#[derive(Clone, Copy)]
pub struct Work {
    pub most: u64,
    /// What a visit takes, besides storing its targets. A search visits a state again when new tokens get there.
    pub per_visit: u64,
}

/// The bound that a search has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    Held,
    Expected,
    Work,
    Found,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// No step that the search tries leads anywhere new.
    Exhausted,
    AllCovered,
    Paused(Pause),
    Cut(Cut),
}
