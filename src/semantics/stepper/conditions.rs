//! What invariants, guards and other expressions say about one state.

use super::Stepper;
use crate::base::error::{Error, ErrorKind, Result};
use crate::model::LocationId;
use crate::model::lang::code::Expr;
use crate::semantics::clocks::{Clock, Constraint, Constraints};
use crate::semantics::step::Part;

impl<'a> Stepper<'a> {
    /// Fails if `state` breaks the model's invariant.
    #[inline]
    pub fn check_invariant(&mut self, state: &[u64]) -> Result<()> {
        let Some(invariant) = &self.semantics.model.invariant else { return Ok(()) };
        self.machine.load(state);
        if self.machine.holds(invariant)? {
            return Ok(());
        }
        let broken = self.first_false(invariant).unwrap_or(invariant);
        Err(Error::at(&broken.span, "the invariant is broken").with_kind(ErrorKind::Model))
    }

    pub fn value(&mut self, state: &[u64], part: Option<&Part>, expr: &Expr) -> Result<i64> {
        self.machine.load(state);
        if let Some(part) = part {
            self.machine.bind(part);
        }
        self.machine.evaluator().value(expr)
    }

    /// The first operand of the guard's `&&` that is false in `state`, if one is.
    pub fn false_condition(&mut self, state: &[u64], part: &Part) -> Option<&'a Expr> {
        self.machine.load(state);
        self.machine.bind(part);
        self.first_false(&self.semantics.model.edges[part.edge].guard)
    }

    /// The clock constraints of each alternative of the guard that holds in `state`.
    pub fn clock_guards(&mut self, state: &[u64], part: &Part) -> Result<Vec<Constraints>> {
        self.alternatives(state, part, &self.semantics.model.edges[part.edge].guard)
    }

    /// The same for any `condition` on the state and the values of `part`.
    pub fn alternatives(&mut self, state: &[u64], part: &Part, condition: &Expr) -> Result<Vec<Constraints>> {
        self.machine.load(state);
        self.machine.bind(part);
        self.machine.alternatives(condition)
    }

    fn first_false(&mut self, condition: &'a Expr) -> Option<&'a Expr> {
        condition.conjuncts().into_iter().find(|part| self.machine.holds(part).is_ok_and(|holds| !holds))
    }

    /// Fails if the initial `state` is outside a location's invariant, as no run could then begin.
    pub fn check_location_invariants(&mut self, state: &[u64]) -> Result<()> {
        self.machine.load(state);
        let Some(invariant) = self.violated_location_invariant()? else { return Ok(()) };
        Err(Error::at(&invariant.span, "the initial state breaks this invariant").with_kind(ErrorKind::Model))
    }

    /// Lists the clock constraints of the invariants in `state`, and the clocks that they stop. False if an invariant
    /// fails whatever the time.
    pub fn read_invariants(
        &mut self,
        state: &[u64],
        constraints: &mut Vec<Constraint>,
        stopped: &mut Vec<Clock>,
    ) -> Result<bool> {
        self.machine.load(state);
        let holds = self.violated_location_invariant()?.is_none();
        std::mem::swap(constraints, &mut self.machine.constraints);
        std::mem::swap(stopped, &mut self.machine.stopped);
        Ok(holds)
    }

    /// The clock constraints of one location's invariant in `state`.
    pub fn invariant_of(&mut self, state: &[u64], location: LocationId) -> Result<Vec<Constraint>> {
        self.machine.load(state);
        self.machine.constraints.clear();
        if let Some(invariant) = &self.semantics.model.locations[location].invariant {
            self.machine.holds(invariant)?;
        }
        Ok(self.machine.constraints.clone())
    }

    #[inline]
    pub(super) fn violated_location_invariant(&mut self) -> Result<Option<&'a Expr>> {
        let model = &*self.semantics.model;
        self.machine.constraints.clear();
        self.machine.stopped.clear();
        for &process in &self.semantics.constrained {
            let location = self.semantics.location(self.machine.state(), &model.processes[process]);
            if let Some(invariant) = &model.locations[location].invariant
                && !self.machine.holds(self.patch.and_then(|patch| patch.invariant(location)).unwrap_or(invariant))?
            {
                return Ok(Some(invariant));
            }
        }
        Ok(None)
    }
}
