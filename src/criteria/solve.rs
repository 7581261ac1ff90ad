//! Runs a clause's goals: on one real step, or on all that the model's text allows.

use smallvec::SmallVec;

use super::clause::{Action, Clause, Goal, Term};
use super::facts::{Arguments, Domain, Fact, Facts, Predicate};
use super::tokens::Token;
use super::vocabulary::Vocabulary;
use crate::base::error::{Error, Result};
use crate::model::lang::code::Expr;
use crate::model::lang::evaluate::{Context, Evaluator};
use crate::model::lang::program::{CellId, Cells, Role};
use crate::model::lang::types::Type;
use crate::semantics::Semantics;

/// Past this many values of one parameter, listing those that never occur would drown those that do.
const MOST_FORESEEN: u64 = 1 << 16;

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

impl World<'_> {
    fn is_text(self) -> bool {
        matches!(self, World::Text { .. })
    }
}

pub struct Solver<'a> {
    pub vocabulary: &'a Vocabulary,
    pub cells: &'a Cells,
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
    /// Finds the ways in which `clause` fires for `token`.
    pub fn solve(&mut self, clause: &Clause, token: &Token, found: OnSolution<'_, 'a>) -> Result<()> {
        if self.bind_token(clause, token) {
            self.meet(&clause.goals, found)?;
        }
        Ok(())
    }

    /// Whether the step's facts leave it possible for `clause` to fire for `token`, in some state.
    pub fn may_fire(&mut self, clause: &Clause, token: &Token) -> Result<bool> {
        let stop_at_the_first = &mut |_: &mut Solver| Ok(false);
        Ok(self.bind_token(clause, token) && !self.meet(&clause.goals[..clause.stateless_goals], stop_at_the_first)?)
    }

    fn bind_token(&mut self, clause: &Clause, token: &Token) -> bool {
        clause.rule.from_cells.iter().zip(&token.arguments).all(|(&cell, &value)| self.bind(cell, value))
    }

    /// The token that the solution at hand leads to.
    pub fn target(&self, clause: &Clause) -> Token {
        Token {
            spot: clause.rule.to,
            arguments: clause.rule.to_cells.iter().map(|&cell| self.values[cell.index()]).collect(),
        }
    }

    /// Tells whether the value is one of the cell's type.
    fn bind(&mut self, cell: CellId, value: i64) -> bool {
        self.values[cell.index()] = value;
        let ty = &self.cells[cell].ty;
        // Only states are numbered past their enumeration's end, and only `state(S)` gives one.
        matches!(ty, Type::Enum(_)) || ty.contains(value)
    }

    /// Finds the ways to meet all of `goals`, and tells whether to look for more. So do the functions below.
    fn meet(&mut self, goals: &[Goal], found: OnSolution<'_, 'a>) -> Result<bool> {
        let Some((goal, rest)) = goals.split_first() else { return found(self) };
        let needs_a_run = self.world.is_text() && !goal.reads.is_nothing();
        match &goal.action {
            Action::Match(predicate, terms) => self.meet_facts(*predicate, terms, rest, found),
            Action::Test(_) if needs_a_run => self.meet(rest, found),
            Action::Test(condition) => match self.evaluate(condition)? {
                None | Some(0) => Ok(true),
                Some(_) => self.meet(rest, found),
            },
            Action::Compute(cell, value) if needs_a_run => self.try_all_results(*cell, value, rest, found),
            Action::Compute(cell, value) => {
                let value = self.evaluate(value)?;
                self.try_each(*cell, 1, value.into_iter(), rest, found)
            }
            Action::Enumerate(cell) => self.try_all(*cell, rest, found),
        }
    }

    fn try_all(&mut self, cell: CellId, rest: &[Goal], found: OnSolution<'_, 'a>) -> Result<bool> {
        let ty = &self.cells[cell].ty;
        self.try_each(cell, ty.count(), ty.values(), rest, found)
    }

    /// Tries for `cell` whatever `value` may come to in some run.
    fn try_all_results(
        &mut self,
        cell: CellId,
        value: &Expr,
        rest: &[Goal],
        found: OnSolution<'_, 'a>,
    ) -> Result<bool> {
        let ty = &self.cells[cell].ty;
        if !ty.is_ordinal() {
            return self.try_all(cell, rest, found);
        }
        if self.vocabulary.domain_of(ty) == Some(Domain::State) {
            return Err(unforeseeable());
        }
        let bounds = value.bounds(self.cells).meet(ty.bounds());
        self.try_each(cell, bounds.count(), bounds.values(), rest, found)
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
        if count > MOST_FORESEEN && self.world.is_text() && matches!(self.cells[cell].ty, Type::Int(_) | Type::Set(_)) {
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
                computed = self.vocabulary.state_facts(states.semantics, states.after, predicate, &prefix);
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
        let is_on_text = self.world.is_text();
        let mut evaluator = Evaluator::new(self.cells, View { solver: self, looks_back: false, lacks_argument: false });
        let value = evaluator.value(expr);
        // On the text, a condition that protects this one may have been taken as true without being so.
        if evaluator.context.lacks_argument || (is_on_text && value.is_err()) { Ok(None) } else { value.map(Some) }
    }
}

/// The tokens cannot be listed from the text alone. The census catches this error; users never see it.
pub fn unforeseeable() -> Error {
    Error::limit("too many tokens to list")
}

/// The step, for the evaluator of expressions.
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
            Role::Temporary if cell.index() >= solver.vocabulary.model.cells().len() => solver.values[cell.index()],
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
                let facts = vocabulary.state_facts(semantics, state, predicate, arguments);
                i64::from(facts.contains(&Fact::new(predicate, arguments)))
            }
            predicate => i64::from(!self.solver.facts.matching(predicate, arguments).is_empty()),
        }
    }

    fn look_back(&mut self, before: bool) -> bool {
        std::mem::replace(&mut self.looks_back, before)
    }
}
