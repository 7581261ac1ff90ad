//! An observer as an automaton: its locations, and its rules as clauses that are ready to run.

use super::facts::Predicate;
use super::tokens::SpotId;
use crate::base::ids::index_type;
use crate::model::lang::code::Expr;
use crate::model::lang::program::CellId;
use crate::model::lang::types::Type;

index_type!(ClauseId);

/// A location of an observer.
pub struct Spot {
    pub name: String,
    pub criterion: usize,
    /// Of its arguments.
    pub types: Vec<Type>,
    pub accepting: bool,
    /// Whether some rule leaves it.
    pub live: bool,
    /// Those that leave it and must be tried at each step.
    pub clauses: Vec<ClauseId>,
}

/// A checked rule. Each argument of its two locations is a parameter's cell.
#[derive(Clone)]
pub struct Rule {
    pub criterion: usize,
    pub from: SpotId,
    pub from_cells: Vec<CellId>,
    pub to: SpotId,
    pub to_cells: Vec<CellId>,
    pub when: Expr,
    pub parameters: Vec<CellId>,
}

/// An argument of a predicate.
pub enum Term {
    Bind(CellId),
    Known(Expr),
}

pub enum Action {
    /// Goes on once for each fact that fits the known terms.
    Match(Predicate, Vec<Term>),
    Compute(CellId, Expr),
    Enumerate(CellId),
    Test(Expr),
}

impl Action {
    /// The parameters that it gives a value.
    pub fn binds(&self) -> Vec<CellId> {
        let bound_by = |term: &Term| if let Term::Bind(cell) = term { Some(*cell) } else { None };
        match self {
            Action::Match(_, terms) => terms.iter().filter_map(bound_by).collect(),
            Action::Compute(cell, _) | Action::Enumerate(cell) => vec![*cell],
            Action::Test(_) => Vec::new(),
        }
    }
}

pub struct Goal {
    pub action: Action,
    pub reads: Reads,
}

/// What, besides parameters and constants, a condition depends on.
#[derive(Clone, Copy, Default)]
pub struct Reads {
    /// The step's edges, actions and so on, or the state before it.
    pub step: bool,
    pub state: bool,
}

impl Reads {
    pub fn is_nothing(self) -> bool {
        !self.step && !self.state
    }
}

/// One alternative of a rule.
pub struct Clause {
    /// With this clause's share of the condition as its `when`.
    pub rule: Rule,
    pub goals: Vec<Goal>,
    /// How many of the first goals need no state.
    pub stateless_goals: usize,
    /// The edges that the step must take, by their positions in the domain.
    pub taken_edges: Vec<Expr>,
    /// The processes that must not move.
    pub still_processes: Vec<Expr>,
}

impl Clause {
    pub fn reads_state(&self) -> bool {
        self.stateless_goals < self.goals.len()
    }

    pub fn reads_step(&self) -> bool {
        self.goals.iter().any(|goal| goal.reads.step)
    }
}
