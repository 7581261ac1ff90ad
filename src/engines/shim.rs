//! The former constructors of `Observer`.

use std::sync::Arc;

use crate::base::error::Result;
use crate::base::source::SourceFile;
use crate::base::stop::Budget;
use crate::criteria::Observer;
use crate::criteria::definition::Definition;
use crate::criteria::filter::Filter;
use crate::model::Model;
use crate::model::behaviours::Behaviours;

impl Observer {
    pub fn new(
        model: Arc<Model>,
        behaviours: Arc<Behaviours>,
        sources: &[Arc<SourceFile>],
        filter: Filter,
    ) -> Result<Self> {
        Observer::within(&Budget::unlimited(), model, behaviours, sources, filter)
    }

    pub fn within(
        budget: &Budget,
        model: Arc<Model>,
        behaviours: Arc<Behaviours>,
        sources: &[Arc<SourceFile>],
        filter: Filter,
    ) -> Result<Self> {
        let definitions = sources.iter().cloned().map(Definition::parse).collect::<Result<Vec<_>>>()?;
        let mut known_paths = Vec::new();
        let unfold = &mut |scenario: &crate::criteria::scenario::Scenario| {
            super::animation::scenario::unfold(scenario, budget, &mut known_paths)
        };
        let mut observer = Observer::compile(model, behaviours, &definitions, filter, unfold)?;
        observer.known_paths = known_paths;
        Ok(observer)
    }
}
