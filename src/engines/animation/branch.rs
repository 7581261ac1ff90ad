//! Splits one step from a partly unknown state into branches with known edges, messages, tokens and items.

use super::{Animator, SymbolicStore};
use crate::base::error::{Error, Result};
use crate::base::{Map, OrderedMap, grouped};
use crate::criteria::symbolic::After;
use crate::criteria::tokens::{ItemId, TokenSet};
use crate::model::EdgeId;
use crate::model::lang::code::Audience;
use crate::model::lang::program::{ActionId, CellId};
use crate::semantics::layout::State;
use crate::semantics::step::{self, Choice, Step};
use crate::semantics::stepper::Source;
use crate::semantics::symbolic::{Assignment, Frame, MAX_SYMBOLIC_ITERATIONS, StepFilter, Term, Terms, Values, frame};

const MAX_BRANCHES: usize = 1_000;
/// For an observer that is followed concretely, a step is also split by each variable with at most this many values.
const MAX_SPLIT_VALUES: u64 = 16;

/// Where a step begins.
pub struct Origin<'o> {
    pub source: Source<'o>,
    pub store: &'o SymbolicStore,
    pub tokens: &'o TokenSet,
}

/// One case of a step.
#[derive(Clone, Default)]
pub struct Branch {
    /// The edges, the sender first, each with its arguments and selected values.
    pub parts: Vec<(EdgeId, Vec<Term>)>,
    pub messages: Vec<(ActionId, Vec<Term>)>,
    pub state: State,
    /// It has all earlier constraints too, and no pending outputs.
    pub store: SymbolicStore,
    pub tokens: TokenSet,
    pub items: Vec<ItemId>,
    /// One concrete step of the branch, once for each clock guard that it can have. All its steps have the same timing.
    pub variants: Vec<Step>,
}

/// A step whose edges are known, but which has not been split by its values yet.
struct OpenStep<'a> {
    frame: &'a Frame,
    edges: &'a [EdgeId],
    constraints: &'a [Term],
    variables: &'a [Term],
    after: After,
}

/// One combination of values of the terms that a branch must know.
struct Case {
    solution: Assignment,
    condition: Term,
    /// Maps each of those terms to its value.
    decided: Map<Term, Term>,
}

impl Case {
    fn simplified(&mut self, terms: &mut Terms, values: &[Term]) -> Vec<Term> {
        values.iter().map(|&value| terms.substitute(value, &mut self.decided)).collect()
    }

    fn those_that_hold<T: Copy>(&mut self, terms: &Terms, conditions: &OrderedMap<T, Term>) -> Vec<T> {
        conditions.iter().filter(|(_, when)| self.solution.holds(terms, **when)).map(|(&key, _)| key).collect()
    }
}

