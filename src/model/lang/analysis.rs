//! Walking through checked code, and the cells that it may read and write.

use std::collections::BTreeSet;

use super::code::{Expr, ExprKind, Place, Stmt};
use super::program::{ActionId, CellId, Cells};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Expr(&'a Expr),
    Stmt(&'a Stmt),
}

impl<'a> Node<'a> {
    /// Calls `visit` on this node and then on everything within it.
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
                ExprKind::Unary(_, inner)
                | ExprKind::Lookup(_, inner)
                | ExprKind::Old(inner)
                | ExprKind::Attempt(inner) => {
                    vec![Node::Expr(inner)]
                }
                ExprKind::Binary(_, left, right) => vec![Node::Expr(left), Node::Expr(right)],
                ExprKind::All(list) | ExprKind::Any(list) | ExprKind::Query(_, list) => expressions(list).collect(),
                ExprKind::Conditional(parts) | ExprKind::Within(parts) | ExprKind::ClockBound(parts, _) => {
                    expressions(&parts[..]).collect()
                }
                ExprKind::Rate(parts) => expressions(&parts[..]).collect(),
                ExprKind::Reset(parts) => expressions(&parts[..]).collect(),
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
                Stmt::Return | Stmt::Emit(_) | Stmt::Relay(..) | Stmt::Tag(_) => Vec::new(),
            },
        }
    }
}

impl Expr {
    /// The first expression, this one or one within it, that satisfies `wanted`.
    pub fn find(&self, wanted: impl Fn(&Expr) -> bool) -> Option<&Expr> {
        Node::Expr(self).find_expr(wanted)
    }

    /// The expressions directly within this one, in the order in which they run. A block's statements are not among them.
    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        fn indices(place: &mut Place) -> impl Iterator<Item = &mut Expr> {
            place.subscripts.iter_mut().map(|subscript| &mut subscript.index)
        }
        match &mut self.kind {
            ExprKind::Constant(_) | ExprKind::Cell(_) => Vec::new(),
            ExprKind::Element(place) => indices(place).collect(),
            ExprKind::Unary(_, inner)
            | ExprKind::Lookup(_, inner)
            | ExprKind::Old(inner)
            | ExprKind::Attempt(inner)
            | ExprKind::Block(_, inner) => {
                vec![inner]
            }
            ExprKind::Binary(_, left, right) => vec![left, right],
            ExprKind::All(list) | ExprKind::Any(list) | ExprKind::Query(_, list) => list.iter_mut().collect(),
            ExprKind::Conditional(parts) | ExprKind::Within(parts) | ExprKind::ClockBound(parts, _) => {
                parts.iter_mut().collect()
            }
            ExprKind::Rate(parts) => parts.iter_mut().collect(),
            ExprKind::Reset(parts) => parts.iter_mut().collect(),
            ExprKind::Assign(place, value) => indices(place).chain([&mut **value]).collect(),
        }
    }

    /// Whether evaluating it twice is the same as evaluating it once.
    pub fn is_pure(&self) -> bool {
        self.find(|expr| matches!(expr.kind, ExprKind::Assign(..) | ExprKind::Block(..) | ExprKind::Reset(_))).is_none()
    }
}

/// Calls `change` on each expression in `statements`, the inner ones first.
pub fn rewrite_all(statements: &mut [Stmt], change: &mut impl FnMut(&mut Expr)) {
    for statement in statements {
        match statement {
            Stmt::Expr(expr) => rewrite(expr, change),
            Stmt::If { condition, then, otherwise, .. } => {
                rewrite(condition, change);
                rewrite_all(then, change);
                rewrite_all(otherwise, change);
            }
            Stmt::While { condition, body } => {
                rewrite(condition, change);
                rewrite_all(body, change);
            }
            Stmt::Return | Stmt::Emit(_) | Stmt::Relay(..) | Stmt::Tag(_) => {}
        }
    }
}

/// Calls `change` on each expression within `expr`, and then on `expr` itself.
pub fn rewrite(expr: &mut Expr, change: &mut impl FnMut(&mut Expr)) {
    if let ExprKind::Block(body, _) = &mut expr.kind {
        rewrite_all(body, change);
    }
    for operand in expr.operands_mut() {
        rewrite(operand, change);
    }
    change(expr);
}

/// Replaces each `Emit` within `statements` for whose output `replacement` gives a statement.
pub fn replace_emits(statements: &mut [Stmt], replacement: &impl Fn(ActionId) -> Option<Stmt>) {
    fn outside_blocks(statements: &mut [Stmt], replacement: &impl Fn(ActionId) -> Option<Stmt>) {
        for statement in statements {
            match statement {
                &mut Stmt::Emit(output) => *statement = replacement(output).unwrap_or(Stmt::Emit(output)),
                Stmt::If { then, otherwise, .. } => {
                    outside_blocks(then, replacement);
                    outside_blocks(otherwise, replacement);
                }
                Stmt::While { body, .. } => outside_blocks(body, replacement),
                _ => {}
            }
        }
    }
    rewrite_all(statements, &mut |expr| {
        if let ExprKind::Block(body, _) = &mut expr.kind {
            outside_blocks(body, replacement);
        }
    });
    outside_blocks(statements, replacement);
}

/// The cells that some code may read and write.
#[derive(Clone, Debug, Default)]
pub struct Accesses {
    pub reads: BTreeSet<CellId>,
    pub writes: BTreeSet<CellId>,
}

impl Accesses {
    pub fn of<'a>(nodes: impl IntoIterator<Item = Node<'a>>, cells: &Cells) -> Self {
        let mut accesses = Accesses::default();
        for node in nodes {
            node.walk(&mut |inner| accesses.note(inner, cells));
        }
        accesses
    }

    fn note(&mut self, node: Node, cells: &Cells) {
        let Node::Expr(expr) = node else { return };
        match &expr.kind {
            ExprKind::Cell(cell) => self.reads.extend([*cell]),
            ExprKind::Element(place) => self.reads.extend(place.candidates(cells)),
            ExprKind::Assign(place, _) => self.writes.extend(place.candidates(cells)),
            _ => {}
        }
    }
}

/// Whether there is a `return` anywhere within `statement`.
pub fn may_return(statement: &Stmt) -> bool {
    Node::Stmt(statement).find_map(&|node| matches!(node, Node::Stmt(Stmt::Return)).then_some(())).is_some()
}
