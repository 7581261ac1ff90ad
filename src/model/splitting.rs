//! Splits a condition into the cases that a criterion on conditions asks for, and words them.

use crate::base::limits;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::operators::Unary;

/// How a criterion splits `p || q` into cases, once negations are pushed inwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Split {
    /// One case.
    Paths,
    /// Two cases: `p` holds, and `q` holds.
    Conditions,
    /// Two cases: only `p` holds, and only `q` holds.
    Mcdc,
    /// Three cases: only `p` holds, only `q` holds, and both hold.
    Multiple,
}

/// A case, or a part of one, as a conjunction.
#[derive(Clone, Default)]
pub struct Conjunction {
    /// Positions in the decision's operands, and whether each must hold.
    pub operands: Vec<(usize, bool)>,
    conjuncts: Vec<String>,
}

impl Conjunction {
    /// The case that `expr` has `value`, without splitting it.
    pub fn whole(expr: &Expr, value: bool) -> Conjunction {
        Conjunction { operands: Vec::new(), conjuncts: vec![format(expr, value)] }
    }

    /// The one case of an `else` guard that is not split.
    pub fn refusal() -> Conjunction {
        Conjunction { operands: Vec::new(), conjuncts: vec!["else".to_owned()] }
    }

    pub fn text(&self) -> String {
        self.conjuncts.join(" && ")
    }

    fn and(&self, other: &Conjunction) -> Conjunction {
        Conjunction {
            operands: [&self.operands[..], &other.operands].concat(),
            conjuncts: [&self.conjuncts[..], &other.conjuncts].concat(),
        }
    }
}

/// Joins `first` with one conjunction from each of `choices`, in every way. Gives `None` past the limit on paths.
fn combinations<'a>(
    first: Conjunction,
    choices: impl IntoIterator<Item = &'a Vec<Conjunction>>,
) -> Option<Vec<Conjunction>> {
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
    pub fn conjunctions(&mut self, expr: &Expr, value: bool) -> Option<Vec<Conjunction>> {
        let (operands, needs_all) = match &expr.kind {
            ExprKind::Unary(Unary::Not, inner) => return self.conjunctions(inner, !value),
            ExprKind::All(operands) => (flattened(operands, &expr.kind), value),
            ExprKind::Any(operands) => (flattened(operands, &expr.kind), !value),
            _ => {
                let operands = vec![(self.add_operand(expr, value), true)];
                return Some(vec![Conjunction { operands, ..Conjunction::whole(expr, value) }]);
            }
        };
        let operand_cases: Vec<Vec<Conjunction>> =
            operands.iter().map(|operand| self.conjunctions(operand, value)).collect::<Option<_>>()?;
        if needs_all {
            return combinations(Conjunction::default(), &operand_cases);
        }
        let positions: Vec<usize> = operands.iter().map(|operand| self.add_operand(operand, value)).collect();
        self.alternatives(&positions, &operand_cases)
    }

    /// The cases of an `else` guard: for each rival that can be disabled in several ways, each of them. The rivals are
    /// not combined, as they often share a condition, which could then never be the only one to fail.
    pub fn refusals(&mut self, guard: &Expr) -> Option<Vec<Conjunction>> {
        let mut cases = Vec::new();
        for is_disabled in guard.conjuncts() {
            let ways = Some(self.conjunctions(is_disabled, true)?).filter(|ways| ways.len() > 1);
            for way in ways.into_iter().flatten() {
                let text = format!("{}: {}", is_disabled.span.in_one_line(), way.text());
                cases.push(Conjunction { conjuncts: vec![text], ..way });
            }
        }
        Some(cases)
    }

    /// The cases of an `||`, given each operand's position in the decision and the ways in which it can hold.
    fn alternatives(&self, positions: &[usize], operand_cases: &[Vec<Conjunction>]) -> Option<Vec<Conjunction>> {
        let mut conjunctions = Vec::new();
        for holding in subsets(operand_cases.len(), self.split)? {
            let mut others_fail = Conjunction::default();
            if self.split != Split::Conditions {
                let others = (0..operand_cases.len()).filter(|operand| !holding.contains(operand));
                others_fail.operands = others.map(|operand| (positions[operand], false)).collect();
            }
            let is_exclusive = !others_fail.operands.is_empty();

            for mut conjunction in combinations(others_fail, holding.iter().map(|&operand| &operand_cases[operand]))? {
                if is_exclusive {
                    conjunction.conjuncts = vec![format!("only ({})", conjunction.text())];
                }
                conjunctions.push(conjunction);
            }
            if conjunctions.len() > limits::PATHS {
                return None;
            }
        }
        Some(conjunctions)
    }
}

/// The operands of `&&` or `||`, however they are bracketed: `a || (b || c)` has three.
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

/// Says in the model's own text that `expr` has `value`.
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
