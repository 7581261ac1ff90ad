//! The order in which faults are settled: a short search, then proofs and walks for what it leaves, then a long search.

use index_vec::IndexVec;

use super::analysis::{Analysis, Feasibility};
use super::problem::{Engine, Problem};
use super::schedule;
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::base::{Map, Set, limits};
use crate::criteria::facts::Domain;
use crate::criteria::replay::Replayer;
use crate::criteria::tokens::ItemId;
use crate::engines::faults::alphabet::{Alphabet, FEW_VALUATIONS};
use crate::engines::faults::equivalence::{Equivalence, Prover};
use crate::engines::faults::search::FaultSearch;
use crate::engines::faults::simulator::{self, Detection, Simulator, Stimuli, Stimulus};
use crate::engines::faults::{Faults, path, refinement, walks};
use crate::engines::symbolic::induction::Proof;
use crate::model::EdgeId;
use crate::model::faults::FaultId;
use crate::semantics::clocks::schedule::{USUAL_MARGIN, schedule};
use crate::semantics::step::Step;
use crate::semantics::stepper::Stepper;

/// Effort is counted in look-ups, of which some twenty million take a second.
const FIRST_EFFORT: u64 = 10_000_000;
const WALKING_EFFORT: u64 = 5_000_000;
/// Where the search has run out of states, walks get no more than this many times its effort.
const WALKING_FACTOR: u64 = 4;
const LAST_EFFORT: u64 = 400_000_000;
const MOST_PROPAGATIONS: u64 = 50_000_000;
/// An input with up to this many valuations gets them all, where samples have left faults unsettled.
const MOST_VALUATIONS: u64 = 32 * limits::NARROW_VALUATIONS;

#[derive(Clone, Default)]
pub enum Finding {
    #[default]
    Unknown,
    Detectable(Detection, Stimuli),
    /// Only an input that comes while the system is still at work can show it. No generated test sends one.
    NeedsRace,
    Harmless(Proof),
    /// It only takes inputs where the model does not say what happens.
    NeedsRefusal(Proof),
}

impl FaultFindings {
    /// If the engine ended at its limit on effort, a sentence on what kept it from settling every fault.
    pub fn note(&self) -> Option<String> {
        let obstacle = self.obstacle.as_ref().filter(|_| self.cut == Some(Cut::EffortLimit))?;
        Some(format!("faults are unknown because {obstacle}"))
    }
}

impl Finding {
    pub fn feasibility(&self) -> Feasibility {
        match self {
            Finding::Unknown => Feasibility::Unknown,
            Finding::Detectable(..) | Finding::NeedsRace => Feasibility::Feasible,
            Finding::Harmless(proof) | Finding::NeedsRefusal(proof) => Feasibility::Infeasible(*proof),
        }
    }

    pub fn cause(&self) -> Option<&'static str> {
        match self {
            Finding::NeedsRace => Some("only an input that races with the system's own steps can show it"),
            Finding::NeedsRefusal(_) => Some("only an input that the model leaves unspecified would show it"),
            _ => None,
        }
    }
}

#[derive(Clone, Default)]
pub struct FaultFindings {
    pub of: IndexVec<FaultId, Finding>,
    /// The number of the model's states, if all were seen.
    pub states: Option<u64>,
    pub seen_states: u64,
    /// Whether the model is known to have one answer to each input.
    pub is_deterministic: bool,
    /// The limit that left a fault unknown, and for a limit on effort the reason in words.
    pub cut: Option<Cut>,
    pub obstacle: Option<String>,
}

/// The stimuli that every test with this `preamble` begins with; none if it has no step.
pub fn prefix(problem: &Problem, preamble: &[Step]) -> Result<Stimuli> {
    let mut steps = preamble.to_vec();
    if problem.model().is_timed() {
        let times = schedule(&mut Stepper::new(&problem.semantics), preamble, USUAL_MARGIN)?.unwrap_or_default();
        steps.iter_mut().zip(times).for_each(|(step, time)| step.timing.at = Some(time));
    }
    Ok(if steps.is_empty() { Vec::new() } else { simulator::stimuli_of(&problem.semantics, &steps) })
}

