//! Hash-consed integer terms with interval bounds. What constants or the bounds decide is folded at construction.
//!
//! Arithmetic is exact: a result is as wide as it needs to be. Conditions are terms whose value is 0 or 1.

mod assignment;
mod walks;

use std::hash::Hash;

use index_vec::IndexVec;

pub use self::assignment::Assignment;
use crate::base::OrderedMap;
use crate::base::ids::index_type;
use crate::model::EdgeId;
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::program::{CellId, Program};
use crate::model::lang::types::{Interval, Type};

index_type!(Term);

/// A symbolic state: a term for each cell.
pub type Values = IndexVec<CellId, Term>;

pub const FALSE: Term = Term(0);
pub const TRUE: Term = Term(1);

/// The epoch of the unknowns that describe a state rather than a step.
pub const STATE_EPOCH: u32 = 0;
/// The epoch of the first step from such a state.
pub const FIRST_EPOCH: u32 = 1;

/// What an unknown stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// A variable's value, an argument or a selected value.
    Cell(CellId),
    Fires(EdgeId),
    /// Whether the live token with this number is there.
    Token(u32),
    /// An arbitrary value, such as the result of a havoc.
    Anything(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(i64),
    /// The number is its epoch, which tells the unknowns of one step from those of another.
    Unknown(Meaning, u32),
    Unary(Unary, Term),
    Binary(Binary, Term, Term),
    Choice(Term, Term, Term),
    /// Equals the term where that is within the bounds. Elsewhere the step has faulted, so the value does not matter.
    Narrowed(Term, Interval),
}

impl Node {
    pub fn children(self) -> impl Iterator<Item = Term> {
        let children = match self {
            Node::Constant(_) | Node::Unknown(..) => [None; 3],
            Node::Unary(_, inner) | Node::Narrowed(inner, _) => [Some(inner), None, None],
            Node::Binary(_, left, right) => [Some(left), Some(right), None],
            Node::Choice(condition, then, otherwise) => [Some(condition), Some(then), Some(otherwise)],
        };
        children.into_iter().flatten()
    }

    fn map_children(self, new: impl Fn(Term) -> Term) -> Node {
        match self {
            Node::Constant(_) | Node::Unknown(..) => self,
            Node::Unary(operator, inner) => Node::Unary(operator, new(inner)),
            Node::Binary(operator, left, right) => Node::Binary(operator, new(left), new(right)),
            Node::Choice(condition, then, otherwise) => Node::Choice(new(condition), new(then), new(otherwise)),
            Node::Narrowed(inner, bounds) => Node::Narrowed(new(inner), bounds),
        }
    }

    /// The cell, if this is the unknown for its value in the state that steps begin from.
    pub fn as_state_cell(self) -> Option<CellId> {
        match self {
            Node::Unknown(Meaning::Cell(cell), STATE_EPOCH) => Some(cell),
            _ => None,
        }
    }
}

pub struct Terms {
    nodes: OrderedMap<Node, Interval>,
}

impl Default for Terms {
    fn default() -> Self {
        Terms { nodes: [0, 1].into_iter().map(|value| (Node::Constant(value), Interval::point(value))).collect() }
    }
}

impl Terms {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// A number that tells a new unknown from all earlier ones, since each unknown adds a term.
    pub fn fresh_number(&self) -> u32 {
        self.count() as u32
    }

    /// An estimate of the memory that they take.
    pub fn bytes(&self) -> usize {
        const BYTES_PER_TERM: usize = 64;
        BYTES_PER_TERM * self.count()
    }

    pub fn node(&self, term: Term) -> Node {
        *self.nodes.get_index(term.index()).expect("the term is ours").0
    }

    pub fn all_nodes(&self) -> impl Iterator<Item = Node> {
        self.nodes.keys().copied()
    }

    pub fn bounds(&self, term: Term) -> Interval {
        self.nodes[term.index()]
    }

