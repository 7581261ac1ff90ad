//! Puts an animation's steps and its current state into words.

use std::sync::Arc;

use super::session::Session;
use crate::base::shortened;
use crate::criteria::tokens::{ItemId, LiveId};
use crate::engines::animation::format::TermFormatter;
use crate::engines::animation::{Animator, Branch, SymbolicStore};
use crate::engines::sat::decider::Towards;
use crate::model::lang::operators::Binary;
use crate::model::lang::program::ActionId;
use crate::model::lang::types::Type;
use crate::semantics::symbolic::Term;

/// The criterion whose items name the branches of a step.
pub const NAMING_CRITERION: &str = "behaviours";

/// A longer term is cut off.
const ARGUMENT_CHARACTERS: usize = 40;
const VALUE_CHARACTERS: usize = 120;
const CONSTRAINT_CHARACTERS: usize = 200;

/// A step that an [`Animation`](super::Animation) can take next.
#[derive(Clone)]
pub struct AnimationStep {
    /// Its input and outputs, such as `money(amount#1)? prompt!`. `amount#1` is an unknown argument of step 1.
    pub events: String,
    /// Its edges, each with the path that it takes through the edge's code.
    pub behaviour: String,
    pub(super) branch: Branch,
    /// The step that it follows.
    pub(super) origin: Arc<Branch>,
}

/// Where the run of an [`Animation`](super::Animation) stands, in words for people.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AnimationState {
    /// The location of each process, and then each variable as `name=value`.
    pub state: Vec<String>,
    /// The range that is left to each unknown argument, and to each variable that depends on one.
    pub domains: Vec<String>,
    /// The constraints that do not follow from the domains.
    pub constraints: Vec<String>,
    /// The observer's live tokens.
    pub tokens: Vec<String>,
    /// The items that the last step covered for the first time.
    pub covered: Vec<String>,
}

/// An unknown argument, or a variable that is computed from some.
struct OpenValue<'a> {
    name: String,
    term: Term,
    ty: &'a Type,
    is_argument: bool,
}

impl<'a> Session<'a> {
    fn format(&self, term: Term, ty: &Type, longest: usize) -> String {
        let formatter = TermFormatter { terms: &self.animator.terms, model: self.coverage.model() };
        shortened(&formatter.format(term, ty), longest)
    }

    fn is_naming(&self, item: ItemId) -> bool {
        let observer = self.coverage.observer();
        observer.criteria[observer.criterion_of(item)].name == NAMING_CRITERION
    }

    pub fn describe(&self, branch: Branch) -> AnimationStep {
        let (observer, semantics) = (self.coverage.observer(), self.coverage.semantics());
        let mut names = Vec::new();
        for item in branch.items.iter().filter(|&&item| self.is_naming(item)) {
            names.push(observer.format_arguments(semantics, &observer.items.token(item.0)).join(": "));
        }
        if names.is_empty() {
            names.extend(branch.parts.iter().map(|&(edge, _)| semantics.model.edges[edge].name.clone()));
        }
        let events: Vec<String> = branch.messages.iter().map(|(action, values)| self.event(*action, values)).collect();
        let events = if events.is_empty() { "(internal)".to_owned() } else { events.join(" ") };
        AnimationStep { events, behaviour: names.join(" + "), branch, origin: self.last().clone() }
    }

