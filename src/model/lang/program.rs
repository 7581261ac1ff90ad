//! What checked code refers to by number: cells, actions and tags.

use std::sync::Arc;

use index_vec::{IndexSlice, IndexVec};

use super::ast::Name;
use super::forks::Forks;
use super::print::Notation;
use super::types::{self, Enumeration, Interval, Type};
use crate::base::ids::index_type;
use crate::base::source::Span;
use crate::base::{OrderedMap, OrderedSet};

index_type!(
    /// One scalar. Each array element and struct field is a cell of its own.
    CellId
);
index_type!(ActionId);
index_type!(TagId);
index_type!(
    /// One `if` or guard, after inlining and unrolling.
    DecisionId
);

pub type Cells = IndexSlice<CellId, [Cell]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Variable,
    /// The number of the location that a process is in, or other state that is no variable of the user's.
    Location,
    /// An element of a constant array or struct, a channel or a clock: it has a number but takes no room.
    Fixed,
    /// An argument, a selected value or a function's local variable. It lives for one step.
    Temporary,
}

#[derive(Clone, Debug)]
pub struct Cell {
    pub name: String,
    pub ty: Type,
    pub role: Role,
    pub initial: i64,
    /// If it lies in a list or an optional value, the cell with the innermost one's length, and the number of its slot.
    pub slot: Option<(CellId, i64)>,
    pub span: Span,
}

impl Cell {
    /// The cell for a function's result has the function's name with this suffix.
    pub const RESULT_MARK: &str = "()";
    /// A cell whose only value is 1, so that storing a false condition in it is a model error, has a name of this mark
    /// and the error's message.
    pub const ASSERTION_MARK: &str = "!";

    /// A cell that takes no room. It gives the name and the type of the whole value in the cells after it.
    pub fn heading(name: &str, ty: &Type, span: &Span) -> Cell {
        Cell { name: name.to_owned(), ty: ty.clone(), role: Role::Fixed, initial: 0, slot: None, span: span.clone() }
    }

    pub fn is_result(&self) -> bool {
        self.role == Role::Temporary && self.name.ends_with(Cell::RESULT_MARK)
    }

    pub fn is_assertion(&self) -> bool {
        self.role == Role::Temporary
            && self.name.starts_with(Cell::ASSERTION_MARK)
            && self.ty == Type::Int(Interval::point(1))
    }

    pub fn is_in_state(&self) -> bool {
        matches!(self.role, Role::Variable | Role::Location)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum Direction {
    Input,
    Output,
}

impl Direction {
    /// The mark that follows an action's name in reports.
    pub fn mark(self) -> &'static str {
        match self {
            Direction::Input => "?",
            Direction::Output => "!",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Direction::Input => "input",
            Direction::Output => "output",
        }
    }
}

/// An input or an output of the system.
#[derive(Clone, Debug)]
pub struct Action {
    pub name: String,
    pub direction: Direction,
    /// For each parameter as it is declared, the cell with its name and type.
    pub declared: Vec<CellId>,
    /// Temporary cells, which hold the scalars of the arguments while a step runs.
    pub parameters: Vec<CellId>,
    pub span: Span,
}

/// A parameter, a selected value or a variable, and where its scalars lie in a list of cells.
pub struct Whole<'a> {
    pub id: CellId,
    pub name: &'a str,
    pub ty: &'a Type,
    pub at: std::ops::Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub cells: IndexVec<CellId, Cell>,
    pub actions: IndexVec<ActionId, Action>,
    /// The inputs and outputs that only the machines of refinements have.
    pub concrete_actions: Vec<ActionId>,
    /// Each tag, and where it first stands.
    pub tags: OrderedMap<String, Span>,
    pub enumerations: Vec<Arc<Enumeration>>,
    /// The integers of each type that lists some.
    pub number_lists: Vec<Arc<[i64]>>,
    /// The number of clocks. A clock is a fixed cell whose value is its number, from 1.
    pub clocks: u32,
    pub forks: Forks,
    pub notation: Notation,
    decisions: usize,
    /// The names of `actions`, in the same order.
    action_names: OrderedSet<(Direction, String)>,
}

impl Program {
    pub fn action_named(&self, direction: Direction, name: &str) -> Option<ActionId> {
        self.action_names.get_index_of(&(direction, name.to_owned())).map(ActionId::from)
    }

    pub fn action_names(&self, direction: Direction) -> impl Iterator<Item = &str> {
        self.actions.iter().filter(move |action| action.direction == direction).map(|action| action.name.as_str())
    }

