//! One run, from the search before it to its report.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::on_the_fly::Search;
use super::walks::Walks;
use super::{RunOptions, Shard, failures};
use crate::api::coverage::Coverage;
use crate::api::monitor::LiveReport;
use crate::api::options::Options;
use crate::api::result::{Report, TestReport};
use crate::api::{digest, output, stale, tally};
use crate::base::budget::Cut;
use crate::base::counted;
use crate::base::error::{Error, Result};
use crate::base::threads::with_deep_stack;
use crate::conform::drive::clock::{Pace, Timekeeper};
use crate::conform::drive::follow::Following;
use crate::conform::drive::pursue::NOT_REACHED;
use crate::conform::drive::session::{Failure, Session, cannot_record};
use crate::conform::drive::suite_file::Script;
use crate::conform::drive::system::{System, Wait};
use crate::conform::drive::{script, shrink, timed};
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::{Outcome, Story, Verdict};
use crate::engines::portfolio::Analysis;
use crate::model::lang::program::Direction;

/// The tests begin again at most this often. An adapter's habit can be misjudged only twice.
pub const MAX_RESTARTS: usize = 2;
pub const NOT_PLAYED: &str = "the run ended before this test was played";
const MAX_NAMED_TESTS: usize = 5;

/// The record goes to a temporary file first, so that a run with no result leaves an earlier one whole.
pub struct Record<'a>(Option<(&'a Path, BufWriter<File>)>);

impl<'a> Record<'a> {
    pub fn new(options: &'a RunOptions) -> Result<Self> {
        let open = |path| tempfile::tempfile().map(|file| (path, BufWriter::new(file))).map_err(cannot_record);
        options.record.as_deref().map(open).transpose().map(Record)
    }

    pub fn writer<'w>(&'w mut self) -> Option<&'w mut (dyn Write + 'w)> {
        self.0.as_mut().map(|(_, trace)| trace as &mut dyn Write)
    }

    /// Puts the record in its place. If that fails, the error becomes part of the result.
    pub fn deliver(self, mut live: LiveReport) -> LiveReport {
        let Some((path, mut trace)) = self.0 else { return live };
        let copied = trace.rewind().map_err(cannot_record);
        let copied = copied.and_then(|()| output::write(path, |out| io::copy(trace.get_mut(), out).map(drop)));
        if let (Err(error), None) = (copied, &live.error) {
            live.report.add_error(&error);
            live.error = Some(error);
        }
        live
    }
}

pub struct Job<'a> {
    pub coverage: &'a Coverage,
    pub options: &'a RunOptions,
    pub knowledge: Knowledge<'a>,
    /// The tests of the suite or of its shard, if there is one.
    pub scripts: Option<Vec<Script>>,
    /// Of all tests, those of other shards too.
    suite_digest: u32,
    walks: Walks<'a>,
    usual_pace: Pace,
    /// Set once a system turns out to be told the time, or to have a clock of its own.
    own_pace: OnceLock<Pace>,
    /// Whether the last attempt at a purpose lacks the end of its postamble.
    pub is_stranded: AtomicBool,
}

