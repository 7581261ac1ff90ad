//! Splits a condition into the ways in which it can be true or false, and puts each into words.

use crate::base::limits;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::operators::Unary;

/// What becomes of `p || q`, once negations are pushed inwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Split {
    /// It stays whole.
    Paths,
    /// p; q.
    Conditions,
    /// p alone; q alone.
    Mcdc,
    /// p alone; q alone; both.
    Multiple,
}

/// Part of a case.
#[derive(Clone, Default)]
pub struct Piece {
    /// Positions in the decision's operands, and whether each must hold.
    pub operands: Vec<(usize, bool)>,
    conjuncts: Vec<String>,
}

impl Piece {
    /// That `expr` has `value`, in whatever way.
    pub fn whole(expr: &Expr, value: bool) -> Piece {
        Piece { operands: Vec::new(), conjuncts: vec![format(expr, value)] }
    }

    pub fn text(&self) -> String {
        self.conjuncts.join(" && ")
    }

    fn and(&self, other: &Piece) -> Piece {
        Piece {
            operands: [&self.operands[..], &other.operands].concat(),
            conjuncts: [&self.conjuncts[..], &other.conjuncts].concat(),
        }
    }
}

/// `first` with one piece from each of `choices`, in every way; `None` past the limit.
fn combinations<'a>(first: Piece, choices: impl IntoIterator<Item = &'a Vec<Piece>>) -> Option<Vec<Piece>> {
    let mut combined = vec![first];
    for choice in choices {
        if combined.len() * choice.len() > limits::PATHS {
            return None;
        }
        combined = combined.iter().flat_map(|so_far| choice.iter().map(|next| so_far.and(next))).collect();
    }
    Some(combined)
}

pub struct Splitter<'a> {
    pub split: Split,
    /// The decision's operands, to which each part that a case asks about is added.
    pub operands: &'a mut Vec<(Expr, bool)>,
}

impl Splitter<'_> {
    fn add_operand(&mut self, expr: &Expr, value: bool) -> usize {
        self.operands.push((expr.clone(), value));
        self.operands.len() - 1
    }

    /// The ways in which `expr` can have `value`; `None` if they are too many.
    pub fn pieces(&mut self, expr: &Expr, value: bool) -> Option<Vec<Piece>> {
        let (operands, needs_all) = match &expr.kind {
            ExprKind::Unary(Unary::Not, inner) => return self.pieces(inner, !value),
            ExprKind::All(operands) => (flattened(operands, &expr.kind), value),
            ExprKind::Any(operands) => (flattened(operands, &expr.kind), !value),
            _ => {
                let operands = vec![(self.add_operand(expr, value), true)];
                return Some(vec![Piece { operands, ..Piece::whole(expr, value) }]);
            }
        };
        let ways: Vec<Vec<Piece>> =
            operands.iter().map(|operand| self.pieces(operand, value)).collect::<Option<_>>()?;
        if needs_all {
            return combinations(Piece::default(), &ways);
        }
        let positions: Vec<usize> = operands.iter().map(|operand| self.add_operand(operand, value)).collect();
        self.alternatives(&positions, &ways)
    }

    /// The cases of an `||`, given each operand's position in the decision and the ways in which it can hold.
    fn alternatives(&self, positions: &[usize], ways: &[Vec<Piece>]) -> Option<Vec<Piece>> {
        let mut pieces = Vec::new();
        for holding in subsets(ways.len(), self.split)? {
            let mut others_fail = Piece::default();
            if self.split != Split::Conditions {
                let others = (0..ways.len()).filter(|operand| !holding.contains(operand));
                others_fail.operands = others.map(|operand| (positions[operand], false)).collect();
            }
            let is_exclusive = !others_fail.operands.is_empty();

            for mut piece in combinations(others_fail, holding.iter().map(|&operand| &ways[operand]))? {
                if is_exclusive {
                    piece.conjuncts = vec![format!("only ({})", piece.text())];
                }
                pieces.push(piece);
            }
            if pieces.len() > limits::PATHS {
                return None;
            }
        }
        Some(pieces)
    }
}

/// `a || (b || c)` has three operands.
fn flattened<'a>(operands: &'a [Expr], kind: &ExprKind) -> Vec<&'a Expr> {
    let of_one = |operand: &'a Expr| match (&operand.kind, kind) {
        (ExprKind::All(inner), ExprKind::All(_)) | (ExprKind::Any(inner), ExprKind::Any(_)) => flattened(inner, kind),
        _ => vec![operand],
    };
    operands.iter().flat_map(of_one).collect()
}

/// Which of `count` operands of an `||` hold, in each of its cases.
fn subsets(count: usize, split: Split) -> Option<Vec<Vec<usize>>> {
    if split != Split::Multiple {
        return Some((0..count).map(|position| vec![position]).collect());
    }
    let members = |mask: usize| (0..count).filter(|position| mask >> position & 1 == 1).collect();
    (count <= limits::PATHS.ilog2() as usize).then(|| (1..1 << count).map(members).collect())
}

/// That `expr` has `value`, in the model's own words.
fn format(expr: &Expr, value: bool) -> String {
    let text = expr.span.in_one_line();
    match &expr.kind {
        ExprKind::Constant(_) => String::new(),
        ExprKind::Unary(Unary::Not, inner) => format(inner, !value),
        ExprKind::Any(_) if value => format!("({text})"),
        _ if value => text,
        // The parts of a comparison that the checker made up all have the span of the whole.
        ExprKind::Binary(operator, left, right) if left.span.text() != expr.span.text() && operator.is_comparison() => {
            let symbol = operator.opposite().unwrap_or(*operator).symbol();
            format!("{} {symbol} {}", left.span.in_one_line(), right.span.in_one_line())
        }
        _ if text.contains(' ') => format!("!({text})"),
        _ => format!("!{text}"),
    }
}
