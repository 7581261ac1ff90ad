//! Resolves an `.aut` label such as `money(2)?`, `!drink(_)` or `prompt` to an input or output of the model, and
//! reads its window.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::base::counted;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::conform::purpose::window::{End, Window};
use crate::criteria::label::Pattern;
use crate::formats::aut::Transition;
use crate::formats::trace::{values, wholes};
use crate::model::Model;
use crate::model::lang::program::{ActionId, Direction, Whole};
use crate::model::lang::types::Type;
use crate::semantics::clocks::time::Time;

pub const QUIET: &str = "quiet";

/// The label without its `?` or `!`, and the directions that it can have.
pub fn unmarked(label: &str) -> (&str, &'static [Direction]) {
    let without = |mark: char| label.strip_suffix(mark).or_else(|| label.strip_prefix(mark)).map(str::trim);
    match (without('?'), without('!')) {
        (Some(input), _) if !label.ends_with('!') => (input, &[Direction::Input]),
        (_, Some(output)) => (output, &[Direction::Output]),
        _ => (label, &[Direction::Input, Direction::Output]),
    }
}

/// The actions whose whole name is `label`: none, one, or an input and an output.
pub fn actions_named(model: &Model, label: &str) -> Vec<ActionId> {
    let (name, directions) = unmarked(label);
    directions.iter().filter_map(|&direction| model.program().action_named(direction, name)).collect()
}

/// The actions that `label` names, each with the text for each of its parameters.
pub fn calls<'l>(model: &Model, label: &'l str, span: &Span) -> Result<Vec<(ActionId, Vec<&'l str>)>> {
    let (actions, (text, directions)) = (&model.program().actions, unmarked(label));
    // Names from DOT and `.aut` models are kept whole, brackets and all.
    let whole = actions_named(model, label);
    let Some((name, list)) = text.strip_suffix(')').and_then(|text| text.split_once('(')).filter(|_| whole.is_empty())
    else {
        return Ok(whole.into_iter().map(|action| (action, vec!["_"; actions[action].declared.len()])).collect());
    };
    let (written, mut calls) = (split_arguments(list), Vec::new());
    for action in directions.iter().filter_map(|&direction| model.program().action_named(direction, name.trim())) {
        let own = &actions[action];
        if written.len() != own.declared.len() {
            let expected = counted(own.declared.len(), "argument");
            return Err(Error::at(span, format!("`{}` has {expected}", own.name)).help("`_` stands for any value"));
        }
        calls.push((action, written.clone()));
    }
    Ok(calls)
}

/// Like `calls`, where each argument is a value or is left open.
pub fn patterns(model: &Model, label: &str, span: &Span) -> Result<Vec<Pattern>> {
    let program = model.program();
    let pattern = |(action, written): (ActionId, Vec<&str>)| {
        let wholes = program.wholes(&program.actions[action].parameters).zip(written);
        let wholes = wholes.map(|(parameter, text)| scalars(&parameter, text, span)).collect::<Result<Vec<_>>>()?;
        Ok(Pattern { action, arguments: wholes.concat() })
    };
    calls(model, label, span)?.into_iter().map(pattern).collect()
}

/// Reads `3`, `[1, 2)` or `(2, inf)`.
pub fn window(text: &str, span: &Span) -> Result<Window> {
    let (text, time) = (text.trim(), |text: &str| Time::from_units(text.trim().parse().ok()?));
    let interval = || {
        let (start, end) = text.strip_prefix(['[', '('])?.strip_suffix([']', ')'])?.split_once(',')?;
        let end = if end.trim() == "inf" { None } else { Some(End { time: time(end)?, is_open: text.ends_with(')') }) };
        Some(Window::between(End { time: time(start)?, is_open: text.starts_with('(') }, end))
    };
    match time(text).map(|time| Some(Window::at(time))).or_else(interval) {
        Some(window) => window.ok_or_else(|| Error::at(span, format!("no time lies in `{text}`"))),
        None => {
            Err(Error::at(span, format!("expected a time such as `3` or a window such as `[1, 2)`, found `{text}`")))
        }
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

/// The scalars of one argument of a label. They are `None` if it is left open.
pub fn scalars(parameter: &Whole, text: &str, span: &Span) -> Result<Vec<Option<i64>>> {
    match text {
        "_" | "*" | ".*" => Ok(vec![None; parameter.at.len()]),
        _ => Ok(argument(parameter, &text.into(), span)?.into_iter().map(Some).collect()),
    }
}

pub fn argument(parameter: &Whole, written: &Value, span: &Span) -> Result<Vec<i64>> {
    let scalars = wholes::from_own_json(parameter.ty, written).or_else(|| as_code(parameter.ty, written.as_str()?));
    scalars.ok_or_else(|| {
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
