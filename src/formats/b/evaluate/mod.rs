//! Evaluates B on values whose scalars are terms. What is known folds away, and what remains is an operation's code.
//!
//! Each file adds methods to `Evaluator`; start at `formulas` and `substitutions`. Both sides of a branch are
//! evaluated, each under its `path`. Where something would go wrong on that path, a `Trap` records when.

mod binders;
mod cells;
mod choices;
mod formulas;
mod listing;
mod narrowing;
mod predicates;
mod relations;
mod sequences;
mod sets;
mod substitutions;

use index_vec::{IndexVec, index_vec};

pub use self::choices::Choice;
pub use self::predicates::{Connective, Logic};
pub use self::substitutions::Fork;
use super::limits;
use super::syntax::SymbolId;
use super::terms::{FALSE, TRUE, Term, Terms};
use super::typing::System;
use super::values::Value;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::grouped;
use crate::base::source::Span;

pub struct Evaluator<'a> {
    pub system: &'a System,
    pub terms: Terms,
    slots: Slots,
    /// The condition under which the text at hand is reached.
    path: Term,
    pub traps: Vec<Trap>,
    /// The conditions that the operation needs in order to be enabled.
    pub guard: Vec<Logic>,
    pub choices: Vec<Choice>,
    pub forks: Vec<Fork>,
    effort: u64,
    pub budget: Budget,
}

type Slots = IndexVec<SymbolId, Option<Slot>>;

#[derive(Clone, PartialEq, Eq)]
struct Slot {
    value: Value,
    /// The condition under which it has been given that value.
    is_set: Term,
}

pub struct Trap {
    pub when: Term,
    pub cause: Cause,
    pub message: String,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// A formula is ill-defined. In a guard, that disables the operation.
    Undefined,
    /// A limit or an assertion, which is a model error wherever it happens.
    Failure,
}

pub const MORE_MEMBERS: &str = "--max-members allows more";

impl<'a> Evaluator<'a> {
    pub fn new(system: &'a System) -> Self {
        Evaluator {
            system,
            terms: Terms::default(),
            slots: index_vec![None; system.symbols.len()],
            path: TRUE,
            traps: Vec::new(),
            guard: Vec::new(),
            choices: Vec::new(),
            forks: Vec::new(),
            effort: 0,
            budget: system.reading.budget(),
        }
    }

    pub fn bind(&mut self, symbol: SymbolId, value: Value) {
        self.slots[symbol] = Some(Slot { value, is_set: TRUE });
    }

    pub fn has_value(&self, symbol: SymbolId) -> bool {
        self.slots[symbol].is_some()
    }

    /// The value of a name that is not a set or a set's member. It is `lacking` where it has none.
    pub fn read(&mut self, symbol: SymbolId, lacking: &str, span: &Span) -> Value {
        let Slot { value, is_set } =
            self.slots[symbol].clone().unwrap_or(Slot { value: Value::Nothing, is_set: FALSE });
        if is_set != TRUE {
            let message = format!("`{}` {lacking}", self.system.symbols[symbol].name.text);
            self.demand(is_set, Cause::Failure, &message, span);
        }
        value
    }

    /// Runs `evaluate`, and then gives `symbols` back the values that they had.
    fn scoped<T>(&mut self, symbols: &[SymbolId], evaluate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = Vec::from_iter(symbols.iter().map(|&symbol| self.slots[symbol].take()));
        let evaluated = evaluate(self);
        symbols.iter().zip(outer).for_each(|(&symbol, slot)| self.slots[symbol] = slot);
        evaluated
    }

    /// Runs `evaluate` for the states in which `condition` holds.
    pub fn under<T>(&mut self, condition: Term, evaluate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.path;
        self.path = self.terms.all([outer, condition]);
        let evaluated = evaluate(self);
        self.path = outer;
        evaluated
    }

    /// Sets a trap for the states on the path in which `condition` is false.
    pub fn demand(&mut self, condition: Term, cause: Cause, message: &str, span: &Span) {
        let when = self.terms.unless(self.path, condition);
        if when != FALSE {
            self.traps.push(Trap { when, cause, message: message.to_owned(), span: span.clone() });
        }
    }

    /// The expression at `span` is ill-defined unless `condition` holds.
    fn define(&mut self, condition: Term, otherwise: &str, span: &Span) {
        if condition != TRUE {
            self.demand(condition, Cause::Undefined, &format!("this is ill-defined: {otherwise}"), span);
        }
    }

    /// Runs `evaluate`, and gives the condition under which it is well-defined in place of setting traps for that.
    pub fn leniently<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Term)> {
        let (path, first) = (std::mem::replace(&mut self.path, TRUE), self.traps.len());
        let evaluated = evaluate(self);
        self.path = path;
        let (traps, value, mut undefined) = (self.traps.split_off(first), evaluated?, Vec::new());
        for trap in traps {
            match (trap.cause, self.terms.all([path, trap.when])) {
                (Cause::Undefined, _) => undefined.push(trap.when),
                (Cause::Failure, FALSE) => {}
                (Cause::Failure, when) => self.traps.push(Trap { when, ..trap }),
            }
        }
        let is_undefined = self.terms.any(undefined);
        Ok((value, self.terms.not(is_undefined)))
    }

    /// Runs `evaluate` only to look at its result, which is `None` if it may fail. It leaves no trap.
    fn tentatively<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let (path, first) = (std::mem::replace(&mut self.path, TRUE), self.traps.len());
        let evaluated = evaluate(self);
        self.path = path;
        let may_fail = self.traps.drain(first..).any(|trap| trap.cause == Cause::Failure);
        evaluated.ok().filter(|_| !may_fail)
    }

    fn spend(&mut self, steps: usize, span: &Span) -> Result<()> {
        let before = self.effort;
        self.effort = before.saturating_add(steps as u64);
        let limit = if limits::is_cut(&self.budget, before..self.effort) {
            // Some callers go on after an error, and each must then fail at once.
            self.effort = u64::MAX;
            "the time".to_owned()
        } else if self.effort > limits::EFFORT {
            format!("{} steps", grouped(limits::EFFORT))
        } else if self.terms.count() > limits::TERMS || self.traps.len() > limits::TERMS {
            format!("{} operations on single values", grouped(limits::TERMS))
        } else if self.terms.deepest > limits::DEPTH {
            format!("{} levels of operations on single values", grouped(limits::DEPTH))
        } else {
            return Ok(());
        };
        Err(Error::at(span, format!("this is too much to work out: the limit is {limit}")))
    }
}
