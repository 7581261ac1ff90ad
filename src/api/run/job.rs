//! One run, from the search before it to its report.

use std::io::{self, BufWriter, Seek, Write};
use std::time::Duration;

use super::RunOptions;
use crate::api::coverage::Coverage;
use crate::api::monitor::LiveReport;
use crate::api::options::{DENOMINATOR_TIME, SEARCH_TIME};
use crate::api::result::Report;
use crate::api::{output, stale, tally};
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};
use crate::base::threads::with_deep_stack;
use crate::conform::drive::pursue::Pursuit;
use crate::conform::drive::real_time::{self, Pace};
use crate::conform::drive::session::{Session, cannot_record};
use crate::conform::drive::steer::Steering;
use crate::conform::drive::suite_file::{self, Script};
use crate::conform::drive::system::{System, Wait};
use crate::conform::drive::{script, shrink};
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::{Outcome, Story, Verdict};
use crate::criteria::replay::Replayer;
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio::{self, Analysis};
use crate::generate::faults;
use crate::generate::plan::Planner;
use crate::generate::test::Test;
use crate::semantics::clocks::time::Time;

/// What pipes and a busy machine may add to the time of an event.
const DEFAULT_TOLERANCE_TIME: Duration = Duration::from_millis(50);
/// The tests begin again at most this often. An adapter's habit can be misjudged only twice.
const MAX_RESTARTS: usize = 2;

pub fn run(coverage: &Coverage, system: &mut dyn System, options: &RunOptions) -> Result<LiveReport> {
    let job = with_deep_stack(|| Job::new(coverage, options))?;
    let mut restarts = 0;
    loop {
        // The record goes to a temporary file first, so that a run with no result leaves an earlier one whole.
        let trace = options.record.as_ref().map(|_| tempfile::tempfile().map(BufWriter::new));
        let mut trace = trace.transpose().map_err(cannot_record)?;
        let mut session = Session::new(system, job.monitor()?);
        session.trace = trace.as_mut().map(|trace| trace as &mut dyn Write);
        session.on_progress = options.on_live_progress.clone();
        session.monitor.take_totals_from(&job.analysis);
        session.monitor.report_progress(options.on_live_progress.as_ref());

        let played = job.play(&mut session);
        let cut = played.as_ref().ok().copied().flatten();
        let error = played.and_then(|_| job.conclude(&mut session)).err();
        if error.is_some() && session.must_start_over() && restarts < MAX_RESTARTS {
            restarts += 1;
            continue;
        }

        // The user's Ctrl-C may have reached the adapter too, so what goes wrong after it is no error.
        let mut error = error.filter(|_| !coverage.options.interrupt.is_raised());
        let mut report = job.report(&mut session, error.as_ref())?;
        report.notes.extend(cut.map(|cut| format!("the run ended with items still to cover: {cut}")));
        let reading = session.monitor.reading();
        if let Some((path, mut trace)) = options.record.as_ref().zip(trace) {
            trace.rewind().map_err(cannot_record)?;
            error = error.or(output::write(path, |out| io::copy(trace.get_mut(), out).map(drop)).err());
        }
        return Ok(LiveReport::new(report, reading, error));
    }
}

struct Job<'a> {
    coverage: &'a Coverage,
    options: &'a RunOptions,
    analysis: Analysis<'a>,
    /// The tests of the suite, if there is one.
    scripts: Option<Vec<Script>>,
    /// Without a suite, the tests that detect faults.
    detecting: Vec<Test>,
    /// The limit that has left some of those out.
    planning_cut: Option<Cut>,
    pace: Pace,
}