    pub fn as_constant(&self, term: Term) -> Option<i64> {
        if let Node::Constant(value) = self.node(term) { Some(value) } else { None }
    }

    fn is_condition(&self, term: Term) -> bool {
        Interval::BOOL.includes(self.bounds(term))
    }

    fn add(&mut self, node: Node, bounds: Interval) -> Term {
        // Empty bounds mean that every execution faults before the value is used.
        let (node, bounds) = if bounds.count() <= 1 {
            (Node::Constant(bounds.low), Interval::point(bounds.low))
        } else {
            (node, bounds)
        };
        self.nodes.insert_full(node, bounds).0.into()
    }

    pub fn constant(&mut self, value: i64) -> Term {
        self.add(Node::Constant(value), Interval::point(value))
    }

    pub fn flag(&mut self, meaning: Meaning, epoch: u32) -> Term {
        self.add(Node::Unknown(meaning, epoch), Interval::BOOL)
    }

    /// Any value of `ty`.
    pub fn unknown(&mut self, meaning: Meaning, epoch: u32, ty: &Type) -> Term {
        let unknown = self.add(Node::Unknown(meaning, epoch), ty.bounds());
        let Type::Set(member) = ty else { return unknown };
        let full = self.constant(member.full_set());
        self.binary(Binary::BitAnd, unknown, full)
    }

    pub fn narrowed(&mut self, term: Term, bounds: Interval) -> Term {
        if bounds.includes(self.bounds(term)) {
            term
        } else {
            self.add(Node::Narrowed(term, bounds), bounds.meet(self.bounds(term)))
        }
    }

    pub fn unary(&mut self, operator: Unary, operand: Term) -> Term {
        match (operator, self.node(operand)) {
            (_, Node::Constant(value)) => self.constant(operator.unchecked(value)),
            (Unary::Not, Node::Unary(Unary::Not, inner)) if self.is_condition(inner) => inner,
            _ => self.add(Node::Unary(operator, operand), operator.bounds(self.bounds(operand))),
        }
    }

    pub fn binary(&mut self, operator: Binary, left: Term, right: Term) -> Term {
        let (ours, theirs) = (self.bounds(left), self.bounds(right));
        if let Some((left, right)) = self.as_constant(left).zip(self.as_constant(right)) {
            return self.constant(operator.unchecked(left, right));
        }

        let are_conditions = self.is_condition(left) && self.is_condition(right);
        match operator {
            // All comparisons come down to `==` and `<`, so that one condition written two ways is one term.
            Binary::NotEqual | Binary::GreaterOrEqual | Binary::LessOrEqual => {
                let opposite = self.binary(operator.opposite().unwrap_or(operator), left, right);
                self.not(opposite)
            }
            Binary::Greater => self.binary(Binary::Less, right, left),

            Binary::Less if ours.high < theirs.low => TRUE,
            Binary::Less if ours.low >= theirs.high || left == right => FALSE,
            Binary::Equal if left == right => TRUE,
            Binary::Equal if ours.meet(theirs).count() == 0 => FALSE,

            // A constant goes to the right, where the rules below look for it. `FALSE` is 0 there, and `TRUE` is 1.
            Binary::Equal | Binary::Add | Binary::Multiply | Binary::BitAnd | Binary::BitOr if ours.count() == 1 => {
                self.binary(operator, right, left)
            }
            Binary::Equal if are_conditions && right == TRUE => left,
            Binary::Equal if are_conditions && right == FALSE => self.not(left),
            Binary::Add | Binary::Subtract | Binary::BitOr | Binary::Without if right == FALSE => left,
            Binary::Multiply | Binary::Divide if right == TRUE => left,
            Binary::BitAnd | Binary::BitOr if left == right => left,
            Binary::BitAnd if are_conditions && right == TRUE => left,
            Binary::BitAnd if are_conditions && self.are_opposite(left, right) => FALSE,
            Binary::BitOr if are_conditions && (right == TRUE || self.are_opposite(left, right)) => TRUE,
            _ => self.add(Node::Binary(operator, left, right), operator.bounds(ours, theirs)),
        }
    }

