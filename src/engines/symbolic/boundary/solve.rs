//! Brings each side's limit and the sum that it has reached together: proofs move the one, and hunts the other.

use super::measures::{self, Measure};
use super::sides::{Side, Sides};
use crate::base::error::Result;
use crate::base::stop::Budget;
use crate::criteria::replay::{Path, Replay, Replayer};
use crate::criteria::symbolic::SymbolicObserver;
use crate::engines::sat::decider::{Answer, Decider, Towards};
use crate::engines::symbolic::hunt::{Hunter, Objective, Stage};
use crate::engines::symbolic::induction::Prover;
use crate::engines::symbolic::samples::samples;
use crate::engines::symbolic::simplify::simplify;
use crate::model::lang::types::Interval;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::step::Choice;
use crate::semantics::symbolic::frame::{self, Frame, Picks, Values};
use crate::semantics::symbolic::terms::{FIRST_EPOCH, Term, Terms};

/// The effort, in propagations of the SAT solver, that may pass without a catch.
const PATIENCE: u64 = 6_000_000;
/// For each round of closing in.
const SHORT_PATIENCE: u64 = 400_000;

pub struct Solver<'a> {
    hunter: Hunter<'a>,
    prover: Prover<'a>,
    budget: &'a Budget,
    has_invariants: bool,
}

impl<'a> Solver<'a> {
    pub fn new(replayer: Replayer<'a>, observer: &'a SymbolicObserver, budget: &'a Budget) -> Result<Self> {
        let prover = Prover::new(replayer.semantics, observer, budget);
        Ok(Solver { hunter: Hunter::new(replayer, observer, budget)?, prover, budget, has_invariants: false })
    }

    /// Bounds each open side, and hunts for the bound. Where it finds no path, it closes in from the best sum reached.
    pub fn approach(&mut self, sides: &mut Sides) -> Result<()> {
        if !std::mem::replace(&mut self.has_invariants, true) {
            self.find_invariants(sides, &[])?;
        }
        let mut pursuit = Pursuit { sides, budget: self.budget, aims: Vec::new() };
        pursuit.tighten_limits(&mut self.prover);
        for side in 0..pursuit.sides.all.len() {
            if pursuit.sides.all[side].is_of_variables() {
                pursuit.push_arguments(&mut self.hunter.replayer, side)?;
            }
        }
        pursuit.aim(|side| side.limit.filter(|_| !side.is_settled()));
        self.hunter.hunt(&mut pursuit, PATIENCE)?;
        pursuit.close_in(&mut self.hunter)
    }

    /// Tries to prove that no sum of variables lies beyond those that were reached.
    pub fn bound_by_what_is_reached(&mut self, sides: &mut Sides) -> Result<()> {
        if sides.all.iter().all(Side::is_settled) {
            return Ok(());
        }
        let mut pursuit = Pursuit { sides, budget: self.budget, aims: Vec::new() };
        let hints = pursuit.beyond_what_is_reached(&mut self.prover);
        self.find_invariants(pursuit.sides, &hints)?;
        pursuit.tighten_limits(&mut self.prover);
        Ok(())
    }

    fn find_invariants(&mut self, sides: &Sides, hints: &[Term]) -> Result<()> {
        let samples = samples(&mut self.hunter.replayer, &sides.known_paths(), self.budget)?;
        self.prover.find_invariants(&samples, hints);
        Ok(())
    }
}

struct Pursuit<'p, 'a> {
    sides: &'p mut Sides<'a>,
    budget: &'p Budget,
    /// For each side, the sum that the hunt under way looks for.
    aims: Vec<Option<i64>>,
}

impl Pursuit<'_, '_> {
    fn aim(&mut self, sum: impl Fn(&Side) -> Option<i64>) {
        self.aims = self.sides.all.iter().map(sum).collect();
    }

