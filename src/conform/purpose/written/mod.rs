//! Reads a branching test case, in the JSON or the `.aut` form that `synthesize` writes. `purpose` reads a test
//! purpose in `.aut` form, and `label` resolves the labels of both against the model.

mod label;
mod purpose;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map as Object, Number, Value};

pub use self::purpose::definition;
use crate::base::error::{Error, Result};
use crate::base::json_file::{cause_of, place_of};
use crate::base::source::{SourceFile, Span};
use crate::base::{OrderedMap, Set, files};
use crate::conform::monitor::outcome::Verdict;
use crate::criteria::label::Pattern;
use crate::formats::aut;
use crate::model::Model;
use crate::model::lang::program::Direction;
use crate::semantics::step::Message;

/// The label of the loop that gives a state of an `.aut` file its verdict.
pub fn verdict_mark(verdict: Verdict) -> String {
    verdict.to_string().to_uppercase()
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Trigger {
    Input(Message),
    /// Arguments that are left out may have any value.
    Output(Pattern),
    Quiet,
}

pub struct Branch {
    pub trigger: Trigger,
    pub target: usize,
    pub span: Span,
}

pub struct WrittenState {
    pub verdict: Option<Verdict>,
    /// Where several fit an output, the first counts.
    pub branches: Vec<Branch>,
    /// Where the file first names it.
    pub span: Span,
}

impl WrittenState {
    /// The branch for an output, or for silence.
    pub fn branch_for(&self, output: Option<&Message>) -> Option<&Branch> {
        self.branches.iter().find(|branch| match (&branch.trigger, output) {
            (Trigger::Output(pattern), Some(output)) => pattern.fits(output),
            (Trigger::Quiet, None) => true,
            _ => false,
        })
    }

    pub fn fails(&self) -> bool {
        self.verdict == Some(Verdict::Fail)
    }
}

pub struct WrittenCase {
    pub name: String,
    /// By name, the initial one first.
    pub states: OrderedMap<String, WrittenState>,
}

pub fn read(model: &Model, file: &Arc<SourceFile>) -> Result<WrittenCase> {
    let case = WrittenCase { name: file.stem(), states: OrderedMap::default() };
    let mut reader = Reader { model, file, case, known: Set::default() };
    match files::extension(&file.name).as_str() {
        "aut" => reader.read_aut()?,
        _ => reader.read_json()?,
    }

    for (name, state) in reader.case.states.iter().filter(|(_, state)| state.verdict.is_some()) {
        if let Some(branch) = state.branches.first() {
            return Err(Error::at(&branch.span, format!("state {name} has a verdict, so nothing can leave it")));
        }
    }
    Ok(reader.case)
}

#[derive(Deserialize)]
#[serde(expecting = "a test case: an object with `initial`, `verdicts` and `transitions`")]
struct JsonCase<'a> {
    #[serde(borrow)]
    initial: &'a RawValue,
    verdicts: OrderedMap<String, Verdict>,
    #[serde(default)]
    weak: Vec<&'a RawValue>,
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
    quiet: bool,
}

struct Reader<'a> {
    model: &'a Model,
    file: &'a Arc<SourceFile>,
    case: WrittenCase,
    /// Each branch so far, by its state.
    known: Set<(usize, Trigger)>,
}

