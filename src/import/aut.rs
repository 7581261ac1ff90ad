//! Aldebaran `.aut` files: `des (initial, transitions, states)`, then one `(from, "label", to)` to a line.

use std::sync::Arc;

use super::machine::Machine;
use crate::base::counted;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::lang::ast::Name;
use crate::model::builder::check_edge_count;
use crate::model::syntax::EdgeSyntax;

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

pub fn read(file: &Arc<SourceFile>) -> Result<Machine> {
    let automaton = parse(file)?;
    let mut machine = Machine::new(file.stem());
    machine.template.initial = machine.template.location(automaton.initial);
    for Transition { source, label, target, span } in automaton.transitions {
        let (source, target) = (machine.template.location(source), machine.template.location(target));
        let (input, output) = actions(&label);
        machine.add_edge(EdgeSyntax::plain(source, target, span), input, output);
    }
    Ok(machine)
}

/// A label's input and output, either of which may be empty.
fn actions(label: &str) -> (&str, &str) {
    let marked = |mark: char| label.strip_prefix(mark).or_else(|| label.strip_suffix(mark));
    if matches!(label, "i" | "tau") {
        ("", "")
    } else if let Some((input, output)) = label.split_once('/') {
        (input, output)
    } else if let Some(output) = marked('!') {
        ("", output)
    } else {
        (marked('?').unwrap_or(label), "")
    }
}

pub fn parse(file: &Arc<SourceFile>) -> Result<Automaton> {
    let mut lines = filled_lines(file).into_iter();
    let first_line = lines.next().unwrap_or_else(|| file.span(0..0));
    let Some(header) = Header::parse(first_line.text()) else {
        return Err(Error::at(&first_line, "expected `des (initial state, transitions, states)`"));
    };

    check_edge_count(lines.len(), &first_line)?;
    let transitions = lines.map(|line| header.transition(line)).collect::<Result<Vec<_>>>()?;
    if transitions.len() != header.transitions {
        let announced = counted(header.transitions, "transition");
        let message = format!("this announces {announced}, but the file has {}", transitions.len());
        return Err(Error::at(&first_line, message));
    }
    Ok(Automaton { initial: header.state(header.initial, &first_line)?, transitions })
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

    fn state(&self, text: &str, line: &Span) -> Result<Name> {
        match text.parse::<usize>() {
            Ok(number) if number < self.states => Ok(Name { text: number.to_string(), span: line.clone() }),
            _ => Err(Error::at(line, format!("expected a state's number below {}, found `{text}`", self.states))),
        }
    }

    fn transition(&self, line: Span) -> Result<Transition> {
        let Some([source, label, target]) = triple(line.text()) else {
            return Err(Error::at(&line, "expected `(from, \"label\", to)`"));
        };
        let unquoted = label.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        Ok(Transition {
            source: self.state(source, &line)?,
            label: unquoted.unwrap_or(label).trim().to_owned(),
            target: self.state(target, &line)?,
            span: line,
        })
    }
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

/// `(a, b, c)`, where only `b` may hold commas.
fn triple(text: &str) -> Option<[&str; 3]> {
    let inside = text.trim().strip_prefix('(')?.strip_suffix(')')?;
    let (first, rest) = inside.split_once(',')?;
    let (middle, last) = rest.rsplit_once(',')?;
    Some([first, middle, last].map(str::trim))
}
