//! Takes out of checked code all that depends on a double, and refuses the code where that would change its meaning.
//!
//! A local variable depends on a double if it is assigned such a value, or is assigned under such a condition. That is
//! worked out for a whole guard or update at once, whatever the order of its statements. Every call has its own locals.

use super::doubles::{UNKNOWN, depends_on_double, effects_of};
use super::{Checker, LeftOut, clocks};
use crate::base::Map;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::analysis::Node;
use crate::model::lang::ast;
use crate::model::lang::code::{Expr, ExprKind, Place, Stmt};
use crate::model::lang::program::{CellId, Cells, Role};

/// The double or clock comparison that a value depends on, if any. Such a value is unknown to the engines.
type Dependence = Option<Origin>;

#[derive(Clone)]
enum Origin {
    Double(Span),
    /// Outside guards and invariants, zones cannot tell how a comparison of clocks comes out.
    ClockBound(Span),
}

impl Origin {
    fn refusal(&self, influenced: &str) -> Error {
        match self {
            Origin::Double(span) => {
                Error::at(span, format!("this depends on a double, and it influences {influenced}"))
                    .help("doubles, costs and hybrid clocks are left out, so they may influence only each other")
            }
            Origin::ClockBound(span) => clocks::misplaced(span),
        }
    }
}

impl Checker {
    /// Checks an edge's update, and removes what depends on a double.
    pub fn update(&mut self, syntax: &[ast::Stmt]) -> Result<Vec<Stmt>> {
        let code = self.block(syntax)?;
        let may_be_unknown = |expr: &Expr| matches!(expr.kind, ExprKind::Query(UNKNOWN, _) | ExprKind::ClockBound(..));
        let is_needed = || code.iter().any(|statement| Node::Stmt(statement).find_expr(may_be_unknown).is_some());
        let Some(left_out) = self.left_out.as_mut().filter(|_| is_needed()) else { return Ok(code) };

        let mut slicer = Slicer { is_update: true, ..Slicer::new(&self.program.cells, left_out) };
        Ok(slicer.until_stable(&code, |slicer, code| slicer.statements(code, &None))?.0)
    }

    /// Slices `expr`, whose value must not depend on a double. `role` describes it for the error.
    pub fn sliced(&mut self, expr: Expr, role: &str) -> Result<Expr> {
        match &mut self.left_out {
            Some(left_out) if depends_on_double(&expr) => Slicer::new(&self.program.cells, left_out).value(&expr, role),
            _ => Ok(expr),
        }
    }

    pub(super) fn sliced_constant(&self, expr: &Expr) -> Result<Expr> {
        Slicer::new(&self.program.cells, &mut LeftOut::default()).value(expr, "a constant or an initial value")
    }
}

/// Rewrites code in place. In its methods, `control` is the dependence of the conditions under which the code runs.
struct Slicer<'a> {
    cells: &'a Cells,
    left_out: &'a mut LeftOut,
    is_update: bool,
    unknown_locals: Map<CellId, Origin>,
}

impl<'a> Slicer<'a> {
    fn new(cells: &'a Cells, left_out: &'a mut LeftOut) -> Self {
        Slicer { cells, left_out, is_update: false, unknown_locals: Map::default() }
    }

    fn value(&mut self, expr: &Expr, role: &str) -> Result<Expr> {
        match self.until_stable(expr, |slicer, expr| slicer.expr(expr, &None))? {
            (sliced, None) => Ok(sliced),
            (_, Some(origin)) => Err(origin.refusal(role)),
        }
    }

    /// Slices copies of `code` until no further local turns out to be unknown.
    fn until_stable<T: Clone>(
        &mut self,
        code: &T,
        slice: impl Fn(&mut Self, &mut T) -> Result<Dependence>,
    ) -> Result<(T, Dependence)> {
        loop {
            let (mut copy, unknown_before) = (code.clone(), self.unknown_locals.len());
            let dependence = slice(self, &mut copy)?;
            if self.unknown_locals.len() == unknown_before {
                return Ok((copy, dependence));
            }
        }
    }

    /// Gives the dependence of what follows `list`: a `return` under an unknown condition makes the rest conditional.
    fn statements(&mut self, list: &mut Vec<Stmt>, control: &Dependence) -> Result<Dependence> {
        let mut after_return = None;
        for mut statement in std::mem::take(list) {
            let control = control.clone().or(after_return.clone());
            let returned = self.statement(&mut statement, &control)?;
            after_return = after_return.or(returned);
            if control.is_none() {
                list.push(statement);
            }
        }
        Ok(after_return)
    }

    fn statement(&mut self, statement: &mut Stmt, control: &Dependence) -> Result<Dependence> {
        match statement {
            Stmt::Expr(expr) => self.expr(expr, control).map(|_| None),
            Stmt::If { condition, then, otherwise, .. } => {
                let decided = self.expr(condition, control)?;
                let within = control.clone().or(decided.clone());
                let returned = self.statements(then, &within)?.or(self.statements(otherwise, &within)?);
                if decided.is_some() {
                    *statement = Stmt::Expr(condition.clone());
                }
                Ok(returned)
            }
            Stmt::While { condition, body } => {
                let mut turn = |control: &Dependence| -> Result<(Stmt, Dependence, Dependence)> {
                    let (mut condition, mut body) = (condition.clone(), body.clone());
                    let decided = self.expr(&mut condition, control)?;
                    let returned = self.statements(&mut body, &control.clone().or(decided.clone()))?;
                    Ok((Stmt::While { condition, body }, decided, returned))
                };
                let (sliced, decided, returned) = turn(control)?;
                let again = decided.or(returned.clone());
                if again.is_none() || control.is_some() {
                    *statement = sliced;
                    return Ok(returned);
                }
                // The number of turns is unknown, so all of the loop is conditional, its condition included.
                let (_, _, returned) = turn(&again)?;
                *statement = Stmt::Expr(Expr::constant(0, &condition.span));
                Ok(returned)
            }
            Stmt::Return => Ok(control.clone()),
            Stmt::Emit(_) | Stmt::Relay(..) | Stmt::Tag(_) => Ok(None),
        }
    }

