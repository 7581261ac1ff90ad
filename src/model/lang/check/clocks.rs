//! Clocks. They are compared in guards, invariants and observers' rules, and reset in updates; nothing else can be done with one.

use super::{Assignment, Checker, Symbol, Typed, doubles, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::analysis::Node;
use crate::model::lang::ast::{self, ExprKind as Syntax};
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::mentions::Mentions;
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::program::Cells;
use crate::model::lang::types::{Interval, Type};

/// The terms of a comparison, with the clocks moved to its left and the integers to its right.
#[derive(Default)]
struct Terms {
    added: Vec<Expr>,
    subtracted: Vec<Expr>,
    integers: Vec<Expr>,
}

/// One clock minus another, to be compared with `bound`. The clock numbered 0 is always zero.
#[derive(Clone)]
pub struct Difference {
    pub plus: Expr,
    pub minus: Expr,
    pub bound: Expr,
    pub span: Span,
}

impl Difference {
    /// That the difference is below the bound or, unless `is_strict`, equal to it.
    pub fn bounded(self, is_strict: bool) -> Expr {
        Expr::new(ExprKind::ClockBound([self.plus, self.minus, self.bound].into(), is_strict), &self.span)
    }

    /// Negates both sides, which turns an upper bound into a lower one.
    pub fn reversed(self) -> Difference {
        let bound = Expr::unary(Unary::Negate, self.bound, &self.span);
        Difference { plus: self.minus, minus: self.plus, bound, span: self.span }
    }
}

fn is_clock_constraint(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::ClockBound(..) | ExprKind::Rate(_))
}

pub fn has_clocks(expr: &Expr) -> bool {
    expr.find(is_clock_constraint).is_some()
}

/// An `||` in `condition` that compares clocks in more than one of its operands.
pub fn alternatives_in(condition: &Expr) -> Option<&Expr> {
    condition.find(|inner| match &inner.kind {
        ExprKind::Any(operands) => operands.iter().filter(|operand| has_clocks(operand)).count() > 1,
        _ => false,
    })
}

pub fn rate_in(condition: &Expr) -> Option<&Expr> {
    condition.find(|inner| matches!(inner.kind, ExprKind::Rate(_)))
}

pub fn forbid_clocks(expr: &Expr) -> Result<()> {
    forbid_clocks_in(Node::Expr(expr))
}

pub fn forbid_clocks_in(code: Node) -> Result<()> {
    code.find_expr(is_clock_constraint).map_or(Ok(()), |comparison| Err(misplaced(&comparison.span)))
}

pub(super) fn misplaced(comparison: &Span) -> Error {
    Error::at(comparison, "a clock can only be compared in a guard, a location's invariant or an observer's `when`")
}

pub(super) fn bad_rate(span: &Span) -> Error {
    Error::at(span, "differential equations are not supported: a clock's rate must be 0 or 1")
}

pub(super) fn bad_reset(span: &Span) -> Error {
    Error::at(span, "a clock can only be set to an integer from 0 up, or to a clock plus such an integer")
}

/// The numbers of the clocks that `clock` can stand for.
pub fn numbers(clock: &Expr, cells: &Cells) -> Vec<i64> {
    match &clock.kind {
        ExprKind::Element(place) => place.candidates(cells).into_iter().map(|cell| cells[cell].initial).collect(),
        ExprKind::Block(_, inner) | ExprKind::Old(inner) => numbers(inner, cells),
        _ => clock.bounds(cells).values().collect(),
    }
}

/// The pairs of a clock and a source, by their numbers, for which `update` may set the clock from the source.
pub fn copies(update: &[Stmt], cells: &Cells) -> Vec<(i64, i64)> {
    let mut pairs = Vec::new();
    for statement in update {
        Node::Stmt(statement).walk(&mut |node| {
            let Node::Expr(Expr { kind: ExprKind::Reset(parts), .. }) = node else { return };
            for source in numbers(&parts[1], cells).into_iter().filter(|&source| source != 0) {
                pairs.extend(numbers(&parts[0], cells).into_iter().map(|clock| (clock, source)));
            }
        });
    }
    pairs
}

