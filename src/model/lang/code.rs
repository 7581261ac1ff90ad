//! Checked code: names resolved to cells, calls inlined, small loops unrolled and constants folded.

use std::sync::Arc;

use super::operators::{Binary, Unary};
use super::program::{ActionId, CellId, DecisionId, TagId};
use super::types::Interval;
use crate::base::source::Span;

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Constant(i64),
    /// A read of a cell that is known before the step.
    Cell(CellId),
    /// A read through computed indices.
    Element(Place),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    /// The condition, and the values for true and for false.
    Conditional(Box<[Expr; 3]>),
    /// The value, the lowest and the highest.
    Within(Box<[Expr; 3]>),
    Assign(Place, Box<Expr>),
    /// Runs the statements up to a `Return`, and then gives the expression's value.
    Block(Vec<Stmt>, Box<Expr>),
    /// The value of a condition, or false where that overflows or leaves an array. Within it, a division by zero gives
    /// 0. So a guard can try out the code of its update, and leave only that model error to it. The choices
    /// within it are no branches that the step takes.
    Attempt(Box<Expr>),
    /// The entry of a table, whose index is always in bounds.
    Lookup(Arc<[i64]>, Box<Expr>),
    /// A question that the host of the code answers, such as an observer's `edge(E)`.
    Query(u32, Vec<Expr>),
    /// The value in the state before the step.
    Old(Box<Expr>),
    /// Requires that the first clock minus the second be at most the third value or, with `true`, below it. It
    /// evaluates to 1, and the evaluator's `Context` collects the constraint for the zones.
    ClockBound(Box<[Expr; 3]>, bool),
    /// Gives a clock the rate 0 or 1 in a location's invariant, and evaluates to 1.
    Rate(Box<[Expr; 2]>),
    /// Sets the first clock to the second plus the value, and gives that value. The second is mostly the zero clock.
    Reset(Box<[Expr; 3]>),
}

/// A cell, found by adding the offset of each subscript to `base`.
#[derive(Clone, Debug)]
pub struct Place {
    pub base: CellId,
    pub subscripts: Vec<Subscript>,
}

#[derive(Clone, Debug)]
pub struct Subscript {
    pub index: Expr,
    pub bounds: Interval,
    /// Cells from one element to the next.
    pub stride: u32,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Expr(Expr),
    If {
        decision: DecisionId,
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    While {
        condition: Expr,
        body: Vec<Stmt>,
    },
    Return,
    /// Sends the output, whose arguments are in its parameters' cells.
    Emit(ActionId),
    /// What refinement puts in place of `Emit`, as observers and the trace do not then see the same.
    Relay(ActionId, Audience),
    Tag(TagId),
}

/// Who learns of an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Both,
    Observers,
    Trace,
}

impl Subscript {
    /// Cells from the first element to the one at `index`, which is within bounds.
    #[inline]
    pub fn offset(&self, index: i64) -> u32 {
        (index - self.bounds.low) as u32 * self.stride
    }
}

impl Place {
    pub fn of(cell: CellId) -> Self {
        Place { base: cell, subscripts: Vec::new() }
    }

    pub fn offset(&self, cells: usize) -> Place {
        Place { base: (self.base.index() + cells).into(), subscripts: self.subscripts.clone() }
    }

    /// The cell, if it is the same in every state.
    pub fn fixed(&self) -> Option<CellId> {
        self.subscripts.is_empty().then_some(self.base)
    }
}

/// These constructors fold constants. They keep any operation that would fault, and every read that would run.
impl Expr {
    pub fn new(kind: ExprKind, span: &Span) -> Self {
        Expr { kind, span: span.clone() }
    }

    pub fn constant(value: i64, span: &Span) -> Self {
        Expr::new(ExprKind::Constant(value), span)
    }

    pub fn cell(cell: CellId, span: &Span) -> Self {
        Expr::new(ExprKind::Cell(cell), span)
    }

