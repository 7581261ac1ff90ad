//! The transitions that arrows stand for, and the parts of their labels.

use std::borrow::Cow;

use super::graph::{Arrow, Graph, Key};
use super::text;
use crate::base::error::{Error, Result};
use crate::formats::lts::{self, SizeLimit};

#[derive(Clone)]
pub struct Transition<'g> {
    pub source: usize,
    pub target: usize,
    /// The label, with its escapes.
    pub label: Cow<'g, str>,
    /// The output, where the label's layout sets it apart. `label` is then the input.
    pub output: Option<String>,
    pub arrow: &'g Arrow,
}

impl Transition<'_> {
    /// The input and the output, if this reads as a Mealy machine's transition.
    pub fn sides(&self) -> Option<(&str, &str)> {
        match &self.output {
            Some(output) => Some((&self.label, output)),
            None => sides(&self.label),
        }
    }

    pub fn probability(&self) -> Option<Probability> {
        Probability::ending(self.output.as_deref().unwrap_or(&self.label))
    }

    pub fn drop_probability(&mut self) {
        if let Some(Probability { offset, .. }) = self.probability() {
            self.output.as_mut().unwrap_or_else(|| self.label.to_mut()).truncate(offset);
        }
    }
}

/// AutomataLib separates an input from its output with this, so that both may hold slashes.
pub const WIDE_SLASH: &str = " / ";

/// What stands before and after the first ` / `, or else the first `/`. One among an action's arguments does not count.
pub fn sides(label: &str) -> Option<(&str, &str)> {
    let slashes = free_slashes(label);
    match slashes.iter().find(|&&offset| is_wide(label, offset)).filter(|_| slashes.len() > 1) {
        Some(&offset) => Some((&label[..offset - 1], &label[offset + 2..])),
        None => slashes.first().map(|&offset| (&label[..offset], &label[offset + 1..])),
    }
}

pub fn has_wide_slash(label: &str) -> bool {
    free_slashes(label).into_iter().any(|offset| is_wide(label, offset))
}

fn is_wide(label: &str, slash: usize) -> bool {
    label[..slash].ends_with(' ') && label[slash + 1..].starts_with(' ')
}

/// The offsets of the slashes that are not in brackets after a name, as that of `set(1 / 2)` is.
fn free_slashes(label: &str) -> Vec<usize> {
    // For each open bracket, how many slashes came before it.
    let (mut slashes, mut open) = (Vec::new(), Vec::new());
    for (offset, byte) in label.bytes().enumerate() {
        let follows_name = || label[..offset].ends_with(|last: char| last.is_alphanumeric() || last == '_');
        match byte {
            b'/' => slashes.push(offset),
            b'(' | b'[' | b'{' if !open.is_empty() || follows_name() => open.push(slashes.len()),
            b')' | b']' | b'}' => slashes.truncate(open.pop().unwrap_or(slashes.len())),
            _ => {}
        }
    }
    slashes
}

/// A number from 0 to 1 that ends a label after a colon, or is all of it.
#[derive(Clone, Copy)]
pub struct Probability {
    pub value: f64,
    /// Where the rest of the label ends.
    pub offset: usize,
    /// `0` and `1` are as likely to be names, unlike `0.5` and `1.0`.
    pub has_fraction: bool,
}

impl Probability {
    fn ending(label: &str) -> Option<Probability> {
        let (rest, number) = match label.rsplit_once(':') {
            Some(parts) => parts,
            // A Mealy machine's `0/1` is no fraction.
            None if label.contains('/') => return None,
            None => ("", label),
        };
        let value = lts::probability(number)?;
        Some(Probability { value, offset: rest.len(), has_fraction: number.contains('.') || value.fract() != 0.0 })
    }
}

