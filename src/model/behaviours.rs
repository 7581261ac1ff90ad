//! The paths through an edge: its decisions, the cases that a criterion splits each into, and sequences of cases.

use std::sync::Arc;

use super::moments::Moment;
pub use super::splitting::{Conjunction, Split, Splitter};
use super::{EdgeId, Model};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{OrderedMap, grouped, limits};
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::program::{CellId, DecisionId};
use crate::model::lang::types::{Origin, Type};

/// A guard, or an `if` that is in no `while` loop. In a program of equations, also a truth value that one works out.
#[derive(Clone)]
pub struct Decision {
    pub edge: EdgeId,
    /// The position in the edge's update of the statement that it is in. A guard has none.
    statement: Option<usize>,
    pub span: Span,
    /// Parts of the condition, each with the value at which it counts as holding. A part that faults does not hold.
    pub operands: Vec<(Expr, bool)>,
    pub cases: Vec<Case>,
}

/// One way in which a decision can have an outcome.
#[derive(Clone)]
pub struct Case {
    pub split: Split,
    pub outcome: bool,
    /// Positions in the decision's operands, and whether each must hold.
    pub operands: Vec<(usize, bool)>,
    pub text: String,
}

/// One path through an edge, or through one of its equations.
#[derive(Clone)]
pub struct Behaviour {
    pub edge: EdgeId,
    pub split: Split,
    /// The decisions that it meets or misses. It says nothing of any others.
    pub decisions: Arc<[DecisionId]>,
    /// The decisions that it meets, each with the position of its case.
    pub cases: Vec<(DecisionId, u32)>,
    pub text: String,
    /// The integer and set variables that its condition depends on.
    pub measured: Vec<CellId>,
}

/// A boundary target: a behaviour, taken when its measured variables have a given sum, and perhaps its arguments too.
#[derive(Clone)]
pub struct Extreme {
    pub edge: EdgeId,
    /// A position in `Behaviours::all`.
    pub behaviour: usize,
    pub sums: Vec<(Vec<CellId>, i64)>,
    /// Whether the sums only bound an extreme that was not found. If no run has them, the extreme is still unknown.
    pub is_bound: bool,
    pub text: String,
}

/// The sum of some integers and sizes of sets, without those that are padding.
pub fn sum(model: &Model, cells: &[CellId], value: impl Fn(CellId) -> i64) -> i64 {
    let used = cells.iter().filter(|&&cell| !model.program().is_padding(cell, &value));
    used.map(|&cell| match &model.cells()[cell].ty {
        Type::Set(_) => i64::from(value(cell).count_ones()),
        Type::Enum(list) => list.numbers()[value(cell) as usize],
        _ => value(cell),
    })
    .sum()
}

pub fn is_summed(ty: &Type) -> bool {
    matches!(ty, Type::Int(_) | Type::Set(_)) || matches!(ty, Type::Enum(list) if list.origin == Origin::Numbers)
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
    pub moments: Vec<Moment>,
}

/// The entries of `edge`, with their positions, in a list that is in the order of the edges.
fn entries_of<T>(list: &[T], edge: EdgeId, edge_of: fn(&T) -> EdgeId) -> impl Iterator<Item = (usize, &T)> {
    let first = list.partition_point(|entry| edge_of(entry) < edge);
    (first..).zip(&list[first..]).take_while(move |(_, entry)| edge_of(entry) == edge)
}

impl Behaviours {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.decisions.is_empty()
    }

    pub fn of_edge(&self, edge: EdgeId) -> impl Iterator<Item = (usize, &Behaviour)> {
        entries_of(&self.all, edge, |behaviour| behaviour.edge)
    }

    pub fn extremes_of(&self, edge: EdgeId) -> impl Iterator<Item = (usize, &Extreme)> {
        entries_of(&self.extremes, edge, |extreme| extreme.edge)
    }

    pub fn moments_of(&self, edge: EdgeId) -> impl Iterator<Item = &Moment> {
        entries_of(&self.moments, edge, |moment| moment.edge).map(|(_, moment)| moment)
    }

    /// The edge's decisions, in the order in which they run.
    pub fn decisions_of(&self, edge: EdgeId) -> impl Iterator<Item = DecisionId> {
        let first = self.decisions.partition_point(|_, decision| decision.edge < edge);
        self.decisions[first..].iter().take_while(move |(_, decision)| decision.edge == edge).map(|(&id, _)| id)
    }

    /// The lists of decisions that the edge's paths under `split` lead through. That is one list of all, except where
    /// equations are split into conditions: their cases would multiply past any use, so each has paths of its own.
    pub fn courses(&self, model: &Model, edge: EdgeId, split: Split) -> Vec<Arc<[DecisionId]>> {
        let has_a_case = |id: &DecisionId| self.decisions[id].cases.iter().any(|case| case.split == split);
        let all = Vec::from_iter(self.decisions_of(edge).filter(has_a_case));
        if split == Split::Paths || !is_equational(model, edge) || all.len() == 1 {
            return vec![all.into()];
        }
        let statement = |id: &DecisionId| self.decisions[id].statement;
        all[1..].chunk_by(|one, other| statement(one) == statement(other)).map(Arc::from).collect()
    }

    /// Adds the edge's decisions, with their cases under each of `splits`.
    pub fn add_decisions(&mut self, model: &Model, id: EdgeId, splits: &[Split]) -> Result<()> {
        let edge = &model.edges[id];
        let (number, expr) = (edge.decision, edge.written_guard());
        let mut conditions =
            vec![Condition { number, expr, statement: None, outcomes: &[true], is_else: edge.is_else }];
        for (position, statement) in edge.update.iter().enumerate() {
            find_ifs(Node::Stmt(statement), position, &mut conditions);
        }

        let of_values = Vec::from_iter(splits.iter().copied().filter(|&split| split != Split::Paths));
        for mut condition in conditions {
            let mut splits = splits;
            // A truth value that an equation assigns has conditions, but it chooses no path.
            if let (ExprKind::Assign(_, value), true) = (&condition.expr.kind, is_equational(model, id)) {
                (condition.expr, splits) = (value, &of_values);
            }
            let decision = condition.decision(model, id, splits).ok_or_else(|| too_many_paths(model, id))?;
            self.decisions.extend((!splits.is_empty()).then_some((condition.number, decision)));
        }
        Ok(())
    }
}

