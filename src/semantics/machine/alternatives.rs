//! Guards that compare clocks in several alternatives of an `||`. A zone is convex, so each alternative is a step.

use super::Machine;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{grouped, limits};
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::evaluate::Context;
use crate::semantics::clocks::{Bound, Constraint, Constraints};

/// Up to this many conjunctions, the zones alone find out which can hold.
const MOST_UNCHECKED: usize = 16;

impl Machine<'_> {
    /// The conjunctions of clock constraints under which `condition` holds in the loaded state; none if it is false.
    pub fn alternatives(&mut self, condition: &Expr) -> Result<Vec<Constraints>> {
        match &condition.kind {
            ExprKind::All(operands) => self.alternatives_of_all(operands),
            ExprKind::Any(operands) => self.alternatives_of_any(operands),
            ExprKind::Conditional(parts) => {
                let [test, then, otherwise] = &**parts;
                let outcome = self.holds(test)?;
                Context::choose(&mut &mut *self, &condition.span, outcome);
                self.alternatives(if outcome { then } else { otherwise })
            }
            _ => {
                self.constraints.clear();
                let holds = self.holds(condition)?;
                Ok(Vec::from_iter(holds.then(|| Constraints::from_slice(&self.constraints))))
            }
        }
    }

    fn alternatives_of_all(&mut self, operands: &[Expr]) -> Result<Vec<Constraints>> {
        let mut found = vec![Constraints::new()];
        for operand in operands {
            let endings = self.alternatives(operand)?;
            if endings.is_empty() {
                return Ok(endings);
            }
            if found.len() * endings.len() > limits::CLOCK_ALTERNATIVES {
                let limit = grouped(limits::CLOCK_ALTERNATIVES);
                let message =
                    format!("this guard compares clocks in more than {limit} alternatives, which is the limit");
                return Err(Error::at(&operand.span, message).with_kind(ErrorKind::Limit));
            }
            let continued = |beginning: &Constraints| {
                Vec::from_iter(endings.iter().map(|ending| beginning.iter().chain(ending).copied().collect()))
            };
            found = found.iter().flat_map(continued).collect();
            // The negation of many time windows, as in an `else`, has exponentially many conjunctions and few that hold.
            if found.len() > MOST_UNCHECKED {
                found.retain(|conjunction| !is_contradictory(conjunction));
            }
        }
        Ok(found)
    }

    /// The checker has put the operands without clocks first, and only those cut the evaluation short.
    fn alternatives_of_any(&mut self, operands: &[Expr]) -> Result<Vec<Constraints>> {
        let mut found = Vec::new();
        for operand in operands {
            found.extend(self.alternatives(operand)?);
            if !found.is_empty() && !has_clocks(operand) {
                break;
            }
        }
        Ok(found)
    }
}

/// Whether two of the constraints bound the same difference from opposite sides, with no room between them.
fn is_contradictory(constraints: &[Constraint]) -> bool {
    let contradicts = |one: &Constraint, other: &Constraint| {
        (one.left, one.right) == (other.right, other.left) && one.bound.plus(other.bound) < Bound::ZERO
    };
    constraints.iter().any(|one| constraints.iter().any(|other| contradicts(one, other)))
}
