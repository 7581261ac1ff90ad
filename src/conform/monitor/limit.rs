//! Why a test cannot be followed any further.

use std::fmt;

use super::runs::Approximation;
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

pub enum Limit {
    Runs,
    RunsWithUnknowns,
    Guesses,
    UnorderedEvents,
    Interrupted,
    /// Only runs that may not be real are left.
    Approximated(Approximation),
    /// One that the stepper or the solver has met.
    InStep(Error),
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (most, things) = match self {
            Limit::Runs => (limits::RUNS, "runs of the model explain the test"),
            Limit::RunsWithUnknowns => (MOST_RUNS_WITH_UNKNOWNS, "runs with unknown values explain the test"),
            Limit::Guesses => (MOST_GUESSES, "guesses are needed to order the events of the ports"),
            Limit::UnorderedEvents | Limit::Approximated(Approximation::Order) => {
                (limits::UNORDERED_EVENTS, "events with ports wait for their place in the order")
            }
            Limit::Interrupted => return formatter.write_str("obscov was stopped before it had judged the test"),
            Limit::Approximated(Approximation::Unknowns) => {
                return formatter
                    .write_str("the constraints on the values that the trace leaves out outgrew their limit");
            }
            Limit::Approximated(Approximation::Stopwatch) => {
                return formatter
                    .write_str("the trace leaves open when a stopwatch was stopped, so its times cannot be judged");
            }
            Limit::InStep(error) => return formatter.write_str(error.message()),
        };
        write!(formatter, "more than {} {things}, which is the limit", grouped(most))
    }
}

impl Halt {
    /// For work that has no test to call inconclusive.
    pub fn into_error(self) -> Error {
        match self {
            Halt::Limit(Limit::InStep(error)) | Halt::Model(error) => error,
            Halt::Limit(limit) => Error::limit(limit.to_string()),
        }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        if error.is_limit() { Halt::Limit(Limit::InStep(error)) } else { Halt::Model(error) }
    }
}

impl Limit {
    /// Whether `error` says that this limit was reached.
    #[allow(dead_code)]
    pub fn caused(&self, error: &Error) -> bool {
        error.is_limit() && error.message() == self.to_string()
    }
}
