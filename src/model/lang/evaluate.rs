//! Runs checked code. A `Context` holds the values of the cells, and is told of everything else that the code does.

use super::code::{Audience, Expr, ExprKind, Place, Stmt};
use super::operators::Fault;
use super::program::{ActionId, Cell, CellId, Cells, DecisionId, TagId};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Span;
use crate::base::{grouped, limits};

pub trait Context {
    fn read(&mut self, cell: CellId) -> i64;

    /// Stores `value`, which is within the cell's type. It was computed from the reads since `mark()` gave `since`.
    fn write(&mut self, cell: CellId, value: i64, since: usize);

    fn mark(&self) -> usize {
        0
    }

    fn emit(&mut self, _action: ActionId, _audience: Audience) {}

    fn tag(&mut self, _tag: TagId) {}

    fn decide(&mut self, _decision: DecisionId, _outcome: bool) {}

    /// The `?:` with this span has chosen.
    fn choose(&mut self, _conditional: &Span, _outcome: bool) {}

    /// The clock numbered `left` less that numbered `right` must be at most `bound` or, if `is_strict`, below it.
    fn compare_clocks(&mut self, _left: u32, _right: u32, _bound: i64, _is_strict: bool) {}

    fn stop_clock(&mut self, _clock: u32) {}

    /// `clock` becomes `source` plus `offset`.
    fn reset_clock(&mut self, _clock: u32, _source: u32, _offset: i64) {}

    fn answer(&mut self, _query: u32, _arguments: &[i64]) -> i64 {
        0
    }

    /// Chooses whether reads see the state before the step or the one after, and returns the previous choice.
    fn look_back(&mut self, _before: bool) -> bool {
        false
    }
}

pub struct Evaluator<'a, C> {
    cells: &'a Cells,
    pub context: C,
    loop_steps_left: u32,
    /// Whether evaluation is within an `ExprKind::Attempt`.
    is_attempting: bool,
}

#[derive(PartialEq)]
enum Flow {
    Continues,
    Returned,
}

impl<'a, C: Context> Evaluator<'a, C> {
    pub fn new(cells: &'a Cells, context: C) -> Self {
        Evaluator { cells, context, loop_steps_left: limits::LOOP_STEPS, is_attempting: false }
    }

    /// The number of iterations of all loops so far.
    #[inline]
    pub fn turns(&self) -> usize {
        (limits::LOOP_STEPS - self.loop_steps_left) as usize
    }

    #[inline]
    pub fn holds(&mut self, condition: &Expr) -> Result<bool> {
        Ok(self.value(condition)? != 0)
    }

    /// Half of all nodes are leaves, which are worth answering without a call.
    #[inline(always)]
    pub fn value(&mut self, expr: &Expr) -> Result<i64> {
        match expr.kind {
            ExprKind::Constant(value) => Ok(value),
            ExprKind::Cell(cell) => Ok(self.context.read(cell)),
            _ => self.compute(expr),
        }
    }

    fn compute(&mut self, expr: &Expr) -> Result<i64> {
        match &expr.kind {
            ExprKind::Constant(value) => Ok(*value),
            ExprKind::Cell(cell) => Ok(self.context.read(*cell)),
            ExprKind::Element(place) => {
                let cell = self.locate(place)?;
                Ok(self.context.read(cell))
            }
            ExprKind::Unary(operator, operand) => {
                operator.apply(self.value(operand)?).map_err(|fault| model_error(&expr.span, fault.message()))
            }
            ExprKind::Binary(operator, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                operator.apply(left, right).or_else(|fault| self.failed(fault, &expr.span))
            }
            ExprKind::All(operands) => Ok(i64::from(!self.some_is(false, operands)?)),
            ExprKind::Any(operands) => Ok(i64::from(self.some_is(true, operands)?)),
            ExprKind::Conditional(parts) => {
                let [condition, then, otherwise] = &**parts;
                let outcome = self.holds(condition)?;
                if !self.is_attempting {
                    self.context.choose(&expr.span, outcome);
                }
                self.value(if outcome { then } else { otherwise })
            }
            ExprKind::Within(parts) => {
                let [value, low, high] = &**parts;
                let (value, low, high) = (self.value(value)?, self.value(low)?, self.value(high)?);
                Ok(i64::from(low <= value && value <= high))
            }
            ExprKind::Assign(target, value) => self.assign(target, value, &expr.span),
            ExprKind::Block(statements, result) => {
                self.flow(statements)?;
                self.value(result)
            }
            ExprKind::Attempt(condition) => Ok(self.attempt(condition)),
            ExprKind::Lookup(table, index) => Ok(table[self.value(index)? as usize]),
            ExprKind::Query(query, arguments) => self.ask(*query, arguments),
            ExprKind::ClockBound(parts, is_strict) => {
                let [left, right, bound] = &**parts;
                let (left, right, bound) = (self.value(left)?, self.value(right)?, self.value(bound)?);
                self.context.compare_clocks(left as u32, right as u32, bound, *is_strict);
                Ok(1)
            }
            ExprKind::Rate(parts) => self.set_rate(parts, &expr.span),
            ExprKind::Reset(parts) => self.reset(parts, &expr.span),
            ExprKind::Old(inner) => self.old_value(inner),
        }
    }

