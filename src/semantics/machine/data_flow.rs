//! Follows the reads and writes of one step, and turns them into the effects that data-flow criteria ask about.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::base::Set;
use crate::model::EdgeId;
use crate::model::lang::program::{CellId, Cells, Role};
use crate::semantics::Semantics;
use crate::semantics::effects::Effect;

pub struct DataFlow<'a> {
    cells: &'a Cells,
    /// Whether it matters what a value was computed from.
    follows_values: bool,
    /// For each cell, its last assignment in this step.
    assignments: IndexVec<CellId, Option<Assignment>>,
    assigned: Vec<CellId>,
    /// For each read in turn, the variables whose earlier values it depends on.
    origins: Vec<CellId>,
    /// Loops would otherwise record the same effect without end.
    recorded: Set<Effect>,
}

#[derive(Clone)]
struct Assignment {
    edge: EdgeId,
    /// The variables from whose values before the step it was computed.
    origins: SmallVec<[CellId; 4]>,
}

impl<'a> DataFlow<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        let cells = semantics.model.cells();
        DataFlow {
            cells,
            follows_values: semantics.detail.affects,
            assignments: index_vec![None; cells.len()],
            assigned: Vec::new(),
            origins: Vec::new(),
            recorded: Set::default(),
        }
    }

    /// A position among the reads, for `note_write`.
    #[inline(always)]
    pub fn mark(&self) -> usize {
        self.origins.len()
    }

    #[inline(never)]
    pub fn note_read(&mut self, cell: CellId, reader: EdgeId, effects: &mut Vec<Effect>) {
        if let Some(assignment) = &self.assignments[cell] {
            let writer = assignment.edge;
            self.origins.extend_from_slice(&assignment.origins);
            if writer != reader && self.is_variable(cell) {
                self.record(Effect::Passes(cell, writer, reader), effects);
            }
        } else if self.is_variable(cell) {
            self.record(Effect::Use(cell, reader), effects);
            if self.follows_values {
                self.origins.push(cell);
            }
        }
    }

    /// Records a write of a value that was computed from the reads since `mark`.
    #[inline(never)]
    pub fn note_write(&mut self, cell: CellId, edge: EdgeId, mark: usize, effects: &mut Vec<Effect>) {
        let mut origins: SmallVec<[CellId; 4]> = self.origins[mark..].into();
        origins.sort_unstable();
        origins.dedup();
        if self.is_variable(cell) {
            for &origin in &origins {
                self.record(Effect::Affects(origin, cell, edge), effects);
            }
        }

        let earlier = self.assignments[cell].replace(Assignment { edge, origins });
        if earlier.is_none() {
            self.assigned.push(cell);
        }
    }

    /// Records each variable's last definition, and clears the rest for the next step.
    pub fn end_step(&mut self, effects: &mut Vec<Effect>) {
        for &cell in &self.assigned {
            if let Some(last) = self.assignments[cell].take()
                && self.is_variable(cell)
            {
                effects.push(Effect::Def(cell, last.edge));
            }
        }
        self.assigned.clear();
        self.origins.clear();
        self.recorded.clear();
    }

    fn is_variable(&self, cell: CellId) -> bool {
        self.cells[cell].role == Role::Variable
    }

    fn record(&mut self, effect: Effect, effects: &mut Vec<Effect>) {
        if self.recorded.insert(effect) {
            effects.push(effect);
        }
    }
}
