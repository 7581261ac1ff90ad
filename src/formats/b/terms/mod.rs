//! Shared expressions on scalars, into which all of B's data is taken apart.
//!
//! A term has a value in every state, even where the formula that it came from is ill-defined. Terms fold constants, so
//! the evaluator that builds them also serves as an interpreter.

mod comparisons;
mod ranges;

pub use self::ranges::range_of;
use self::ranges::{binary_range, bits};
use crate::base::OrderedSet;
use crate::base::source::Span;
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::Interval;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    Known(i64),
    /// A position in `Terms`, which is after those of its operands.
    Node(usize),
}

pub const TRUE: Term = Term::Known(1);
pub const FALSE: Term = Term::Known(0);

impl Term {
    pub fn known(self) -> Option<i64> {
        if let Term::Known(value) = self { Some(value) } else { None }
    }

    pub fn node(self) -> Option<usize> {
        if let Term::Node(node) = self { Some(node) } else { None }
    }
}

impl From<bool> for Term {
    fn from(truth: bool) -> Term {
        Term::Known(truth.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// A scalar of the state, of an argument or of a choice. The number tells it from the others.
    Unknown(usize),
    Unary(Unary),
    Binary(Binary),
    All,
    Any,
    If,
    /// The operand at the index that the first one gives. The others are all known, or all unknowns.
    Pick,
}

pub struct Facts {
    pub range: Interval,
    /// Whether it, or a term within it, may leave 32 bits when it runs.
    pub may_overflow: bool,
    /// Its operators when it is written out as a tree.
    pub size: u32,
    depth: usize,
    /// Of the arithmetic that it came from, if it may overflow.
    pub span: Option<Span>,
}

#[derive(Default)]
pub struct Terms {
    forms: OrderedSet<(Operator, Vec<Term>)>,
    facts: Vec<Facts>,
    pub deepest: usize,
}

impl Terms {
    pub fn count(&self) -> usize {
        self.forms.len()
    }

    pub fn form(&self, node: usize) -> (Operator, &[Term]) {
        let (operator, operands) = &self.forms[node];
        (*operator, operands)
    }

    pub fn facts(&self, node: usize) -> &Facts {
        &self.facts[node]
    }

    pub fn range(&self, term: Term) -> Interval {
        match term {
            Term::Known(value) => Interval::point(value),
            Term::Node(node) => self.facts[node].range,
        }
    }

    /// The operands of `term`, if it is made with `operator`.
    pub fn operands(&self, term: Term, operator: Operator) -> Option<&[Term]> {
        Some(self.form(term.node()?)).filter(|(own, _)| *own == operator).map(|(_, operands)| operands)
    }

    pub fn place(&mut self, term: Term, span: &Span) {
        if let Some(facts) = term.node().map(|node| &mut self.facts[node]).filter(|facts| facts.may_overflow) {
            facts.span.get_or_insert_with(|| span.clone());
        }
    }

    pub fn unknown(&mut self, range: Interval) -> Term {
        self.add(Operator::Unknown(self.count()), Vec::new(), range)
    }

    fn make(&mut self, operator: Operator, operands: Vec<Term>) -> Term {
        let range = range_of(operator, &operands, |operand| self.range(operand));
        self.add(operator, operands, range)
    }

    fn add(&mut self, operator: Operator, operands: Vec<Term>, range: Interval) -> Term {
        if range.low == range.high {
            return Term::Known(range.low);
        }
        let is_arithmetic = matches!(operator, Operator::Binary(operator) if operator.can_overflow());
        let may_overflow = is_arithmetic && !Interval::INT.includes(range);
        let mut facts = Facts { range, may_overflow, size: u32::from(!operands.is_empty()), depth: 0, span: None };
        for inner in operands.iter().filter_map(|operand| operand.node()).map(|node| &self.facts[node]) {
            facts.may_overflow |= inner.may_overflow;
            facts.size = facts.size.saturating_add(inner.size);
            facts.depth = facts.depth.max(inner.depth + 1);
        }
        self.deepest = self.deepest.max(facts.depth);
        let (node, is_new) = self.forms.insert_full((operator, operands));
        self.facts.extend(is_new.then_some(facts));
        Term::Node(node)
    }

    fn negation_of(&self, term: Term) -> Option<Term> {
        self.operands(term, Operator::Unary(Unary::Not)).map(|operands| operands[0])
    }

    pub fn not(&mut self, term: Term) -> Term {
        self.negation_of(term).unwrap_or_else(|| self.unary(Unary::Not, term))
    }

    pub fn unary(&mut self, operator: Unary, operand: Term) -> Term {
        self.make(Operator::Unary(operator), vec![operand])
    }

    pub fn all(&mut self, operands: impl IntoIterator<Item = Term>) -> Term {
        self.junction(Operator::All, TRUE, FALSE, operands)
    }

    pub fn any(&mut self, operands: impl IntoIterator<Item = Term>) -> Term {
        self.junction(Operator::Any, FALSE, TRUE, operands)
    }

    /// `term & not(other)`.
    pub fn unless(&mut self, term: Term, other: Term) -> Term {
        let negated = self.not(other);
        self.all([term, negated])
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let negated = self.not(premise);
        self.any([negated, conclusion])
    }

    fn junction(
        &mut self,
        operator: Operator,
        neutral: Term,
        deciding: Term,
        all: impl IntoIterator<Item = Term>,
    ) -> Term {
        /// Longer junctions stay whole within others, so that a growing chain is not copied again and again.
        const MOST_MERGED: usize = 4;
        let mut kept = OrderedSet::default();
        for term in all.into_iter().filter(|&term| term != neutral) {
            match self.operands(term, operator) {
                _ if term == deciding => return deciding,
                Some(inner) if inner.len() <= MOST_MERGED => kept.extend(inner.iter().copied()),
                _ => kept.extend([term]),
            }
        }
        match kept.len() {
            0 => neutral,
            1 => kept[0],
            _ if kept.iter().any(|&term| self.negation_of(term).is_some_and(|inner| kept.contains(&inner))) => deciding,
            _ => self.make(operator, kept.into_iter().collect()),
        }
    }

    pub fn choose(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if let Some(inner) = self.negation_of(condition) {
            return self.choose(inner, otherwise, then);
        }
        let within = |arm: Term, side: usize| {
            self.operands(arm, Operator::If).filter(|inner| inner[0] == condition).map_or(arm, |inner| inner[side])
        };
        match (condition, within(then, 1), within(otherwise, 2)) {
            (FALSE, ..) => otherwise,
            (Term::Known(_), ..) => then,
            (_, then, otherwise) if then == otherwise => then,
            (_, TRUE, FALSE) => condition,
            (_, FALSE, TRUE) => self.not(condition),
            (_, then, otherwise) => self.make(Operator::If, vec![condition, then, otherwise]),
        }
    }

    /// The option at `index`, which lies among them.
    pub fn pick(&mut self, index: Term, options: &[Term]) -> Term {
        let is_unknown = |term: &Term| term.node().is_some_and(|node| self.form(node).1.is_empty());
        match index {
            Term::Known(index) => options[index as usize],
            _ if options.iter().all(|&option| option == options[0]) => options[0],
            _ if options.iter().all(|option| option.known().is_some()) || options.iter().all(is_unknown) => {
                self.make(Operator::Pick, [&[index], options].concat())
            }
            _ => self.bisect(index, 0, options),
        }
    }

    fn bisect(&mut self, index: Term, first: i64, options: &[Term]) -> Term {
        let (lower, upper) = options.split_at(options.len() / 2);
        if lower.is_empty() {
            return upper[0];
        }
        let middle = first + lower.len() as i64;
        let is_lower = self.less(index, Term::Known(middle));
        let (lower, upper) = (self.bisect(index, first, lower), self.bisect(index, middle, upper));
        self.choose(is_lower, lower, upper)
    }

    pub fn equal(&mut self, left: Term, right: Term) -> Term {
        match (left.max(right), left.min(right)) {
            _ if left == right => TRUE,
            (truth, TRUE) if self.range(truth) == Interval::BOOL => truth,
            (truth, FALSE) if self.range(truth) == Interval::BOOL => self.not(truth),
            (left, right) => self.compared(Binary::Equal, left, right),
        }
    }

    pub fn less(&mut self, left: Term, right: Term) -> Term {
        if left == right { FALSE } else { self.compared(Binary::Less, left, right) }
    }

    pub fn at_most(&mut self, left: Term, right: Term) -> Term {
        let is_greater = self.less(right, left);
        self.not(is_greater)
    }

    pub fn within(&mut self, term: Term, low: Term, high: Term) -> Term {
        let ends = [self.at_most(low, term), self.at_most(term, high)];
        self.all(ends)
    }

    /// The value of `range` that is nearest to `term`, and whether that is `term` itself.
    pub fn clamp(&mut self, term: Term, range: Interval) -> (Term, Term) {
        let (low, high) = (Term::Known(range.low), Term::Known(range.high));
        let capped = self.binary(Binary::Min, term, high);
        (self.binary(Binary::Max, capped, low), self.within(term, low, high))
    }

    pub fn plus(&mut self, term: Term, amount: i64) -> Term {
        self.binary(Binary::Add, term, Term::Known(amount))
    }

    /// `term` as another one plus a number.
    fn offset(&self, term: Term) -> (Term, i64) {
        match self.operands(term, Operator::Binary(Binary::Add)) {
            Some(&[base, Term::Known(amount)]) => (base, amount),
            _ => (term, 0),
        }
    }

    pub fn binary(&mut self, operator: Binary, left: Term, right: Term) -> Term {
        use Binary::{Add, BitAnd, BitOr, Divide, Max, Min, Multiply, Remainder, Subtract, Without};
        let (ours, theirs, (base, offset)) = (self.range(left), self.range(right), self.offset(left));
        match (operator, left, right) {
            (_, Term::Known(_), Term::Known(_)) => Term::Known(binary_range(operator, ours, theirs).low),
            (Add | Multiply | BitAnd | BitOr, Term::Known(_), _) => self.binary(operator, right, left),
            (Add | BitOr | Without, _, Term::Known(0)) | (Multiply | Divide, _, Term::Known(1)) => left,
            (Add, _, Term::Known(amount)) if offset != 0 => self.plus(base, offset.saturating_add(amount)),
            (Subtract, _, Term::Known(amount)) => self.plus(left, amount.saturating_neg()),
            (Subtract, ..) if base == self.offset(right).0 => Term::Known(offset.saturating_sub(self.offset(right).1)),
            (Remainder, ..) if ours.low >= 0 && ours.high < theirs.low => left,
            (BitAnd, _, Term::Known(mask)) if bits(ours).1 & !mask == 0 => left,
            (BitAnd | BitOr | Min | Max, ..) if left == right => left,
            (Min | Max, ..) if ours.high <= theirs.low => [left, right][usize::from(operator == Max)],
            (Min | Max, ..) if theirs.high <= ours.low => [right, left][usize::from(operator == Max)],
            _ => self.make(Operator::Binary(operator), vec![left, right]),
        }
    }

    /// `operands` joined by an associative operator, as a tree of the least depth.
    pub fn joined(&mut self, operator: Binary, operands: &[Term], neutral: i64) -> Term {
        match operands {
            [] => Term::Known(neutral),
            [only] => *only,
            _ => {
                let (left, right) = operands.split_at(operands.len() / 2);
                let (left, right) = (self.joined(operator, left, neutral), self.joined(operator, right, neutral));
                self.binary(operator, left, right)
            }
        }
    }

    /// The nodes that `roots` are made of, each after its operands.
    pub fn cone(&self, roots: &[Term]) -> Vec<usize> {
        let nodes = |terms: &[Term]| Vec::from_iter(terms.iter().filter_map(|term| term.node()));
        let mut cone = Vec::from_iter(crate::base::reachable(nodes(roots), |node| nodes(self.form(node).1)));
        cone.sort_unstable();
        cone
    }
}
