//! The part of a rule's condition that is about time, with all negations pushed inwards.

use crate::base::error::{Error, Result};
use crate::criteria::facts::Predicate;
use crate::model::Model;
use crate::model::lang::check::clocks;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::operators::Unary;
use crate::model::lang::program::Cells;
use crate::model::lang::types::Interval;
use crate::semantics::clocks::Clock;

pub enum Timing {
    All(Vec<Timing>),
    Any(Vec<Timing>),
    /// A condition without clocks, among others that have some.
    Plain(Expr),
    Bound(Box<ClockBound>),
    /// That the state is deadlocked or, unless `holds`, that it is not.
    Deadlock {
        holds: bool,
        looks_back: bool,
    },
    /// That an edge is taken at one of its moments or, unless `holds`, that it is not. `named` are the two.
    OnTime {
        holds: bool,
        named: Vec<Expr>,
    },
}

/// One clock less another is within `bound` or, if `is_negated`, it is not.
pub struct ClockBound {
    pub sides: [Side; 2],
    pub bound: Expr,
    pub is_strict: bool,
    pub is_negated: bool,
    pub written: Expr,
}

pub struct Side {
    /// The clock's number.
    pub clock: Expr,
    /// Whether its value is that before the step's resets.
    pub looks_back: bool,
}

impl ClockBound {
    /// The observer's clock that it compares, if it does, and whether it bounds that from above.
    pub fn own_clock(&self, first_own_clock: Clock) -> Option<(Clock, bool)> {
        let own =
            |side: &Side| side.clock.as_constant().map(|clock| clock as Clock).filter(|&own| own >= first_own_clock);
        let [left, right] = &self.sides;
        own(left).map(|clock| (clock, !self.is_negated)).or(own(right).map(|clock| (clock, self.is_negated)))
    }

    pub fn values(&self, cells: &Cells) -> Interval {
        self.bound.bounds(cells)
    }
}

/// Whether the value of `condition` may depend on the clocks.
pub fn is_about_time(model: &Model, condition: &Expr) -> bool {
    let is_atom = |expr: &Expr| match expr.kind {
        ExprKind::ClockBound(..) | ExprKind::Rate(_) => true,
        ExprKind::Query(query, _) => matches!(Predicate::from_query(query), Predicate::Deadlock | Predicate::OnTime),
        _ => false,
    };
    model.is_timed() && condition.find(is_atom).is_some()
}

impl Timing {
    pub fn new(model: &Model, condition: &Expr) -> Result<Timing> {
        Timing::read(model, condition, true, false)
    }

    fn read(model: &Model, condition: &Expr, holds: bool, looks_back: bool) -> Result<Timing> {
        let part = |part: &Expr, holds: bool| Timing::read(model, part, holds, looks_back);
        let each = |operands: &[Expr]| operands.iter().map(|operand| part(operand, holds)).collect::<Result<_>>();
        if !is_about_time(model, condition) {
            let plain = in_state(condition, looks_back);
            return Ok(Timing::Plain(if holds { plain } else { plain.negated() }));
        }
        Ok(match (&condition.kind, holds) {
            (ExprKind::Unary(Unary::Not, inner), _) => part(inner, !holds)?,
            (ExprKind::Old(inner), _) => Timing::read(model, inner, holds, true)?,
            (ExprKind::All(operands), true) | (ExprKind::Any(operands), false) => Timing::All(each(operands)?),
            (ExprKind::Any(operands), true) | (ExprKind::All(operands), false) => Timing::Any(each(operands)?),
            (ExprKind::Conditional(parts), _) => {
                let [test, then, otherwise] = &**parts;
                let arm = |outcome, value| Ok::<_, Error>(Timing::All(vec![part(test, outcome)?, part(value, holds)?]));
                Timing::Any(vec![arm(true, then)?, arm(false, otherwise)?])
            }
            (ExprKind::ClockBound(parts, is_strict), _) => {
                parts.iter().try_for_each(clocks::forbid_clocks)?;
                let [left, right, bound] = &**parts;
                let (sides, bound) = ([left, right].map(|clock| side(clock, looks_back)), in_state(bound, looks_back));
                let written = condition.clone();
                let bound = ClockBound { sides, bound, is_strict: *is_strict, is_negated: !holds, written };
                check_own_clock(model, &bound)?;
                Timing::Bound(bound.into())
            }
            (ExprKind::Query(query, named), _) if Predicate::from_query(*query) == Predicate::OnTime => {
                Timing::OnTime { holds, named: named.clone() }
            }
            (ExprKind::Query(_, arguments), _) if arguments.is_empty() => Timing::Deadlock { holds, looks_back },
            _ => {
                let message = "a condition on time can stand only within `&&`, `||`, `!`, `?:` and `old`";
                return Err(Error::at(&condition.span, message));
            }
        })
    }

    /// All that is neither `All` nor `Any`.
    pub fn atoms(&self) -> Vec<&Timing> {
        match self {
            Timing::All(parts) | Timing::Any(parts) => parts.iter().flat_map(Timing::atoms).collect(),
            atom => vec![atom],
        }
    }
}

fn in_state(expr: &Expr, looks_back: bool) -> Expr {
    if looks_back { Expr::new(ExprKind::Old(expr.clone().into()), &expr.span) } else { expr.clone() }
}

fn side(clock: &Expr, looks_back: bool) -> Side {
    match &clock.kind {
        ExprKind::Old(inner) => side(inner, true),
        ExprKind::Constant(_) => Side { clock: clock.clone(), looks_back },
        _ => Side { clock: in_state(clock, looks_back), looks_back },
    }
}

fn check_own_clock(model: &Model, bound: &ClockBound) -> Result<()> {
    let has_zero_clock = bound.sides.iter().any(|side| side.clock.as_constant() == Some(0));
    if has_zero_clock || bound.own_clock(model.program().clocks + 1).is_none() {
        return Ok(());
    }
    Err(Error::at(&bound.written.span, "an observer's own clock can only be compared with an integer"))
}
