//! What a result amounts to, in sentences and short lists. The summary and the page both show exactly these.

use super::{sentences, update};
use crate::api::result::{CriterionReport, Report, SuiteSummary};
use crate::api::update::{StaleTest, UpdateSummary};
use crate::base::{counted, grouped};
use crate::conform::monitor::outcome::Verdict;

/// How many tests a sentence names.
const MAX_NAMED_TESTS: usize = 15;

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain,
    Good,
    Doubtful,
    Bad,
}

#[derive(serde::Serialize)]
pub struct Statement {
    /// Such as `search`. It is empty if the statement goes on from the one before.
    pub topic: &'static str,
    pub phrases: Vec<(Tone, String)>,
}

/// Names under a heading, each with a note.
#[derive(serde::Serialize)]
pub struct Listing {
    pub heading: String,
    pub entries: Vec<(String, String)>,
}

impl Statement {
    fn about(topic: &'static str) -> Self {
        Statement { topic, phrases: Vec::new() }
    }

    fn further(tone: Tone, text: String) -> Self {
        Statement::about("").with(tone, text)
    }

    fn plain(self, text: impl Into<String>) -> Self {
        self.with(Tone::Plain, text)
    }

    fn with(mut self, tone: Tone, text: impl Into<String>) -> Self {
        self.phrases.push((tone, text.into()));
        self
    }
}

pub fn of(report: &Report) -> Vec<Statement> {
    let mut all = vec![search(report)];
    if let Some(suite) = &report.suite {
        all.extend(size(suite, report.update.as_ref(), report.stopped.is_some()));
        all.extend(times_and_endings(suite));
    } else if report.is_planned() {
        all.push(Statement::about("tests").with(Tone::Doubtful, "none were run, so this coverage is planned"));
    }
    if report.tests.is_some() {
        all.push(verdicts(report));
        all.extend(empty_tests(report));
        all.extend(redundancy(report));
    }
    all.extend(report.reliability.iter().map(|suite| Statement::further(Tone::Plain, sentences::reliability(suite))));
    all.extend(report.missing_shards().map(|text| Statement::further(Tone::Doubtful, text)));
    all.extend(input(report));
    all.extend(notes(&report.notes));
    all
}

/// The verdicts, and what casts doubt on them.
pub fn of_verdicts(report: &Report) -> impl Iterator<Item = Statement> {
    report.tests.is_some().then(|| verdicts(report)).into_iter().chain(input(report)).chain(notes(&report.notes))
}

pub fn notes(notes: &[String]) -> impl Iterator<Item = Statement> {
    notes.iter().map(|note| Statement::about("note").plain(note))
}

/// The queries that could not become items.
pub fn skipped(criterion: &CriterionReport) -> Listing {
    Listing { heading: format!("skipped in {}", criterion.name), entries: criterion.skipped.clone() }
}

/// The tests that an update has repaired, dropped and added.
pub fn changed_tests(summary: &UpdateSummary) -> [Listing; 3] {
    let stale = |tests: &[StaleTest]| Vec::from_iter(tests.iter().map(|test| (test.name.clone(), update::cause(test))));
    let added = summary.added.iter().map(|name| (name.clone(), String::new())).collect();
    [("repaired", stale(&summary.repaired)), ("dropped", stale(&summary.dropped)), ("added", added)]
        .map(|(heading, entries)| Listing { heading: heading.to_owned(), entries })
}

/// A random walk is there for the statistics, so it must not look as if it could go.
pub fn tells_of_redundancy(report: &Report) -> bool {
    report.reliability.is_empty()
}

pub fn search(report: &Report) -> Statement {
    let (opening, states) = (Statement::about("search"), counted(report.states, "state"));
    match (report.stopped.map(|cut| cut.to_string()), report.exhaustive) {
        (Some(cut), true) => opening.plain(format!("{states}, which is all of them; then ")).with(Tone::Doubtful, cut),
        (Some(cut), false) => opening.with(Tone::Doubtful, cut).plain(format!(" after {states}")),
        (None, true) => opening.plain(format!("{states}, which is all of them")),
        (None, false) => opening.plain(format!("{states}; the model may have more")),
    }
}

