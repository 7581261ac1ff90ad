//! The `if`s and `?:`s as they are written. Inlining and unrolling copy each of them many times, and this table leads
//! from every copy back to the one in the text.

use index_vec::IndexVec;

use super::ast::{self, ExprKind};
use super::operators::Unary;
use super::program::DecisionId;
use crate::base::Map;
use crate::base::ids::index_type;
use crate::base::source::{Span, SpanKey};

index_type!(
    /// One `if` or `?:` in the text.
    ForkId
);

/// One of the two ways to go at a fork.
pub type Arm = (ForkId, bool);

#[derive(Clone, Debug)]
pub struct Fork {
    /// That of the condition.
    pub span: Span,
    /// The function that it stands in, if any.
    pub function: Option<String>,
    /// The arm that it stands in, if any.
    pub within: Option<Arm>,
    /// The condition of each arm, as text: first for false, and then for true.
    pub conditions: [String; 2],
    /// Whether its second arm is just another fork, as in `else if`.
    pub is_chained: bool,
    /// For each arm, whether some copy takes it by a constant condition, and the code cannot show when.
    pub is_untraced: [bool; 2],
}

#[derive(Clone, Debug, Default)]
pub struct Forks {
    pub all: IndexVec<ForkId, Fork>,
    /// The `if`s by the spans of their conditions.
    ifs: Map<SpanKey, ForkId>,
    /// The `?:`s by their whole spans, which the checked code keeps.
    conditionals: Map<SpanKey, ForkId>,
    decisions: Map<DecisionId, ForkId>,
    /// The function whose declaration is being checked.
    pub(super) function: Option<String>,
    /// The forks around the code that is being checked, the innermost last.
    pub(super) open: Vec<Open>,
    /// The arms that constant conditions have chosen in the statement that is being checked. `None` outside one.
    pub(super) folded: Option<Vec<Arm>>,
}

#[derive(Clone, Debug)]
pub(super) enum Open {
    If(Arm),
    /// The two operands of a `?:` are checked together. This is the span of the second.
    Conditional(ForkId, Span),
}

impl Forks {
    pub fn of_decision(&self, decision: DecisionId) -> Option<ForkId> {
        self.decisions.get(&decision).copied()
    }

    /// `None` for a conditional that the checker has made up.
    pub fn of_conditional(&self, span: &Span) -> Option<ForkId> {
        self.conditionals.get(&span.key()).copied()
    }

    pub(super) fn add_if(&mut self, condition: &ast::Expr, otherwise: &ast::Stmt) -> ForkId {
        let key = condition.span.key();
        let known = self.ifs.get(&key).copied();
        let fork = known.unwrap_or_else(|| self.add(condition, matches!(otherwise, ast::Stmt::If { .. })));
        self.ifs.insert(key, fork);
        fork
    }

    pub(super) fn add_conditional(&mut self, condition: &ast::Expr, otherwise: &ast::Expr, span: &Span) -> ForkId {
        let is_chained = matches!(otherwise.kind, ExprKind::Conditional { .. });
        let fork = self.of_conditional(span).unwrap_or_else(|| self.add(condition, is_chained));
        self.conditionals.insert(span.key(), fork);
        fork
    }

    pub fn add_copy(&mut self, fork: ForkId, decision: DecisionId) {
        self.decisions.insert(decision, fork);
    }

    pub(super) fn note_folded(&mut self, arm @ (fork, value): Arm) {
        match &mut self.folded {
            Some(folded) => folded.push(arm),
            None => self.all[fork].is_untraced[usize::from(value)] = true,
        }
    }

    /// A function's forks are first met where it is declared, so what is open now is around this one in the text.
    fn add(&mut self, condition: &ast::Expr, is_chained: bool) -> ForkId {
        let within = self.open.last().map(|open| match open {
            Open::If(arm) => *arm,
            Open::Conditional(fork, otherwise) => (*fork, !otherwise.contains(&condition.span)),
        });
        self.all.push(Fork {
            span: condition.span.clone(),
            function: self.function.clone(),
            within,
            conditions: [false, true].map(|value| text(condition, value)),
            is_chained,
            is_untraced: [false; 2],
        })
    }
}

/// Says that `condition` has `value`, in a form that can be an operand of `&&`.
fn text(condition: &ast::Expr, value: bool) -> String {
    let written = condition.span.in_one_line();
    match &condition.kind {
        ExprKind::Unary(Unary::Not, inner) if !value => text(inner, true),
        ExprKind::Any(_) | ExprKind::Conditional { .. } if value => format!("({written})"),
        _ if value => written,
        // The parts of a comparison that a reader made up all have the span of the whole.
        ExprKind::Binary(operator, left, right) if left.span.text() != condition.span.text() => match operator
            .opposite()
        {
            Some(opposite) => format!("{} {} {}", left.span.in_one_line(), opposite.symbol(), right.span.in_one_line()),
            None => format!("!({written})"),
        },
        _ if written.contains(' ') => format!("!({written})"),
        _ => format!("!{written}"),
    }
}
