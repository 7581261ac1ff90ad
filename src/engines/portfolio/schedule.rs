//! The order in which the engines run, and when each hands over to the next.
//!
//! The thresholds count states and steps, never seconds, so the same inputs give the same result on any machine.

use super::analysis::{Analysis, Feasibility};
use super::problem::{Engine, Problem};
use super::{elements, faults};
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::base::{OrderedSet, Set};
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::engines::search::{self, Bounds, Ending, Exploration, steering};
use crate::engines::symbolic;
use crate::engines::symbolic::induction::Proof;
use crate::model::Model;
use crate::model::lang::types;
use crate::model::passes::abstraction;
use crate::semantics::Semantics;
use crate::semantics::layout::State;

/// The states after which the search pauses for the solver, if it samples arguments and so cannot prove anything.
const STATES_BEFORE_SOLVER_WITH_SAMPLES: u64 = 3_000;
/// The same if the model has a wide variable, which is probably a counter that no search will see the end of.
const STATES_BEFORE_SOLVER_WITH_COUNTER: u64 = 100_000;
const STATES_BEFORE_SOLVER: u64 = 12_000_000;
/// A variable with at least this many values is wide.
const WIDE_VARIABLE_VALUES: u64 = 1 << 16;
/// A search that samples arguments gives up after this many states.
const MOST_SAMPLED_STATES: u64 = 100_000;
/// Guided walks get their turn when the search is heading for more than this many states times processes.
const WORK_BEFORE_WALKS: u64 = 10_000_000;
const TIMED_WORK_BEFORE_WALKS: u64 = 2_000_000;
/// A state of fewer processes costs as much as one of this many.
const FEWEST_COUNTED_PROCESSES: usize = 5;
/// Sampled arguments are enumerated after all if that takes no more steps than this.
const MOST_ENUMERATED_STEPS: u64 = 10_000_000;

/// Settles the problem's items, except those that the caller has `settled` already. Fails on a model error.
pub fn analyse<'a>(problem: &'a Problem, settled: &[ItemId], budget: &Budget) -> Result<Analysis<'a>> {
    let has_both = problem.faults.is_some() && problem.observer.criteria.len() > 1;
    let mut analysis = analyse_observers(problem, settled, &budget.part(if has_both { 2 } else { 1 }))?;
    analysis.faults = faults::analyse_faults(problem, &[], settled, budget)?;
    Ok(analysis)
}

/// Like `analyse`, but leaves the faults unknown.
pub fn analyse_observers<'a>(problem: &'a Problem, settled: &[ItemId], budget: &Budget) -> Result<Analysis<'a>> {
    let settled = Vec::from_iter(settled.iter().copied().chain(problem.observer.fault_items()));
    Schedule::begin(problem, Aim::Items, &settled, budget)?.run()
}

/// Visits every state or, where there are too many, settles the edges, the locations and the absence of model errors.
pub fn explore<'a>(problem: &'a Problem, budget: &Budget) -> Result<Analysis<'a>> {
    Schedule::begin(problem, Aim::StateSpace, &[], budget)?.run()
}

