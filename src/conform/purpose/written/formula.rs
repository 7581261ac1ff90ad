//! Reads the variables and formulas of a test case.

use super::Reader;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span, Text};
use crate::conform::purpose::case::Argument;
use crate::conform::purpose::formula::{Formula, MAX_OPERATIONS, Variable};
use crate::model::lang::ast::{Expr, ExprKind};
use crate::model::lang::operators::Binary;
use crate::model::lang::parse;
use crate::model::lang::program::Whole;
use crate::model::lang::types::{Interval, Type};

/// What `synthesize` writes grows a little when it is read, as `abs` and the like are spelt out.
const MAX_READ_OPERATIONS: usize = 10 * MAX_OPERATIONS;

impl Reader<'_> {
    /// The argument that binds the variable `name`.
    pub(super) fn bound(&mut self, parameter: &Whole, name: &str, span: &Span) -> Result<Argument> {
        expect_an_integer(parameter, span)?;
        match self.formula(name, span)? {
            Formula::Variable(variable) => Ok(Argument::Bound(variable)),
            _ => Err(Error::at(span, format!("expected the name of a variable, found `{name}`"))),
        }
    }

    pub(super) fn computed(&mut self, parameter: &Whole, text: &str, span: &Span) -> Result<Argument> {
        expect_an_integer(parameter, span)?;
        self.formula(text, span).map(Argument::Computed)
    }

    /// `text` may have had escapes in the file, so an error is put at `span`, which is that of its transition.
    pub(super) fn formula(&mut self, text: &str, span: &Span) -> Result<Formula> {
        let own_file = SourceFile::new("formula", text);
        let parsed = parse::expression(&Text::verbatim(own_file.span(0..own_file.text.len())));
        let formula = parsed.and_then(|syntax| self.checked(&syntax, &mut { MAX_READ_OPERATIONS }));
        formula.map_err(|error| Error::at(span, format!("in a formula of this transition: {}", error.message())))
    }

    fn checked(&mut self, syntax: &Expr, room: &mut usize) -> Result<Formula> {
        let refusal = |message: &str| Error::at(&syntax.span, message.to_owned());
        let unfit = || refusal("only integers, variables, arithmetic, comparisons and logic can stand here");
        let cost =
            if let ExprKind::All(operands) | ExprKind::Any(operands) = &syntax.kind { operands.len() } else { 1 };
        *room = room
            .checked_sub(cost)
            .ok_or_else(|| refusal(&format!("it has more than {MAX_READ_OPERATIONS} parts, which is the limit")))?;
        Ok(match &syntax.kind {
            ExprKind::Number(number) if number.unsigned_abs() <= Interval::INT.count() => Formula::Number(*number),
            ExprKind::Number(_) => return Err(refusal("a number does not fit in 32 bits")),
            ExprKind::Bool(truth) => Formula::Number(i64::from(*truth)),
            ExprKind::Name(name) => Formula::Variable(Variable(self.variables.insert_full(name.clone()).0 as u32)),
            ExprKind::Unary(operator, operand) => {
                Formula::unary(*operator, self.checked(operand, room)?).ok_or_else(unfit)?
            }
            ExprKind::Binary(Binary::Min | Binary::Max | Binary::Without | Binary::MemberOf, ..) => return Err(unfit()),
            ExprKind::Binary(operator, left, right) => {
                Formula::binary(*operator, self.checked(left, room)?, self.checked(right, room)?)
            }
            ExprKind::All(operands) | ExprKind::Any(operands) => {
                let join = if matches!(syntax.kind, ExprKind::All(_)) { Formula::And } else { Formula::Or };
                let operands =
                    operands.iter().map(|operand| self.checked(operand, room)).collect::<Result<Vec<_>>>()?;
                operands.into_iter().reduce(|left, right| join([left, right].into())).ok_or_else(unfit)?
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                let parts = [self.checked(condition, room)?, self.checked(then, room)?, self.checked(otherwise, room)?];
                Formula::Choice(parts.into())
            }
            _ => return Err(unfit()),
        })
    }
}

fn expect_an_integer(parameter: &Whole, span: &Span) -> Result<()> {
    if matches!(parameter.ty, Type::Int(_)) {
        return Ok(());
    }
    Err(Error::at(span, format!("variables hold integers, but `{}` is {}", parameter.name, parameter.ty.described())))
}
