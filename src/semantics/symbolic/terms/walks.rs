//! Taking terms apart and rewriting them. Terms nest deeply, so nothing here recurses.

use super::{Node, TRUE, Term, Terms};
use crate::base::{Map, Set};
use crate::model::lang::operators::Binary;

impl Terms {
    /// `roots` and their subterms, each after its own subterms. A term that `is_known` is left out and not entered.
    pub fn subterms(&self, roots: impl IntoIterator<Item = Term>, is_known: impl Fn(Term) -> bool) -> Vec<Term> {
        let mut seen = Set::default();
        let mut unexpanded = Vec::from_iter(roots);
        while let Some(term) = unexpanded.pop() {
            if !is_known(term) && seen.insert(term) {
                unexpanded.extend(self.node(term).children());
            }
        }

        // A term is made after its children, so it has a higher number.
        let mut terms = Vec::from_iter(seen);
        terms.sort_unstable();
        terms
    }

    pub fn unknowns(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut terms = self.subterms(roots, |_| false);
        terms.retain(|&term| matches!(self.node(term), Node::Unknown(..)));
        terms
    }

    /// The operands of `&&`, however deep; otherwise the condition itself.
    pub fn conjuncts(&self, condition: Term) -> Vec<Term> {
        let (mut found, mut unsplit) = (Vec::new(), vec![condition]);
        while let Some(term) = unsplit.pop() {
            match self.node(term) {
                Node::Binary(Binary::BitAnd, left, right) if self.is_condition(left) && self.is_condition(right) => {
                    unsplit.extend([right, left])
                }
                _ if term == TRUE => {}
                _ => found.push(term),
            }
        }
        found
    }

    /// The operands of `||`, if that is the condition's outermost operator.
    pub fn disjuncts(&self, condition: Term) -> Option<[Term; 2]> {
        match self.node(condition) {
            Node::Binary(Binary::BitOr, left, right) => Some([left, right]),
            _ => None,
        }
    }

    /// `root` with each key of `replaced` replaced by its value. `replaced` also caches the rewritten subterms.
    pub fn substitute(&mut self, root: Term, replaced: &mut Map<Term, Term>) -> Term {
        self.rewrite(root, replaced, Terms::make)
    }

    /// A term that equals `root` wherever computing that has no fault, and that has one definite value elsewhere too.
    ///
    /// After a fault, folding, circuits and assignments may each give a term another value. Within a step that does no
    /// harm, but it does to a term that is taken out of its step and evaluated in any state. `known` is a cache.
    pub fn made_total(&mut self, root: Term, known: &mut Map<Term, Term>) -> Term {
        self.rewrite(root, known, |terms, node| match node {
            Node::Narrowed(inner, bounds) => {
                let is_within = terms.within(inner, bounds);
                let stand_in = terms.constant(bounds.meet(terms.bounds(inner)).low.min(bounds.high));
                let total = terms.choice(is_within, inner, stand_in);
                terms.narrowed(total, bounds)
            }
            Node::Binary(operator @ (Binary::Divide | Binary::Remainder), dividend, divisor) => {
                let is_zero = terms.equals(divisor, 0);
                let divisor = terms.choice(is_zero, TRUE, divisor);
                terms.binary(operator, dividend, divisor)
            }
            _ => terms.make(node),
        })
    }

    /// Rewrites bottom-up: `make` gives the new term for each node, whose children have been rewritten already.
    fn rewrite(&mut self, root: Term, rewritten: &mut Map<Term, Term>, make: fn(&mut Terms, Node) -> Term) -> Term {
        for term in self.subterms([root], |term| rewritten.contains_key(&term)) {
            let new = make(self, self.node(term).map_children(|child| rewritten[&child]));
            rewritten.insert(term, new);
        }
        rewritten[&root]
    }

    /// The term for `node`, folded. An unknown must exist already.
    fn make(&mut self, node: Node) -> Term {
        match node {
            Node::Constant(value) => self.constant(value),
            Node::Unknown(..) => self.nodes.get_index_of(&node).expect("the unknown is ours").into(),
            Node::Unary(operator, inner) => self.unary(operator, inner),
            Node::Binary(operator, left, right) => self.binary(operator, left, right),
            Node::Choice(condition, then, otherwise) => self.choice(condition, then, otherwise),
            Node::Narrowed(inner, bounds) => self.narrowed(inner, bounds),
        }
    }
}
