//! Expressions whose value is known before any step: bounds, sizes and initial values.

use super::{Checker, doubles};
use crate::base::Map;
use crate::base::error::{Error, ErrorKind, Result};
use crate::model::lang::ast;
use crate::model::lang::code::Expr;
use crate::model::lang::evaluate::{Context, Evaluator};
use crate::model::lang::program::{CellId, Cells, Role};
use crate::model::lang::types::Type;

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

impl Checker {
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
