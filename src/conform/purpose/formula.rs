//! What a test case computes from the values that it has seen: a condition on an output, or the argument of an input.

use std::fmt;
use std::sync::Arc;

use crate::engines::animation::Animator;
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::Interval;
use crate::semantics::symbolic::{Node, Term};

/// A term shares its subterms and a formula does not, so one that is longer is not written out.
pub const MAX_OPERATIONS: usize = 200;

/// A variable of a test case. Users see the number 0 as `v1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(pub u32);

/// An integer. As a condition, it holds unless it is 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    Number(i64),
    Variable(Variable),
    Not(Arc<Formula>),
    And(Arc<[Formula; 2]>),
    Or(Arc<[Formula; 2]>),
    /// No operator on sets, and neither `Min` nor `Max`.
    Binary(Binary, Arc<[Formula; 2]>),
    /// A condition, the value if it holds, and the value if not.
    Choice(Arc<[Formula; 3]>),
}

impl Formula {
    pub fn binary(operator: Binary, left: Formula, right: Formula) -> Formula {
        Formula::Binary(operator, [left, right].into())
    }

    /// `None` if `term` is too long, or has an unknown that is no variable or an operation on sets.
    pub fn of(animator: &Animator, term: Term) -> Option<Formula> {
        Writer { animator, room: MAX_OPERATIONS }.formula(term)
    }

    /// The conjunction, if there is anything in it. Bounds on one variable stand together, the lower one first.
    pub fn all(mut conjuncts: Vec<Formula>) -> Option<Formula> {
        let is_lower = |own: &Formula| matches!(own, Formula::Binary(Binary::Greater | Binary::GreaterOrEqual, _));
        conjuncts.sort_by_cached_key(|own| (own.variables(), !is_lower(own)));
        conjuncts.into_iter().reduce(|left, right| Formula::And([left, right].into()))
    }

    /// `None` for the operators on sets.
    pub fn unary(operator: Unary, operand: Formula) -> Option<Formula> {
        let from = |number| Formula::binary(Binary::Subtract, Formula::Number(number), operand.clone());
        Some(match (operator, &operand) {
            (Unary::Negate, Formula::Number(number)) => Formula::Number(number.wrapping_neg()),
            (Unary::Negate, _) => from(0),
            (Unary::Complement, _) => from(-1),
            (Unary::Abs, _) => {
                let is_negative = Formula::binary(Binary::Less, operand.clone(), Formula::Number(0));
                Formula::Choice([is_negative, from(0), operand].into())
            }
            (Unary::Not, Formula::Binary(operator, operands)) if operator.is_comparison() => {
                Formula::Binary(operator.opposite()?, operands.clone())
            }
            (Unary::Not, _) => Formula::Not(operand.into()),
            (Unary::Card | Unary::Singleton, _) => return None,
        })
    }

    pub fn operands(&self) -> &[Formula] {
        match self {
            Formula::Number(_) | Formula::Variable(_) => &[],
            Formula::Not(operand) => std::slice::from_ref(operand),
            Formula::And(operands) | Formula::Or(operands) | Formula::Binary(_, operands) => &operands[..],
            Formula::Choice(operands) => &operands[..],
        }
    }

    pub fn variables(&self) -> Vec<Variable> {
        match self {
            Formula::Variable(variable) => vec![*variable],
            _ => self.operands().iter().flat_map(Formula::variables).collect(),
        }
    }

    /// With the formula that `meaning` gives in place of each variable.
    pub fn with(&self, meaning: &dyn Fn(Variable) -> Formula) -> Formula {
        let operand = |position: usize| self.operands()[position].with(meaning);
        match self {
            Formula::Number(_) => self.clone(),
            Formula::Variable(variable) => meaning(*variable),
            Formula::Not(_) => Formula::Not(operand(0).into()),
            Formula::And(_) => Formula::And([0, 1].map(operand).into()),
            Formula::Or(_) => Formula::Or([0, 1].map(operand).into()),
            Formula::Binary(operator, _) => Formula::Binary(*operator, [0, 1].map(operand).into()),
            Formula::Choice(_) => Formula::Choice([0, 1, 2].map(operand).into()),
        }
    }

    /// Its term, with the term that `meaning` gives for each variable.
    pub fn term_with(&self, animator: &mut Animator, meaning: &dyn Fn(&mut Animator, Variable) -> Term) -> Term {
        let operands = Vec::from_iter(self.operands().iter().map(|operand| operand.term_with(animator, meaning)));
        let terms = &mut animator.terms;
        let mut holds = |position: usize| terms.compare(Binary::NotEqual, operands[position], 0);
        match self {
            Formula::Number(number) => terms.constant(*number),
            Formula::Variable(variable) => meaning(animator, *variable),
            Formula::Not(_) => terms.equals(operands[0], 0),
            Formula::And(_) | Formula::Or(_) => {
                let (left, right) = (holds(0), holds(1));
                if matches!(self, Formula::And(_)) { terms.and(left, right) } else { terms.or(left, right) }
            }
            Formula::Choice(_) => {
                let condition = holds(0);
                terms.choice(condition, operands[1], operands[2])
            }
            // As in a model, the operands have 32 bits, so that a product fits into 64.
            Formula::Binary(operator @ (Binary::Multiply | Binary::ShiftLeft), _) => {
                let [left, right] = [0, 1].map(|position| terms.narrowed(operands[position], Interval::INT));
                terms.binary(*operator, left, right)
            }
            Formula::Binary(operator, _) => terms.binary(*operator, operands[0], operands[1]),
        }
    }

