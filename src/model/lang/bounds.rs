//! Interval arithmetic: the values that an operator or an expression can give, and whether it can fault.

use super::analysis::Node;
use super::code::{Expr, ExprKind, Place, Stmt, Subscript};
use super::interval::Interval;
use super::operators::{Binary, Unary};
use super::program::{Cell, CellId, Cells, Role};

/// The least number of the form 2^n - 1 that is at least `value`, which is not negative.
fn filled(value: i64) -> i64 {
    u64::MAX.checked_shr(value.leading_zeros()).unwrap_or(0) as i64
}

impl Unary {
    /// Before any check for overflow.
    pub fn bounds(self, operand: Interval) -> Interval {
        match self {
            Unary::Negate => Interval::new(operand.high.saturating_neg(), operand.low.saturating_neg()),
            Unary::Not => Interval::BOOL,
            Unary::Complement => Interval::new(!operand.high, !operand.low),
            Unary::Abs => Interval::new(0, operand.magnitude()),
            Unary::Card if operand.low >= 0 => Interval::new(0, i64::from(filled(operand.high).count_ones())),
            Unary::Card => Interval::new(0, i64::BITS.into()),
            Unary::Singleton if (0..Interval::SET_BITS.high).contains(&operand.high) => {
                Interval::new(1, 1 << operand.high)
            }
            Unary::Singleton => Interval::ALL,
        }
    }
}

impl Binary {
    /// Before any check for overflow.
    pub fn bounds(self, left: Interval, right: Interval) -> Interval {
        let corners = |combine: fn(i64, i64) -> i64| left.at_corners(right, combine);
        let are_natural = left.low >= 0 && right.low >= 0;
        match self {
            Binary::Add => corners(i64::saturating_add),
            Binary::Subtract => corners(i64::saturating_sub),
            Binary::Multiply => corners(i64::saturating_mul),
            Binary::Min => corners(i64::min),
            Binary::Max => corners(i64::max),
            Binary::Divide if right.low > 0 => corners(|a, b| a / b),
            Binary::Divide => Interval::new(-left.magnitude(), left.magnitude()),
            Binary::Remainder => {
                let largest = (right.magnitude() - 1).max(0);
                Interval::new(left.low.clamp(-largest, 0), left.high.clamp(0, largest))
            }
            Binary::ShiftLeft => corners(|a, b| a.saturating_mul(1 << Interval::SHIFTS.clamp(b))),
            Binary::ShiftRight => corners(|a, b| a >> Interval::SHIFTS.clamp(b)),
            Binary::BitAnd if are_natural => Interval::new(0, left.high.min(right.high)),
            Binary::Without if are_natural => Interval::new(0, left.high),
            Binary::BitOr | Binary::BitXor if are_natural => Interval::new(0, filled(left.high | right.high)),
            Binary::BitAnd | Binary::BitOr | Binary::BitXor | Binary::Without => {
                let hull = left.hull(right);
                let high = filled(hull.high.max(!hull.low).max(0));
                Interval::new(!high, high)
            }
            _ => Interval::BOOL,
        }
    }

    /// Like `bounds`, but exact on single values, with comparisons decided where they can be, and without the results
    /// that overflow.
    fn tight_bounds(self, left: Interval, right: Interval) -> Interval {
        let are_single = left.count() == 1 && right.count() == 1;
        match self.apply(left.low, right.low) {
            Ok(value) if are_single => Interval::point(value),
            _ if self.is_equality() && left.overlaps(right) => Interval::BOOL,
            _ if self.is_comparison() => left.at_corners(right, |left, right| self.unchecked(left, right)),
            _ if self.can_overflow() => self.bounds(left, right).in_32_bits(),
            _ => self.bounds(left, right),
        }
    }
}

impl Cell {
    fn bounds(&self) -> Interval {
        if self.role == Role::Fixed { Interval::point(self.initial) } else { self.ty.bounds() }
    }
}

/// The bounds of a read that always faults. Any would do.
const NO_VALUE: Interval = Interval::new(0, 0);

impl Expr {
    /// An interval that holds every value which the expression can give without a fault.
    pub fn bounds(&self, cells: &Cells) -> Interval {
        match &self.kind {
            ExprKind::Constant(value) => Interval::point(*value),
            ExprKind::Cell(cell) => cells[*cell].bounds(),
            ExprKind::Element(place) => {
                let candidates = place.candidates(cells).into_iter();
                candidates.map(|cell| cells[cell].bounds()).reduce(Interval::hull).unwrap_or(NO_VALUE)
            }
            ExprKind::Unary(operator, operand) => {
                let exact = operator.bounds(operand.bounds(cells));
                if operator.can_overflow() { exact.in_32_bits() } else { exact }
            }
            ExprKind::Binary(operator, left, right) => {
                let exact = operator.bounds(left.bounds(cells), right.bounds(cells));
                if operator.can_overflow() { exact.in_32_bits() } else { exact }
            }
            ExprKind::All(_)
            | ExprKind::Any(_)
            | ExprKind::Within(_)
            | ExprKind::Attempt(_)
            | ExprKind::ClockBound(..)
            | ExprKind::Rate(_) => Interval::BOOL,
            ExprKind::Reset(parts) => {
                let [_clock, _source, value] = &**parts;
                value.bounds(cells)
            }
            ExprKind::Conditional(parts) => {
                let [_condition, then, otherwise] = &**parts;
                then.bounds(cells).hull(otherwise.bounds(cells))
            }
            ExprKind::Block(body, result) => {
                returned_bounds(body, result, cells).unwrap_or_else(|| result.bounds(cells))
            }
            ExprKind::Assign(_, inner) | ExprKind::Old(inner) => inner.bounds(cells),
            ExprKind::Lookup(table, _) => {
                table.iter().copied().map(Interval::point).reduce(Interval::hull).unwrap_or(NO_VALUE)
            }
            ExprKind::Query(..) => Interval::INT,
        }
    }

