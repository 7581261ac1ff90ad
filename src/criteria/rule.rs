//! An observer's locations and rules, and the query plans into which rules are compiled.

use index_vec::IndexSlice;

use super::facts::Predicate;
use super::timed::timing::Timing;
use super::tokens::ObserverLocationId;
use crate::base::ids::index_type;
use crate::model::lang::code::Expr;
use crate::model::lang::program::CellId;
use crate::model::lang::types::Type;
use crate::semantics::clocks::OwnClocks;

index_type!(DisjunctId);

/// A location of an observer.
#[derive(Default)]
pub struct ObserverLocation {
    pub name: String,
    pub criterion: usize,
    /// The types of its arguments.
    pub types: Vec<Type>,
    pub accepting: bool,
    /// Whether some rule leaves it.
    pub live: bool,
    /// The disjuncts that leave it and must be tried at each step.
    pub disjuncts: Vec<DisjunctId>,
    /// Those that have to do with time, which `disjuncts` lacks.
    pub timed_disjuncts: Vec<DisjunctId>,
    /// Whether all that its tokens do has to do with time, even to stay.
    pub is_timed: bool,
    pub active_clocks: OwnClocks,
}

/// A checked rule. Each argument of its two locations is a parameter's cell.
#[derive(Clone)]
pub struct Rule {
    pub criterion: usize,
    pub from: ObserverLocationId,
    pub from_cells: Vec<CellId>,
    pub to: ObserverLocationId,
    pub to_cells: Vec<CellId>,
    pub when: Expr,
    pub resets: OwnClocks,
    pub parameters: Vec<CellId>,
}

/// An argument of a predicate: a parameter that the match binds, or a value that is known by then.
pub enum Operand {
    Bind(CellId),
    Known(Expr),
}

/// One step of a query plan.
pub enum Operation {
    /// Continues once for each fact that agrees with the known operands.
    Match(Predicate, Vec<Operand>),
    Compute(CellId, Expr),
    Enumerate(CellId),
    Test(Expr),
}

impl Operation {
    /// The parameters that it binds.
    pub fn binds(&self) -> Vec<CellId> {
        let bound_by = |operand: &Operand| if let Operand::Bind(cell) = operand { Some(*cell) } else { None };
        match self {
            Operation::Match(_, operands) => operands.iter().filter_map(bound_by).collect(),
            Operation::Compute(cell, _) | Operation::Enumerate(cell) => vec![*cell],
            Operation::Test(_) => Vec::new(),
        }
    }
}

pub struct Subgoal {
    pub operation: Operation,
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

/// One disjunct of a rule's condition, with the plan that finds its matches.
pub struct Disjunct {
    /// The rule, with only this disjunct as its `when`, and without the conditions on time.
    pub rule: Rule,
    /// Those conditions. They are tried once `subgoals` have been met.
    pub timing: Option<Timing>,
    /// Both together.
    pub whole_when: Expr,
    /// Whether some condition reads more than the state after the step.
    pub reads_step: bool,
    pub subgoals: Vec<Subgoal>,
    /// How many of the leading subgoals do not read the state.
    pub stateless_subgoals: usize,
    /// The edges that the step must take, by their positions in the domain.
    pub taken_edges: Vec<Expr>,
    /// The processes that must not move.
    pub still_processes: Vec<Expr>,
}

impl Disjunct {
    pub fn reads_state(&self) -> bool {
        self.stateless_subgoals < self.subgoals.len()
    }

    /// Whether it leads from the shared `start` straight to an item, and reads only the new state.
    pub fn is_about_a_state(&self, locations: &IndexSlice<ObserverLocationId, [ObserverLocation]>) -> bool {
        self.rule.from == ObserverLocationId::START && !locations[self.rule.to].live && !self.reads_step
    }
}
