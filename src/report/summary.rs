//! The summary on a terminal.

use super::{BAD, BOLD, DIM, DOUBTFUL, GOOD, story, styled};
use crate::base::stop::Cut;
use crate::base::{counted, grouped, printable};
use crate::campaign::result::{CheckReport, CriterionReport, Report, Status, SuiteSummary};
use crate::model::Model;
use crate::monitor::outcome::Verdict;

/// How many entries of one list are shown.
const LISTED: usize = 15;
const STORIES: usize = 5;

/// With `tells_stories`, says why each test did not pass; a live command has done so already.
pub fn coverage(report: &Report, tells_stories: bool) -> String {
    let mut sections = Vec::new();
    if tells_stories {
        sections.extend(stories(report));
    }
    sections.push(table(&report.criteria));
    for criterion in &report.criteria {
        let statuses = [Status::Uncovered, Status::Possible, Status::Unknown, Status::Infeasible];
        sections.extend(statuses.into_iter().filter_map(|status| items(criterion, status)));
        let skipped = criterion.skipped.iter().map(|(query, reason)| (query.as_str(), reason.clone()));
        sections.extend(list(&format!("skipped in {}", printable(&criterion.name)), criterion.skipped.len(), skipped));
    }
    let mut closing = vec![search_line(report.states, report.exhaustive, report.stopped)];
    closing.extend(report.suite.map(suite_line));
    closing.extend(
        report
            .suite
            .and_then(|suite| suite.margin)
            .map(|margin| format!("times:  the earliest, and up to {margin} past a strict bound")),
    );
    for (count, lack) in report
        .suite
        .iter()
        .flat_map(|suite| [(suite.unobserved, "the observation at its end"), (suite.stranded, "a postamble")])
    {
        closing.extend((count > 0).then(|| {
            format!(
                "        {}",
                styled(DOUBTFUL, format!("{} without {lack}: none was found", counted(count, "test")))
            )
        }));
    }
    closing.extend(report.tests.as_ref().map(|_| verdict_lines(report)).unwrap_or_default());
    sections.push(closing.join("\n"));
    sections.join("\n\n")
}

fn stories(report: &Report) -> Vec<String> {
    let mut troubled: Vec<_> = report.tests().iter().filter_map(|test| Some((test, test.story.as_ref()?))).collect();
    troubled.sort_by_key(|(test, _)| test.verdict != Verdict::Fail);
    let mut texts: Vec<String> =
        troubled.iter().take(STORIES).map(|(test, why)| story::for_terminal(&test.name, test.verdict, why)).collect();
    texts.extend(more(troubled.len(), STORIES));
    texts
}

fn more(total: usize, shown: usize) -> Option<String> {
    (total > shown).then(|| styled(DIM, format!("... and {} more; --json and --html list all", grouped(total - shown))))
}

fn table(criteria: &[CriterionReport]) -> String {
    let is_shown =
        |status: &Status| *status != Status::Possible || criteria.iter().any(|criterion| criterion.count(*status) > 0);
    let columns: Vec<Status> = Status::ALL.into_iter().filter(is_shown).collect();
    let width = criteria.iter().map(|criterion| criterion.name.chars().count()).fold("criterion".len(), usize::max);
    let titles: String = columns.iter().map(|status| format!("{:>12}", status.name())).collect();
    let mut lines = vec![styled(BOLD, format!("{:width$}{titles}{:>12}", "criterion", "coverage"))];
    for criterion in criteria {
        let counts: String =
            columns.iter().map(|&status| format!("{:>12}", grouped(criterion.count(status)))).collect();
        let percent = match criterion.percent() {
            Some(percent) => styled(if percent == 100 { GOOD } else { DOUBTFUL }, format!("{percent:>11}%")),
            None => styled(DIM, format!("{:>12}", "no items")),
        };
        lines.push(format!("{:width$}{counts}{percent}", printable(&criterion.name)));
    }
    lines.join("\n")
}

fn items(criterion: &CriterionReport, status: Status) -> Option<String> {
    let entries = criterion.items.iter().filter(|item| item.status == status).map(|item| {
        let place = item.source.as_deref().into_iter().chain(item.proof.map(|proof| proof.explained()));
        (item.name.as_str(), place.collect::<Vec<_>>().join("  "))
    });
    list(&format!("{} in {}", status.name(), printable(&criterion.name)), criterion.count(status), entries)
}

/// A heading, and names with a note beside each.
fn list<'a>(heading: &str, total: usize, entries: impl Iterator<Item = (&'a str, String)>) -> Option<String> {
    const WIDEST_ALIGNED: usize = 60;
    let shown: Vec<(String, String)> =
        entries.take(LISTED).map(|(name, note)| (printable(name), printable(&note))).collect();
    let width = shown.iter().map(|(name, _)| name.chars().count()).max()?.min(WIDEST_ALIGNED);
    let mut lines = vec![styled(BOLD, format!("{heading}:"))];
    for (name, note) in shown {
        lines.push(if note.is_empty() {
            format!("  {name}")
        } else {
            format!("  {name:width$}  {}", styled(DIM, note))
        });
    }
    lines.extend(more(total, LISTED).map(|more| format!("  {more}")));
    Some(lines.join("\n"))
}

