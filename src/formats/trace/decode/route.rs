//! Follows a walk through the GraphWalker graph that a model came from, by its elements alone. Guards are left to the
//! monitor.
//!
//! Names repeat, and a log may print unnamed elements or leave them out, so the walk may be at several positions at
//! once.

use index_vec::IndexSlice;

use crate::base::{Map, OrderedSet};
use crate::formats::provenance::passage::{Element, Passage};
use crate::model::{EdgeId, LocationId, Model};

/// What a line of the log says of an element.
pub struct LoggedElement<'a> {
    /// Empty for an unnamed one.
    pub name: &'a str,
    pub model: Option<&'a str>,
    pub id: Option<&'a str>,
    /// Whether the log is of a form that has a line for each unnamed element too.
    pub has_all_elements: bool,
}

/// What an element stands for in its step of the model.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The second named element.
    Output,
    /// The first named element.
    Input,
    /// The last element of a step that has no named one.
    Silent,
    /// Any other unnamed element.
    Filler,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    edge: EdgeId,
    /// How many elements of its passage the walk has passed.
    passed: usize,
    /// Whether a step before it has given no event. No pinned step may follow such a one.
    follows_unrecorded: bool,
    /// Whether the log has identified this step by more than its names.
    is_identified: bool,
}

pub struct Route<'a> {
    model: &'a Model,
    passages: &'a IndexSlice<EdgeId, [Passage]>,
    /// Each step, by the name of the first named element that it passes, which is empty if it passes none.
    by_first_name: Map<&'a str, Vec<EdgeId>>,
    /// Empty while the walk may be anywhere: at its beginning, and after an element that did not fit.
    places: OrderedSet<Position>,
}

impl<'a> Route<'a> {
    pub fn new(model: &'a Model, passages: &'a IndexSlice<EdgeId, [Passage]>) -> Self {
        let mut by_first_name: Map<&str, Vec<EdgeId>> = Map::default();
        for (edge, passage) in passages.iter_enumerated() {
            by_first_name.entry(passage.named().next().map_or("", |first| &first.name)).or_default().push(edge);
        }
        Route { model, passages, by_first_name, places: OrderedSet::default() }
    }

    pub fn restart(&mut self) {
        self.places.clear();
    }

    /// Moves past an element. Gives its role, and the edge to pin if its name is ambiguous and the edge is certain.
    /// `None` if the graph has no such element here.
    pub fn pass(&mut self, logged: &LoggedElement) -> Option<(Role, Option<EdgeId>)> {
        let mut next = self.after(logged, !logged.has_all_elements);
        if next.is_empty() && logged.has_all_elements {
            next = self.after(logged, true);
        }
        if next.is_empty() {
            next = self.anywhere(logged.name);
        }

        let fits = |place: &Position| {
            let element = self.last_passed(place);
            logged.model.is_none_or(|model| model == element.model) && logged.id.is_none_or(|id| id == element.id)
        };
        if next.iter().any(fits) {
            next.retain(fits);
        }
        // Where a name may be an answer or the next step, it is taken for the answer.
        let role = next.iter().map(|place| self.role(place)).min();
        next.retain(|place| logged.name.is_empty() || Some(self.role(place)) == role);

        let is_identified = logged.name.is_empty() || logged.model.is_some() || logged.id.is_some();
        let pin = match next[..] {
            [only] if !only.follows_unrecorded && (is_identified || only.is_identified) => Some(only.edge),
            _ => None,
        };
        let is_repeated = self.by_first_name.get(logged.name).is_some_and(|steps| steps.len() > 1);
        let pin = pin.filter(|_| role == Some(Role::Silent) || (role == Some(Role::Input) && is_repeated));
        let moved = next.into_iter().map(|place| {
            let follows_unrecorded = match self.role(&place) {
                Role::Output | Role::Input => false,
                Role::Silent => pin.is_none(),
                Role::Filler => place.follows_unrecorded,
            };
            Position { follows_unrecorded, is_identified: place.is_identified || is_identified, ..place }
        });
        self.places = moved.collect();
        Some((role?, pin))
    }

    fn elements(&self, edge: EdgeId) -> &'a [Element] {
        &self.passages[edge].elements
    }

    fn last_passed(&self, place: &Position) -> &'a Element {
        &self.elements(place.edge)[place.passed - 1]
    }

    fn role(&self, place: &Position) -> Role {
        let elements = self.elements(place.edge);
        let names = elements[..place.passed].iter().filter(|element| !element.name.is_empty()).count();
        match (self.last_passed(place).name.is_empty(), names) {
            (false, 1) => Role::Input,
            (false, _) => Role::Output,
            (true, 0) if place.passed == elements.len() => Role::Silent,
            (true, _) => Role::Filler,
        }
    }

    /// The places just after the mentioned element. If `skips`, unnamed ones may come before it.
    fn after(&self, logged: &LoggedElement, skips: bool) -> Vec<Position> {
        let mut reached = self.places.clone();
        let (mut found, mut position) = (Vec::new(), 0);
        while let Some(&place) = reached.get_index(position) {
            position += 1;
            let Some(element) = self.elements(place.edge).get(place.passed) else {
                // A step that ends among the known places has been dealt with. One that ends here was skipped.
                let was_skipped = position > self.places.len() && self.passages[place.edge].named().count() == 0;
                reached.extend(
                    self.beginnings(self.model.edges[place.edge].target, place.follows_unrecorded || was_skipped),
                );
                continue;
            };
            let beyond = Position { passed: place.passed + 1, ..place };
            if element.name == logged.name {
                found.push(beyond);
            }
            if skips && element.name.is_empty() {
                reached.insert(beyond);
            }
        }
        found
    }

    fn beginnings(&self, location: LocationId, follows_unrecorded: bool) -> impl Iterator<Item = Position> {
        let leaving = self.model.locations[location].leaving.iter();
        leaving.map(move |&edge| Position { edge, passed: 0, follows_unrecorded, is_identified: false })
    }

    /// The places just after an element of this name that begins a step. Unnamed ones before it have gone unrecorded.
    fn anywhere(&self, name: &str) -> Vec<Position> {
        let Some(steps) = self.by_first_name.get(name).filter(|_| !name.is_empty()) else { return Vec::new() };
        let silent = self.by_first_name.get("").into_iter().flatten();
        let entered_unseen: OrderedSet<LocationId> = silent.map(|&edge| self.model.edges[edge].target).collect();
        let place = |&edge: &EdgeId| Position {
            edge,
            passed: 1 + self.elements(edge).iter().take_while(|element| element.name.is_empty()).count(),
            follows_unrecorded: entered_unseen.contains(&self.model.edges[edge].source),
            is_identified: false,
        };
        steps.iter().map(place).collect()
    }
}
