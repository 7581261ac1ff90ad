//! Runs a clause's goals: on one real step, or on all that the model's text allows.

use smallvec::SmallVec;

use super::clause::{Action, Clause, Goal, Reads, Term};
use super::facts::{Arguments, Domain, Fact, Facts, Predicate};
use super::tokens::Token;
use super::vocabulary::Vocabulary;
use crate::base::error::{Error, Result};
use crate::lang::code::Expr;
use crate::lang::evaluate::{Context, Evaluator};
use crate::lang::program::{Cell, CellId, Role};
use crate::lang::types::Type;
use crate::semantics::Semantics;

/// The states on both sides of a step.
#[derive(Clone, Copy)]
pub struct States<'a> {
    pub semantics: &'a Semantics,
    pub before: &'a [u64],
    pub after: &'a [u64],
}

#[derive(Clone, Copy)]
pub enum World<'a> {
    Step(States<'a>),
    /// Whatever the text does not rule out counts as true.
    Text {
        /// Where it is known, the positions of the edges that can be taken.
        possible_edges: Option<&'a [i64]>,
    },
}

pub struct Solver<'a> {
    pub vocabulary: &'a Vocabulary,
    pub cells: &'a [Cell],
    /// The values of parameters and other temporaries, by cell.
    pub values: &'a mut [i64],
    pub facts: &'a Facts,
    pub world: World<'a>,
    /// How many more values may be tried. Running out is an error.
    pub effort: u64,
}

/// Hears of each solution, with the parameters set, and tells whether to look for more.
pub type OnSolution<'s, 'a> = &'s mut dyn FnMut(&mut Solver<'a>) -> Result<bool>;

impl<'a> Solver<'a> {
    /// Finds the ways in which `token` meets the first `goals` goals of `clause`.
    pub fn solve(&mut self, clause: &Clause, goals: usize, token: &Token, found: OnSolution<'_, 'a>) -> Result<()> {
        let fits = clause.rule.from_cells.iter().zip(&token.arguments).all(|(&cell, &value)| self.bind(cell, value));
        if fits {
            self.meet(&clause.goals[..goals], found)?;
        }
        Ok(())
    }

    /// The token that the solution at hand leads to.
    pub fn target(&self, clause: &Clause) -> Token {
        Token { spot: clause.rule.to, arguments: clause.rule.to_cells.iter().map(|&cell| self.values[cell]).collect() }
    }

    fn bind(&mut self, cell: CellId, value: i64) -> bool {
        self.values[cell.index()] = value;
        let ty = &self.cells[cell].ty;
        // Only states are numbered past their enumeration's end, and only `state(S)` gives one.
        matches!(ty, Type::Enum(_)) || ty.contains(value)
    }

    fn meet(&mut self, goals: &[Goal], found: OnSolution<'_, 'a>) -> Result<bool> {
        let Some((goal, rest)) = goals.split_first() else { return found(self) };
        let is_open = matches!(self.world, World::Text { .. }) && goal.reads != Reads::default();
        let cells = self.cells;
        match &goal.action {
            Action::Match(predicate, terms) => self.meet_facts(*predicate, terms, rest, found),
            Action::Test(_) if is_open => self.meet(rest, found),
            Action::Test(condition) => match self.evaluate(condition)? {
                None | Some(0) => Ok(true),
                Some(_) => self.meet(rest, found),
            },
            Action::Compute(cell, value) if is_open && cells[*cell].ty.is_ordinal() => {
                if self.vocabulary.domain_of(&cells[*cell].ty) == Some(Domain::State) {
                    return Err(unforeseeable());
                }
                let bounds = value.bounds(cells).meet(cells[*cell].ty.bounds());
                self.try_each(*cell, bounds.count(), bounds.values(), rest, found)
            }
            Action::Compute(cell, value) if !is_open => {
                let value = self.evaluate(value)?;
                self.try_each(*cell, 1, value.into_iter(), rest, found)
            }
            Action::Compute(cell, _) | Action::Enumerate(cell) => {
                self.try_each(*cell, cells[*cell].ty.count(), cells[*cell].ty.values(), rest, found)
            }
        }
    }

    fn spend(&mut self, tries: u64) -> Result<()> {
        self.effort = self.effort.checked_sub(tries).ok_or_else(unforeseeable)?;
        Ok(())
    }

