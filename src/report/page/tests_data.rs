//! The tests for the page, the causes of their failures, and the tests that it offers for missed items.

use serde::Serialize;

use super::curves::{self, Curves, Progress};
use super::tables::Tables;
use super::trace::{Retracer, Slots};
use super::{deferred, items};
use crate::api::coverage::Coverage;
use crate::api::details::offers::Certainty;
use crate::api::details::{Details, TestDetails};
use crate::api::result::{Report, TestReport};
use crate::base::error::Result;
use crate::base::{Map, OrderedMap, OrderedSet};
use crate::conform::monitor::journal::Length;
use crate::conform::monitor::outcome::{Story, Verdict};
use crate::criteria::tokens::ItemId;
use crate::model::syntax::UniqueNames;
use crate::report::{failures, statements, story};

/// Past so many pairs of a test and an item, a test keeps only the items of which it is among the first ten tests.
const MOST_PAIRS: usize = 1_000_000;
/// The tests after so many with a story have only its reason.
const MOST_STORIES: usize = 2_000;

#[derive(Default, Serialize)]
pub struct Tests {
    tests: Vec<Test>,
    /// For each cause, the tests that it fails. The clearest comes first.
    causes: Vec<Vec<usize>>,
    offers: Vec<Offer>,
    curves: Option<Curves>,
    slots: Slots,
}

#[derive(Default, Serialize)]
struct Test {
    name: String,
    /// A text: a verdict, `stale`, `planned` or `open`.
    verdict: usize,
    events: u64,
    /// JSON: an item, then after how many events it was covered, and so on. -1 says that this is not known.
    items: String,
    #[serde(skip_serializing_if = "is_default")]
    steps: u64,
    #[serde(skip_serializing_if = "is_default")]
    redundant: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    story: Option<Told>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shrunk: Option<String>,
}

/// A story in the terminal's words. Each field is a text.
#[derive(Default, Serialize)]
struct Told {
    reason: usize,
    place: usize,
    /// The last events, for where the page lacks the steps.
    events: usize,
    /// Where the model was, and what it allowed.
    model: usize,
    /// Each line of the diagnosis, with the source of its fault.
    diagnosis: Vec<[usize; 2]>,
    repeat: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Offer {
    covers: Vec<usize>,
    /// The faults that it only has a chance to show.
    may_cover: Vec<usize>,
    /// A list of texts: its lines in a suite.
    lines: usize,
    trace: String,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// One test, as far as the report and its details know it.
#[derive(Clone, Copy)]
struct Known<'a> {
    name: &'a str,
    verdict: Verdict,
    story: Option<&'a Story>,
    reported: Option<&'a TestReport>,
    details: Option<&'a TestDetails>,
}

/// Steps name the model's elements, so there are none unless the page `has_model`.
pub fn of(report: &Report, has_model: bool, tables: &mut Tables) -> Tests {
    let known = known_tests(report);
    let numbers: Map<ItemId, usize> =
        items::all(report).zip(0..).filter_map(|(item, at)| Some((item.id?, at))).collect();
    let (mut all, mut names, mut stories) = (Tests::default(), UniqueNames::new('#'), 0);
    let (progress, lists) = covered_items(report, &known, &numbers);
    for (own, items) in known.iter().zip(lists) {
        stories += usize::from(own.story.is_some());
        let length = length(own);
        all.tests.push(Test {
            name: names.take(own.name),
            verdict: tables.text(verdict_word(report, own)),
            events: length.events,
            steps: length.steps,
            items,
            redundant: own.reported.is_some_and(|test| test.redundant) && statements::tells_of_redundancy(report),
            story: own.story.map(|story| told(story, own.reported, stories <= MOST_STORIES, tables)),
            ..Test::default()
        });
    }
    // Tests of one name cannot be told apart in a merged result, so it is unknown which came first to an item.
    let is_in_order = all.tests.iter().zip(&known).all(|(test, own)| test.name == own.name);
    all.curves =
        (is_in_order && progress.iter().any(|(length, _)| length.events > 0)).then(|| curves::of(report, &progress));
    all.causes = causes(report);

    if let Some(details) = report.details.as_deref().filter(|_| has_model) {
        // A page without steps is better than none, and the page says which tests have none.
        let _ = add_traces(&mut all, details, &known, &numbers, tables);
    }
    all
}

fn known_tests(report: &Report) -> Vec<Known<'_>> {
    let detailed = report.details.as_ref().map_or(&[][..], |details| &details.tests);
    let by_name: Map<&str, &TestDetails> = detailed.iter().map(|test| (&*test.name, test)).collect();
    let reported = report.tests().iter().enumerate().map(|(position, test)| Known {
        name: &test.name,
        verdict: test.verdict,
        story: test.story.as_deref(),
        reported: Some(test),
        details: detailed.get(position).filter(|own| own.name == test.name).or(by_name.get(&*test.name).copied()),
    });
    let others = detailed.iter().skip(report.tests().len()).map(|test| Known {
        name: &test.name,
        verdict: test.verdict,
        story: test.story.as_deref(),
        reported: None,
        details: Some(test),
    });
    let mut known = Vec::from_iter(reported.chain(others));
    if known.is_empty() {
        // Of a generated suite that was read from JSON, only the names that its items have are left.
        let names = OrderedSet::from_iter(items::all(report).flat_map(|item| item.tests()));
        let planned = |name| Known { name, verdict: Verdict::Pass, story: None, reported: None, details: None };
        known.extend(names.into_iter().map(|name| planned(&**name)));
    }
    known
}

