//! `generate --update`: keeps a stored suite in step with its model, and changes as little of its file as it can.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::coverage::Coverage;
use super::generate::{self, Suite};
use super::reliability::WalkSeries;
use super::result::{Report, SuiteSummary};
use super::{output, stale};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::threads::with_deep_stack;
use crate::base::{counted, files};
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::{Outcome, Story, Verdict};
use crate::conform::repair::{self, Repair, Repairer};
use crate::formats::trace::open::{format_by_name, is_called_gzip};
use crate::formats::trace::record::Key;
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::stored::{Edits, NewLine, Planned, StoredSuite, StoredTest};
use crate::model::lang::program::Direction;

const ONLY_SUITES: &str = "`--update` is for suites in JSON Lines or CSV; write other forms anew with `-o`";

/// What an update has done to each test of a suite.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct UpdateSummary {
    /// The suite.
    pub file: String,
    /// The tests that are still valid. They stay byte for byte.
    pub kept: Vec<String>,
    /// The stale tests that fit the model again.
    pub repaired: Vec<StaleTest>,
    /// The stale tests of which nothing was left.
    pub dropped: Vec<StaleTest>,
    /// The new tests, for what the others leave uncovered.
    pub added: Vec<String>,
}

impl UpdateSummary {
    /// The names of the tests that the suite now has.
    pub(crate) fn tests(&self) -> impl Iterator<Item = &String> {
        self.kept.iter().chain(self.repaired.iter().map(|test| &test.name)).chain(&self.added)
    }
}

/// A test that no longer fitted the model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StaleTest {
    /// As the suite calls it.
    pub name: String,
    /// The first line that did not fit, in the file as it was.
    pub line: usize,
    /// Why it did not.
    pub reason: String,
    /// How many of its inputs are gone, because the model no longer takes them.
    pub lost_inputs: usize,
}

/// A suite that is in step with its model. Its file is as it was until [`write`](Self::write) is called.
pub struct UpdatedSuite {
    /// The coverage and the size of the whole suite. Its [`update`](Report::update) says what has changed.
    pub report: Report,
    path: PathBuf,
    before: Vec<u8>,
    after: Vec<u8>,
}

impl UpdatedSuite {
    /// Whether the file differs from the updated suite.
    pub fn is_changed(&self) -> bool {
        self.before != self.after
    }

    /// The updated suite, in the form and the encoding of its file.
    pub fn bytes(&self) -> &[u8] {
        &self.after
    }

    /// Replaces the file in one step, if there is a change.
    ///
    /// # Errors
    /// If writing fails, or someone has changed the file since it was read. It is then left as it is.
    pub fn write(&self) -> Result<()> {
        if !self.is_changed() {
            return Ok(());
        }
        if read_file(&self.path)? != self.before {
            let message = format!("{} was changed during the update, so it is left as it is", self.path.display());
            return Err(Error::of_kind(ErrorKind::Io, message));
        }
        output::write(&self.path, |out| out.write_all(&self.after))
    }
}

