//! `generate`: finds what is feasible, chooses tests for it, and replays them.

use std::path::Path as FilePath;
use std::sync::Arc;

use super::coverage::Coverage;
use super::empty_suite::why_no_step;
use super::measure::open_trace;
use super::result::{Report, Status, SuiteSummary};
use super::tally;
use super::verify::Verifier;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};
use crate::base::threads::with_deep_stack;
use crate::base::{Set, counted, suggest};
use crate::conform::drive::suite_file;
use crate::conform::monitor::outcome::{Outcome, Verdict};
use crate::conform::monitor::witness;
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::engines::faults::path::Run;
use crate::formats::trace::write::Event;
use crate::generate::finish::Finisher;
use crate::generate::plan::Planner;
use crate::generate::test::Test;
use crate::generate::{faults, later_starts, observation};
use crate::model::lang::program::{ActionId, Direction};
use crate::semantics::step::{self, Step};

/// Generated tests, and what they cover.
pub struct Suite {
    /// The lines of all tests, in order. This is a copy: to change it changes no export.
    pub events: Vec<Event>,
    /// The coverage, and the size of the suite.
    pub report: Report,
    /// Exports need the steps behind the lines, and the model that they are steps of.
    pub(crate) tests: Vec<Test>,
    pub(crate) coverage: Coverage,
}

impl Suite {
    pub(super) fn new(coverage: &Coverage, tests: Vec<Test>, report: Report) -> Suite {
        let events = tests.iter().flat_map(|test| test.events(coverage.model())).collect();
        Suite { events, report, tests, coverage: coverage.clone() }
    }
}

impl Coverage {
    /// A short suite that covers all that is feasible.
    ///
    /// # Errors
    /// On a model error, or if the `preamble` or the inputs to `observe` do not fit the model.
    pub fn generate(&self) -> Result<Suite> {
        with_deep_stack(|| generate(self, Vec::new()))
    }

    /// A short suite that covers what the tests in the files `traces` leave uncovered. Its report counts them too.
    ///
    /// # Errors
    /// As [`generate`](Self::generate), or if a trace cannot be read.
    pub fn generate_after(&self, traces: &[impl AsRef<FilePath> + Sync]) -> Result<Suite> {
        if traces.is_empty() {
            return self.generate();
        }
        with_deep_stack(|| {
            let monitor = self.follow_all(traces)?;
            let (reading, earlier) = (monitor.reading(), monitor.into_outcomes());
            let unpassed = earlier.iter().filter(|outcome| outcome.verdict != Verdict::Pass).count();

            let mut suite = generate(self, earlier)?;
            suite.report.reading = reading;
            suite.report.notes.extend(self.note_on_order(traces));
            if unpassed > 0 {
                let tests = counted(unpassed, "earlier test");
                suite.report.notes.push(format!("{tests} did not pass; `measure` tells why"));
            }
            Ok(suite)
        })
    }
}

/// Leaves out what the `earlier` tests cover.
pub(super) fn generate(coverage: &Coverage, earlier: Vec<Outcome>) -> Result<Suite> {
    generate_within(coverage, earlier, None, &coverage.remaining_budget())
}

