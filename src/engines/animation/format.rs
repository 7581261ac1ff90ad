//! Formats terms for people. The unknown `data#2` is the argument `data` of the second step.

use crate::model::Model;
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::{Interval, Type};
use crate::semantics::symbolic::{FALSE, Meaning, Node, Term, Terms};

/// Deeper subterms are elided. Terms share their subterms, so the full text can be exponentially long.
const MAX_DEPTH: usize = 7;

pub struct TermFormatter<'a> {
    pub terms: &'a Terms,
    pub model: &'a Model,
}

impl TermFormatter<'_> {
    /// Constants are formatted as values of `ty`.
    pub fn format(&self, term: Term, ty: &Type) -> String {
        self.within(term, ty, 0)
    }

    fn type_of(&self, term: Term) -> Option<&Type> {
        if let Node::Unknown(Meaning::Cell(cell), _) = self.terms.node(term) {
            Some(&self.model.cells()[cell].ty)
        } else {
            None
        }
    }

    fn within(&self, term: Term, ty: &Type, depth: usize) -> String {
        let notation = &self.model.program().notation;
        let inner = |term: Term, ty: &Type| self.within(term, ty, depth + 1);
        let infix = |symbol: &str, left: Term, right: Term| {
            let ty = self.type_of(left).or(self.type_of(right)).unwrap_or(&Type::INT);
            format!("{} {} {}", inner(left, ty), notation.word(symbol), inner(right, ty))
        };
        let is_condition = Interval::BOOL.includes(self.terms.bounds(term));
        let text = match self.terms.node(term) {
            Node::Constant(value) => return notation.scalar(ty, value),
            Node::Unknown(Meaning::Cell(cell), epoch) => return format!("{}#{epoch}", self.model.cells()[cell].name),
            Node::Unknown(..) => return "?".to_owned(),
            _ if depth > MAX_DEPTH => return "…".to_owned(),
            Node::Narrowed(value, _) => return self.within(value, ty, depth),
            Node::Unary(Unary::Not, negated) => match self.terms.node(negated) {
                Node::Binary(operator, left, right) if operator.is_comparison() => {
                    infix(operator.opposite().unwrap_or(operator).symbol(), left, right)
                }
                _ if !Interval::BOOL.includes(self.terms.bounds(negated)) => infix("==", negated, FALSE),
                _ => return format!("{}{}", notation.word("!"), inner(negated, &Type::Bool)),
            },
            Node::Unary(Unary::Negate, operand) => return format!("-{}", inner(operand, ty)),
            Node::Unary(Unary::Complement, operand) => return format!("~{}", inner(operand, ty)),
            Node::Unary(Unary::Singleton, member) => return format!("{{{}}}", self.within(member, &Type::INT, 0)),
            Node::Unary(Unary::Abs, operand) => return format!("abs({})", inner(operand, ty)),
            Node::Unary(Unary::Card, set) => return format!("card({})", inner(set, ty)),
            Node::Binary(Binary::BitAnd, left, _) if is_condition => {
                let conjuncts = self.terms.conjuncts(term);
                if conjuncts == [term] {
                    format!("{} is odd", inner(left, ty))
                } else {
                    let parts = Vec::from_iter(conjuncts.into_iter().map(|part| inner(part, ty)));
                    parts.join(&format!(" {} ", notation.word("&&")))
                }
            }
            Node::Binary(Binary::BitOr, left, right) if is_condition => infix("||", left, right),
            Node::Binary(operator, left, right) => infix(operator.symbol(), left, right),
            Node::Choice(condition, then, otherwise) => {
                (notation.conditional)([inner(condition, &Type::Bool), inner(then, ty), inner(otherwise, ty)])
            }
        };
        if depth == 0 { text } else { format!("({text})") }
    }
}
