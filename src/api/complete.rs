//! `generate --extra-states`: a suite that no wrong system with a bounded number of states passes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::coverage::Coverage;
use super::empty_suite::why_no_step;
use super::generate::{self, Finished, Suite, summarise, unused_test_names};
use super::options::Options;
use super::result::SuiteSummary;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};
use crate::base::threads::with_deep_stack;
use crate::base::{counted, grouped, limits, shortened};
use crate::formats::provenance::Provenance;
use crate::generate::complete::check::{check, is_minimised};
use crate::generate::complete::machine::State;
use crate::generate::complete::shorten::{self, USUAL_EFFORT};
use crate::generate::complete::task::{self, LONGEST_TRAVERSAL, Obstacle, Task};
use crate::generate::complete::unfold::{Unfolding, cut_short};

/// An estimate of the memory that a step takes in all its forms, its state aside.
const STEP_BYTES: usize = 1_024;
/// The most characters of a state that an error shows.
const LONGEST_STATE: usize = 200;

/// The systems that a complete suite is for.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Complete suites"))]
pub struct CompleteOptions {
    /// Write a suite that fails every wrong system with at most this many more states than the minimised model.
    ///
    /// In the library, `None` means 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    #[cfg_attr(feature = "cli", arg(conflicts_with_all = ["random", "after", "optimal", "preamble", "observe"]))]
    pub extra_states: Option<u32>,
}

impl Coverage {
    /// A complete suite: a deterministic system of at most [`SuiteSummary::complete_up_to`] states passes it only if it
    /// behaves as the model does wherever the model says what happens. The suite also covers all feasible items.
    ///
    /// If a limit cuts the suite short, that field is `None`.
    ///
    /// # Errors
    /// On a model error. If the model has clocks, a choice of the system's, an input that races its own steps, or wide or opaque
    /// arguments. If the model or the suite is too large, or a limit is reached before there is a suite. With the
    /// option `optimal`, `preamble` or `observe`.
    pub fn generate_complete(&self, options: &CompleteOptions) -> Result<Suite> {
        refuse_options(&self.options)?;
        with_deep_stack(|| complete_suite(self, options.extra_states.unwrap_or(0)))
    }
}

fn refuse_options(options: &Options) -> Result<()> {
    let unfit = [
        ("--optimal", options.optimal, "no search can prove a complete suite the cheapest"),
        ("--preamble", options.preamble.is_some(), "a complete suite must test the initial state too"),
        ("--observe", !options.observe.is_empty(), "a complete suite chooses the inputs that tell states apart itself"),
    ];
    match unfit.into_iter().find(|&(_, is_given, _)| is_given) {
        Some((name, _, reason)) => {
            Err(Error::usage(format!("`--extra-states` cannot be used with `{name}`")).help(reason))
        }
        None => Ok(()),
    }
}

fn complete_suite(coverage: &Coverage, extra_states: u32) -> Result<Suite> {
    let (options, budget) = (&coverage.options, coverage.remaining_budget());
    let unfolding = Unfolding::new(&coverage.problem, &budget)?;
    let (minimal, classes) = unfolding.minimised(&budget)?;

    let step_bytes =
        (STEP_BYTES + size_of::<u64>() * coverage.semantics().layout.state_words) * unfolding.longest_path();
    let most_steps = limits::COMPLETE_STEPS.min((budget.memory_bytes / step_bytes) as u64);
    let task = Task::new(&minimal, extra_states, options.reset_cost, most_steps, &budget).map_err(cut_short)?;
    let (planned, search_cut) =
        shorten::shortest(&task, options.seed, USUAL_EFFORT).map_err(|obstacle| match obstacle {
            Obstacle::Cut(cut) => cut_short(cut),
            _ => too_large(obstacle, &task, &unfolding, &classes, &coverage.problem.provenance),
        })?;

    // A model that takes no input may still begin with outputs.
    let opening = Some(unfolding.path(&[])).filter(|path| planned.tests.is_empty() && !path.is_empty());
    let paths = planned.tests.iter().map(|word| unfolding.path(word)).chain(opening);
    let named_paths = unused_test_names(&[]).zip(paths.map(|path| (path, None)));
    let Finished { mut tests, outcomes, stranded, cut, .. } = generate::finish(coverage, named_paths, 0, &[], &budget)?;
    // The check gets the inputs of the tests as they have been replayed and will be written.
    let written = task::Suite { tests: tests.iter().map(|test| unfolding.word(&test.steps)).collect(), ..planned };
    let proof_cut = match cut {
        None => confirm(&task, &unfolding, &written, &budget.with_grace())?,
        cut => cut,
    };

    // The tests so far take every transition of the minimised machine, which may leave items of the model uncovered.
    let Suite { tests: added, mut report, .. } = generate::generate(&with_time_left(coverage, &budget), outcomes)?;
    if !tests.is_empty() {
        let nothing_added = why_no_step(coverage, &report, true);
        report.notes.retain(|note| *note != nothing_added);
    }
    tests.extend(added);

    let stranded = stranded + report.suite.map_or(0, |added| added.stranded);
    let complete_up_to = proof_cut.is_none().then_some(task.most_states);
    let least_cost = u64::from(options.reset_cost) * tests.len().min(1) as u64;
    report.suite = Some(SuiteSummary { stranded, complete_up_to, ..summarise(coverage, &tests, least_cost) });
    report.stopped = proof_cut.or(search_cut).or(report.stopped);
    report.complete = report.stopped.is_none();
    report
        .notes
        .extend(proof_cut.map(|cut| format!("this suite has no guarantee: {cut} before it was replayed and checked")));
    Ok(Suite::new(coverage, tests, report))
}