/// Settles the problem's faults, except those that are `settled` already, for tests that begin with `preamble`.
pub fn analyse_faults(
    problem: &Problem,
    preamble: &[Step],
    settled: &[ItemId],
    budget: &Budget,
) -> Result<FaultFindings> {
    let Some(faults) = &problem.faults else { return Ok(FaultFindings::default()) };
    let settled: Set<FaultId> = settled.iter().filter_map(|&item| problem.observer.fault(item)).collect();
    let sought = Vec::from_iter(faults.list.indices().filter(|fault| !settled.contains(fault)));
    let findings =
        FaultFindings { of: faults.list.iter().map(|_| Finding::Unknown).collect(), ..FaultFindings::default() };
    let mut schedule = Schedule { problem, faults, preamble, budget, findings };
    schedule.run(&sought)?;

    let mut findings = schedule.findings;
    if let Some(reason) = &problem.provenance.under_approximation {
        findings
            .of
            .iter_mut()
            .filter(|finding| finding.feasibility().is_infeasible())
            .for_each(|proved| *proved = Finding::Unknown);
        findings.obstacle = Some(reason.clone());
    }
    let has_unknown = sought.iter().any(|&fault| matches!(findings.of[fault], Finding::Unknown));
    findings.cut = has_unknown.then(|| findings.cut.unwrap_or(Cut::EffortLimit));
    Ok(findings)
}

fn walking_effort(search: &FaultSearch) -> u64 {
    let most = if search.has_run_out_of_states() { WALKING_FACTOR * search.simulator.effort() } else { u64::MAX };
    WALKING_EFFORT.min(most)
}

struct Schedule<'a> {
    problem: &'a Problem,
    faults: &'a Faults,
    preamble: &'a [Step],
    budget: &'a Budget,
    findings: FaultFindings,
}

impl<'a> Schedule<'a> {
    fn run(&mut self, sought: &[FaultId]) -> Result<()> {
        let mut search = self.begin(sought, FEW_VALUATIONS)?;
        search.run(FIRST_EFFORT);
        self.harvest(&mut search, sought)?;
        if !search.open.is_empty() {
            self.ask_other_engines(&mut search)?;
            search.run(search.simulator.effort() + FIRST_EFFORT);
            self.harvest(&mut search, sought)?;
            let effort = walking_effort(&search);
            walks::walk(&mut search, effort, self.problem.settings.seed, self.budget);
            search.close_unprovable();
            self.harvest(&mut search, sought)?;
        }

        let (model, open) = (self.problem.model(), Vec::from_iter(search.open.iter().copied()));
        let valuations =
            model.edges.iter().filter_map(|edge| edge.input).map(|input| model.program().valuations(input));
        let most_valuations = valuations.max().unwrap_or(1);
        // A long search is for proofs, so it is made only where it can come to an end.
        let is_finite = search.has_run_out_of_states() || !schedule::has_counter(model);
        if !open.is_empty() && is_finite && most_valuations <= MOST_VALUATIONS && !model.is_timed() {
            if search.alphabet.has_sampled || search.has_choices() {
                search =
                    self.begin(&open, if search.alphabet.has_sampled { MOST_VALUATIONS } else { FEW_VALUATIONS })?;
                search.takes_sets_apart = true;
            }
            search.run(search.simulator.effort() + LAST_EFFORT);
            self.harvest(&mut search, &open)?;
        }
        self.conclude(&search)
    }

