//! Clocks. They are compared in guards and invariants, and reset in updates; nothing else can be done with one.

use super::{Checker, Symbol, Typed, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::lang::analysis::Node;
use crate::lang::ast::{self, ExprKind as Syntax};
use crate::lang::code::{Expr, ExprKind};
use crate::lang::operators::{Binary, Unary};
use crate::lang::types::{Interval, Type};

/// Clocks, each added or subtracted, and an integer.
#[derive(Default)]
struct Sum {
    added: Vec<Expr>,
    subtracted: Vec<Expr>,
    integers: Vec<Expr>,
}

fn asks_a_clock(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::ClockBound(..) | ExprKind::Rate(_))
}

pub fn has_clocks(expr: &Expr) -> bool {
    expr.find(asks_a_clock).is_some()
}

pub fn rate_in(condition: &Expr) -> Option<&Expr> {
    condition.find(|inner| matches!(inner.kind, ExprKind::Rate(_)))
}

/// `left - right` is below `bound`, or at most that.
fn bounded(left: &Expr, right: &Expr, bound: Expr, is_strict: bool, span: &Span) -> Expr {
    Expr::new(ExprKind::ClockBound([left.clone(), right.clone(), bound].into(), is_strict), span)
}

impl Checker {
    /// The type of a variable, element or field, told without checking any index.
    fn declared_type<'c>(&'c self, syntax: &ast::Expr) -> Option<&'c Type> {
        let of_symbol = |symbol: &'c Symbol| if let Symbol::Stored(stored) = symbol { Some(&stored.ty) } else { None };
        match &syntax.kind {
            Syntax::Name(name) => of_symbol(self.lookup(name)?),
            Syntax::Index(array, _) => match self.declared_type(array)? {
                Type::Array { element, .. } => Some(element),
                _ => None,
            },
            Syntax::Member(owner, member) => match self.declared_type(owner) {
                Some(Type::Struct(fields)) => fields.iter().find(|(name, _)| *name == member.text).map(|(_, ty)| ty),
                _ => of_symbol(self.processes.get(&owner.as_call()?.0.text)?[0].members.get(&member.text)?),
            },
            _ => None,
        }
    }

    pub(super) fn sums_clocks(&self, syntax: &ast::Expr) -> bool {
        match &syntax.kind {
            _ if self.program.clocks == 0 => false,
            Syntax::Binary(Binary::Add | Binary::Subtract, left, right) => {
                self.sums_clocks(right) || self.sums_clocks(left)
            }
            Syntax::Unary(Unary::Negate, inner) => self.sums_clocks(inner),
            Syntax::Rate(_) => true,
            _ => self.declared_type(syntax) == Some(&Type::Clock),
        }
    }

    /// The number of the clock that `syntax` names.
    fn clock(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let stored = self.stored(syntax, "a clock")?;
        if stored.ty != Type::Clock {
            return Err(mismatch(&syntax.span, "a clock", &stored.ty));
        }
        Ok(self.read(stored.place, &syntax.span).after(stored.setup))
    }

    fn add_to(&mut self, sum: &mut Sum, syntax: &ast::Expr, is_added: bool) -> Result<()> {
        match &syntax.kind {
            _ if !self.sums_clocks(syntax) => {
                let value = self.value_of(syntax, &Type::INT)?;
                sum.integers.push(if is_added { Expr::unary(Unary::Negate, value, &syntax.span) } else { value });
            }
            Syntax::Binary(operator, left, right) => {
                self.add_to(sum, left, is_added)?;
                self.add_to(sum, right, is_added == (*operator == Binary::Add))?;
            }
            Syntax::Unary(_, inner) => self.add_to(sum, inner, !is_added)?,
            _ => if is_added { &mut sum.added } else { &mut sum.subtracted }.push(self.clock(syntax)?),
        }
        Ok(())
    }

    pub(super) fn clock_comparison(
        &mut self,
        operator: Binary,
        left: &ast::Expr,
        right: &ast::Expr,
        span: &Span,
    ) -> Result<Typed> {
        if let (Syntax::Rate(clock), Binary::Equal) = (&left.kind, operator) {
            return self.rate(clock, right, span);
        }
        let mut sum = Sum::default();
        self.add_to(&mut sum, left, true)?;
        self.add_to(&mut sum, right, false)?;
        if sum.added.len() > 1 || sum.subtracted.len() > 1 {
            return Err(Error::at(span, "only one clock, or the difference of two, can be compared"));
        }
        let [plus, minus] =
            [sum.added, sum.subtracted].map(|mut clocks| clocks.pop().unwrap_or_else(|| Expr::constant(0, span)));
        let bound = Expr::joined(Binary::Add, sum.integers, 0, span);
        let from_above = |is_strict| bounded(&plus, &minus, bound.clone(), is_strict, span);
        let from_below =
            |is_strict| bounded(&minus, &plus, Expr::unary(Unary::Negate, bound.clone(), span), is_strict, span);
        let expr = match operator {
            Binary::Less | Binary::LessOrEqual => from_above(operator == Binary::Less),
            Binary::Greater | Binary::GreaterOrEqual => from_below(operator == Binary::Greater),
            Binary::Equal => Expr::all(vec![from_above(false), from_below(false)], span),
            _ => Expr::any(vec![from_above(true), from_below(true)], span),
        };
        Ok(Typed { expr, ty: Type::Bool })
    }

    /// `clock in low..high`.
    pub(super) fn clock_within(
        &mut self,
        clock: &ast::Expr,
        low: &ast::Expr,
        high: &ast::Expr,
        span: &Span,
    ) -> Result<Expr> {
        let (above, below) = (
            self.clock_comparison(Binary::GreaterOrEqual, clock, low, span)?,
            self.clock_comparison(Binary::LessOrEqual, clock, high, span)?,
        );
        Ok(Expr::all(vec![above.expr, below.expr], span))
    }

    fn rate(&mut self, clock: &ast::Expr, rate: &ast::Expr, span: &Span) -> Result<Typed> {
        let refuse = || Error::at(span, "differential equations are not supported: a clock's rate must be 0 or 1");
        let (clock, rate) =
            (self.clock(clock)?, if self.sums_clocks(rate) { Err(refuse()) } else { self.value_of(rate, &Type::INT) }?);
        if rate.bounds(&self.program.cells).meet(Interval::BOOL).count() == 0 {
            return Err(refuse());
        }
        let expr =
            if rate.as_constant() == Some(1) { rate } else { Expr::new(ExprKind::Rate([clock, rate].into()), span) };
        Ok(Typed { expr, ty: Type::Bool })
    }

    /// Its value is the one assigned, so that `x = y = 0` resets both.
    pub(super) fn reset(
        &mut self,
        clock: &ast::Expr,
        operator: Option<Binary>,
        value: &ast::Expr,
        span: &Span,
    ) -> Result<Typed> {
        if operator.is_some() || self.sums_clocks(value) {
            return Err(Error::at(
                span,
                "a clock can only be set to an integer, not to a value that depends on a clock",
            ));
        }
        let parts = [self.clock(clock)?, self.value_of(value, &Type::INT)?];
        Ok(Typed { expr: Expr::new(ExprKind::Reset(parts.into()), span), ty: Type::INT })
    }

    /// A guard or a location's invariant: in any one state, it asks a conjunction of the clocks.
    pub fn timed_guard(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let condition = self.condition(syntax)?;
        self.forbid_effects(&condition)?;
        convex(condition, true)
    }
}

