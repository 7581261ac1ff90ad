//! The steps that could stand for a stored line. Narrow values that it leaves open are enumerated, and the solver
//! finds wide ones.

use crate::base::error::Result;
use crate::conform::monitor::query::StepQuery;
use crate::conform::monitor::successors::WIDE;
use crate::criteria::tokens::TokenSet;
use crate::engines::animation::{Animator, Origin, SymbolicStore};
use crate::engines::portfolio::Problem;
use crate::formats::trace::stored::StoredLine;
use crate::formats::trace::wholes;
use crate::model::lang::program::Whole;
use crate::model::{Edge, EdgeId, Model};
use crate::semantics::step::{Part, Step};
use crate::semantics::stepper::Pattern;
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};

pub struct Candidates<'a> {
    pub problem: &'a Problem,
    pub zone_graph: ZoneGraph<'a>,
    /// Built on first use, as most models have no wide values.
    animator: Option<Animator<'a>>,
}

impl<'a> Candidates<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        Candidates { problem, zone_graph: ZoneGraph::reachability(&problem.semantics), animator: None }
    }

    /// The steps with the input of `query`, or with none if it has none, each with its target.
    pub fn from(&mut self, from: &ZoneState, query: StepQuery, line: &StoredLine) -> Result<Vec<(Step, ZoneState)>> {
        let (semantics, model) = (&self.problem.semantics, &*self.problem.semantics.model);
        let is_wide = |edge| query.open_valuations(model, edge) > WIDE;
        let pattern = |id, edge: &Edge| {
            let pattern = query.pattern(id, edge)?;
            if is_wide(id) { narrowed(model, id, pattern, line) } else { Some(pattern) }
        };
        let fits = |choice: &[Part]| query.fits_input(model, choice);
        let mut steps = self.zone_graph.ask(&from.state, &from.zone, |stepper, from| {
            stepper.all_matching(from, None::<std::iter::Empty<EdgeId>>, pattern, fits)
        })?;

        let mut leaving = semantics.locations(&from.state).flat_map(|location| &model.locations[location].leaving);
        let is_taken = |edge| steps.iter().flat_map(|step| &step.choice).any(|part| part.edge == edge);
        let is_gone = |edge: EdgeId| !line.edges.contains(&model.edges[edge].name);
        let has_stored_step = steps.iter().any(|step| step.choice.iter().all(|part| !is_gone(part.edge)));
        if !has_stored_step && leaving.any(|&edge| is_wide(edge) && !is_taken(edge)) {
            steps.extend(match self.solved(from, query) {
                Err(error) if error.is_limit() => self.offered(from, query)?,
                solved => solved?,
            });
        }

        let mut found = Vec::new();
        for step in steps {
            match self.zone_graph.after(from, &step) {
                Err(error) if semantics.precision.may_be_spurious(&error) => {}
                target => found.extend(target?.map(|target| (step, target))),
            }
        }
        Ok(found)
    }

    /// For each case of the step, the one with the simplest values.
    fn solved(&mut self, from: &ZoneState, query: StepQuery) -> Result<Vec<Step>> {
        let Problem { semantics, observer, .. } = self.problem;
        let Some(step_filter) = query.step_filter(&semantics.model) else { return Ok(Vec::new()) };
        let animator = self.animator.get_or_insert_with(|| Animator::new(semantics, observer));
        let (store, tokens) = (&SymbolicStore::default(), &TokenSet::default());
        self.zone_graph.ask(&from.state, &from.zone, |stepper, source| {
            let origin = Origin { source: source.clone(), store, tokens };
            let mut steps = Vec::new();
            for branch in animator.branches(&origin, &step_filter, animator.free_epoch(store))? {
                for choice in animator.simplest_path(&branch.store.constraints, &[&branch])?.into_iter().flatten() {
                    steps.extend(stepper.variants(source.clone(), &choice)?);
                }
            }
            Ok(steps)
        })
    }

    /// The steps with the samples that a search tries.
    fn offered(&mut self, from: &ZoneState, query: StepQuery) -> Result<Vec<Step>> {
        let mut steps = self.zone_graph.ask(&from.state, &from.zone, |stepper, from| stepper.steps(from))?;
        steps.retain(|step| query.fits_input(self.problem.model(), &step.choice));
        Ok(steps)
    }
}

/// `pattern` with the values that `line` selects. `None` if it is still too wide to enumerate.
fn narrowed(model: &Model, id: EdgeId, mut pattern: Pattern, line: &StoredLine) -> Option<Pattern> {
    pattern[model.edges[id].argument_count..].copy_from_slice(&selected(model, line, id));
    let open = model.bound_types(id).into_iter().zip(&pattern).filter(|(_, known)| known.is_none());
    (open.map(|(ty, _)| ty.count()).fold(1, u64::saturating_mul) <= WIDE).then_some(pattern)
}

/// The value that `line` has for each scalar that `edge` selects. If it does not name that edge, any of its edges will do.
pub fn selected(model: &Model, line: &StoredLine, edge: EdgeId) -> Pattern {
    let edge = &model.edges[edge];
    let objects = match line.edges.iter().position(|name| *name == edge.name) {
        Some(own) => line.select.get(own..=own).unwrap_or_default(),
        None => &line.select,
    };
    let scalars = |Whole { name, ty, at, .. }| {
        let stored = objects.iter().find_map(|object| wholes::from_own_json(ty, object.get(name)?));
        (0..at.len()).map(move |position| Some(stored.as_ref()?[position]))
    };
    model.program().wholes(edge.selects()).flat_map(scalars).collect()
}