    fn begin(&self, sought: &[FaultId], most_enumerated: u64) -> Result<FaultSearch<'a>> {
        let mut simulator = Simulator::new(self.faults, &self.problem.semantics, self.budget);
        let prefix = prefix(self.problem, self.preamble)?.iter().map(|stimulus| simulator.numbered(stimulus)).collect();
        let alphabet = Alphabet::new(&simulator, most_enumerated);
        Ok(FaultSearch::new(simulator, alphabet, prefix, sought, self.budget))
    }

    /// Takes over what `search` has found out about the `sought` faults. Fails on a model error.
    fn harvest(&mut self, search: &mut FaultSearch, sought: &[FaultId]) -> Result<()> {
        if let Some(test) = &search.model_error {
            // The seeded model knows no ranges, so the written one must tell what is wrong.
            path::run_of(&mut search.simulator, test, self.preamble, self.budget)?;
            schedule::explore(&self.problem.for_elements(self.budget)?, self.budget)?;
            search.open.clone().into_iter().for_each(|fault| search.close(fault));
        }
        for &fault in sought {
            let progress = &search.progress[fault];
            self.findings.of[fault] = match &progress.witness {
                Some((_, test)) if test.iter().any(Stimulus::races) => Finding::NeedsRace,
                Some((detection, test)) => Finding::Detectable(*detection, search.simulator.spelt_out(test)),
                None if !search.is_harmless(fault) => continue,
                None if progress.takes_unspecified_input => Finding::NeedsRefusal(Proof::Search),
                None => Finding::Harmless(Proof::Search),
            };
            if self.findings.of[fault].feasibility().is_infeasible() {
                search.close(fault);
            }
        }
        Ok(())
    }

    /// Proves harmless the faults of dead edges and those that change no step, and leads the search to every edge.
    fn ask_other_engines(&mut self, search: &mut FaultSearch) -> Result<()> {
        let mut prover =
            (self.problem.settings.engine != Engine::Explicit).then(|| Prover::new(self.faults, self.budget));
        for fault in search.open.clone() {
            let prover = prover.as_mut().filter(|prover| prover.effort() < MOST_PROPAGATIONS);
            self.findings.of[fault] = match prover.and_then(|prover| prover.prove(fault)) {
                Some(_) if search.progress[fault].witness.is_some() => continue,
                Some(Equivalence::Exact) => Finding::Harmless(Proof::Unsatisfiable),
                Some(Equivalence::WhereSpecified) => Finding::NeedsRefusal(Proof::Unsatisfiable),
                None => continue,
            };
            search.close(fault);
        }
        if search.open.is_empty() || search.has_seen_the_model() {
            return Ok(());
        }

        let edges = self.problem.for_elements(self.budget)?;
        let edges = edges.with_semantics(edges.semantics.after(self.preamble.to_vec()));
        let analysis = schedule::analyse_observers(&edges, &[], &self.budget.part(3))?;
        self.close_dead(search, &analysis);
        if self.problem.model().is_timed() {
            let open = search.open.iter().copied().filter(|&fault| search.progress[fault].witness.is_none()).collect();
            for fault in refinement::refining(&mut search.simulator, &mut search.alphabet, open, &self.budget.part(3)) {
                self.findings.of[fault] = Finding::Harmless(Proof::Search);
                search.close(fault);
            }
        }

        let mut replayer = Replayer::new(&edges.semantics, &edges.observer)?;
        for item in analysis.feasible_items() {
            let mut steps = replayer.follow(&analysis.witness(item)?)?.steps;
            steps.splice(0..0, self.preamble.iter().cloned());
            let stimuli = prefix(self.problem, &steps)?;
            let numbered = Vec::from_iter(
                stimuli.iter().skip(search.prefix.len()).map(|stimulus| search.simulator.numbered(stimulus)),
            );
            search.prefer(&numbered);
        }
        Ok(())
    }

    /// Proves harmless the faults whose edges cannot be taken, whatever the fault does to them.
    fn close_dead(&mut self, search: &mut FaultSearch, analysis: &Analysis) {
        let (observer, model) = (&analysis.problem.observer, self.problem.model());
        let mut dead = Map::default();
        for item in observer.listed_items() {
            if let Feasibility::Infeasible(proof) = analysis.feasibility(item) {
                dead.extend(observer.named_things(&observer.items.token(item.0)).map(|thing| (thing, proof)));
            }
        }
        let numbers: Map<_, _> = observer.vocabulary.edges.ids.iter().copied().zip(0..).collect();
        // An edge may be dead only for the invariant that its update or its target breaks.
        let has_invariants = model.locations.iter().any(|location| location.invariant.is_some());
        for fault in search.open.clone() {
            let patch = &self.faults.list[fault].patch;
            let stays_dead = |(edge, _): &(EdgeId, _)| {
                let as_written = numbers.get(edge).and_then(|&number| dead.get(&(Domain::Edge, number)));
                let source = dead.get(&(Domain::Location, i64::from(model.edges[*edge].source.0)));
                source.or(as_written.filter(|_| !patch.changes_conditions && !has_invariants)).copied()
            };
            if let Some([proof, ..]) = patch.edges.iter().map(stays_dead).collect::<Option<Vec<Proof>>>().as_deref() {
                self.findings.of[fault] = Finding::Harmless(*proof);
                search.close(fault);
            }
        }
    }

    fn conclude(&mut self, search: &FaultSearch) -> Result<()> {
        let findings = &mut self.findings;
        findings.seen_states = search.expanded_states();
        findings.is_deterministic = search.is_deterministic();
        findings.cut = self.budget.cut(search.bytes());
        if search.has_seen_the_model() && findings.cut.is_none() && self.preamble.is_empty() {
            // A proof is about a model with no errors. This search finds them all, and is fast.
            let edges = self.problem.for_elements(self.budget)?;
            let exploration = schedule::explore(&edges, self.budget)?.exploration;
            findings.states = exploration.is_exhaustive().then(|| exploration.states());
        }
        let model = self.problem.model();
        let usual = if model.is_timed() {
            "no test for them was found among the times that were tried"
        } else if search.alphabet.has_sampled {
            "no test for them was found among the samples of wide arguments"
        } else if search.has_seen_the_model() {
            "a variable of the faulty system can grow without end, unseen"
        } else {
            "no test for them was found, and the model has too many states to try all"
        };
        let obstacle = search.simulator.obstacle.clone().or_else(|| self.faults.obstacle_of_nil());
        findings.obstacle = Some(obstacle.unwrap_or(usual.to_owned()));
        Ok(())
    }
}