    fn event(&self, action: ActionId, values: &[Term]) -> String {
        let program = self.coverage.model().program();
        let action = &program.actions[action];
        let known = |at: usize| self.animator.terms.as_constant(values[at]);
        let text = |at: usize, ty: &Type| self.format(values[at], ty, ARGUMENT_CHARACTERS);
        let wholes = program.wholes(&action.parameters);
        let arguments = Vec::from_iter(wholes.map(|whole| whole.ty.format_with(whole.at.start, &known, &text)));
        let list = if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(", ")) };
        format!("{}{list}{}", action.name, action.direction.mark())
    }

    pub fn state(&mut self, shows_behaviours: bool) -> AnimationState {
        let (observer, semantics, last) = (self.coverage.observer(), self.coverage.semantics(), self.last().clone());
        let (domains, ranges) = self.domains(&last.store);
        let constraints = self.irredundant(ranges, &last.store).into_iter();
        let tokens = last.tokens.iter().filter(|&token| token != LiveId::START);
        let is_new = |item| self.history.iter().rev().skip(1).all(|earlier| !earlier.items.contains(item));
        let covered = last.items.iter().filter(|&item| is_new(item) && (shows_behaviours || !self.is_naming(*item)));
        AnimationState {
            state: self.locations_and_variables(),
            domains,
            constraints: constraints.map(|term| self.format(term, &Type::Bool, CONSTRAINT_CHARACTERS)).collect(),
            tokens: tokens.map(|token| observer.format(semantics, &observer.live.token(token.0))).collect(),
            covered: covered.map(|item| observer.format(semantics, &observer.items.token(item.0))).collect(),
        }
    }

    fn locations_and_variables(&self) -> Vec<String> {
        let Branch { state, store, .. } = &**self.last();
        let (semantics, model) = (self.coverage.semantics(), self.coverage.model());
        let mut parts: Vec<String> = semantics.locations(state).map(|at| model.locations[at].name.clone()).collect();
        let term = |cell| store.cells.iter().find(|(open, _)| *open == cell).map(|&(_, term)| term);
        let known = |cell| term(cell).is_none().then(|| semantics.layout.get(state, cell));
        let text = |cell, ty: &Type| match term(cell) {
            Some(term) => self.format(term, ty, VALUE_CHARACTERS),
            None => model.program().notation.scalar(ty, semantics.layout.get(state, cell)),
        };
        parts.extend(model.format_variables(&known, &text));
        parts
    }

    fn open_values(&self, store: &SymbolicStore) -> Vec<OpenValue<'a>> {
        let model = self.coverage.model();
        let mut values = Vec::new();
        for (edge, bound) in self.history.iter().flat_map(|branch| &branch.parts) {
            for (&term, ty) in bound.iter().zip(model.bound_types(*edge)) {
                if self.animator.terms.as_constant(term).is_none() {
                    let name = self.format(term, ty, VALUE_CHARACTERS);
                    values.push(OpenValue { name, term, ty, is_argument: true });
                }
            }
        }
        for &(cell, term) in &store.cells {
            if !values.iter().any(|value| value.is_argument && value.term == term) {
                let cell = &model.cells()[cell];
                values.push(OpenValue { name: cell.name.clone(), term, ty: &cell.ty, is_argument: false });
            }
        }
        values.retain(|value| value.ty.is_ordinal());
        values
    }

    /// The range of each open value as text, and the ranges of the arguments as conditions.
    fn domains(&mut self, store: &SymbolicStore) -> (Vec<String>, Vec<Term>) {
        let (open, notation) = (self.open_values(store), self.coverage.model().program().notation);
        let Animator { terms, decider, .. } = &mut self.animator;
        let (mut domains, mut conditions) = (Vec::new(), Vec::new());
        let Some(solution) = decider.solve(terms, &store.constraints).solution() else { return (domains, conditions) };
        for OpenValue { name, term, ty, is_argument } in open {
            let extreme = |towards| decider.optimise(terms, &store.constraints, term, towards, solution.clone()).limit;
            let [low, high] = Towards::BOTH.map(extreme);
            if low == high {
                domains.push(format!("{name} = {}", notation.scalar(ty, low)));
            } else {
                domains.push(format!("{name} in {}..{}", notation.scalar(ty, low), notation.scalar(ty, high)));
            }
            if is_argument {
                conditions.push(terms.compare(Binary::GreaterOrEqual, term, low));
                conditions.push(terms.compare(Binary::LessOrEqual, term, high));
            }
        }
        (domains, conditions)
    }

    /// The constraints that follow neither from what is `known` nor from smaller ones.
    fn irredundant(&mut self, mut known: Vec<Term>, store: &SymbolicStore) -> Vec<Term> {
        let Animator { terms, decider, .. } = &mut self.animator;
        let mut by_size = store.constraints.clone();
        by_size.sort_by_key(|&constraint| terms.subterms([constraint], |_| false).len());

        let first_kept = known.len();
        for constraint in by_size {
            let denial = terms.not(constraint);
            if !decider.solve(terms, &[&known[..], &[denial]].concat()).is_no() {
                known.push(constraint);
            }
        }
        known.split_off(first_kept)
    }
}