/// If the tests will stand in one suite with the `earlier` ones, their names count on from `first_number`.
pub(super) fn generate_within(
    coverage: &Coverage,
    earlier: Vec<Outcome>,
    first_number: Option<u64>,
    budget: &Budget,
) -> Result<Suite> {
    let (problem, options) = (&coverage.problem, &coverage.options);
    if let Some(criterion) = coverage.observer().criteria_with_silence().next() {
        let name = &coverage.observer().criteria[criterion].name;
        let error =
            Error::usage(format!("the purpose {name} names silence, which the tests of a suite do not wait for"));
        return Err(error.help("`synthesize`, `run --purpose`, `measure` and `monitor` take it"));
    }
    let observed = observed_inputs(coverage)?;
    let preamble = options.preamble.as_deref().map(|path| read_preamble(coverage, path)).transpose()?;
    let mut settled: Vec<ItemId> = earlier.iter().flat_map(|outcome| &outcome.covered).copied().collect();
    let extends_a_suite = first_number.is_some() && !earlier.is_empty();
    let of_the_suite = earlier.iter().filter(|_| extends_a_suite);
    let possible = Vec::from_iter(of_the_suite.flat_map(|outcome| &outcome.possible).copied());

    let planner = options.planner();
    // Tests that detect faults cover most other items on their way, so they come first.
    let for_faults = budget.part(if coverage.observer().criteria.len() > 1 { 2 } else { 1 });
    let (findings, detecting) =
        faults::plan(planner, problem, preamble.as_deref().unwrap_or_default(), &settled, &possible, &for_faults)?;
    let detecting_paths = Vec::from_iter(detecting.tests.iter().map(Run::path));
    settled.extend(later_starts::covered_by(problem, &detecting_paths)?);

    let plan = if later_starts::has_jumps(problem) { later_starts::plan } else { Planner::plan };
    let (mut analysis, planned) = plan(planner, problem, preamble.as_deref(), &settled, budget)?;
    analysis.faults = findings;

    let preamble_length = preamble.map_or(0, |steps| steps.len());
    let paths = detecting_paths.into_iter().zip(detecting.tests.into_iter().map(Some));
    let paths = paths.chain(planned.tests.into_iter().map(|path| (path, None)));
    let names = || unused_test_names_from(first_number.unwrap_or(1), &earlier);
    let mut finished = finish(coverage, names().zip(paths), preamble_length, &observed, budget)?;
    if extends_a_suite {
        finished.keep_only_gains(&earlier, names());
    }
    let Finished { tests, outcomes, unobserved, stranded, cut } = finished;

    let follows_earlier_tests = !earlier.is_empty();
    let mut report = tally::planned(coverage, &analysis, &Vec::from_iter(earlier.into_iter().chain(outcomes)));
    coverage.filter.refuse_unmatched(report.exhaustive)?;

    // The planner's bound is for suites that have the preamble and all feasible items. Others may be cheaper.
    let lacks_items = report.criteria.iter().any(|criterion| criterion.count(Status::Uncovered) > 0);
    let cost_of_one_test = u64::from(options.reset_cost) * tests.len().min(1) as u64;
    let lower_bound = if lacks_items || preamble_length > 0 {
        cost_of_one_test
    } else {
        planned.lower_bound.max(detecting.lower_bound)
    };
    report.suite = Some(SuiteSummary { unobserved, stranded, ..summarise(coverage, &tests, lower_bound) });
    report.stopped = report.stopped.or(detecting.cut).or(planned.cut).or(cut);
    report.complete = report.stopped.is_none();
    if !extends_a_suite && tests.iter().all(|test| test.steps.is_empty()) {
        report.notes.push(why_no_step(coverage, &report, follows_earlier_tests));
    }
    report.notes.extend(super::check::unspecified_note(&analysis, budget));
    Ok(Suite::new(coverage, tests, report))
}

pub(super) fn observed_inputs(coverage: &Coverage) -> Result<Vec<ActionId>> {
    let program = coverage.model().program();
    let input = |name: &String| {
        program.action_named(Direction::Input, name).ok_or_else(|| {
            Error::usage(format!("the model has no input `{name}` to observe with"))
                .maybe_help(suggest::hint(name, program.action_names(Direction::Input)))
        })
    };
    coverage.options.observe.iter().map(input).collect()
}

/// The steps of a run that explains the one test in the trace at `path`.
pub(super) fn read_preamble(coverage: &Coverage, path: &FilePath) -> Result<Vec<Step>> {
    let (bytes, name) = open_trace(path)?;
    let [script] = &suite_file::read(&coverage.loaded, bytes, &name, &coverage.options.log)?[..] else {
        return Err(Error::input(format!("{name}:1:1: a preamble is one test, but this trace has several")));
    };
    // Pins that name what the model has lost say nothing about its steps, so the events alone then count.
    let mut observations = script.observations.clone();
    if observations.iter().any(|observation| observation.outdated.is_some()) {
        observations.retain(|observation| observation.direction().is_some());
        observations.iter_mut().for_each(|observation| Arc::make_mut(observation).pins = None);
    }
    witness::explaining_run(coverage.semantics(), coverage.observer(), &observations)?.map_err(|unexplained| {
        Error::input(format!("{name}: the model does not allow the preamble's {unexplained}"))
            .help("`obscov measure` tells why")
    })
}

/// `t1`, `t2` and so on, without the names that the `earlier` tests have.
pub fn unused_test_names(earlier: &[Outcome]) -> impl Iterator<Item = String> {
    unused_test_names_from(1, earlier)
}

fn unused_test_names_from(first_number: u64, earlier: &[Outcome]) -> impl Iterator<Item = String> {
    let taken: Set<&str> = earlier.iter().map(|outcome| outcome.name.as_str()).collect();
    (first_number..).map(|number| format!("t{number}")).filter(move |name| !taken.contains(name.as_str()))
}

pub(super) struct Finished {
    pub tests: Vec<Test>,
    /// What the monitor has found in each test.
    pub outcomes: Vec<Outcome>,
    /// How many of the tests lack their last observation call.
    unobserved: usize,
    /// How many of the tests lack their postamble.
    pub stranded: usize,
    pub cut: Option<Cut>,
}

