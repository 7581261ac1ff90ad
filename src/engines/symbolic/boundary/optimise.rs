//! Closes the gap of each side: induction tightens its limit, and bounded model checking improves the sum reached.

use super::measures::{self, Measure};
use super::sides::{Side, Sides};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::criteria::replay::{Path, Replay, Replayer};
use crate::criteria::symbolic::{Covers, SymbolicObserver};
use crate::engines::sat::decider::{Answer, Decider, Towards};
use crate::engines::symbolic::bmc::{BoundedChecker, Objective};
use crate::engines::symbolic::candidates::reachable_positions;
use crate::engines::symbolic::induction::Prover;
use crate::engines::symbolic::minimise::minimise;
use crate::model::lang::types::Interval;
use crate::semantics::step::Choice;
use crate::semantics::symbolic::{Frame, Term, Terms, frame};

/// What the search for the limits may spend without progress.
const MAX_IDLE_PROPAGATIONS: u64 = 6_000_000;
/// The same for one round of bisection.
const MAX_IDLE_PROPAGATIONS_PER_ROUND: u64 = 400_000;

/// Optimises the sums of the variables, and then those of the arguments in the extreme states. In between, `climb` may
/// improve the sums that were reached.
pub fn optimise(
    sides: &mut Sides,
    replayer: Replayer,
    observer: &SymbolicObserver,
    budget: &Budget,
    climb: impl FnOnce(&mut Sides) -> Result<()>,
) -> Result<()> {
    let prover = &mut Prover::new(replayer.semantics, observer, budget);
    let checker = &mut BoundedChecker::new(replayer, observer, budget)?;
    prover.find_invariants(&reachable_positions(&mut checker.replayer, &sides.known_paths(), budget)?, &[]);
    let mut variables = TargetSums { sides, budget, targets: Vec::new() };
    variables.close_gaps(prover, checker)?;
    climb(variables.sides)?;

    // Induction may now prove that no sum lies beyond those that were reached.
    if !variables.sides.all.iter().all(Side::is_settled) {
        let hints = variables.beyond_what_is_reached(prover);
        let samples = reachable_positions(&mut checker.replayer, &variables.sides.known_paths(), budget)?;
        prover.find_invariants(&samples, &hints);
        variables.tighten_limits(prover);
    }

    let mut of_arguments = sides.of_arguments();
    TargetSums { sides: &mut of_arguments, budget, targets: Vec::new() }.close_gaps(prover, checker)?;
    sides.adopt_arguments(of_arguments);
    Ok(())
}

struct TargetSums<'p, 'a> {
    sides: &'p mut Sides<'a>,
    budget: &'p Budget,
    /// For each side, the sum that the current search is to reach, if any.
    targets: Vec<Option<i64>>,
}

impl TargetSums<'_, '_> {
    /// Bounds each open side and looks for a path to the bound. Failing that, it bisects from the best sum reached.
    fn close_gaps(&mut self, prover: &mut Prover, checker: &mut BoundedChecker) -> Result<()> {
        self.tighten_limits(prover);
        for side in 0..self.sides.all.len() {
            if self.sides.all[side].is_of_variables() {
                self.push_arguments(&mut checker.replayer, side)?;
            }
        }
        self.set_targets(|side| side.limit.filter(|_| !side.is_settled()));
        checker.search(self, MAX_IDLE_PROPAGATIONS)?;
        self.bisect(checker)
    }

    fn set_targets(&mut self, sum: impl Fn(&Side) -> Option<i64>) {
        self.targets = self.sides.all.iter().map(sum).collect();
    }

    /// Bounds each open side's sum under the proved invariants.
    fn tighten_limits(&mut self, prover: &mut Prover) {
        let (semantics, terms) = (self.sides.semantics, &mut prover.terms);
        for side in self.sides.all.iter_mut().filter(|side| !side.is_settled()) {
            if self.budget.cut(terms.bytes()).is_some() {
                break;
            }
            let frame = Frame::with_edge(terms, semantics, &prover.frame.before, side.definition.edge);
            let measure = measures::of_frame(terms, semantics, &frame, side.definition);
            let (counts, sum) = side.objective(terms, measure);
            let exceeds_unwinding = frame.exceeds_unwinding(terms);
            let conditions = [&prover.invariants[..], &[terms.or(counts, exceeds_unwinding)]].concat();

            let mut decider = Decider::new(self.budget);
            match decider.solve(terms, &conditions) {
                Answer::Yes(solution) => {
                    let optimum = decider.optimise(terms, &conditions, sum, side.towards, solution);
                    side.limit = Some(optimum.limit);
                }
                Answer::No => side.limit = None,
                Answer::Unknown => {}
            }
        }
    }

    /// For each open side, the condition that its sum is beyond the best one reached. These are atoms for Houdini.
    fn beyond_what_is_reached(&self, prover: &mut Prover) -> Vec<Term> {
        let mut conditions = Vec::new();
        for side in self.sides.all.iter().filter(|side| !side.is_settled()) {
            let sum =
                measures::of_frame(&mut prover.terms, self.sides.semantics, &prover.frame, side.definition).variables;
            if let Some(reached) = side.reached_sum() {
                conditions.push(side.towards.reaches(&mut prover.terms, sum, reached + side.towards.sign()));
            }
        }
        conditions
    }

