//! Plans how to find the parameter values that make a rule fire, without trying them all.
//!
//! `when` is split at its `||`s into clauses, and each clause's conditions are put in an order in which most of them
//! hand a parameter its value: `def(X, D)` lists the step's definitions, and `V == x % 3` computes `V`.

use std::collections::BTreeSet;

use super::facts::{Domain, Predicate};
use super::tokens::SpotId;
use super::vocabulary::Vocabulary;
use crate::base::error::{Error, Result};
use crate::base::ids::index_type;
use crate::base::{grouped, limits};
use crate::lang::analysis::{Accesses, Node};
use crate::lang::code::{Expr, ExprKind};
use crate::lang::operators::{Binary, Unary};
use crate::lang::program::{Cell, CellId, Role};

index_type!(ClauseId);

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

pub struct Goal {
    pub action: Action,
    pub reads: Reads,
}

/// What, besides parameters and constants, a condition depends on.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Reads {
    /// The step's edges, actions and so on, or the state before it.
    pub step: bool,
    pub state: bool,
}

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

pub fn plan(rule: &Rule, cells: &[Cell], vocabulary: &Vocabulary) -> Result<Vec<Clause>> {
    let planner = Planner { rule, cells, vocabulary };
    planner.alternatives(&rule.when).into_iter().map(|conditions| planner.clause(&conditions)).collect()
}

struct Planner<'a> {
    rule: &'a Rule,
    cells: &'a [Cell],
    vocabulary: &'a Vocabulary,
}

type Bound = BTreeSet<CellId>;

