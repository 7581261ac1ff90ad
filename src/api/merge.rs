//! `merge`: unites results, so that logs can be measured in pieces.

use std::path::Path;
use std::sync::Arc;

use super::coverage::Coverage;
use super::model::Model;
use super::result::{Basis, CriterionReport, FORMAT, Item, ModelSummary, Report, Status};
use crate::base::error::{Error, Result};
use crate::base::json_file::{cause_of, place_of};
use crate::base::source::SourceFile;
use crate::base::{OrderedMap, Set, files};
use crate::conform::monitor::MALFORMED;
use crate::formats::provenance::READ_WITH;

const PLANS_DO_NOT_COUNT: &str = "what a generated suite only plans to cover counts as uncovered beside measured tests";

pub fn parse(file: &Arc<SourceFile>) -> Result<Report> {
    #[derive(serde::Deserialize)]
    struct Version {
        format: u32,
    }
    let refuse = |cause: serde_json::Error| {
        let error = Error::at(&place_of(&cause, file), format!("this is not a coverage result: {}", cause_of(&cause)));
        error.help("`generate`, `measure`, `monitor` and `run` print one with `--json`")
    };
    let Version { format } = serde_json::from_str(&file.text).map_err(refuse)?;
    if format != FORMAT {
        let message = format!("this result has format {format}, which needs another version of obscov");
        return Err(Error::at(&file.span(0..0), message));
    }
    let mut report: Report = serde_json::from_str(&file.text).map_err(refuse)?;
    report.upgrade();
    report.judge_reliability();
    report.number_causes();
    Ok(report)
}

impl Report {
    /// Reads a result that `--json` has printed, in this version or an earlier one.
    ///
    /// # Errors
    /// If the file cannot be read, or is no coverage result.
    pub fn read(path: impl AsRef<Path>) -> Result<Report> {
        parse(&files::read(path.as_ref())?)
    }

    /// Whether the result may be about `model`: it was made from the same text and options, or names no model.
    pub fn is_about(&self, model: &Model) -> bool {
        self.model.as_ref().is_none_or(|recorded| recorded.digest == ModelSummary::of(&model.0).digest)
    }

    /// Adds the results of other tests of the same model. Each item keeps the better of its two statuses. Where
    /// only one of the two is planned, what that one covers is merely known to be feasible.
    ///
    /// # Errors
    /// If the two are about different models, or different observers of the same name.
    pub fn merge(&mut self, mut other: Report) -> Result<()> {
        for theirs in &other.criteria {
            if self.criteria.iter().any(|ours| ours.name == theirs.name && ours.digest != theirs.digest) {
                let message = format!("results for different observers called {} cannot be merged", theirs.name);
                return Err(Error::usage(message).help("its file has been edited in between"));
            }
        }
        match (&self.model, other.model.take()) {
            (Some(ours), Some(theirs)) if ours.digest != theirs.digest => {
                let message =
                    format!("results for different models cannot be merged: {} and {}", ours.file, theirs.file);
                let sizes = |report: &Report| report.notes.iter().find(|note| note.starts_with(READ_WITH)).cloned();
                let help = match sizes(self).zip(sizes(&other)).filter(|(ours, theirs)| ours != theirs) {
                    Some((ours, theirs)) => format!("one was {ours}. The other was {theirs}"),
                    None => "the model has been edited in between, or was read with other options".to_owned(),
                };
                return Err(Error::usage(message).help(help));
            }
            (None, theirs) => self.model = theirs,
            _ => {}
        }
        self.upgrade();
        other.upgrade();
        if self.coverage != other.coverage {
            if self.is_planned() { &mut *self } else { &mut other }.discount_plans(|_| true);
            self.coverage = Some(Basis::Achieved);
        }
        self.reading.add(other.reading);
        add_new(&mut self.errors, other.errors);
        add_new(&mut self.notes, other.notes);
        self.complete &= other.complete;
        self.exhaustive |= other.exhaustive;
        self.stopped = self.stopped.or(other.stopped);
        self.states = self.states.max(other.states);
        (self.suite, self.details) = (None, None);
        for theirs in other.criteria {
            match self.criteria.iter_mut().find(|ours| ours.name == theirs.name) {
                Some(ours) => merge_items(ours, theirs.items),
                None => self.criteria.push(theirs),
            }
        }
        // A test that is redundant in its own part is so in the whole, so the marks stay true.
        if let Some(tests) = other.tests {
            self.tests.get_or_insert_default().extend(tests);
        }
        self.shards.extend(other.shards);
        self.shards.sort_unstable();
        self.shards.dedup();
        self.judge_reliability();
        self.number_causes();
        Ok(())
    }

