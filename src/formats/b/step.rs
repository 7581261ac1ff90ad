//! Runs an operation in an unknown state, and keeps all that it does as terms.

use super::bounds::Bound;
use super::evaluate::{Cause, Choice, Connective, Evaluator, Fork, Logic, Trap};
use super::layout::{Form, Layout};
use super::operators::Op;
use super::state::{Held, Store, Unknown};
use super::syntax::{Binder, Kind, Node, Operation, Substitution as Do, SymbolId};
use super::terms::{FALSE, Operator, TRUE, Term, Terms};
use super::values::Value;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::model::lang::ast::Name;
use crate::model::lang::types::Interval;

pub struct Step {
    pub terms: Terms,
    /// The unknowns of each held name before the step, and those of the arguments.
    pub state: Vec<Vec<Term>>,
    pub arguments: Vec<Term>,
    pub choices: Vec<Choice>,
    pub guard: Logic,
    pub forks: Vec<Fork>,
    pub traps: Vec<Trap>,
    pub writes: Vec<Write>,
    pub results: Vec<Term>,
}

/// What a step does to one held name.
pub struct Write {
    /// Its position in the store.
    pub held: usize,
    pub cells: Vec<Assignment>,
    /// The condition under which its cells cannot hold its new value, which then breaks the invariant.
    pub outgrows: Term,
}

#[derive(Clone, Copy)]
pub struct Assignment {
    pub when: Term,
    pub value: Term,
}

/// The layouts of an operation's parameters and results.
#[derive(Clone, Default)]
pub struct Signature {
    pub parameters: Vec<(Name, Layout)>,
    pub results: Vec<(Name, Layout)>,
}

/// What becomes of a value that the invariant does not allow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    /// The next state shows it. This is how the model itself runs.
    Noted,
    /// Integers have 32 bits, and any other such value is a crash. This is how a faulty system runs.
    Wide,
    /// The same, but an operation crashes if it reads an integer that the invariant does not allow.
    Narrow,
}

impl Overflow {
    fn layout(self, held: &Held) -> Layout {
        if self == Overflow::Wide { held.layout.widened() } else { held.layout.clone() }
    }
}

impl Step {
    pub fn new(mut evaluator: Evaluator, state: Vec<Unknown>, writes: Vec<Write>, span: &Span) -> Step {
        let guard = evaluator.whole_guard(span);
        let Evaluator { terms, choices, forks, traps, .. } = evaluator;
        let state = state.into_iter().map(|(_, cells)| cells).collect();
        Step { terms, state, arguments: Vec::new(), choices, guard, forks, traps, writes, results: Vec::new() }
    }

    /// The ways in which it can meet a limit or fail an assertion.
    pub fn failures(&self) -> impl Iterator<Item = &str> {
        let parts = if let Connective::All(parts) = &self.guard.connective { &parts[..] } else { &[] };
        let checks = parts.iter().filter_map(|part| match &part.connective {
            Connective::Check(message) => Some(message.as_str()),
            _ => None,
        });
        checks.chain(self.traps.iter().map(|trap| trap.message.as_str()))
    }
}

impl Store {
    /// The step of `operation`. Unless it has a `given` signature, it gets the tightest one.
    pub fn step(
        &self,
        operation: &Operation,
        given: Option<&Signature>,
        overflow: Overflow,
    ) -> Result<(Step, Signature)> {
        let (mut evaluator, state) = self.in_any_state(|_, held| overflow.layout(held))?;
        let parameters =
            given.map_or_else(|| parameters(&mut evaluator, operation), |given| Ok(given.parameters.clone()))?;
        let arguments = run(&mut evaluator, operation, &parameters)?;

        let (mut signature, mut results) = (Signature { parameters, results: Vec::new() }, Vec::new());
        let values = evaluator.results(&operation.results);
        for (position, (symbol, value)) in operation.results.symbols().into_iter().zip(values).enumerate() {
            let own = &self.system.symbols[symbol];
            let value = evaluator.with_abstractions_listed(&value);
            let layout = match given {
                Some(given) if overflow == Overflow::Noted => given.results[position].1.clone(),
                Some(given) => given.results[position].1.widened(),
                None => evaluator.layout(&Bound::of_value(&value, &evaluator.terms), &own.ty, &own.name.span)?,
            };
            results.extend(evaluator.cells_of(&layout, &value, &own.name)?);
            signature.results.push((own.name.clone(), layout));
        }
        let writes = self.writes(&mut evaluator, &state, overflow)?;
        Ok((Step { arguments, results, ..Step::new(evaluator, state, writes, &operation.name.span) }, signature))
    }

