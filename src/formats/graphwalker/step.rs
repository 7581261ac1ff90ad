//! An edge of the machine while it is being made.

use super::code::{self, Action, Evaluation, Term};

/// Locations are numbered as the vertices are, and then come those that walks start from.
pub struct Step {
    pub source: usize,
    pub target: usize,
    pub kind: StepKind,
    pub conditions: Vec<Term>,
    pub actions: Vec<Action>,
    /// When the conditions read no unset variable, unless they never do.
    pub can_read_guard: Option<Term>,
    /// In the order of the text.
    pub risks: Vec<Risk>,
    /// If it moves to a later model's start: the flag that tells whether a walk has been in that model.
    pub later_start: Option<String>,
}

/// A variable that a step may read before it is set.
pub struct Risk {
    pub variable: String,
    /// Says that it is set.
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
        let (conditions, actions, risks) = Default::default();
        Step { source, target, kind, conditions, actions, can_read_guard: None, risks, later_start: None }
    }

    pub fn edge(&self) -> Option<usize> {
        if let StepKind::Walk(edge) = self.kind { Some(edge) } else { None }
    }

    pub fn visited_vertex(&self) -> Option<usize> {
        (self.kind != StepKind::Approach).then_some(self.target)
    }

    /// All of them must hold.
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
