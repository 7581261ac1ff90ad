//! Plans how to find the parameter values that make a rule fire, without trying them all.
//!
//! `when` is split at its `||`s into clauses, and each clause's conditions are put in an order in which most of them
//! hand a parameter its value: `def(X, D)` lists the step's definitions, and `V == x % 3` computes `V`.

use std::collections::BTreeSet;

use super::clause::{Action, Clause, Goal, Reads, Rule, Term};
use super::facts::{Domain, Predicate};
use super::vocabulary::Vocabulary;
use crate::base::error::{Error, Result};
use crate::base::{grouped, limits};
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::program::{Cell, CellId, Cells, Role};

/// Past this many clauses, a condition is evaluated whole instead of being split further.
const MOST_ALTERNATIVES: usize = 64;

pub fn plan(rule: &Rule, cells: &Cells, vocabulary: &Vocabulary) -> Result<Vec<Clause>> {
    let planner = Planner { rule, cells, vocabulary };
    planner.alternatives(&rule.when).into_iter().map(|conditions| planner.clause(&conditions)).collect()
}

struct Planner<'a> {
    rule: &'a Rule,
    cells: &'a Cells,
    vocabulary: &'a Vocabulary,
}

/// The parameters that have a value so far.
type Bound = BTreeSet<CellId>;
/// Conditions that must all hold.
type Conjunction<'e> = Vec<&'e Expr>;