/// Runs the independent check. Gives the limit that has kept it from ending, if one has.
fn confirm(task: &Task, unfolding: &Unfolding, written: &task::Suite, budget: &Budget) -> Result<Option<Cut>> {
    match check(task, written, budget) {
        Ok(true) if is_minimised(&unfolding.machine, task.machine) => Ok(None),
        Ok(_) => Err(Error::internal("the generated suite does not meet the conditions for completeness")),
        Err(cut) => Ok(Some(cut)),
    }
}

/// A copy whose time limit is what `budget` has left, or a moment for counting the items if that is nothing.
fn with_time_left(coverage: &Coverage, budget: &Budget) -> Coverage {
    const MOMENT: Duration = Duration::from_millis(200);
    let left = |deadline: Instant| deadline.saturating_duration_since(Instant::now()).max(MOMENT);
    let options =
        Options { time_limit: Some(budget.deadline.map_or(Duration::MAX, left)), ..Options::clone(&coverage.options) };
    let mut copy = coverage.clone();
    copy.options = Arc::new(options);
    copy
}

fn too_large(
    obstacle: Obstacle,
    task: &Task,
    unfolding: &Unfolding,
    classes: &[State],
    provenance: &Provenance,
) -> Error {
    let (states, steps) = (counted(task.most_states, "state"), grouped(task.most_steps));
    let limit = match obstacle {
        Obstacle::TooDeep => {
            format!(
                "state counting asks for more than {} inputs after one transition, which is the limit",
                grouped(LONGEST_TRAVERSAL)
            )
        }
        _ if task.most_steps < limits::COMPLETE_STEPS => format!("the memory limit allows {steps} steps"),
        _ => format!("the limit is {steps} steps"),
    };
    let mut error = Error::limit(format!("a complete suite for systems of {states} is too large: {limit}"));
    if let Some((one, other)) = task.separation.compatible_pair() {
        let format = |class: State| {
            let member = classes.iter().position(|&own| own == class).expect("no class is empty");
            shortened(&unfolding.format_state(member), LONGEST_STATE)
        };
        let (one, other) = (format(one), format(other));
        let cause = "they answer alike the inputs that both take";
        let remedy = if provenance.has_else {
            ", so say what the other inputs do, with `guard = \"else\"`"
        } else if provenance.drawn_steps.is_empty() {
            ", so add edges that say what the other inputs do"
        } else {
            ", and in a GraphWalker model, whose edges are its inputs, most states are such"
        };
        error = error
            .help(format!("no test can tell the state `{one}` from `{other}`, as {cause}"))
            .help(format!("each such state counts as an extra state{remedy}"));
    }
    if task.most_states > task.machine.states() as u64 {
        error = error.help("each extra state multiplies the size by the number of inputs, so allow fewer");
    }
    error.help("`-c faults` gives a short suite that detects every single slip")
}
