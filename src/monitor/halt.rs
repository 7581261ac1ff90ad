//! Why a test cannot be followed any further.

use std::fmt;

use crate::animation::TooHard;
use crate::base::error::Error;
use crate::base::{grouped, limits};

/// Far fewer than `limits::RUNS`, as each costs the solver's time.
pub const MOST_RUNS_WITH_UNKNOWNS: usize = 2_000;
/// Orders that may be tried, on account of one event, to find out which are hopeless. Their number is exponential in
/// the ports that wait at once, and past this a log would take hours.
pub const MOST_GUESSES: usize = 50_000;

pub type Followed<T> = Result<T, Halt>;

pub enum Halt {
    /// The test is inconclusive; other tests go on.
    Limit(Limit),
    Model(Error),
}

#[derive(Clone, Copy)]
pub enum Limit {
    Runs,
    RunsWithUnknowns,
    Guesses,
    UnorderedEvents,
    Solver,
    /// From here on, zones would hold times that no run has.
    VagueStopwatch,
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (most, things) = match self {
            Limit::Runs => (limits::RUNS, "runs of the model explain the test"),
            Limit::RunsWithUnknowns => (MOST_RUNS_WITH_UNKNOWNS, "runs with unknown values explain the test"),
            Limit::Guesses => (MOST_GUESSES, "guesses are needed to order the events of the ports"),
            Limit::UnorderedEvents => (limits::UNORDERED_EVENTS, "events with ports wait for their place in the order"),
            Limit::Solver => {
                return formatter.write_str("the solver reached its limit on the values that the trace leaves unknown");
            }
            Limit::VagueStopwatch => {
                return formatter
                    .write_str("the trace leaves open when a stopwatch was stopped, so its times cannot be judged");
            }
        };
        write!(formatter, "more than {} {things}, which is the limit", grouped(most))
    }
}

impl Halt {
    /// For work that has no test to call inconclusive.
    pub fn into_error(self) -> Error {
        match self {
            Halt::Limit(limit) => Error::new(limit.to_string()),
            Halt::Model(error) => error,
        }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Halt::Model(error)
    }
}

impl From<TooHard> for Halt {
    fn from(_: TooHard) -> Self {
        Halt::Limit(Limit::Solver)
    }
}