    pub fn as_constant(&self) -> Option<i64> {
        match self.kind {
            ExprKind::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn unary(operator: Unary, operand: Expr, span: &Span) -> Self {
        match operand.as_constant().map(|value| operator.apply(value)) {
            Some(Ok(value)) => Expr::constant(value, span),
            _ => Expr::new(ExprKind::Unary(operator, operand.into()), span),
        }
    }

    pub fn binary(operator: Binary, left: Expr, right: Expr, span: &Span) -> Self {
        match left.as_constant().zip(right.as_constant()).map(|(left, right)| operator.apply(left, right)) {
            Some(Ok(value)) => Expr::constant(value, span),
            _ => Expr::new(ExprKind::Binary(operator, left.into(), right.into()), span),
        }
    }

    pub fn plus(self, amount: i64) -> Self {
        if amount == 0 { self } else { self.with_constant(Binary::Add, amount) }
    }

    pub fn equals(self, value: i64) -> Self {
        self.with_constant(Binary::Equal, value)
    }

    /// 0 or 1, for a number that serves as a condition.
    pub fn nonzero(self) -> Self {
        self.with_constant(Binary::NotEqual, 0)
    }

    pub fn with_constant(self, operator: Binary, right: i64) -> Self {
        let span = self.span.clone();
        Expr::binary(operator, self, Expr::constant(right, &span), &span)
    }

    pub fn negated(self) -> Self {
        let span = self.span.clone();
        Expr::unary(Unary::Not, self, &span)
    }

    /// `operands`, each 0 or 1, joined by `&&`.
    pub fn all(operands: Vec<Expr>, span: &Span) -> Self {
        Expr::short_circuit(operands, 1, ExprKind::All, span)
    }

    /// `operands`, each 0 or 1, joined by `||`.
    pub fn any(operands: Vec<Expr>, span: &Span) -> Self {
        Expr::short_circuit(operands, 0, ExprKind::Any, span)
    }

    fn short_circuit(mut operands: Vec<Expr>, neutral: i64, join: fn(Vec<Expr>) -> ExprKind, span: &Span) -> Self {
        operands.retain(|operand| operand.as_constant() != Some(neutral));
        if let Some(deciding) = operands.iter().position(|operand| operand.as_constant().is_some()) {
            operands.truncate(deciding + 1);
        }
        match operands.len() {
            0 => Expr::constant(neutral, span),
            1 => operands.remove(0),
            _ => Expr::new(join(operands), span),
        }
    }

    /// `operands` joined by an associative operator, as a tree of the least depth.
    pub fn joined(operator: Binary, mut operands: Vec<Expr>, neutral: i64, span: &Span) -> Self {
        if operands.len() < 2 {
            return operands.pop().unwrap_or_else(|| Expr::constant(neutral, span));
        }
        let later = operands.split_off(operands.len() / 2);
        let [left, right] = [operands, later].map(|half| Expr::joined(operator, half, neutral, span));
        Expr::binary(operator, left, right, span)
    }

    pub fn conditional(condition: Expr, then: Expr, otherwise: Expr, span: &Span) -> Self {
        match condition.as_constant() {
            Some(0) => otherwise,
            Some(_) => then,
            None => Expr::new(ExprKind::Conditional([condition, then, otherwise].into()), span),
        }
    }

    pub fn lookup(table: Arc<[i64]>, index: Expr) -> Self {
        let span = index.span.clone();
        match index.as_constant() {
            Some(index) => Expr::constant(table[index as usize], &span),
            None => Expr::new(ExprKind::Lookup(table, index.into()), &span),
        }
    }

    /// The expression that runs `statements` and then evaluates this one.
    pub fn after(self, statements: Vec<Stmt>) -> Self {
        if statements.is_empty() {
            return self;
        }
        let span = self.span.clone();
        Expr::new(ExprKind::Block(statements, self.into()), &span)
    }

    /// The operands of `&&`, however they are bracketed; otherwise the expression itself.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::All(operands) => operands.iter().flat_map(Expr::conjuncts).collect(),
            ExprKind::Constant(1) => Vec::new(),
            _ => vec![self],
        }
    }
}

impl Stmt {
    pub fn set(cell: CellId, value: Expr, span: &Span) -> Self {
        Stmt::assign(Place::of(cell), value, span)
    }

    pub fn assign(target: Place, value: Expr, span: &Span) -> Self {
        Stmt::Expr(Expr::new(ExprKind::Assign(target, value.into()), span))
    }
}
