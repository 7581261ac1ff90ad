//! Types, and the cells that declarations make.

use std::sync::Arc;

use super::{Checker, Dialect, Stored, Symbol, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{grouped, limits};
use crate::lang::ast::{self, Declaration, Name, TypeExpr, TypeKind};
use crate::lang::code::{Expr, Place, Stmt};
use crate::lang::evaluate::out_of_range;
use crate::lang::program::{Cell, CellId, Program, Role};
use crate::lang::types::{Enumeration, Interval, Origin, Type};

impl Checker {
    pub fn resolve(&mut self, syntax: &TypeExpr) -> Result<Type> {
        let span = &syntax.span;
        let ty = match &syntax.kind {
            TypeKind::Void => Type::Void,
            TypeKind::Bool => Type::Bool,
            TypeKind::Int if self.dialect == Dialect::Uppaal => {
                Type::Int(Interval::new(i16::MIN.into(), i16::MAX.into()))
            }
            TypeKind::Int => Type::INT,
            TypeKind::Channel { broadcast, urgent } => Type::Channel { broadcast: *broadcast, urgent: *urgent },
            TypeKind::Scalar(size) => {
                self.index_type(&TypeExpr { kind: TypeKind::Expr(size.clone()), span: span.clone() })?
            }
            TypeKind::Range(low, high) => {
                let range = Interval::new(self.constant(low, &Type::INT)?, self.constant(high, &Type::INT)?);
                if range.count() == 0 {
                    return Err(Error::at(span, format!("the range {}..{} is empty", range.low, range.high)));
                }
                Type::Int(range)
            }
            TypeKind::Expr(name) => self.named_type(name)?,
            TypeKind::Array { index, element } => {
                Type::Array { index: self.index_type(index)?.into(), element: self.stored_type(element)?.into() }
            }
            TypeKind::Set(member) => {
                let member = self.ordinal_type(member)?;
                if member.count() > limits::SET_MEMBERS {
                    let limit = limits::SET_MEMBERS;
                    return Err(Error::at(
                        span,
                        format!("the type of a set's members may have at most {limit} values"),
                    ));
                }
                Type::Set(member.into())
            }
            TypeKind::Opaque(count) => match self.constant(count, &Type::INT)? {
                count @ 1..=limits::OPAQUE_NAMES => {
                    let slots = (0..count).map(|slot| format!("id{slot}"));
                    Type::Enum(Enumeration::new(&format!("id[{count}]"), slots, Origin::Opaque))
                }
                _ => {
                    return Err(Error::at(
                        span,
                        format!("`id` stands for 1 to {} names at a time", limits::OPAQUE_NAMES),
                    ));
                }
            },
            TypeKind::Struct(fields) => {
                let fields = fields.iter().map(|field| Ok((field.name.text.clone(), self.stored_type(&field.domain)?)));
                Type::Struct(fields.collect::<Result<Arc<_>>>()?)
            }
        };
        if ty.size() > limits::CELLS {
            return Err(too_many_cells(span));
        }
        Ok(ty)
    }

    /// UPPAAL checks the range of a constant only if one is written.
    pub fn constant_type(&mut self, syntax: &TypeExpr) -> Result<Type> {
        let dialect = std::mem::replace(&mut self.dialect, Dialect::Native);
        let ty = self.resolve(syntax);
        self.dialect = dialect;
        ty
    }

    pub fn stored_type(&mut self, syntax: &TypeExpr) -> Result<Type> {
        let ty = self.resolve(syntax)?;
        if ty.size() == 0 { Err(mismatch(&syntax.span, "a type that has values", &ty)) } else { Ok(ty) }
    }

    fn named_type(&self, syntax: &ast::Expr) -> Result<Type> {
        let Some(name) = syntax.as_name() else {
            return Err(Error::at(&syntax.span, "expected a type, such as `bool`, `0..9` or a type's name"));
        };
        match self.lookup(name) {
            Some(Symbol::Type(ty)) => Ok(ty.clone()),
            Some(_) => Err(Error::at(&syntax.span, format!("`{name}` is not a type"))),
            None if name == "clock" => Ok(Type::Clock),
            None if matches!(name, "double" | "string") => {
                Err(Error::at(&syntax.span, format!("the type `{name}` is not supported")))
            }
            None => {
                let symbols = self.scopes.iter().flat_map(|scope| scope.iter());
                let types = symbols.filter(|(_, symbol)| matches!(symbol, Symbol::Type(_)));
                Err(Error::unknown(
                    &syntax.span,
                    "type",
                    name,
                    types.map(|(name, _)| name.as_str()).chain(["bool", "clock"]),
                ))
            }
        }
    }

    pub fn ordinal_type(&mut self, syntax: &TypeExpr) -> Result<Type> {
        let ty = self.resolve(syntax)?;
        if ty.is_ordinal() { Ok(ty) } else { Err(mismatch(&syntax.span, "a range, an enum or `bool`", &ty)) }
    }

    pub fn scalar_type(&mut self, syntax: &TypeExpr) -> Result<Type> {
        let ty = self.resolve(syntax)?;
        if ty.is_scalar() { Ok(ty) } else { Err(mismatch(&syntax.span, "a range, an enum, a set or `bool`", &ty)) }
    }

    /// Between an array's brackets stands a type or a length.
    pub fn index_type(&mut self, syntax: &TypeExpr) -> Result<Type> {
        let TypeKind::Expr(length) = &syntax.kind else { return self.ordinal_type(syntax) };
        if matches!(length.as_name().map(|name| self.lookup(name)), Some(None | Some(Symbol::Type(_)))) {
            return self.ordinal_type(syntax);
        }
        match self.constant(length, &Type::INT)? {
            ..=0 => Err(Error::at(&syntax.span, "an array needs at least one element")),
            length => Ok(Type::Int(Interval::new(0, length - 1))),
        }
    }

    /// Makes the cells of a value called `name`, each with its type's default.
    pub fn allocate(&mut self, name: &str, ty: &Type, role: Role, span: &Span) -> Result<Stored> {
        let Program { cells, clocks, .. } = &mut self.program;
        if cells.len().saturating_add(ty.size()) > limits::CELLS {
            return Err(too_many_cells(span));
        }
        let base = CellId::from(cells.len());
        for (name, ty) in ty.leaves(name) {
            *clocks += u32::from(ty == Type::Clock);
            let initial = if ty == Type::Clock { i64::from(*clocks) } else { ty.default_value() };
            cells.push(Cell {
                name,
                initial,
                role: if ty.is_scalar() { role } else { Role::Fixed },
                ty,
                span: span.clone(),
            });
        }
        if *clocks > limits::CLOCKS {
            return Err(Error::at(span, format!("too many clocks: the limit is {}", grouped(limits::CLOCKS))));
        }
        Ok(Stored { setup: Vec::new(), place: Place::of(base), ty: ty.clone(), writable: role != Role::Fixed })
    }

    pub fn temporary(&mut self, name: &str, ty: &Type, span: &Span) -> Result<CellId> {
        Ok(self.allocate(name, ty, Role::Temporary, span)?.place.base)
    }

    /// Lets code read, but not assign, `cell` by its name.
    pub fn expose(&mut self, cell: CellId) -> Result<()> {
        let Cell { name, ty, span, .. } = self.program.cells[cell].clone();
        let stored = Stored { setup: Vec::new(), place: Place::of(cell), ty, writable: false };
        self.define(&Name { text: name, span }, Symbol::Stored(stored))
    }

    /// A declaration outside any function. The names of its cells begin with `prefix`.
    pub fn declare(&mut self, declaration: &Declaration, prefix: &str) -> Result<()> {
        match declaration {
            Declaration::Type(binder) => self.declare_type(binder),
            Declaration::Function(function) => self.declare_function(function),
            Declaration::Variable(variable) => {
                let ty =
                    if variable.constant { self.constant_type(&variable.ty)? } else { self.stored_type(&variable.ty)? };
                let initial = variable.initial.as_ref().map(|syntax| self.initial_values(syntax, &ty)).transpose()?;
                if variable.constant && initial.is_none() {
                    return Err(Error::at(&variable.name.span, "a constant needs a value"));
                }
                let span = variable.initial.as_ref().map_or(&variable.name.span, |syntax| &syntax.span);
                let role = if variable.constant { Role::Fixed } else { Role::Variable };
                let full_name = format!("{prefix}{}", variable.name.text);
                let stored = self.allocate(&full_name, &ty, role, &variable.name.span)?;
                self.set_initial(&stored, &initial.unwrap_or_default(), span)?;
                self.define(&variable.name, Symbol::Stored(stored))
            }
        }
    }

    fn declare_type(&mut self, binder: &ast::Binder) -> Result<()> {
        let ty = self.resolve(&binder.domain)?;
        self.define(&binder.name, Symbol::Type(ty))
    }

    pub fn initial_values(&mut self, syntax: &ast::Expr, ty: &Type) -> Result<Vec<i64>> {
        if !ty.is_data() {
            let is_zero = *ty == Type::Clock && self.constant(syntax, &Type::INT)? == 0;
            return if is_zero {
                Ok(Vec::new())
            } else {
                Err(Error::at(&syntax.span, "a clock begins at zero, and a channel has no value"))
            };
        }
        let leaves = self.leaves(syntax, ty)?;
        self.evaluate_constants(&leaves)
    }

    pub fn set_initial(&mut self, stored: &Stored, values: &[i64], span: &Span) -> Result<()> {
        for (cell, &value) in self.program.cells[stored.place.base.index()..].iter_mut().zip(values) {
            if !cell.ty.contains(value) {
                return Err(out_of_range(cell, value, span));
            }
            cell.initial = value;
        }
        Ok(())
    }

    /// A declaration among statements, and the code that gives its variable a value each time it is reached.
    pub(super) fn declare_local(&mut self, declaration: &Declaration) -> Result<Vec<Stmt>> {
        let variable = match declaration {
            Declaration::Variable(variable) => variable,
            Declaration::Type(binder) => return self.declare_type(binder).map(|()| Vec::new()),
            Declaration::Function(function) => {
                return Err(Error::at(&function.name.span, "a function cannot be declared among statements"));
            }
        };
        let (name, ty) = (&variable.name, self.stored_type(&variable.ty)?);
        if !ty.is_data() {
            return Err(Error::at(&name.span, "a clock or a channel cannot be declared among statements"));
        }
        let values = match &variable.initial {
            Some(syntax) => self.leaves(syntax, &ty)?,
            None => ty.leaves("").iter().map(|(_, leaf)| Expr::constant(leaf.default_value(), &name.span)).collect(),
        };
        let (symbol, statements) = self.local(name, &ty, values, !variable.constant)?;
        self.define(name, symbol)?;
        Ok(statements)
    }

    /// A local variable and its initialisation, or a constant if that is all it can ever be.
    pub(super) fn local(
        &mut self,
        name: &Name,
        ty: &Type,
        values: Vec<Expr>,
        writable: bool,
    ) -> Result<(Symbol, Vec<Stmt>)> {
        let constant = values.first().and_then(Expr::as_constant).filter(|&value| ty.is_scalar() && ty.contains(value));
        if let (false, Some(value)) = (writable, constant) {
            return Ok((Symbol::Constant(value, ty.clone()), Vec::new()));
        }
        let stored = self.allocate(&name.text, ty, Role::Temporary, &name.span)?;
        let statements = assignments(&stored.place, values);
        Ok((Symbol::Stored(Stored { writable, ..stored }), statements))
    }
}

/// Stores `values` in the cells from `target` on.
pub(super) fn assignments(target: &Place, values: Vec<Expr>) -> Vec<Stmt> {
    let assign = |(offset, value): (usize, Expr)| {
        let span = value.span.clone();
        Stmt::assign(target.offset(offset), value, &span)
    };
    values.into_iter().enumerate().map(assign).collect()
}

fn too_many_cells(span: &Span) -> Error {
    Error::at(span, format!("this is too large: the limit is {} variables and array elements", grouped(limits::CELLS)))
}