impl Animator<'_> {
    pub fn branches(&mut self, origin: &Origin, step_filter: &StepFilter, epoch: u32) -> Result<Vec<Branch>> {
        let (semantics, constraints) = (self.semantics, &origin.store.constraints);
        self.decider.restart_if_bloated();
        let mut before = frame::known_values(&mut self.terms, semantics, origin.source.state);
        for &(cell, value) in &origin.store.cells {
            before[cell] = value;
        }

        // The edges are chosen first, so that each branch's terms are about its own edges alone.
        let any_step = Frame::filtered(&mut self.terms, semantics, &before, epoch, step_filter);
        self.check_unwinding(&any_step, constraints)?;
        let mut branches = Vec::new();
        for edges in self.edge_sets(&any_step, origin, step_filter)? {
            let step_filter = &StepFilter { edges: Some(edges.clone()), ..step_filter.clone() };
            let frame = Frame::filtered(&mut self.terms, semantics, &before, epoch, step_filter);
            let known_tokens = self.observer.known_tokens(origin.tokens);
            let after = self.observer.advance(&mut self.terms, semantics, &frame, &known_tokens);
            let step =
                OpenStep { frame: &frame, edges: &edges, constraints, variables: &origin.store.variables, after };
            branches.extend(self.split(&step, origin)?);
        }
        Ok(branches)
    }

    /// Fails if a loop can exceed the unwinding bound, because the frame would then lack steps.
    fn check_unwinding(&mut self, frame: &Frame, constraints: &[Term]) -> Result<()> {
        let exceeds_unwinding = frame.exceeds_unwinding(&mut self.terms);
        let overruns = self.terms.or(exceeds_unwinding, frame.condition_overruns);
        if self.solve(&[constraints, &[overruns]].concat())?.is_none() {
            return Ok(());
        }
        let message =
            format!("a loop on unknown values can take more than {MAX_SYMBOLIC_ITERATIONS} turns, which is the limit");
        Err(Error::limit(message))
    }

    /// The sets of edges that may make a wanted step, each with the sender first.
    fn edge_sets(&mut self, any_step: &Frame, origin: &Origin, step_filter: &StepFilter) -> Result<Vec<Vec<EdgeId>>> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        // A frame allows every set of the receivers that have clock guards, where the zone may allow only one.
        let is_enumerable = origin.store.cells.is_empty() && semantics.precision.is_complete();
        let choices: Vec<Choice> = if semantics.has_variants && is_enumerable {
            self.stepper.offered(origin.source.clone())?.into_iter().map(|joined| joined.choice).collect()
        } else {
            let fires: Vec<Term> = any_step.candidates.iter().map(|candidate| candidate.fires).collect();
            let cases = self.cases(&origin.store.constraints, any_step.is_step, &fires)?;
            cases.into_iter().map(|mut case| any_step.choice(&self.terms, semantics, &mut case.solution)).collect()
        };

        let has_the_input = |choice: &Choice| {
            step_filter.input.is_none_or(|wanted| wanted == step::input(model, choice).map(|input| input.action))
        };
        let edges_of = |choice: Choice| choice.iter().map(|part| part.edge).collect();
        let mut sets: Vec<Vec<EdgeId>> = choices.into_iter().filter(has_the_input).map(edges_of).collect();
        sets.retain(|edges| step_filter.edges.as_ref().is_none_or(|wanted| wanted == edges));
        sets.sort();
        sets.dedup();
        Ok(sets)
    }

    /// Every combination of values that `watched` can take.
    fn cases(&mut self, constraints: &[Term], is_step: Term, watched: &[Term]) -> Result<Vec<Case>> {
        let conditions = [constraints, &[is_step]].concat();
        let Some(solutions) = self.decider.cases(&mut self.terms, &conditions, watched, MAX_BRANCHES) else {
            let most = grouped(MAX_BRANCHES);
            let message =
                format!("a step on unknown values reached the solver's limit on effort, or that of {most} cases");
            return Err(Error::limit(message));
        };

        let mut cases = Vec::new();
        for mut solution in solutions {
            let mut decided = Map::default();
            for &term in watched {
                let value = solution.value(&self.terms, term);
                decided.insert(term, self.terms.constant(value));
            }
            cases.push(Case { condition: solution.as_condition(&mut self.terms, watched), solution, decided });
        }
        Ok(cases)
    }

    fn split(&mut self, step: &OpenStep, origin: &Origin) -> Result<Vec<Branch>> {
        let mut watched = self.splitting_terms(step);
        watched.extend(self.deciding_terms(step.frame, step.edges[0], step.constraints)?);
        watched.retain(|&term| self.terms.as_constant(term).is_none());

        let mut branches = Vec::new();
        for mut case in self.cases(step.constraints, step.frame.is_step, &watched)? {
            let variants = self.variants(step.frame, &mut case.solution, &origin.source.clocks)?;
            if !variants.is_empty() {
                let branch = self.branch(step, case, variants);
                branches.push(self.observed_concretely(branch, origin)?);
            }
        }
        branches.sort_by(|a, b| a.items.cmp(&b.items));
        Ok(branches)
    }

    /// An observer that cannot be encoded sees a step only if all that it can ask about is known. So it may count too
    /// few items, but never too many.
    fn observed_concretely(&mut self, branch: Branch, origin: &Origin) -> Result<Branch> {
        let mut arguments = branch.messages.iter().flat_map(|(_, arguments)| arguments);
        let is_known = origin.store.cells.is_empty()
            && branch.store.cells.is_empty()
            && (!self.semantics.detail.arguments || arguments.all(|&term| self.terms.as_constant(term).is_some()));
        let Some(follower) = self.follower.as_mut().filter(|_| is_known) else { return Ok(branch) };
        let advanced = follower.advance_untimed(origin.tokens, origin.source.state, &branch.variants[0])?;
        Ok(Branch { tokens: advanced.tokens, items: advanced.items.into_vec(), ..branch })
    }

    /// The terms that decide which messages, tokens and items a step has.
    fn splitting_terms(&self, step: &OpenStep) -> Vec<Term> {
        let model = &self.semantics.model;
        let messages = &step.frame.log.messages;
        let mut watched: Vec<Term> = messages.iter().map(|message| message.when).collect();
        watched.extend(step.after.tokens.values().chain(step.after.covers.values()));
        watched.extend(model.output_queue.iter().flat_map(|queue| &queue.marks).map(|&cell| step.frame.after[cell]));

        if self.follower.is_some() {
            let narrow = model.variables().filter(|(_, cell)| cell.ty.count() <= MAX_SPLIT_VALUES);
            watched.extend(narrow.map(|(cell, _)| step.frame.after[cell]));
            watched.extend(step.frame.log.effects.values());
        }

        // Opaque names are tied to slots, so those must be known too.
        let mut values: Vec<(CellId, Term)> = Vec::new();
        for message in messages {
            let parameters = &model.program().actions[message.action].parameters;
            values.extend(parameters.iter().copied().zip(message.arguments.iter().copied()));
        }
        values.extend(model.variables().map(|(cell, _)| (cell, step.frame.after[cell])));
        values.retain(|&(cell, _)| model.cells()[cell].ty.as_opaque().is_some());
        watched.extend(values.into_iter().map(|(_, value)| value));
        watched
    }

    fn branch(&mut self, step: &OpenStep, mut case: Case, variants: Vec<Step>) -> Branch {
        let (terms, frame) = (&mut self.terms, step.frame);
        let model = &self.semantics.model;

        let is_step = terms.substitute(frame.is_step, &mut case.decided);
        let mut constraints = step.constraints.to_vec();
        for condition in [terms.conjuncts(case.condition), terms.conjuncts(is_step)].concat() {
            if !constraints.contains(&condition) {
                constraints.push(condition);
            }
        }

        let after = Values::from_vec(case.simplified(terms, &frame.after.raw));
        let mut cells: Vec<(CellId, Term)> = model.variables().map(|(cell, _)| (cell, after[cell])).collect();
        cells.retain(|&(_, value)| terms.as_constant(value).is_none());
        let known_value = |cell: CellId| terms.as_constant(after[cell]).unwrap_or(model.cells()[cell].initial);
        let state = self.semantics.layout.pack(model.cells(), known_value);

        let mut messages = Vec::new();
        for message in &frame.log.messages {
            let is_shown = message.audience != Audience::Observers;
            if is_shown && case.solution.holds(terms, message.when) {
                messages.push((message.action, case.simplified(terms, &message.arguments)));
            }
        }

        let tokens = case.those_that_hold(terms, &step.after.tokens).into_iter().collect();
        let mut items = case.those_that_hold(terms, &step.after.covers);
        items.sort_unstable();

        let candidates = step.edges.iter().filter_map(|&edge| frame.candidate(edge));
        let parts = candidates.map(|own| (own.edge, own.bound.clone())).collect();
        let store = SymbolicStore { cells, pending: Vec::new(), constraints, variables: step.variables.to_vec() };
        Branch { parts, messages, state, store, tokens, items, variants }
    }
}