/// What a run knows of the items before it begins.
pub enum Knowledge<'a> {
    Searched(Box<Search<'a>>),
    Earlier(&'a Report),
}

impl<'a> Job<'a> {
    pub fn new(coverage: &'a Coverage, options: &'a RunOptions) -> Result<Self> {
        let (unit, tolerance) = (coverage.time_unit(), coverage.live_tolerance());
        let pace = Pace { unit, tolerance, timeouts: options.timeouts(), timekeeper: Timekeeper::Nature };
        let pace = if options.virtual_clock { pace.told(coverage.options.tolerance) } else { pace };

        if let Some(path) = &options.record {
            output::check_json_lines(path)?;
            output::check([&**path], &Vec::from_iter(options.suite.iter().chain(&options.profile).cloned()))?;
        }
        let all = scripts(coverage, options)?;
        let suite_digest = options.shard.and(all.as_deref()).map_or(0, digest::of_suite);
        let scripts = all.map(|all| own_share(coverage, all, options.shard, pace)).transpose()?;
        if options.pursue && (scripts.is_some() || !coverage.observer().has_purpose()) {
            return Err(Error::usage("only a run with a test purpose and no suite can pursue a purpose"));
        }
        let walks = Walks::new(coverage, options.profile.as_deref(), scripts.as_deref().unwrap_or_default())?;
        let knowledge = match options.known.as_deref().filter(|_| scripts.is_some()) {
            Some(known) if known.has_the_items_of(coverage) => Knowledge::Earlier(known),
            Some(_) => return Err(Error::usage("the `known` result is for another model, or for other criteria")),
            None => Knowledge::Searched(Search::new(coverage, options, scripts.is_none())?.into()),
        };
        Ok(Job {
            coverage,
            options,
            knowledge,
            scripts,
            suite_digest,
            walks,
            usual_pace: pace,
            own_pace: OnceLock::new(),
            is_stranded: AtomicBool::new(false),
        })
    }

    pub fn analysis(&self) -> Option<&Analysis<'a>> {
        if let Knowledge::Searched(search) = &self.knowledge { Some(&search.analysis) } else { None }
    }

    pub fn pace(&self) -> Pace {
        self.own_pace.get().copied().unwrap_or(self.usual_pace)
    }

    /// Takes on the clock of `system`, if it has one. Monitors need its tolerance, so this comes before the first of them.
    pub fn adopt_clock(&self, system: &mut dyn System) -> Result<()> {
        if !self.coverage.model().is_timed() {
            return Ok(());
        }
        let (usual, tolerance) = (self.usual_pace, self.coverage.options.tolerance);
        let own = match system.is_told_the_time()? {
            true => Some(usual.told(tolerance)),
            false => system.clock()?.map(|reading| usual.of_clock(reading, tolerance)).transpose()?,
        };
        if self.options.virtual_clock && !own.is_some_and(Pace::is_virtual) {
            let error = Error::usage("a virtual clock needs a system that can be told the time");
            return Err(error.help("give it a method `advance_to`"));
        }
        own.into_iter().for_each(|pace| _ = self.own_pace.set(pace));
        Ok(())
    }

    /// Plays all tests on `system`.
    pub fn run(&self, system: &mut dyn System) -> Result<LiveReport> {
        self.adopt_clock(system)?;
        let mut restarts = 0;
        let show_progress = |monitor: &mut Monitor| monitor.report_progress(self.options.on_live_progress.as_ref());
        loop {
            let mut record = Record::new(self.options)?;
            let mut session = Session::new(system, self.monitor(self.options.record.as_deref())?);
            session.trace = record.writer();
            session.on_progress = Some(&show_progress);
            self.analysis().into_iter().for_each(|analysis| session.monitor.take_totals_from(analysis));
            show_progress(&mut session.monitor);

            let played = self.play(&mut session);
            let cut = played.as_ref().ok().copied().flatten();
            let error = played.and_then(|_| self.conclude(&mut session, self.options.shrink)).err();
            if error.is_some() && session.must_start_over() && restarts < MAX_RESTARTS {
                restarts += 1;
                continue;
            }

            let error = self.end_last_test(&mut session, error)?;
            // A system that never started has given no result that should replace an earlier one.
            if let Some(error) = error.as_ref().filter(|_| !session.has_started()) {
                return Err(error.clone());
            }
            show_progress(&mut session.monitor);
            session.on_progress = None;
            for script in self.scripts.iter().flatten().skip(session.monitor.progress().tests) {
                session.add_unplayed(&script.name, NOT_PLAYED)?;
            }
            let mut live = self.report(&mut session, error)?;
            live.report.notes.extend(session.notes());
            live.report.notes.extend(cut.map(|cut| format!("the run ended with items still to cover: {cut}")));
            return Ok(record.deliver(live));
        }
    }

    /// Its stories name the lines of the `record`, or else count the events of each test.
    pub fn monitor(&self, record: Option<&Path>) -> Result<Monitor<'a>> {
        let Coverage { problem, options, .. } = self.coverage;
        let name = record.map(|path| path.display().to_string()).unwrap_or_default();
        let start = [problem.semantics.initial_state()];
        let mut monitor = Monitor::new(problem, &start, &options.log, self.pace().tolerance, &name)?;
        monitor.tracker().interrupt = options.interrupt.clone();
        if options.details {
            monitor.keep_journals();
        }
        Ok(monitor)
    }

    /// A monitor for tests that add no coverage.
    fn scratch_monitor(&self) -> Result<Monitor<'a>> {
        let mut monitor = self.monitor(None)?;
        monitor.leave_out_faults();
        Ok(monitor)
    }

    pub fn cost(&self, script: &Script) -> u64 {
        cost(self.coverage, script, self.pace())
    }

    /// Plays one test of the suite, and leaves it open.
    pub fn play_script(&self, session: &mut Session, script: &Script) -> Result<()> {
        let following = Following { attempts: self.options.attempts, redraw: self.walks.redraw(script) };
        match &script.stale {
            Some(story) => session.add_stale(&script.name, story),
            None if self.coverage.model().is_timed() => timed::play(session, script, self.pace(), following),
            None => script::play(session, script, following),
        }
    }

    /// Plays the tests, and leaves the last one open. Gives the limit that ended a run on the fly, if one did.
    fn play(&self, session: &mut Session) -> Result<Option<Cut>> {
        match (&self.scripts, &self.knowledge) {
            (None, Knowledge::Searched(search)) => search.play(self, session),
            (Some(scripts), _) if self.options.replay.is_some() => self.replay(session, &scripts[0]).map(|()| None),
            (scripts, _) => {
                scripts.iter().flatten().try_for_each(|script| self.play_script(session, script)).map(|()| None)
            }
        }
    }

    /// The failure may lie behind one of several answers to the last input, so the system gets its chances at that choice.
    fn replay(&self, session: &mut Session, script: &Script) -> Result<()> {
        self.play_script(session, script)?;
        for attempt in 2..=self.options.attempts {
            if session.is_over() || !session.last_input_left_a_choice() || takes_real_time(self.coverage, self.pace()) {
                break;
            }
            self.play_script(session, &Script { name: format!("{} {attempt}", script.name), ..script.clone() })?;
        }
        Ok(())
    }

    pub fn shrink(&self, system: &mut dyn System, failures: &mut [Failure]) -> Result<()> {
        shrink::shrink(system, self.scratch_monitor()?, self.pace(), failures)
    }

    /// Waits for late outputs, shrinks the failures if it is asked to, and shuts the system down.
    pub fn conclude(&self, session: &mut Session, shrinks: bool) -> Result<()> {
        if !session.has_reset {
            return Ok(());
        }
        let late = session.system.outputs(Wait::Briefly)?;
        session.note_late(late)?;
        if session.has_failure() {
            session.end()?;
            if shrinks {
                self.shrink(session.system, &mut session.failures)?;
            }
        }
        // A failure stands however the system ends, unless it never showed that it had started.
        let is_settled = session.has_failure() && session.has_started();
        let last = session.system.finish();
        if is_settled { Ok(()) } else { session.note_late(last?) }
    }

    /// Ends the last test, which is inconclusive if it was cut short. Gives the `error` back if it counts.
    pub fn end_last_test(&self, session: &mut Session, error: Option<Error>) -> Result<Option<Error>> {
        // The user's Ctrl-C may have reached the adapter too, so what goes wrong after it is no error.
        let is_interrupted = self.coverage.options.interrupt.is_raised();
        let error = error.filter(|_| !is_interrupted);
        let tested_nothing = self.scripts.is_none() && !self.options.pursue && !session.has_tested;
        let cause = (error.as_ref().map(Error::message))
            .or(is_interrupted.then_some("the run was interrupted"))
            .or(tested_nothing.then_some("the run ended before any input or output, so it has tested nothing"));
        if let Some(cause) = cause {
            session.give_up(cause.to_owned());
            if self.scripts.is_none() && session.monitor.progress().tests == 0 {
                session.add_unplayed("t1", cause)?;
            }
        }
        session.end()?;
        Ok(error)
    }

    /// The result of a `session` whose tests have all ended.
    pub fn report(&self, session: &mut Session, error: Option<Error>) -> Result<LiveReport> {
        let mut outcomes = session.monitor.take_outcomes();
        for Failure { number, shrunk, .. } in &session.failures {
            let Some(shrunk) = shrunk else { continue };
            outcomes[*number].shrunk = failures::judged(shrunk, self.scratch_monitor()?)?.map(Box::new);
        }
        let mut report = with_deep_stack(|| match self.options.pursue {
            true => self.report_attempts(outcomes),
            false => Ok(self.tally(outcomes)),
        })?;

        let tests = report.tests.get_or_insert_default();
        for failure in &session.failures {
            tests[failure.number].replay = Some(failures::replay_of(failure));
        }
        if self.scripts.is_some() {
            // The suite may be for other criteria, or only a shard of it was seen, so no test must look as if it could go.
            tests.iter_mut().for_each(|test| test.redundant = false);
            report.notes.extend(incomplete_note(&session.incomplete_tests));
        }
        if report
            .tests()
            .iter()
            .any(|test| test.story.is_none() && !test.whole_walk && self.walks.lacks_profile(&test.name))
        {
            report
                .notes
                .push("to go on as drawn where the system has choices, these walks need their `--profile`".into());
        }
        report.notes.extend(session.failures.iter().find_map(failures::note_on_repeating));
        if let Some(path) = self.options.record.as_ref().filter(|_| self.coverage.model().is_timed()) {
            let (path, tolerance) = (path.display(), self.pace().tolerance);
            report.notes.push(format!("for the same verdicts, measure {path} with `--tolerance {tolerance}`"));
        }
        if let Some(shard) = self.options.shard.filter(|_| self.scripts.as_ref().is_some_and(Vec::is_empty)) {
            report.notes.push(format!("the shard {shard} is empty, as the suite has fewer tests than shards"));
        }
        report.shards.extend(self.options.shard.map(|shard| Shard { suite: self.suite_digest, ..shard }));
        Ok(LiveReport::new(report, session.monitor.reading(), error))
    }

    fn tally(&self, outcomes: Vec<Outcome>) -> Report {
        let options = Options { tolerance: Some(self.pace().tolerance), ..Options::clone(&self.coverage.options) };
        let as_judged = &Coverage { options: options.into(), ..self.coverage.clone() };
        match &self.knowledge {
            Knowledge::Searched(search) => tally::measured(as_judged, &search.analysis, outcomes),
            Knowledge::Earlier(known) => tally::measured_like(as_judged, known, outcomes),
        }
    }

    /// An attempt passes only by reaching the purpose, and only the last one counts.
    fn report_attempts(&self, mut outcomes: Vec<Outcome>) -> Result<Report> {
        let Some(last) = outcomes.len().checked_sub(1) else {
            return Err(Error::limit("no way to the purpose was found, and none is ruled out"));
        };
        for outcome in &mut outcomes {
            if outcome.verdict == Verdict::Pass && outcome.covered.is_empty() && outcome.possible.is_empty() {
                let reason = NOT_REACHED.to_owned();
                outcome.verdict = Verdict::Inconclusive;
                outcome.story = Some(Story { reason, ..Story::default() }.into());
            }
        }
        let mut report = self.tally(outcomes);
        for test in report.tests.iter_mut().flatten().take(last) {
            test.retried = test.verdict == Verdict::Inconclusive;
        }
        let passes = |test: &&mut TestReport| matches!(test.verdict, Verdict::Pass | Verdict::WeakPass);
        if let Some(test) =
            report.tests.iter_mut().flatten().last().filter(passes).filter(|_| self.is_stranded.load(Relaxed))
        {
            test.provisional = true;
            report.notes.push("the pass is provisional, as no postamble led back to the initial state".to_owned());
        }
        Ok(report)
    }
}