    /// A step that chooses arguments which the guards of `operation` allow, and has them as its results. `None` if the
    /// choice could meet a limit.
    pub fn candidates(&self, operation: &Operation, signature: &Signature) -> Option<Step> {
        let (mut evaluator, state) = self.in_any_state(|_, held| held.layout.clone()).ok()?;
        let (symbols, span) = (operation.parameters.symbols(), &operation.name.span);
        evaluator.choose(&symbols, &Node::op(Op::And, guards(operation).into_iter().cloned().collect(), span)).ok()?;
        let mut results = Vec::new();
        for (symbol, (_, layout)) in symbols.into_iter().zip(&signature.parameters) {
            let value = evaluator.read(symbol, "has no value", span);
            let (cells, fits) = evaluator.encode(layout, &value, span).ok()?;
            evaluator.require(Logic::unwritten(fits, span));
            results.extend(cells);
        }
        Some(Step { results, ..Step::new(evaluator, state, Vec::new(), span) })
            .filter(|step| step.failures().next().is_none())
    }

    /// What differs from the state `before`. With no such state, all that is held is written.
    pub(super) fn writes(
        &self,
        evaluator: &mut Evaluator,
        before: &[Unknown],
        overflow: Overflow,
    ) -> Result<Vec<Write>> {
        let mut writes = Vec::new();
        for (position, held) in self.held.iter().enumerate() {
            let (span, old) = (&held.name.span, before.get(position));
            let value = evaluator.read(held.symbol, "is not initialised", span);
            if old.is_some_and(|(old, _)| *old == value) {
                continue;
            }
            let layout = overflow.layout(held);
            let (cells, outgrows) = new_cells(evaluator, held, &layout, &value, overflow)?;
            let mut cells = Vec::from_iter(cells.into_iter().map(|value| Assignment { when: TRUE, value }));
            if let Some((old, old_cells)) = old {
                // A slot that stays as it is has been padded anew, which changes nothing in a real state.
                let is_table = matches!(layout.form, Form::Table { .. });
                let padded = if is_table { evaluator.encode(&layout, old, span)?.0 } else { old_cells.clone() };
                for (cell, same) in cells.iter_mut().zip(old_cells.iter().zip(&padded)) {
                    *cell = changing(&mut evaluator.terms, cell.value, [*same.0, *same.1], MOST_CASES);
                }
            }
            writes.push(Write { held: position, cells, outgrows });
        }
        Ok(writes)
    }
}

/// The cells of `value`, and the condition under which they do not stand for it.
fn new_cells(
    evaluator: &mut Evaluator,
    held: &Held,
    layout: &Layout,
    value: &Value,
    overflow: Overflow,
) -> Result<(Vec<Term>, Term)> {
    if held.is_integer {
        let fits = value.term().known().is_none_or(|number| Interval::INT.contains(number));
        evaluator.demand(fits.into(), Cause::Failure, "overflow: this would not fit in 32 bits", &held.name.span);
        return Ok((vec![if fits { value.term() } else { FALSE }], FALSE));
    } else if overflow != Overflow::Noted || held.grounds.is_empty() {
        return Ok((evaluator.cells_of(layout, value, &held.name)?, FALSE));
    }
    let (cells, fits) = evaluator.encode(layout, value, &held.name.span)?;
    let outgrows = evaluator.terms.not(fits);
    if outgrows != FALSE && layout.is_capped {
        // A value that the invariant allows lacks only room.
        let allowed =
            |own: &mut Evaluator| held.grounds.iter().map(|conjunct| own.truth(conjunct)).collect::<Result<Vec<_>>>();
        let (allowed, _) = evaluator.under(outgrows, |own| own.leniently(allowed))?;
        let is_allowed = evaluator.terms.all(allowed);
        let has_room = evaluator.terms.implies(is_allowed, fits);
        evaluator.demand_room(has_room, layout, &held.name);
    }
    Ok((cells, outgrows))
}

