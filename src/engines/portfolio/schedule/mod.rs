//! The order in which the engines run, and when each hands over to the next.
//!
//! The thresholds count states and steps, never seconds, so the same inputs give the same result on any machine.

mod turns;

use super::analysis::{Analysis, Feasibility};
use super::cost::Cost;
use super::problem::{Engine, Problem};
use super::{elements, faults};
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::base::{OrderedSet, Set};
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::engines::search::{self, Bounds, Ending, Exploration};
use crate::engines::symbolic::induction::Proof;
use crate::engines::symbolic::{self, Goals, Turn};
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
/// Sampled arguments are enumerated after all if that takes no more steps than this.
const MOST_ENUMERATED_STEPS: u64 = 10_000_000;
/// Before k-induction has its turn, the search goes on to this many states, or until it has run this much code.
const STATES_BEFORE_K_INDUCTION: u64 = 4_000_000;
const CODE_BEFORE_K_INDUCTION: u64 = 200_000_000;
/// If the steps from a state are costly, the search pauses for the solver once it has run this much code.
const CODE_BEFORE_SOLVER: u64 = 100_000_000;

/// The work that long walks may do without finding an item, for what lies too deep for the solver.
const ROAMING_BEFORE_FULL_TURN: u64 = 1 << 23;
/// The same before the search goes on without turns, or when it has run out of memory.
const LAST_ROAMING: u64 = 1 << 26;

/// The witnesses that the solver goes on from, and those that are enough to give it samples of states.
const EXTENDED_WITNESSES: usize = 40;
const SAMPLED_WITNESSES: usize = 4;

/// Where the solver is likely to win, it has this turn first, and the search then does as much as the full turn may take.
const TURN_BEFORE_FULL_ONE: Turn = Turn::Brief(2_000_000);
const WORK_BEFORE_FULL_TURN: u64 = 1 << 25;
const STATES_BEFORE_FULL_TURN: u64 = 1_000_000;
const STEPS_BEFORE_FULL_TURN: u64 = 2_000_000;

/// Settles the problem's items, except those that the caller has `settled` already. Fails on a model error.
pub fn analyse<'a>(problem: &'a Problem, settled: &[ItemId], budget: &Budget) -> Result<Analysis<'a>> {
    analyse_up_to(problem, settled, None, budget)
}

/// Like `analyse`, but ends the search for items that are not listed once it has found `enough` of them.
pub fn analyse_up_to<'a>(
    problem: &'a Problem,
    settled: &[ItemId],
    enough: Option<usize>,
    budget: &Budget,
) -> Result<Analysis<'a>> {
    let has_both = problem.faults.is_some() && problem.observer.criteria.len() > 1;
    let mut analysis = settle_items(problem, settled, enough, &budget.part(if has_both { 2 } else { 1 }))?;
    analysis.faults = faults::analyse_faults(problem, &[], settled, budget)?;
    Ok(analysis)
}

/// Like `analyse`, but leaves the faults unknown.
pub fn analyse_observers<'a>(problem: &'a Problem, settled: &[ItemId], budget: &Budget) -> Result<Analysis<'a>> {
    settle_items(problem, settled, None, budget)
}

fn settle_items<'a>(
    problem: &'a Problem,
    settled: &[ItemId],
    enough: Option<usize>,
    budget: &Budget,
) -> Result<Analysis<'a>> {
    let settled = Vec::from_iter(settled.iter().copied().chain(problem.observer.fault_items()));
    let enough = enough.filter(|_| problem.observer.is_open());
    Schedule { enough, ..Schedule::begin(problem, Aim::Items, &settled, budget)? }.run()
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

struct Schedule<'a> {
    problem: &'a Problem,
    aim: Aim,
    settled: Set<ItemId>,
    /// The found items beyond which the caller needs no more, apart from the listed ones.
    enough: Option<usize>,
    budget: Budget,
    analysis: Analysis<'a>,
    has_run_solver: bool,
    cost: Cost,
    others: turns::Others<'a>,
}

