//! Bounded model checking from several reachable positions at once.
//!
//! Each instance unrolls the model and its observer from one position, a step deeper at each turn, and asks the solver
//! whether the last step can meet the objective. The instance that has spent least goes next, and each witness starts
//! a new instance where it ends. So what lies just beyond known states is found cheaply, while the instance at the
//! initial state keeps the search complete up to its depth.

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::criteria::replay::{Path, Position, Replayer};
use crate::criteria::symbolic::{After, Covers, SymbolicObserver, Tokens};
use crate::engines::sat::decider::Decider;
use crate::semantics::symbolic::{FALSE, Frame, Term, Terms, Unrolling};

const MAX_DEPTH: usize = 100;
const MAX_INSTANCES: usize = 12;
/// The instance at the initial state gets as much effort as this many of the others.
const FIRST_INSTANCE_SHARE: u64 = 6;
/// An instance whose query needs more goes a step deeper instead.
pub const CONFLICTS_PER_QUERY: u64 = 6_000;
/// What building a frame is charged.
const PROPAGATIONS_PER_TERM: u64 = 10;
/// What each query is charged, so that the search ends even if all queries fold to constants.
const PROPAGATIONS_PER_QUERY: u64 = 100;

/// What a bounded search looks for.
pub trait Objective {
    /// Whether nothing is left to look for.
    fn is_met(&self) -> bool;

    /// Conditions on a path's last frame, any of which makes it a witness. `covers` tells when that covers each item.
    fn conditions(&self, terms: &mut Terms, frame: &Frame, covers: &Covers) -> Vec<Term>;

    /// Checks a witness, which may be spurious. If it brings progress, gives the path from which to go on.
    fn accept(&mut self, replayer: &mut Replayer, witness: Path) -> Result<Option<Path>>;
}

struct Instance {
    /// The path to `start`.
    prefix: Path,
    start: Position,
    /// Made when the instance first has its turn.
    unrolling: Option<Unrolling>,
    /// The observer's tokens at the end of the unrolling, and what each frame covers.
    tokens: Tokens,
    covers: Vec<Covers>,
    decider: Decider,
    /// The frame to ask about next.
    depth: usize,
    /// The propagations that it has spent without progress in the current search.
    spent: u64,
}

/// Keeps its instances, with their unrollings and learnt clauses, from one search to the next.
pub struct BoundedChecker<'a> {
    observer: &'a SymbolicObserver<'a>,
    budget: &'a Budget,
    pub replayer: Replayer<'a>,
    terms: Terms,
    instances: Vec<Instance>,
    conflicts_per_query: u64,
}

impl<'a> BoundedChecker<'a> {
    pub fn new(replayer: Replayer<'a>, observer: &'a SymbolicObserver<'a>, budget: &'a Budget) -> Result<Self> {
        BoundedChecker::within(replayer, observer, budget, CONFLICTS_PER_QUERY)
    }

    pub fn within(
        replayer: Replayer<'a>,
        observer: &'a SymbolicObserver<'a>,
        budget: &'a Budget,
        conflicts_per_query: u64,
    ) -> Result<Self> {
        let (terms, instances) = Default::default();
        let mut checker = BoundedChecker { observer, budget, replayer, terms, instances, conflicts_per_query };
        checker.start_after(Vec::new())?;
        Ok(checker)
    }

    /// Adds an instance at the end of `prefix`. If there is no room, it replaces the later one that has spent most.
    pub fn start_after(&mut self, prefix: Path) -> Result<()> {
        let Some(start) = self.replayer.end_of(&prefix)? else { return Ok(()) };
        if self.instances.iter().any(|instance| instance.start == start) {
            return Ok(());
        }
        if self.instances.len() == MAX_INSTANCES
            && let Some(costliest) = (1..MAX_INSTANCES).max_by_key(|&instance| self.instances[instance].spent)
        {
            self.instances.remove(costliest);
        }

        let decider = Decider::new(self.budget).with_conflict_limit(self.conflicts_per_query);
        let (tokens, covers) = (self.observer.known_tokens(&start.tokens), Vec::new());
        self.instances.push(Instance { prefix, start, unrolling: None, tokens, covers, decider, depth: 0, spent: 0 });
        Ok(())
    }

    /// Goes on until the objective is met, or `max_idle_propagations` have been spent since the last progress.
    pub fn search(&mut self, objective: &mut dyn Objective, max_idle_propagations: u64) -> Result<()> {
        for instance in &mut self.instances {
            (instance.depth, instance.spent) = (0, 0);
        }

        let mut idle = 0;
        while !objective.is_met() && idle < max_idle_propagations && self.budget.cut(self.bytes()).is_none() {
            let Some(instance) = self.next_instance() else { break };
            let effort_before = self.effort(instance);
            let witness = self.query(instance, objective);
            let spent = self.effort(instance) - effort_before + PROPAGATIONS_PER_QUERY;

            if let Some(witness) = witness
                && let Some(prefix) = objective.accept(&mut self.replayer, witness)?
            {
                idle = 0;
                self.start_after(prefix)?;
            } else {
                idle += spent;
                self.instances[instance].spent += spent;
                self.instances[instance].depth += 1;
            }
        }
        Ok(())
    }

    /// Of the instances that can go deeper, the one that has used least of its share.
    fn next_instance(&self) -> Option<usize> {
        let cost = |&own: &usize| self.instances[own].spent * if own == 0 { 1 } else { FIRST_INSTANCE_SHARE };
        (0..self.instances.len()).filter(|&own| self.instances[own].depth < MAX_DEPTH).min_by_key(cost)
    }

    fn bytes(&self) -> usize {
        self.terms.bytes() + self.instances.iter().map(|instance| instance.decider.bytes()).sum::<usize>()
    }

    fn effort(&self, instance: usize) -> u64 {
        self.instances[instance].decider.effort() + PROPAGATIONS_PER_TERM * self.terms.count() as u64
    }

    /// Asks for a witness that ends in the frame at the instance's depth.
    fn query(&mut self, instance: usize, objective: &dyn Objective) -> Option<Path> {
        let (terms, semantics, instance) = (&mut self.terms, self.replayer.semantics, &mut self.instances[instance]);
        let depth = instance.depth;
        let unrolling =
            instance.unrolling.get_or_insert_with(|| Unrolling::new(terms, semantics, &instance.start.state));
        if instance.covers.len() == depth {
            let frame = unrolling.deepen(terms, semantics);
            let After { tokens, covers } = self.observer.advance(terms, semantics, frame, &instance.tokens);
            instance.tokens = tokens;
            instance.covers.push(covers);
        }

        let last = unrolling.frames().nth(depth)?;
        let steps: Vec<Term> = unrolling.frames().take(depth).map(|frame| frame.is_step).collect();
        let mut wanted = objective.conditions(terms, last, &instance.covers[depth]);
        wanted.retain(|&condition| condition != FALSE);
        if steps.contains(&FALSE) {
            // No run is this long, so the instance is finished.
            instance.depth = MAX_DEPTH;
            return None;
        }
        if wanted.is_empty() {
            return None;
        }

        let mut solution = instance.decider.solve_any(terms, &steps, &wanted).solution()?;
        let mut path = instance.prefix.clone();
        path.extend(unrolling.path(terms, semantics, &mut solution).take(depth));
        // A guard that faults shows a model error although its edge is no part of any step.
        path.push(match last.candidates.iter().find(|candidate| solution.holds(terms, candidate.guard_faults)) {
            Some(faulting) => [faulting.part(terms, &mut solution)].into(),
            None => last.choice(terms, semantics, &mut solution),
        });
        Some(path)
    }
}
