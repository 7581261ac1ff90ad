//! Formats terms for people. The unknown `data#2` is the argument `data` of the second step.

use crate::model::Model;
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::{Interval, Type};
use crate::semantics::symbolic::{Meaning, Node, Term, Terms};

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

    /// A term does not tell a condition from a number or a literal that is 0 or 1, so `ty` must.
    fn within(&self, term: Term, ty: &Type, depth: usize) -> String {
        let text = match (self.is_logical(term), ty) {
            _ if depth > MAX_DEPTH => return self.operation(term, ty, depth),
            (Some(false), Type::Bool) => self.truth_of_number(term, true, depth),
            (Some(true), Type::Int(_) | Type::Enum(_)) => {
                let condition = self.operation(term, &Type::Bool, depth + 1);
                (self.model.program().notation.conditional)([condition, ty.format(1), ty.format(0)])
            }
            _ => return self.operation(term, ty, depth),
        };
        if depth == 0 { text } else { format!("({text})") }
    }

    /// Whether `term` is written as a condition. `None` if it can be written as either.
    fn is_logical(&self, term: Term) -> Option<bool> {
        match self.terms.node(term) {
            Node::Constant(_) | Node::Choice(..) | Node::Narrowed(..) => None,
            Node::Unknown(..) => self.type_of(term).map(|ty| *ty == Type::Bool),
            Node::Binary(Binary::BitAnd | Binary::BitOr, ..) => Some(Interval::BOOL.includes(self.terms.bounds(term))),
            Node::Binary(operator, ..) => Some(operator.is_comparison()),
            Node::Unary(operator, _) => Some(operator == Unary::Not),
        }
    }

    /// The condition that `number` is not 0 or, for the `truth` false, that it is.
    fn truth_of_number(&self, number: Term, truth: bool, depth: usize) -> String {
        let (left, zero) = match self.terms.node(number) {
            Node::Binary(Binary::Add, left, right) => self.terms.as_constant(right).map(|added| (left, -added)),
            _ => None,
        }
        .unwrap_or((number, 0));
        let (ty, symbol) = (self.type_of(left).unwrap_or(&Type::INT), if truth { "!=" } else { "==" });
        format!(
            "{} {} {}",
            self.within(left, ty, depth + 1),
            self.model.program().notation.word(symbol),
            ty.format(zero)
        )
    }

    fn operation(&self, term: Term, ty: &Type, depth: usize) -> String {
        let notation = &self.model.program().notation;
        let inner = |term: Term, ty: &Type| self.within(term, ty, depth + 1);
        let infix = |symbol: &str, left: Term, right: Term| {
            let are_conditions = symbol == "||"
                || (symbol.ends_with('=') && [left, right].iter().all(|&own| self.is_logical(own) == Some(true)));
            let ty =
                self.type_of(left).or(self.type_of(right)).filter(|&ty| *ty != Type::Bool || symbol.ends_with('='));
            let ty = if are_conditions { &Type::Bool } else { ty.unwrap_or(&Type::INT) };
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
                _ if self.is_logical(negated) == Some(false) => self.truth_of_number(negated, false, depth),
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
                    format!("{} is odd", inner(left, &Type::INT))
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
