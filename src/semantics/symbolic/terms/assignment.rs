//! The values of terms, given those of their unknowns.

use super::{Meaning, Node, Term, Terms};
use crate::base::Map;
use crate::model::lang::types::Interval;

/// Values for unknowns, and a cache of the terms evaluated so far. An unassigned unknown is as near to 0 as it can be.
#[derive(Clone, Default)]
pub struct Assignment(pub Map<Term, i64>);

impl Assignment {
    pub fn value(&mut self, terms: &Terms, root: Term) -> i64 {
        if let Some(&known) = self.0.get(&root) {
            return known;
        }
        let missing = terms.subterms([root], |term| self.0.contains_key(&term));
        self.evaluate(terms, &missing, |_, bounds| 0.clamp(bounds.low, bounds.high));
        self.0[&root]
    }

    /// Evaluates the terms in `order`, which lists each term after its subterms.
    pub fn evaluate(&mut self, terms: &Terms, order: &[Term], of_unknown: impl Fn(Meaning, Interval) -> i64) {
        for &term in order {
            let of = |inner: Term| self.0[&inner];
            let value = match terms.node(term) {
                Node::Constant(value) => value,
                Node::Unknown(meaning, _) => of_unknown(meaning, terms.bounds(term)),
                Node::Unary(operator, inner) => operator.unchecked(of(inner)),
                Node::Binary(operator, left, right) => operator.unchecked(of(left), of(right)),
                Node::Choice(condition, then, otherwise) => of(if of(condition) != 0 { then } else { otherwise }),
                Node::Narrowed(inner, _) => of(inner),
            };
            self.0.insert(term, value);
        }
    }

    /// The condition that each of `watched` has the value that it has in this assignment.
    pub fn as_condition(&mut self, terms: &mut Terms, watched: &[Term]) -> Term {
        let mut equalities = Vec::new();
        for &term in watched {
            let value = self.value(terms, term);
            equalities.push(terms.equals(term, value));
        }
        terms.all(equalities)
    }

    pub fn holds(&mut self, terms: &Terms, condition: Term) -> bool {
        self.value(terms, condition) != 0
    }
}