pub fn transitions<'g>(graph: &'g Graph, arrows: &[&'g Arrow]) -> Result<Vec<Transition<'g>>> {
    let breaks_precede_outputs = breaks_precede_outputs(arrows);
    let mut all = Vec::with_capacity(arrows.len());
    let mut size = SizeLimit::default();
    for &arrow in arrows {
        let Some(value) = arrow.label() else {
            let error = Error::at(&arrow.span, "this arrow has no label");
            return Err(error.help("write `label=\"input/output\"`, or `label=\"ε\"` for a step that nobody sees"));
        };
        for (source, target) in directions(graph, arrow) {
            let mut add = |label: Cow<'g, str>, output: Option<String>| {
                size.add(label.len() + output.as_ref().map_or(0, String::len), &arrow.span)?;
                all.push(Transition { source, target, label, output, arrow });
                Ok(())
            };
            match value.is_html.then(|| text::around_html_break(&value.text).filter(|_| breaks_precede_outputs)) {
                Some(Some((inputs, output))) => {
                    let output = text::from_html(output);
                    inputs.split('|').try_for_each(|input| add(text::from_html(input).into(), Some(output.clone())))?
                }
                Some(None) => html_labels(&value.text).into_iter().try_for_each(|label| add(label.into(), None))?,
                None if !value.text.contains('\\') && !value.text.contains('\n') => {
                    add(Cow::Borrowed(&value.text), None)?
                }
                None => quoted_labels(graph, arrow, &value.text)
                    .into_iter()
                    .try_for_each(|label| add(label.into(), None))?,
            }
        }
    }
    Ok(all)
}

/// The source and target of each direction in which the arrow is drawn to point.
fn directions(graph: &Graph, arrow: &Arrow) -> impl Iterator<Item = (usize, usize)> {
    let (forward, back) = match arrow.attributes.text(Key::Direction) {
        _ if arrow.source == arrow.target => (true, false),
        "forward" => (true, false),
        "back" => (false, true),
        "both" => (true, true),
        _ => (true, !graph.is_directed),
    };
    [forward.then_some((arrow.source, arrow.target)), back.then_some((arrow.target, arrow.source))]
        .into_iter()
        .flatten()
}

/// Whether `<br/>` comes between inputs and their output, as LearnLib has it, and not between whole transitions.
fn breaks_precede_outputs(arrows: &[&Arrow]) -> bool {
    let mut all_are_plain_pairs = true;
    for value in arrows.iter().filter_map(|arrow| arrow.label()) {
        if !value.is_html || text::around_html_break(&value.text).is_none() {
            all_are_plain_pairs = false;
            continue;
        }
        let lines = text::html_lines(&value.text);
        if !are_transitions(&lines) {
            return true;
        }
        all_are_plain_pairs &= lines.len() == 2 && !lines[0].contains(WIDE_SLASH);
    }
    all_are_plain_pairs
}

fn html_labels(html: &str) -> Vec<String> {
    let lines = text::html_lines(html);
    if lines.len() > 1 && are_transitions(&lines) { lines } else { vec![text::from_html(html)] }
}

fn quoted_labels(graph: &Graph, arrow: &Arrow, written: &str) -> Vec<String> {
    let (tail, head) = (&graph.nodes[arrow.source].name.text, &graph.nodes[arrow.target].name.text);
    let label = text::with_names(written, &[('T', tail), ('H', head)]);
    let lines = text::lines(&label);
    if lines.len() > 1 && are_transitions(&lines) {
        lines.into_iter().map(String::from).collect()
    } else {
        vec![label.into()]
    }
}

/// Whether each line is a whole transition, all in the same style.
fn are_transitions(lines: &[impl AsRef<str>]) -> bool {
    let all = |test: &dyn Fn(&str) -> bool| lines.iter().all(|line| test(line.as_ref()));
    all(&|line| line.matches(WIDE_SLASH).count() == 1)
        || all(&|line| line.matches('/').count() == 1 && !line.contains(WIDE_SLASH))
        || all(&|line| Probability::ending(line).is_some_and(|probability| probability.has_fraction))
}