/// The tests that the options ask for, unless the run is to make its own.
fn scripts(coverage: &Coverage, options: &RunOptions) -> Result<Option<Vec<Script>>> {
    let all = match (&options.suite, &options.tests, &options.replay) {
        (None, None, _) if options.shard.is_some() => return Err(Error::usage("to use `--shard`, you need a suite")),
        (None, None, None) => return Ok(None),
        (None, None, Some(events)) => vec![failures::script_of(coverage, events)?],
        (Some(path), None, None) => stale::read_scripts(coverage, path)?,
        (None, Some(tests), None) => tests.iter().map(|test| test.script_for(coverage)).collect::<Result<_>>()?,
        (.., Some(_)) => return Err(Error::usage("`--replay` cannot be used with a suite")),
        (Some(_), Some(_), None) => return Err(Error::usage("a run has a `suite` or `tests`, but not both")),
    };
    Ok(Some(all))
}

fn own_share(coverage: &Coverage, all: Vec<Script>, shard: Option<Shard>, pace: Pace) -> Result<Vec<Script>> {
    let Some(shard) = shard else { return Ok(all) };
    if !shard.exists() {
        return Err(Error::usage(format!("there is no shard {shard}")));
    }
    let is_member = shard.members(&Vec::from_iter(all.iter().map(|script| cost(coverage, script, pace))));
    Ok(all.into_iter().zip(is_member).filter_map(|(script, is_own)| is_own.then_some(script)).collect())
}

fn takes_real_time(coverage: &Coverage, pace: Pace) -> bool {
    coverage.model().is_timed() && !pace.is_virtual()
}

/// How long a test is likely to take: in milliseconds in real time, and otherwise in inputs, with one for its reset.
fn cost(coverage: &Coverage, script: &Script, pace: Pace) -> u64 {
    match takes_real_time(coverage, pace) {
        true => pace.length(script.last_time()).max(pace.timeouts.quiet_after).as_millis() as u64,
        false => 1 + script.messages().filter(|planned| planned.direction() == Some(Direction::Input)).count() as u64,
    }
}

fn incomplete_note(tests: &[String]) -> Option<String> {
    let names = tests[..tests.len().min(MAX_NAMED_TESTS)].join(", ");
    let (count, ending) = (counted(tests.len(), "test"), if tests.len() > MAX_NAMED_TESTS { ", ..." } else { "" });
    (!tests.is_empty()).then(|| format!("the system's choices kept {count} from some planned steps: {names}{ending}"))
}
