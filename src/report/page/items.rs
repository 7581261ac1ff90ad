//! The criteria and their items for the page. Items are numbered through all criteria, and stored in columns.

use serde::Serialize;

use super::links::Linker;
use super::tables::Tables;
use super::{diff, elements};
use crate::api::result::{Item, Report, Status};
use crate::formats::Loaded;

#[derive(Serialize)]
pub struct Items {
    criteria: Vec<Criterion>,
    items: Columns,
}

#[derive(Serialize)]
struct Criterion {
    name: String,
    description: String,
    first: usize,
    count: usize,
    /// How many items could be covered, if that is known.
    feasible: Option<usize>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Columns {
    names: Vec<String>,
    /// Positions in `Status::ALL`.
    statuses: Vec<usize>,
    /// Lists of elements.
    links: Vec<usize>,
    /// Texts: `file:line`.
    sources: Vec<usize>,
    /// Lists: the position of the file, the line, and 1 if the item is about that line and not about all of an element.
    places: Vec<usize>,
    /// Texts: the cause, or the proof.
    notes: Vec<usize>,
    test_counts: Vec<usize>,
    /// Lists of the four texts of a fault's diff.
    diffs: Vec<usize>,
}

pub fn all(report: &Report) -> impl Iterator<Item = &Item> {
    report.criteria.iter().flat_map(|criterion| &criterion.items)
}

pub fn of(report: &Report, loaded: Option<&Loaded>, tables: &mut Tables) -> Items {
    let mut criteria = Vec::<Criterion>::new();
    for criterion in &report.criteria {
        criteria.push(Criterion {
            name: criterion.name.clone(),
            description: criterion.description.clone(),
            first: criteria.last().map_or(0, |last| last.first + last.count),
            count: criterion.items.len(),
            feasible: criterion.lists_all_items().then(|| criterion.fraction().1),
        });
    }

    let coverage = report.details.as_ref().map(|details| &details.coverage);
    let linker = loaded.map(|loaded| Linker::new(&loaded.model, coverage));
    let files = loaded.map(|loaded| elements::files(&loaded.model)).unwrap_or_default();
    let fault = |item: &Item| {
        let (coverage, id) = coverage.zip(item.id)?;
        Some(&coverage.problem.faults.as_ref()?.list[coverage.observer().fault(id)?])
    };
    // An item of a stored result has no number unless its line was looked up anew, and the file may have moved its lines.
    let place = |item: &Item| {
        let (name, line) = item.id.and(item.source.as_deref())?.rsplit_once(':')?;
        let is_own = fault(item).is_some() || (item.edge.is_none() && item.location.is_none());
        Some([files.get_index_of(name)?, line.parse().ok()?, usize::from(is_own)])
    };
    let diff = |item: &Item| Some(diff::of(coverage?.model(), fault(item)?));

    let mut columns = Columns::default();
    for item in all(report) {
        columns.names.push(item.name.clone());
        columns.statuses.extend(Status::ALL.iter().position(|&status| status == item.status));
        columns.links.push(tables.list(linker.iter().flat_map(|linker| linker.elements(item))));
        columns.sources.push(tables.text(item.source.as_deref().unwrap_or_default()));
        columns.places.push(tables.list(place(item).into_iter().flatten()));
        columns
            .notes
            .push(tables.text(item.cause.as_deref().or(item.proof.map(|proof| proof.explained())).unwrap_or_default()));
        columns.test_counts.push(item.test_count.max(item.tests().count()));
        let texts = diff(item).map(|parts| parts.map(|part| tables.text(part)));
        columns.diffs.push(tables.list(texts.into_iter().flatten()));
    }
    Items { criteria, items: columns }
}