    fn are_opposite(&self, left: Term, right: Term) -> bool {
        self.node(left) == Node::Unary(Unary::Not, right) || self.node(right) == Node::Unary(Unary::Not, left)
    }

    pub fn choice(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        match (condition, then, otherwise) {
            (TRUE, ..) => then,
            (FALSE, ..) => otherwise,
            _ if then == otherwise => then,
            (_, TRUE, _) if self.is_condition(otherwise) => self.or(condition, otherwise),
            (_, _, FALSE) if self.is_condition(then) => self.and(condition, then),
            _ => self.add(Node::Choice(condition, then, otherwise), self.bounds(then).hull(self.bounds(otherwise))),
        }
    }

    pub fn not(&mut self, condition: Term) -> Term {
        self.unary(Unary::Not, condition)
    }

    pub fn and(&mut self, left: Term, right: Term) -> Term {
        self.binary(Binary::BitAnd, left, right)
    }

    pub fn and_not(&mut self, left: Term, right: Term) -> Term {
        let right = self.not(right);
        self.and(left, right)
    }

    pub fn or(&mut self, left: Term, right: Term) -> Term {
        self.binary(Binary::BitOr, left, right)
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let denial = self.not(premise);
        self.or(denial, conclusion)
    }

    /// `condition`, or with `holds` false its negation.
    pub fn is(&mut self, condition: Term, holds: bool) -> Term {
        if holds { condition } else { self.not(condition) }
    }

    pub fn all(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(TRUE, |all, condition| self.and(all, condition))
    }

    pub fn any(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(FALSE, |any, condition| self.or(any, condition))
    }

    /// Makes `when` one more condition under which `key` holds. A key that `conditions` lacks never holds.
    pub fn add_condition<K: Hash + Eq>(&mut self, conditions: &mut OrderedMap<K, Term>, key: K, when: Term) {
        if when != FALSE {
            let known = conditions.entry(key).or_insert(FALSE);
            *known = self.or(*known, when);
        }
    }

    pub fn at_most_one(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        let (mut has_one, mut has_two) = (FALSE, FALSE);
        for condition in conditions {
            let is_second = self.and(has_one, condition);
            has_one = self.or(has_one, condition);
            has_two = self.or(has_two, is_second);
        }
        self.not(has_two)
    }

    pub fn compare(&mut self, operator: Binary, term: Term, value: i64) -> Term {
        let value = self.constant(value);
        self.binary(operator, term, value)
    }

    pub fn equals(&mut self, term: Term, value: i64) -> Term {
        self.compare(Binary::Equal, term, value)
    }

    pub fn within(&mut self, term: Term, bounds: Interval) -> Term {
        let above = self.compare(Binary::GreaterOrEqual, term, bounds.low);
        let below = self.compare(Binary::LessOrEqual, term, bounds.high);
        self.and(above, below)
    }

    /// The sum of some integers and sizes of sets, without those that are padding.
    pub fn sum(&mut self, program: &Program, cells: &[CellId], value: impl Fn(CellId) -> Term) -> Term {
        cells.iter().fold(FALSE, |sum, &cell| {
            let mut size = match &program.cells[cell].ty {
                Type::Set(_) => self.unary(Unary::Card, value(cell)),
                Type::Enum(list) => (0..).zip(&*list.numbers()).fold(FALSE, |otherwise, (position, &number)| {
                    let (is_it, number) = (self.equals(value(cell), position), self.constant(number));
                    self.choice(is_it, number, otherwise)
                }),
                _ => value(cell),
            };
            for (length, number) in program.slots_around(cell) {
                let is_used = self.compare(Binary::Greater, value(length), number);
                size = self.choice(is_used, size, FALSE);
            }
            self.binary(Binary::Add, sum, size)
        })
    }
}
