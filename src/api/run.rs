//! `run`: drives a system through an adapter, by a suite, towards a test purpose, or on the fly.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::coverage::Coverage;
use super::measure::open_trace;
use super::options::{DENOMINATOR_TIME, SEARCH_TIME};
use super::result::Report;
use super::tally;
use crate::base::error::{Error, Result};
use crate::base::stop::{Budget, Cut};
use crate::conform::drive::adapter::{Adapter, Timeouts};
use crate::conform::drive::process::Process;
use crate::conform::drive::pursue::Pursuit;
use crate::conform::drive::real_time::{self, Pace};
use crate::conform::drive::reply::ReplyReader;
use crate::conform::drive::script;
use crate::conform::drive::session::Session;
use crate::conform::drive::shrink;
use crate::conform::drive::steer::Steering;
use crate::conform::drive::suite_file::{self, Script};
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::{Outcome, Story, Verdict};
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio::{self, Analysis, Feasibility};
use crate::formats::trace::settings::LogSettings;
use crate::generate::plan::Planner;
use crate::generate::test::Test;
use crate::semantics::step::Choice;

pub struct RunPlan {
    pub command: Vec<OsString>,
    /// Without one, tests are made up on the fly.
    pub suite: Option<PathBuf>,
    /// If the campaign is for a test purpose, how often to try for it.
    pub attempts: Option<usize>,
    pub timeouts: Timeouts,
    /// One unit of the model's time.
    pub unit: Duration,
    pub shrinks: bool,
    pub records: bool,
    /// What reports call the trace.
    pub trace_name: String,
}

pub struct Ran {
    pub report: Report,
    /// What ended the run early. The report has the results up to there.
    pub trouble: Option<Error>,
    /// A nameless file with every event, to be read from its start, if the plan asked for it.
    pub trace: Option<File>,
}