    #[cold]
    fn failed(&self, fault: Fault, span: &Span) -> Result<i64> {
        if self.is_attempting && fault == Fault::DivisionByZero {
            Ok(0)
        } else {
            Err(model_error(span, fault.message()))
        }
    }

    #[inline(never)]
    fn attempt(&mut self, condition: &Expr) -> i64 {
        let was_attempting = std::mem::replace(&mut self.is_attempting, true);
        let value = self.value(condition).unwrap_or(0);
        self.is_attempting = was_attempting;
        value
    }

    fn set_rate(&mut self, [clock, rate]: &[Expr; 2], span: &Span) -> Result<i64> {
        let clock = self.value(clock)? as u32;
        match self.value(rate)? {
            0 => self.context.stop_clock(clock),
            1 => {}
            rate => return Err(model_error(span, format!("a clock's rate must be 0 or 1, not {rate}"))),
        }
        Ok(1)
    }

    fn reset(&mut self, [clock, source, offset]: &[Expr; 3], span: &Span) -> Result<i64> {
        let (clock, source, offset) = (self.value(clock)? as u32, self.value(source)? as u32, self.value(offset)?);
        if offset < 0 && source == 0 {
            return Err(model_error(span, format!("a clock cannot be set to {offset}")));
        } else if offset < 0 {
            return Err(model_error(span, format!("this subtracts {} from a clock, which is not supported", -offset)));
        }
        self.context.reset_clock(clock, source, offset);
        Ok(offset)
    }

    fn old_value(&mut self, expr: &Expr) -> Result<i64> {
        let earlier_choice = self.context.look_back(true);
        let value = self.value(expr);
        self.context.look_back(earlier_choice);
        value
    }

    #[inline]
    fn some_is(&mut self, wanted: bool, operands: &[Expr]) -> Result<bool> {
        for operand in operands {
            if self.holds(operand)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline(never)]
    fn ask(&mut self, query: u32, arguments: &[Expr]) -> Result<i64> {
        let values: Result<smallvec::SmallVec<[i64; 3]>> = arguments.iter().map(|value| self.value(value)).collect();
        Ok(self.context.answer(query, &values?))
    }

    #[inline]
    fn assign(&mut self, target: &Place, value: &Expr, span: &Span) -> Result<i64> {
        let cell = self.locate(target)?;
        let since = self.context.mark();
        let value = self.value(value)?;
        if !self.cells[cell].ty.contains(value) {
            return Err(out_of_range(&self.cells[cell], value, span));
        }
        self.context.write(cell, value, since);
        Ok(value)
    }

    #[inline]
    pub fn locate(&mut self, place: &Place) -> Result<CellId> {
        let mut cell = place.base.0;
        for subscript in &place.subscripts {
            let index = self.value(&subscript.index)?;
            let bounds = subscript.bounds;
            if !bounds.contains(index) {
                let message = format!("the index {index} is out of bounds: {}..{}", bounds.low, bounds.high);
                return Err(model_error(&subscript.index.span, message));
            }
            cell += subscript.offset(index);
        }
        Ok(CellId(cell))
    }

    pub fn run(&mut self, statements: &[Stmt]) -> Result<()> {
        self.flow(statements).map(|_| ())
    }

    fn flow(&mut self, statements: &[Stmt]) -> Result<Flow> {
        for statement in statements {
            let flow = match statement {
                Stmt::Expr(expr) => self.compute(expr).map(|_| Flow::Continues)?,
                Stmt::If { decision, condition, then, otherwise } => {
                    let outcome = self.holds(condition)?;
                    if !self.is_attempting {
                        self.context.decide(*decision, outcome);
                    }
                    self.flow(if outcome { then } else { otherwise })?
                }
                Stmt::While { condition, body } => self.repeat(condition, body)?,
                Stmt::Return => Flow::Returned,
                Stmt::Emit(output) => {
                    self.context.emit(*output, Audience::Both);
                    Flow::Continues
                }
                Stmt::Relay(action, audience) => {
                    self.context.emit(*action, *audience);
                    Flow::Continues
                }
                Stmt::Tag(tag) => {
                    self.context.tag(*tag);
                    Flow::Continues
                }
            };
            if flow == Flow::Returned {
                return Ok(flow);
            }
        }
        Ok(Flow::Continues)
    }

    fn repeat(&mut self, condition: &Expr, body: &[Stmt]) -> Result<Flow> {
        while self.holds(condition)? {
            if self.loop_steps_left == 0 {
                let message =
                    format!("this loop never ends: it is still running after {} turns", grouped(limits::LOOP_STEPS));
                return Err(model_error(&condition.span, message));
            }
            self.loop_steps_left -= 1;
            if self.flow(body)? == Flow::Returned {
                return Ok(Flow::Returned);
            }
        }
        Ok(Flow::Continues)
    }
}

#[cold]
fn model_error(span: &Span, message: impl Into<String>) -> Error {
    Error::at(span, message).with_kind(ErrorKind::Model)
}

#[cold]
pub fn out_of_range(cell: &Cell, value: i64, span: &Span) -> Error {
    if cell.is_assertion() {
        return model_error(span, &cell.name[Cell::ASSERTION_MARK.len()..]);
    }
    let message = format!("`{}` would be {}, which is out of its range: {}", cell.name, cell.ty.format(value), cell.ty);
    model_error(span, message)
}
