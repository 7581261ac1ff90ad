//! The limits at which the monitor stops following a test. That test is then inconclusive, and the others go on.

use std::fmt;

use super::runs::Approximation;
use crate::base::error::Error;
use crate::base::{grouped, limits};

/// Far fewer than `limits::RUNS`, as each costs the solver's time.
pub const MAX_RUNS_WITH_UNKNOWNS: usize = 2_000;
/// How many cuts may be tried for one event, to find those that can explain no output. Their number is exponential in
/// the ports that wait at once, and beyond this a log would take hours.
pub const MAX_GUESSES: usize = 50_000;

pub enum Limit {
    Runs,
    RunsWithUnknowns,
    Guesses,
    UnorderedEvents,
    Orders,
    Interrupted,
    /// Only runs that may not be real are left.
    Approximated(Approximation),
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (most, things) = match self {
            Limit::Runs => (limits::RUNS, "runs of the model explain the test"),
            Limit::RunsWithUnknowns => (MAX_RUNS_WITH_UNKNOWNS, "runs with unknown values explain the test"),
            Limit::Guesses => (MAX_GUESSES, "guesses are needed to order the events of the ports"),
            Limit::UnorderedEvents | Limit::Approximated(Approximation::Order) => {
                (limits::UNORDERED_EVENTS, "events with ports wait for their place in the order")
            }
            Limit::Orders | Limit::Approximated(Approximation::Calls) => {
                return formatter.write_str("the events of the ports have too many orders, which is a limit");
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
        };
        write!(formatter, "more than {} {things}, which is the limit", grouped(most))
    }
}

impl Limit {
    #[cold]
    pub fn error(&self) -> Error {
        Error::limit(self.to_string())
    }

    /// Whether `error` says that this limit was reached.
    pub fn caused(&self, error: &Error) -> bool {
        error.is_limit() && error.message() == self.to_string()
    }
}
