//! The summaries of a coverage result and of `check`, for a terminal.

use super::statements::{self, Listing, Statement, Tone};
use super::{
    BAD, BOLD, DIM, DOUBTFUL, GOOD, Gated, StyledText, column_width, failures, more, sentences, story, styled,
};
use crate::api::check::{CheckReport, UnspecifiedInput};
use crate::api::model::Model;
use crate::api::result::{CriterionReport, Report, Status, TestReport};
use crate::base::{OrderedSet, Set, grouped, printable, shortened};
use crate::model::Edge;

const MAX_LISTED_ENTRIES: usize = 15;
const MAX_STORIES: usize = 5;
const WHERE_ALL_ARE: &str = "--json and --html list all";

/// The [`summary`], after the stories of the first few tests that did not pass.
pub fn summary_with_stories<'a>(result: impl Into<Gated<'a>>) -> StyledText {
    let gated = result.into();
    StyledText([stories(gated.report), vec![summary(gated).0]].concat().join("\n\n"))
}

/// All that kept a result from passing, and no more of its coverage than a missed gate needs. It suits an assertion.
pub fn objections<'a>(result: impl Into<Gated<'a>>) -> StyledText {
    let gated @ Gated { report, .. } = result.into();
    let mut sections = [stories(report), causes(report)].concat();
    sections.extend(gated.fail_under.into_iter().flat_map(|gate| report.below(gate)).flat_map(missed_items));
    let mut closing = Vec::from_iter(gated.shortfalls().into_iter().map(|(_, sentence)| printable(&sentence)));
    closing.extend(statements::of_verdicts(report).map(line));
    sections.push(closing.join("\n"));
    StyledText(sections.join("\n\n"))
}

/// The table of coverage and the first few items that tests have missed, for a test framework that shows verdicts itself.
pub fn coverage_summary<'a>(result: impl Into<Gated<'a>>) -> StyledText {
    let gated @ Gated { report, .. } = result.into();
    let mut sections = vec![table(gated)];
    sections.extend(report.criteria.iter().flat_map(missed_items));
    let mut closing = Vec::from_iter(report.stopped.map(|_| line(statements::search(report))));
    closing.extend(report.reliability.iter().map(sentences::reliability));
    closing.extend(statements::notes(&report.notes).map(line));
    sections.extend((!closing.is_empty()).then(|| closing.join("\n")));
    StyledText(sections.join("\n\n"))
}

fn missed_items(criterion: &CriterionReport) -> impl Iterator<Item = String> {
    [Status::Uncovered, Status::Possible, Status::Unknown].into_iter().filter_map(|status| items(criterion, status))
}

fn stories(report: &Report) -> Vec<String> {
    let groups = story::groups(report);
    let tell = |tests: &Vec<&TestReport>| {
        // The summary has a section of its own for what failed in a run.
        let test = Some(failures::clearest(tests)).filter(|test| test.replay.is_none())?;
        let others = Vec::from_iter(tests.iter().copied().filter(|other| !std::ptr::eq(*other, test)));
        let others = (!others.is_empty()).then(|| format!("\n  the same cause fails {}", failures::names(&others)));
        Some(story(&test.name, test.verdict, test.story.as_ref()?).0 + &others.unwrap_or_default())
    };
    let stories = Vec::from_iter(groups.iter().filter_map(tell));
    let mut sections = stories[..stories.len().min(MAX_STORIES)].to_vec();
    sections.extend(more(stories.len(), MAX_STORIES, WHERE_ALL_ARE));
    sections
}

/// A table of coverage, the first few items that are not covered, and the counts of states and tests.
pub fn summary<'a>(result: impl Into<Gated<'a>>) -> StyledText {
    let gated @ Gated { report, .. } = result.into();
    let mut sections = causes(report);
    sections.push(table(gated));
    for criterion in &report.criteria {
        for status in [Status::Uncovered, Status::Possible, Status::Unknown, Status::Infeasible] {
            sections.extend(items(criterion, status));
        }
        sections.extend(listing(statements::skipped(criterion)));
    }
    sections.extend(report.update.iter().flat_map(statements::changed_tests).filter_map(listing));
    sections.push(Vec::from_iter(statements::of(report).into_iter().map(line)).join("\n"));
    StyledText(sections.join("\n\n"))
}

