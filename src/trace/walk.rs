//! The walks that GraphWalker prints and that AltWalker runs. They name vertices and edges, not inputs and outputs.

use serde::Deserialize;
use serde_json::Value;

use super::record::Record;
use super::values::plain_text;
use crate::base::{Map, Set};
use crate::lang::analysis::Node;
use crate::lang::code::Stmt;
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

pub struct WalkReader<'a> {
    model: &'a Model,
    /// Each input, with each output that an edge may give for it.
    answers: Set<(ActionId, ActionId)>,
    /// By name, the elements that begin a step, each with the step's edge if a pin may name it.
    beginnings: Map<&'a str, Vec<(&'a Element, Option<&'a str>)>>,
    /// The element before, if it was an input.
    last_input: Option<ActionId>,
}

impl<'a> WalkReader<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut answers = Set::default();
        for edge in &model.edges {
            edge.code().for_each(|code| {
                code.walk(&mut |node| {
                    if let Node::Stmt(Stmt::Emit(output)) = node {
                        answers.extend(edge.input.map(|input| (input, *output)));
                    }
                })
            });
        }
        // No unrecorded step may come before a pinned one, and a step that passes no name is never recorded.
        let passages = || model.edges.iter().zip(&model.passages);
        let nameless = passages().filter(|(_, passage)| passage.is_empty());
        let entered_unseen: Set<LocationId> = nameless.map(|(edge, _)| edge.target).collect();
        let mut beginnings: Map<&str, Vec<_>> = Map::default();
        for (edge, first) in passages().filter_map(|(edge, passage)| Some((edge, passage.first()?))) {
            let pin = (!entered_unseen.contains(&edge.source)).then_some(edge.name.as_str());
            beginnings.entry(&first.name).or_default().push((first, pin));
        }
        WalkReader { model, answers, beginnings, last_input: None }
    }

    /// Makes an event of `record`, which is none so far, if its line names an element of a walk.
    pub fn complete(&mut self, record: &mut Record, line: &str) {
        let Ok(step) = serde_json::from_str::<Step>(line) else { return };
        let name = step.current_element_name.as_ref().or(step.model_name.as_ref().and(step.name.as_ref()));
        let Some(name) = name.map(|name| name.trim()).filter(|name| !name.is_empty()) else { return };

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
        let mut fitting = named.iter().filter(|(element, _)| {
            step.model_name.as_ref().is_none_or(|model| *model == element.model)
                && id.as_ref().is_none_or(|id| *id == element.id)
        });
        let (_, edge) = fitting.next().filter(|_| fitting.next().is_none())?;
        *edge
    }

    pub fn end_walk(&mut self) {
        self.last_input = None;
    }
}
