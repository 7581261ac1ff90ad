//! An incremental decision procedure for conditions on terms, with optimisation. Every query has a budget.

use crate::base::Map;
use crate::base::budget::Budget;
use crate::engines::sat::bits::{self, Word};
use crate::engines::sat::circuit::{Bit, Circuit};
use crate::engines::sat::linear;
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::Interval;
use crate::semantics::symbolic::{Assignment, FALSE, Node, Term, Terms};

const DEFAULT_CONFLICT_LIMIT: u64 = 20_000;

pub enum Answer {
    Yes(Assignment),
    No,
    /// The budget ran out. This proves nothing.
    Unknown,
}

impl Answer {
    pub fn is_no(&self) -> bool {
        matches!(self, Answer::No)
    }

    pub fn solution(self) -> Option<Assignment> {
        if let Answer::Yes(solution) = self { Some(solution) } else { None }
    }
}

/// The direction of an optimisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Towards {
    Least,
    Greatest,
}

impl Towards {
    pub const BOTH: [Towards; 2] = [Towards::Least, Towards::Greatest];

    /// The factor, 1 or -1, that turns the optimisation into a maximisation.
    pub fn sign(self) -> i64 {
        if self == Towards::Greatest { 1 } else { -1 }
    }

    /// Whether `value` is more extreme than `other`.
    pub fn is_beyond(self, value: i64, other: i64) -> bool {
        if self == Towards::Greatest { value > other } else { value < other }
    }

    /// The most extreme value in `bounds`.
    pub fn end_of(self, bounds: Interval) -> i64 {
        if self == Towards::Greatest { bounds.high } else { bounds.low }
    }

    /// The condition that `term` is at `value` or beyond it.
    pub fn reaches(self, terms: &mut Terms, term: Term, value: i64) -> Term {
        terms.compare(if self == Towards::Greatest { Binary::GreaterOrEqual } else { Binary::LessOrEqual }, term, value)
    }

    /// The value halfway from `reached` to `limit`, rounded towards `limit`.
    pub fn halfway(self, reached: i64, limit: i64) -> i64 {
        // The two can be further apart than an `i64` holds, as sets of 64 members are.
        let gap = i128::from(limit) - i128::from(reached);
        (i128::from(reached) + (gap + i128::from(self.sign())) / 2) as i64
    }
}

pub struct Optimum {
    pub solution: Assignment,
    /// No solution lies beyond this. It is the solution's own value unless a query ran out of budget.
    pub limit: i64,
}

/// How numbers are encoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    /// As circuits, which have every operator.
    Bits,
    /// As sums, which are far quicker for wide numbers. Other operators leave a query without a solution.
    Linear,
}

impl Arithmetic {
    pub fn can_encode(self, terms: &Terms) -> bool {
        self == Arithmetic::Bits || terms.all_nodes().all(|node| linear::is_linear(terms, node))
    }
}

pub struct Decider {
    circuit: Circuit,
    /// If this is there, `words` and `unknowns` stay empty.
    linear: Option<linear::Encoding>,
    budget: Budget,
    words: Map<Term, Word>,
    unknowns: Vec<Term>,
    conflict_limit: u64,
    /// The circuit's size after the first query that it answered.
    first_size: Option<usize>,
    earlier_effort: u64,
}

impl Decider {
    pub fn new(budget: &Budget) -> Self {
        Decider {
            circuit: Circuit::new(budget),
            linear: None,
            budget: budget.clone(),
            words: Map::default(),
            unknowns: Vec::new(),
            conflict_limit: DEFAULT_CONFLICT_LIMIT,
            first_size: None,
            earlier_effort: 0,
        }
    }

    /// A query that needs more than `conflict_limit` conflicts is answered with `Unknown`.
    pub fn with_conflict_limit(self, conflict_limit: u64) -> Self {
        Decider { conflict_limit, ..self }
    }

    pub fn with_arithmetic(self, arithmetic: Arithmetic) -> Self {
        Decider { linear: (arithmetic == Arithmetic::Linear).then(Default::default), ..self }
    }

    pub fn effort(&self) -> u64 {
        self.earlier_effort + self.circuit.effort() + self.linear.as_ref().map_or(0, |own| own.integers.effort())
    }

    pub fn bytes(&self) -> usize {
        const BYTES_PER_GATE: usize = 400;
        BYTES_PER_GATE * self.circuit.size()
    }

    /// Discards the circuit if it has more than doubled since its first query. Every solution must assign all gates,
    /// even those of old queries, so callers whose queries have little in common call this between them.
    pub fn restart_if_bloated(&mut self) {
        /// Growth by fewer gates than this is not worth a restart.
        const SLACK_GATES: usize = 1_000;
        if self.first_size.is_some_and(|size| self.circuit.size() > 2 * size + SLACK_GATES) {
            let fresh = Decider::new(&self.budget).with_conflict_limit(self.conflict_limit);
            let linear = self.linear.as_ref().map(|_| Default::default());
            *self = Decider { earlier_effort: self.effort(), linear, ..fresh };
        }
    }

    fn bit(&mut self, terms: &Terms, condition: Term) -> Bit {
        if let Some(linear) = &mut self.linear {
            return linear.bit(&mut self.circuit, terms, condition);
        }
        if !self.words.contains_key(&condition) {
            for term in terms.subterms([condition], |term| self.words.contains_key(&term)) {
                let word = self.encode(terms, term);
                self.words.insert(term, self.circuit.fitted(&word, terms.bounds(term)));
            }
        }
        self.circuit.is_nonzero(&self.words[&condition])
    }