impl Coverage {
    /// The time limit is the run's, so the search before it takes only a part of a long one.
    pub(crate) fn analyse_before_running(&self) -> Result<Analysis<'_>> {
        let whole = self.options.budget(SEARCH_TIME);
        let time = self.options.time_limit.map_or(DENOMINATOR_TIME, |limit| limit.min(DENOMINATOR_TIME.max(limit / 4)));
        portfolio::analyse(&self.problem, &[], &Budget::new(time, whole.memory_bytes, whole.interrupt))
    }

    /// Calls `on_progress` after each exchange with the adapter.
    pub(crate) fn run(
        &self,
        plan: &RunPlan,
        analysis: &Analysis,
        on_progress: &mut dyn FnMut(&mut Monitor),
    ) -> Result<Ran> {
        let scripts = plan.suite.as_deref().map(|path| self.scripts(path)).transpose()?;
        if let Some(proof) = plan.attempts.and_then(|_| analysis.refutation()) {
            let name = &self.observer().criteria[0].name;
            return Err(Error::input(format!("the purpose {name} is unreachable: proved {}", proof.explained())));
        }

        let process = Process::start(&plan.command, self.options.interrupt.clone())?;
        let mut adapter = Adapter::new(process, ReplyReader::new(self.model(), &self.options.log), plan.timeouts);
        let cannot_record = |cause| Error::input(format!("cannot record the trace: {cause}"));
        // There are at most three rounds, as the adapter's habit can be misjudged only twice.
        loop {
            let mut file =
                plan.records.then(tempfile::tempfile).transpose().map_err(cannot_record)?.map(BufWriter::new);
            let trace: &mut dyn Write = match &mut file {
                Some(file) => file,
                None => &mut io::sink(),
            };
            let mut session = Session::new(&mut adapter, self.new_monitor()?, &plan.trace_name, trace, on_progress);
            let played = self.play(&mut session, plan, scripts.as_deref(), analysis);
            let cut = played.as_ref().ok().copied().flatten();
            let played = played.and_then(|_| self.conclude(&mut session, plan));
            if session.adapter.take_misjudgement() {
                continue;
            }

            let mut ran = self.results(session, plan, scripts.as_deref(), analysis, played)?;
            ran.report.notes.extend(cut.map(|cut| format!("the run ended with items still to cover: {cut}")));
            ran.trace = file.map(rewound).transpose().map_err(cannot_record)?;
            return Ok(ran);
        }
    }

    /// Hears the adapter out after the last test or, if a test has failed, looks for a shorter one.
    fn conclude<'a>(&'a self, session: &mut Session<'_, 'a>, plan: &RunPlan) -> Result<()> {
        session.linger()?;
        if session.has_failure() {
            session.end()?;
            if plan.shrinks && !self.model().is_timed() {
                shrink::add_shrunk_test(session, self.new_monitor()?)?;
            }
        }
        // Only its exit shows whether an adapter that has said nothing was at work, and the silence the system's.
        if !session.has_failure() || !session.adapter.has_spoken() {
            session.close()?;
        } else {
            // The failure stands whatever the adapter still does, but it may have work to save.
            let _ = session.adapter.close();
        }
        Ok(())
    }

    /// `played` is how the tests ended.
    fn results(
        &self,
        mut session: Session,
        plan: &RunPlan,
        scripts: Option<&[Script]>,
        analysis: &Analysis,
        played: Result<()>,
    ) -> Result<Ran> {
        // What goes wrong with an adapter that the user's Ctrl-C has reached too is no news.
        let is_interrupted = self.options.interrupt.is_raised();
        let trouble = played.err().filter(|_| !is_interrupted);
        // An adapter that never answered has given no result that should replace an earlier one.
        if let Some(error) = trouble.as_ref().filter(|_| !session.adapter.has_spoken()) {
            return Err(error.clone());
        }

        let tested_nothing = scripts.is_none() && plan.attempts.is_none() && !session.has_tested;
        let cause = (trouble.as_ref().map(Error::message))
            .or(is_interrupted.then_some("the run was interrupted"))
            .or(tested_nothing.then_some("the run ended before any input or output, so it has tested nothing"));
        if let Some(cause) = cause {
            session.give_up(cause.to_owned());
            if scripts.is_none() && session.monitor.tests_begun() == 0 {
                session.add_unplayed("t1", cause)?;
            }
        }
        session.finish()?;
        let unplayed = scripts.and_then(|scripts| scripts.get(session.monitor.tests_begun()..)).unwrap_or_default();
        for script in unplayed {
            session.add_unplayed(&script.name, "the run ended before this test was played")?;
        }

        let (reading, outcomes) = (session.monitor.reading(), session.monitor.into_outcomes());
        let mut report = match plan.attempts {
            Some(_) => self.attempts_report(analysis, outcomes)?,
            None => tally::measured(self, analysis, outcomes),
        };
        report.reading = reading;
        report.notes.extend(session.adapter.reader.notes());
        if !session.adapter.has_spoken() && !is_interrupted {
            report.notes.push("the adapter never wrote anything, so the verdicts rest on its silence".to_owned());
        }
        Ok(Ran { report, trouble, trace: None })
    }

    /// Gives the limit that ended a run on the fly, if one did.
    fn play(
        &self,
        session: &mut Session,
        plan: &RunPlan,
        scripts: Option<&[Script]>,
        analysis: &Analysis,
    ) -> Result<Option<Cut>> {
        let tolerance = self.options.tolerance.unwrap_or_default();
        let pace = self.model().is_timed().then_some(Pace { unit: plan.unit, tolerance, timeouts: plan.timeouts });
        match (scripts, pace, plan.attempts) {
            (Some(scripts), Some(pace), _) => real_time::play_all(session, scripts, pace).map(|()| None),
            (Some(scripts), None, _) => script::play_all(session, scripts).map(|()| None),
            (None, Some(pace), attempts) => self.improvise(session, analysis, pace, attempts),
            (None, None, Some(attempts)) => self.pursue(session, analysis, attempts).map(|()| None),
            (None, None, None) => self.steer(session, analysis),
        }
    }

    fn steer(&self, session: &mut Session, analysis: &Analysis) -> Result<Option<Cut>> {
        let items = analysis.feasible_items();
        let budget = self.options.budget(SEARCH_TIME);
        let mut steering = Steering::new(self.semantics(), self.observer(), &items, analysis, self.options.seed)?;
        steering.play(session, &budget)
    }

    fn pursue(&self, session: &mut Session, analysis: &Analysis, attempts: usize) -> Result<()> {
        let mut items: Vec<ItemId> = self.observer().item_ids().collect();
        items.retain(|&item| !matches!(analysis.feasibility(item), Feasibility::Infeasible(_)));
        let semantics = analysis.semantics_with_witness_values();
        let mut pursuit = Pursuit {
            steering: Steering::new(&semantics, self.observer(), &items, analysis, self.options.seed)?,
            observer: self.observer(),
            witnessed: analysis.feasible_items().first().copied(),
            budget: self.options.budget(SEARCH_TIME),
        };
        pursuit.play(session, attempts)
    }

    /// An attempt passes only by reaching the purpose, and only the last one counts.
    fn attempts_report(&self, analysis: &Analysis, mut outcomes: Vec<Outcome>) -> Result<Report> {
        let Some(last) = outcomes.len().checked_sub(1) else {
            return Err(Error::input("no way to the purpose was found, and none is ruled out"));
        };
        for outcome in &mut outcomes {
            if outcome.verdict == Verdict::Pass && outcome.covered.is_empty() && outcome.possible.is_empty() {
                let reason = "the test ended without reaching the purpose".to_owned();
                outcome.verdict = Verdict::Inconclusive;
                outcome.story = Some(Story { reason, ..Story::default() }.into());
            }
        }
        let mut report = tally::measured(self, analysis, outcomes);
        for test in report.tests.iter_mut().flatten().take(last) {
            test.retried = test.verdict == Verdict::Inconclusive;
        }
        Ok(report)
    }

    /// In real time there is no pause to plan in, so whole tests are made for what is uncovered, round after round.
    fn improvise(
        &self,
        session: &mut Session,
        analysis: &Analysis,
        pace: Pace,
        attempts: Option<usize>,
    ) -> Result<Option<Cut>> {
        let budget = self.options.budget(SEARCH_TIME);
        for round in 0.. {
            let covered: Vec<ItemId> = session.monitor.covered().iter_ones().map(ItemId::from).collect();
            let seed = self.options.seed.wrapping_add(round);
            let planner = Planner { reset_cost: self.options.reset_cost, optimal: self.options.optimal, seed };
            let paths = planner.choose(analysis, &covered, &budget)?.tests;
            for path in &paths {
                let is_done = |most| session.monitor.tests_begun() >= most || session.monitor.covered().any();
                if session.has_failure() || attempts.is_some_and(is_done) {
                    return Ok(None);
                }
                if let Some(cut) = budget.cut(0) {
                    return Ok(Some(cut));
                }
                let scripts = self.as_scripts(format!("t{}", session.monitor.tests_begun() + 1), path)?;
                real_time::play_all(session, &scripts, pace)?;
            }
            if paths.is_empty() {
                break;
            }
        }
        Ok(None)
    }

    /// By way of the lines of a suite, so that a made-up test is run just as a written one is.
    fn as_scripts(&self, name: String, path: &[Choice]) -> Result<Vec<Script>> {
        let test = Test::along(&self.problem, name, path, self.options.margin)?;
        let lines: String = test.events(self.model()).map(|event| event.to_json() + "\n").collect();
        suite_file::read(&self.loaded, lines.as_bytes(), "the plan", &LogSettings::default())
    }

    fn scripts(&self, path: &Path) -> Result<Vec<Script>> {
        let (bytes, name) = open_trace(path)?;
        suite_file::read(&self.loaded, bytes, &name, &self.options.log)
    }
}

fn rewound(written: BufWriter<File>) -> io::Result<File> {
    let mut file = written.into_inner()?;
    file.rewind()?;
    Ok(file)
}