/// For each of the first few causes of failures: the shortest test and its command if a run has them, and the diagnosis.
fn causes(report: &Report) -> Vec<String> {
    let diagnosis = |tests: &[&TestReport]| {
        let stories = [failures::clearest(tests)].into_iter().chain(tests.iter().copied()).flat_map(|test| &test.story);
        let lines = stories.map(|why| story::diagnosis(why)).find(|lines| !lines.is_empty())?;
        let heading = format!("diagnosis of {}:", failures::names(tests));
        Some(format!("{}\n  {}", styled(BOLD, heading), lines.join("\n  ")))
    };
    let tell = |tests: &Vec<&TestReport>| Vec::from_iter(failures::section(tests).into_iter().chain(diagnosis(tests)));
    let told = Vec::from_iter(report.failures_by_cause().iter().map(tell).filter(|sections| !sections.is_empty()));
    let mut sections = told[..told.len().min(MAX_STORIES)].concat();
    sections.extend(more(told.len(), MAX_STORIES, WHERE_ALL_ARE));
    sections
}

fn line(Statement { topic, phrases }: Statement) -> String {
    /// The statements begin in one column, after topics such as `search: `.
    const TOPIC_WIDTH: usize = 8;
    let label = if topic.is_empty() { String::new() } else { format!("{topic}:") };
    let padding = " ".repeat(TOPIC_WIDTH - label.len());
    let phrase = |(tone, text): (Tone, String)| match tone {
        Tone::Plain => printable(&text),
        Tone::Good => styled(GOOD, printable(&text)),
        Tone::Doubtful => styled(DOUBTFUL, printable(&text)),
        Tone::Bad => styled(BAD, printable(&text)),
    };
    let label = if topic == "note" { styled(DOUBTFUL, label) } else { label };
    [label, padding].into_iter().chain(phrases.into_iter().map(phrase)).collect()
}

fn listing(Listing { heading, entries }: Listing) -> Option<String> {
    list(&printable(&heading), entries.len(), entries.iter().map(|(name, note)| (name.as_str(), note.clone())))
}

fn table(gated: Gated) -> String {
    let criteria = &gated.report.criteria;
    let is_shown =
        |status: &Status| *status != Status::Possible || criteria.iter().any(|criterion| criterion.count(*status) > 0);
    let columns: Vec<Status> = Status::ALL.into_iter().filter(is_shown).collect();
    let width = criteria.iter().map(|criterion| criterion.name.chars().count()).fold("criterion".len(), usize::max);
    let titles: String = columns.iter().map(|status| format!("{:>12}", status.name())).collect();
    let mut lines = vec![styled(BOLD, format!("{:width$}{titles}{:>12}", "criterion", "coverage"))];
    for criterion in criteria {
        let counts: String =
            columns.iter().map(|&status| format!("{:>12}", grouped(criterion.count(status)))).collect();
        let style = match criterion.percent() {
            Some(100) => GOOD,
            None if criterion.lists_all_items() => DIM,
            _ => DOUBTFUL,
        };
        let percent = styled(style, format!(" {:>11}", gated.figure(criterion)));
        lines.push(format!("{:width$}{counts}{percent}", printable(&criterion.name)));
    }
    lines.join("\n")
}

fn items(criterion: &CriterionReport, status: Status) -> Option<String> {
    let entries = criterion.items.iter().filter(|item| item.status == status).map(|item| {
        let proof = item.proof.map(|proof| proof.explained());
        let place = item.source.as_deref().into_iter().chain(item.cause.as_deref().or(proof));
        (item.name.as_str(), place.collect::<Vec<_>>().join("  "))
    });
    list(&format!("{} in {}", status.name(), printable(&criterion.name)), criterion.count(status), entries)
}

/// A heading, and names with a note beside each.
fn list<'a>(heading: &str, total: usize, entries: impl Iterator<Item = (&'a str, String)>) -> Option<String> {
    if total == 0 {
        return None;
    }
    let shown: Vec<(String, String)> =
        entries.take(MAX_LISTED_ENTRIES).map(|(name, note)| (printable(name), printable(&note))).collect();
    let width = column_width(shown.iter().map(|(name, _)| name));
    let mut lines = vec![styled(BOLD, format!("{heading}:"))];
    for (name, note) in shown {
        lines.push(if note.is_empty() { name } else { format!("{name:width$}  {}", styled(DIM, note)) });
    }
    lines.extend(more(total, MAX_LISTED_ENTRIES, WHERE_ALL_ARE));
    Some(lines.join("\n  "))
}