impl Reader<'_> {
    fn state(&mut self, name: &str, span: &Span) -> usize {
        let entry = self.case.states.entry(name.to_owned());
        let number = entry.index();
        entry.or_insert_with(|| WrittenState { verdict: None, branches: Vec::new(), span: span.clone() });
        number
    }

    fn add(&mut self, source: usize, branch: Branch) -> Result<()> {
        if !self.known.insert((source, branch.trigger.clone())) {
            return Err(Error::at(&branch.span, "an earlier transition from this state has the same event"));
        }
        self.case.states[source].branches.push(branch);
        Ok(())
    }

    fn trigger(&self, pattern: Pattern, span: &Span) -> Result<Trigger> {
        let action = &self.model.program().actions[pattern.action];
        match (action.direction, pattern.arguments.iter().copied().collect()) {
            (Direction::Output, _) => Ok(Trigger::Output(pattern)),
            (Direction::Input, Some(arguments)) => Ok(Trigger::Input(Message { action: pattern.action, arguments })),
            (Direction::Input, None) => {
                Err(Error::at(span, format!("the input `{}` needs a value for each argument", action.name)))
            }
        }
    }

    fn read_aut(&mut self) -> Result<()> {
        const VERDICTS: [Verdict; 4] = [Verdict::Pass, Verdict::WeakPass, Verdict::Inconclusive, Verdict::Fail];
        let automaton = aut::parse(self.file)?;
        self.state(&automaton.initial.text, &automaton.initial.span);
        for transition in &automaton.transitions {
            let span = &transition.span;
            if let Some(verdict) = VERDICTS.into_iter().find(|&verdict| verdict_mark(verdict) == transition.label) {
                let state = self.state(label::marked_state(transition)?, span);
                self.case.states[state].verdict = Some(verdict);
                continue;
            }
            let source = self.state(&transition.source.text, span);
            let target = self.state(&transition.target.text, span);
            let trigger = self.aut_trigger(&transition.label, span)?;
            self.add(source, Branch { trigger, target, span: span.clone() })?;
        }
        Ok(())
    }

    fn aut_trigger(&self, label: &str, span: &Span) -> Result<Trigger> {
        if label == "quiet" {
            return Ok(Trigger::Quiet);
        }
        match &label::patterns(self.model, label, span)?[..] {
            [pattern] => self.trigger(pattern.clone(), span),
            [] => Err(label::unknown(self.model, label, span)),
            _ => Err(Error::at(span, "both an input and an output have this name").help("mark it with `?` or `!`")),
        }
    }

    fn read_json(&mut self) -> Result<()> {
        let file = self.file;
        let json: JsonCase =
            serde_json::from_str(&file.text).map_err(|cause| Error::at(&place_of(&cause, file), cause_of(&cause)))?;
        self.json_state(json.initial)?;
        for raw in json.transitions {
            self.json_transition(raw)?;
        }

        for (name, verdict) in json.verdicts {
            if let Some(state) = self.case.states.get_mut(&name) {
                state.verdict = Some(verdict);
            }
        }
        for raw in json.weak {
            let state = self.json_state(raw)?;
            self.case.states[state].verdict = Some(Verdict::WeakPass);
        }
        Ok(())
    }

    fn json_transition(&mut self, raw: &RawValue) -> Result<()> {
        let span = self.span(raw);
        let written: JsonTransition =
            serde_json::from_str(raw.get()).map_err(|cause| Error::at(&span, cause_of(&cause)))?;
        let source = self.json_state(written.from)?;
        let target = self.json_state(written.to)?;
        let trigger = self.json_trigger(&written, &span)?;
        self.add(source, Branch { trigger, target, span })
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

    fn json_trigger(&self, written: &JsonTransition, span: &Span) -> Result<Trigger> {
        let (direction, name) = match (&written.input, &written.output, written.quiet) {
            (Some(input), None, false) => (Direction::Input, input),
            (None, Some(output), false) => (Direction::Output, output),
            (None, None, true) => return Ok(Trigger::Quiet),
            _ => return Err(Error::at(span, "a transition has exactly one of `input`, `output` and `quiet`")),
        };
        let program = self.model.program();
        let Some(action) = program.action_named(direction, name) else {
            return Err(Error::unknown(span, direction.noun(), name, program.action_names(direction)));
        };

        let mut pattern = Pattern::any(self.model, action);
        let parameters = &program.actions[action].parameters;
        for (name, value) in &written.args {
            let unknown =
                || Error::unknown(span, "parameter", name, program.wholes(parameters).map(|whole| whole.name));
            let parameter = program.wholes(parameters).find(|whole| whole.name == name).ok_or_else(unknown)?;
            pattern.arguments.splice(parameter.at.clone(), label::argument(&parameter, value, span)?);
        }
        self.trigger(pattern, span)
    }
}

/// Some tools write the state 2 as `2.0`, but leave it `"2"` where it is a key.
fn plain_number(number: &Number) -> String {
    match number.as_f64() {
        Some(float) if number.is_f64() => float.to_string(),
        _ => number.to_string(),
    }
}
