//! The tables that all threads' expanders share: which edges are cached, and as which moves.

use index_vec::{IndexVec, index_vec};

use super::footprint::{AccessMask, Footprint, Touched};
use crate::model::{EdgeId, LocationId, Urgency};
use crate::semantics::Semantics;
use crate::semantics::layout::Field;

/// An edge with more valuations would push everything else out of the cache.
const MOST_VALUATIONS: u64 = 4096;

/// An edge with one valuation.
pub(super) struct Move {
    pub footprint: Footprint,
    pub edge: EdgeId,
    pub valuation: u32,
}

/// The moves that leave one location.
#[derive(Clone, Copy)]
pub(super) struct Departures {
    pub first: u32,
    pub end: u32,
    /// Whether the location has edges that are left to the plain stepper.
    pub has_others: bool,
    pub is_committed: bool,
}

#[derive(Default)]
pub struct MovePlan {
    pub(super) moves: Vec<Move>,
    /// For each move, its whole footprint if a state is one word.
    first_masks: Vec<u64>,
    pub(super) accesses: Vec<AccessMask>,
    pub(super) departures: IndexVec<LocationId, Departures>,
    /// For each process, where its location is held and its first entry in `departures`.
    pub(super) processes: Vec<(Field, u32)>,
    pub(super) is_cached: IndexVec<EdgeId, bool>,
}

impl MovePlan {
    pub fn new(semantics: &Semantics) -> Self {
        let model = &*semantics.model;
        let mut plan = MovePlan { is_cached: index_vec![false; model.edges.len()], ..MovePlan::default() };
        for process in &model.processes {
            plan.processes.push((semantics.layout.fields[process.cell], process.first_location.0));
        }

        for location in &model.locations {
            let first = plan.moves.len() as u32;
            for &edge in &location.leaving {
                plan.is_cached[edge] = plan.add_moves(semantics, edge);
            }
            plan.departures.push(Departures {
                first,
                end: plan.moves.len() as u32,
                has_others: location.leaving.iter().any(|&edge| !plan.is_cached[edge]),
                is_committed: location.urgency == Urgency::Committed,
            });
        }
        plan
    }

    /// Adds a move for each valuation of the edge if its results can be cached, and tells whether they can.
    fn add_moves(&mut self, semantics: &Semantics, edge: EdgeId) -> bool {
        let model = &*semantics.model;
        let valuations = semantics.offers[edge].count();
        // Partners, the invariants of locations and priorities all make a step depend on bits outside its footprint.
        let acts_alone =
            model.edges[edge].sync.is_none() && semantics.constrained.is_empty() && model.priorities.is_none();
        if !acts_alone || valuations > MOST_VALUATIONS {
            return false;
        }
        let touched = Touched::by(semantics, edge);
        let Some(footprint) = Footprint::new(&touched) else { return false };

        // A committed location holds back moves that do not read it.
        let access = if semantics.may_commit.is_empty() { AccessMask::new(&touched) } else { AccessMask::EVERYTHING };
        for valuation in 0..valuations as u32 {
            self.first_masks.push(footprint.first_mask());
            self.accesses.push(access);
            self.moves.push(Move { footprint: footprint.clone(), edge, valuation });
        }
        true
    }

    /// The bits of `state` that the move can touch, in one word.
    #[inline(always)]
    pub(super) fn gather<const WIDTH: usize>(&self, of_move: u32, state: &[u64]) -> u64 {
        if WIDTH == 1 {
            state[0] & self.first_masks[of_move as usize]
        } else {
            self.moves[of_move as usize].footprint.gather(state)
        }
    }
}
