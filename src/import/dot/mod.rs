//! Mealy machines in DOT, as LearnLib and AALpy write them.

mod lexer;
mod syntax;

use std::sync::{Arc, LazyLock};

use regex::Regex;

use self::syntax::{Arrow, Label};
use super::machine::Machine;
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::lang::ast::Name;
use crate::model::syntax::EdgeSyntax;

static LINE_BREAK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)<br\b[^>]*>").expect("the pattern is valid"));
static MARKUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<[^>]*>").expect("the pattern is valid"));

pub fn read(file: &Arc<SourceFile>) -> Result<Machine> {
    let graph = syntax::parse(file)?;
    let (starts, arrows): (Vec<Arrow>, Vec<Arrow>) =
        graph.arrows.into_iter().partition(|arrow| is_marker(&arrow.source));
    let initial = initial_state(file, &starts)?;

    let mut machine = Machine::new(file.stem());
    for node in graph.nodes.into_iter().filter(|node| !is_marker(node)) {
        machine.template.location(node);
    }
    machine.template.initial = machine.template.location(initial);

    for Arrow { source, target, label, span } in arrows {
        let (source, target) = (machine.template.location(source), machine.template.location(target));
        let Some((inputs, output)) = label.as_ref().and_then(actions) else {
            return Err(Error::at(&span, "expected a Mealy machine's label: `label=\"input/output\"`"));
        };
        for input in inputs {
            machine.add_edge(EdgeSyntax::plain(source, target, span.clone()), &input, &output);
        }
    }
    Ok(machine)
}

/// A node that is no state, and is there only to point at the initial one.
fn is_marker(node: &Name) -> bool {
    node.text.starts_with("__start")
}

fn initial_state(file: &Arc<SourceFile>, starts: &[Arrow]) -> Result<Name> {
    let Some(start) = starts.first() else {
        let error = Error::at(&file.span(0..0), "the machine has no initial state");
        return Err(error.help("mark it with an arrow: `__start0 -> s0;`"));
    };
    match starts.iter().find(|other| other.target.text != start.target.text) {
        Some(other) => Err(Error::at(&other.span, "the machine has a second initial state")),
        None => Ok(start.target.clone()),
    }
}

/// The inputs that an arrow stands for, and the output that each gives.
fn actions(label: &Label) -> Option<(Vec<String>, String)> {
    let plain = |html: &str| html_escape::decode_html_entities(&MARKUP.replace_all(html, "")).into_owned();
    if let Some(line_break) = LINE_BREAK.find(&label.text).filter(|_| label.is_html) {
        let (inputs, output) = (&label.text[..line_break.start()], &label.text[line_break.end()..]);
        return Some((inputs.split('|').map(plain).collect(), plain(output)));
    }
    let text = if label.is_html { plain(&label.text) } else { label.text.clone() };
    let (input, output) = text.split_once('/')?;
    Some((vec![input.to_owned()], output.to_owned()))
}
