//! Finds each behaviour's extremes: the least and greatest sums of its variables in reachable states, and there the
//! least and greatest sums of its arguments.
//!
//! A small model is scanned. Otherwise the solver bounds each sum under the proved invariants and hunts for a path to
//! the bound. Where it finds none, it closes in from the best sum reached, and the bound stays an unknown item.

mod measures;
mod scan;
mod sides;
mod solve;

use self::sides::Sides;
use super::is_within_reach;
use super::replay::{Path, Replayer};
use crate::base::error::Result;
use crate::base::stop::Allowance;
use crate::model::behaviours::Extreme;
use crate::observer::Observer;
use crate::observer::symbolic::SymbolicObserver;
use crate::semantics::Semantics;

pub struct Boundaries {
    pub extremes: Vec<Extreme>,
    /// Paths to them.
    pub paths: Vec<Path>,
}

/// `observer` has no criteria. With `uses_solver` false, only what a scan finds is an extreme.
pub fn find(
    semantics: &Semantics,
    observer: &Observer,
    uses_solver: bool,
    allowance: &Allowance,
) -> Result<Boundaries> {
    let mut sides = Sides::new(semantics);
    let mut replayer = Replayer::new(semantics, observer)?;
    if scan::scan(&mut sides, &mut replayer, allowance)? {
        sides.limit_to_what_is_reached();
    } else {
        sides.limit_by_types();
        if uses_solver
            && is_within_reach(semantics)
            && let Some(symbolic) = SymbolicObserver::new(observer, |_| false)
        {
            solve::solve(&mut sides, replayer, &symbolic, allowance)?;
        }
    }
    Ok(Boundaries { extremes: sides.extremes(), paths: sides.known_paths() })
}
