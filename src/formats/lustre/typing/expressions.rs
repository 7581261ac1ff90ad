//! Operators, and how tuples pass through them.

use super::globals::unknown;
use super::{Typing, Value, expect_count};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::formats::lustre::code::{self, at};
use crate::formats::lustre::syntax::{Expr, ExprKind as Syntax};
use crate::model::lang::ast::{self, ExprKind, Name, number_too_large};
use crate::model::lang::check::loosened;
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::{Interval, Type};

fn number(value: i64, span: &Span) -> Result<(ExprKind, Type)> {
    if Interval::INT.contains(value) { Ok((ExprKind::Number(value), Type::INT)) } else { Err(number_too_large(span)) }
}

impl Typing<'_, '_> {
    /// One value for each part of a tuple, however its parts are bracketed.
    pub(super) fn values(&mut self, Expr { kind, span }: &Expr) -> Result<Vec<Value>> {
        self.globals.enter(span)?;
        self.globals.make_room(1, span)?;
        let values = match kind {
            Syntax::Name(name) => vec![self.named(name, span)?],
            Syntax::Tuple(parts) => self.all_values(parts)?,
            Syntax::If(parts) => {
                let condition = self.of_type(&parts[0], &Type::Bool)?;
                self.choice(condition, &parts[1], &parts[2], span)?
            }
            Syntax::Arrow(operator, parts) => {
                let is_first = self.is_first(operator)?;
                self.choice(is_first, &parts[0], &parts[1], span)?
            }
            Syntax::Pre(operand) => self.previous(operand, span)?,
            Syntax::Call(call) => self.call(call, span)?,
            Syntax::Condact { clock, call, defaults } => self.condact(clock, call, defaults, span)?,
            Syntax::Array(elements) => vec![self.array(elements, span)?],
            Syntax::Repeat(parts) => vec![self.repetition(&parts[0], &parts[1], span)?],
            Syntax::Record(name, fields) => vec![self.record(name, fields, span)?],
            Syntax::Part(whole, selector) => vec![self.part(whole, selector, span)?],
            Syntax::Update(whole, selector, value) => vec![self.updated(whole, selector, value, span)?],
            _ => {
                let (kind, ty) = self.operation(kind, span)?;
                vec![Value { code: at(span, kind), ty }]
            }
        };
        self.globals.leave();
        Ok(values)
    }

