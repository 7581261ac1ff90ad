//! Query planning: how to find the parameter values that make a rule fire, without trying them all.
//!
//! `when` is split into disjuncts, and the conjuncts of each are ordered so that most of them bind a parameter: `def(X,
//! D)` lists the step's definitions, and `V == x % 3` computes `V`.

use std::collections::BTreeSet;

use super::facts::{Domain, Predicate};
use super::rule::{Disjunct, Operand, Operation, Reads, Rule, Subgoal};
use super::timed::timing::{self, Timing};
use super::vocabulary::Vocabulary;
use crate::base::error::{Error, Result};
use crate::base::{grouped, limits};
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::program::{Cell, CellId, Cells, Role};

/// A condition that would have more disjuncts is evaluated whole instead of being split further.
const MAX_DISJUNCTS: usize = 64;

pub fn plan(rule: &Rule, cells: &Cells, vocabulary: &Vocabulary) -> Result<Vec<Disjunct>> {
    let planner = Planner { rule, cells, vocabulary };
    planner.dnf(&rule.when).into_iter().map(|conditions| planner.disjunct(&conditions)).collect()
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
    fn dnf<'e>(&self, expr: &'e Expr) -> Vec<Conjunction<'e>> {
        let split = match &expr.kind {
            ExprKind::All(operands) => self.multiplied_out(operands),
            // In `i == N || a[i] > 0` the first operand protects the second, so the two must stay together.
            ExprKind::Any(operands) if !operands.iter().skip(1).any(|operand| operand.may_fault(self.cells)) => {
                operands.iter().flat_map(|operand| self.dnf(operand)).collect()
            }
            _ => return vec![expr.conjuncts()],
        };
        if split.len() > MAX_DISJUNCTS { vec![expr.conjuncts()] } else { split }
    }

    /// Each way to choose one alternative of every operand.
    fn multiplied_out<'e>(&self, operands: &'e [Expr]) -> Vec<Conjunction<'e>> {
        let mut beginnings = vec![Conjunction::new()];
        for operand in operands {
            let mut endings = self.dnf(operand);
            if beginnings.len() * endings.len() > MAX_DISJUNCTS {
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

    /// An operation that satisfies `condition` without enumeration, if the parameters bound so far allow one.
    fn direct(&self, condition: &Expr, bound: &Bound) -> Option<Operation> {
        let binding = match &condition.kind {
            ExprKind::Query(query, arguments) => self.matching(Predicate::from_query(*query), arguments, bound),
            ExprKind::Binary(Binary::Equal, left, right) => {
                self.computing(left, right, bound).or_else(|| self.computing(right, left, bound))
            }
            _ => None,
        };
        binding.or_else(|| self.is_known(condition, bound).then(|| Operation::Test(condition.clone())))
    }

    fn matching(&self, predicate: Predicate, arguments: &[Expr], bound: &Bound) -> Option<Operation> {
        if !predicate.is_condition() {
            return None;
        }
        let mut bound_here = Bound::new();
        let mut operands = Vec::new();
        for argument in arguments {
            operands.push(match self.as_unbound(argument, bound) {
                Some(cell) if bound_here.insert(cell) => Operand::Bind(cell),
                None if self.is_known(argument, bound) && self.reads(argument).is_nothing() => {
                    Operand::Known(argument.clone())
                }
                _ => return None,
            });
        }
        Some(Operation::Match(predicate, operands))
    }

    fn computing(&self, parameter: &Expr, value: &Expr, bound: &Bound) -> Option<Operation> {
        let cell = self.as_unbound(parameter, bound)?;
        self.is_known(value, bound).then(|| Operation::Compute(cell, value.clone()))
    }

    fn disjunct(&self, conditions: &[&Expr]) -> Result<Disjunct> {
        let (model, span) = (&*self.vocabulary.model, &self.rule.when.span);
        let reads_step = conditions.iter().any(|condition| self.reads(condition).step);
        let whole_when = Expr::all(conditions.iter().copied().cloned().collect(), span);
        let (on_time, conditions): (Conjunction, Conjunction) =
            conditions.iter().partition(|condition| timing::is_about_time(model, condition));
        let [on_time, when] =
            [&on_time, &conditions].map(|own| Expr::all(own.iter().copied().cloned().collect(), span));
        let subgoals = self.subgoals(&conditions, &on_time);
        self.check_effort(&subgoals)?;

        let denied = conditions.iter().filter_map(|condition| match &condition.kind {
            ExprKind::Unary(Unary::Not, inner) => Some(&**inner),
            _ => None,
        });
        Ok(Disjunct {
            rule: Rule { when, ..self.rule.clone() },
            timing: on_time.as_constant().is_none().then(|| Timing::new(model, &on_time)).transpose()?,
            whole_when,
            reads_step,
            stateless_subgoals: subgoals.iter().take_while(|subgoal| !subgoal.reads.state).count(),
            subgoals,
            taken_edges: self.fixed_arguments(conditions.iter().copied(), Domain::Edge),
            still_processes: self.fixed_arguments(denied, Domain::Process),
        })
    }

    fn subgoals(&self, conditions: &[&Expr], on_time: &Expr) -> Vec<Subgoal> {
        let mut bound: Bound = self.rule.from_cells.iter().copied().collect();
        let mut waiting = conditions.to_vec();
        let mut subgoals = Vec::new();
        while let Some(&first) = waiting.first() {
            let subgoal = self.take_best(&mut waiting, &bound).unwrap_or_else(|| {
                enumerate(self.unbound(first, &bound).expect("a condition with no unbound parameter is ready"))
            });
            bound.extend(subgoal.operation.binds());
            subgoals.push(subgoal);
        }

        // A parameter of the target or of a clock's bound takes every value, unless some other condition names it.
        while let Some(cell) = self.unbound(on_time, &bound) {
            bound.insert(cell);
            subgoals.push(enumerate(cell));
        }
        for &cell in &self.rule.to_cells {
            if bound.insert(cell) {
                subgoals.push(enumerate(cell));
            }
        }
        subgoals
    }

    /// Removes and plans the best condition that is ready. It prefers one that reads no state, and then one that binds
    /// nothing.
    fn take_best(&self, waiting: &mut Conjunction, bound: &Bound) -> Option<Subgoal> {
        let mut ready = Vec::new();
        for (position, condition) in waiting.iter().enumerate() {
            // A condition that can fault must wait for all before it, which may be there to protect it.
            let may_go_now = position == 0 || !condition.may_fault(self.cells);
            if may_go_now && let Some(operation) = self.direct(condition, bound) {
                ready.push((position, Subgoal { operation, reads: self.reads(condition) }));
            }
        }
        let rank = |(_, subgoal): &(usize, Subgoal)| (subgoal.reads.state, !subgoal.operation.binds().is_empty());
        let (position, subgoal) = ready.into_iter().min_by_key(rank)?;
        waiting.remove(position);
        Some(subgoal)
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

    fn check_effort(&self, subgoals: &[Subgoal]) -> Result<()> {
        let span = &self.rule.when.span;
        let mut candidates: u64 = 1;
        for subgoal in subgoals {
            let Operation::Enumerate(cell) = subgoal.operation else { continue };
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

fn enumerate(cell: CellId) -> Subgoal {
    Subgoal { operation: Operation::Enumerate(cell), reads: Reads::default() }
}
