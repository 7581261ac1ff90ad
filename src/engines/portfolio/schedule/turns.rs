//! The short turns that the other engines have while the search goes on. They grow with the search's own work, so that
//! the portfolio is never much slower than the engine that suits the model.

use std::time::Duration;

use super::{Aim, Schedule};
use crate::base::error::Result;
use crate::engines::portfolio::few_clocks::FewClocks;
use crate::engines::portfolio::problem::{Engine, Problem};
use crate::engines::search::roaming::Roamer;
use crate::engines::search::steering::{self, Walk};
use crate::engines::search::{Bounds, Ending, Pause, Work};
use crate::engines::symbolic::Turn;

/// Guided walks get their turn when the search is heading for more than this many states times processes.
const WORK_BEFORE_WALKS: u64 = 10_000_000;
const TIMED_WORK_BEFORE_WALKS: u64 = 2_000_000;
/// A state of fewer processes costs as much as one of this many.
const FEWEST_COUNTED_PROCESSES: usize = 5;

/// The others have a turn when the search has done this much work, and again each time that has grown by the factor.
const WORK_BEFORE_FIRST_TURN: u64 = 1 << 21;
const WORK_GROWTH: u64 = 4;
/// Before this much work a turn is only a glance of the solver, and a small search is not interrupted at all.
const WORK_BEFORE_BRIEF_TURN: u64 = 1 << 25;
/// The solver has a propagation for so much of the search's work, in a turn for proofs and in one for witnesses too. That
/// slows a search that wins by about a fifth.
const WORK_PER_PROOF_PROPAGATION: u64 = 48;
const WORK_PER_PROPAGATION: u64 = 128;
const GLANCE: Turn = Turn::Glance(200_000);
/// Roaming may go without a new item for the search's work divided by this. Without clocks it has less, as the search
/// remembers steps and so takes far less for one than a walk does.
const TIMED_ROAMING_PARTS: u64 = 2;
const ROAMING_PARTS: u64 = 16;
/// The work on a step of a steered walk, besides its guards and its zone.
const WORK_PER_STEERED_STEP: u64 = 100;
/// About what a step takes to be planned, given a time and replayed.
const TIME_PER_PLANNED_STEP: Duration = Duration::from_micros(50);

/// The engines that keep what they have learnt from turn to turn. Each is set up when it is first needed.
#[derive(Default)]
pub(super) struct Others<'a> {
    has_steered: bool,
    roamer: Option<Roamer<'a>>,
    few_clocks: Option<FewClocks<'a>>,
}

impl<'a> Schedule<'a> {
    /// Searches until it is the solver's full turn. Tells whether the turns on the way leave nothing to do.
    pub(super) fn search_in_turns(&mut self) -> Result<bool> {
        let mut bounds = Bounds {
            held: self.states_before_solver(),
            expected: self.states_before_walks(),
            work: None,
            found: self.enough,
        };
        let mut work = Work { most: WORK_BEFORE_FIRST_TURN, per_visit: self.cost.visiting_work };
        loop {
            bounds.work = self.can_take_turns().then_some(work);
            self.analysis.exploration.run_within(bounds)?;
            match self.analysis.exploration.ending {
                Ending::Paused(Pause::Work) => {
                    self.take_turns(work)?;
                    // With clocks, a search that has few states may yet be far from its end.
                    if work.most >= WORK_BEFORE_BRIEF_TURN && self.problem.model().is_timed() && self.is_all_settled() {
                        return Ok(true);
                    }
                    work.most = work.most.saturating_mul(WORK_GROWTH);
                }
                Ending::Paused(Pause::Expected) => {
                    self.steer(steering::MOST_FRUITLESS_STEPS)?;
                    if self.is_all_settled() {
                        return Ok(true);
                    }
                    bounds.expected = None;
                }
                Ending::Paused(Pause::Found) if self.open_items().is_empty() => return Ok(true),
                Ending::Paused(Pause::Found) => bounds.found = None,
                _ => return Ok(false),
            }
            self.narrow_search();
        }
    }

    /// A search on samples leaves the solver model errors to look for.
    fn is_all_settled(&self) -> bool {
        self.open_items().is_empty() && self.analysis.exploration.precision().is_complete()
    }

