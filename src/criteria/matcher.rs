//! Finds the matches of a rule by backtracking through its plan: on one concrete step, or statically on all possible
//! ones.

use smallvec::SmallVec;

use super::facts::{Arguments, Domain, Fact, Facts, Predicate};
use super::rule::{Disjunct, Operand, Operation, Subgoal};
use super::tokens::Token;
use super::vocabulary::Vocabulary;
use crate::base::error::{Error, Result};
use crate::model::lang::code::Expr;
use crate::model::lang::evaluate::{Context, Evaluator};
use crate::model::lang::program::{CellId, Cells, Role};
use crate::model::lang::types::Type;
use crate::semantics::Semantics;

/// A parameter with more values is not listed statically, as those that never occur would drown those that do.
const MAX_LISTED_VALUES: u64 = 1 << 16;

/// The states on both sides of a step.
#[derive(Clone, Copy)]
pub struct States<'a> {
    pub semantics: &'a Semantics,
    pub before: &'a [u64],
    pub after: &'a [u64],
}

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    Concrete(States<'a>),
    /// Any step that the model's text allows. A condition that needs a run to decide counts as true.
    Static {
        /// Where it is known, the positions of the edges that can be taken.
        possible_edges: Option<&'a [i64]>,
    },
}

impl Mode<'_> {
    fn is_static(self) -> bool {
        matches!(self, Mode::Static { .. })
    }
}

pub struct Matcher<'a> {
    pub vocabulary: &'a Vocabulary,
    pub cells: &'a Cells,
    /// The values of parameters and other temporaries, by cell.
    pub values: &'a mut [i64],
    pub facts: &'a Facts,
    pub mode: Mode<'a>,
    /// How many more values may be tried. Running out is an error.
    pub effort: u64,
}

/// Is called for each match, with the parameters bound, and tells whether to look for more.
pub type OnMatch<'s, 'a> = &'s mut dyn FnMut(&mut Matcher<'a>) -> Result<bool>;

impl<'a> Matcher<'a> {
    /// Calls `found` for each binding of the parameters with which `disjunct` fires for `token`.
    pub fn for_each_match(&mut self, disjunct: &Disjunct, token: &Token, found: OnMatch<'_, 'a>) -> Result<()> {
        if (!self.facts.is_silence || disjunct.names_silence()) && self.bind_token(disjunct, token) {
            self.satisfy(&disjunct.subgoals, found)?;
        }
        Ok(())
    }

    /// Tells `made` of each token that `disjunct` makes from `token`.
    #[inline]
    pub fn fire(&mut self, disjunct: &Disjunct, token: &Token, mut made: impl FnMut(Token)) -> Result<()> {
        self.for_each_match(disjunct, token, &mut |matcher| {
            made(matcher.target(disjunct));
            Ok(true)
        })
    }

    /// Whether the step's facts leave it possible for `disjunct` to fire for `token`, in some state.
    pub fn may_fire(&mut self, disjunct: &Disjunct, token: &Token) -> Result<bool> {
        let stop_at_the_first = &mut |_: &mut Matcher| Ok(false);
        Ok(self.bind_token(disjunct, token)
            && !self.satisfy(&disjunct.subgoals[..disjunct.stateless_subgoals], stop_at_the_first)?)
    }

    fn bind_token(&mut self, disjunct: &Disjunct, token: &Token) -> bool {
        disjunct.rule.from_cells.iter().zip(&token.arguments).all(|(&cell, &value)| self.bind(cell, value))
    }

    /// The token that the current match makes.
    pub fn target(&self, disjunct: &Disjunct) -> Token {
        Token {
            location: disjunct.rule.to,
            arguments: disjunct.rule.to_cells.iter().map(|&cell| self.values[cell.index()]).collect(),
        }
    }

    /// Binds the parameter, and tells whether the value is within its type.
    fn bind(&mut self, cell: CellId, value: i64) -> bool {
        self.values[cell.index()] = value;
        let ty = &self.cells[cell].ty;
        // Only states are numbered past their enumeration's end, and only `state(S)` gives one.
        matches!(ty, Type::Enum(_)) || ty.contains(value)
    }

    /// Finds the ways to meet all of `subgoals`. Like the functions below, it tells whether to look for more.
    fn satisfy(&mut self, subgoals: &[Subgoal], found: OnMatch<'_, 'a>) -> Result<bool> {
        let Some((subgoal, rest)) = subgoals.split_first() else { return found(self) };
        let needs_a_run = self.mode.is_static() && !subgoal.reads.is_nothing();
        let cells = self.cells;
        match &subgoal.operation {
            Operation::Match(predicate, operands) => self.join(*predicate, operands, rest, found),
            Operation::Test(_) if needs_a_run => self.satisfy(rest, found),
            Operation::Test(condition) => match self.evaluate(condition)? {
                None | Some(0) => Ok(true),
                Some(_) => self.satisfy(rest, found),
            },
            Operation::Compute(cell, value) if !needs_a_run => {
                let value = self.evaluate(value)?;
                self.try_each(*cell, 1, value.into_iter(), rest, found)
            }
            // Without a run, the value may be anything that its bounds allow.
            Operation::Compute(cell, value) if cells[*cell].ty.is_ordinal() => {
                if self.vocabulary.domain_of(&cells[*cell].ty) == Some(Domain::State) {
                    return Err(unlistable());
                }
                let bounds = value.bounds(cells).meet(cells[*cell].ty.bounds());
                self.try_each(*cell, bounds.count(), bounds.values(), rest, found)
            }
            Operation::Compute(cell, _) | Operation::Enumerate(cell) => {
                self.try_each(*cell, cells[*cell].ty.count(), cells[*cell].ty.values(), rest, found)
            }
        }
    }

