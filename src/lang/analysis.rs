//! What can be told about checked code without running it.

use std::collections::BTreeSet;

use super::code::{Expr, ExprKind, Place, Stmt};
use super::operators::{Binary, Unary};
use super::program::{Cell, CellId, Role};
use super::types::Interval;

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Expr(&'a Expr),
    Stmt(&'a Stmt),
}

impl<'a> Node<'a> {
    /// Shows `visit` this node and then everything within it.
    pub fn walk(self, visit: &mut impl FnMut(Node<'a>)) {
        visit(self);
        for child in self.children() {
            child.walk(visit);
        }
    }

    /// The first answer that `ask` gives, for this node or one within it.
    pub fn find_map<T>(self, ask: &impl Fn(Node<'a>) -> Option<T>) -> Option<T> {
        ask(self).or_else(|| self.children().into_iter().find_map(|child| child.find_map(ask)))
    }

    /// The first expression, this node or one within it, that satisfies `wanted`.
    pub fn find_expr(self, wanted: impl Fn(&Expr) -> bool) -> Option<&'a Expr> {
        self.find_map(&|node| match node {
            Node::Expr(expr) if wanted(expr) => Some(expr),
            _ => None,
        })
    }

    /// The nodes directly within this one, in the order in which they run.
    pub fn children(self) -> Vec<Node<'a>> {
        let expressions = |list: &'a [Expr]| list.iter().map(Node::Expr);
        let statements = |list: &'a [Stmt]| list.iter().map(Node::Stmt);
        let indices = |place: &'a Place| place.subscripts.iter().map(|subscript| Node::Expr(&subscript.index));
        match self {
            Node::Expr(expr) => match &expr.kind {
                ExprKind::Constant(_) | ExprKind::Cell(_) => Vec::new(),
                ExprKind::Element(place) => indices(place).collect(),
                ExprKind::Unary(_, inner) | ExprKind::Lookup(_, inner) | ExprKind::Old(inner) => {
                    vec![Node::Expr(inner)]
                }
                ExprKind::Binary(_, left, right) => vec![Node::Expr(left), Node::Expr(right)],
                ExprKind::All(list) | ExprKind::Any(list) | ExprKind::Query(_, list) => expressions(list).collect(),
                ExprKind::Conditional(parts) | ExprKind::Within(parts) | ExprKind::ClockBound(parts, _) => {
                    expressions(&parts[..]).collect()
                }
                ExprKind::Rate(parts) | ExprKind::Reset(parts) => expressions(&parts[..]).collect(),
                ExprKind::Assign(place, value) => indices(place).chain([Node::Expr(value)]).collect(),
                ExprKind::Block(body, result) => statements(body).chain([Node::Expr(result)]).collect(),
            },
            Node::Stmt(statement) => match statement {
                Stmt::Expr(expr) => vec![Node::Expr(expr)],
                Stmt::If { condition, then, otherwise, .. } => {
                    [Node::Expr(condition)].into_iter().chain(statements(then)).chain(statements(otherwise)).collect()
                }
                Stmt::While { condition, body } => {
                    [Node::Expr(condition)].into_iter().chain(statements(body)).collect()
                }
                Stmt::Return | Stmt::Emit(_) | Stmt::Tag(_) => Vec::new(),
            },
        }
    }
}

impl Expr {
    /// The first expression, this one or one within it, that satisfies `wanted`.
    pub fn find(&self, wanted: impl Fn(&Expr) -> bool) -> Option<&Expr> {
        Node::Expr(self).find_expr(wanted)
    }

    /// Whether evaluating it twice is the same as evaluating it once.
    pub fn is_pure(&self) -> bool {
        self.find(|expr| matches!(expr.kind, ExprKind::Assign(..) | ExprKind::Block(..) | ExprKind::Reset(_))).is_none()
    }

    /// An interval that holds every value which the expression can give without a fault.
    pub fn bounds(&self, cells: &[Cell]) -> Interval {
        let of_cell = |cell: CellId| match cells[cell].role {
            Role::Fixed => Interval::point(cells[cell].initial),
            _ => cells[cell].ty.bounds(),
        };
        match &self.kind {
            ExprKind::Constant(value) => Interval::point(*value),
            ExprKind::Cell(cell) => of_cell(*cell),
            ExprKind::Element(place) => {
                place.candidates(cells).into_iter().map(of_cell).reduce(Interval::hull).unwrap_or(Interval::point(0))
            }
            ExprKind::Unary(operator, operand) => {
                operator.bounds(operand.bounds(cells)).unless_overflow(operator.can_overflow())
            }
            ExprKind::Binary(operator, left, right) => {
                operator.bounds(left.bounds(cells), right.bounds(cells)).unless_overflow(operator.can_overflow())
            }
            ExprKind::All(_)
            | ExprKind::Any(_)
            | ExprKind::Within(_)
            | ExprKind::ClockBound(..)
            | ExprKind::Rate(_) => Interval::BOOL,
            ExprKind::Reset(parts) => parts[1].bounds(cells),
            // A function's result is one of the values that it returns.
            ExprKind::Block(body, result) if matches!(result.kind, ExprKind::Cell(cell) if cells[cell].role == Role::Temporary) => {
                assigned_bounds(body, result, cells)
                    .map_or(result.bounds(cells), |assigned| assigned.meet(result.bounds(cells)))
            }
            ExprKind::Conditional(parts) => parts[1].bounds(cells).hull(parts[2].bounds(cells)),
            ExprKind::Assign(_, inner) | ExprKind::Block(_, inner) | ExprKind::Old(inner) => inner.bounds(cells),
            ExprKind::Lookup(table, _) => {
                table.iter().copied().map(Interval::point).reduce(Interval::hull).unwrap_or(Interval::point(0))
            }
            ExprKind::Query(..) => Interval::INT,
        }
    }

    /// False only where no state makes the expression fault.
    pub fn may_fault(&self, cells: &[Cell]) -> bool {
        let overflows = |bounds: Interval| bounds.low <= Interval::INT.low || bounds.high >= Interval::INT.high;
        let risky = |expr: &Expr| match &expr.kind {
            ExprKind::Assign(..) | ExprKind::Block(..) => true,
            ExprKind::Element(place) => place.subscripts.iter().any(|at| !at.bounds.includes(at.index.bounds(cells))),
            ExprKind::Unary(Unary::Singleton, bit) => !Interval::new(0, 63).includes(bit.bounds(cells)),
            ExprKind::Unary(Unary::Negate | Unary::Abs, _) => overflows(expr.bounds(cells)),
            ExprKind::Binary(Binary::Divide | Binary::Remainder, _, divisor) => {
                divisor.bounds(cells).contains(0) || overflows(expr.bounds(cells))
            }
            ExprKind::Binary(Binary::ShiftLeft | Binary::ShiftRight, ..) => true,
            ExprKind::Binary(Binary::Add | Binary::Subtract | Binary::Multiply, ..) => overflows(expr.bounds(cells)),
            _ => false,
        };
        self.find(risky).is_some()
    }
}

/// The hull of all that `body` assigns to the cell which `result` reads, if that is sure to be one of those values.
fn assigned_bounds(body: &[Stmt], result: &Expr, cells: &[Cell]) -> Option<Interval> {
    let ExprKind::Cell(cell) = result.kind else { return None };
    let mut hull: Option<Interval> = None;
    for statement in body.iter().filter(|_| cells[cell].name.ends_with("()")) {
        Node::Stmt(statement).walk(&mut |node| match node {
            Node::Expr(Expr { kind: ExprKind::Assign(place, value), .. }) if place.fixed() == Some(cell) => {
                let own = value.bounds(cells);
                hull = Some(hull.map_or(own, |hull| hull.hull(own)));
            }
            _ => {}
        });
    }
    hull.filter(|hull| hull.meet(cells[cell].ty.bounds()).count() > 0)
}

impl Place {
    /// Every cell that the place can stand for.
    pub fn candidates(&self, cells: &[Cell]) -> Vec<CellId> {
        let mut found = vec![self.base];
        for subscript in &self.subscripts {
            let indices = subscript.index.bounds(cells).meet(subscript.bounds);
            let offsets = indices.values().map(|index| (index - subscript.bounds.low) as u32 * subscript.stride);
            found = found.iter().flat_map(|cell| offsets.clone().map(|offset| CellId(cell.0 + offset))).collect();
        }
        found
    }
}

/// The cells that some code may read and write.
#[derive(Clone, Debug, Default)]
pub struct Accesses {
    pub reads: BTreeSet<CellId>,
    pub writes: BTreeSet<CellId>,
}

impl Accesses {
    pub fn of<'a>(nodes: impl IntoIterator<Item = Node<'a>>, cells: &[Cell]) -> Self {
        let mut accesses = Accesses::default();
        let mut note = |node: Node| {
            let Node::Expr(expr) = node else { return };
            match &expr.kind {
                ExprKind::Cell(cell) => accesses.reads.extend([*cell]),
                ExprKind::Element(place) => accesses.reads.extend(place.candidates(cells)),
                ExprKind::Assign(place, _) => accesses.writes.extend(place.candidates(cells)),
                _ => {}
            }
        };
        nodes.into_iter().for_each(|node| node.walk(&mut note));
        accesses
    }
}