    /// Adds the action, unless there is one of that name and direction.
    pub fn add_action(&mut self, action: Action) -> ActionId {
        let (index, is_new) = self.action_names.insert_full((action.direction, action.name.clone()));
        if is_new {
            self.actions.push(action);
        }
        index.into()
    }

    /// Adds the tag, unless there is one of that name.
    pub fn add_tag(&mut self, name: &Name) -> TagId {
        let entry = self.tags.entry(name.text.clone());
        let id = entry.index().into();
        entry.or_insert_with(|| name.span.clone());
        id
    }

    pub fn add_tags(&mut self, names: &[Name]) -> Vec<TagId> {
        names.iter().map(|name| self.add_tag(name)).collect()
    }

    /// Makes the literals known to code, and gives the one copy that stands for all enumerations equal to this one.
    pub fn add_enumeration(&mut self, enumeration: Arc<Enumeration>) -> Arc<Enumeration> {
        if let Some(earlier) = self.enumerations.iter().find(|&earlier| *earlier == enumeration) {
            return earlier.clone();
        }
        self.enumerations.push(enumeration.clone());
        enumeration
    }

    pub fn add_decision(&mut self) -> DecisionId {
        self.decisions += 1;
        (self.decisions - 1).into()
    }

    /// How many different arguments `action` can have.
    pub fn valuations(&self, action: ActionId) -> u64 {
        types::valuation_count(&self.types_of(&self.actions[action].parameters))
    }

    /// `cell` itself or, if it is a heading, the cells of its value.
    pub fn scalars_of(&self, cell: CellId) -> impl Iterator<Item = CellId> + use<> {
        let ty = &self.cells[cell].ty;
        (0..ty.size()).map({
            let first = cell.index() + usize::from(ty.is_aggregate());
            move |offset| CellId::from(first + offset)
        })
    }

    /// Groups `scalars`, such as an action's parameters, into the values that were declared. If some of a value's are
    /// missing, each of the others stands alone.
    pub fn wholes<'a>(&'a self, scalars: &'a [CellId]) -> impl Iterator<Item = Whole<'a>> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let first = *scalars.get(next)?;
            let heads_all = |&cell: &CellId| {
                let ty = &self.cells[cell].ty;
                ty.is_aggregate() && scalars.get(next + ty.size() - 1) == Some(&(cell.index() + ty.size()).into())
            };
            let heading = first.index().checked_sub(1).map(CellId::from).filter(heads_all);
            let id = heading.unwrap_or(first);
            let (start, Cell { name, ty, .. }) = (next, &self.cells[id]);
            next += ty.size();
            Some(Whole { id, name, ty, at: start..next })
        })
    }

    /// The name and the text of each whole value among `scalars`, which have these `values`.
    pub fn format_wholes(&self, scalars: &[CellId], values: &[i64]) -> Vec<(&str, String)> {
        let named = |whole: Whole| (self.cells[whole.id].name.as_str(), whole.ty.format_whole(&values[whole.at]));
        self.wholes(scalars).map(named).collect()
    }

    /// The `slot` of `cell`, and those around it.
    pub fn slots_around(&self, cell: CellId) -> impl Iterator<Item = (CellId, i64)> {
        std::iter::successors(self.cells[cell].slot, |&(length, _)| self.cells[length].slot)
    }

    pub fn is_padding(&self, cell: CellId, value: impl Fn(CellId) -> i64) -> bool {
        self.slots_around(cell).any(|(length, number)| value(length) <= number)
    }

    /// Those of the `scalars` that are no padding, each with its value. They must be whole values.
    pub fn used<'a>(&'a self, scalars: &'a [CellId], values: &'a [i64]) -> impl Iterator<Item = (&'a Cell, i64)> {
        let is_used = |&(at, &cell): &(usize, &CellId)| {
            !self.is_padding(cell, |length| values[at - (cell.index() - length.index())])
        };
        scalars.iter().enumerate().filter(is_used).map(|(at, &cell)| (&self.cells[cell], values[at]))
    }

    /// Whether `values` has only the default in its padding.
    pub fn is_canonical(&self, scalars: &[CellId], values: &[i64]) -> bool {
        self.wholes(scalars).all(|whole| !whole.ty.is_padded() || whole.ty.is_canonical(&values[whole.at]))
    }

    pub fn types_of(&self, cells: &[CellId]) -> Vec<&Type> {
        cells.iter().map(|&cell| &self.cells[cell].ty).collect()
    }
}