    fn encode(&mut self, terms: &Terms, term: Term) -> Word {
        let (circuit, words, width) = (&mut self.circuit, &self.words, bits::width(terms.bounds(term)));
        match terms.node(term) {
            Node::Constant(value) => circuit.number(value),
            Node::Unknown(..) => {
                self.unknowns.push(term);
                circuit.any_within(terms.bounds(term))
            }
            Node::Unary(operator, inner) => circuit.unary(operator, &words[&inner], width),
            Node::Binary(operator, left, right) => circuit.binary(operator, &words[&left], &words[&right], width),
            Node::Choice(condition, then, otherwise) => {
                circuit.choose(words[&condition][0], &words[&then], &words[&otherwise])
            }
            Node::Narrowed(inner, _) => words[&inner].clone(),
        }
    }

    /// Makes `condition` a part of all later queries.
    pub fn require(&mut self, terms: &Terms, condition: Term) {
        let holds = self.bit(terms, condition);
        self.circuit.require(&[holds]);
    }

    /// Looks for a solution of all the conditions.
    pub fn solve(&mut self, terms: &Terms, all: &[Term]) -> Answer {
        self.solve_with(terms, all, None)
    }

    /// Looks for a solution of `all` and at least one of `some`.
    pub fn solve_any(&mut self, terms: &Terms, all: &[Term], some: &[Term]) -> Answer {
        // A clause cannot be retracted, so this one has an activation literal that is assumed for this query only.
        let switch = self.circuit.fresh();
        let mut clause: Vec<Bit> = some.iter().map(|&condition| self.bit(terms, condition)).collect();
        clause.push(!switch);
        self.circuit.require(&clause);

        let answer = self.solve_with(terms, all, Some(switch));
        self.circuit.require(&[!switch]);
        answer
    }

    fn solve_with(&mut self, terms: &Terms, all: &[Term], switch: Option<Bit>) -> Answer {
        if all.contains(&FALSE) {
            return Answer::No;
        }
        if self.budget.cut(self.bytes()).is_some() {
            return Answer::Unknown;
        }

        let assumed: Vec<Bit> = all.iter().map(|&condition| self.bit(terms, condition)).chain(switch).collect();
        self.first_size.get_or_insert(self.circuit.size());
        let is_satisfiable = match &mut self.linear {
            Some(linear) => linear.integers.is_satisfiable(&mut self.circuit, &assumed, self.conflict_limit),
            None => self.circuit.is_satisfiable(&assumed, self.conflict_limit),
        };
        match is_satisfiable {
            Some(true) => Answer::Yes(self.solution()),
            Some(false) => Answer::No,
            None => Answer::Unknown,
        }
    }

    fn solution(&self) -> Assignment {
        if let Some(linear) = &self.linear {
            return linear.solution(&self.circuit);
        }
        let with_value = |&unknown: &Term| (unknown, self.circuit.word_value(&self.words[&unknown]));
        Assignment(self.unknowns.iter().map(with_value).collect())
    }

    /// One solution of `all` for each combination of values that `watched` can take. `None` if there are more than
    /// `most`, or the budget runs out.
    pub fn cases(&mut self, terms: &mut Terms, all: &[Term], watched: &[Term], most: usize) -> Option<Vec<Assignment>> {
        let (mut conditions, mut cases) = (all.to_vec(), Vec::new());
        loop {
            let mut solution = match self.solve(terms, &conditions) {
                Answer::Yes(solution) if cases.len() < most => solution,
                Answer::No => return Some(cases),
                _ => return None,
            };
            let is_the_same = solution.as_condition(terms, watched);
            conditions.push(terms.not(is_the_same));
            cases.push(solution);
        }
    }

    /// Optimises `objective` subject to `all`, by bisection. `solution` is any solution of `all`.
    pub fn optimise(
        &mut self,
        terms: &mut Terms,
        all: &[Term],
        objective: Term,
        towards: Towards,
        mut solution: Assignment,
    ) -> Optimum {
        /// Most optima lie at the end of the range or just short of it, so the first probes creep in from there.
        const FIRST_OFFSETS: [i64; 3] = [0, 1, 3];
        let mut offsets = FIRST_OFFSETS.into_iter();
        let mut limit = towards.end_of(terms.bounds(objective));
        let mut untried = limit;
        loop {
            let reached = solution.value(terms, objective);
            if !towards.is_beyond(untried, reached) {
                return Optimum { solution, limit };
            }

            let probe = match offsets.next() {
                Some(offset) if offset.unsigned_abs() + 1 < untried.abs_diff(reached) => {
                    untried - offset * towards.sign()
                }
                _ => towards.halfway(reached, untried),
            };
            let reaches_probe = towards.reaches(terms, objective, probe);
            match self.solve(terms, &[all, &[reaches_probe]].concat()) {
                Answer::Yes(better) => solution = better,
                Answer::No => {
                    untried = probe - towards.sign();
                    limit = untried;
                }
                Answer::Unknown => untried = probe - towards.sign(),
            }
        }
    }

    /// Changes `solution` so that each of `preferred`, in turn, is as near to 0 as `all` allows.
    pub fn simplify(
        &mut self,
        terms: &mut Terms,
        all: &[Term],
        preferred: &[Term],
        mut solution: Assignment,
    ) -> Assignment {
        let mut fixed = all.to_vec();
        for &term in preferred {
            if Interval::INT.includes(terms.bounds(term)) {
                let size = terms.unary(Unary::Abs, term);
                solution = self.optimise(terms, &fixed, size, Towards::Least, solution).solution;
            }
            let value = solution.value(terms, term);
            fixed.push(terms.equals(term, value));
        }
        solution
    }
}