fn size(suite: &SuiteSummary, updated: Option<&UpdateSummary>, is_cut: bool) -> Vec<Statement> {
    let (opening, steps) = (Statement::about("suite"), counted(suite.steps, "step"));
    let cost = format!("{}, {steps}, cost {}", counted(suite.tests, "test"), grouped(suite.cost));
    if let Some(updated) = updated {
        vec![opening.plain(cost), Statement::about("update").plain(update::counts(updated))]
    } else if let Some(claim) = suite.if_all_pass {
        let claim = Statement::further(Tone::Plain, format!("if all pass, that supports {}", sentences::claim(claim)));
        vec![opening.plain(format!("{}, {steps}", counted(suite.tests, "random walk"))), claim]
    } else if let Some(states) = suite.complete_up_to {
        let complete = Statement::further(Tone::Good, "complete".to_owned());
        vec![opening.plain(cost), complete.plain(format!(": {}", sentences::guarantee(states)))]
    } else {
        let (tone, quality) = if suite.cost != suite.lower_bound {
            (Tone::Plain, format!("no suite costs less than {}", grouped(suite.lower_bound)))
        } else if is_cut {
            (Tone::Doubtful, "cut short by a limit".to_owned())
        } else {
            (Tone::Good, "the least possible".to_owned())
        };
        vec![opening.plain(format!("{cost} (")).with(tone, quality).plain(")")]
    }
}

fn times_and_endings(suite: &SuiteSummary) -> impl Iterator<Item = Statement> {
    let times = |margin| {
        Statement::about("times").plain(match suite.if_all_pass {
            Some(_) => format!("drawn, and kept up to {margin} from a strict bound"),
            None => format!("the earliest, and up to {margin} past a strict bound"),
        })
    };
    let lacks = [(suite.unobserved, "the observation at its end"), (suite.stranded, "a postamble")];
    let warnings = lacks.into_iter().filter(|&(count, _)| count > 0).map(|(count, lack)| {
        Statement::further(Tone::Doubtful, format!("{} without {lack}: none was found", counted(count, "test")))
    });
    suite.margin.map(times).into_iter().chain(warnings)
}

fn verdicts(report: &Report) -> Statement {
    let stale = report.stale_count();
    let passed = format!("{} passed", grouped(report.count(Verdict::Pass)));
    let mut statement = Statement::about("tests").with(Tone::Good, passed);
    for (count, word, tone) in [
        (report.count(Verdict::WeakPass), "passed weakly", Tone::Doubtful),
        (report.count(Verdict::Fail), "failed", Tone::Bad),
        (report.count(Verdict::Inconclusive).saturating_sub(stale), "inconclusive", Tone::Doubtful),
        (stale, "stale", Tone::Doubtful),
    ] {
        if count > 0 {
            statement = statement.plain(", ").with(tone, format!("{} {word}", grouped(count)));
        }
    }
    let causes = report.failures_by_cause().len();
    if causes < report.count(Verdict::Fail) {
        statement = statement.plain(format!("; the failures have {}", counted(causes, "cause")));
    }
    statement
}

/// Warns of tests with no event. A harness that logs only the ends of its tests would get a pass for each.
fn empty_tests(report: &Report) -> Option<Statement> {
    let empty = report.tests().iter().filter(|test| test.verdict == Verdict::Pass && test.events == 0).count();
    (empty > 0).then(|| Statement::further(Tone::Doubtful, format!("{} passed with no event", counted(empty, "test"))))
}

fn redundancy(report: &Report) -> Option<Statement> {
    let redundant = Some(report.redundant_tests()).filter(|tests| !tests.is_empty() && tells_of_redundancy(report))?;
    let names = redundant[..redundant.len().min(MAX_NAMED_TESTS)].join(", ");
    let ending = if redundant.len() > MAX_NAMED_TESTS { ", ..." } else { "" };
    let criteria = Vec::from_iter(report.criteria.iter().map(|own| own.name.as_str())).join(" or ");
    let (tests, verb) = (counted(redundant.len(), "test"), if redundant.len() == 1 { "adds" } else { "add" });
    Some(Statement::further(Tone::Plain, format!("{tests} {verb} no coverage of {criteria}: {names}{ending}")))
}

/// The parts of the traces that were not read or not checked, and so have no part in the verdicts.
fn input(report: &Report) -> impl Iterator<Item = Statement> {
    let defects = report.defects().into_iter().map(|defect| (Tone::Bad, defect));
    let unchecked = sentences::unchecked(&report.reading).map(|text| (Tone::Doubtful, text));
    let passed_over = sentences::passed_over(&report.reading).map(|text| (Tone::Plain, text));
    let phrases = defects.chain(unchecked).chain(passed_over).enumerate();
    phrases.map(|(position, (tone, text))| Statement::about(if position == 0 { "input" } else { "" }).with(tone, text))
}