/// The levels of branches that are searched for those that leave a cell alone.
const MOST_CASES: u32 = 12;

/// An assignment of `value` that is left out in the branches where that is one of the `same` terms as before. The
/// criteria on data flow would otherwise see a use and a definition there.
fn changing(terms: &mut Terms, value: Term, same: [Term; 2], levels: u32) -> Assignment {
    let Some(&[condition, then, otherwise]) =
        terms.operands(value, Operator::If).filter(|_| levels > 0 && !same.contains(&value))
    else {
        return Assignment { when: (!same.contains(&value)).into(), value };
    };
    let [then, otherwise] = [then, otherwise].map(|arm| changing(terms, arm, same, levels - 1));
    match (then.when, otherwise.when) {
        (when, FALSE) => Assignment { when: terms.all([condition, when]), ..then },
        (FALSE, when) => {
            let negated = terms.not(condition);
            Assignment { when: terms.all([negated, when]), ..otherwise }
        }
        _ => Assignment {
            when: terms.choose(condition, then.when, otherwise.when),
            value: terms.choose(condition, then.value, otherwise.value),
        },
    }
}

/// Runs `operation` on unknown arguments, and gives their cells.
pub fn run(evaluator: &mut Evaluator, operation: &Operation, parameters: &[(Name, Layout)]) -> Result<Vec<Term>> {
    let mut arguments = Vec::new();
    for (symbol, (_, layout)) in operation.parameters.symbols().into_iter().zip(parameters) {
        arguments.extend(evaluator.bind_unknown(symbol, layout)?.1);
    }
    evaluator.run_body(&operation.body)?;
    Ok(arguments)
}

/// The layouts of the parameters, from the guards.
pub fn parameters(evaluator: &mut Evaluator, operation: &Operation) -> Result<Vec<(Name, Layout)>> {
    let symbols = operation.parameters.symbols();
    let bounds = evaluator.narrow(&symbols, &guards(operation))?;
    let named = |(symbol, (bound, _)): (SymbolId, _)| {
        Ok((evaluator.system.symbols[symbol].name.clone(), evaluator.open_layout(symbol, &bound)?))
    };
    symbols.into_iter().zip(bounds).map(named).collect()
}

/// The conjuncts on the state and the parameters that every step of `operation` satisfies, even one that fails.
fn guards(operation: &Operation) -> Vec<&Node> {
    fn within(node: &Node) -> Vec<&Node> {
        match (&node.kind, &node.parts[..]) {
            (Kind::Do(Do::Select), [guard, body]) => [guard.conjuncts(), within(body)].concat(),
            (Kind::Do(Do::Let), [_, definitions, _]) if may_fail(definitions) => Vec::new(),
            (Kind::Do(Do::Any | Do::Let), [names, guard, body]) => guard
                .conjuncts()
                .into_iter()
                .chain(within(body))
                .filter(|own| !own.mentions(&names.symbols()))
                .collect(),
            (Kind::Do(Do::Parallel), sides) => match Vec::from_iter(sides.iter().filter(|side| may_fail(side)))[..] {
                [] => sides.iter().flat_map(within).collect(),
                [only] => within(only),
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }
    match (&operation.body.kind, &operation.body.parts[..]) {
        (Kind::Do(Do::Pre), [guard, body]) => [guard.conjuncts(), within(body)].concat(),
        _ => within(&operation.body),
    }
}

/// Whether `node` has an assertion, or an operator that is not defined everywhere.
fn may_fail(node: &Node) -> bool {
    let mut is_found = false;
    node.walk(&mut |inner| {
        is_found |= match inner.kind {
            Kind::Do(Do::Pre | Do::Assert) | Kind::Binder(Binder::Intersection) => true,
            Kind::Op(op) => op.is_partial(),
            _ => false,
        }
    });
    is_found
}
