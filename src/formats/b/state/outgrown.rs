//! Works out a value for which a variable's cells had no room, by taking the step that gave it again.

use super::Store;
use crate::base::Map;
use crate::base::error::Result;
use crate::formats::b::evaluate::Evaluator;
use crate::formats::b::notation;
use crate::formats::b::search::Search;
use crate::formats::b::step::{self, Overflow};
use crate::formats::b::terms::Term;

/// How a state was reached.
pub enum Arrival {
    /// By the operation at this position. `given` has the cells before it, its arguments and what it chose.
    Operation { number: usize, given: Vec<i64> },
    /// It is the initial state in which each held name has these cells, and has outgrown them or not.
    Initial(Vec<(Vec<i64>, bool)>),
}

impl Store {
    /// The text of the held name at `position`. `None` if its value is too large to list.
    pub fn value_after(&self, arrival: &Arrival, position: usize) -> Option<String> {
        let (mut evaluator, goal) = self.arrive(arrival).ok()?;
        let held = &self.held[position];
        let value = evaluator.read(held.symbol, "has no value", &held.name.span);
        let value = evaluator.settled(&value, &held.name.span).ok()?;

        let mut wanted = Vec::new();
        value.visit_terms(&mut |term| wanted.push(term));
        let numbers: Map<Term, i64> =
            wanted.iter().copied().zip(Search::new(&evaluator.terms, goal, &wanted).first()?).collect();
        let known = |term: Term| term.known().unwrap_or_else(|| numbers[&term]);
        Some(notation::listed_value(&value, &self.system.symbols[held.symbol].ty, &self.system, &known))
    }

    /// An evaluator that has run the step on unknown values, and the condition that these are the values of `arrival`.
    fn arrive(&self, arrival: &Arrival) -> Result<(Evaluator<'_>, Term)> {
        let (mut evaluator, equal): (_, Vec<(Term, i64)>) = match arrival {
            Arrival::Operation { number, given } => {
                let operation = &self.system.operations[*number];
                let (mut evaluator, state) = self.in_any_state(|_, held| held.layout.clone())?;
                let parameters = step::parameters(&mut evaluator, operation)?;
                let arguments = step::run(&mut evaluator, operation, &parameters)?;
                let chosen = evaluator.choices.iter().flat_map(|choice| choice.cells.iter().copied());
                let unknowns = state.into_iter().flat_map(|(_, cells)| cells).chain(arguments).chain(chosen);
                let equal = unknowns.zip(given.iter().copied()).collect();
                (evaluator, equal)
            }
            Arrival::Initial(state) => {
                let (mut evaluator, mut equal) = (self.initialised()?, Vec::new());
                for (write, (cells, has_outgrown)) in
                    self.writes(&mut evaluator, &[], Overflow::Noted)?.iter().zip(state)
                {
                    equal.extend(write.cells.iter().map(|cell| cell.value).zip(cells.iter().copied()));
                    equal.push((write.outgrows, (*has_outgrown).into()));
                }
                (evaluator, equal)
            }
        };
        let mut conditions =
            Vec::from_iter(equal.into_iter().map(|(term, value)| evaluator.terms.equal(term, Term::Known(value))));
        conditions.push(evaluator.outcomes().0);
        let goal = evaluator.terms.all(conditions);
        Ok((evaluator, goal))
    }
}
