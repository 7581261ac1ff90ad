//! Declarations, the cells that they make, and the constant expressions that give their sizes and initial values.

use super::types::too_many_cells;
use super::{Checker, Stored, Symbol, doubles};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Span;
use crate::base::{Map, grouped, limits};
use crate::model::lang::ast::{self, Declaration, Name};
use crate::model::lang::code::{Expr, Place, Stmt};
use crate::model::lang::evaluate::{Context, Evaluator, out_of_range};
use crate::model::lang::program::{Cell, CellId, Cells, Program, Role};
use crate::model::lang::types::Type;

impl Checker {
    /// Makes the cells of a value called `name`, each with its type's default.
    pub fn allocate(&mut self, name: &str, ty: &Type, role: Role, span: &Span) -> Result<Stored> {
        let Program { cells, clocks, .. } = &mut self.program;
        if cells.len().saturating_add(ty.size()) > limits::CELLS {
            return Err(too_many_cells(span));
        }

        if role == Role::Variable && ty.is_padded() {
            cells.push(Cell::heading(name, ty, span));
        }
        let base = CellId::from(cells.len());
        for (name, ty) in ty.leaves(name) {
            let mut cell = Cell { name, initial: ty.default_value(), role, ty, slot: None, span: span.clone() };
            if !cell.ty.is_scalar() {
                cell.role = Role::Fixed;
            }
            if cell.ty == Type::Clock {
                *clocks += 1;
                cell.initial = i64::from(*clocks);
            }
            cells.push(cell);
        }
        ty.visit_slots(base.index(), &mut |scalars, length, number| {
            cells.raw[scalars].iter_mut().for_each(|cell| cell.slot = Some((length.into(), number)));
        });
        if *clocks > limits::CLOCKS {
            return Err(Error::at(span, format!("too many clocks: the limit is {}", grouped(limits::CLOCKS))));
        }
        Ok(Stored { setup: Vec::new(), place: Place::of(base), ty: ty.clone(), writable: role != Role::Fixed })
    }

    pub fn temporary(&mut self, name: &str, ty: &Type, span: &Span) -> Result<CellId> {
        Ok(self.allocate(name, ty, Role::Temporary, span)?.place.base)
    }

    /// The one temporary of this `name`, which all code shares so that thousands of faulty edges need few cells.
    pub fn scratch(&mut self, name: String, ty: &Type, span: &Span) -> Result<CellId> {
        let cell = self.scratch.get(&name).copied().map_or_else(|| self.temporary(&name, ty, span), Ok)?;
        Ok(*self.scratch.entry(name).or_insert(cell))
    }

    /// Makes the cells of a parameter or a selected value, and gives the one that has its name and type.
    pub fn bindable(&mut self, name: &Name, ty: &Type) -> Result<CellId> {
        if ty.is_aggregate() && ty.has_names_as_index_or_members() {
            return Err(Error::at(&name.span, "within a parameter, opaque names cannot index an array or fill a set"));
        }
        let heading = ty.is_aggregate().then(|| self.program.cells.push(Cell::heading(&name.text, ty, &name.span)));
        let first = self.temporary(&name.text, ty, &name.span)?;
        Ok(heading.unwrap_or(first))
    }

    /// The value that `cell` holds or heads.
    pub fn read_only(&self, cell: CellId) -> Stored {
        let first = self.program.scalars_of(cell).next().expect("every value has a scalar");
        Stored { setup: Vec::new(), place: Place::of(first), ty: self.program.cells[cell].ty.clone(), writable: false }
    }

    /// Lets code read, but not assign, `cell` by its name.
    pub fn expose(&mut self, cell: CellId) -> Result<()> {
        let Cell { name, span, .. } = self.program.cells[cell].clone();
        self.expose_as(&Name { text: name, span }, cell)
    }

    pub fn expose_all(&mut self, cells: &[CellId]) -> Result<()> {
        cells.iter().try_for_each(|&cell| self.expose(cell))
    }

    pub fn expose_as(&mut self, name: &Name, cell: CellId) -> Result<()> {
        self.define(name, Symbol::Stored(self.read_only(cell)))
    }

    /// Adds a declaration that is outside any function. The names of its cells begin with `prefix`.
    pub fn declare(&mut self, declaration: &Declaration, prefix: &str) -> Result<()> {
        match declaration {
            Declaration::Type(binder) => self.declare_type(binder),
            Declaration::Function(function) => self.declare_function_as(&function.name, function),
            Declaration::Variable(variable) => self.declare_variable(variable, prefix),
        }
    }

