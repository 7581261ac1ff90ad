//! Aldebaran `.aut` files: `des (initial, transitions, states)`, then one `(from, "label", to)` to a line.

use std::sync::Arc;

use super::machine::Machine;
use crate::base::counted;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::lang::ast::Name;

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
        machine.add_edge(source, target, input, output, &span);
    }
    Ok(machine)
}

/// A label's input and output, either of which may be empty.
pub fn actions(label: &str) -> (&str, &str) {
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
    let mut lines = filled_lines(file);
    let header = lines.next().unwrap_or_else(|| file.span(0..0));
    let bad_header = || Error::at(&header, "expected `des (initial state, transitions, states)`");
    let keyword = header.text().get(..3).filter(|keyword| keyword.eq_ignore_ascii_case("des"));
    let [initial, announced, states] = keyword.and_then(|_| triple(&header.text()[3..])).ok_or_else(bad_header)?;
    let [announced, states] = [announced, states].map(|number| number.parse::<usize>().map_err(|_| bad_header()));
    let (announced, states) = (announced?, states?);

    let state = |text: &str, span: &Span| match text.parse::<usize>() {
        Ok(number) if number < states => Ok(Name { text: number.to_string(), span: span.clone() }),
        _ => Err(Error::at(span, format!("expected a state's number below {states}, found `{text}`"))),
    };
    let mut transitions = Vec::new();
    for span in lines {
        let [source, label, target] =
            triple(span.text()).ok_or_else(|| Error::at(&span, "expected `(from, \"label\", to)`"))?;
        let label = label.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(label).trim().to_owned();
        transitions.push(Transition {
            source: state(source, &span)?,
            label,
            target: state(target, &span)?,
            span: span.clone(),
        });
    }
    if transitions.len() != announced {
        let message =
            format!("this announces {}, but the file has {}", counted(announced, "transition"), transitions.len());
        return Err(Error::at(&header, message));
    }
    Ok(Automaton { initial: state(initial, &header)?, transitions })
}

fn filled_lines(file: &Arc<SourceFile>) -> impl Iterator<Item = Span> {
    let mut offset = 0;
    file.text.split_inclusive('\n').filter_map(move |line| {
        let start = offset + line.len() - line.trim_start().len();
        offset += line.len();
        (!line.trim().is_empty()).then(|| file.span(start..start + line.trim().len()))
    })
}

/// `(a, b, c)`, where only `b` may hold commas.
fn triple(text: &str) -> Option<[&str; 3]> {
    let inside = text.trim().strip_prefix('(')?.strip_suffix(')')?;
    let (first, rest) = inside.split_once(',')?;
    let (middle, last) = rest.rsplit_once(',')?;
    Some([first, middle, last].map(str::trim))
}