impl Finished {
    /// Drops the tests that reach nothing more surely than those before them, and gives the others these `names`.
    /// The planner may expect more of a test than the monitor grants, and each update would then add it again.
    fn keep_only_gains(&mut self, earlier: &[Outcome], names: impl Iterator<Item = String>) {
        let mut covered: Set<ItemId> = earlier.iter().flat_map(|outcome| &outcome.covered).copied().collect();
        let mut possible: Set<ItemId> = earlier.iter().flat_map(|outcome| &outcome.possible).copied().collect();
        let gains = |(_, outcome): &(Test, Outcome)| {
            let known = (covered.len(), possible.len());
            covered.extend(&outcome.covered);
            possible.extend(outcome.possible.iter().filter(|item| !covered.contains(item)));
            known != (covered.len(), possible.len())
        };
        let tests = std::mem::take(&mut self.tests).into_iter().zip(std::mem::take(&mut self.outcomes));
        for ((test, outcome), name) in tests.filter(gains).zip(names) {
            self.tests.push(Test { name: name.clone(), ..test });
            self.outcomes.push(Outcome { name, ..outcome });
        }
    }
}

/// Turns paths into tests: adds observation calls and postambles after their first `preamble` steps, gives the steps
/// their times, and replays them. When time runs out, the suite ends with the last step that has been replayed.
/// A path that detects faults comes with its run, whose inputs and times must stay as they are.
pub(super) fn finish(
    coverage: &Coverage,
    named_paths: impl Iterator<Item = (String, (Path, Option<Run>))>,
    preamble: usize,
    observed: &[ActionId],
    budget: &Budget,
) -> Result<Finished> {
    // Replaying has a grace period of its own, as one long test may use up the other before any of it is replayed.
    let (grace, grace_to_verify) = (budget.with_grace(), budget.with_grace());
    // So has finishing, which must not leave a test without the time for its steps.
    let grace_to_finish = budget.with_part_of_grace(2);
    let narrowed = if observed.is_empty() { None } else { observation::narrowed(coverage.semantics()) };
    let replayer = Replayer::new(narrowed.as_ref().unwrap_or(coverage.semantics()), coverage.observer())?;
    let (options, mut finisher) = (&coverage.options, Finisher { replayer, preamble, budget: &grace_to_finish });
    let mut verifier = Verifier::new(coverage)?;
    let (mut unobserved, mut stranded) = (0, 0);
    let (mut tests, mut cut) = (Vec::new(), None);

    for (name, (mut path, run)) in named_paths {
        finisher.preamble = if run.is_some() { path.len() } else { preamble };
        let is_observed = observed.is_empty() || finisher.observe(&mut path, observed)?;
        let is_home = !options.postamble || finisher.return_home(&mut path)?;
        if options.postamble || !observed.is_empty() {
            cut = cut.or(grace_to_finish.cut(0));
        }
        let steps = finisher.replayer.steps_within(&path, &grace)?;
        if steps.len() < path.len() && steps.len() <= preamble {
            cut = budget.cut(0);
            break;
        }

        let stepper = finisher.replayer.stepper();
        let mut test = match run {
            Some(run) => Test::extending(stepper, name, &run, steps, options.margin)?,
            None => Test::scheduled(stepper, name, steps, options.margin)?,
        };
        path.retain(|choice| !step::is_wait(coverage.problem.model(), choice));
        let lacks_ending = test.steps.len() < path.len();
        let replayed = verifier.follow(&test, preamble + 1, &grace_to_verify)?;
        let is_whole = replayed == test.steps.len() && (!lacks_ending || grace.cut(0).is_none());
        test.until.take_if(|_| replayed < test.steps.len());
        test.steps.truncate(replayed);
        tests.push(test);

        unobserved += usize::from(!is_observed || (replayed < path.len() && !observed.is_empty()));
        stranded += usize::from(!is_home || (replayed < path.len() && options.postamble));
        if !is_whole {
            cut = budget.cut(0);
            break;
        }
    }
    Ok(Finished { tests, outcomes: verifier.into_outcomes()?, unobserved, stranded, cut })
}

pub(super) fn summarise(coverage: &Coverage, tests: &[Test], lower_bound: u64) -> SuiteSummary {
    let (model, options) = (coverage.model(), &coverage.options);
    let steps = tests.iter().flat_map(|test| &test.steps).map(|step| u64::from(step::cost(model, &step.choice))).sum();
    let tests = tests.len() as u64;
    SuiteSummary {
        tests,
        steps,
        cost: steps + tests * u64::from(options.reset_cost),
        lower_bound,
        unobserved: 0,
        stranded: 0,
        if_all_pass: None,
        complete_up_to: None,
        margin: model.is_timed().then_some(options.margin.units()),
    }
}