fn is_equational(model: &Model, edge: EdgeId) -> bool {
    model.syntax[model.edges[edge].process].template.is_equational
}

pub fn too_many_paths(model: &Model, edge: EdgeId) -> Error {
    let edge = &model.edges[edge];
    let message = format!("the edge `{}` has too many paths: the limit is {}", edge.name, grouped(limits::PATHS));
    Error::at(&edge.span, message)
        .help("`if`s in a row, or in a `for`, multiply the paths; split the edge, or leave it out with `--exclude`")
}

/// A decision as it stands in the code.
struct Condition<'a> {
    number: DecisionId,
    expr: &'a Expr,
    statement: Option<usize>,
    /// The outcomes that a step can have. A guard has only one, as a false guard makes no step.
    outcomes: &'static [bool],
    /// Whether it is the guard of an `else` edge, whose cases are the ways in which the other edges are disabled.
    is_else: bool,
}

impl Condition<'_> {
    /// Splits the condition into cases, unless they are too many.
    fn decision(&self, model: &Model, edge: EdgeId, splits: &[Split]) -> Option<Decision> {
        // Evaluating the operands of a condition that changes the state would change it twice.
        let writes = Accesses::of([Node::Expr(self.expr)], model.cells()).writes;
        let changes_state = writes.iter().any(|&cell| model.cells()[cell].is_in_state());
        // A step does not record how its clock bounds held, so only the rest of a guard can be split.
        let on_data = has_clocks(self.expr).then(|| {
            let untimed = self.expr.conjuncts().into_iter().filter(|conjunct| !has_clocks(conjunct));
            Expr::all(untimed.cloned().collect(), &self.expr.span)
        });

        // The guard of equations has their assertions, which are not the system's conditions.
        let is_whole = changes_state || (self.statement.is_none() && is_equational(model, edge));

        let mut decision = Decision {
            edge,
            statement: self.statement,
            span: self.expr.span.clone(),
            operands: Vec::new(),
            cases: Vec::new(),
        };
        for &split in splits {
            for &outcome in self.outcomes {
                let mut conjunctions = Vec::new();
                if !is_whole && split != Split::Paths {
                    let mut splitter = Splitter { split, operands: &mut decision.operands };
                    let expr = on_data.as_ref().unwrap_or(self.expr);
                    conjunctions =
                        if self.is_else { splitter.refusals(expr)? } else { splitter.conjunctions(expr, outcome)? };
                }
                if self.is_else && conjunctions.is_empty() {
                    conjunctions = vec![Conjunction::refusal()];
                } else if conjunctions.is_empty() || (on_data.is_some() && !self.is_else && conjunctions.len() == 1) {
                    conjunctions = vec![Conjunction::whole(self.expr, outcome)];
                }
                for conjunction in conjunctions {
                    decision.cases.push(Case {
                        split,
                        outcome,
                        text: (model.program().notation.conditions)(&conjunction.text()),
                        operands: conjunction.operands,
                    });
                }
            }
        }
        Some(decision)
    }
}

/// Adds the `if`s that are decisions. Those within a condition's function calls, an attempt or a `while` loop are not,
/// and neither is the empty one that is left of a constant condition.
fn find_ifs<'a>(node: Node<'a>, statement: usize, found: &mut Vec<Condition<'a>>) {
    let inner = match node {
        Node::Stmt(Stmt::While { .. }) | Node::Expr(Expr { kind: ExprKind::Attempt(_), .. }) => return,
        Node::Stmt(Stmt::If { condition, then, otherwise, .. })
            if condition.as_constant().is_some() && then.is_empty() && otherwise.is_empty() =>
        {
            return;
        }
        Node::Stmt(Stmt::If { decision, condition, then, otherwise }) => {
            let (number, statement) = (*decision, Some(statement));
            found.push(Condition { number, expr: condition, statement, outcomes: &[true, false], is_else: false });
            then.iter().chain(otherwise).map(Node::Stmt).collect()
        }
        _ => node.children(),
    };
    for node in inner {
        find_ifs(node, statement, found);
    }
}