    fn try_each(
        &mut self,
        cell: CellId,
        count: u64,
        values: impl Iterator<Item = i64>,
        rest: &[Goal],
        found: OnSolution<'_, 'a>,
    ) -> Result<bool> {
        /// Past this many values of one parameter, listing those that never occur would drown those that do.
        const MOST_FORESEEN: u64 = 1 << 16;
        if count > MOST_FORESEEN
            && matches!(self.world, World::Text { .. })
            && matches!(self.cells[cell].ty, Type::Int(_) | Type::Set(_))
        {
            return Err(unforeseeable());
        }
        self.spend(count)?;
        for value in values {
            if self.bind(cell, value) && !self.meet(rest, found)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn meet_facts(
        &mut self,
        predicate: Predicate,
        terms: &[Term],
        rest: &[Goal],
        found: OnSolution<'_, 'a>,
    ) -> Result<bool> {
        let mut known: SmallVec<[Option<i64>; 3]> = SmallVec::new();
        for term in terms {
            known.push(if let Term::Known(value) = term { self.evaluate(value)? } else { None });
        }
        let prefix: SmallVec<[i64; 3]> = known.iter().map_while(|&value| value).collect();
        let computed: SmallVec<[Fact; 8]>;
        let candidates = match (self.world, predicate) {
            (World::Text { .. }, Predicate::State) => return Err(unforeseeable()),
            (World::Text { possible_edges: Some(edges) }, Predicate::Edge) => {
                computed = edges.iter().map(|&edge| Fact::new(predicate, &[edge])).collect();
                &computed
            }
            (World::Step(states), _) if predicate.reads_state() => {
                computed = state_facts(self.vocabulary, states.semantics, states.after, predicate, &prefix);
                &computed
            }
            _ => self.facts.matching(predicate, &prefix),
        };
        self.spend(candidates.len() as u64)?;
        for fact in candidates {
            if self.unify(terms, &known, fact.arguments) && !self.meet(rest, found)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn unify(&mut self, terms: &[Term], known: &[Option<i64>], arguments: Arguments) -> bool {
        terms.iter().zip(known).zip(arguments).all(|((term, &known), argument)| match term {
            Term::Bind(cell) => self.bind(*cell, argument),
            Term::Known(_) => known == Some(argument),
        })
    }

    /// `None` if the expression reads an argument that the step does not have.
    pub fn evaluate(&mut self, expr: &Expr) -> Result<Option<i64>> {
        let is_on_text = matches!(self.world, World::Text { .. });
        let mut evaluator = Evaluator::new(self.cells, View { solver: self, looks_back: false, lacks_argument: false });
        let value = evaluator.value(expr);
        // On the text, a condition that protects this one may have been taken as true without being so.
        if evaluator.context.lacks_argument || (is_on_text && value.is_err()) { Ok(None) } else { value.map(Some) }
    }
}

/// The tokens cannot be listed from the text alone. The census catches this error; users never see it.
fn unforeseeable() -> Error {
    Error::new("too many tokens to list")
}

/// The facts about `state` that may begin with `prefix`.
fn state_facts(
    vocabulary: &Vocabulary,
    semantics: &Semantics,
    state: &[u64],
    predicate: Predicate,
    prefix: &[i64],
) -> SmallVec<[Fact; 8]> {
    let model = &*semantics.model;
    let at = |location: crate::model::LocationId| Fact::new(predicate, &[i64::from(location.0)]);
    match (predicate, prefix.first()) {
        (Predicate::At, Some(&location)) => {
            let process = &model.processes[model.locations[location as usize].process];
            SmallVec::from_elem(at(semantics.location(state, process)), 1)
        }
        (Predicate::At, None) => semantics.locations(state).map(at).collect(),
        (Predicate::Has, wanted) => {
            let small =
                vocabulary.small_values.iter().filter(|(variable, _)| wanted.is_none_or(|wanted| wanted == variable));
            let value = |variable: i64| semantics.layout.get(state, vocabulary.variables.ids[variable as usize]);
            small.map(|(variable, numbers)| Fact::new(predicate, &[*variable, numbers[&value(*variable)]])).collect()
        }
        _ => SmallVec::from_elem(Fact::new(predicate, &[vocabulary.state_number(state)]), 1),
    }
}

struct View<'s, 'a> {
    solver: &'s mut Solver<'a>,
    looks_back: bool,
    lacks_argument: bool,
}

impl<'a> View<'_, 'a> {
    fn state(&self) -> (&'a Semantics, &'a [u64]) {
        match self.solver.world {
            World::Step(states) => (states.semantics, if self.looks_back { states.before } else { states.after }),
            World::Text { .. } => unreachable!("conditions that read the state are not evaluated on the text"),
        }
    }
}

impl Context for View<'_, '_> {
    fn read(&mut self, cell: CellId) -> i64 {
        let solver = &self.solver;
        match solver.cells[cell].role {
            Role::Fixed => solver.cells[cell].initial,
            Role::Temporary if cell.index() >= solver.vocabulary.model.cells().len() => solver.values[cell],
            Role::Temporary => solver.facts.action_argument(cell).unwrap_or_else(|| {
                self.lacks_argument = true;
                solver.cells[cell].initial
            }),
            Role::Variable | Role::Location => {
                let (semantics, state) = self.state();
                semantics.layout.get(state, cell)
            }
        }
    }

    fn write(&mut self, cell: CellId, value: i64, _since: usize) {
        self.solver.values[cell.index()] = value;
    }

    fn answer(&mut self, query: u32, arguments: &[i64]) -> i64 {
        let vocabulary = self.solver.vocabulary;
        match Predicate::from_query(query) {
            Predicate::Absent => {
                self.lacks_argument = true;
                0
            }
            Predicate::Value => self.read(vocabulary.variables.ids[arguments[0] as usize]),
            predicate if predicate.reads_state() => {
                let (semantics, state) = self.state();
                i64::from(
                    state_facts(vocabulary, semantics, state, predicate, arguments)
                        .contains(&Fact::new(predicate, arguments)),
                )
            }
            predicate => i64::from(!self.solver.facts.matching(predicate, arguments).is_empty()),
        }
    }

    fn look_back(&mut self, before: bool) -> bool {
        std::mem::replace(&mut self.looks_back, before)
    }
}
