//! Symbolic animation: runs in which some values are unknown, and constraints say what they can be.
//!
//! Locations and the observer's tokens are always known. Where the unknowns leave them open, a step has several branches.

pub mod spell;
mod tidy;

use crate::base::stop::Allowance;
use crate::base::{Map, Set};
use crate::lang::operators::Binary;
use crate::lang::program::{ActionId, CellId};
use crate::model::{EdgeId, Model};
use crate::observer::Observer;
use crate::observer::symbolic::SymbolicObserver;
use crate::observer::tokens::{ItemId, TokenSet};
use crate::semantics::Semantics;
use crate::semantics::layout::State;
use crate::solver::decider::{Answer, Decider};
use crate::solver::frame::{self, Frame, Picks};
use crate::solver::terms::{Assignment, FALSE, Node, TRUE, Term, Terms};

/// What a state leaves open. The state itself has the initial values of these cells.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Store {
    pub cells: Vec<(CellId, Term)>,
    /// The arguments of outputs that are yet to be shown, the next one last.
    pub owed: Vec<Vec<Term>>,
    pub constraints: Vec<Term>,
}

impl Store {
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.owed.is_empty()
    }

    fn values(&self) -> impl Iterator<Item = Term> {
        self.cells.iter().map(|&(_, value)| value).chain(self.owed.iter().flatten().copied())
    }
}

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

struct Picked<'a>(&'a Model, &'a Wish);

impl Picks for Picked<'_> {
    fn fires(&self, id: EdgeId) -> Option<bool> {
        let (edge, wish) = (&self.0.edges[id], self.1);
        let has_no_part =
            |input: Option<ActionId>| edge.input != input && (edge.input.is_some() || edge.sync.is_none());
        wish.edges.as_ref().map(|edges| edges.contains(&id)).or(wish.input.is_some_and(has_no_part).then_some(false))
    }

    fn value(&self, cell: CellId) -> Option<i64> {
        self.1.values.iter().find(|(known, _)| *known == cell).map(|&(_, value)| value)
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

/// The solver ran out of budget, or a step has too many branches.
pub struct TooHard;

pub struct Animator<'a> {
    semantics: &'a Semantics,
    observer: SymbolicObserver<'a>,
    pub terms: Terms,
    pub decider: Decider,
}

