//! An edge of the machine while it is being made.

use super::code::{self, Action, Evaluation, Term};

/// Locations are numbered as the vertices are, followed by the added ones that walks start from.
pub struct Step {
    pub source: usize,
    pub target: usize,
    pub kind: StepKind,
    pub conditions: Vec<Term>,
    pub actions: Vec<Action>,
    /// The condition under which `conditions` read no unset variable. `None` if they never read one.
    pub can_read_guard: Option<Term>,
    /// The variables that the step may read before they are set, in the order of the text.
    pub unset_reads: Vec<UnsetRead>,
    /// If it moves to a later model's start: the flag that tells whether a walk has been in that model.
    pub later_start: Option<String>,
}

/// A variable that a step may read before it is set.
pub struct UnsetRead {
    pub variable: String,
    /// The flag that is true once the variable is set.
    pub flag: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StepKind {
    /// Walks the edge at this position, and visits its target.
    Walk(usize),
    /// Visits a vertex without an edge.
    Visit,
    /// Moves to where a start edge is about to be walked, and visits nothing.
    Approach,
}

impl Step {
    pub fn new(source: usize, target: usize, kind: StepKind) -> Self {
        let (conditions, actions, unset_reads) = Default::default();
        Step { source, target, kind, conditions, actions, can_read_guard: None, unset_reads, later_start: None }
    }

    pub fn edge(&self) -> Option<usize> {
        if let StepKind::Walk(edge) = self.kind { Some(edge) } else { None }
    }

    pub fn visited_vertex(&self) -> Option<usize> {
        (self.kind != StepKind::Approach).then_some(self.target)
    }

    /// The conjuncts of the edge's guard.
    pub fn guard_parts(&self) -> impl Iterator<Item = &Term> {
        self.can_read_guard.iter().chain(&self.conditions)
    }

    pub fn evaluations(&self) -> impl Iterator<Item = Evaluation<'_>> {
        self.guard_parts().map(|term| Evaluation { assigned_to: None, term }).chain(code::evaluations(&self.actions))
    }

    pub fn run_first(&mut self, actions: impl IntoIterator<Item = Action>) {
        self.actions.splice(..0, actions);
    }
}
