//! Aldebaran `.aut` files: `des (initial, transitions, states)`, then one `(from, "label", to)` to a line.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::ReadOptions;
use super::lts::{self, Lts, Marks, PROBABILITIES_DROPPED, SUM_TOLERANCE, SizeLimit};
use super::machine::Machine;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::base::{Map, OrderedSet, counted, shortened};
use crate::model::builder::check_edge_count;
use crate::model::lang::ast::Name;

pub struct Automaton {
    pub initial: Name,
    pub transitions: Vec<Transition>,
}

pub struct Transition {
    pub source: Name,
    pub label: String,
    pub target: Name,
    pub span: Span,
}

pub fn read(file: &Arc<SourceFile>, additions: &ReadOptions) -> Result<Machine> {
    let lines = filled_lines(file);
    let Contents { initial_states, steps, first_distribution } = contents(file, &lines)?;
    let marks =
        Marks::new(steps.iter().map(|step| step.label).filter(|label| !is_internal(label)), &additions.outputs, file)?;

    let mut lts = Lts::new(file);
    lts.start_at(initial_states);
    let mut locations: Map<usize, usize> = Map::default();
    for Step { source, label, target, line } in steps {
        let mut location = |state| *locations.entry(state).or_insert_with(|| lts.state(&named(state, line)));
        let ends = (location(source), location(target));
        let (input, output) = if is_internal(label) { ("", "") } else { marks.actions(label) };
        lts.add(ends, input, output, line)?;
    }

    let mut machine = lts.finish("name the outputs with --outputs GLOB, or end their labels with `!`");
    machine.provenance.options = marks.options();
    machine.provenance.notes.extend(first_distribution.map(|_| PROBABILITIES_DROPPED.to_owned()));
    Ok(machine)
}

/// CADP writes `i`, and mCRL2 writes `tau`.
fn is_internal(label: &str) -> bool {
    matches!(label, "i" | "tau" | "")
}

/// Reads a test purpose or a test case. Unlike a model, it cannot have probabilities.
pub fn parse(file: &Arc<SourceFile>) -> Result<Automaton> {
    let lines = filled_lines(file);
    let Contents { mut initial_states, steps, first_distribution } = contents(file, &lines)?;
    if let Some(line) = first_distribution {
        return Err(Error::at(&line, "only a model may have a distribution in place of a state"));
    }
    let transition = |Step { source, label, target, line }| Transition {
        source: named(source, line),
        label: label.to_owned(),
        target: named(target, line),
        span: line.clone(),
    };
    Ok(Automaton { initial: initial_states.swap_remove(0), transitions: steps.into_iter().map(transition).collect() })
}

fn named(state: usize, line: &Span) -> Name {
    Name { text: state.to_string(), span: line.clone() }
}

struct Contents<'a> {
    initial_states: Vec<Name>,
    /// One step for each target of each line.
    steps: Vec<Step<'a>>,
    first_distribution: Option<Span>,
}

struct Step<'a> {
    source: usize,
    label: &'a str,
    target: usize,
    line: &'a Span,
}

fn contents<'a>(file: &Arc<SourceFile>, lines: &'a [Span]) -> Result<Contents<'a>> {
    let first_line = lines.first().cloned().unwrap_or_else(|| file.span(0..0));
    let Some(header) = Header::parse(first_line.text()) else {
        return Err(Error::at(&first_line, "expected `des (initial state, transitions, states)`"));
    };
    let lines = &lines[1..];
    check_edge_count(lines.len(), &first_line)?;

    let mut first_distribution = None;
    let mut states = |text: &str, line: &Span| -> Result<SmallVec<[usize; 2]>> {
        if !text.bytes().any(|byte| byte.is_ascii_whitespace()) {
            return Ok(smallvec![header.state(text, line)?]);
        }
        first_distribution.get_or_insert_with(|| line.clone());
        header.distribution(text, line)
    };
    let initial_states = states(header.initial, &first_line)?.iter().map(|&state| named(state, &first_line)).collect();
    let mut steps = Vec::with_capacity(lines.len());
    let mut size = SizeLimit::default();
    for line in lines {
        let Some([source, label, targets]) = triple(line.text()) else {
            return Err(Error::at(line, "expected `(from, \"label\", to)`"));
        };
        let label = unquoted(label).ok_or_else(|| Error::at(line, "this label is never closed"))?;
        let source = header.state(source, line)?;
        for &target in states(targets, line)?.as_slice() {
            size.add(label.len(), line)?;
            steps.push(Step { source, label, target, line });
        }
    }

    if lines.len() != header.transitions {
        let announced = counted(header.transitions, "transition");
        return Err(Error::at(&first_line, format!("this announces {announced}, but the file has {}", lines.len())));
    }
    Ok(Contents { initial_states, steps, first_distribution })
}