impl Planner<'_> {
    /// `expr` as alternatives, each a list of conditions that must all hold.
    fn alternatives<'e>(&self, expr: &'e Expr) -> Vec<Vec<&'e Expr>> {
        const MOST: usize = 64;
        let split = match &expr.kind {
            ExprKind::All(operands) => operands.iter().fold(vec![Vec::new()], |so_far, operand| {
                let mut next = self.alternatives(operand);
                if so_far.len() * next.len() > MOST {
                    next = vec![vec![operand]];
                }
                so_far.iter().flat_map(|first| next.iter().map(move |rest| [&first[..], rest].concat())).collect()
            }),
            // In `i == N || a[i] > 0` the first operand protects the second, so the two must stay together.
            ExprKind::Any(operands) if !operands[1..].iter().any(|operand| operand.may_fault(self.cells)) => {
                operands.iter().flat_map(|operand| self.alternatives(operand)).collect()
            }
            _ => return vec![expr.conjuncts()],
        };
        if split.len() > MOST { vec![expr.conjuncts()] } else { split }
    }

    fn reads(&self, expr: &Expr) -> Reads {
        let model_cells = self.vocabulary.model.cells().len();
        let mut reads = Reads::default();
        Node::Expr(expr).walk(&mut |node| {
            let Node::Expr(expr) = node else { return };
            match &expr.kind {
                ExprKind::Cell(cell) if self.cells[*cell].role == Role::Temporary => {
                    reads.step |= cell.index() < model_cells
                }
                ExprKind::Cell(cell) => reads.state |= self.cells[*cell].is_in_state(),
                ExprKind::Element(place) => reads.state |= self.cells[place.base].is_in_state(),
                ExprKind::Query(query, _) if Predicate::from_query(*query).reads_state() => reads.state = true,
                ExprKind::Query(..) | ExprKind::Old(_) => reads.step = true,
                _ => {}
            }
        });
        reads
    }

    fn unbound(&self, expr: &Expr, bound: &Bound) -> Option<CellId> {
        let reads = Accesses::of([Node::Expr(expr)], self.cells).reads;
        self.rule.parameters.iter().copied().find(|cell| reads.contains(cell) && !bound.contains(cell))
    }

    fn as_unbound(&self, expr: &Expr, bound: &Bound) -> Option<CellId> {
        matches!(expr.kind, ExprKind::Cell(_)).then(|| self.unbound(expr, bound)).flatten()
    }

    /// A way to meet `condition` that tries no value in vain, if the parameters bound so far allow one.
    fn direct(&self, condition: &Expr, bound: &Bound) -> Option<Action> {
        let is_known = |expr: &Expr| self.unbound(expr, bound).is_none();
        match &condition.kind {
            ExprKind::Query(query, arguments) if Predicate::from_query(*query).is_condition() => {
                let mut bound_here = bound.clone();
                let mut term = |argument: &Expr| match self.as_unbound(argument, bound) {
                    Some(cell) => bound_here.insert(cell).then_some(Term::Bind(cell)),
                    None => (is_known(argument) && self.reads(argument) == Reads::default())
                        .then(|| Term::Known(argument.clone())),
                };
                if let Some(terms) = arguments.iter().map(&mut term).collect() {
                    return Some(Action::Match(Predicate::from_query(*query), terms));
                }
            }
            ExprKind::Binary(Binary::Equal, left, right) => {
                for (parameter, value) in [(left, right), (right, left)] {
                    if let Some(cell) = self.as_unbound(parameter, bound).filter(|_| is_known(value)) {
                        return Some(Action::Compute(cell, (**value).clone()));
                    }
                }
            }
            _ => {}
        }
        is_known(condition).then(|| Action::Test(condition.clone()))
    }

    fn clause(&self, conditions: &[&Expr]) -> Result<Clause> {
        let mut bound: Bound = self.rule.from_cells.iter().copied().collect();
        let mut waiting = conditions.to_vec();
        let mut goals = Vec::new();
        while let Some(&first) = waiting.first() {
            // A condition that can fault must wait for all before it, which may be there to protect it.
            let movable = waiting
                .iter()
                .enumerate()
                .filter(|(position, condition)| *position == 0 || !condition.may_fault(self.cells));
            let ready = movable.filter_map(|(position, condition)| {
                Some((position, Goal { action: self.direct(condition, &bound)?, reads: self.reads(condition) }))
            });
            let goal = match ready.min_by_key(|(_, goal)| (goal.reads.state, goal.action.binds().count() > 0)) {
                Some((position, goal)) => {
                    waiting.remove(position);
                    goal
                }
                None => enumerate(self.unbound(first, &bound).expect("a condition with no unbound parameter is ready")),
            };
            bound.extend(goal.action.binds());
            goals.push(goal);
        }
        goals.extend(self.rule.to_cells.iter().filter(|&&cell| bound.insert(cell)).map(|&cell| enumerate(cell)));
        self.check_effort(&goals)?;
        Ok(Clause {
            rule: Rule {
                when: Expr::all(conditions.iter().copied().cloned().collect(), &self.rule.when.span),
                ..self.rule.clone()
            },
            stateless_goals: goals.iter().take_while(|goal| !goal.reads.state).count(),
            goals,
            taken_edges: self.fixed_arguments(conditions.iter().copied(), Domain::Edge),
            still_processes: self
                .fixed_arguments(conditions.iter().filter_map(|condition| negated(condition)), Domain::Process),
        })
    }

    /// Those arguments of `conditions` that are in `domain` and depend on parameters alone.
    fn fixed_arguments<'e>(&self, conditions: impl Iterator<Item = &'e Expr>, domain: Domain) -> Vec<Expr> {
        let mut found = Vec::new();
        for condition in conditions {
            if let ExprKind::Query(query, arguments) = &condition.kind {
                let typed = arguments.iter().zip(Predicate::from_query(*query).domains());
                let wanted =
                    typed.filter(|(argument, own)| **own == domain && self.reads(argument) == Reads::default());
                found.extend(wanted.map(|(argument, _)| argument.clone()));
            }
        }
        found
    }

    fn check_effort(&self, goals: &[Goal]) -> Result<()> {
        let mut candidates: u64 = 1;
        for goal in goals {
            let Action::Enumerate(cell) = goal.action else { continue };
            let Cell { name, ty, .. } = &self.cells[cell];
            candidates = candidates.saturating_mul(ty.count());
            if self.vocabulary.domain_of(ty) == Some(Domain::State) {
                return Err(Error::at(
                    &self.rule.when.span,
                    format!("`{name}` needs `state({name})` to give it a value"),
                ));
            }
            if candidates > limits::RULE_CANDIDATES {
                let message =
                    format!("this rule would have to try more than {} values", grouped(limits::RULE_CANDIDATES));
                return Err(
                    Error::at(&self.rule.when.span, message).help(format!("give `{name}` its value: `{name} == ...`"))
                );
            }
        }
        Ok(())
    }
}

fn enumerate(cell: CellId) -> Goal {
    Goal { action: Action::Enumerate(cell), reads: Reads::default() }
}

fn negated(condition: &Expr) -> Option<&Expr> {
    if let ExprKind::Unary(Unary::Not, inner) = &condition.kind { Some(inner) } else { None }
}

impl Action {
    fn binds(&self) -> impl Iterator<Item = CellId> {
        let (single, terms) = match self {
            Action::Match(_, terms) => (None, &terms[..]),
            Action::Compute(cell, _) | Action::Enumerate(cell) => (Some(*cell), &[][..]),
            Action::Test(_) => (None, &[][..]),
        };
        let of_term = |term: &Term| if let Term::Bind(cell) = term { Some(*cell) } else { None };
        single.into_iter().chain(terms.iter().filter_map(of_term))
    }
}