impl Checker {
    /// The declared type of a variable, element or field, found without checking any index.
    pub(super) fn declared_type(&self, syntax: &ast::Expr) -> Option<&Type> {
        let symbol = match &syntax.kind {
            Syntax::Name(name) => self.lookup(name)?,
            Syntax::Index(array, _) => {
                let Type::Array { element, .. } = self.declared_type(array)? else { return None };
                return Some(element);
            }
            Syntax::Member(owner, member) => {
                if let Some(Type::Struct(fields)) = self.declared_type(owner) {
                    return fields.iter().find(|(name, _)| *name == member.text).map(|(_, ty)| ty);
                }
                let (template, _) = owner.as_call()?;
                self.processes.get(&template.text)?[0].members.get(&member.text)?
            }
            _ => return None,
        };
        if let Symbol::Stored(stored) = symbol { Some(&stored.ty) } else { None }
    }

    /// Whether `syntax` has the name of a clock in it, or that of an array or struct with clocks.
    pub(super) fn names_a_clock(&self, syntax: &ast::Expr) -> bool {
        let has_clock = |name| matches!(self.lookup(name), Some(Symbol::Stored(stored)) if stored.ty.has_leaf(|leaf| *leaf == Type::Clock));
        self.program.clocks > 0 && syntax.mentions().into_iter().any(has_clock)
    }

    /// Whether `syntax` is a clock, a rate, or a sum with one of those among its terms.
    pub(super) fn sums_clocks(&self, syntax: &ast::Expr) -> bool {
        match &syntax.kind {
            Syntax::Rate(_) if self.left_out.is_some() => true,
            _ if self.program.clocks == 0 => false,
            Syntax::Binary(Binary::Add | Binary::Subtract, left, right) => {
                self.sums_clocks(right) || self.sums_clocks(left)
            }
            Syntax::Unary(Unary::Negate, inner) => self.sums_clocks(inner),
            Syntax::Rate(_) => true,
            _ => match self.looked_back_at(syntax) {
                Some(inner) => self.sums_clocks(inner),
                None => self.declared_type(syntax) == Some(&Type::Clock),
            },
        }
    }

