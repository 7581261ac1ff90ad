//! The ways through an edge: its decisions, the cases that a criterion splits each into, and sequences of those.

use super::{EdgeId, Model};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{OrderedMap, grouped, limits};
use crate::lang::analysis::{Accesses, Node};
use crate::lang::check::clocks::has_clocks;
use crate::lang::code::{Expr, ExprKind, Stmt};
use crate::lang::operators::Unary;
use crate::lang::program::{CellId, DecisionId};
use crate::lang::types::Type;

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

/// A guard, or an `if` that is in no `while` loop.
#[derive(Clone)]
pub struct Decision {
    pub edge: EdgeId,
    pub span: Span,
    /// Parts of the condition, each with the value that makes it hold. One that faults does not hold.
    pub operands: Vec<(Expr, bool)>,
    pub cases: Vec<Case>,
}

#[derive(Clone)]
pub struct Case {
    pub split: Split,
    pub outcome: bool,
    /// Positions in the decision's operands, and whether each must hold.
    pub operands: Vec<(usize, bool)>,
    pub text: String,
}

#[derive(Clone)]
pub struct Behaviour {
    pub edge: EdgeId,
    pub split: Split,
    /// The decisions that it meets, each with the position of its case.
    pub cases: Vec<(DecisionId, u32)>,
    pub text: String,
    /// The integer and set variables that its condition depends on.
    pub measured: Vec<CellId>,
}

/// A behaviour, taken when the measured variables have one sum and perhaps its arguments another.
#[derive(Clone)]
pub struct Extreme {
    pub edge: EdgeId,
    /// A position in `Behaviours::all`.
    pub behaviour: usize,
    pub sums: Vec<(Vec<CellId>, i64)>,
    pub text: String,
}

/// The sum of some integers and sizes of sets.
pub fn sum(model: &Model, cells: &[CellId], value: impl Fn(CellId) -> i64) -> i64 {
    let size = |&cell: &CellId| {
        if matches!(model.cells()[cell].ty, Type::Set(_)) { i64::from(value(cell).count_ones()) } else { value(cell) }
    };
    cells.iter().map(size).sum()
}

pub fn is_summed(ty: &Type) -> bool {
    matches!(ty, Type::Int(_) | Type::Set(_))
}

impl Extreme {
    pub fn is_met(&self, model: &Model, value: impl Fn(CellId) -> i64) -> bool {
        self.sums.iter().all(|(cells, wanted)| sum(model, cells, &value) == *wanted)
    }
}

/// Each list is in the order of the edges.
#[derive(Clone, Default)]
pub struct Behaviours {
    pub decisions: OrderedMap<DecisionId, Decision>,
    pub all: Vec<Behaviour>,
    pub extremes: Vec<Extreme>,
}

fn own<T>(list: &[T], edge: EdgeId, edge_of: fn(&T) -> EdgeId) -> impl Iterator<Item = (usize, &T)> {
    let first = list.partition_point(|entry| edge_of(entry) < edge);
    (first..).zip(&list[first..]).take_while(move |(_, entry)| edge_of(entry) == edge)
}

impl Behaviours {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.decisions.is_empty()
    }

    pub fn of_edge(&self, edge: EdgeId) -> impl Iterator<Item = (usize, &Behaviour)> {
        own(&self.all, edge, |way| way.edge)
    }

    pub fn extremes_of(&self, edge: EdgeId) -> impl Iterator<Item = (usize, &Extreme)> {
        own(&self.extremes, edge, |extreme| extreme.edge)
    }

    /// In the order in which they run.
    pub fn decisions_of(&self, edge: EdgeId) -> impl Iterator<Item = DecisionId> {
        let first = self.decisions.partition_point(|_, decision| decision.edge < edge);
        self.decisions[first..].iter().take_while(move |(_, decision)| decision.edge == edge).map(|(&id, _)| id)
    }

    /// Adds the edge's decisions, with their cases under each of `splits`.
    pub fn add_decisions(&mut self, model: &Model, id: EdgeId, splits: &[Split]) -> Result<()> {
        let edge = &model.edges[id];
        let guard = model.written_guard(edge);
        let mut conditions = vec![(edge.decision, &*guard, &[true][..])];
        edge.update.iter().for_each(|statement| find_ifs(Node::Stmt(statement), &mut conditions));
        for (number, condition, outcomes) in conditions {
            let mut decision =
                Decision { edge: id, span: condition.span.clone(), operands: Vec::new(), cases: Vec::new() };
            // Asking the operands of a condition that changes the state would change it twice.
            let changes_state = Accesses::of([Node::Expr(condition)], model.cells())
                .writes
                .iter()
                .any(|&cell| model.cells()[cell].is_in_state());
            for (&split, &outcome) in
                splits.iter().flat_map(|split| outcomes.iter().map(move |outcome| (split, outcome)))
            {
                let whole = || vec![Piece { operands: Vec::new(), texts: vec![spell(condition, outcome)] }];
                let pieces = if split == Split::Paths || changes_state || has_clocks(condition) {
                    Some(whole())
                } else {
                    decision.pieces(condition, outcome, split)
                };
                let pieces = pieces.ok_or_else(|| too_many_paths(model, id))?;
                decision.cases.extend(pieces.into_iter().map(|piece| Case {
                    split,
                    outcome,
                    operands: piece.operands,
                    text: piece.texts.join(" && "),
                }));
            }
            self.decisions.insert(number, decision);
        }
        Ok(())
    }
}