    /// Bisects, for all sides at once, between the best sum reached and the nearest one that a search has missed.
    fn bisect(&mut self, checker: &mut BoundedChecker) -> Result<()> {
        // A side that has reached nothing yet is content with any sum.
        let any_sum = |side: &Side| Interval::INT.low * side.towards.sign();
        self.set_targets(|side| (side.limit.is_some() && side.reached_sum().is_none()).then(|| any_sum(side)));
        checker.search(self, MAX_IDLE_PROPAGATIONS / 2)?;

        let mut missed: Vec<Option<i64>> = self.sides.all.iter().map(|side| side.limit).collect();
        while self.budget.cut(0).is_none() {
            self.targets =
                self.sides.all.iter().zip(&missed).map(|(side, &missed)| halfway_to(side, missed?)).collect();
            if self.is_met() {
                break;
            }
            checker.search(self, MAX_IDLE_PROPAGATIONS_PER_ROUND)?;
            for (missed, unmet) in missed.iter_mut().zip(&self.targets) {
                *missed = unmet.or(*missed);
            }
        }
        Ok(())
    }

    /// Optimises the arguments of the last step, in the most extreme state that the side has reached.
    fn push_arguments(&mut self, replayer: &mut Replayer, side: usize) -> Result<()> {
        let (semantics, side) = (self.sides.semantics, &self.sides.all[side]);
        let definition = side.definition;
        if measures::summed_arguments(&semantics.model, definition.edge).is_empty() || self.budget.cut(0).is_some() {
            return Ok(());
        }
        let Some([prefix @ .., _]) = side.path().map(Vec::as_slice) else { return Ok(()) };
        let prefix = prefix.to_vec();
        let Some(position) = replayer.end_of(&prefix)? else { return Ok(()) };

        let terms = &mut Terms::default();
        let before = frame::known_values(terms, semantics, &position.state);
        let frame = Frame::with_edge(terms, semantics, &before, definition.edge);
        let measure = measures::of_frame(terms, semantics, &frame, definition);

        let mut decider = Decider::new(self.budget);
        let Some(solution) = decider.solve(terms, &[measure.is_taken]).solution() else { return Ok(()) };
        for towards in Towards::BOTH {
            let mut best = decider.optimise(terms, &[measure.is_taken], measure.arguments, towards, solution.clone());
            let last = frame.choice(terms, semantics, &mut best.solution);
            self.note_path(replayer, &[&prefix[..], &[last]].concat())?;
        }
        Ok(())
    }

    /// Measures each step of the path, and gives the sides whose best sum it improves.
    fn note_path(&mut self, replayer: &mut Replayer, path: &[Choice]) -> Result<Vec<usize>> {
        let Some(replay) = replayer.replay(path)? else { return Ok(Vec::new()) };
        let mut improved = Vec::new();
        for (done, (position, step)) in replay.positions.iter().zip(&replay.steps).enumerate() {
            improved.extend(self.sides.note(&position.state, step, &|| path[..=done].to_vec()));
        }
        Ok(improved)
    }

    /// The behaviours of the last step with their sums, which minimising a witness must not change.
    fn last_sums(&self, replay: &Replay) -> Vec<(usize, i64, Option<i64>)> {
        let Some((position, step)) = replay.positions.iter().zip(&replay.steps).next_back() else { return Vec::new() };
        let measures = measures::of_step(self.sides.semantics, &position.state, step);
        let wants_arguments = !self.sides.all.iter().all(Side::is_of_variables);
        let sums =
            |measure: &Measure| (measure.behaviour, measure.variables, wants_arguments.then_some(measure.arguments));
        measures.iter().map(sums).collect()
    }

    /// Clears the targets that have been reached, and tells whether there were any.
    fn drop_met_targets(&mut self) -> bool {
        let mut has_dropped = false;
        for (side, target) in self.sides.all.iter().zip(&mut self.targets) {
            if let (Some(wanted), Some(reached)) = (*target, side.reached_sum())
                && !side.towards.is_beyond(wanted, reached)
            {
                *target = None;
                has_dropped = true;
            }
        }
        has_dropped
    }
}

impl Objective for TargetSums<'_, '_> {
    fn is_met(&self) -> bool {
        self.targets.iter().all(Option::is_none)
    }

    fn conditions(&self, terms: &mut Terms, frame: &Frame, _covers: &Covers) -> Vec<Term> {
        let mut wanted = Vec::new();
        for (side, &target) in self.sides.all.iter().zip(&self.targets) {
            let Some(target) = target else { continue };
            let measure = measures::of_frame(terms, self.sides.semantics, frame, side.definition);
            let (counts, sum) = side.objective(terms, measure);
            let is_far_enough = side.towards.reaches(terms, sum, target);
            wanted.push(terms.and(counts, is_far_enough));
        }
        wanted
    }

    fn accept(&mut self, replayer: &mut Replayer, path: Path) -> Result<Option<Path>> {
        let Some(replay) = replayer.replay(&path)? else { return Ok(None) };
        let sums = self.last_sums(&replay);
        let path =
            minimise(replayer, path, |replay| matches!(replay, Ok(Some(replay)) if self.last_sums(&replay) == sums));

        for side in self.note_path(replayer, &path)? {
            self.push_arguments(replayer, side)?;
        }
        Ok(self.drop_met_targets().then_some(path))
    }
}

/// The middle of the sums between the one reached and the one `missed`, if there are any.
fn halfway_to(side: &Side, missed: i64) -> Option<i64> {
    let reached = side.reached_sum()?;
    let untried = missed - side.towards.sign();
    side.towards.is_beyond(untried, reached).then(|| side.towards.halfway(reached, untried))
}
