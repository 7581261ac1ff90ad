//! The walks that GraphWalker prints and that AltWalker runs. They name vertices and edges, not inputs and outputs.

use index_vec::IndexSlice;
use serde::Deserialize;
use serde_json::Value;

use crate::base::{Map, OrderedSet, Set};
use crate::formats::provenance::Provenance;
use crate::formats::provenance::drawn_step::{DrawnStep, Element};
use crate::formats::trace::arguments;
use crate::formats::trace::record::Record;
use crate::formats::trace::values::plain_text;
use crate::model::lang::program::{ActionId, Direction};
use crate::model::{EdgeId, LocationId, Model};

/// The members in which a step describes its element. None of them is an argument.
const ELEMENT_KEYS: [&str; 5] = ["name", "modelName", "id", "currentElementName", "currentElementID"];
/// The members in which a step describes the model. A vertex that is named there is no output.
const MODEL_KEYS: [&str; 4] = ["unvisitedElements", "properties", "actions", "data"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    current_element_name: Option<String>,
    model_name: Option<String>,
    name: Option<String>,
    #[serde(alias = "currentElementID")]
    id: Option<Value>,
}

impl Step {
    /// In AltWalker's form, `name` counts only beside `modelName`: other logs have a `name` too. It is empty for
    /// an unnamed element.
    fn element_name(&self) -> Option<&str> {
        let name = match (&self.current_element_name, &self.model_name) {
            (Some(name), _) => name,
            (None, Some(_)) => self.name.as_ref()?,
            (None, None) => return None,
        };
        Some(name.trim())
    }
}

pub struct WalkReader<'a> {
    model: &'a Model,
    route: Route<'a>,
    /// The test of the line before.
    test: Option<String>,
    /// Each input, with each output that an edge may give for it.
    answers: Set<(ActionId, ActionId)>,
    /// The element before, if it was an input.
    last_input: Option<ActionId>,
}

impl<'a> WalkReader<'a> {
    pub fn new(model: &'a Model, provenance: &'a Provenance) -> Self {
        let mut answers = Set::default();
        for edge in &model.edges {
            if let Some(input) = edge.input {
                answers.extend(edge.possible_outputs().into_iter().map(|output| (input, output)));
            }
        }
        WalkReader { model, route: Route::new(model, &provenance.drawn_steps), test: None, answers, last_input: None }
    }

    /// If `line` names an element of a walk, fills in the event of `record` and gives true. An unnamed element may give
    /// no event.
    pub fn complete(&mut self, record: &mut Record, line: &str) -> bool {
        let Ok(step) = serde_json::from_str::<Step>(line) else { return false };
        let Some(name) = step.element_name() else { return false };

        if record.reset || record.test.as_deref().is_some_and(|test| self.test.as_deref() != Some(test)) {
            self.test = record.test.as_deref().map(str::to_owned);
            self.end_walk();
        }

        let id = step.id.as_ref().map(plain_text);
        let (model, has_all_elements) = (step.model_name.as_deref(), step.current_element_name.is_some());
        let passed = self.route.pass(&LoggedElement { name, model, id: id.as_deref(), has_all_elements });
        let (role, pin) = passed.unwrap_or_else(|| (self.role_by_actions(name), None));

        record.edges = pin.map(|edge| Value::from([self.model.edges[edge].name.as_str()]).to_string().into());
        self.last_input = None;
        match role {
            Role::Output => record.output = Some(name.to_owned().into()),
            Role::Input => {
                record.input = Some(name.to_owned().into());
                self.last_input = self.model.program().action_named(Direction::Input, name);
            }
            Role::Silent | Role::Filler => {}
        }
        record.extras.retain(|extra| !ELEMENT_KEYS.contains(&&*extra.name));
        if arguments::parameter_names(self.model).next().is_none() {
            record.extras.retain(|extra| !MODEL_KEYS.contains(&&*extra.name));
        }
        true
    }

    /// Guesses an element's role from the model's actions, if there is no graph or it does not allow the element here.
    fn role_by_actions(&self, name: &str) -> Role {
        let action = |direction| self.model.program().action_named(direction, name);
        let (input, output) = (action(Direction::Input), action(Direction::Output));
        let is_answer = self.last_input.zip(output).is_some_and(|pair| self.answers.contains(&pair));
        match name {
            "" => Role::Filler,
            _ if is_answer || (input.is_none() && output.is_some()) => Role::Output,
            _ => Role::Input,
        }
    }

    pub fn end_walk(&mut self) {
        self.route.restart();
        self.last_input = None;
    }
}

/// What a line of the log says of an element.
struct LoggedElement<'a> {
    /// Empty for an unnamed one.
    name: &'a str,
    model: Option<&'a str>,
    id: Option<&'a str>,
    /// Whether the log is of a form that has a line for each unnamed element too.
    has_all_elements: bool,
}

/// What an element stands for in its step of the model.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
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
    /// How many elements of its step the walk has passed.
    passed: usize,
    /// Whether a step before it has given no event. No pinned step may follow such a one.
    follows_unrecorded: bool,
    /// Whether the log has identified this step by more than its names.
    is_identified: bool,
}

/// Follows a walk through the graph that a model came from, by its elements alone. Guards are left to the monitor.
///
/// Names repeat, and a log may print unnamed elements or leave them out, so the walk may be at several positions at once.
struct Route<'a> {
    model: &'a Model,
    drawn_steps: &'a IndexSlice<EdgeId, [DrawnStep]>,
    /// Each step, by the name of the first named element that it passes, which is empty if it passes none.
    by_first_name: Map<&'a str, Vec<EdgeId>>,
    /// Empty while the walk may be anywhere: at its beginning, and after an element that did not fit.
    places: OrderedSet<Position>,
}

impl<'a> Route<'a> {
    pub fn new(model: &'a Model, drawn_steps: &'a IndexSlice<EdgeId, [DrawnStep]>) -> Self {
        let mut by_first_name: Map<&str, Vec<EdgeId>> = Map::default();
        for (edge, drawn_step) in drawn_steps.iter_enumerated() {
            by_first_name.entry(drawn_step.named().next().map_or("", |first| &first.name)).or_default().push(edge);
        }
        Route { model, drawn_steps, by_first_name, places: OrderedSet::default() }
    }

    fn restart(&mut self) {
        self.places.clear();
    }

    /// Moves past an element. Gives its role, and the edge to pin if its name is ambiguous and the edge is certain.
    /// `None` if the graph has no such element here.
    fn pass(&mut self, logged: &LoggedElement) -> Option<(Role, Option<EdgeId>)> {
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
        &self.drawn_steps[edge].elements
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
                let was_skipped = position > self.places.len() && self.drawn_steps[place.edge].named().count() == 0;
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