impl<'a> Schedule<'a> {
    fn begin(problem: &'a Problem, aim: Aim, settled: &[ItemId], budget: &Budget) -> Result<Self> {
        let mut analysis = Analysis::new(problem, begin_search(problem, &problem.semantics, aim, settled, budget)?);
        analysis.add_dead_edges(problem.provenance.dead_edges.clone());
        Ok(Schedule {
            problem,
            aim,
            settled: settled.iter().copied().collect(),
            enough: None,
            budget: budget.clone(),
            analysis,
            has_run_solver: false,
            cost: Cost::of(&problem.semantics),
            others: Default::default(),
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
        if self.search_in_turns()? {
            return Ok(());
        }
        if !self.needs_solver() {
            let lacks_memory = self.analysis.exploration.cut() == Some(Cut::MemoryLimit);
            return if lacks_memory { self.roam(LAST_ROAMING) } else { Ok(()) };
        }

        // Only a search can count states, so for that aim every value is tried before the solver is.
        if self.aim == Aim::StateSpace && self.enumerate_state_space()? {
            return Ok(());
        }
        self.has_run_solver = true;
        // Each step of a circuit does all that it can do, so its goals are few steps deep and k-induction suits them.
        if self.cost.is_circuit {
            self.prove_by_k_induction()?;
        }
        if self.can_take_turns()
            && !self.problem.model().is_timed()
            && !self.cost.is_circuit
            && self.try_both_briefly()?
        {
            return Ok(());
        }
        self.roam(ROAMING_BEFORE_FULL_TURN)?;
        self.solve(Turn::Full)?;
        self.abstract_counters();

        // What a little more searching settles does not have to wait for k-induction.
        let quick_steps = MOST_ENUMERATED_STEPS.min(CODE_BEFORE_K_INDUCTION / self.cost.of_step);
        self.search_on(STATES_BEFORE_K_INDUCTION.min(CODE_BEFORE_K_INDUCTION / self.cost.of_state))?;
        let has_enumerated = self.enumerate_for_open_items(quick_steps)?;
        if !self.cost.is_circuit {
            self.prove_by_k_induction()?;
        }
        if self.analysis.exploration.is_paused() && self.analysis.exploration.precision().is_complete() {
            self.roam(LAST_ROAMING)?;
        }
        self.search_on(u64::MAX)?;
        if !has_enumerated {
            self.enumerate_for_open_items(MOST_ENUMERATED_STEPS)?;
        }
        Ok(())
    }

    /// A wide variable or argument does not always make many states. Tells whether the search has seen all of them.
    fn try_both_briefly(&mut self) -> Result<bool> {
        self.solve(TURN_BEFORE_FULL_ONE)?;
        if self.analysis.exploration.precision().is_complete() {
            self.search_on(STATES_BEFORE_FULL_TURN.min(WORK_BEFORE_FULL_TURN / self.cost.visiting_work))?;
        } else {
            self.enumerate_for_open_items(STEPS_BEFORE_FULL_TURN.min(CODE_BEFORE_SOLVER / self.cost.of_step))?;
        }
        Ok(self.analysis.exploration.is_exhaustive())
    }

    fn states_before_solver(&self) -> Option<u64> {
        let has_samples = !self.problem.semantics.precision.is_complete();
        let states = match self.problem.settings.engine {
            Engine::Explicit => return None,
            Engine::Symbolic => 0,
            Engine::Auto if has_samples => STATES_BEFORE_SOLVER_WITH_SAMPLES,
            // Most integers of timed models are wide only as nobody has declared their ranges.
            Engine::Auto if self.can_take_turns() && self.problem.model().is_timed() => STATES_BEFORE_SOLVER,
            Engine::Auto if has_counter(self.problem.model()) => STATES_BEFORE_SOLVER_WITH_COUNTER,
            Engine::Auto => STATES_BEFORE_SOLVER,
        };
        let is_costly = self.aim == Aim::Items && self.cost.is_heavy;
        Some(if is_costly { states.min(CODE_BEFORE_SOLVER / self.cost.of_state) } else { states })
    }

    fn needs_solver(&self) -> bool {
        let exploration = &self.analysis.exploration;
        self.problem.settings.engine != Engine::Explicit
            && exploration.cut().is_none()
            && (exploration.is_paused() || !exploration.precision().is_complete())
    }

    /// Asks the solver for a witness or a proof of whatever is still open.
    fn solve(&mut self, turn: Turn) -> Result<()> {
        let Problem { semantics, observer, known_paths, .. } = self.problem;
        if self.aim == Aim::StateSpace {
            let Analysis { exploration, findings, elements, .. } = &mut self.analysis;
            return elements::solve(
                self.problem,
                exploration,
                &self.budget,
                findings,
                elements,
                |observer, open, findings| {
                    symbolic::settle(semantics, observer, open, &[], turn, &self.budget, findings)
                },
            );
        }

        let mut open = self.open_items();
        if open.is_empty() && turn != Turn::Full {
            return Ok(());
        }
        let mut replayer = Replayer::new(semantics, observer)?;
        for path in known_paths {
            if let Some(replay) = replayer.replay(path)? {
                self.analysis.findings.add_path(path, &replay, &mut open);
            }
        }
        let prefixes = match turn {
            Turn::Glance(_) => Vec::new(),
            Turn::Proofs(_) => self.deepest_witnesses(SAMPLED_WITNESSES)?,
            Turn::Brief(_) | Turn::Full => self.deepest_witnesses(EXTENDED_WITNESSES)?,
        };
        symbolic::settle(semantics, observer, open, &prefixes, turn, &self.budget, &mut self.analysis.findings)
    }

    fn prove_by_k_induction(&mut self) -> Result<()> {
        let (Problem { semantics, observer, .. }, budget) = (self.problem, &self.budget);
        if !self.analysis.has_all_runs() || budget.cut(0).is_some() || !self.has_open_question() {
            return Ok(());
        }
        if self.aim == Aim::StateSpace {
            let Analysis { exploration, findings, elements, .. } = &mut self.analysis;
            return elements::solve(
                self.problem,
                exploration,
                budget,
                findings,
                elements,
                |observer, open, findings| {
                    let goals = Goals { items: open, has_errors: true };
                    symbolic::prove_by_k_induction(semantics, observer, goals, &[], budget, findings)
                },
            );
        }
        let (goals, known) =
            (Goals { items: self.open_items(), has_errors: false }, self.deepest_witnesses(EXTENDED_WITNESSES)?);
        symbolic::prove_by_k_induction(semantics, observer, goals, &known, budget, &mut self.analysis.findings)
    }

    /// The solver unrolls only a few steps, so it starts from the ends of these paths. The deepest comes last.
    fn deepest_witnesses(&self, most: usize) -> Result<Vec<Path>> {
        const MOST_STEPS: u32 = 200;
        let analysis = &self.analysis;
        let mut items = analysis.feasible_items();
        items.retain(|&item| analysis.depth(item) <= MOST_STEPS);
        items.sort_by_key(|&item| analysis.depth(item));
        items[items.len().saturating_sub(most)..].iter().map(|&item| analysis.witness(item)).collect()
    }

    /// For what the solver has left, tries a search in which the large values of each variable are merged. That can
    /// only prove edges dead.
    fn abstract_counters(&mut self) {
        let Problem { settings, semantics, .. } = self.problem;
        let may_prove = settings.engine == Engine::Auto && self.analysis.has_all_runs();
        if may_prove && symbolic::is_encodable(semantics) && self.budget.cut(0).is_none() && self.has_open_question() {
            self.analysis.add_dead_edges(abstraction::dead_edges(&semantics.model));
        }
    }

    /// Resumes the search, if anything is left for it, until it holds more than `most_states`.
    fn search_on(&mut self, most_states: u64) -> Result<()> {
        let is_all_settled = self.aim == Aim::Items && self.open_items().is_empty();
        if is_all_settled && !self.problem.observer.is_open() {
            return Ok(());
        }
        let Analysis { exploration, findings, .. } = &mut self.analysis;
        exploration.settle(findings.settled());
        if self.problem.settings.engine == Engine::Symbolic || !exploration.is_paused() {
            return Ok(());
        }
        let held =
            if exploration.precision().is_complete() { most_states } else { most_states.min(MOST_SAMPLED_STATES) };
        let found = self.enough.filter(|_| is_all_settled);
        exploration.run_within(Bounds { held: Some(held), found, ..Bounds::default() })
    }

    /// After a search on samples has come to its end, searches again with every value of every argument. `None` if
    /// that could not even afford the states that the samples have led to.
    fn search_unsampled(&mut self, most_steps: u64) -> Result<Option<Exploration<'a>>> {
        let (problem, sampled) = (self.problem, &self.analysis.exploration);
        if problem.settings.engine != Engine::Auto || sampled.ending != Ending::Exhausted || sampled.is_exhaustive() {
            return Ok(None);
        }
        let valuations = |edge| types::valuation_count(&problem.model().bound_types(edge));
        let steps_per_state = problem.semantics.sampled_edges().map(valuations).fold(1, u64::saturating_add);
        let most_states = most_steps / steps_per_state;
        if sampled.states() > most_states {
            return Ok(None);
        }
        let mut unsampled = begin_search(problem, problem.unsampled(), self.aim, &[], &self.budget)?;
        unsampled.run(Some(most_states))?;
        self.analysis.cut = unsampled.cut();
        Ok(Some(unsampled))
    }

    /// Tells whether every state could be visited after all.
    fn enumerate_state_space(&mut self) -> Result<bool> {
        let Some(whole) = self.search_unsampled(MOST_ENUMERATED_STEPS)?.filter(Exploration::is_exhaustive) else {
            return Ok(false);
        };
        self.analysis.exploration = whole;
        Ok(true)
    }

    /// Tells whether it has searched as far as it ever would.
    fn enumerate_for_open_items(&mut self, most_steps: u64) -> Result<bool> {
        let open = self.open_items();
        if open.is_empty() {
            return Ok(true);
        }
        let Some(unsampled) = self.search_unsampled(most_steps)? else { return Ok(false) };
        let (findings, grace) = (&mut self.analysis.findings, self.budget.with_grace());
        for item in open {
            if unsampled.refutes(item) {
                findings.proofs.insert(item, Proof::Search);
            } else if unsampled.depth(item).is_some() && grace.cut(0).is_none() {
                let path = unsampled.witness(item)?;
                findings.add_beginnings(&path, [(item, path.len())]);
            }
        }
        Ok(most_steps == MOST_ENUMERATED_STEPS)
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
                    || self.items_to_settle().any(|item| {
                        analysis.feasibility(item) == Feasibility::Unknown && !analysis.may_need_silence(item)
                    })
            }
            // The search alone has done its job once it has no step left to try, and otherwise it tells its own limit.
            Aim::StateSpace if !self.has_run_solver => false,
            Aim::StateSpace => {
                !analysis.has_settled_errors() || analysis.edges().any(|(_, edge)| edge == Feasibility::Unknown)
            }
        }
    }
}