pub fn too_many_paths(model: &Model, edge: EdgeId) -> Error {
    let edge = &model.edges[edge];
    let error = Error::at(
        &edge.span,
        format!("the edge `{}` has too many paths: the limit is {}", edge.name, grouped(limits::PATHS)),
    );
    error.help("`if`s in a row, or in a `for`, multiply the paths; split the edge, or leave it out with `--exclude`")
}

/// A function that a condition calls is part of that condition, and a `while` loop is one statement.
fn find_ifs<'a>(node: Node<'a>, found: &mut Vec<(DecisionId, &'a Expr, &'static [bool])>) {
    match node {
        Node::Stmt(Stmt::While { .. }) => {}
        Node::Stmt(Stmt::If { decision, condition, then, otherwise }) => {
            found.push((*decision, condition, &[true, false]));
            then.iter().chain(otherwise).for_each(|statement| find_ifs(Node::Stmt(statement), found));
        }
        _ => node.children().into_iter().for_each(|child| find_ifs(child, found)),
    }
}

/// Part of a case.
#[derive(Clone, Default)]
struct Piece {
    operands: Vec<(usize, bool)>,
    texts: Vec<String>,
}

/// Each of `firsts` with each of `seconds`; `None` past the limit.
fn product(firsts: Vec<Piece>, seconds: &[Piece]) -> Option<Vec<Piece>> {
    let join = |first: &Piece, second: &Piece| Piece {
        operands: [&first.operands[..], &second.operands].concat(),
        texts: [&first.texts[..], &second.texts].concat(),
    };
    (firsts.len() * seconds.len() <= limits::PATHS)
        .then(|| firsts.iter().flat_map(|first| seconds.iter().map(|second| join(first, second))).collect())
}

impl Decision {
    fn operand(&mut self, expr: &Expr, value: bool) -> usize {
        self.operands.push((expr.clone(), value));
        self.operands.len() - 1
    }

    /// The ways in which `expr` can have `value`; `None` if they are too many.
    fn pieces(&mut self, expr: &Expr, value: bool, split: Split) -> Option<Vec<Piece>> {
        let (operands, needs_all) = match &expr.kind {
            ExprKind::Unary(Unary::Not, inner) => return self.pieces(inner, !value, split),
            ExprKind::All(operands) => (operands, value),
            ExprKind::Any(operands) => (operands, !value),
            _ => {
                return Some(vec![Piece {
                    operands: vec![(self.operand(expr, value), true)],
                    texts: vec![spell(expr, value)],
                }]);
            }
        };
        let mut holding: Vec<Vec<Piece>> = Vec::new();
        for operand in flattened(operands, &expr.kind) {
            holding.push(self.pieces(operand, value, split)?);
        }
        if needs_all {
            return holding.iter().try_fold(vec![Piece::default()], |so_far, next| product(so_far, next));
        }
        let failing: Vec<(usize, bool)> =
            flattened(operands, &expr.kind).into_iter().map(|operand| (self.operand(operand, value), false)).collect();
        let mut pieces = Vec::new();
        for chosen in subsets(holding.len(), split)? {
            let others = failing
                .iter()
                .enumerate()
                .filter(|(position, _)| split != Split::Conditions && !chosen.contains(position));
            let rest = Piece { operands: others.map(|(_, &operand)| operand).collect(), texts: Vec::new() };
            let is_exclusive = !rest.operands.is_empty();
            for mut piece in
                chosen.iter().try_fold(vec![rest], |so_far, &position| product(so_far, &holding[position]))?
            {
                if is_exclusive {
                    piece.texts = vec![format!("only ({})", piece.texts.join(" && "))];
                }
                pieces.push(piece);
            }
        }
        (pieces.len() <= limits::PATHS).then_some(pieces)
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
fn spell(expr: &Expr, value: bool) -> String {
    let text = expr.span.in_one_line();
    match &expr.kind {
        ExprKind::Constant(_) => String::new(),
        ExprKind::Unary(Unary::Not, inner) => spell(inner, !value),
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
