//! The walks that GraphWalker prints and that AltWalker runs. They name vertices and edges, not inputs and outputs.

use serde::Deserialize;
use serde_json::Value;

use super::record::Record;
use super::spelling::only;
use super::values::plain_text;
use crate::base::{Map, Set};
use crate::lang::program::{ActionId, Direction};
use crate::model::passage::Element;
use crate::model::{LocationId, Model};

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
    /// In AltWalker's form, `name` counts only beside `modelName`: other logs have a `name` too.
    fn element_name(&self) -> Option<&str> {
        let name = match (&self.current_element_name, &self.model_name) {
            (Some(name), _) => name,
            (None, Some(_)) => self.name.as_ref()?,
            (None, None) => return None,
        };
        Some(name.trim()).filter(|name| !name.is_empty())
    }
}

/// An element that begins a step.
struct Beginning<'a> {
    element: &'a Element,
    /// The step's edge, if a pin may name it.
    pin: Option<&'a str>,
}

pub struct WalkReader<'a> {
    model: &'a Model,
    /// Each input, with each output that an edge may give for it.
    answers: Set<(ActionId, ActionId)>,
    /// By the element's name.
    beginnings: Map<&'a str, Vec<Beginning<'a>>>,
    /// The element before, if it was an input.
    last_input: Option<ActionId>,
}

impl<'a> WalkReader<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut answers = Set::default();
        for edge in &model.edges {
            if let Some(input) = edge.input {
                answers.extend(edge.possible_outputs().into_iter().map(|output| (input, output)));
            }
        }
        WalkReader { model, answers, beginnings: beginnings(model), last_input: None }
    }

    /// Makes an event of `record`, which is none so far, if its line names an element of a walk.
    pub fn complete(&mut self, record: &mut Record, line: &str) {
        let Ok(step) = serde_json::from_str::<Step>(line) else { return };
        let Some(name) = step.element_name() else { return };

        let action = |direction| self.model.program().action_named(direction, name);
        let (input, output) = (action(Direction::Input), action(Direction::Output));
        let is_answer = self.last_input.zip(output).is_some_and(|pair| self.answers.contains(&pair));
        if is_answer || (input.is_none() && output.is_some()) {
            record.output = Some(name.to_owned().into());
            self.last_input = None;
        } else {
            record.input = Some(name.to_owned().into());
            record.edges = self.pin(name, &step).map(|edge| Value::from([edge]).to_string().into());
            self.last_input = input;
        }
    }

    /// The edge, where the step's model or id leaves only one of several with its name.
    fn pin(&self, name: &str, step: &Step) -> Option<&'a str> {
        let named = self.beginnings.get(name).filter(|named| named.len() > 1)?;
        let id = step.id.as_ref().map(plain_text);
        let fits = |Beginning { element, .. }: &&Beginning| {
            step.model_name.as_ref().is_none_or(|model| *model == element.model)
                && id.as_ref().is_none_or(|id| *id == element.id)
        };
        only(named.iter().filter(fits))?.pin
    }

    pub fn end_walk(&mut self) {
        self.last_input = None;
    }
}

fn beginnings(model: &Model) -> Map<&str, Vec<Beginning<'_>>> {
    // No unrecorded step may come before a pinned one, and a step that passes no name is never recorded.
    let passages = || model.edges.iter().zip(&model.passages);
    let nameless = passages().filter(|(_, passage)| passage.is_empty());
    let entered_unseen: Set<LocationId> = nameless.map(|(edge, _)| edge.target).collect();

    let mut beginnings: Map<&str, Vec<Beginning>> = Map::default();
    for (edge, passage) in passages() {
        let Some(element) = passage.first() else { continue };
        let pin = (!entered_unseen.contains(&edge.source)).then_some(edge.name.as_str());
        beginnings.entry(&element.name).or_default().push(Beginning { element, pin });
    }
    beginnings
}