impl<'a> Job<'a> {
    fn new(coverage: &'a Coverage, options: &'a RunOptions) -> Result<Self> {
        if options.pursue && (options.suite.is_some() || !coverage.observer().has_purpose()) {
            return Err(Error::usage("only a run with a test purpose and no suite can pursue a purpose"));
        }
        if let Some(path) = &options.record {
            output::check_json_lines(path)?;
            output::check([&**path], options.suite.as_slice())?;
        }
        let shared = &coverage.options;
        let scripts = options.suite.as_deref().map(|path| stale::read_scripts(coverage, path)).transpose()?;

        // The time limit is the run's, so the search before it takes only a part of a long one.
        let time = shared.time_limit.map_or(DENOMINATOR_TIME, |limit| limit.min(DENOMINATOR_TIME.max(limit / 4)));
        let budget = Budget::new(time, shared.budget(time).memory_bytes, shared.interrupt.clone());
        let analysis = portfolio::analyse(&coverage.problem, &[], &budget)?;
        if let Some(proof) = options.pursue.then(|| analysis.refutation()).flatten() {
            let name = &coverage.observer().criteria[0].name;
            return Err(Error::input(format!("the purpose {name} is unreachable: proved {}", proof.explained())));
        }

        let faults::Suite { tests: runs, cut: planning_cut, .. } = match scripts {
            Some(_) => faults::Suite::default(),
            None => faults::choose(shared.planner(), &coverage.problem, &analysis.faults, &[], &budget.lasting(time))?,
        };
        let (mut replayer, mut detecting) = (Replayer::new(coverage.semantics(), coverage.observer())?, Vec::new());
        for (number, run) in (1..).zip(&runs) {
            let steps = replayer.follow(&run.path())?.steps;
            detecting.push(Test::extending(replayer.stepper(), format!("t{number}"), run, steps, shared.margin)?);
        }

        let unit = shared.log.time_unit.unwrap_or(Duration::from_secs(1));
        let tolerance = shared.tolerance.or(Time::from_units(DEFAULT_TOLERANCE_TIME.div_duration_f64(unit)));
        let pace = Pace { unit, tolerance: tolerance.unwrap_or_default(), timeouts: options.timeouts() };
        Ok(Job { coverage, options, analysis, scripts, detecting, planning_cut, pace })
    }