    pub(super) fn all_values(&mut self, written: &[Expr]) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for part in written {
            values.extend(self.values(part)?);
        }
        Ok(values)
    }

    pub(super) fn single(&mut self, written: &Expr) -> Result<Value> {
        let mut values = self.values(written)?;
        expect_count(1, values.len(), "value", &written.span)?;
        Ok(values.remove(0))
    }

    pub(super) fn of_type(&mut self, written: &Expr, ty: &Type) -> Result<ast::Expr> {
        let value = self.single(written)?;
        self.expect_type(&value, ty)?;
        Ok(value.code)
    }

    fn both_of_type(&mut self, [left, right]: &[Expr; 2], ty: &Type) -> Result<[ast::Expr; 2]> {
        Ok([self.of_type(left, ty)?, self.of_type(right, ty)?])
    }

    fn conditions(&mut self, written: &[Expr]) -> Result<Vec<ast::Expr>> {
        written.iter().map(|operand| self.of_type(operand, &Type::Bool)).collect()
    }

    fn named(&mut self, name: &Name, span: &Span) -> Result<Value> {
        if let Some(&id) = self.node.by_name.get(&name.text) {
            return Ok(self.read(id, span));
        }
        let Some(ty) = self.globals.constant_type(name)? else {
            let what = if self.routine.is_some() { "name" } else { "constant" };
            return Err(unknown(what, name, self.written_names().chain(self.globals.constant_names())));
        };
        Ok(Value { code: code::name(&name.text, span), ty })
    }

    /// An expression whose value is a truth value or a number.
    fn operation(&mut self, written: &Syntax, span: &Span) -> Result<(ExprKind, Type)> {
        let condition = match written {
            Syntax::Number(value) => return number(*value, span),
            Syntax::Unary(Unary::Negate, operand) => {
                return match operand.kind {
                    Syntax::Number(value) => number(-value, span),
                    _ => Ok((ExprKind::Unary(Unary::Negate, self.of_type(operand, &Type::INT)?.into()), Type::INT)),
                };
            }
            Syntax::Binary(operator, operands) if operator.is_equality() => self.equality(*operator, operands, span)?,
            Syntax::Binary(operator, operands) => {
                let [left, right] = self.both_of_type(operands, &Type::INT)?.map(Box::new);
                let is_division = matches!(operator, Binary::Divide | Binary::Remainder);
                let kind = if is_division { ExprKind::Euclidean } else { ExprKind::Binary };
                return Ok((
                    kind(*operator, left, right),
                    if operator.is_comparison() { Type::Bool } else { Type::INT },
                ));
            }
            Syntax::Bool(truth) => ExprKind::Bool(*truth),
            Syntax::Unary(operator, operand) => ExprKind::Unary(*operator, self.of_type(operand, &Type::Bool)?.into()),
            Syntax::And(operands) => ExprKind::All(self.conditions(operands)?),
            Syntax::Or(operands) => ExprKind::Any(self.conditions(operands)?),
            Syntax::Xor(operands) => {
                let [left, right] = self.both_of_type(operands, &Type::Bool)?;
                ExprKind::Binary(Binary::NotEqual, left.into(), right.into())
            }
            Syntax::Implies(operands) => {
                let [premise, conclusion] = self.both_of_type(operands, &Type::Bool)?;
                ExprKind::Any(vec![code::not(premise), conclusion])
            }
            _ => return Err(Error::internal("a Lustre expression was taken for an operation")),
        };
        Ok((condition, Type::Bool))
    }

    /// The parts of two tuples that must have the same types, side by side.
    fn pairs(&mut self, left: &Expr, right: &Expr) -> Result<Vec<(Value, Value)>> {
        let (ours, theirs) = (self.values(left)?, self.values(right)?);
        expect_count(ours.len(), theirs.len(), "value", &right.span)?;
        ours.iter().zip(&theirs).try_for_each(|(ours, theirs)| self.expect_type(theirs, &ours.ty))?;
        Ok(ours.into_iter().zip(theirs).collect())
    }

    fn equality(&mut self, operator: Binary, [left, right]: &[Expr; 2], span: &Span) -> Result<ExprKind> {
        let mut comparisons = Vec::new();
        for (ours, theirs) in self.pairs(left, right)? {
            let mut effects = Vec::new();
            let [ours, theirs] = [ours, theirs].map(|side| self.stored(side, &mut effects).into());
            comparisons.push(code::after(effects, at(span, ExprKind::Binary(operator, ours, theirs))));
        }
        Ok(match (comparisons.len(), operator) {
            (1, _) => comparisons.remove(0).kind,
            (_, Binary::Equal) => ExprKind::All(comparisons),
            _ => ExprKind::Any(comparisons),
        })
    }

    /// Each part of a tuple has its own copy of the condition, so that one part may depend on another.
    fn choice(&mut self, condition: ast::Expr, then: &Expr, otherwise: &Expr, span: &Span) -> Result<Vec<Value>> {
        let pairs = self.pairs(then, otherwise)?;
        if pairs.len() > 1 {
            self.globals.make_room(code::size(&condition).saturating_mul(pairs.len()), span)?;
        }
        let copies = std::iter::repeat_n(condition, pairs.len());
        let chosen = |(condition, (then, otherwise)): (_, (Value, Value))| Value {
            code: code::conditional(span, condition, then.code, otherwise.code),
            ty: if then.ty == otherwise.ty { then.ty } else { loosened(&then.ty) },
        };
        Ok(copies.zip(pairs).map(chosen).collect())
    }
}