impl Coverage {
    /// Brings the suite in the file `path` in step with the model. Valid tests stay byte for byte. A stale test keeps its
    /// name, and its inputs where the model still takes them. Then tests are added for what is missing.
    ///
    /// ```
    /// use obscov::{Model, Options};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("suite.jsonl");
    /// std::fs::write(&path, r#"{"test":"t1","input":"press","edges":["old_name"]}"#).unwrap();
    /// let model = Model::parse("button.toml", "inputs.press = {}\nedge = [{ name = 'click', input = 'press' }]")?;
    /// let updated = model.coverage(&Options::default())?.update(&path)?;
    /// assert_eq!(updated.bytes(), br#"{"test":"t1","input":"press","edges":["click"]}"#);
    /// updated.write()?;
    /// # Ok::<(), obscov::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`generate`](Self::generate). If the file is no suite in JSON Lines or CSV, or holds random walks or a log with
    /// a failure. If the time is up before the stale tests are repaired.
    pub fn update(&self, path: impl AsRef<Path>) -> Result<UpdatedSuite> {
        let path = path.as_ref();
        with_deep_stack(|| {
            let (budget, name, before) = (self.remaining_budget(), path.display().to_string(), read_file(path)?);
            let settings = settings_for(&name, &self.options.log);
            let stored = StoredSuite::read(&self.loaded, &name, &before, &settings);
            let stored = stored.map_err(|error| error.help(ONLY_SUITES))?;
            let (report, content) = Job { coverage: self, name, settings, stored, budget }.run()?;
            Ok(UpdatedSuite { report, path: path.to_owned(), before, after: content })
        })
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let refuse = |cause: &str| Error::usage(format!("cannot update {}: {cause}", path.display()));
    if path == Path::new("-") || (path.exists() && !path.is_file()) {
        return Err(refuse("it is no plain file").help(ONLY_SUITES));
    } else if !path.exists() {
        return Err(refuse("there is no such file").help("write the first suite with `-o`"));
    } else if is_called_gzip(path) {
        return Err(refuse("it is compressed").help("unpack it first"));
    }
    std::fs::read(path).map_err(|cause| files::cannot("read", path, cause))
}

/// A suite is in obscov's own form, whatever shape the config gives to logs. It may have keys of the user's own.
fn settings_for(name: &str, log: &LogSettings) -> LogSettings {
    let unused = log.unused.iter().filter(|unused| Key::named(unused).is_none()).cloned().collect();
    LogSettings { format: format_by_name(name).or(log.format), unused, ..LogSettings::default() }
}

struct Job<'a> {
    coverage: &'a Coverage,
    name: String,
    settings: LogSettings,
    stored: StoredSuite,
    budget: Budget,
}