/// Every reachable state, or `None` if the search cannot list them all within about `most`.
pub fn all_states(problem: &Problem, most: u64, budget: &Budget) -> Result<Option<Vec<State>>> {
    let mut exploration = begin_search(problem, &problem.semantics, Aim::StateSpace, &[], budget)?;
    exploration.run(Some(most))?;
    Ok(exploration.is_exhaustive().then(|| exploration.stored_states()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Aim {
    /// The work may end as soon as every item is settled.
    Items,
    /// States and steps are to be counted, so the search goes on for as long as it can.
    StateSpace,
}

fn begin_search<'a>(
    problem: &'a Problem,
    semantics: &'a Semantics,
    aim: Aim,
    settled: &[ItemId],
    budget: &Budget,
) -> Result<Exploration<'a>> {
    let settings = search::Settings {
        threads: problem.settings.threads,
        budget: budget.clone(),
        stops_when_covered: aim == Aim::Items,
        progress: problem.settings.on_progress.as_deref().map(|report| report as _),
    };
    search::begin(semantics, &problem.observer, settings, settled)
}

pub(super) fn has_counter(model: &Model) -> bool {
    model.variables().any(|(_, cell)| cell.ty.count() >= WIDE_VARIABLE_VALUES)
}

struct Schedule<'a, 'b> {
    problem: &'a Problem,
    aim: Aim,
    settled: Set<ItemId>,
    budget: &'b Budget,
    analysis: Analysis<'a>,
    has_run_solver: bool,
}

impl<'a, 'b> Schedule<'a, 'b> {
    fn begin(problem: &'a Problem, aim: Aim, settled: &[ItemId], budget: &'b Budget) -> Result<Self> {
        let mut analysis = Analysis::new(problem, begin_search(problem, &problem.semantics, aim, settled, budget)?);
        analysis.add_dead_edges(problem.provenance.dead_edges.clone());
        Ok(Schedule {
            problem,
            aim,
            settled: settled.iter().copied().collect(),
            budget,
            analysis,
            has_run_solver: false,
        })
    }

    fn run(mut self) -> Result<Analysis<'a>> {
        self.run_engines()?;
        let limit = self.analysis.cut.or(self.budget.cut(0)).unwrap_or(Cut::EffortLimit);
        self.analysis.cut = self.analysis.exploration.cut().or(self.has_open_question().then_some(limit));
        Ok(self.analysis)
    }

    /// The explicit search goes first, as it gives the shortest witnesses and settles most models alone.
    fn run_engines(&mut self) -> Result<()> {
        let (for_solver, for_walks) = (self.states_before_solver(), self.states_before_walks());
        let exploration = &mut self.analysis.exploration;
        exploration.run_within(Bounds { held: for_solver, expected: for_walks })?;

        let is_solvers_turn = for_solver.is_some_and(|most| exploration.held() > most);
        if exploration.ending == Ending::Paused && !is_solvers_turn {
            if self.walk()? {
                return Ok(());
            }
            self.analysis.exploration.run(for_solver)?;
        }
        if !self.needs_solver() {
            return Ok(());
        }

        // Only a search can count states, so for that aim every value is tried before the solver is.
        if self.aim == Aim::StateSpace && self.enumerate_state_space()? {
            return Ok(());
        }
        self.solve()?;
        self.abstract_counters();
        if self.aim == Aim::StateSpace || self.problem.observer.is_open() || !self.open_items().is_empty() {
            self.resume_search()?;
            self.enumerate_for_open_items()?;
        }
        Ok(())
    }

    fn states_before_walks(&self) -> Option<u64> {
        let Problem { settings, observer, .. } = self.problem;
        // Walks can only find items, so they never complete a count or a criterion whose items are not known yet.
        if self.aim == Aim::StateSpace || settings.engine == Engine::Symbolic || observer.is_open() {
            return None;
        }
        let model = self.problem.model();
        let work = if model.is_timed() { TIMED_WORK_BEFORE_WALKS } else { WORK_BEFORE_WALKS };
        Some(work / model.processes.len().max(FEWEST_COUNTED_PROCESSES) as u64)
    }

    fn states_before_solver(&self) -> Option<u64> {
        let has_samples = !self.problem.semantics.precision.is_complete();
        match self.problem.settings.engine {
            Engine::Explicit => None,
            Engine::Symbolic => Some(0),
            Engine::Auto if has_samples => Some(STATES_BEFORE_SOLVER_WITH_SAMPLES),
            Engine::Auto if has_counter(self.problem.model()) => Some(STATES_BEFORE_SOLVER_WITH_COUNTER),
            Engine::Auto => Some(STATES_BEFORE_SOLVER),
        }
    }

    fn needs_solver(&self) -> bool {
        let exploration = &self.analysis.exploration;
        self.problem.settings.engine != Engine::Explicit
            && exploration.cut().is_none()
            && (exploration.ending == Ending::Paused || !exploration.precision().is_complete())
    }

    /// Runs guided random walks towards the open items, and tells whether that leaves nothing to do.
    fn walk(&mut self) -> Result<bool> {
        let Problem { semantics, observer, settings, .. } = self.problem;
        for walk in steering::steer(semantics, observer, self.open_items(), settings.seed, &self.budget.part(2))? {
            for (item, steps) in walk.items {
                self.analysis.findings.paths.insert(item, walk.path[..steps].to_vec());
            }
        }
        Ok(self.open_items().is_empty() && self.analysis.exploration.precision().is_complete())
    }

    /// Asks the solver for a witness or a proof of whatever is still open, and for model errors.
    fn solve(&mut self) -> Result<()> {
        let Problem { semantics, observer, known_paths, .. } = self.problem;
        self.has_run_solver = true;
        if self.aim == Aim::StateSpace {
            let Analysis { exploration, findings, elements, .. } = &mut self.analysis;
            *elements = elements::solve(self.problem, exploration, self.budget, findings)?;
            return Ok(());
        }

        let mut open = self.open_items();
        let mut replayer = Replayer::new(semantics, observer)?;
        for path in known_paths {
            if let Some(replay) = replayer.replay(path)? {
                self.analysis.findings.add_path(path, &replay, &mut open);
            }
        }
        let prefixes = self.deepest_witnesses()?;
        symbolic::settle(semantics, observer, open, &prefixes, self.budget, &mut self.analysis.findings)
    }

    /// The solver unrolls only a few steps, so it starts from the ends of these paths. The deepest comes last.
    fn deepest_witnesses(&self) -> Result<Vec<Path>> {
        const MOST_PATHS: usize = 40;
        const MOST_STEPS: u32 = 200;
        let analysis = &self.analysis;
        let mut items = analysis.feasible_items();
        items.retain(|&item| analysis.depth(item) <= MOST_STEPS);
        items.sort_by_key(|&item| analysis.depth(item));
        items[items.len().saturating_sub(MOST_PATHS)..].iter().map(|&item| analysis.witness(item)).collect()
    }

    /// For what the solver has left, tries a search in which the large values of each variable are merged. That can
    /// only prove edges dead.
    fn abstract_counters(&mut self) {
        let Problem { settings, provenance, semantics, .. } = self.problem;
        let may_prove = settings.engine == Engine::Auto && provenance.under_approximation.is_none();
        if may_prove && symbolic::is_encodable(semantics) && self.budget.cut(0).is_none() && self.has_open_question() {
            self.analysis.add_dead_edges(abstraction::dead_edges(&semantics.model));
        }
    }

    fn resume_search(&mut self) -> Result<()> {
        let Analysis { exploration, findings, .. } = &mut self.analysis;
        exploration.settle(findings.settled());
        if self.problem.settings.engine == Engine::Symbolic || exploration.ending != Ending::Paused {
            return Ok(());
        }
        exploration.run((!exploration.precision().is_complete()).then_some(MOST_SAMPLED_STATES))
    }

    /// After a search on samples has come to its end, searches again with every value of every argument. `None` if
    /// that could not even afford the states that the samples have led to.
    fn search_unsampled(&mut self) -> Result<Option<Exploration<'a>>> {
        let (problem, sampled) = (self.problem, &self.analysis.exploration);
        if problem.settings.engine != Engine::Auto || sampled.ending != Ending::Exhausted || sampled.is_exhaustive() {
            return Ok(None);
        }
        let valuations = |edge| types::valuation_count(&problem.model().bound_types(edge));
        let steps_per_state = problem.semantics.sampled_edges().map(valuations).fold(1, u64::saturating_add);
        let most_states = MOST_ENUMERATED_STEPS / steps_per_state;
        if sampled.states() > most_states {
            return Ok(None);
        }
        let mut unsampled = begin_search(problem, problem.unsampled(), self.aim, &[], self.budget)?;
        unsampled.run(Some(most_states))?;
        self.analysis.cut = unsampled.cut();
        Ok(Some(unsampled))
    }

    /// Tells whether every state could be visited after all.
    fn enumerate_state_space(&mut self) -> Result<bool> {
        let Some(whole) = self.search_unsampled()?.filter(Exploration::is_exhaustive) else { return Ok(false) };
        self.analysis.exploration = whole;
        Ok(true)
    }

    fn enumerate_for_open_items(&mut self) -> Result<()> {
        let open = self.open_items();
        if open.is_empty() {
            return Ok(());
        }
        let Some(unsampled) = self.search_unsampled()? else { return Ok(()) };
        let (findings, grace) = (&mut self.analysis.findings, self.budget.with_grace());
        for item in open {
            if unsampled.refutes(item) {
                findings.proofs.insert(item, Proof::Search);
            } else if unsampled.depth(item).is_some() && grace.cut(0).is_none() {
                findings.paths.insert(item, unsampled.witness(item)?);
            }
        }
        Ok(())
    }

    /// The items that neither the caller nor an engine has settled.
    fn open_items(&self) -> OrderedSet<ItemId> {
        self.items_to_settle()
            .filter(|&item| self.analysis.feasibility_in_the_model(item) == Feasibility::Unknown)
            .collect()
    }

    fn items_to_settle(&self) -> impl Iterator<Item = ItemId> {
        self.problem.observer.listed_items().filter(|item| !self.settled.contains(item))
    }

    fn has_open_question(&self) -> bool {
        let analysis = &self.analysis;
        match self.aim {
            Aim::Items => {
                let may_have_more_items = self.problem.observer.is_open() && !analysis.exploration.is_exhaustive();
                may_have_more_items
                    || self.items_to_settle().any(|item| analysis.feasibility(item) == Feasibility::Unknown)
            }
            // The search alone has done its job once it has no step left to try, and otherwise it tells its own limit.
            Aim::StateSpace if !self.has_run_solver => false,
            Aim::StateSpace => {
                analysis.errors_proof().is_none() || analysis.edges().any(|(_, edge)| edge == Feasibility::Unknown)
            }
        }
    }
}
