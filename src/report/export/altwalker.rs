//! AltWalker's steps files. Each step names a class of the test code, and a method of that class.

use serde_json::{Map, Value, json};

use crate::campaign::generate::Test;
use crate::model::Model;
use crate::trace::write::{self, Event};

pub fn steps_file(model: &Model, test: &Test) -> String {
    let lines: Vec<String> = steps(model, test).iter().map(|step| format!("  {step}")).collect();
    format!("[\n{}\n]\n", lines.join(",\n"))
}

/// Whether `text` is what `steps_file` writes for some test called `test`. AltWalker's own files name no test.
pub fn is_steps_file_of(test: &str, text: &str) -> bool {
    let is_ours = |step: &Value| step["test"] == test && step["modelName"].is_string();
    serde_json::from_str::<Vec<Value>>(text).is_ok_and(|steps| !steps.is_empty() && steps.iter().all(is_ours))
}

/// A GraphWalker model gives its own elements. In any other, each input and output is a method of one class.
pub fn steps(model: &Model, test: &Test) -> Vec<Value> {
    let parts = test.steps.iter().flat_map(|step| &step.choice);
    let elements = parts.filter_map(|part| model.passages.get(part.edge.index())).flatten();
    let of_elements: Vec<Value> = elements
        .map(|element| json!({ "modelName": element.model, "name": element.name, "id": element.id, "test": test.name }))
        .collect();
    if !of_elements.is_empty() {
        return of_elements;
    }
    let class = class_name(&model.name);
    write::test_events(model, &test.name, &test.steps).map(|event| event_step(&class, &event)).collect()
}

/// AltWalker passes over a step with an empty name, and `measure` finds the whole event in it.
fn event_step(class: &str, event: &Event) -> Value {
    let name = event.input.as_deref().or(event.output.as_deref()).unwrap_or_default();
    let mut step = Map::from_iter([("modelName".to_owned(), class.into()), ("name".to_owned(), name.into())]);
    step.extend(super::fields(event));
    step.into()
}

/// `sliding-window` gives `SlidingWindow`.
fn class_name(model: &str) -> String {
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    super::identifier(&model.split(|next: char| !next.is_alphanumeric()).map(capitalised).collect::<String>())
}
