//! The Tseitin encoding of gates into the SAT solver's clauses, with structural hashing and constant folding.

use batsat::{Callbacks, ClauseKind, Solver, SolverInterface, SolverOpts, TheoryArg, lbool};

use crate::base::Map;
use crate::base::budget::Budget;

pub type Bit = batsat::Lit;

/// Ends a query when its conflicts or the user's budget run out.
struct QueryLimit {
    conflicts_left: u64,
    budget: Budget,
    is_cut: bool,
}

impl Callbacks for QueryLimit {
    fn on_new_clause(&mut self, _clause: &[Bit], kind: ClauseKind) {
        if kind != ClauseKind::Axiom {
            self.conflicts_left = self.conflicts_left.saturating_sub(1);
            self.is_cut = self.budget.cut(0).is_some();
        }
    }

    fn stop(&self) -> bool {
        self.conflicts_left == 0 || self.is_cut
    }
}

/// Gives some bits a meaning beyond the clauses, and follows the SAT solver's decisions.
pub trait Theory {
    /// `assigned` are all bits that hold, in order. The error has some of them that cannot hold together.
    fn check(&mut self, assigned: &[Bit]) -> Result<(), Vec<Bit>>;

    /// The number of decisions.
    fn level(&self) -> usize;

    fn push_level(&mut self);

    fn backtrack(&mut self, level: usize);
}

struct Attached<'a, T>(&'a mut T);

impl<T: Theory> batsat::Theory for Attached<'_, T> {
    fn partial_check(&mut self, solver: &mut TheoryArg) {
        if let Err(conflict) = self.0.check(solver.model()) {
            solver.raise_conflict(&Vec::from_iter(conflict.into_iter().map(|bit| !bit)), false);
        }
    }

    fn final_check(&mut self, solver: &mut TheoryArg) {
        self.partial_check(solver);
    }

    fn n_levels(&self) -> usize {
        self.0.level()
    }

    fn create_level(&mut self) {
        self.0.push_level();
    }

    fn pop_levels(&mut self, count: usize) {
        self.0.backtrack(self.0.level() - count);
    }

    fn explain_propagation(&mut self, _bit: Bit) -> &[Bit] {
        unreachable!("a theory sets no bit")
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Gate {
    And(Bit, Bit),
    Xor(Bit, Bit),
    Mux(Bit, Bit, Bit),
}

pub struct Circuit {
    solver: Solver<QueryLimit>,
    gates: Map<Gate, Bit>,
    pub one: Bit,
    /// A buffer that `require` reuses.
    clause: Vec<Bit>,
}

impl Circuit {
    pub fn new(budget: &Budget) -> Self {
        let limit = QueryLimit { conflicts_left: 0, budget: budget.clone(), is_cut: false };
        let mut solver = Solver::new(SolverOpts::default(), limit);
        let one = Bit::new(solver.new_var_default(), true);
        let mut circuit = Circuit { solver, gates: Map::default(), one, clause: Vec::new() };
        circuit.require(&[one]);
        circuit
    }

    pub fn zero(&self) -> Bit {
        !self.one
    }

    pub fn constant(&self, value: bool) -> Bit {
        if value { self.one } else { self.zero() }
    }

    pub fn size(&self) -> usize {
        self.solver.num_vars() as usize
    }

    /// The work so far, in propagations. Unlike time, it is the same for the same queries on any machine.
    pub fn effort(&self) -> u64 {
        const PROPAGATIONS_PER_GATE: u64 = 4;
        self.solver.num_propagations() + PROPAGATIONS_PER_GATE * self.size() as u64
    }

    pub fn fresh(&mut self) -> Bit {
        Bit::new(self.solver.new_var_default(), true)
    }

    /// Adds the clause `bits` for good.
    pub fn require(&mut self, bits: &[Bit]) {
        self.clause.clear();
        self.clause.extend_from_slice(bits);
        self.solver.add_clause_reuse(&mut self.clause);
    }

    /// Solves under the assumptions. `None` if that takes more than `conflicts`.
    pub fn is_satisfiable(&mut self, assumed: &[Bit], conflicts: u64) -> Option<bool> {
        self.solve(&mut batsat::EmptyTheory::new(), assumed, conflicts)
    }

    /// The same for solutions that the `theory` accepts.
    pub fn is_satisfiable_in(&mut self, theory: &mut impl Theory, assumed: &[Bit], conflicts: u64) -> Option<bool> {
        self.solve(&mut Attached(theory), assumed, conflicts)
    }

    fn solve(&mut self, theory: &mut impl batsat::Theory, assumed: &[Bit], conflicts: u64) -> Option<bool> {
        self.solver.cb_mut().conflicts_left = conflicts;
        let answer = self.solver.solve_limited_th(theory, assumed);
        (answer != lbool::UNDEF).then_some(answer == lbool::TRUE)
    }

    /// The bit's value in the last solution.
    pub fn value(&self, bit: Bit) -> bool {
        self.solver.value_lit(bit) == lbool::TRUE
    }

    fn gate<const N: usize>(&mut self, gate: Gate, clauses: impl Fn(Bit) -> [[Bit; 3]; N]) -> Bit {
        if let Some(&known) = self.gates.get(&gate) {
            return known;
        }
        let output = self.fresh();
        for clause in clauses(output) {
            self.require(&clause);
        }
        self.gates.insert(gate, output);
        output
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        // The constants are the least bits.
        let (a, b) = (a.min(b), a.max(b));
        match a {
            _ if a == self.zero() || a == !b => self.zero(),
            _ if a == self.one || a == b => b,
            _ => self.gate(Gate::And(a, b), |out| [[!a, !b, out], [a, !out, !out], [b, !out, !out]]),
        }
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let is_flipped = a.sign() != b.sign();
        let [a, b] = [a.min(b), a.max(b)].map(|bit| Bit::new(bit.var(), true));
        let output = match a {
            _ if a == b => self.zero(),
            _ if a == self.one => !b,
            _ => self.gate(Gate::Xor(a, b), |out| [[!a, !b, !out], [a, b, !out], [a, !b, out], [!a, b, out]]),
        };
        if is_flipped { !output } else { output }
    }

    pub fn mux(&mut self, when: Bit, then: Bit, otherwise: Bit) -> Bit {
        let (one, zero) = (self.one, self.zero());
        match (when, then, otherwise) {
            _ if when == one || then == otherwise => then,
            _ if when == zero => otherwise,
            _ if then == one => self.or(when, otherwise),
            _ if then == zero => self.and(!when, otherwise),
            _ if otherwise == one => self.or(!when, then),
            _ if otherwise == zero => self.and(when, then),
            (c, a, b) => self.gate(Gate::Mux(c, a, b), |out| {
                [[!c, !a, out], [!c, a, !out], [c, !b, out], [c, b, !out], [!a, !b, out], [a, b, !out]]
            }),
        }
    }
}
