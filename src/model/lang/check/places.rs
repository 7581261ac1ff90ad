//! Variables, elements and fields: finding them and reading them.

use super::conversion::as_number;
use super::{Checker, Operand, Stored, Typed, doubles, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::ast::{self, Name};
use crate::model::lang::code::{Expr, ExprKind, Place, Stmt, Subscript};
use crate::model::lang::program::Role;
use crate::model::lang::types::Type;

impl Checker {
    /// Checks an expression that must be a place. `expected` describes that place for the error.
    pub fn stored(&mut self, syntax: &ast::Expr, expected: &str) -> Result<Stored> {
        match self.place_or_value(syntax)? {
            Operand::Stored(stored) => Ok(stored),
            Operand::Value(value) => Err(mismatch(&syntax.span, expected, &value.ty)),
        }
    }

    pub(super) fn element(&mut self, array: &ast::Expr, index: &ast::Expr) -> Result<Stored> {
        let stored = self.stored(array, "an array")?;
        let mut stored = self.present(stored, &array.span)?;
        if matches!(stored.ty, Type::List { .. }) {
            return self.list_element(stored, index, &array.span);
        }
        let Type::Array { index: index_type, element } = stored.ty.clone() else {
            return Err(mismatch(&array.span, "an array", &stored.ty));
        };
        let (index, bounds) = (self.value_of(index, &index_type)?, index_type.bounds());
        match index.as_constant() {
            Some(at) if bounds.contains(at) => {
                stored.place = stored.place.offset((at - bounds.low) as usize * element.size())
            }
            // A constant that is out of bounds is a fault only if it is reached: a loop may have put it under an `if`.
            _ => stored.place.subscripts.push(Subscript { index, bounds, stride: element.size() as u32 }),
        }
        Ok(Stored { ty: (*element).clone(), ..stored })
    }

    pub(super) fn field(&mut self, owner: &ast::Expr, name: &Name) -> Result<Stored> {
        let stored = self.stored(owner, "a struct or a process")?;
        let stored = self.present(stored, &owner.span)?;
        let Type::Struct(fields) = stored.ty.clone() else {
            let help = super::hints::function_hint(&name.text).filter(|_| !self.is_uppaal());
            return Err(mismatch(&owner.span, "a struct or a process", &stored.ty).maybe_help(help));
        };
        let Some(position) = fields.iter().position(|(field, _)| *field == name.text) else {
            let known = fields.iter().map(|(field, _)| field.as_str());
            return Err(Error::unknown(&name.span, "field", &name.text, known));
        };
        let offset = fields[..position].iter().map(|(_, ty)| ty.size()).sum();
        Ok(Stored { place: stored.place.offset(offset), ty: fields[position].1.clone(), ..stored })
    }

    pub(super) fn read(&self, place: Place, span: &Span) -> Expr {
        match place.fixed() {
            Some(cell) if self.program.cells[cell].role == Role::Fixed => {
                Expr::constant(self.program.cells[cell].initial, span)
            }
            Some(cell) => Expr::cell(cell, span),
            None => Expr::new(ExprKind::Element(place), span),
        }
    }

    pub(super) fn load(&mut self, operand: Operand, span: &Span) -> Result<Typed> {
        match operand {
            _ if operand.ty().is_double() && self.left_out.is_none() => Err(doubles::left_out(span)),
            Operand::Value(value) => Ok(as_number(value)),
            Operand::Stored(stored @ Stored { ty: Type::Optional(_), .. }) => {
                let value = self.present(stored, span)?;
                self.load(Operand::Stored(value), span)
            }
            Operand::Stored(stored) if self.clock_as_double(stored.ty.clone()).is_double() => {
                let value = stored.place.fixed().and_then(|cell| self.double_in(cell));
                Ok(Typed::double(value, vec![self.read(stored.place, span).after(stored.setup)], span))
            }
            Operand::Stored(stored) if stored.ty.is_scalar() => {
                Ok(as_number(Typed { expr: self.read(stored.place, span).after(stored.setup), ty: stored.ty }))
            }
            Operand::Stored(Stored { ty: Type::Clock, .. }) => Err(Error::at(span, "a clock has no integer value")
                .help("it can be compared in a guard or an invariant, and reset in an update")),
            Operand::Stored(stored) => Err(mismatch(span, "a single value", &stored.ty)),
        }
    }

    /// Makes `expr` safe to repeat: `setup` evaluates it once into a temporary, and the result reads that.
    pub(super) fn evaluate_once(&mut self, expr: Expr, setup: &mut Vec<Stmt>) -> Result<Expr> {
        if expr.as_constant().is_some() {
            return Ok(expr);
        }
        let span = expr.span.clone();
        let kept = self.temporary("a value", &Type::Int(expr.bounds(&self.program.cells)), &span)?;
        setup.push(Stmt::set(kept, expr, &span));
        Ok(Expr::cell(kept, &span))
    }

    /// Makes the place stand for the same cell however often it is used, and whatever is assigned meanwhile.
    pub(super) fn pin(&mut self, stored: &mut Stored) -> Result<()> {
        for subscript in &mut stored.place.subscripts {
            subscript.index = self.evaluate_once(subscript.index.clone(), &mut stored.setup)?;
        }
        Ok(())
    }

    /// Reads of all the scalars of an array or a struct.
    pub(super) fn contents(&mut self, mut stored: Stored, span: &Span) -> Result<Vec<Expr>> {
        self.pin(&mut stored)?;
        let mut reads: Vec<Expr> =
            (0..stored.ty.size()).map(|offset| self.read(stored.place.offset(offset), span)).collect();
        reads[0] = reads[0].clone().after(stored.setup);
        Ok(reads)
    }
}
