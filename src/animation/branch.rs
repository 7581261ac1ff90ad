//! The ways that one step can go from a state with unknowns.

use super::{Animator, Store, TooHard};
use crate::base::Map;
use crate::lang::program::{ActionId, CellId};
use crate::model::{EdgeId, Model};
use crate::observer::tokens::{ItemId, LiveId, TokenSet};
use crate::semantics::layout::State;
use crate::solver::frame::{self, Frame, Picks};
use crate::solver::terms::{Assignment, Term, Terms};

const MOST_BRANCHES: usize = 1_000;

/// Which steps are wanted.
#[derive(Clone, Default)]
pub struct Wish {
    /// `None` for any step; `Some(None)` for one with no input.
    pub input: Option<Option<ActionId>>,
    /// Exactly these edges, where they are given.
    pub edges: Option<Vec<EdgeId>>,
    /// Arguments and selected values that are known.
    pub values: Vec<(CellId, i64)>,
}

struct Picked<'a> {
    model: &'a Model,
    wish: &'a Wish,
}

impl Picks for Picked<'_> {
    fn fires(&self, id: EdgeId) -> Option<bool> {
        if let Some(edges) = &self.wish.edges {
            return Some(edges.contains(&id));
        }
        let edge = &self.model.edges[id];
        let has_the_input = edge.input == self.wish.input?;
        let may_join_it = edge.input.is_none() && edge.sync.is_some();
        if has_the_input || may_join_it { None } else { Some(false) }
    }

    fn value(&self, cell: CellId) -> Option<i64> {
        self.wish.values.iter().find(|(known, _)| *known == cell).map(|&(_, value)| value)
    }
}

/// One way that a step can go.
#[derive(Clone)]
pub struct Branch {
    /// The edges, the sender first, each with its arguments and selected values.
    pub parts: Vec<(EdgeId, Vec<Term>)>,
    pub messages: Vec<(ActionId, Vec<Term>)>,
    pub state: State,
    /// With all earlier constraints, and nothing owed.
    pub store: Store,
    pub tokens: TokenSet,
    pub items: Vec<ItemId>,
}

/// A step whose edges are known, with the condition under which it makes each token and covers each item.
struct OpenStep<'a> {
    frame: &'a Frame,
    edges: &'a [EdgeId],
    constraints: &'a [Term],
    tokens: Vec<(LiveId, Term)>,
    items: Vec<(ItemId, Term)>,
}

/// One combination of the values that a branch must know.
struct Case {
    solution: Assignment,
    condition: Term,
    /// Each of those terms, with its value as a constant.
    decided: Map<Term, Term>,
}

impl Case {
    fn simplified(&mut self, terms: &mut Terms, values: &[Term]) -> Vec<Term> {
        values.iter().map(|&value| terms.substitute(value, &mut self.decided)).collect()
    }

    fn those_that_hold<T: Copy>(&mut self, terms: &Terms, conditional: &[(T, Term)]) -> Vec<T> {
        let holding = conditional.iter().filter(|(_, condition)| self.solution.holds(terms, *condition));
        holding.map(|&(thing, _)| thing).collect()
    }
}