    /// The result before any test has run: the same items and proofs, with nothing covered. Merge results into it.
    pub fn without_tests(mut self) -> Report {
        let notes = std::mem::take(&mut self.notes);
        self.discount_plans(|_| true);
        let (tests, reading) = (Some(Vec::new()), Default::default());
        let (reliability, shards) = Default::default();
        let coverage = Some(Basis::Achieved);
        Report {
            coverage,
            suite: None,
            update: None,
            tests,
            reliability,
            shards,
            reading,
            notes,
            details: None,
            ..self
        }
    }

    /// Whether the result is about the model and the criteria of `coverage`.
    pub fn has_the_items_of(&self, coverage: &Coverage) -> bool {
        let theirs = coverage.observer().criteria.iter().map(|own| &own.name).zip(&*coverage.observer_digests);
        self.criteria.iter().map(|own| (&own.name, &own.digest)).eq(theirs)
            && self.model.as_ref().is_some_and(|own| own.digest == ModelSummary::of(&coverage.loaded).digest)
    }

    /// Adds what a result of version 0.1.0 does not record, but its tests show: its basis and its malformed lines.
    fn upgrade(&mut self) {
        if self.coverage.is_some() {
            return;
        }
        self.coverage = Some(if self.is_planned() { Basis::Planned } else { Basis::Achieved });
        if self.tests.is_some() {
            // That version's `merge` let generated tests cover items beside measured ones.
            let measured: Set<Arc<str>> = self.tests().iter().map(|test| test.name.clone()).collect();
            self.discount_plans(|item| !item.tests().any(|test| measured.contains(test)));
        }
        let stories = self.tests().iter().filter_map(|test| test.story.as_ref());
        let spoilt_tests = stories.filter(|story| story.reason.starts_with(MALFORMED)).count();
        self.reading.malformed_lines = self.reading.malformed_lines.max(spoilt_tests);
    }

    /// Marks as uncovered the items that only generated tests reach.
    fn discount_plans(&mut self, is_only_planned: impl Fn(&Item) -> bool) {
        let items = self.criteria.iter_mut().flat_map(|criterion| &mut criterion.items);
        let mut has_discounted = false;
        for item in items.filter(|item| item.status < Status::Uncovered && is_only_planned(item)) {
            (item.status, item.test, item.other_tests, item.test_count) = (Status::Uncovered, None, Vec::new(), 0);
            has_discounted = true;
        }
        add_new(&mut self.notes, has_discounted.then(|| PLANS_DO_NOT_COUNT.to_owned()));
    }
}

fn add_new(sentences: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for sentence in more {
        if !sentences.contains(&sentence) {
            sentences.push(sentence);
        }
    }
}

fn merge_items(criterion: &mut CriterionReport, theirs: Vec<Item>) {
    // The placeholder for unlisted items goes only if one result lists all merged items. That it has no placeholder of
    // its own is not enough, as it may have been made with `--only` or `--exclude`.
    let lengths =
        [&criterion.items, &theirs].map(|items| (!items.iter().any(Item::is_unlisted)).then_some(items.len()));
    let mut merged: OrderedMap<String, Item> =
        criterion.items.drain(..).map(|item| (item.name.clone(), item)).collect();
    for item in theirs {
        match merged.get_mut(&item.name) {
            Some(known) if known.status == item.status => {
                let total = known.test_count.saturating_add(item.test_count);
                for test in item.tests() {
                    known.credit(item.status, test);
                }
                known.test_count = total;
            }
            Some(known) if known.status < item.status => {}
            _ => {
                merged.insert(item.name.clone(), item);
            }
        }
    }
    let one_lists_all = lengths.contains(&Some(merged.values().filter(|item| !item.is_unlisted()).count()));
    criterion.items = merged.into_values().filter(|item| !(one_lists_all && item.is_unlisted())).collect();
}
