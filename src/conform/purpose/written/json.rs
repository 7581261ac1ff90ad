//! Reads a test case in JSON.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map as Object, Number, Value};

use super::{Clauses, Reader, label};
use crate::base::OrderedMap;
use crate::base::error::{Error, Result};
use crate::base::json_file::{cause_of, place_of};
use crate::base::source::Span;
use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::case::{Argument, Standing, Template};
use crate::formats::trace::values;
use crate::model::lang::program::Direction;

#[derive(Deserialize)]
#[serde(expecting = "a test case: an object with `initial`, `verdicts` and `transitions`")]
struct JsonCase<'a> {
    #[serde(borrow)]
    initial: &'a RawValue,
    verdicts: OrderedMap<String, Verdict>,
    #[serde(default)]
    weak: Vec<&'a RawValue>,
    #[serde(default)]
    provisional: OrderedMap<String, Verdict>,
    transitions: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(expecting = "a transition: an event with `from` and `to`")]
struct JsonTransition<'a> {
    #[serde(borrow)]
    from: &'a RawValue,
    to: &'a RawValue,
    input: Option<String>,
    output: Option<String>,
    #[serde(default)]
    args: Object<String, Value>,
    #[serde(default)]
    bind: OrderedMap<String, String>,
    #[serde(default)]
    compute: OrderedMap<String, String>,
    #[serde(default)]
    quiet: bool,
    #[serde(alias = "time")]
    at: Option<Value>,
    #[serde(rename = "in")]
    window: Option<Value>,
    #[serde(default)]
    keep: bool,
    #[serde(rename = "if")]
    condition: Option<String>,
}

impl Reader<'_> {
    pub(super) fn read_json(&mut self) -> Result<()> {
        let file = self.file;
        let json: JsonCase =
            serde_json::from_str(&file.text).map_err(|cause| Error::at(&place_of(&cause, file), cause_of(&cause)))?;
        self.json_state(json.initial)?;
        for raw in json.transitions {
            self.json_transition(raw)?;
        }

        // Nothing can undo a `fail`, so it is never provisional.
        let so_far =
            |verdict| if verdict == Verdict::Fail { Standing::Final(verdict) } else { Standing::Provisional(verdict) };
        let provisional = json.provisional.into_iter().map(|(name, verdict)| (name, so_far(verdict)));
        for (name, standing) in
            json.verdicts.into_iter().map(|(name, verdict)| (name, Standing::Final(verdict))).chain(provisional)
        {
            if let Some(state) = self.case.states.get_mut(&name) {
                state.standing = standing;
            }
        }
        for raw in json.weak {
            let state = self.json_state(raw)?;
            self.case.states[state].standing = Standing::Final(Verdict::WeakPass);
        }
        Ok(())
    }

    fn json_transition(&mut self, raw: &RawValue) -> Result<()> {
        let span = self.span(raw);
        let written: JsonTransition =
            serde_json::from_str(raw.get()).map_err(|cause| Error::at(&span, cause_of(&cause)))?;
        let ends = [self.json_state(written.from)?, self.json_state(written.to)?];
        let template = self.json_template(&written, &span)?;
        let window = match (&written.at, &written.window) {
            (Some(_), Some(_)) => return Err(Error::at(&span, "a transition has `at` or `in`, but not both")),
            (at, window) => at.as_ref().or(window.as_ref()).map(values::plain_text),
        };
        let clauses =
            Clauses { window: window.as_deref(), keeps_timer: written.keep, condition: written.condition.as_deref() };
        self.add(ends, template, clauses, span)
    }

    /// `raw` is a slice of the file's text.
    fn span(&self, raw: &RawValue) -> Span {
        let start = raw.get().as_ptr().addr() - self.file.text.as_ptr().addr();
        self.file.span(start..start + raw.get().len())
    }

    fn json_state(&mut self, raw: &RawValue) -> Result<usize> {
        let span = self.span(raw);
        match serde_json::from_str(raw.get()) {
            Ok(Value::String(name)) => Ok(self.state(&name, &span)),
            Ok(Value::Number(number)) => Ok(self.state(&plain_number(&number), &span)),
            _ => Err(Error::at(&span, "expected a state: a number or a string")),
        }
    }

    /// `None` for silence.
    fn json_template(&mut self, written: &JsonTransition, span: &Span) -> Result<Option<Template>> {
        let (direction, name) = match (&written.input, &written.output, written.quiet) {
            (Some(input), None, false) => (Direction::Input, input),
            (None, Some(output), false) => (Direction::Output, output),
            (None, None, true) => return Ok(None),
            _ => return Err(Error::at(span, "a transition has exactly one of `input`, `output` and `quiet`")),
        };
        let program = self.model.program();
        let Some(action) = program.action_named(direction, name) else {
            return Err(Error::unknown(span, direction.noun(), name, program.action_names(direction)));
        };

        let (parameters, mut named) = (&program.actions[action].parameters, Vec::new());
        let mut parameter = |name: &String| {
            if named.contains(name) {
                return Err(Error::at(
                    span,
                    format!("`{name}` stands in more than one of `args`, `bind` and `compute`"),
                ));
            }
            named.push(name.clone());
            let unknown =
                || Error::unknown(span, "parameter", name, program.wholes(parameters).map(|whole| whole.name));
            program.wholes(parameters).find(|whole| whole.name == name).ok_or_else(unknown)
        };
        let mut arguments = vec![Argument::Any; parameters.len()];
        for (name, value) in &written.args {
            let parameter = parameter(name)?;
            arguments.splice(
                parameter.at.clone(),
                label::argument(&parameter, value, span)?.into_iter().map(Argument::Value),
            );
        }
        for (name, variable) in &written.bind {
            let parameter = parameter(name)?;
            arguments[parameter.at.start] = self.bound(&parameter, variable, span)?;
        }
        for (name, formula) in &written.compute {
            let parameter = parameter(name)?;
            arguments[parameter.at.start] = self.computed(&parameter, formula, span)?;
        }
        Ok(Some(Template { action, arguments }))
    }
}

/// Some tools write the state 2 as `2.0`, but leave it `"2"` where it is a key.
fn plain_number(number: &Number) -> String {
    match number.as_f64() {
        Some(float) if number.is_f64() => float.to_string(),
        _ => number.to_string(),
    }
}