    /// Adds a function that code calls by `name`. Items give it its own name, which several functions may share.
    pub fn declare_function_as(&mut self, name: &Name, function: &ast::Function) -> Result<()> {
        self.program.forks.function = Some(function.name.text.clone());
        let declared = self.declare_function(name, function);
        self.program.forks.function = None;
        declared
    }

    fn declare_variable(&mut self, variable: &ast::Variable, prefix: &str) -> Result<()> {
        let name = &variable.name;
        let (ty, writable) = self.variable_type(variable)?;
        let role = if writable { Role::Variable } else { Role::Fixed };
        self.note_doubles(name, &ty, writable);
        if let (Some(syntax), Role::Fixed, Type::Double(_)) = (&variable.initial, role, &ty) {
            let constant = self.double_constant(syntax)?;
            return self.define(name, constant);
        }
        let (values, span) = match &variable.initial {
            Some(syntax) => (self.initial_values(syntax, &ty)?, &syntax.span),
            None if role == Role::Fixed => return Err(Error::at(&name.span, "a constant needs a value")),
            None => (Vec::new(), &name.span),
        };

        let stored = self.allocate(&format!("{prefix}{}", name.text), &ty, role, &name.span)?;
        self.set_initial(&stored, &values, span)?;
        self.define(name, Symbol::Stored(stored))
    }

    /// The variable's type, and whether code may assign it.
    fn variable_type(&mut self, variable: &ast::Variable) -> Result<(Type, bool)> {
        let is_constant = variable.constant || self.is_constant_type(&variable.ty);
        let ty = if is_constant { self.constant_type(&variable.ty)? } else { self.stored_type(&variable.ty)? };
        Ok((ty, !is_constant))
    }

    fn declare_type(&mut self, binder: &ast::Binder) -> Result<()> {
        let ty = self.resolve(&binder.domain)?;
        let symbol = if self.is_constant_type(&binder.domain) { Symbol::ConstantType(ty) } else { Symbol::Type(ty) };
        self.define(&binder.name, symbol)
    }

    /// Evaluates an initialiser to one value for each scalar of `ty`. The value of a double is its bits.
    pub fn initial_values(&mut self, syntax: &ast::Expr, ty: &Type) -> Result<Vec<i64>> {
        let may_have_clocks = self.left_out.is_some() && !ty.has_leaf(|leaf| matches!(leaf, Type::Channel { .. }));
        if ty.is_data() || may_have_clocks {
            let leaves = self.leaves(syntax, ty)?;
            let values = self.evaluate_constants(&leaves)?;
            self.with_doubles(values, syntax, ty)
        } else if *ty == Type::Clock && self.constant(syntax, &Type::INT)? == 0 {
            Ok(Vec::new())
        } else {
            Err(Error::at(&syntax.span, "a clock begins at zero, and a channel has no value"))
        }
    }

    pub fn set_initial(&mut self, stored: &Stored, values: &[i64], span: &Span) -> Result<()> {
        for (cell, &value) in self.program.cells[stored.place.base..].iter_mut().zip(values) {
            match (&cell.ty, &mut self.left_out) {
                (Type::Clock, Some(left_out)) if value != 0 => left_out.add_advanced_clock(cell.initial, span),
                (Type::Double(_), _) if !stored.writable => cell.ty = doubles::constant_with_bits(value),
                (Type::Clock | Type::Double(_), _) => {}
                (ty, _) if ty.contains(value) => cell.initial = value,
                _ => return Err(out_of_range(cell, value, span).with_kind(ErrorKind::Input)),
            }
        }
        Ok(())
    }

    /// Adds a declaration among statements, and gives the code that initialises its variable each time it is reached.
    pub(super) fn declare_local(&mut self, declaration: &Declaration) -> Result<Vec<Stmt>> {
        let variable = match declaration {
            Declaration::Variable(variable) => variable,
            Declaration::Type(binder) => return self.declare_type(binder).map(|()| Vec::new()),
            Declaration::Function(function) => {
                return Err(Error::at(&function.name.span, "a function cannot be declared among statements"));
            }
        };
        let name = &variable.name;
        let (ty, writable) = self.variable_type(variable)?;
        let ty = self.clock_as_double(ty);
        self.note_doubles(name, &ty, writable);
        if !ty.is_data() {
            return Err(Error::at(&name.span, "a clock or a channel cannot be declared among statements"));
        }

        let values = match &variable.initial {
            Some(syntax) => self.leaves(syntax, &ty)?,
            None => ty.leaves("").iter().map(|(_, leaf)| Expr::constant(leaf.default_value(), &name.span)).collect(),
        };
        // In UPPAAL, the elements of a constant table may serve as lengths and bounds.
        let constants: Option<Vec<i64>> = values.iter().map(Expr::as_constant).collect();
        if let Some(syntax) = &variable.initial
            && let Some(constants) = constants.filter(|_| self.is_uppaal() && ty.is_aggregate() && !writable)
        {
            let constants = self.with_doubles(constants, syntax, &ty)?;
            let table = self.allocate(&name.text, &ty, Role::Fixed, &name.span)?;
            self.set_initial(&table, &constants, &name.span)?;
            return self.define(name, Symbol::Stored(table)).map(|()| Vec::new());
        }
        let (symbol, statements) = self.local(name, &ty, values, writable)?;
        self.define(name, symbol)?;
        Ok(statements)
    }

