//! An edge of the machine while it is being made.

use super::code::{Action, Term};

/// Locations are numbered as the vertices are, and then come those that walks start from.
pub struct Step {
    pub source: usize,
    pub target: usize,
    pub kind: StepKind,
    pub conditions: Vec<Term>,
    pub actions: Vec<Action>,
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
        Step { source, target, kind, conditions: Vec::new(), actions: Vec::new() }
    }

    pub fn edge(&self) -> Option<usize> {
        if let StepKind::Walk(edge) = self.kind { Some(edge) } else { None }
    }

    pub fn visited_vertex(&self) -> Option<usize> {
        (self.kind != StepKind::Approach).then_some(self.target)
    }

    pub fn run_first(&mut self, actions: impl IntoIterator<Item = Action>) {
        self.actions.splice(..0, actions);
    }
}

/// For each location, the positions of the steps that leave it.
pub fn leaving(steps: &[Step], initial: usize) -> Vec<Vec<usize>> {
    let last_location = steps.iter().map(|step| step.source.max(step.target)).fold(initial, usize::max);
    let mut leaving = vec![Vec::new(); last_location + 1];
    for (position, step) in steps.iter().enumerate() {
        leaving[step.source].push(position);
    }
    leaving
}
