//! The run behind an animation: its history, and the steps that can follow it.

use std::sync::Arc;

use super::request::Request;
use crate::api::coverage::Coverage;
use crate::base::error::{Error, Result};
use crate::criteria::follower::Follower;
use crate::criteria::replay::Path;
use crate::engines::animation::{Animator, Branch, Origin};
use crate::engines::search::runs_along;
use crate::generate::test::Test;
use crate::semantics::clocks::values::ClockValues;
use crate::semantics::stepper::Source;
use crate::semantics::zone_graph::ZoneGraph;

pub struct Session<'a> {
    pub coverage: &'a Coverage,
    pub animator: Animator<'a>,
    /// The step that begins every test, and then the user's steps.
    pub history: Vec<Arc<Branch>>,
}

fn with_advice(error: Error) -> Error {
    if error.is_limit() { error.help("give more of the arguments") } else { error }
}

impl<'a> Session<'a> {
    pub fn new(coverage: &'a Coverage) -> Result<Self> {
        let (semantics, observer) = (coverage.semantics(), coverage.observer());
        let begun = Follower::new(observer, semantics).begin()?;
        let (state, tokens, items) = (semantics.initial_state(), begun.tokens, begun.items.to_vec());
        let first = Branch { state, tokens, items, ..Branch::default() };
        Ok(Session { coverage, animator: Animator::new(semantics, observer), history: vec![first.into()] })
    }

    pub fn last(&self) -> &Arc<Branch> {
        self.history.last().expect("the first step is never undone")
    }

    /// The branches from the current state that fit `request`, and that the clocks allow.
    pub fn branches(&mut self, request: &Request) -> Result<Vec<Branch>> {
        let Branch { state, store, tokens, .. } = &*self.last().clone();
        let (is_timed, epoch) = (self.coverage.model().is_timed(), self.history.len() as u32);
        let mut zone_graph = ZoneGraph::reachability(self.coverage.semantics());
        let ends = if is_timed { runs_along(&mut zone_graph, &self.simplest_path()?)? } else { Default::default() };

        let mut list = |clocks| {
            let origin = Origin { source: Source { state, clocks }, store, tokens };
            self.animator.branches(&origin, &request.step_filter, epoch).map_err(with_advice)
        };
        let context = ends.first().map(|(end, _)| zone_graph.known_context(&end.state)).transpose()?;
        let branches = match (ends.first(), &context) {
            (Some((end, _)), Some(context)) if ends.len() == 1 => list(context.values(&end.zone))?,
            _ => list(ClockValues::any())?,
        };

        let mut fitting = Vec::new();
        for branch in branches {
            let has_the_edge = request.edge.is_none_or(|edge| branch.parts.iter().any(|(own, _)| *own == edge));
            if has_the_edge && (!is_timed || self.is_in_time(&branch)?) {
                fitting.push(branch);
            }
        }
        Ok(fitting)
    }

    fn is_in_time(&mut self, branch: &Branch) -> Result<bool> {
        self.history.push(branch.clone().into());
        let path = self.timed_path();
        self.history.pop();
        Ok(path?.is_some())
    }

    /// The simplest path, with clock guards under which it has real times.
    fn timed_path(&mut self) -> Result<Option<Path>> {
        let mut zone_graph = ZoneGraph::reachability(self.coverage.semantics());
        for path in runs_along(&mut zone_graph, &self.simplest_path()?)?.into_values() {
            if zone_graph.has_real_run(&path)? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    pub fn take(&mut self, mut branch: Branch) -> Result<()> {
        self.animator.propagate_constants(&mut branch.state, &mut branch.store).map_err(with_advice)?;
        self.history.push(branch.into());
        Ok(())
    }

    /// The run with the simplest values that its constraints allow.
    fn simplest_path(&mut self) -> Result<Path> {
        let constraints = self.last().store.constraints.clone();
        let steps = Vec::from_iter(self.history[1..].iter().map(Arc::as_ref));
        self.animator.simplest_path(&constraints, &steps).map_err(with_advice)?.ok_or_else(no_run)
    }

    pub fn simplest_test(&mut self, name: String) -> Result<Test> {
        let path = self.timed_path()?.ok_or_else(no_run)?;
        Test::along(&self.coverage.problem, name, &path, self.coverage.options.margin)
    }
}

fn no_run() -> Error {
    Error::internal("the animation is no run of the model")
}