pub fn forbid_clocks(expr: &Expr) -> Result<()> {
    forbid_clocks_in(Node::Expr(expr))
}

pub fn forbid_clocks_in(code: Node) -> Result<()> {
    let Some(question) = code.find_expr(asks_a_clock) else { return Ok(()) };
    Err(Error::at(&question.span, "a clock can only be compared in a guard or in a location's invariant"))
}

/// `expr`, or with `holds` false its negation, in a form where each comparison of clocks that is evaluated must hold.
fn convex(expr: Expr, holds: bool) -> Result<Expr> {
    if !has_clocks(&expr) {
        return Ok(if holds { expr } else { expr.negated() });
    }
    let (span, is_conjunction) = (expr.span.clone(), matches!(expr.kind, ExprKind::All(_)) == holds);
    match expr.kind {
        ExprKind::Unary(Unary::Not, inner) => convex(*inner, !holds),
        ExprKind::ClockBound(ref parts, _) if holds => parts.iter().try_for_each(forbid_clocks).map(|()| expr.clone()),
        ExprKind::ClockBound(parts, is_strict) => convex(
            bounded(&parts[1], &parts[0], Expr::unary(Unary::Negate, parts[2].clone(), &span), !is_strict, &span),
            true,
        ),
        ExprKind::Rate(_) if holds => Ok(expr),
        ExprKind::All(operands) | ExprKind::Any(operands) => {
            let mut operands =
                operands.into_iter().map(|operand| convex(operand, holds)).collect::<Result<Vec<_>>>()?;
            if is_conjunction {
                return Ok(Expr::all(operands, &span));
            }
            // The clocks are asked last, and so only if nothing else has made the whole true.
            operands.sort_by_key(has_clocks);
            if operands.iter().filter(|operand| has_clocks(operand)).count() > 1 {
                return Err(Error::at(&span, "clocks cannot be compared in more than one alternative, nor with `!=`")
                    .help("make an edge for each alternative"));
            }
            Ok(Expr::any(operands, &span))
        }
        ExprKind::Conditional(parts) => {
            let [condition, then, otherwise] = *parts;
            forbid_clocks(&condition)?;
            Ok(Expr::conditional(condition, convex(then, holds)?, convex(otherwise, holds)?, &span))
        }
        _ => forbid_clocks(&expr).map(|()| expr),
    }
}