    /// Bounds each open side's sum under the proved invariants.
    fn tighten_limits(&mut self, prover: &mut Prover) {
        let (semantics, terms) = (self.sides.semantics, &mut prover.terms);
        for side in self.sides.all.iter_mut().filter(|side| !side.is_settled()) {
            if self.budget.cut(terms.bytes()).is_some() {
                break;
            }
            let frame = frame_taking(terms, semantics, prover.frame.before.clone(), side.way.edge);
            let measure = measures::of_frame(terms, semantics, &frame, side.way);
            let (counts, sum) = side.objective(terms, measure);
            let is_unfollowed = frame.is_unfollowed(terms);
            let conditions = [&prover.invariants[..], &[terms.or(counts, is_unfollowed)]].concat();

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

    /// For each open side, that its sum is more extreme than any reached. Induction may show that none is.
    fn beyond_what_is_reached(&self, prover: &mut Prover) -> Vec<Term> {
        let mut conditions = Vec::new();
        for side in self.sides.all.iter().filter(|side| !side.is_settled()) {
            let sum = measures::of_frame(&mut prover.terms, self.sides.semantics, &prover.frame, side.way).variables;
            if let Some(reached) = side.reached_sum() {
                conditions.push(side.towards.reaches(&mut prover.terms, sum, reached + side.towards.sign()));
            }
        }
        conditions
    }

    /// Bisects, for all sides at once, between the best sum reached and the nearest that a hunt has missed.
    fn close_in(&mut self, hunter: &mut Hunter) -> Result<()> {
        // A side that has reached nothing yet is content with any sum.
        let any_sum = |side: &Side| Interval::INT.low * side.towards.sign();
        self.aim(|side| (side.limit.is_some() && side.reached_sum().is_none()).then(|| any_sum(side)));
        hunter.hunt(self, PATIENCE / 2)?;

        let mut missed: Vec<Option<i64>> = self.sides.all.iter().map(|side| side.limit).collect();
        while self.budget.cut(0).is_none() {
            self.aims = self.sides.all.iter().zip(&missed).map(|(side, &missed)| halfway_to(side, missed?)).collect();
            if self.is_all_caught() {
                break;
            }
            hunter.hunt(self, SHORT_PATIENCE)?;
            for (missed, unmet) in missed.iter_mut().zip(&self.aims) {
                *missed = unmet.or(*missed);
            }
        }
        Ok(())
    }

    /// From the extreme state that the side has reached, tries the extreme arguments.
    fn push_arguments(&mut self, replayer: &mut Replayer, side: usize) -> Result<()> {
        let (semantics, side) = (self.sides.semantics, &self.sides.all[side]);
        let way = side.way;
        if measures::summed_arguments(&semantics.model, way.edge).is_empty() || self.budget.cut(0).is_some() {
            return Ok(());
        }
        let Some([approach @ .., _]) = side.path().map(Vec::as_slice) else { return Ok(()) };
        let approach = approach.to_vec();
        let Some(position) = replayer.end_of(&approach)? else { return Ok(()) };

        let terms = &mut Terms::default();
        let before = frame::known_values(terms, semantics, &position.state);
        let frame = frame_taking(terms, semantics, before, way.edge);
        let measure = measures::of_frame(terms, semantics, &frame, way);

        let mut decider = Decider::new(self.budget);
        let Some(solution) = decider.solve(terms, &[measure.is_taken]).solution() else { return Ok(()) };
        for towards in Towards::BOTH {
            let mut best = decider.optimise(terms, &[measure.is_taken], measure.arguments, towards, solution.clone());
            let last = frame.choice(terms, semantics, &mut best.solution);
            self.note_path(replayer, &[&approach[..], &[last]].concat())?;
        }
        Ok(())
    }

    /// Gives the sides that the path takes to a new extreme.
    fn note_path(&mut self, replayer: &mut Replayer, path: &[Choice]) -> Result<Vec<usize>> {
        let Some(replay) = replayer.replay(path)? else { return Ok(Vec::new()) };
        let mut improved = Vec::new();
        for (done, (position, step)) in replay.positions.iter().zip(&replay.steps).enumerate() {
            improved.extend(self.sides.note(&position.state, step, &|| path[..=done].to_vec()));
        }
        Ok(improved)
    }

    /// The behaviours of the last step, each with the sums that the sides are after.
    fn last_sums(&self, replay: &Replay) -> Vec<(usize, i64, Option<i64>)> {
        let Some((position, step)) = replay.positions.iter().zip(&replay.steps).next_back() else { return Vec::new() };
        let measures = measures::of_step(self.sides.semantics, &position.state, step);
        let wants_arguments = !self.sides.all.iter().all(Side::is_of_variables);
        let sums =
            |measure: &Measure| (measure.behaviour, measure.variables, wants_arguments.then_some(measure.arguments));
        measures.iter().map(sums).collect()
    }

    /// Tells whether there were any.
    fn drop_met_aims(&mut self) -> bool {
        let mut has_dropped = false;
        for (side, aim) in self.sides.all.iter().zip(&mut self.aims) {
            if let (Some(wanted), Some(reached)) = (*aim, side.reached_sum())
                && !side.towards.is_beyond(wanted, reached)
            {
                *aim = None;
                has_dropped = true;
            }
        }
        has_dropped
    }
}

impl Objective for Pursuit<'_, '_> {
    fn is_all_caught(&self) -> bool {
        self.aims.iter().all(Option::is_none)
    }

    fn wanted(&self, terms: &mut Terms, stage: &Stage) -> Vec<Term> {
        let mut wanted = Vec::new();
        for (side, &aim) in self.sides.all.iter().zip(&self.aims) {
            let Some(aim) = aim else { continue };
            let measure = measures::of_frame(terms, self.sides.semantics, &stage.frame, side.way);
            let (counts, sum) = side.objective(terms, measure);
            let is_far_enough = side.towards.reaches(terms, sum, aim);
            wanted.push(terms.and(counts, is_far_enough));
        }
        wanted
    }

    fn catch(&mut self, replayer: &mut Replayer, path: Path) -> Result<Option<Path>> {
        let Some(replay) = replayer.replay(&path)? else { return Ok(None) };
        let sums = self.last_sums(&replay);
        let path =
            simplify(replayer, path, |replay| matches!(replay, Ok(Some(replay)) if self.last_sums(&replay) == sums));

        for side in self.note_path(replayer, &path)? {
            self.push_arguments(replayer, side)?;
        }
        Ok(self.drop_met_aims().then_some(path))
    }
}

/// The middle of the sums between the one reached and the one `missed`, if there are any.
fn halfway_to(side: &Side, missed: i64) -> Option<i64> {
    let reached = side.reached_sum()?;
    let untried = missed - side.towards.sign();
    side.towards.is_beyond(untried, reached).then(|| side.towards.halfway(reached, untried))
}

fn frame_taking(terms: &mut Terms, semantics: &Semantics, before: Values, edge: EdgeId) -> Frame {
    Frame::new(terms, semantics, before, FIRST_EPOCH, &Taking { model: &semantics.model, edge })
}

/// The steps that take one edge.
struct Taking<'a> {
    model: &'a Model,
    edge: EdgeId,
}

impl Picks for Taking<'_> {
    fn fires(&self, other: EdgeId) -> Option<bool> {
        let synchronises = |edge: EdgeId| self.model.edges[edge].sync.is_some();
        if other == self.edge {
            Some(true)
        } else if synchronises(self.edge) && synchronises(other) {
            None
        } else {
            Some(false)
        }
    }
}
