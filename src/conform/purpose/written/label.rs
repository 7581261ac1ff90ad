//! Resolves an `.aut` label such as `money(2)?`, `!drink(_)` or `prompt` to an input or output of the model.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::base::counted;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::criteria::label::Pattern;
use crate::formats::aut::Transition;
use crate::formats::trace::{values, wholes};
use crate::model::Model;
use crate::model::lang::program::{ActionId, Direction, Whole};
use crate::model::lang::types::Type;

/// The label without its `?` or `!`, and the directions that it can have.
pub fn unmarked(label: &str) -> (&str, &'static [Direction]) {
    let without = |mark: char| label.strip_suffix(mark).or_else(|| label.strip_prefix(mark)).map(str::trim);
    match (without('?'), without('!')) {
        (Some(input), _) if !label.ends_with('!') => (input, &[Direction::Input]),
        (_, Some(output)) => (output, &[Direction::Output]),
        _ => (label, &[Direction::Input, Direction::Output]),
    }
}

/// The actions that `label` names: none, one, or an input and an output of the same name.
pub fn patterns(model: &Model, label: &str, span: &Span) -> Result<Vec<Pattern>> {
    let (text, directions) = unmarked(label);
    let named = |name: &str| -> Vec<ActionId> {
        directions.iter().filter_map(|&direction| model.program().action_named(direction, name)).collect()
    };
    // Names from DOT and `.aut` models are kept whole, brackets and all.
    let whole = named(text);
    match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some((name, list)) if whole.is_empty() => {
            named(name.trim()).into_iter().map(|action| with_arguments(model, action, list, span)).collect()
        }
        _ => Ok(whole.into_iter().map(|action| Pattern::any(model, action)).collect()),
    }
}

/// The state that a transition with a label such as `ACCEPT` or `PASS` marks.
pub fn marked_state(Transition { source, label, target, span }: &Transition) -> Result<&str> {
    if source.text != target.text {
        return Err(Error::at(span, format!("{label} marks a state, so it must lead back to the same one")));
    }
    Ok(&source.text)
}

/// The error for a label that names no action.
pub fn unknown(model: &Model, label: &str, span: &Span) -> Error {
    let (text, directions) = unmarked(label);
    let known = directions.iter().flat_map(|&direction| model.program().action_names(direction));
    let noun = if let [only] = directions { only.noun() } else { "action" };
    Error::unknown(span, noun, text.split('(').next().unwrap_or(text), known)
}

fn with_arguments(model: &Model, action: ActionId, list: &str, span: &Span) -> Result<Pattern> {
    let own = &model.program().actions[action];
    let written = split_arguments(list);
    if written.len() != own.declared.len() {
        let expected = counted(own.declared.len(), "argument");
        return Err(Error::at(span, format!("`{}` has {expected}", own.name)).help("`_` stands for any value"));
    }
    let mut arguments = Vec::new();
    for (parameter, text) in model.program().wholes(&own.parameters).zip(written) {
        match text {
            "_" | "*" | ".*" => arguments.extend(parameter.at.map(|_| None)),
            _ => arguments.extend(argument(&parameter, &text.into(), span)?),
        }
    }
    Ok(Pattern { action, arguments })
}

pub fn argument(parameter: &Whole, written: &Value, span: &Span) -> Result<Vec<Option<i64>>> {
    let scalars = wholes::from_own_json(parameter.ty, written).or_else(|| as_code(parameter.ty, written.as_str()?));
    scalars.map(|scalars| scalars.into_iter().map(Some).collect()).ok_or_else(|| {
        let found = values::plain_text(written);
        Error::at(span, format!("expected a value of {} for `{}`, found `{found}`", parameter.ty, parameter.name))
    })
}

/// Reads a value as reports write it, such as `{kind: tea, sizes: [1]}`. With its words in quotes, that is JSON.
fn as_code(ty: &Type, text: &str) -> Option<Vec<i64>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[^\s\[\]{},:]+").expect("it is valid"));
    let quoted =
        WORD.replace_all(
            text,
            |word: &Captures| if &word[0] == "null" { "null".to_owned() } else { Value::from(&word[0]).to_string() },
        );
    let mut closers = Vec::new();
    let bracket = |(at, next): (usize, char)| match next {
        // Braces that do not begin with the name of a field are a set's.
        '{' => {
            let is_a_struct = quoted[at + 1..].chars().find(|later| "{}[],:".contains(*later)) == Some(':');
            closers.push(if is_a_struct { '}' } else { ']' });
            if is_a_struct { '{' } else { '[' }
        }
        '}' => closers.pop().unwrap_or(next),
        _ => next,
    };
    wholes::from_own_json(ty, &serde_json::from_str(&String::from_iter(quoted.char_indices().map(bracket))).ok()?)
}

/// Splits at the commas that are not inside a value.
fn split_arguments(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |next: char| {
        depth += i32::from(matches!(next, '{' | '[')) - i32::from(matches!(next, '}' | ']'));
        next == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).filter(|argument| !argument.is_empty()).collect()
}