    /// The turns that the others have earned by so much `work` of the search, the cheapest first.
    fn take_turns(&mut self, work: Work) -> Result<()> {
        let (problem, may_encode) = (self.problem, work.most >= self.cost.encoding_work);
        if work.most < WORK_BEFORE_BRIEF_TURN {
            let is_glance_due = may_encode && !self.analysis.exploration.is_small();
            return if is_glance_due { self.solve(GLANCE) } else { Ok(()) };
        }

        self.roam(work.most / if problem.model().is_timed() { TIMED_ROAMING_PARTS } else { ROAMING_PARTS })?;
        // Without clocks, the solver's paths are real. The first turn is too short to find one that the walks have not.
        let seeks_paths = !problem.model().is_timed() && work.most > WORK_BEFORE_BRIEF_TURN;
        if may_encode {
            let [for_proofs, for_paths] = [WORK_PER_PROOF_PROPAGATION, WORK_PER_PROPAGATION].map(|own| work.most / own);
            self.solve(if seeks_paths { Turn::Brief(for_paths) } else { Turn::Proofs(for_proofs) })?;
        }
        let open = self.open_items();
        let few_clocks = self.others.few_clocks.get_or_insert_with(|| FewClocks::new(problem));
        few_clocks.settle(open, work, &self.budget, &mut self.analysis.findings)
    }

    /// Runs long random walks until so much work has found no open item.
    pub(super) fn roam(&mut self, fruitless_work: u64) -> Result<()> {
        let Problem { semantics, observer, settings, .. } = self.problem;
        if self.open_items().is_empty() || self.cost.is_heavy || !self.can_take_turns() {
            return Ok(());
        }
        // Steered walks go first, as what they find is far shorter.
        if !self.others.has_steered {
            let clocks = u64::from(semantics.model.program().clocks);
            let steps = fruitless_work / (self.cost.visiting_work + WORK_PER_STEERED_STEP + clocks * clocks);
            self.steer(steps.min(steering::MOST_FRUITLESS_STEPS))?;
        }
        let mut open = self.open_items();
        open.retain(|&item| !observer.is_timed_item(item));
        let roamer = match &mut self.others.roamer {
            Some(roamer) => roamer,
            none => none.insert(Roamer::new(semantics, observer, self.cost.visiting_work, settings.seed)?),
        };
        let walks = roamer.roam(&mut open, fruitless_work, &self.budget)?;
        self.leave_time_for(&walks);
        self.add_walks(walks);
        Ok(())
    }

    /// Tells the search what the others have settled. While it must go on anyway, it may yet find shorter witnesses.
    fn narrow_search(&mut self) {
        let is_all_settled = self.open_items().is_empty();
        let (exploration, findings) = (&mut self.analysis.exploration, &self.analysis.findings);
        exploration.settle(findings.settled().filter(|item| is_all_settled || findings.proofs.contains_key(item)));
    }

    /// No other engine can shorten a search that has states to count or items to discover.
    pub(super) fn can_take_turns(&self) -> bool {
        self.aim == Aim::Items && !self.problem.observer.is_open() && self.problem.settings.engine == Engine::Auto
    }

    fn states_before_walks(&self) -> Option<u64> {
        let Problem { settings, observer, .. } = self.problem;
        // Walks can only find items, so they never complete a count or a criterion whose items are not known yet.
        if self.aim == Aim::StateSpace || settings.engine == Engine::Symbolic || observer.is_open() {
            return None;
        }
        // A walk computes all steps from each of its states, as the search does.
        if settings.engine == Engine::Auto && self.cost.is_heavy {
            return None;
        }
        let model = self.problem.model();
        let work = if model.is_timed() { TIMED_WORK_BEFORE_WALKS } else { WORK_BEFORE_WALKS };
        Some(work / model.processes.len().max(FEWEST_COUNTED_PROCESSES) as u64)
    }

    /// Runs guided random walks towards the open items.
    fn steer(&mut self, most_fruitless_steps: u64) -> Result<()> {
        let Problem { semantics, observer, settings, .. } = self.problem;
        let walks = steering::steer(
            semantics,
            observer,
            self.open_items(),
            most_fruitless_steps,
            settings.seed,
            &self.budget.part(2),
        )?;
        self.others.has_steered = true;
        self.add_walks(walks);
        Ok(())
    }

    /// A walk of thousands of steps takes a while to become a test, so the engines must not use up all of the time.
    fn leave_time_for(&mut self, walks: &[Walk]) {
        let steps = walks.iter().map(|walk| walk.path.len() as u32).fold(0, u32::saturating_add);
        let needed = (TIME_PER_PLANNED_STEP * steps).min(self.budget.time_left() / 2);
        self.budget = self.budget.clone().less(needed);
        self.analysis.exploration.end_sooner(needed);
    }

    fn add_walks(&mut self, walks: Vec<Walk>) {
        walks.into_iter().for_each(|walk| self.analysis.findings.add_beginnings(&walk.path, walk.items));
    }
}