    /// Like `bounds`, but only for the states in which each cell is within the interval that `known` gives for it, if
    /// any. It also decides conditions where the intervals allow that.
    pub fn bounds_where(&self, cells: &Cells, known: &impl Fn(CellId) -> Option<Interval>) -> Interval {
        let of = |operand: &Expr| operand.bounds_where(cells, known);
        let read = |cell| known(cell).unwrap_or_else(|| cells[cell].bounds());
        // On truth values, `&&` is the minimum and `||` the maximum.
        let joined = |operands: &[Expr], operator: Binary, neutral| {
            operands.iter().fold(Interval::point(neutral), |so_far, next| operator.bounds(so_far, of(next).truth()))
        };
        match &self.kind {
            ExprKind::Cell(cell) => read(*cell),
            ExprKind::Element(place) => {
                let candidates = place.within(|subscript| of(&subscript.index).meet(subscript.bounds));
                candidates.into_iter().map(read).reduce(Interval::hull).unwrap_or(NO_VALUE)
            }
            ExprKind::Unary(Unary::Not, operand) => Binary::Equal.tight_bounds(of(operand), Interval::point(0)),
            ExprKind::Unary(operator, operand) if operator.can_overflow() => operator.bounds(of(operand)).in_32_bits(),
            ExprKind::Unary(operator, operand) => operator.bounds(of(operand)),
            ExprKind::Binary(operator, left, right) => operator.tight_bounds(of(left), of(right)),
            ExprKind::All(operands) => joined(operands, Binary::Min, 1),
            ExprKind::Any(operands) => joined(operands, Binary::Max, 0),
            ExprKind::Conditional(parts) => match of(&parts[0]).truth() {
                Interval { low: 1, .. } => of(&parts[1]),
                Interval { high: 0, .. } => of(&parts[2]),
                _ => of(&parts[1]).hull(of(&parts[2])),
            },
            ExprKind::Block(_, result) => of(result),
            _ => self.bounds(cells),
        }
    }

    /// Whether the expression may fault. If this is false, it faults in no state.
    pub fn may_fault(&self, cells: &Cells) -> bool {
        self.find(|inner| inner.may_fault_itself(cells)).is_some()
    }

    fn may_fault_itself(&self, cells: &Cells) -> bool {
        // Bounds stop at 32 bits, so one that touches that limit may have gone past it.
        let may_overflow = || {
            let bounds = self.bounds(cells);
            bounds.low <= Interval::INT.low || bounds.high >= Interval::INT.high
        };
        match &self.kind {
            ExprKind::Assign(..) | ExprKind::Block(..) => true,
            ExprKind::Element(place) => place.subscripts.iter().any(|at| !at.bounds.includes(at.index.bounds(cells))),
            ExprKind::Unary(Unary::Singleton, bit) => !Interval::SET_BITS.includes(bit.bounds(cells)),
            ExprKind::Unary(operator, _) => operator.can_overflow() && may_overflow(),
            ExprKind::Binary(Binary::Divide | Binary::Remainder, _, divisor) => {
                divisor.bounds(cells).contains(0) || may_overflow()
            }
            ExprKind::Binary(Binary::ShiftLeft | Binary::ShiftRight, ..) => true,
            ExprKind::Binary(operator, ..) => operator.can_overflow() && may_overflow(),
            _ => false,
        }
    }
}

/// If `result` reads a function's result, the hull of all that `body` returns, which may be far less than its type.
fn returned_bounds(body: &[Stmt], result: &Expr, cells: &Cells) -> Option<Interval> {
    let ExprKind::Cell(cell) = result.kind else { return None };
    if !cells[cell].is_result() {
        return None;
    }
    let mut returned = Vec::new();
    for statement in body {
        Node::Stmt(statement).walk(&mut |node| {
            if let Node::Expr(Expr { kind: ExprKind::Assign(place, value), .. }) = node
                && place.fixed() == Some(cell)
            {
                returned.push(value.bounds(cells));
            }
        });
    }
    let (hull, allowed) = (returned.into_iter().reduce(Interval::hull)?, cells[cell].ty.bounds());
    hull.overlaps(allowed).then(|| hull.meet(allowed))
}

impl Place {
    /// Every cell that the place can stand for.
    pub fn candidates(&self, cells: &Cells) -> Vec<CellId> {
        self.within(|subscript| subscript.index.bounds(cells).meet(subscript.bounds))
    }

    /// The cells that the place stands for if each subscript has a value in the interval that `indices` gives for it.
    pub fn within(&self, indices: impl Fn(&Subscript) -> Interval) -> Vec<CellId> {
        let mut found = vec![self.base];
        for subscript in &self.subscripts {
            let offsets = indices(subscript).values().map(|index| subscript.offset(index));
            found = found.iter().flat_map(|cell| offsets.clone().map(|offset| CellId(cell.0 + offset))).collect();
        }
        found
    }
}