fn verdict_word(report: &Report, test: &Known) -> String {
    match (test.story, test.reported) {
        (Some(story), _) => story::verdict_word(test.verdict, story),
        (None, Some(_)) => test.verdict.to_string(),
        (None, None) if !report.is_planned() => "open".to_owned(),
        // A suite may follow the tests of a log, which have events and no pinned steps.
        (None, None) if length(test).steps == 0 && length(test).events > 0 => test.verdict.to_string(),
        (None, None) => "planned".to_owned(),
    }
}

fn length(test: &Known) -> Length {
    let reported = Length { events: test.reported.map_or(0, |test| test.events), steps: 0 };
    test.details.map_or(reported, |details| details.journal.length)
}

/// For each test, its progress, and its `items` as JSON.
fn covered_items(report: &Report, tests: &[Known], numbers: &Map<ItemId, usize>) -> (Vec<Progress>, Vec<String>) {
    const UNKNOWN: i64 = -1;
    let mut naming: Map<&str, Vec<usize>> = Map::default();
    for (number, item) in items::all(report).enumerate() {
        item.tests().for_each(|test| naming.entry(test).or_default().push(number));
    }

    let (mut progress, mut lists, mut pairs) = (Vec::new(), Vec::new(), 0);
    for test in tests {
        let (mut named, length) = (naming.remove(test.name).unwrap_or_default(), length(test));
        named.dedup();
        let (gains, list) = match test.details {
            None => (
                named.iter().map(|&item| (item, length)).collect(),
                named.iter().map(|&item| (item, UNKNOWN)).collect(),
            ),
            Some(TestDetails { journal, .. }) => {
                pairs += journal.gains.len();
                let is_kept = |item: &usize| pairs <= MOST_PAIRS || named.binary_search(item).is_ok();
                let gains = journal.gains.iter().filter_map(|(id, at)| Some((*numbers.get(id)?, *at)));
                let gains = Vec::from_iter(gains.filter(|(item, _)| is_kept(item)));
                let mut list: OrderedMap<usize, i64> =
                    gains.iter().map(|(item, at)| (*item, at.events as i64)).collect();
                // The report also names a test for the items that it possibly covers.
                named.iter().for_each(|&item| _ = list.entry(item).or_insert(UNKNOWN));
                (gains, list)
            }
        };
        lists.push(deferred(&Vec::from_iter(list.into_iter().flat_map(|(item, at)| [item as i64, at]))));
        progress.push((length, gains));
    }
    (progress, lists)
}

fn told(why: &Story, test: Option<&TestReport>, in_full: bool, tables: &mut Tables) -> Told {
    let reason = tables.text(&why.reason);
    if !in_full && why.suspects.is_empty() && test.is_none_or(|test| test.shrunk.is_none()) {
        return Told { reason, ..Told::default() };
    }
    let sources = why.suspects.iter().map(|suspect| suspect.source.as_str()).chain([""]);
    let diagnosis =
        story::diagnosis(why).into_iter().zip(sources).map(|(line, source)| [tables.text(line), tables.text(source)]);
    Told {
        reason,
        diagnosis: diagnosis.collect(),
        place: tables.text(why.place()),
        events: tables.text(story::last_events(why).join("\n")),
        model: tables.text(story::of_the_model(why).join("\n")),
        repeat: tables.text(test.map(failures::repetition).unwrap_or_default().join("\n")),
    }
}

fn causes(report: &Report) -> Vec<Vec<usize>> {
    let positions: Map<*const TestReport, usize> = report.tests().iter().map(std::ptr::from_ref).zip(0..).collect();
    let cause = |tests: &Vec<&TestReport>| {
        let clearest_first = [failures::clearest(tests)].into_iter().chain(tests.iter().copied());
        let numbers = clearest_first.map(|test| positions[&std::ptr::from_ref(test)]);
        Vec::from_iter(OrderedSet::from_iter(numbers))
    };
    story::groups(report).iter().map(cause).collect()
}

/// The tests that did not pass go first, and the offers next, in case the time runs out.
fn add_traces(
    all: &mut Tests,
    details: &Details,
    known: &[Known],
    numbers: &Map<ItemId, usize>,
    tables: &mut Tables,
) -> Result<()> {
    let offers = details.offers().unwrap_or_default();
    let plain = Coverage::new(&details.coverage.loaded, &details.coverage.options, &[])?;
    let mut retracer = Retracer::new(&plain, tables)?;
    all.slots = retracer.slots();

    let mut order = Vec::from_iter(all.tests.iter_mut().zip(known));
    order.sort_by_key(|(_, own)| own.story.is_none());
    for (test, own) in order {
        let Some(TestDetails { journal, shrunk, .. }) = own.details else { continue };
        let has_events = !journal.events.is_empty() || journal.is_whole();
        test.trace =
            has_events.then(|| retracer.trace(journal, own.story, own.reported.is_none() && test.steps > 0, tables));
        let shrunk_story = own.reported.and_then(|test| test.shrunk.as_deref());
        test.shrunk = shrunk.as_ref().map(|journal| retracer.trace(journal, shrunk_story, false, tables));
    }
    for offer in offers {
        let with =
            |wanted| offer.items.iter().filter(move |(_, own)| *own == wanted).filter_map(|(id, _)| numbers.get(id));
        let lines = Vec::from_iter(offer.events.iter().map(|event| tables.text(event.to_json())));
        all.offers.push(Offer {
            covers: with(Certainty::Sure).copied().collect(),
            may_cover: with(Certainty::Chance).copied().collect(),
            lines: tables.list(lines),
            trace: retracer.trace(&offer.journal, None, true, tables),
        });
    }
    Ok(())
}
