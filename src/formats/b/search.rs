//! Lists all values of some unknowns that make a term true. It finds the constants and the initial states.
//!
//! It halves the range of one unknown at a time, and gives up a half as soon as interval arithmetic shows the term to
//! be false there. So `f : S --> NATURAL & f(a) = 1` costs some 31 halvings, and no function space is ever listed.

use super::limits;
use super::terms::{Operator, Term, Terms, range_of};
use crate::base::OrderedSet;
use crate::base::budget::Budget;
use crate::model::lang::types::Interval;

pub struct Search<'a> {
    terms: &'a Terms,
    goal: Term,
    wanted: &'a [Term],
    /// The nodes of the goal and of the wanted terms, without the unknowns.
    cones: [Vec<usize>; 2],
    unknowns: Vec<usize>,
    ranges: Vec<Interval>,
    effort: u64,
    /// The most solutions that are listed.
    most: usize,
    pub budget: Budget,
    /// The values of the wanted terms in the solutions so far.
    pub found: OrderedSet<Vec<i64>>,
}

impl<'a> Search<'a> {
    pub fn new(terms: &'a Terms, goal: Term, wanted: &'a [Term]) -> Self {
        let is_unknown = |node: &usize| matches!(terms.form(*node).0, Operator::Unknown(_));
        let computed = |roots: &[Term]| Vec::from_iter(terms.cone(roots).into_iter().filter(|node| !is_unknown(node)));
        Search {
            terms,
            goal,
            wanted,
            cones: [computed(&[goal]), computed(wanted)],
            unknowns: terms.cone(&[&[goal], wanted].concat()).into_iter().filter(is_unknown).collect(),
            ranges: (0..terms.count()).map(|node| terms.facts(node).range).collect(),
            effort: 0,
            most: limits::INITIAL_STATES,
            budget: Budget::unlimited(),
            found: OrderedSet::default(),
        }
    }

    /// Adds the solutions in which the `given` unknowns have these `values`. `None` if they are too many, or too hard
    /// to find, and then the search is of no further use.
    pub fn run(&mut self, given: &[Term], values: &[i64]) -> Option<()> {
        for (node, &value) in given.iter().zip(values).filter_map(|(term, value)| Some((term.node()?, value))) {
            self.ranges[node] = Interval::point(value);
        }
        // Each entry has an unknown that was halved, its range before that, and the half that is still to be tried.
        let mut trail: Vec<(usize, Interval, Option<Interval>)> = Vec::new();
        let mut are_too_many = false;
        loop {
            self.evaluate(0)?;
            let truth = self.range(self.goal);
            let expected = self.valuations().saturating_add(self.found.len() as u64);
            are_too_many |= truth.low == 1 && expected > self.most as u64;
            match self.next_unknown() {
                _ if truth.high == 0 => {}
                Some(unknown) => {
                    let whole = self.ranges[unknown];
                    let middle = whole.low + (whole.high - whole.low) / 2;
                    self.ranges[unknown].high = middle;
                    trail.push((unknown, whole, Some(Interval::new(middle + 1, whole.high))));
                    continue;
                }
                None => {
                    self.evaluate(1)?;
                    self.effort += self.wanted.len() as u64;
                    self.found.insert(self.wanted.iter().map(|&term| self.range(term).low).collect());
                    if are_too_many {
                        return None;
                    }
                }
            }
            loop {
                let Some((unknown, whole, untried)) = trail.pop() else { return Some(()) };
                self.ranges[unknown] = untried.unwrap_or(whole);
                if untried.is_some() {
                    trail.push((unknown, whole, None));
                    break;
                }
            }
        }
    }

    /// The values of the wanted terms in one solution.
    pub fn first(mut self) -> Option<Vec<i64>> {
        self.most = 0;
        self.run(&[], &[]);
        self.found.pop()
    }

    fn range(&self, term: Term) -> Interval {
        term.node().map_or_else(|| self.terms.range(term), |node| self.ranges[node])
    }

    fn valuations(&self) -> u64 {
        self.unknowns.iter().map(|&unknown| self.ranges[unknown].count()).fold(1, u64::saturating_mul)
    }

    fn evaluate(&mut self, cone: usize) -> Option<()> {
        let before = self.effort;
        for &node in &self.cones[cone] {
            let (operator, operands) = self.terms.form(node);
            self.ranges[node] = range_of(operator, operands, |operand| self.range(operand));
            self.effort += operands.len() as u64;
        }
        self.effort += self.unknowns.len() as u64 + 1;
        (self.effort < limits::SEARCH_EFFORT && !limits::is_cut(&self.budget, before..self.effort)).then_some(())
    }

    /// An unknown that keeps the goal open or, once that is decided, any that has several values.
    fn next_unknown(&self) -> Option<usize> {
        let is_open = |term: &Term| self.range(*term).count() > 1;
        let Some(mut node) = Some(self.goal).filter(is_open).and_then(Term::node) else {
            return self.unknowns.iter().copied().find(|&unknown| is_open(&Term::Node(unknown)));
        };
        loop {
            let next = match self.terms.form(node) {
                (Operator::Unknown(_), _) => return Some(node),
                (Operator::If, operands) if !is_open(&operands[0]) => {
                    operands[2 - self.range(operands[0]).low as usize]
                }
                (Operator::Pick, operands) if !is_open(&operands[0]) => {
                    operands[1 + Interval::counting(operands.len() - 1).clamp(self.range(operands[0]).low) as usize]
                }
                (_, operands) => operands.iter().copied().find(is_open).expect("single values give a single value"),
            };
            node = next.node().expect("a known term is not open");
        }
    }
}
