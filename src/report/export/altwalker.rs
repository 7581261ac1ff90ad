//! AltWalker's steps files. Each step names a class of the test code, and a method of that class.

use serde_json::{Map, Value, json};

use super::script::{self, Script};
use crate::base::error::Result;
use crate::formats::Loaded;
use crate::formats::provenance::drawn_step::ExternalValues;
use crate::formats::trace::write::{self, Event};
use crate::generate::test::Test;

/// Fails if the system has a choice in the test, as AltWalker would fail a right system for making another.
pub fn steps_file(loaded: &Loaded, test: &Test, script: &Script) -> Result<String> {
    if script.lines.iter().any(|line| !line.others.is_empty())
        || script.ending.iter().any(|transitions| transitions.len() > 1)
    {
        let message = format!("cannot export {}: the system has a choice in it, and a steps file has none", test.name);
        return Err(script::refusal(message).help("`--template pytest` and `--template rust` allow for choices"));
    }
    if script.ending.iter().flatten().any(|transition| transition.next.is_none()) {
        let message = format!("cannot export {}: more outputs follow it than a steps file is given", test.name);
        return Err(script::refusal(message));
    }
    let mut steps = steps(loaded, test);
    if loaded.provenance.drawn_steps.is_empty() {
        add_ending(&mut steps, &class_name(&loaded.model.name), script);
    }
    let lines: Vec<String> = steps.iter().map(|step| format!("  {step}")).collect();
    Ok(format!("[\n{}\n]\n", lines.join(",\n")))
}

/// Adds the outputs that must follow the test's last step, and marks each step after which the system must be silent.
/// Outputs that go on for ever are added until they repeat.
fn add_ending(steps: &mut Vec<Value>, class: &str, script: &Script) {
    let is_named = |step: &Value| step["name"] != "";
    let endless = script.ending.iter().flatten().map(|transition| &transition.label);
    let messages = script.lines.iter().map(|line| &line.event).filter(|event| !event.quiet).chain(endless);
    let planned = steps.iter().filter(|step| is_named(step)).count();
    steps.extend(messages.skip(planned).map(|output| event_step(class, &output.clone().in_test(&script.name))));

    let mut named = steps.iter_mut().filter(|step| is_named(step));
    let mut last = None;
    for line in &script.lines {
        if !line.event.quiet {
            last = named.next();
        } else if let Some(step) = &mut last {
            step["then_quiet"] = true.into();
        }
    }
}

/// Whether `text` is what `steps_file` writes for some test called `test`. AltWalker's own files name no test.
pub fn is_steps_file_of(test: &str, text: &str) -> bool {
    let is_ours = |step: &Value| step["test"] == test && step["modelName"].is_string();
    serde_json::from_str::<Vec<Value>>(text).is_ok_and(|steps| !steps.is_empty() && steps.iter().all(is_ours))
}

/// The steps of `test`: the edges and vertices of a GraphWalker model, or else its events as methods of one class.
pub fn steps(Loaded { model, provenance }: &Loaded, test: &Test) -> Vec<Value> {
    let mut of_elements = Vec::new();
    for step in test.steps.iter().filter(|_| !provenance.drawn_steps.is_empty()) {
        // The values that the step needs of the variables which test code sets.
        let selected = write::step_events(model, step).swap_remove(0).select.pop();
        let mut data = selected.map(|selected| data(&selected, &provenance.drawn_steps[0].external_values));
        for element in step
            .choice
            .iter()
            .filter_map(|part| provenance.drawn_steps.get(part.edge.index()))
            .flat_map(|step| step.named())
        {
            let mut line =
                json!({ "modelName": element.model, "name": element.name, "id": element.id, "test": test.name });
            if let Some(data) = data.take() {
                line["data"] = data.into();
            }
            of_elements.push(line);
        }
    }
    if !of_elements.is_empty() {
        return of_elements;
    }
    let class = class_name(&model.name);
    write::test_events(model, &test.name, &test.steps).map(|event| event_step(&class, &event)).collect()
}

/// The `selected` values as test code sets them. JSON has no `undefined` and no `NaN`, so their flags stand for them.
fn data(selected: &Map<String, Value>, external_values: &ExternalValues) -> Map<String, Value> {
    let mut data = Map::new();
    for variable in &external_values.variables {
        let Some((last, flagged)) = variable.holders.split_last() else { continue };
        let holder = flagged.iter().find(|holder| selected.get(&holder.flag) == Some(&true.into())).unwrap_or(last);
        let is_read = flagged.iter().any(|holder| selected.contains_key(&holder.flag));
        let value = match holder.value.as_ref().and_then(|name| selected.get(name)) {
            Some(Value::String(literal)) => {
                Some(external_values.strings.get(literal).unwrap_or(literal).as_str().into())
            }
            Some(value) => Some(value.clone()),
            None if is_read => holder.sample.clone(),
            None => continue,
        };
        data.extend([value.map_or((holder.flag.clone(), true.into()), |value| (variable.name.clone(), value))]);
    }
    data
}

/// AltWalker passes over a step with an empty name, and `measure` finds the whole event in it.
fn event_step(class: &str, event: &Event) -> Value {
    let name = event.input.as_deref().or(event.output.as_deref()).unwrap_or_default();
    let mut step = Map::from_iter([("modelName".to_owned(), class.into()), ("name".to_owned(), name.into())]);
    step.extend(event.fields());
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
