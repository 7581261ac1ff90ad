//! Variables, elements and fields: finding them, reading them and assigning them.

use super::declarations::assignments;
use super::{Checker, Operand, Stored, Typed, mismatch};
use crate::base::counted;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::lang::ast::{self, Name};
use crate::lang::code::{Expr, ExprKind, Place, Stmt, Subscript};
use crate::lang::operators::Binary;
use crate::lang::program::Role;
use crate::lang::types::Type;

impl Checker {
    pub fn stored(&mut self, syntax: &ast::Expr, expected: &str) -> Result<Stored> {
        match self.operand(syntax, None)? {
            Operand::Stored(stored) => Ok(stored),
            Operand::Value(value) => Err(mismatch(&syntax.span, expected, &value.ty)),
        }
    }

    pub(super) fn element(&mut self, array: &ast::Expr, index: &ast::Expr) -> Result<Stored> {
        let mut stored = self.stored(array, "an array")?;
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
        let Type::Struct(fields) = stored.ty.clone() else {
            return Err(mismatch(&owner.span, "a struct or a process", &stored.ty));
        };
        let Some(position) = fields.iter().position(|(field, _)| *field == name.text) else {
            return Err(Error::unknown(
                &name.span,
                "field",
                &name.text,
                fields.iter().map(|(field, _)| field.as_str()),
            ));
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

    pub(super) fn load(&self, operand: Operand, span: &Span) -> Result<Typed> {
        match operand {
            Operand::Value(value) => Ok(value),
            Operand::Stored(stored) if stored.ty.is_scalar() => {
                Ok(Typed { expr: self.read(stored.place, span).after(stored.setup), ty: stored.ty })
            }
            Operand::Stored(Stored { ty: Type::Clock, .. }) => Err(Error::at(span, "a clock has no integer value")
                .help("it can be compared in a guard or an invariant, and reset in an update")),
            Operand::Stored(stored) => Err(mismatch(span, "a single value", &stored.ty)),
        }
    }

    /// Makes `expr` safe to repeat: what it does happens once, in `setup`, and what it gives is kept.
    pub(super) fn evaluate_once(&mut self, expr: Expr, setup: &mut Vec<Stmt>) -> Result<Expr> {
        if expr.as_constant().is_some() {
            return Ok(expr);
        }
        let span = expr.span.clone();
        let kept = self.temporary("a value", &Type::Int(expr.bounds(&self.program.cells)), &span)?;
        setup.push(Stmt::assign(Place::of(kept), expr, &span));
        Ok(Expr::cell(kept, &span))
    }

    /// Makes the place stand for the same cell however often it is used, and whatever is assigned meanwhile.
    pub(super) fn pin(&mut self, stored: &mut Stored) -> Result<()> {
        for subscript in &mut stored.place.subscripts {
            subscript.index = self.evaluate_once(subscript.index.clone(), &mut stored.setup)?;
        }
        Ok(())
    }

    /// One expression for each scalar of a value of type `ty`.
    pub(super) fn leaves(&mut self, syntax: &ast::Expr, ty: &Type) -> Result<Vec<Expr>> {
        let span = &syntax.span;
        let parts: Vec<&Type> = match ty {
            Type::Array { index, element } => vec![element; index.count() as usize],
            Type::Struct(fields) => fields.iter().map(|(_, field)| field).collect(),
            _ => return Ok(vec![self.value_of(syntax, ty)?]),
        };
        self.spend(ty.size(), span)?;
        let is_one_set = |items: &[ast::Expr]| {
            let has_sets = items.iter().any(|item| matches!(item.kind, ast::ExprKind::List(_)));
            matches!(parts[0], Type::Set(_)) && !has_sets
        };
        match &syntax.kind {
            ast::ExprKind::List(items) if !is_one_set(items) => {
                if items.len() != parts.len() {
                    return Err(Error::at(
                        span,
                        format!("expected {}, found {}", counted(parts.len(), "value"), items.len()),
                    ));
                }
                let leaves = items.iter().zip(parts).map(|(item, part)| self.leaves(item, part));
                return Ok(leaves.collect::<Result<Vec<_>>>()?.concat());
            }
            ast::ExprKind::List(_) => {}
            _ if self.needs_context(syntax) => {}
            _ => match self.operand(syntax, Some(parts[0]))? {
                Operand::Stored(stored) if ty.accepts(&stored.ty) => return self.contents(stored, span),
                Operand::Stored(stored) if stored.ty.is_aggregate() => {
                    return Err(mismatch(span, &ty.described(), &stored.ty));
                }
                _ => {}
            },
        }
        if matches!(ty, Type::Struct(_)) {
            return Err(Error::at(span, "expected a struct, or its fields in braces"));
        }
        Ok(vec![self.leaves(syntax, parts[0])?; parts.len()].concat())
    }

    /// Reads of all the scalars of an array or a struct.
    pub(super) fn contents(&mut self, mut stored: Stored, span: &Span) -> Result<Vec<Expr>> {
        self.pin(&mut stored)?;
        let mut reads: Vec<Expr> =
            (0..stored.ty.size()).map(|offset| self.read(stored.place.offset(offset), span)).collect();
        reads[0] = reads[0].clone().after(stored.setup);
        Ok(reads)
    }

    fn target(&mut self, syntax: &ast::Expr) -> Result<Stored> {
        match self.operand(syntax, None)? {
            Operand::Stored(stored) if stored.writable && !matches!(stored.ty, Type::Channel { .. }) => Ok(stored),
            _ => Err(Error::at(
                &syntax.span,
                format!("`{}` cannot be assigned: it is not a variable", syntax.span.text()),
            )),
        }
    }

    pub(super) fn assignment(
        &mut self,
        target: &ast::Expr,
        operator: Option<Binary>,
        value: &ast::Expr,
        span: &Span,
    ) -> Result<Typed> {
        let mut stored = self.target(target)?;
        if stored.ty.is_aggregate() && !stored.ty.is_data() {
            return Err(Error::at(span, "an array or struct of clocks or channels cannot be assigned as a whole"));
        } else if stored.ty.is_aggregate() && operator.is_none() {
            return self.assign_aggregate(stored, value, span);
        }
        let value = match operator {
            None => self.value_of(value, &stored.ty)?,
            Some(operator) => {
                if !stored.place.subscripts.iter().all(|subscript| subscript.index.is_pure()) {
                    self.pin(&mut stored)?;
                }
                let earlier =
                    self.load(Operand::Stored(Stored { setup: Vec::new(), ..stored.clone() }), &target.span)?;
                let change = self.value(value, Some(&stored.ty))?;
                let result = self.apply(operator, earlier, change, span)?;
                self.convert(result, &stored.ty)?
            }
        };
        let expr = Expr::new(ExprKind::Assign(stored.place, value.into()), span);
        Ok(Typed { expr: expr.after(stored.setup), ty: stored.ty })
    }

    fn assign_aggregate(&mut self, mut stored: Stored, value: &ast::Expr, span: &Span) -> Result<Typed> {
        self.pin(&mut stored)?;
        let mut values = self.leaves(value, &stored.ty)?;
        let mut statements = stored.setup;
        if matches!(value.kind, ast::ExprKind::List(_)) {
            // In `pair = {pair[1], pair[0]}`, every read comes before the first write.
            values =
                values.into_iter().map(|value| self.evaluate_once(value, &mut statements)).collect::<Result<_>>()?;
        }
        statements.extend(assignments(&stored.place, values));
        Ok(Typed { expr: Expr::constant(0, span).after(statements), ty: Type::Void })
    }
}