impl Planner<'_> {
    fn alternatives<'e>(&self, expr: &'e Expr) -> Vec<Conjunction<'e>> {
        let split = match &expr.kind {
            ExprKind::All(operands) => self.multiplied_out(operands),
            // In `i == N || a[i] > 0` the first operand protects the second, so the two must stay together.
            ExprKind::Any(operands) if !operands.iter().skip(1).any(|operand| operand.may_fault(self.cells)) => {
                operands.iter().flat_map(|operand| self.alternatives(operand)).collect()
            }
            _ => return vec![expr.conjuncts()],
        };
        if split.len() > MOST_ALTERNATIVES { vec![expr.conjuncts()] } else { split }
    }

    /// Each way to choose one alternative of every operand.
    fn multiplied_out<'e>(&self, operands: &'e [Expr]) -> Vec<Conjunction<'e>> {
        let mut beginnings = vec![Conjunction::new()];
        for operand in operands {
            let mut endings = self.alternatives(operand);
            if beginnings.len() * endings.len() > MOST_ALTERNATIVES {
                endings = vec![vec![operand]];
            }
            let mut longer = Vec::new();
            for beginning in &beginnings {
                longer.extend(endings.iter().map(|ending| [&beginning[..], ending].concat()));
            }
            beginnings = longer;
        }
        beginnings
    }

    fn reads(&self, expr: &Expr) -> Reads {
        let model_cells = self.vocabulary.model.cells().len();
        let mut reads = Reads::default();
        Node::Expr(expr).walk(&mut |node| {
            let Node::Expr(expr) = node else { return };
            match &expr.kind {
                // The model's temporaries are the arguments of actions, and the others are parameters.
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

    /// The first parameter that `expr` reads and that has no value yet.
    fn unbound(&self, expr: &Expr, bound: &Bound) -> Option<CellId> {
        let reads = Accesses::of([Node::Expr(expr)], self.cells).reads;
        self.rule.parameters.iter().copied().find(|cell| reads.contains(cell) && !bound.contains(cell))
    }

    /// The parameter, if `expr` is nothing but one that has no value yet.
    fn as_unbound(&self, expr: &Expr, bound: &Bound) -> Option<CellId> {
        if let ExprKind::Cell(_) = expr.kind { self.unbound(expr, bound) } else { None }
    }

    fn is_known(&self, expr: &Expr, bound: &Bound) -> bool {
        self.unbound(expr, bound).is_none()
    }

    /// A way to meet `condition` that tries no value in vain, if the parameters bound so far allow one.
    fn direct(&self, condition: &Expr, bound: &Bound) -> Option<Action> {
        let binding = match &condition.kind {
            ExprKind::Query(query, arguments) => self.matching(Predicate::from_query(*query), arguments, bound),
            ExprKind::Binary(Binary::Equal, left, right) => {
                self.computing(left, right, bound).or_else(|| self.computing(right, left, bound))
            }
            _ => None,
        };
        binding.or_else(|| self.is_known(condition, bound).then(|| Action::Test(condition.clone())))
    }

    fn matching(&self, predicate: Predicate, arguments: &[Expr], bound: &Bound) -> Option<Action> {
        if !predicate.is_condition() {
            return None;
        }
        let mut bound_here = Bound::new();
        let mut terms = Vec::new();
        for argument in arguments {
            terms.push(match self.as_unbound(argument, bound) {
                Some(cell) if bound_here.insert(cell) => Term::Bind(cell),
                None if self.is_known(argument, bound) && self.reads(argument).is_nothing() => {
                    Term::Known(argument.clone())
                }
                _ => return None,
            });
        }
        Some(Action::Match(predicate, terms))
    }

    fn computing(&self, parameter: &Expr, value: &Expr, bound: &Bound) -> Option<Action> {
        let cell = self.as_unbound(parameter, bound)?;
        self.is_known(value, bound).then(|| Action::Compute(cell, value.clone()))
    }

    fn clause(&self, conditions: &[&Expr]) -> Result<Clause> {
        let goals = self.goals(conditions);
        self.check_effort(&goals)?;

        let when = Expr::all(conditions.iter().copied().cloned().collect(), &self.rule.when.span);
        let denied = conditions.iter().filter_map(|condition| negated(condition));
        Ok(Clause {
            rule: Rule { when, ..self.rule.clone() },
            stateless_goals: goals.iter().take_while(|goal| !goal.reads.state).count(),
            goals,
            taken_edges: self.fixed_arguments(conditions.iter().copied(), Domain::Edge),
            still_processes: self.fixed_arguments(denied, Domain::Process),
        })
    }

    fn goals(&self, conditions: &[&Expr]) -> Vec<Goal> {
        let mut bound: Bound = self.rule.from_cells.iter().copied().collect();
        let mut waiting = conditions.to_vec();
        let mut goals = Vec::new();
        while let Some(&first) = waiting.first() {
            let goal = self.take_best(&mut waiting, &bound).unwrap_or_else(|| {
                enumerate(self.unbound(first, &bound).expect("a condition with no unbound parameter is ready"))
            });
            bound.extend(goal.action.binds());
            goals.push(goal);
        }

        // A parameter of the target that no condition names takes every value.
        for &cell in &self.rule.to_cells {
            if bound.insert(cell) {
                goals.push(enumerate(cell));
            }
        }
        goals
    }

    /// Takes out the condition to meet next: by preference one that needs no state, and then one that only tests.
    fn take_best(&self, waiting: &mut Conjunction, bound: &Bound) -> Option<Goal> {
        let mut ready = Vec::new();
        for (position, condition) in waiting.iter().enumerate() {
            // A condition that can fault must wait for all before it, which may be there to protect it.
            let may_go_now = position == 0 || !condition.may_fault(self.cells);
            if may_go_now && let Some(action) = self.direct(condition, bound) {
                ready.push((position, Goal { action, reads: self.reads(condition) }));
            }
        }
        let rank = |(_, goal): &(usize, Goal)| (goal.reads.state, !goal.action.binds().is_empty());
        let (position, goal) = ready.into_iter().min_by_key(rank)?;
        waiting.remove(position);
        Some(goal)
    }

    /// Those arguments of `conditions` that are in `domain` and depend on parameters alone.
    fn fixed_arguments<'e>(&self, conditions: impl Iterator<Item = &'e Expr>, domain: Domain) -> Vec<Expr> {
        let mut found = Vec::new();
        for condition in conditions {
            let ExprKind::Query(query, arguments) = &condition.kind else { continue };
            for (argument, &own_domain) in arguments.iter().zip(Predicate::from_query(*query).domains()) {
                if own_domain == domain && self.reads(argument).is_nothing() {
                    found.push(argument.clone());
                }
            }
        }
        found
    }

    fn check_effort(&self, goals: &[Goal]) -> Result<()> {
        let span = &self.rule.when.span;
        let mut candidates: u64 = 1;
        for goal in goals {
            let Action::Enumerate(cell) = goal.action else { continue };
            let Cell { name, ty, .. } = &self.cells[cell];
            if self.vocabulary.domain_of(ty) == Some(Domain::State) {
                return Err(Error::at(span, format!("`{name}` needs `state({name})` to give it a value")));
            }
            candidates = candidates.saturating_mul(ty.count());
            if candidates > limits::RULE_CANDIDATES {
                let most = grouped(limits::RULE_CANDIDATES);
                let error = Error::at(span, format!("this rule would have to try more than {most} values"));
                return Err(error.help(format!("give `{name}` its value: `{name} == ...`")));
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