    pub fn term(&self, animator: &mut Animator) -> Term {
        self.term_with(animator, &|animator, variable| animator.variable(variable.0))
    }

    pub fn value(&self, of_variable: &dyn Fn(Variable) -> i64) -> i64 {
        let operand = |position: usize| self.operands()[position].value(of_variable);
        match self {
            Formula::Number(number) => *number,
            Formula::Variable(variable) => of_variable(*variable),
            Formula::Not(_) => i64::from(operand(0) == 0),
            Formula::And(_) => i64::from(operand(0) != 0 && operand(1) != 0),
            Formula::Or(_) => i64::from(operand(0) != 0 || operand(1) != 0),
            Formula::Binary(operator, _) => operator.unchecked(operand(0), operand(1)),
            Formula::Choice(_) => operand(if operand(0) != 0 { 1 } else { 2 }),
        }
    }

    /// How tightly it binds, and how tightly each of its operands must to do without brackets.
    fn precedence(&self) -> (u8, [u8; 2]) {
        match self {
            Formula::Choice(_) => (0, [1, 1]),
            Formula::Or(_) => (1, [1, 1]),
            Formula::And(_) => (2, [2, 2]),
            Formula::Binary(operator, _) if operator.is_comparison() => (3, [4, 4]),
            Formula::Binary(Binary::Add | Binary::Subtract, _) => (4, [4, 5]),
            Formula::Binary(Binary::Multiply | Binary::Divide | Binary::Remainder, _) => (5, [5, 6]),
            Formula::Binary(..) => (3, [6, 6]),
            Formula::Number(_) | Formula::Variable(_) | Formula::Not(_) => (6, [6, 6]),
        }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "v{}", self.0 + 1)
    }
}

/// In the syntax of models.
impl fmt::Display for Formula {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let operand = |position: usize| match &self.operands()[position] {
            operand if operand.precedence().0 < self.precedence().1[position.min(1)] => format!("({operand})"),
            operand => operand.to_string(),
        };
        match self {
            Formula::Number(number) => write!(formatter, "{number}"),
            Formula::Variable(variable) => write!(formatter, "{variable}"),
            Formula::Not(_) => write!(formatter, "!{}", operand(0)),
            Formula::And(_) => write!(formatter, "{} && {}", operand(0), operand(1)),
            Formula::Or(_) => write!(formatter, "{} || {}", operand(0), operand(1)),
            Formula::Binary(operator, _) => write!(formatter, "{} {} {}", operand(0), operator.symbol(), operand(1)),
            Formula::Choice(_) => write!(formatter, "{} ? {} : {}", operand(0), operand(1), operand(2)),
        }
    }
}

struct Writer<'w, 'a> {
    animator: &'w Animator<'a>,
    room: usize,
}

impl Writer<'_, '_> {
    fn formula(&mut self, term: Term) -> Option<Formula> {
        self.room = self.room.checked_sub(1)?;
        match self.animator.terms.node(term) {
            Node::Constant(number) => Some(Formula::Number(number)),
            Node::Unknown(..) => {
                self.animator.number_of_variable(term).map(|number| Formula::Variable(Variable(number)))
            }
            Node::Narrowed(inner, _) => self.formula(inner),
            Node::Unary(operator, operand) => Formula::unary(operator, self.formula(operand)?),
            Node::Binary(operator, left, right) => self.binary(operator, left, right),
            Node::Choice(condition, then, otherwise) => {
                Some(Formula::Choice([self.formula(condition)?, self.formula(then)?, self.formula(otherwise)?].into()))
            }
        }
    }

    fn binary(&mut self, operator: Binary, left: Term, right: Term) -> Option<Formula> {
        let are_conditions = [left, right].iter().all(|&own| Interval::BOOL.includes(self.animator.terms.bounds(own)));
        let (left, right) = (self.formula(left)?, self.formula(right)?);
        Some(match operator {
            Binary::BitAnd if are_conditions => Formula::And([left, right].into()),
            Binary::BitOr if are_conditions => Formula::Or([left, right].into()),
            Binary::Less if matches!(left, Formula::Number(_)) => folded(Binary::Greater, right, left),
            Binary::Min | Binary::Max => {
                let beats = if operator == Binary::Min { Binary::Less } else { Binary::Greater };
                Formula::Choice([Formula::binary(beats, left.clone(), right.clone()), left, right].into())
            }
            Binary::Without | Binary::MemberOf => return None,
            _ => folded(operator, left, right),
        })
    }
}

/// The operation, with a number that is added on its left moved over to a number on its right.
fn folded(operator: Binary, left: Formula, right: Formula) -> Formula {
    let signed = |operator, number: i64| match operator {
        Binary::Add => Some(number),
        Binary::Subtract => number.checked_neg(),
        _ => None,
    };
    let fold = || {
        let (Formula::Binary(inner, operands), &Formula::Number(number)) = (&left, &right) else { return None };
        let [rest, Formula::Number(added)] = &**operands else { return None };
        let (rest, added) = (rest.clone(), signed(*inner, *added)?);
        if operator.is_comparison() {
            return Some(Formula::binary(operator, rest, Formula::Number(number.checked_sub(added)?)));
        }
        Some(match added.checked_add(signed(operator, number)?)? {
            0 => rest,
            sum => Formula::binary(
                if sum > 0 { Binary::Add } else { Binary::Subtract },
                rest,
                Formula::Number(sum.checked_abs()?),
            ),
        })
    };
    fold().unwrap_or_else(|| Formula::binary(operator, left, right))
}
