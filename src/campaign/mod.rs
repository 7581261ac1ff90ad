//! The jobs that users ask for. Each runs the engines in turn and gathers a result.

pub mod check;
pub mod generate;
pub mod measure;
pub mod merge;
pub mod options;
pub mod result;
pub mod run;
pub mod survey;
pub mod tally;

use std::sync::Arc;

use self::options::Options;
use crate::base::OrderedSet;
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::base::stop::Allowance;
use crate::model::Model;
use crate::observer::filter::Filter;
use crate::observer::tokens::ItemId;
use crate::observer::{Observer, built_in};
use crate::search;
use crate::semantics::{Semantics, offers};

/// An edge with more valuations than this is wide: a search tries only some of them.
const ENUMERATED_VALUATIONS: u64 = 4096;

/// A model and its criteria, ready for any job.
pub struct Campaign {
    pub options: Options,
    pub observer: Observer,
    pub semantics: Semantics,
}

impl Campaign {
    pub fn new(model: Arc<Model>, options: &Options) -> Result<Self> {
        let criteria: OrderedSet<&String> = options.criteria.iter().collect();
        let sources = criteria.into_iter().map(|criterion| built_in::source(criterion)).collect::<Result<Vec<_>>>()?;
        let campaign = Campaign::watching(model, options, &sources)?;
        let observer = &campaign.observer;
        if !options.only.is_empty() && !observer.is_open() && observer.items.foreseen.is_empty() {
            let error = Error::new(format!("no item has an argument that matches `{}`", options.only.join("` or `")));
            return Err(error.help("a pattern matches a whole name, such as `pay` or `Worker(0).*`"));
        }
        Ok(campaign)
    }

    /// With these observers in place of the options' criteria.
    pub fn watching(model: Arc<Model>, options: &Options, observers: &[Arc<SourceFile>]) -> Result<Self> {
        let observer = Observer::new(model.clone(), observers, Filter::new(&options.only, &options.exclude))?;
        let offers = offers::offers(&model, ENUMERATED_VALUATIONS);
        Ok(Campaign { options: options.clone(), semantics: Semantics::new(model, observer.detail, offers), observer })
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.semantics.model
    }

    /// For a search that ends once it has found every item but the `settled` ones.
    fn search_settings<'a>(&'a self, allowance: &Allowance, settled: &'a [ItemId]) -> search::Settings<'a> {
        search::Settings {
            threads: self.options.thread_count(),
            allowance: allowance.clone(),
            stops_when_covered: true,
            most_states: None,
            settled,
            progress: self.options.on_progress.as_deref().map(|report| report as _),
        }
    }
}