    fn monitor(&self) -> Result<Monitor<'a>> {
        let Coverage { problem, options, .. } = self.coverage;
        let name = self.options.record.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
        let start = [problem.semantics.initial_state()];
        let mut monitor = Monitor::new(problem, &start, &options.log, self.pace.tolerance, &name)?;
        monitor.tracker().interrupt = options.interrupt.clone();
        Ok(monitor)
    }

    /// Plays the tests, and leaves the last one open. Gives the limit that ended a run on the fly, if one did.
    fn play(&self, session: &mut Session) -> Result<Option<Cut>> {
        let (coverage, analysis) = (self.coverage, &self.analysis);
        let (observer, seed, budget) =
            (coverage.observer(), coverage.options.seed, coverage.options.budget(SEARCH_TIME));
        match (&self.scripts, coverage.model().is_timed()) {
            (Some(scripts), true) => real_time::play_all(session, scripts, self.pace).map(|()| None),
            (Some(scripts), false) => script::play_all(session, scripts).map(|()| None),
            (None, true) => self.plan_and_play(session, &budget),
            (None, false) if self.options.pursue => {
                let mut items: Vec<ItemId> = observer.item_ids().collect();
                items.retain(|&item| !analysis.feasibility(item).is_infeasible());
                let semantics = analysis.semantics_with_witness_values();
                let steering = Steering::new(&semantics, observer, &items, analysis, seed)?;
                let witnessed = analysis.feasible_items().first().copied();
                Pursuit { steering, observer, witnessed, budget }.play(session, self.options.attempts).map(|()| None)
            }
            (None, false) => {
                let (model, items) = (coverage.model(), analysis.feasible_items());
                let events = self.detecting.iter().flat_map(|test| test.events(model));
                if let Some(cut) = script::send_inputs(session, &suite_file::of_events(model, events)?, &budget)? {
                    return Ok(Some(cut));
                }
                let mut steering = Steering::new(coverage.semantics(), observer, &items, analysis, seed)?;
                Ok(steering.play(session, &budget)?.or(self.planning_cut))
            }
        }
    }

    /// In real time there is no pause to plan in, so whole tests are planned for what is uncovered, round after round.
    fn plan_and_play(&self, session: &mut Session, budget: &Budget) -> Result<Option<Cut>> {
        let Coverage { problem, options, .. } = self.coverage;
        for test in &self.detecting {
            if session.has_failure() {
                return Ok(None);
            } else if let Some(cut) = budget.cut(0) {
                return Ok(Some(cut));
            }
            self.play_in_real_time(session, test)?;
        }
        for round in 0.. {
            let covered: Vec<ItemId> = session.monitor.covered().iter_ones().map(ItemId::from).collect();
            let planner = Planner { seed: options.seed.wrapping_add(round), ..options.planner() };
            let paths = planner.choose(&self.analysis, &covered, budget)?.tests;
            for path in &paths {
                let played = session.monitor.progress().tests;
                let ends_pursuit = played >= self.options.attempts || session.monitor.covered().any();
                if session.has_failure() || (self.options.pursue && ends_pursuit) {
                    return Ok(None);
                }
                if let Some(cut) = budget.cut(0) {
                    return Ok(Some(cut));
                }
                self.play_in_real_time(
                    session,
                    &Test::along(problem, format!("t{}", played + 1), path, options.margin)?,
                )?;
            }
            if paths.is_empty() {
                break;
            }
        }
        Ok(self.planning_cut)
    }

    fn play_in_real_time(&self, session: &mut Session, test: &Test) -> Result<()> {
        let model = self.coverage.model();
        real_time::play_all(session, &suite_file::of_events(model, test.events(model))?, self.pace)
    }

    /// Waits for late outputs, shrinks the first failure, and shuts the system down.
    fn conclude(&self, session: &mut Session<'_, 'a>) -> Result<()> {
        // Then the system was never reset, and there is nothing to wait for.
        if self.scripts.as_ref().is_some_and(|scripts| scripts.iter().all(|script| script.stale.is_some())) {
            return Ok(());
        }
        let late = session.system.outputs(Wait::Briefly)?;
        session.note_late(late)?;
        if session.has_failure() {
            session.end()?;
            if self.options.shrink && !self.coverage.model().is_timed() {
                shrink::add_shrunk_test(session, self.monitor()?)?;
            }
        }
        // A failure stands however the system ends, unless it never showed that it had started.
        let is_settled = session.has_failure() && session.has_started();
        let last = session.system.finish();
        if is_settled { Ok(()) } else { session.note_late(last?) }
    }

    /// Ends the session, in which the tests that were cut short or not played are inconclusive.
    fn report(&self, session: &mut Session, error: Option<&Error>) -> Result<Report> {
        // A system that never started has given no result that should replace an earlier one.
        if let Some(error) = error.filter(|_| !session.has_started()) {
            return Err(error.clone());
        }
        let tested_nothing = self.scripts.is_none() && !self.options.pursue && !session.has_tested;
        let cause = (error.map(Error::message))
            .or(self.coverage.options.interrupt.is_raised().then_some("the run was interrupted"))
            .or(tested_nothing.then_some("the run ended before any input or output, so it has tested nothing"));
        if let Some(cause) = cause {
            session.give_up(cause.to_owned());
            if self.scripts.is_none() && session.monitor.progress().tests == 0 {
                session.add_unplayed("t1", cause)?;
            }
        }
        session.end()?;
        session.monitor.report_progress(session.on_progress.take().as_ref());
        for script in self.scripts.iter().flatten().skip(session.monitor.progress().tests) {
            session.add_unplayed(&script.name, "the run ended before this test was played")?;
        }

        let outcomes = session.monitor.take_outcomes();
        let mut report = with_deep_stack(|| match self.options.pursue {
            true => self.report_attempts(outcomes),
            false => Ok(tally::measured(self.coverage, &self.analysis, outcomes)),
        })?;
        report.notes.extend(session.notes());
        Ok(report)
    }

    /// An attempt passes only by reaching the purpose, and only the last one counts.
    fn report_attempts(&self, mut outcomes: Vec<Outcome>) -> Result<Report> {
        let Some(last) = outcomes.len().checked_sub(1) else {
            return Err(Error::limit("no way to the purpose was found, and none is ruled out"));
        };
        for outcome in &mut outcomes {
            if outcome.verdict == Verdict::Pass && outcome.covered.is_empty() && outcome.possible.is_empty() {
                let reason = "the test ended without reaching the purpose".to_owned();
                outcome.verdict = Verdict::Inconclusive;
                outcome.story = Some(Story { reason, ..Story::default() }.into());
            }
        }
        let mut report = tally::measured(self.coverage, &self.analysis, outcomes);
        for test in report.tests.iter_mut().flatten().take(last) {
            test.retried = test.verdict == Verdict::Inconclusive;
        }
        Ok(report)
    }
}