    /// The `e` of an observer's `old(e)`.
    fn looked_back_at<'s>(&self, syntax: &'s ast::Expr) -> Option<&'s ast::Expr> {
        let (name, [inner]) = syntax.as_call().filter(|_| self.extension.is_some())? else { return None };
        (name.text == "old").then_some(inner)
    }

    /// The number of the clock that `syntax` names.
    fn clock(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let stored = self.stored(syntax, "a clock")?;
        if stored.ty != Type::Clock {
            return Err(mismatch(&syntax.span, "a clock", &stored.ty));
        }
        if self.program.cells[stored.place.base].ty.is_double() {
            return Err(doubles::left_out(&syntax.span));
        }
        Ok(self.read(stored.place, &syntax.span).after(stored.setup))
    }

    /// Adds the terms of the sum `syntax`, which `is_added` on the left of a comparison, or else subtracted there.
    fn collect_terms(&mut self, syntax: &ast::Expr, is_added: bool, terms: &mut Terms) -> Result<()> {
        if !self.sums_clocks(syntax) {
            let value = self.value(syntax, Some(&Type::INT))?;
            let value = self.as_integer_for_a_clock(value)?;
            terms.integers.push(if is_added { Expr::unary(Unary::Negate, value, &syntax.span) } else { value });
            return Ok(());
        }
        if let Some(inner) = self.looked_back_at(syntax) {
            let mut old = Terms::default();
            self.collect_terms(inner, is_added, &mut old)?;
            let looking_back = |term: Expr| Expr::new(ExprKind::Old(term.into()), &syntax.span);
            terms.added.extend(old.added.into_iter().map(looking_back));
            terms.subtracted.extend(old.subtracted.into_iter().map(looking_back));
            terms.integers.extend(old.integers.into_iter().map(looking_back));
            return Ok(());
        }
        match &syntax.kind {
            Syntax::Binary(operator, left, right) => {
                self.collect_terms(left, is_added, terms)?;
                self.collect_terms(right, is_added == (*operator == Binary::Add), terms)?;
            }
            Syntax::Unary(_, negated) => self.collect_terms(negated, !is_added, terms)?,
            _ if is_added => terms.added.push(self.clock(syntax)?),
            _ => terms.subtracted.push(self.clock(syntax)?),
        }
        Ok(())
    }

    fn difference(&mut self, left: &ast::Expr, right: &ast::Expr, span: &Span) -> Result<Difference> {
        let mut terms = Terms::default();
        self.collect_terms(left, true, &mut terms)?;
        self.collect_terms(right, false, &mut terms)?;
        if terms.added.len() > 1 || terms.subtracted.len() > 1 {
            return Err(Error::at(span, "only one clock, or the difference of two, can be compared"));
        }
        let zero_clock = || Expr::constant(0, span);
        Ok(Difference {
            plus: terms.added.pop().unwrap_or_else(zero_clock),
            minus: terms.subtracted.pop().unwrap_or_else(zero_clock),
            bound: Expr::joined(Binary::Add, terms.integers, 0, span),
            span: span.clone(),
        })
    }

    pub(super) fn clock_comparison(
        &mut self,
        operator: Binary,
        left: &ast::Expr,
        right: &ast::Expr,
        span: &Span,
    ) -> Result<Expr> {
        match (&left.kind, operator, &right.kind) {
            (Syntax::Rate(clock), Binary::Equal, _) => return self.rate(clock, right, span),
            (_, Binary::Equal, Syntax::Rate(clock)) => return self.rate(clock, left, span),
            _ => {}
        }
        let difference = self.difference(left, right, span)?;
        let is_strict = matches!(operator, Binary::Less | Binary::Greater | Binary::NotEqual);
        let (from_above, from_below) =
            (difference.clone().bounded(is_strict), difference.reversed().bounded(is_strict));
        Ok(match operator {
            Binary::Less | Binary::LessOrEqual => from_above,
            Binary::Greater | Binary::GreaterOrEqual => from_below,
            Binary::Equal => Expr::all(vec![from_above, from_below], span),
            _ => Expr::any(vec![from_above, from_below], span),
        })
    }

    fn rate(&mut self, clock: &ast::Expr, rate: &ast::Expr, span: &Span) -> Result<Expr> {
        if self.sums_clocks(rate) && self.left_out.is_none() {
            return Err(bad_rate(span));
        }
        let rate = self.value(rate, Some(&Type::INT))?;
        if !self.sums_clocks(clock) && self.value(clock, None)?.ty.is_double() {
            return Ok(Expr::constant(1, span));
        }

        let (clock, mut rate) = (self.clock(clock)?, self.as_integer_for_a_clock(rate)?);
        if !rate.bounds(&self.program.cells).overlaps(Interval::BOOL) {
            rate = self.unknown(Vec::new(), span).map_err(|_| bad_rate(span))?;
        }
        // Clocks run unless they are stopped, so a rate of 1 is merely true.
        Ok(if rate.as_constant() == Some(1) { rate } else { Expr::new(ExprKind::Rate([clock, rate].into()), span) })
    }

    /// An assignment to a clock. Its value is the one assigned, so that `x = y = 0` resets both.
    pub(super) fn reset(&mut self, assignment: Assignment) -> Result<Typed> {
        let Assignment { target: clock, operator, value, span } = assignment;
        let depends_on_a_clock = operator.is_some() || self.sums_clocks(value);
        if depends_on_a_clock && let Some(copy) = self.copy(assignment)? {
            // The value of a clock is no integer, so this assignment cannot be chained.
            return Ok(Typed::double(None, vec![copy], span));
        }
        if depends_on_a_clock && self.left_out.is_none() {
            return Err(bad_reset(span));
        }
        let (clock, value) = (self.clock(clock)?, self.value(value, Some(&Type::INT))?);
        let mut value = self.as_integer_for_a_clock(value)?;
        let is_negative = self.left_out.is_some() && value.as_constant().is_some_and(|value| value < 0);
        if depends_on_a_clock || is_negative {
            value = self.unknown(vec![value], span)?;
        }
        Ok(Typed::integer(Expr::new(ExprKind::Reset([clock, Expr::constant(0, span), value].into()), span)))
    }

    /// `x = y + 3` or `x += 3`. `None` if the new value is not one clock plus an integer that may be 0 or more.
    fn copy(&mut self, Assignment { target: clock, operator, value, span }: Assignment) -> Result<Option<Expr>> {
        let mut terms = Terms::default();
        match operator {
            None => {}
            Some(Binary::Add) => terms.added.push(self.clock(clock)?),
            Some(_) => return Ok(None),
        }
        match self.collect_terms(value, true, &mut terms) {
            // In UPPAAL the value may be that of a hybrid clock, which is left out.
            Err(_) if self.left_out.is_some() => return Ok(None),
            collected => collected?,
        }

        let offset = Expr::unary(Unary::Negate, Expr::joined(Binary::Add, terms.integers, 0, span), span);
        let is_negative = !doubles::depends_on_double(&offset) && offset.bounds(&self.program.cells).high < 0;
        let Ok([source]) = <[Expr; 1]>::try_from(terms.added) else { return Ok(None) };
        if is_negative || !terms.subtracted.is_empty() {
            return Ok(None);
        }
        Ok(Some(Expr::new(ExprKind::Reset([self.clock(clock)?, source, offset].into()), span)))
    }
}