impl<'a> Animator<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        // An observer that is too large for terms sees nothing of these steps, so it counts too little, never too much.
        let symbolic = SymbolicObserver::new(observer, |_| true).unwrap_or_else(|| SymbolicObserver::blind(observer));
        Animator {
            semantics,
            observer: symbolic,
            terms: Terms::default(),
            decider: Decider::new(&Allowance::unlimited()),
        }
    }

    /// The least number that tells new unknowns from those of `store`. Using numbers again lets equal runs merge.
    pub fn free_epoch(&self, store: &Store) -> u32 {
        let epoch = |unknown| if let Node::Unknown(_, epoch) = self.terms.node(unknown) { epoch } else { 0 };
        let used: Set<u32> = self
            .terms
            .unknowns(store.values().chain(store.constraints.iter().copied()))
            .into_iter()
            .map(epoch)
            .collect();
        (1..).find(|epoch| !used.contains(epoch)).unwrap_or(u32::MAX)
    }

    pub fn solve(&mut self, conditions: &[Term]) -> Result<Option<Assignment>, TooHard> {
        match self.decider.solve(&self.terms, conditions) {
            Answer::Yes(solution) => Ok(Some(solution)),
            Answer::No => Ok(None),
            Answer::Unknown => Err(TooHard),
        }
    }

    /// Every combination of values that `watched` can take under `conditions`.
    fn combinations(&mut self, conditions: &[Term], watched: &[Term]) -> Result<Vec<(Assignment, Term)>, TooHard> {
        const MOST: usize = 1_000;
        let (mut found, mut conditions) = (Vec::new(), conditions.to_vec());
        while let Some(mut solution) = self.solve(&conditions)? {
            let values: Vec<(Term, i64)> =
                watched.iter().map(|&term| (term, solution.value(&self.terms, term))).collect();
            let equalities: Vec<Term> =
                values.into_iter().map(|(term, value)| self.terms.equals(term, value)).collect();
            let is_this = self.terms.all(equalities);
            conditions.push(self.terms.not(is_this));
            found.push((solution, is_this));
            if found.len() > MOST {
                return Err(TooHard);
            }
        }
        Ok(found)
    }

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
        store.cells.iter().for_each(|&(cell, value)| before[cell] = value);

        // The edges are chosen first, so that each branch's terms are about its own edges alone.
        let any = Frame::new(&mut self.terms, semantics, before.clone(), epoch, &Picked(model, wish));
        let fires: Vec<Term> = any.candidates.iter().map(|candidate| candidate.fires).collect();
        let mut choices: Vec<Vec<EdgeId>> = Vec::new();
        for (mut solution, _) in self.combinations(&[&store.constraints[..], &[any.is_step]].concat(), &fires)? {
            choices.push(any.choice(&self.terms, semantics, &mut solution).iter().map(|part| part.edge).collect());
        }
        choices.retain(|edges| {
            wish.input.is_none_or(|input| edges.iter().find_map(|&edge| model.edges[edge].input) == input)
        });
        choices.sort();

        let mut branches = Vec::new();
        for edges in choices {
            let frame = Frame::new(
                &mut self.terms,
                semantics,
                before.clone(),
                epoch,
                &Picked(model, &Wish { edges: Some(edges.clone()), ..wish.clone() }),
            );
            branches.extend(self.split(&frame, &edges, store, tokens)?);
        }
        Ok(branches)
    }

    /// The branches of a step whose edges are known.
    fn split(
        &mut self,
        frame: &Frame,
        edges: &[EdgeId],
        store: &Store,
        tokens: &TokenSet,
    ) -> Result<Vec<Branch>, TooHard> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        let (next_tokens, covers) =
            self.observer.advance(&mut self.terms, semantics, frame, &self.observer.known_tokens(tokens));
        let mut watched: Vec<Term> = frame
            .log
            .sendings
            .iter()
            .map(|sending| sending.when)
            .chain(next_tokens.values().chain(covers.values()).copied())
            .collect();
        // Opaque names are tied to slots, so those must be known too.
        let arguments = frame.log.sendings.iter().flat_map(|sending| {
            model.program().actions[sending.action].parameters.iter().copied().zip(&sending.arguments)
        });
        let variables = model.variables().map(|(cell, _)| (cell, &frame.after[cell]));
        watched.extend(
            arguments
                .chain(variables)
                .filter(|(cell, _)| model.cells()[*cell].ty.as_opaque().is_some())
                .map(|(_, &value)| value),
        );
        watched.retain(|&term| self.terms.as_constant(term).is_none());

        let mut branches = Vec::new();
        for (mut solution, is_this) in
            self.combinations(&[&store.constraints[..], &[frame.is_step]].concat(), &watched)?
        {
            let terms = &mut self.terms;
            let mut decided: Map<Term, Term> = watched
                .iter()
                .map(|&term| (term, solution.value(terms, term)))
                .collect::<Vec<_>>()
                .into_iter()
                .map(|(term, value)| (term, terms.constant(value)))
                .collect();
            let mut simplified = |terms: &mut Terms, values: &[Term]| {
                values.iter().map(|&value| terms.substitute(value, &mut decided)).collect::<Vec<Term>>()
            };
            let is_step = simplified(terms, &[frame.is_step])[0];
            let mut constraints = store.constraints.clone();
            for condition in [is_this, is_step].into_iter().flat_map(|condition| terms.conjuncts(condition)) {
                constraints.extend((!constraints.contains(&condition)).then_some(condition));
            }
            let shown =
                frame.log.sendings.iter().filter(|sending| !model.program().abstract_inputs.contains(&sending.action));
            let sent: Vec<_> = shown.filter(|sending| solution.holds(terms, sending.when)).collect();
            let (after, mut tokens) = (simplified(terms, &frame.after), TokenSet::default());
            next_tokens
                .iter()
                .filter(|(_, is_there)| solution.holds(terms, **is_there))
                .for_each(|(token, _)| tokens.add(token.block(), token.mask()));
            let mut items: Vec<ItemId> = covers
                .iter()
                .filter(|(_, is_covered)| solution.holds(terms, **is_covered))
                .map(|(&item, _)| item)
                .collect();
            items.sort_unstable();
            let bound = |edge: &EdgeId| {
                frame
                    .candidates
                    .iter()
                    .find(|candidate| candidate.edge == *edge)
                    .map(|candidate| (*edge, candidate.bound.clone()))
            };
            let open = model
                .variables()
                .map(|(cell, _)| (cell, after[cell]))
                .filter(|&(_, value)| terms.as_constant(value).is_none());
            let store = Store { cells: open.collect(), owed: Vec::new(), constraints };
            let state = semantics
                .layout
                .pack(model.cells(), |cell| terms.as_constant(after[cell]).unwrap_or(model.cells()[cell].initial));
            let messages =
                sent.into_iter().map(|sending| (sending.action, simplified(terms, &sending.arguments))).collect();
            branches.push(Branch {
                parts: edges.iter().filter_map(bound).collect(),
                messages,
                state,
                store,
                tokens,
                items,
            });
        }
        branches.sort_by(|a, b| a.items.cmp(&b.items));
        Ok(branches)
    }

    /// Adds that `term` has `value`, and tells whether that can be.
    pub fn assume(&mut self, store: &mut Store, term: Term, value: i64) -> Result<bool, TooHard> {
        let equality = self.terms.compare(Binary::Equal, term, value);
        self.constrain(store, equality)
    }

    fn constrain(&mut self, store: &mut Store, condition: Term) -> Result<bool, TooHard> {
        if condition == TRUE || condition == FALSE {
            return Ok(condition == TRUE);
        }
        store.constraints.extend(self.terms.conjuncts(condition));
        Ok(self.solve(&store.constraints)?.is_some())
    }

    /// Adds that none of `branches`, which come from `store`, can be taken, and tells whether that can be. Where a branch
    /// has unknowns of its own, only some of their values are ruled out, which errs towards yes.
    pub fn exclude(&mut self, store: &mut Store, branches: &[Branch]) -> Result<bool, TooHard> {
        let earlier = self.terms.unknowns(store.values().chain(store.constraints.iter().copied()));
        let mut can_move = FALSE;
        for branch in branches {
            let condition = self.terms.all(branch.store.constraints[store.constraints.len()..].iter().copied());
            let own: Vec<Term> =
                self.terms.unknowns([condition]).into_iter().filter(|unknown| !earlier.contains(unknown)).collect();
            let Some(solution) = self.solve(&branch.store.constraints)? else { continue };
            let is_enabled = self.for_some_values(condition, &own, solution);
            can_move = self.terms.or(can_move, is_enabled);
        }
        let cannot_move = self.terms.not(can_move);
        self.constrain(store, cannot_move)
    }

    /// That `condition` holds for one of a few likely values of `unknowns`: those of `solution`, the ends of their
    /// ranges, and whatever the condition compares one of them with.
    fn for_some_values(&mut self, condition: Term, unknowns: &[Term], mut solution: Assignment) -> Term {
        let terms = &mut self.terms;
        let found: Vec<(Term, i64)> =
            unknowns.iter().map(|&unknown| (unknown, solution.value(terms, unknown))).collect();
        let usual: Map<Term, Term> =
            found.into_iter().map(|(unknown, value)| (unknown, terms.constant(value))).collect();
        let mut variations = Vec::new();
        for &unknown in unknowns {
            let bounds = terms.bounds(unknown);
            variations.extend([bounds.low, bounds.high].map(|end| (unknown, terms.constant(end))));
        }
        for term in terms.within_terms([condition], |_| false) {
            let Node::Binary(Binary::Equal | Binary::Less, left, right) = terms.node(term) else { continue };
            for (unknown, other) in [(left, right), (right, left)] {
                let is_free_of_them = terms.unknowns([other]).iter().all(|inner| !unknowns.contains(inner));
                variations.extend(
                    (unknowns.contains(&unknown)
                        && is_free_of_them
                        && terms.bounds(unknown).includes(terms.bounds(other)))
                    .then_some((unknown, other)),
                );
            }
        }
        let instances: Vec<Term> = variations
            .into_iter()
            .map(Some)
            .chain([None])
            .map(|varied| terms.substitute(condition, &mut usual.clone().into_iter().chain(varied).collect()))
            .collect();
        terms.any(instances)
    }
}
