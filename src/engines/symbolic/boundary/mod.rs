//! Finds each behaviour's extremes: the least and greatest sums of its variables in reachable states, and in those
//! states the least and greatest sums of its arguments.
//!
//! `sides` holds, for each extreme, the best sum reached and a proved limit. `scan` explores concrete states, which
//! settles a small model. Otherwise `optimise` tightens the limits by induction and reaches for them by bounded model
//! checking. A sum is called an extreme only once the two meet; where they do not, the limit stays an unknown item.

mod measures;
mod optimise;
mod scan;
mod sides;
#[cfg(test)]
mod twin;

use self::optimise::optimise;
use self::scan::Scan;
use self::sides::Sides;
use super::is_encodable;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::criteria::Observer;
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::symbolic::SymbolicObserver;
use crate::model::behaviours::Extreme;
use crate::model::lang::types;
use crate::semantics::{Semantics, offers};

const FIRST_SCAN_VALUATIONS: u64 = 1_000_000;
/// A scan on samples of wide arguments settles nothing, and only gives the solver starting points.
const SAMPLED_SCAN_VALUATIONS: u64 = 60_000;
/// The last resort is a scan of every valuation of the wide arguments.
const LAST_SCAN_VALUATIONS: u64 = 10_000_000;
/// The last scan is tried only if it can afford this many states.
const MIN_LAST_SCAN_STATES: u64 = 10;

pub struct Boundaries {
    pub extremes: Vec<Extreme>,
    /// Paths that reach the extremes.
    pub paths: Vec<Path>,
}

/// If `uses_solver` is false, only an exhaustive scan can prove an extreme.
pub fn find(semantics: &Semantics, uses_solver: bool, budget: &Budget) -> Result<Boundaries> {
    let mut sides = Sides::new(semantics);
    let mut scan = Scan::new(semantics, budget)?;
    let is_sampled = !semantics.precision.is_complete();
    if scan.breadth_first(&mut sides, if is_sampled { SAMPLED_SCAN_VALUATIONS } else { FIRST_SCAN_VALUATIONS })? {
        sides.limit_to_what_is_reached();
        return Ok(Boundaries { extremes: sides.extremes(), paths: sides.known_paths() });
    }

    sides.limit_by_types();
    let observer = &Observer::blind(semantics);
    let symbolic = SymbolicObserver::new(observer, |_| false).filter(|_| uses_solver && is_encodable(semantics));
    // With wide arguments the solver goes first, because it finds far shorter paths than a climb on samples does.
    if !is_sampled || symbolic.is_none() {
        scan.climb(&mut sides)?;
    }
    if let Some(symbolic) = symbolic {
        let climb = |sides: &mut Sides| if is_sampled { scan.climb(sides) } else { Ok(()) };
        optimise(&mut sides, Replayer::new(semantics, observer)?, &symbolic, budget, climb)?;
    }
    drop(scan);

    if !sides.are_settled() && sees_every_step(&mut sides, budget)? {
        sides.limit_to_what_is_reached();
    }
    Ok(Boundaries { extremes: sides.extremes(), paths: sides.known_paths() })
}

fn sees_every_step(sides: &mut Sides, budget: &Budget) -> Result<bool> {
    let model = &sides.semantics.model;
    let valuations = sides.semantics.sampled_edges().map(|edge| types::valuation_count(&model.bound_types(edge)));
    if valuations.fold(0, u64::saturating_add) > LAST_SCAN_VALUATIONS / MIN_LAST_SCAN_STATES {
        return Ok(false);
    }
    let whole = sides.semantics.offering(offers::offers(model, u64::MAX, |_| Vec::new()));
    Scan::new(&whole, budget)?.breadth_first(sides, LAST_SCAN_VALUATIONS)
}