impl Job<'_> {
    /// Gives the report, and the new bytes of the file.
    fn run(&self) -> Result<(Report, Vec<u8>)> {
        self.refuse_what_is_no_suite()?;
        let mut summary = UpdateSummary { file: self.name.clone(), ..UpdateSummary::default() };
        let edits = self.repair(&mut summary)?;

        let repaired = self.stored.edited(&edits, &[]);
        let outcomes = self.outcomes(self.monitor()?, &repaired)?;
        let first_number = Some(self.last_number().saturating_add(1));
        let Suite { events, tests, mut report, .. } =
            generate::generate_within(self.coverage, outcomes, first_number, &self.budget)?;
        summary.added = tests.into_iter().map(|test| test.name).collect();

        let content = self.stored.edited(&edits, &events);
        let whole = self.read_back(&content, &summary)?;
        report.suite = report.suite.map(|added| self.summarise(&whole, added));
        report.update = Some(summary);
        Ok((report, self.stored.encoded(&content)))
    }

    fn monitor(&self) -> Result<Monitor<'_>> {
        stale::monitor_for_suites(self.coverage, &self.settings, Default::default())
    }

    fn outcomes(&self, mut monitor: Monitor, content: &str) -> Result<Vec<Outcome>> {
        monitor.tracker().interrupt = self.coverage.options.interrupt.clone();
        stale::follow(&mut monitor, &self.name, content.as_bytes())?;
        Ok(monitor.into_outcomes())
    }

    /// A monitor that only gives verdicts.
    fn judge(&self) -> Result<Monitor<'_>> {
        let mut monitor = self.monitor()?;
        monitor.leave_out_faults();
        Ok(monitor)
    }

    fn refuse_what_is_no_suite(&self) -> Result<()> {
        let (name, tests) = (&self.name, &self.stored.tests);
        if tests.iter().any(|test| WalkSeries::of_test(&test.name).is_some()) {
            let error =
                Error::usage(format!("{name} holds random walks, which would no longer be random once repaired"));
            return Err(error.help("draw them again with `--random`"));
        }
        if tests.iter().any(StoredTest::is_pinned) {
            return Ok(());
        }
        let outcomes = self.outcomes(self.judge()?, self.stored.content())?;
        let Some(failed) = outcomes.iter().find(|outcome| outcome.verdict == Verdict::Fail) else { return Ok(()) };
        let error = Error::usage(format!(
            "{name} has no pins, so it may be a log of a system, and an update would hide that {} fails",
            failed.name
        ));
        Err(error.help("`obscov measure` tells why it fails, and `--after` writes the tests that a log lacks"))
    }

    fn repair(&self, summary: &mut UpdateSummary) -> Result<Edits> {
        let (coverage, options) = (self.coverage, &self.coverage.options);
        let mut judge = self.judge()?;
        judge.judge_for_update();
        let outcomes = self.outcomes(judge, self.stored.content())?;

        let (observed, grace) = (generate::observed_inputs(coverage)?, self.budget.with_grace());
        let preamble = options.preamble.as_deref().map(|path| generate::read_preamble(coverage, path)).transpose()?;
        let settings = repair::Settings {
            preamble: preamble.into_iter().flatten().map(|step| step.choice).collect(),
            observed: &observed,
            postamble: options.postamble,
            margin: options.margin,
        };
        let mut repairer = Repairer::new(&coverage.problem, &self.stored.tests, self.judge()?, settings, &grace)?;

        let mut edits = Edits::new();
        for (test, Outcome { name, story, .. }) in self.stored.tests.iter().zip(outcomes) {
            let Some(Story { line, reason, .. }) = story.filter(|story| story.stale).map(|story| *story) else {
                summary.kept.push(name);
                continue;
            };
            let repair = repairer.repair(test).map_err(|error| self.unrepaired(&name, error))?;
            self.refuse_moved_reset(test, &repair)?;
            let list = if repair.is_dropped() { &mut summary.dropped } else { &mut summary.repaired };
            list.push(StaleTest { name, line, reason, lost_inputs: repair.lost_inputs });
            edits.extend(repair.edits);
        }
        Ok(edits)
    }

    fn unrepaired(&self, test: &str, error: Error) -> Error {
        let help = format!("this came up while {test} was being repaired, so {} is left as it is", self.name);
        if self.coverage.options.interrupt.is_raised() { error.with_kind(ErrorKind::Interrupted) } else { error }
            .help(help)
    }

    /// A `reset` on a test's first line is all that may part it from the test before, so that line must stay the first.
    fn refuse_moved_reset(&self, test: &StoredTest, repair: &Repair) -> Result<()> {
        let first = &test.lines[0];
        if !first.resets
            || repair.is_dropped()
            || matches!(repair.edits[&first.number].first(), Some(NewLine::Edited(..)))
        {
            return Ok(());
        }
        let message = format!(
            "{}:{}:1: this test needs another first line, but this one has its `reset`",
            self.name, first.number
        );
        Err(Error::input(message).help("put the `reset` on a line of its own"))
    }

    /// The greatest number in a name such as `t12`. New tests count on from it, so that none has a dropped test's name.
    fn last_number(&self) -> u64 {
        let number = |test: &StoredTest| test.name.strip_prefix('t')?.parse::<u32>().ok();
        self.stored.tests.iter().filter_map(number).max().unwrap_or(0).into()
    }

    /// The tests of the very text that will be written. Fails unless they are all there, and none is stale.
    fn read_back(&self, content: &str, summary: &UpdateSummary) -> Result<Vec<StoredTest>> {
        let tests = StoredSuite::read(&self.coverage.loaded, &self.name, content.as_bytes(), &self.settings)?.tests;
        let mut judge = self.judge()?;
        judge.judge_for_update();
        stale::follow(&mut judge, &self.name, content.as_bytes())?;

        let expected = summary.tests().count();
        let stale = judge.into_outcomes().into_iter().find_map(|outcome| outcome.story.filter(|story| story.stale));
        let flaw = match stale {
            Some(story) => format!("be stale at line {}: {}", story.line, story.reason),
            None if tests.len() != expected => format!("have {}, not {expected}", counted(tests.len(), "test")),
            None => return Ok(tests),
        };
        Err(Error::internal(format!("{} is left as it is, because the updated suite would {flaw}", self.name)))
    }

    /// The size of the whole suite. The lower bound of the `added` tests holds for it too, as it covers their items.
    fn summarise(&self, tests: &[StoredTest], added: SuiteSummary) -> SuiteSummary {
        let model = self.coverage.model();
        let is_a_step = |planned: &Planned| match &planned.observation.pins {
            Some(pins) => pins.iter().any(|pin| !model.edges[pin.edge].hidden),
            None => planned.observation.direction() == Some(Direction::Input),
        };
        let (steps, tests) =
            (tests.iter().flat_map(StoredTest::planned).filter(is_a_step).count() as u64, tests.len() as u64);
        SuiteSummary { tests, steps, cost: steps + tests * u64::from(self.coverage.options.reset_cost), ..added }
    }
}
