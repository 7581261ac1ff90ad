//! The walks that GraphWalker prints and that AltWalker runs. They name vertices and edges, not inputs and outputs.

use serde::Deserialize;
use serde_json::Value;

use super::route::{LoggedElement, Role, Route};
use crate::base::Set;
use crate::formats::provenance::Provenance;
use crate::formats::trace::arguments;
use crate::formats::trace::record::Record;
use crate::formats::trace::values::plain_text;
use crate::model::Model;
use crate::model::lang::program::{ActionId, Direction};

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
        WalkReader { model, route: Route::new(model, &provenance.passages), test: None, answers, last_input: None }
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