    /// A local variable with the code that initialises it, or a constant if it can have only one value.
    pub(super) fn local(
        &mut self,
        name: &Name,
        ty: &Type,
        values: Vec<Expr>,
        writable: bool,
    ) -> Result<(Symbol, Vec<Stmt>)> {
        if !writable
            && ty.is_scalar()
            && let Some(value) = values[0].as_constant()
            && ty.contains(value)
        {
            return Ok((Symbol::Constant(value, ty.clone()), Vec::new()));
        }
        let stored = self.allocate(&name.text, ty, Role::Temporary, &name.span)?;
        let statements = self.assignments(&stored.place, values);
        Ok((Symbol::Stored(Stored { writable, ..stored }), statements))
    }

    pub fn constant(&mut self, syntax: &ast::Expr, ty: &Type) -> Result<i64> {
        let expr = self.value_of(syntax, ty)?;
        Ok(self.evaluate_constants(&[expr])?[0])
    }

    /// The values of `exprs`, in which a later one may read the temporaries that an earlier one set.
    pub fn evaluate_constants(&self, exprs: &[Expr]) -> Result<Vec<i64>> {
        let cells = &self.program.cells;
        let mut evaluator = ConstantContext::evaluator(cells);
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            let value = match doubles::depends_on_double(expr) {
                true => evaluator.value(&self.sliced_constant(expr)?),
                false => evaluator.value(expr),
            };
            if let Some(cell) = evaluator.context.changing {
                let message = format!("expected a constant, but `{}` can change", cells[cell].name);
                return Err(Error::at(&expr.span, message));
            }
            values.push(value.map_err(|error| error.with_kind(ErrorKind::Input))?);
        }
        Ok(values)
    }

    /// Runs `call` before any step, and makes the values that it assigns the variables' initial ones.
    pub fn initialise_by(&mut self, call: ast::Expr) -> Result<()> {
        let span = &call.span.clone();
        let code = self.update(&[ast::Stmt::Expr(call)])?;
        let mut evaluator = ConstantContext::evaluator(&self.program.cells);
        evaluator.run(&code).map_err(|error| error.with_kind(ErrorKind::Input))?;

        let ConstantContext { locals, advanced_clocks, .. } = evaluator.context;
        for (cell, value) in locals {
            if self.program.cells[cell].is_in_state() {
                self.program.cells[cell].initial = value;
            }
        }
        if let Some(left_out) = &mut self.left_out {
            advanced_clocks.into_iter().for_each(|clock| left_out.add_advanced_clock(clock, span));
        }
        Ok(())
    }
}

/// The context for constant expressions. Functions may use their locals; any other access to a variable is noted.
struct ConstantContext<'a> {
    cells: &'a Cells,
    locals: Map<CellId, i64>,
    changing: Option<CellId>,
    /// The numbers of the clocks that were set to something other than zero.
    advanced_clocks: Vec<i64>,
}

impl<'a> ConstantContext<'a> {
    fn evaluator(cells: &'a Cells) -> Evaluator<'a, Self> {
        let context = ConstantContext { cells, locals: Map::default(), changing: None, advanced_clocks: Vec::new() };
        Evaluator::new(cells, context)
    }
}

impl Context for ConstantContext<'_> {
    fn read(&mut self, cell: CellId) -> i64 {
        if let Some(&value) = self.locals.get(&cell) {
            return value;
        }
        if self.cells[cell].role != Role::Fixed {
            self.changing.get_or_insert(cell);
        }
        self.cells[cell].initial
    }

    fn write(&mut self, cell: CellId, value: i64, _since: usize) {
        if self.cells[cell].role != Role::Temporary {
            self.changing.get_or_insert(cell);
        }
        self.locals.insert(cell, value);
    }

    fn reset_clock(&mut self, clock: u32, _source: u32, value: i64) {
        self.advanced_clocks.extend((value != 0).then_some(i64::from(clock)));
    }
}
