//! `merge`: unites results, so that logs can be measured in pieces.

use std::sync::Arc;

use super::result::{CriterionReport, FORMAT, Item, Report};
use crate::base::OrderedMap;
use crate::base::error::{Error, Result};
use crate::base::json_file::{cause_of, place_of};
use crate::base::source::SourceFile;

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
    serde_json::from_str(&file.text).map_err(refuse)
}

impl Report {
    /// Adds the results of other tests of the same model. Each item keeps the better of its two statuses.
    ///
    /// # Errors
    /// If the two are about different models, or different observers of the same name.
    pub fn merge(&mut self, other: Report) -> Result<()> {
        for theirs in &other.criteria {
            if self.criteria.iter().any(|ours| ours.name == theirs.name && ours.digest != theirs.digest) {
                let message = format!("results for different observers called {} cannot be merged", theirs.name);
                return Err(Error::new(message).help("its file has been edited in between"));
            }
        }
        match (&self.model, other.model) {
            (Some(ours), Some(theirs)) if ours.digest != theirs.digest => {
                let message =
                    format!("results for different models cannot be merged: {} and {}", ours.file, theirs.file);
                return Err(
                    Error::new(message).help("the model has been edited in between, or was read with other options")
                );
            }
            (None, theirs) => self.model = theirs,
            _ => {}
        }
        self.complete &= other.complete;
        self.exhaustive |= other.exhaustive;
        self.stopped = self.stopped.or(other.stopped);
        self.states = self.states.max(other.states);
        self.suite = None;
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
        self.judge_reliability();
        Ok(())
    }
}

fn merge_items(criterion: &mut CriterionReport, theirs: Vec<Item>) {
    let is_unlisted = |item: &Item| item.name.ends_with(Item::UNLISTED);
    let one_lists_all = !criterion.items.iter().any(is_unlisted) || !theirs.iter().any(is_unlisted);
    let mut merged: OrderedMap<String, Item> =
        criterion.items.drain(..).map(|item| (item.name.clone(), item)).collect();
    for item in theirs {
        match merged.get_mut(&item.name) {
            Some(known) if known.status == item.status => {
                let total = known.test_count.saturating_add(item.test_count);
                for test in item.test.iter().chain(&item.other_tests) {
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
    criterion.items = merged.into_values().filter(|item| !(one_lists_all && is_unlisted(item))).collect();
}
