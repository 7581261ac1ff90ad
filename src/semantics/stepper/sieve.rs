//! Rules out most valuations of an edge by one look at the state, without running its guard.
//!
//! With its arguments known, a guard such as `board[i][j] == 0 && ...` reads one cell first, and is false for most of
//! that cell's values whatever the others hold. The sieve finds those values by running the guard on each.

use std::sync::Arc;

use crate::base::Map;
use crate::base::limits::NARROW_VALUATIONS;
use crate::model::lang::analysis::Node;
use crate::model::lang::code::Stmt;
use crate::model::lang::evaluate::{Context, Evaluator};
use crate::model::lang::program::{CellId, Cells};
use crate::model::{Edge, EdgeId};
use crate::semantics::Semantics;
use crate::semantics::layout::Field;
use crate::semantics::step::Values;

const FEWEST_VALUATIONS: u64 = 8;
/// Making a sieve costs at most as much as trying the edge in this many states, so it is made only after that.
const TRIES_BEFORE: u32 = 64;

/// One valuation of an edge.
pub struct Mesh {
    pub values: Values,
    field: Field,
    /// A bit for each content of `field` with which the guard is false.
    refused: u64,
}

impl Mesh {
    #[inline(always)]
    pub fn lets_pass(&self, state: &[u64]) -> bool {
        let Field { word, shift, mask, .. } = self.field;
        self.refused >> (state[word as usize] >> shift & mask) & 1 == 0
    }

    fn new(semantics: &Semantics, edge: &Edge, values: Values) -> Mesh {
        let cells = semantics.model.cells();
        // Gives whether the guard is false, and the first cell of the state that it has read besides the given one.
        let run = |given: Option<(CellId, i64)>| {
            let known = edge.bound.iter().copied().zip(values.iter().copied()).chain(given).collect();
            let mut evaluator = Evaluator::new(cells, Probe { cells, known, first_other: None });
            (evaluator.holds(&edge.guard).is_ok_and(|holds| !holds), evaluator.context.first_other)
        };
        let (mut field, mut refused) = (Field { word: 0, shift: 0, mask: 0, low: 0 }, 0);
        match run(None) {
            (is_false, None) => refused = is_false.into(),
            (_, Some(cell)) if semantics.layout.fields[cell].mask < u64::BITS.into() => {
                field = semantics.layout.fields[cell];
                for value in cells[cell].ty.values().filter(|&value| run(Some((cell, value))) == (true, None)) {
                    refused |= 1 << (value - field.low);
                }
            }
            _ => {}
        }
        Mesh { values, field, refused }
    }
}

type Sieve = Arc<[Mesh]>;

/// The sieves of one stepper, each after the number of states in which its edge has been tried.
#[derive(Default)]
pub struct Sieves(Map<EdgeId, (u32, Option<Sieve>)>);

impl Sieves {
    /// Notes that `id` is being tried, and gives a mesh for each of its offered valuations if that is worth it.
    #[inline]
    pub fn of(&mut self, semantics: &Semantics, id: EdgeId) -> Option<Sieve> {
        let (model, offer) = (&*semantics.model, &semantics.offers[id]);
        if !(FEWEST_VALUATIONS..=NARROW_VALUATIONS).contains(&offer.count()) {
            return None;
        }
        let ((tries, sieve), edge) = (self.0.entry(id).or_default(), &model.edges[id]);
        *tries = tries.saturating_add(1);
        if *tries == TRIES_BEFORE && !model.is_timed() && !has_loop(edge) {
            let mesh = |number| Mesh::new(semantics, edge, offer.valuation(model, id, number));
            *sieve = Some((0..offer.count()).map(mesh).collect());
        }
        sieve.clone()
    }
}

/// A loop may be very long in a state that is never reached.
fn has_loop(edge: &Edge) -> bool {
    Node::Expr(&edge.guard).find_map(&|node| matches!(node, Node::Stmt(Stmt::While { .. })).then_some(())).is_some()
}

struct Probe<'a> {
    cells: &'a Cells,
    known: Map<CellId, i64>,
    first_other: Option<CellId>,
}

impl Context for Probe<'_> {
    fn read(&mut self, cell: CellId) -> i64 {
        self.known.get(&cell).copied().unwrap_or_else(|| {
            self.first_other = self.first_other.or(self.cells[cell].is_in_state().then_some(cell));
            self.cells[cell].initial
        })
    }

    fn write(&mut self, cell: CellId, value: i64, _since: usize) {
        self.known.insert(cell, value);
    }
}

#[cfg(test)]
mod twin {
    use super::*;
    use crate::semantics::step::Part;
    use crate::semantics::stepper::Stepper;
    use crate::testing::{self, models};

    #[test]
    fn a_mesh_holds_back_only_what_the_guard_refuses() {
        let mut held_back = 0;
        for mut random in testing::cases(40) {
            let coverage = testing::coverage(&models::model(&mut random, 6), "edges", &Default::default());
            let (semantics, mut stepper) = (coverage.semantics(), Stepper::new(coverage.semantics()));
            let states = testing::reachable_states(semantics, 30);
            for (id, edge) in semantics.model.edges.iter_enumerated() {
                let offer = &semantics.offers[id];
                for values in (0..offer.count()).map(|number| offer.valuation(&semantics.model, id, number)) {
                    let mesh = Mesh::new(semantics, edge, values.clone());
                    for state in states.iter().filter(|state| !mesh.lets_pass(state)) {
                        assert_eq!(stepper.value(state, Some(&Part::new(id, values.clone())), &edge.guard).unwrap(), 0);
                        held_back += 1;
                    }
                }
            }
        }
        assert!(held_back > 0);
    }
}