/// What [`Model::check`] has found in `model`, with the place of each dead edge and location.
pub fn check_summary(report: &CheckReport, model: &Model) -> StyledText {
    let (model, provenance) = (&model.0.model, &model.0.provenance);
    let edge_place = |name: &str| {
        let place = model.edges.iter().find(|edge| edge.name == name)?.span.to_string();
        Some(report.causes.get(name).map_or(place.clone(), |cause| format!("{place}  {cause}")))
    };
    let location_place = |name: &str| Some(model.locations.iter().find(|at| at.name == name)?.span.to_string());

    let mut sections = vec![figures(report)];
    sections.extend(places("dead edges", &without_spare_refusals(&report.dead_edges, model), edge_place));
    sections.extend(places("dead locations", &report.dead_locations, location_place));
    sections.extend(places("edges neither taken nor proved dead", &report.unknown_edges, edge_place));
    // In a GraphWalker model each edge is an input of its own, so nearly all of them are unspecified everywhere.
    if provenance.drawn_steps.is_empty() {
        sections.extend(by_location("unspecified inputs", &report.unspecified));
        for doubt in OrderedSet::from_iter(report.maybe_unspecified.iter().filter_map(|input| input.doubt)) {
            let inputs = report.maybe_unspecified.iter().filter(|input| input.doubt == Some(doubt)).cloned();
            sections.extend(by_location(&format!("inputs that may be unspecified {doubt}"), &Vec::from_iter(inputs)));
        }
    }
    sections.push(proofs(report, model.invariant.is_some()));
    StyledText(sections.join("\n\n"))
}

/// Leaves out the dead copies of an `else` edge that has a live one. It is meant to take only what is left, and for many
/// locations and inputs nothing is.
fn without_spare_refusals(dead: &[String], model: &crate::model::Model) -> Vec<String> {
    let is_dead: Set<&String> = dead.iter().collect();
    let written = |edge: &Edge| (edge.process, edge.span.line(), edge.span.first_line().1);
    let refusals = || model.edges.iter().filter(|edge| edge.is_else);
    let live: Set<_> = refusals().filter(|edge| !is_dead.contains(&edge.name)).map(written).collect();
    let spare: Set<&String> = refusals().filter(|edge| live.contains(&written(edge))).map(|edge| &edge.name).collect();
    dead.iter().filter(|name| !spare.contains(name)).cloned().collect()
}

fn by_location(heading: &str, inputs: &[UnspecifiedInput]) -> Option<String> {
    const MAX_CHARACTERS: usize = 100;
    let groups: Vec<_> = inputs.chunk_by(|one, other| one.location == other.location).collect();
    let entries = groups.iter().map(|group| {
        let names: Vec<&str> = group.iter().map(|unspecified| unspecified.input.as_str()).collect();
        (group[0].location.as_str(), shortened(&names.join(", "), MAX_CHARACTERS))
    });
    list(heading, groups.len(), entries)
}

fn figures(report: &CheckReport) -> String {
    let figures = [
        ("edges", Some(report.edges as u64)),
        ("states", Some(report.states)),
        ("transitions", report.transitions),
        ("deadlocks", report.deadlocks),
    ];
    let line = |(name, count): (&str, Option<u64>)| Some(format!("{name:12}{:>14}", grouped(count?)));
    figures.into_iter().filter_map(line).collect::<Vec<_>>().join("\n")
}

fn places(heading: &str, names: &[String], place_of: impl Fn(&str) -> Option<String>) -> Option<String> {
    let entries = names.iter().map(|name| (name.as_str(), place_of(name).unwrap_or_default()));
    list(heading, names.len(), entries)
}

/// What is proved, and what is not.
fn proofs(report: &CheckReport, has_invariant: bool) -> String {
    let mut lines = Vec::new();
    if !report.exhaustive {
        let cause = report.stopped.map_or("the search could not see every state".to_owned(), |cut| cut.to_string());
        lines.push(format!("the counts are lower bounds: {}", styled(DOUBTFUL, cause)));
    }
    if has_invariant {
        lines.push(match report.invariant_proof {
            Some(proof) => format!("{}: proved {}", styled(GOOD, "the invariant holds"), proof.explained()),
            None => format!("the invariant held wherever it was tried, but is {}", styled(DOUBTFUL, "not proved")),
        });
    }
    lines.push(match report.errors_proof {
        Some(proof) => format!("{}: proved {}", styled(GOOD, "no model errors"), proof.explained()),
        None => format!("no model error was found, but their absence is {}", styled(DOUBTFUL, "not proved")),
    });
    lines.extend(statements::notes(&report.notes).map(line));
    lines.join("\n")
}