fn search_line(states: u64, exhaustive: bool, stopped: Option<Cut>) -> String {
    let states = counted(states, "state");
    match (stopped, exhaustive) {
        (Some(cut), true) => format!("search: {states}, which is all of them; then {}", styled(DOUBTFUL, cut)),
        (Some(cut), false) => format!("search: {} after {states}", styled(DOUBTFUL, cut)),
        (None, true) => format!("search: {states}, which is all of them"),
        (None, false) => format!("search: {states}; the model may have more"),
    }
}

fn suite_line(suite: SuiteSummary) -> String {
    let quality = match suite.cost == suite.lower_bound {
        true => styled(GOOD, "the least possible"),
        false => format!("no suite costs less than {}", grouped(suite.lower_bound)),
    };
    format!(
        "suite:  {}, {}, cost {} ({quality})",
        counted(suite.tests, "test"),
        counted(suite.steps, "step"),
        grouped(suite.cost)
    )
}

fn verdict_lines(report: &Report) -> Vec<String> {
    let count = |verdict| report.tests().iter().filter(|test| test.verdict == verdict).count();
    let mut counts = vec![styled(GOOD, format!("{} passed", grouped(count(Verdict::Pass))))];
    for (verdict, word, style) in [
        (Verdict::WeakPass, "passed weakly", DOUBTFUL),
        (Verdict::Fail, "failed", BAD),
        (Verdict::Inconclusive, "inconclusive", DOUBTFUL),
    ] {
        counts.extend((count(verdict) > 0).then(|| styled(style, format!("{} {word}", grouped(count(verdict))))));
    }
    let mut lines = vec![format!("tests:  {}", counts.join(", "))];
    let redundant: Vec<&str> = report.tests().iter().filter(|test| test.redundant).map(|test| &*test.name).collect();
    if !redundant.is_empty() {
        let names = printable(&redundant[..redundant.len().min(LISTED)].join(", "));
        let ending = if redundant.len() > LISTED { ", ..." } else { "" };
        let verb = if redundant.len() == 1 { "adds" } else { "add" };
        lines.push(format!("        {} {verb} no coverage: {names}{ending}", counted(redundant.len(), "test")));
    }
    lines
}

pub fn check(report: &CheckReport, model: &Model) -> String {
    let mut figures = vec![("edges", report.edges as u64), ("states", report.states)];
    figures.extend(report.transitions.map(|count| ("transitions", count)));
    figures.extend(report.deadlocks.map(|count| ("deadlocks", count)));
    let figures: Vec<String> =
        figures.into_iter().map(|(name, count)| format!("{name:12}{:>14}", grouped(count))).collect();
    let mut sections = vec![figures.join("\n")];

    let edge_place =
        |name: &String| model.edges.iter().find(|edge| edge.name == *name).map(|edge| edge.span.to_string());
    let location_place =
        |name: &String| model.locations.iter().find(|at| at.name == *name).map(|at| at.span.to_string());
    type Place<'a> = &'a dyn Fn(&String) -> Option<String>;
    let lists: [(&str, &[String], Place); 3] = [
        ("dead edges", &report.dead_edges, &edge_place),
        ("dead locations", &report.dead_locations, &location_place),
        ("edges neither taken nor proved dead", &report.unknown_edges, &edge_place),
    ];
    for (heading, names, place) in lists {
        sections.extend(list(
            heading,
            names.len(),
            names.iter().map(|name| (name.as_str(), place(name).unwrap_or_default())),
        ));
    }
    let unfinished = report.stopped.map_or("the search could not see every state".to_owned(), |cut| cut.to_string());
    let mut closing = Vec::from_iter(
        (!report.exhaustive).then(|| format!("the counts are lower bounds: {}", styled(DOUBTFUL, &unfinished))),
    );
    if model.invariant.is_some() {
        closing.push(match report.invariant_proof {
            Some(proof) => format!("{}: proved {}", styled(GOOD, "the invariant holds"), proof.explained()),
            None => format!("the invariant held wherever it was tried, but is {}", styled(DOUBTFUL, "not proved")),
        });
    }
    closing.push(match report.errors_proof {
        Some(proof) => format!("{}: proved {}", styled(GOOD, "no model errors"), proof.explained()),
        None => format!("no model error was found, but their absence is {}", styled(DOUBTFUL, "not proved")),
    });
    sections.push(closing.join("\n"));
    sections.join("\n\n")
}