    fn spend(&mut self, tries: u64) -> Result<()> {
        self.effort = self.effort.checked_sub(tries).ok_or_else(unlistable)?;
        Ok(())
    }

    fn try_each(
        &mut self,
        cell: CellId,
        count: u64,
        values: impl Iterator<Item = i64>,
        rest: &[Subgoal],
        found: OnMatch<'_, 'a>,
    ) -> Result<bool> {
        if count > MAX_LISTED_VALUES
            && self.mode.is_static()
            && matches!(self.cells[cell].ty, Type::Int(_) | Type::Set(_))
        {
            return Err(unlistable());
        }
        self.spend(count)?;
        for value in values {
            if self.bind(cell, value) && !self.satisfy(rest, found)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn join(
        &mut self,
        predicate: Predicate,
        operands: &[Operand],
        rest: &[Subgoal],
        found: OnMatch<'_, 'a>,
    ) -> Result<bool> {
        let mut known: SmallVec<[Option<i64>; 3]> = SmallVec::new();
        for operand in operands {
            known.push(if let Operand::Known(value) = operand { self.evaluate(value)? } else { None });
        }
        let prefix: SmallVec<[i64; 3]> = known.iter().map_while(|&value| value).collect();

        let computed: SmallVec<[Fact; 8]>;
        let candidates = match (self.mode, predicate) {
            (Mode::Static { .. }, Predicate::State) => return Err(unlistable()),
            (Mode::Static { possible_edges: Some(edges) }, Predicate::Edge) => {
                computed = edges.iter().map(|&edge| Fact::new(predicate, &[edge])).collect();
                &computed
            }
            (Mode::Concrete(states), _) if predicate.reads_state() => {
                computed = self.vocabulary.state_facts(states.semantics, states.after, predicate, &prefix);
                &computed
            }
            _ => self.facts.matching(predicate, &prefix),
        };

        self.spend(candidates.len() as u64)?;
        for fact in candidates {
            if self.unify(operands, &known, fact.arguments) && !self.satisfy(rest, found)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn unify(&mut self, operands: &[Operand], known: &[Option<i64>], arguments: Arguments) -> bool {
        operands.iter().zip(known).zip(arguments).all(|((operand, &known), argument)| match operand {
            Operand::Bind(cell) => self.bind(*cell, argument),
            Operand::Known(_) => known == Some(argument),
        })
    }

    /// `None` if the expression reads an argument that the step does not have.
    pub fn evaluate(&mut self, expr: &Expr) -> Result<Option<i64>> {
        let is_static = self.mode.is_static();
        let mut evaluator =
            Evaluator::new(self.cells, View { matcher: self, looks_back: false, lacks_argument: false });
        let value = evaluator.value(expr);
        // Statically, a condition that protects this one from a fault may have been assumed true without being so.
        if evaluator.context.lacks_argument || (is_static && value.is_err()) { Ok(None) } else { value.map(Some) }
    }
}

/// Ends a static match whose results cannot be listed. The callers catch it, so users never see it.
pub fn unlistable() -> Error {
    Error::limit("too many tokens to list")
}

/// Presents the step to the evaluator of expressions.
struct View<'s, 'a> {
    matcher: &'s mut Matcher<'a>,
    looks_back: bool,
    lacks_argument: bool,
}

impl<'a> View<'_, 'a> {
    fn state(&self) -> (&'a Semantics, &'a [u64]) {
        match self.matcher.mode {
            Mode::Concrete(states) => (states.semantics, if self.looks_back { states.before } else { states.after }),
            Mode::Static { .. } => unreachable!("conditions that read the state are not evaluated on the text"),
        }
    }
}

impl Context for View<'_, '_> {
    fn read(&mut self, cell: CellId) -> i64 {
        let matcher = &self.matcher;
        match matcher.cells[cell].role {
            Role::Fixed => matcher.cells[cell].initial,
            Role::Temporary if cell.index() >= matcher.vocabulary.model.cells().len() => matcher.values[cell.index()],
            Role::Temporary => matcher.facts.action_argument(cell).unwrap_or_else(|| {
                self.lacks_argument = true;
                matcher.cells[cell].initial
            }),
            Role::Variable | Role::Location => {
                let (semantics, state) = self.state();
                semantics.layout.get(state, cell)
            }
        }
    }

    fn write(&mut self, cell: CellId, value: i64, _since: usize) {
        self.matcher.values[cell.index()] = value;
    }

    fn answer(&mut self, query: u32, arguments: &[i64]) -> i64 {
        let vocabulary = self.matcher.vocabulary;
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
            predicate => i64::from(!self.matcher.facts.matching(predicate, arguments).is_empty()),
        }
    }

    fn look_back(&mut self, before: bool) -> bool {
        std::mem::replace(&mut self.looks_back, before)
    }
}