    /// Gives the dependence of the value. If it has one, only the side effects that surely happen remain of `expr`.
    fn expr(&mut self, expr: &mut Expr, control: &Dependence) -> Result<Dependence> {
        let span = expr.span.clone();
        match &mut expr.kind {
            ExprKind::Block(body, result) => {
                self.statements(body, control)?;
                self.expr(result, control)
            }
            ExprKind::All(operands) => self.short_circuit(operands, 0, control),
            ExprKind::Any(operands) => self.short_circuit(operands, 1, control),
            ExprKind::Conditional(parts) => {
                let [condition, then, otherwise] = &mut **parts;
                let decided = self.expr(condition, control)?;
                let within = control.clone().or(decided.clone());
                let chosen = self.expr(then, &within)?.or(self.expr(otherwise, &within)?);
                if decided.is_some() {
                    *expr = condition.clone();
                }
                Ok(decided.or(chosen))
            }
            _ => {
                let operands = expr.operands_mut().into_iter().map(|operand| self.expr(operand, control));
                let operands: Vec<Dependence> = operands.collect::<Result<_>>()?;
                let is_rate = matches!(expr.kind, ExprKind::Rate(_));
                let dependence = self.operation(expr, &operands, control)?;
                if dependence.is_none() {
                    return Ok(None);
                }
                // A rate is true, whatever it is.
                let effects =
                    effects_of(expr.operands_mut().into_iter().map(|operand| operand.clone()).collect(), &span);
                *expr = if is_rate { Expr::constant(1, &span) } else { effects };
                Ok(dependence.filter(|_| !is_rate))
            }
        }
    }

    /// The operands of `&&` or `||`, of which one with the value `deciding` settles the whole.
    fn short_circuit(&mut self, operands: &mut Vec<Expr>, deciding: i64, control: &Dependence) -> Result<Dependence> {
        let mut dependence = None;
        for mut operand in std::mem::take(operands) {
            let own = self.expr(&mut operand, &control.clone().or(dependence.clone()))?;
            let decides = own.is_none() && operand.as_constant() == Some(deciding);
            if dependence.is_none() || decides {
                operands.push(operand);
            }
            if decides {
                // What remains of an unknown operand gives any number, so it must not end the evaluation.
                if dependence.is_some() {
                    let unknown = operands.len() - 2;
                    let span = operands[unknown].span.clone();
                    operands[unknown] =
                        Expr::constant(1 - deciding, &span).after(vec![Stmt::Expr(operands[unknown].clone())]);
                }
                return Ok(None);
            }
            dependence = dependence.or(own);
        }
        Ok(dependence)
    }

    /// The dependence of `expr` itself, given those of its `operands`. If it has one, the operation is dropped.
    fn operation(&mut self, expr: &Expr, operands: &[Dependence], control: &Dependence) -> Result<Dependence> {
        let inherited = operands.iter().flatten().next().cloned();
        Ok(match &expr.kind {
            ExprKind::Query(UNKNOWN, _) => Some(Origin::Double(expr.span.clone())),
            ExprKind::ClockBound(..) if self.is_update => Some(Origin::ClockBound(expr.span.clone())),
            ExprKind::Cell(cell) => self.unknown_locals.get(cell).cloned(),
            ExprKind::Element(place) => inherited.or_else(|| self.of_place(place)),
            ExprKind::Assign(place, _) => {
                let Some(origin) = inherited.or(control.clone()).or_else(|| self.of_place(place)) else {
                    return Ok(None);
                };
                let target = &self.cells[place.base];
                if target.role != Role::Temporary {
                    return Err(origin.refusal(&format!("the variable `{}`", target.name)));
                }
                for cell in self.locals_within(place) {
                    self.unknown_locals.entry(cell).or_insert_with(|| origin.clone());
                }
                Some(origin)
            }
            ExprKind::Rate(_) | ExprKind::Reset(_) => {
                if let Some(origin) = &operands[0] {
                    return Err(origin.refusal("the choice of a clock"));
                }
                let refusal = match (control, &inherited, &expr.kind) {
                    (Some(origin), ..) => origin.refusal("a clock"),
                    (None, None, _) => return Ok(None),
                    (None, _, ExprKind::Rate(_)) => clocks::bad_rate(&expr.span),
                    (None, ..) => clocks::bad_reset(&expr.span),
                };
                let Some(&Node::Expr(clock)) = Node::Expr(expr).children().first() else { return Ok(inherited) };
                for clock in clocks::numbers(clock, self.cells) {
                    self.left_out.clocks.entry(clock).or_insert_with(|| refusal.clone());
                }
                inherited.or(control.clone())
            }
            _ => inherited,
        })
    }

    fn of_place(&self, place: &Place) -> Dependence {
        self.locals_within(place).iter().find_map(|cell| self.unknown_locals.get(cell)).cloned()
    }

    /// The local variables that `place` can stand for, whatever its indices are.
    fn locals_within(&self, place: &Place) -> Vec<CellId> {
        if self.cells[place.base].role == Role::Temporary {
            place.within(|subscript| subscript.bounds)
        } else {
            Vec::new()
        }
    }
}
