//! Declarations, and the cells that they make.

use super::assignments::assignments;
use super::types::too_many_cells;
use super::{Checker, Stored, Symbol};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{grouped, limits};
use crate::lang::ast::{self, Declaration, Name};
use crate::lang::code::{Expr, Place, Stmt};
use crate::lang::evaluate::out_of_range;
use crate::lang::program::{Cell, CellId, Program, Role};
use crate::lang::types::Type;

/// Whether code may assign a local variable or a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    ReadOnly,
    Writable,
}

impl Checker {
    /// Makes the cells of a value called `name`, each with its type's default.
    pub fn allocate(&mut self, name: &str, ty: &Type, role: Role, span: &Span) -> Result<Stored> {
        let Program { cells, clocks, .. } = &mut self.program;
        if cells.len().saturating_add(ty.size()) > limits::CELLS {
            return Err(too_many_cells(span));
        }

        let base = CellId::from(cells.len());
        for (name, ty) in ty.leaves(name) {
            let mut cell = Cell { name, initial: ty.default_value(), role, ty, span: span.clone() };
            if !cell.ty.is_scalar() {
                cell.role = Role::Fixed;
            }
            if cell.ty == Type::Clock {
                *clocks += 1;
                cell.initial = i64::from(*clocks);
            }
            cells.push(cell);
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
            Declaration::Variable(variable) => self.declare_variable(variable, prefix),
        }
    }

    fn declare_variable(&mut self, variable: &ast::Variable, prefix: &str) -> Result<()> {
        let name = &variable.name;
        let (ty, role) = if variable.constant {
            (self.constant_type(&variable.ty)?, Role::Fixed)
        } else {
            (self.stored_type(&variable.ty)?, Role::Variable)
        };
        let (values, span) = match &variable.initial {
            Some(syntax) => (self.initial_values(syntax, &ty)?, &syntax.span),
            None if variable.constant => return Err(Error::at(&name.span, "a constant needs a value")),
            None => (Vec::new(), &name.span),
        };

        let stored = self.allocate(&format!("{prefix}{}", name.text), &ty, role, &name.span)?;
        self.set_initial(&stored, &values, span)?;
        self.define(name, Symbol::Stored(stored))
    }

    fn declare_type(&mut self, binder: &ast::Binder) -> Result<()> {
        let ty = self.resolve(&binder.domain)?;
        self.define(&binder.name, Symbol::Type(ty))
    }

    /// One value for each scalar of `ty`.
    pub fn initial_values(&mut self, syntax: &ast::Expr, ty: &Type) -> Result<Vec<i64>> {
        if ty.is_data() {
            let leaves = self.leaves(syntax, ty)?;
            self.evaluate_constants(&leaves)
        } else if *ty == Type::Clock && self.constant(syntax, &Type::INT)? == 0 {
            Ok(Vec::new())
        } else {
            Err(Error::at(&syntax.span, "a clock begins at zero, and a channel has no value"))
        }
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
        let name = &variable.name;
        let (ty, access) = if variable.constant {
            (self.constant_type(&variable.ty)?, Access::ReadOnly)
        } else {
            (self.stored_type(&variable.ty)?, Access::Writable)
        };
        if !ty.is_data() {
            return Err(Error::at(&name.span, "a clock or a channel cannot be declared among statements"));
        }

        let values = match &variable.initial {
            Some(syntax) => self.leaves(syntax, &ty)?,
            None => ty.leaves("").iter().map(|(_, leaf)| Expr::constant(leaf.default_value(), &name.span)).collect(),
        };
        let (symbol, statements) = self.local(name, &ty, values, access)?;
        self.define(name, symbol)?;
        Ok(statements)
    }

    /// A local variable and its initialisation, or a constant if that is all it can ever be.
    pub(super) fn local(
        &mut self,
        name: &Name,
        ty: &Type,
        values: Vec<Expr>,
        access: Access,
    ) -> Result<(Symbol, Vec<Stmt>)> {
        if access == Access::ReadOnly
            && ty.is_scalar()
            && let Some(value) = values[0].as_constant()
            && ty.contains(value)
        {
            return Ok((Symbol::Constant(value, ty.clone()), Vec::new()));
        }
        let stored = self.allocate(&name.text, ty, Role::Temporary, &name.span)?;
        let statements = assignments(&stored.place, values);
        Ok((Symbol::Stored(Stored { writable: access == Access::Writable, ..stored }), statements))
    }
}