impl Animator<'_> {
    pub fn branches(
        &mut self,
        state: &[u64],
        store: &Store,
        tokens: &TokenSet,
        wish: &Wish,
        epoch: u32,
    ) -> Result<Vec<Branch>, TooHard> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        self.decider.tidy();
        let mut before = frame::known_values(&mut self.terms, semantics, state);
        for &(cell, value) in &store.cells {
            before[cell] = value;
        }

        // The edges are chosen first, so that each branch's terms are about its own edges alone.
        let any_step = Frame::new(&mut self.terms, semantics, before.clone(), epoch, &Picked { model, wish });
        let mut branches = Vec::new();
        for edges in self.choices(&any_step, store, wish)? {
            let wish = &Wish { edges: Some(edges.clone()), ..wish.clone() };
            let frame = Frame::new(&mut self.terms, semantics, before.clone(), epoch, &Picked { model, wish });
            let known_tokens = self.observer.known_tokens(tokens);
            let (tokens, items) = self.observer.advance(&mut self.terms, semantics, &frame, &known_tokens);
            let step = OpenStep {
                frame: &frame,
                edges: &edges,
                constraints: &store.constraints,
                tokens: tokens.into_iter().collect(),
                items: items.into_iter().collect(),
            };
            branches.extend(self.split(&step)?);
        }
        Ok(branches)
    }

    /// The sets of edges that can make a step.
    fn choices(&mut self, any_step: &Frame, store: &Store, wish: &Wish) -> Result<Vec<Vec<EdgeId>>, TooHard> {
        let fires: Vec<Term> = any_step.candidates.iter().map(|candidate| candidate.fires).collect();
        let mut choices = Vec::new();
        for mut case in self.cases(&store.constraints, any_step.is_step, &fires)? {
            let choice = any_step.choice(&self.terms, self.semantics, &mut case.solution);
            let input = choice.iter().find_map(|part| self.semantics.model.edges[part.edge].input);
            if wish.input.is_none_or(|wanted| wanted == input) {
                choices.push(choice.iter().map(|part| part.edge).collect());
            }
        }
        choices.sort();
        Ok(choices)
    }

    /// Every combination of values that `watched` can take.
    fn cases(&mut self, constraints: &[Term], is_step: Term, watched: &[Term]) -> Result<Vec<Case>, TooHard> {
        let mut conditions = [constraints, &[is_step]].concat();
        let mut cases = Vec::new();
        while let Some(mut solution) = self.solve(&conditions)? {
            if cases.len() == MOST_BRANCHES {
                return Err(TooHard);
            }
            let mut decided = Map::default();
            let mut equalities = Vec::new();
            for &term in watched {
                let value = solution.value(&self.terms, term);
                decided.insert(term, self.terms.constant(value));
                equalities.push(self.terms.equals(term, value));
            }
            let condition = self.terms.all(equalities);
            conditions.push(self.terms.not(condition));
            cases.push(Case { solution, condition, decided });
        }
        Ok(cases)
    }

    fn split(&mut self, step: &OpenStep) -> Result<Vec<Branch>, TooHard> {
        let watched = self.needing_values(step);
        let cases = self.cases(step.constraints, step.frame.is_step, &watched)?;
        let mut branches: Vec<Branch> = cases.into_iter().map(|case| self.branch(step, case)).collect();
        branches.sort_by(|a, b| a.items.cmp(&b.items));
        Ok(branches)
    }

    /// What a branch cannot leave open: which messages, tokens and items it has.
    fn needing_values(&self, step: &OpenStep) -> Vec<Term> {
        let model = &self.semantics.model;
        let sendings = &step.frame.log.sendings;
        let mut watched: Vec<Term> = sendings.iter().map(|sending| sending.when).collect();
        watched.extend(step.tokens.iter().map(|&(_, is_there)| is_there));
        watched.extend(step.items.iter().map(|&(_, is_covered)| is_covered));

        // Opaque names are tied to slots, so those must be known too.
        let mut values: Vec<(CellId, Term)> = Vec::new();
        for sending in sendings {
            let parameters = &model.program().actions[sending.action].parameters;
            values.extend(parameters.iter().copied().zip(sending.arguments.iter().copied()));
        }
        values.extend(model.variables().map(|(cell, _)| (cell, step.frame.after[cell])));
        values.retain(|&(cell, _)| model.cells()[cell].ty.as_opaque().is_some());
        watched.extend(values.into_iter().map(|(_, value)| value));

        watched.retain(|&term| self.terms.as_constant(term).is_none());
        watched
    }

    fn branch(&mut self, step: &OpenStep, mut case: Case) -> Branch {
        let (terms, frame) = (&mut self.terms, step.frame);
        let model = &self.semantics.model;

        let is_step = terms.substitute(frame.is_step, &mut case.decided);
        let mut constraints = step.constraints.to_vec();
        for condition in [terms.conjuncts(case.condition), terms.conjuncts(is_step)].concat() {
            if !constraints.contains(&condition) {
                constraints.push(condition);
            }
        }

        let after = case.simplified(terms, &frame.after);
        let mut cells: Vec<(CellId, Term)> = model.variables().map(|(cell, _)| (cell, after[cell])).collect();
        cells.retain(|&(_, value)| terms.as_constant(value).is_none());
        let known_value = |cell: CellId| terms.as_constant(after[cell]).unwrap_or(model.cells()[cell].initial);
        let state = self.semantics.layout.pack(model.cells(), known_value);

        let mut messages = Vec::new();
        for sending in &frame.log.sendings {
            let is_shown = !model.program().abstract_inputs.contains(&sending.action);
            if is_shown && case.solution.holds(terms, sending.when) {
                messages.push((sending.action, case.simplified(terms, &sending.arguments)));
            }
        }

        let mut tokens = TokenSet::default();
        for token in case.those_that_hold(terms, &step.tokens) {
            tokens.add(token.block(), token.mask());
        }
        let mut items = case.those_that_hold(terms, &step.items);
        items.sort_unstable();

        let candidate_of = |&edge: &EdgeId| frame.candidates.iter().find(|candidate| candidate.edge == edge);
        let parts = step.edges.iter().filter_map(candidate_of).map(|own| (own.edge, own.bound.clone())).collect();
        Branch { parts, messages, state, store: Store { cells, owed: Vec::new(), constraints }, tokens, items }
    }
}