/// A label has no escapes: all that stands between its first and its last quote belongs to it.
fn unquoted(label: &str) -> Option<&str> {
    match label.strip_prefix('"') {
        Some(rest) if !rest.contains('"') => None,
        rest => Some(rest.and_then(|rest| rest.strip_suffix('"')).map_or(label, str::trim)),
    }
}

struct Header<'a> {
    initial: &'a str,
    transitions: usize,
    states: usize,
}

impl<'a> Header<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        const KEYWORD: &str = "des";
        let (keyword, rest) = line.split_at_checked(KEYWORD.len())?;
        if !keyword.eq_ignore_ascii_case(KEYWORD) {
            return None;
        }
        let [initial, transitions, states] = triple(rest)?;
        Some(Header { initial, transitions: transitions.parse().ok()?, states: states.parse().ok()? })
    }

    fn state(&self, text: &str, line: &Span) -> Result<usize> {
        match text.parse::<usize>() {
            Ok(number) if number < self.states => Ok(number),
            _ => Err(Error::at(line, format!("expected a state's number below {}, found `{text}`", self.states))),
        }
    }

    /// The states of a distribution. In `1 1/3 2` a probability follows its state, and the last state has the rest.
    fn distribution(&self, text: &str, line: &Span) -> Result<SmallVec<[usize; 2]>> {
        let mut states = OrderedSet::default();
        let mut total = 0.0;
        let mut rest = text;
        loop {
            let (number, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            states.insert(self.state(number, line)?);
            if after.is_empty() {
                break;
            }
            let Some((probability, next)) = leading_probability(after) else {
                let error =
                    Error::at(line, format!("expected a state or a distribution, found `{}`", shortened(text, 60)));
                return Err(error.help("a distribution has a probability between each two states: `1 1/3 2`"));
            };
            total += probability;
            rest = next;
        }
        if total > 1.0 + SUM_TOLERANCE {
            return Err(Error::at(line, "the probabilities add up to more than 1"));
        }
        Ok(states.into_iter().collect())
    }
}

/// Splits off the probability that `text` begins with. Something must follow it.
fn leading_probability(text: &str) -> Option<(f64, &str)> {
    let word = regex!(r"^\s*[^\s/]+(\s*/\s*\S+)?\s+");
    let (word, rest) = text.split_at(word.find(text)?.end());
    Some((lts::probability(word)?, rest))
}

/// The lines that are not blank, without the white space around them.
fn filled_lines(file: &Arc<SourceFile>) -> Vec<Span> {
    let mut lines = Vec::new();
    let mut offset = 0;
    for line in file.text.split_inclusive('\n') {
        let indentation = line.len() - line.trim_start().len();
        if indentation < line.len() {
            lines.push(file.span(offset + indentation..offset + line.trim_end().len()));
        }
        offset += line.len();
    }
    lines
}

/// Splits `(a, b, c)`, where only `b` may hold commas.
fn triple(text: &str) -> Option<[&str; 3]> {
    let inside = text.trim().strip_prefix('(')?.strip_suffix(')')?;
    let (first, rest) = inside.split_once(',')?;
    let (middle, last) = rest.rsplit_once(',')?;
    Some([first, middle, last].map(str::trim))
}
