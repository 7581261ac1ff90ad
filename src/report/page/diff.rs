//! A fault as a one-line diff.

use crate::base::source::Span;
use crate::base::{files, shortened};
use crate::model::Model;
use crate::model::faults::{Change, Fault};

/// The most characters of the line that are shown on either side of the change.
const CONTEXT: usize = 48;

/// What stands before the change, what the fault takes away, what it puts there, and what stands after it.
pub fn of(model: &Model, fault: &Fault) -> [String; 4] {
    let edge = fault.patch.edges.first().map(|&(edge, _)| &model.edges[edge]);
    let own_name = |name: &str| {
        let prefix = edge.map(|edge| model.processes[edge.process].qualify("")).unwrap_or_default();
        name.strip_prefix(&prefix).unwrap_or(name).to_owned()
    };
    let ends = edge.map(|edge| [edge.source, edge.target].map(|end| own_name(&model.locations[end].name)));
    let [from, to] = ends.unwrap_or_default();
    match &fault.change {
        Change::Dropped(written) => in_its_line(&fault.span, written, ""),
        Change::Replaced { written, faulty } => narrowed(in_its_line(&fault.span, written, faulty)),
        Change::Target(other) => [format!("{from} → "), to, other.clone(), String::new()],
        Change::MissingEdge => [String::new(), format!("{from} → {to}"), String::new(), String::new()],
        Change::Reset(variable) => {
            [format!("{from} → {to} "), String::new(), format!("reset {variable}"), String::new()]
        }
    }
}

/// Moves the words with which both versions begin and end out of the change.
fn narrowed([before, removed, added, after]: [String; 4]) -> [String; 4] {
    let [old, new] = [&removed, &added].map(|code| tokens(code));
    let opening = old.iter().zip(&new).take_while(|(one, other)| one == other).count();
    let ending =
        old[opening..].iter().rev().zip(new[opening..].iter().rev()).take_while(|(one, other)| one == other).count();
    let [removed, added] = [&old, &new].map(|own| own[opening..own.len() - ending].concat());
    [before + &old[..opening].concat(), removed, added, old[old.len() - ending..].concat() + &after]
}

/// Words, operators, and each other character alone.
fn tokens(code: &str) -> Vec<String> {
    let kinds: [fn(&char) -> bool; 2] = [|own| own.is_alphanumeric() || *own == '_', |own| "<>=!&|+-".contains(*own)];
    let characters = Vec::from_iter(code.chars());
    characters.chunk_by(|one, next| kinds.iter().any(|is| is(one) && is(next))).map(String::from_iter).collect()
}

/// The line is shown only where the file has the very code, which it lacks if a reader has translated it.
fn in_its_line(span: &Span, written: &str, faulty: &str) -> [String; 4] {
    let (line, marked) = span.first_line();
    let text = span.in_one_line();
    let without_blanks = |text: &str| String::from_iter(text.replace(":=", "=").split_whitespace());
    let bare = |code: &str| code.strip_prefix("emit ").unwrap_or(code).to_owned();
    if without_blanks(&text) != without_blanks(&bare(written)) || span.line() != span.last_line() {
        return [String::new(), written.to_owned(), faulty.to_owned(), String::new()];
    }

    let before = Vec::from_iter(line[..marked.start].trim_start().chars().rev().take(CONTEXT + 1));
    let before =
        String::from_iter(before.iter().enumerate().map(|(at, &own)| if at == CONTEXT { '…' } else { own }).rev());
    let after = shortened(line[marked.end..].trim_end(), CONTEXT);
    if !["xml", "graphml"].contains(&files::extension(span.file_name()).as_str()) {
        return [before, text, bare(faulty), after];
    }
    // In XML, the tags around a label are no part of its code.
    let [before, after] = [before.rsplit('>').next(), after.split('<').next()]
        .map(|code| html_escape::decode_html_entities(code.unwrap_or_default()).into_owned());
    [before, text, bare(faulty), after]
}
