//! What DOT and Aldebaran files share: labelled transitions, labels marked with `?` and `!`, and probabilities.

use wildmatch::WildMatch;

use super::machine::Machine;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::base::{OrderedSet, Set, limits, shortened};
use crate::model::builder::check_edge_count;
use crate::model::lang::ast::Name;
use crate::model::lang::program::Direction;
use crate::model::syntax::EdgeSyntax;

pub const PROBABILITIES_DROPPED: &str = "the probabilities are dropped: each branch is possible";

/// How far from 1 the rounded probabilities of a distribution may add up.
pub const SUM_TOLERANCE: f64 = 0.025;

/// A number from 0 to 1, such as `0.25`, `1e-05` or `1/3`.
pub fn probability(text: &str) -> Option<f64> {
    let number = |text: &str| text.trim().parse::<f64>().ok();
    let value = match text.split_once('/') {
        // mCRL2's fractions are exact, so their terms may be too large for a float. Only their sum is ever checked.
        Some((numerator, denominator)) if number(denominator)?.is_infinite() => number(numerator).map(|_| 0.0)?,
        Some((numerator, denominator)) => number(numerator)? / number(denominator)?,
        None => number(text)?,
    };
    (0.0..=1.0).contains(&value).then_some(value)
}

/// Enforces the limits on edges and text as they are made, because one short statement can stand for very many.
#[derive(Default)]
pub struct SizeLimit {
    edges: usize,
    bytes: u64,
}

impl SizeLimit {
    pub fn add(&mut self, bytes: usize, span: &Span) -> Result<()> {
        self.edges += 1;
        check_edge_count(self.edges, span)?;
        self.add_text(bytes, span)
    }

    pub fn add_text(&mut self, bytes: usize, span: &Span) -> Result<()> {
        self.bytes += bytes as u64;
        if self.bytes > limits::FILE_BYTES {
            let message =
                format!("the model is too large: the limit is {} MiB of names and labels", limits::FILE_BYTES >> 20);
            return Err(Error::at(span, message));
        }
        Ok(())
    }
}

/// Builds a `Machine` from labelled transitions.
pub struct Lts {
    machine: Machine,
    size: SizeLimit,
}

impl Lts {
    pub fn new(file: &SourceFile) -> Self {
        Lts { machine: Machine::new(file.stem()), size: SizeLimit::default() }
    }

    /// The position of the state `name`, which is added if it is new.
    pub fn state(&mut self, name: &Name) -> usize {
        let template = &mut self.machine.template;
        template.locations.get_index_of(&name.text).unwrap_or_else(|| template.location(name.clone()))
    }

    /// The system picks one of several initial states by a hidden edge, from a location that is added for this.
    pub fn start_at(&mut self, states: Vec<Name>) {
        if let [only] = &states[..] {
            self.machine.template.initial = self.state(only);
            return;
        }
        let before = self.state(&Name::new(BEFORE_THE_START, &states[0].span));
        self.machine.template.initial = before;
        self.machine.template.locations[before].hidden = true;
        for state in states {
            let edge = EdgeSyntax::plain(before, self.state(&state), state.span);
            self.machine.add_edge(EdgeSyntax { hidden: true, ..edge }, "", "");
        }
    }

    /// Adds a transition. An empty `input` or `output` means that it has none.
    pub fn add(&mut self, (source, target): (usize, usize), input: &str, output: &str, span: &Span) -> Result<()> {
        let name_bytes = |state: usize| self.machine.template.locations[state].name.text.len();
        self.size.add(name_bytes(source) + name_bytes(target) + input.len() + output.len(), span)?;
        self.machine.add_edge(EdgeSyntax::plain(source, target, span.clone()), input, output);
        Ok(())
    }

    /// Gives the machine. If it has no outputs, a note says so, and ends with the advice `next_step`.
    pub fn finish(mut self, next_step: &str) -> Machine {
        if !self.machine.actions.keys().any(|(direction, _)| *direction == Direction::Output) {
            let note = format!("the model has no outputs, so tests expect nothing: {next_step}");
            self.machine.provenance.notes.push(note);
        }
        self.machine
    }
}

/// The location before several initial states. No state has this name: in DOT, it marks the tail of a start arrow.
pub const BEFORE_THE_START: &str = "__start";

/// Tells inputs from outputs, by a `?` or `!` at either end of a label, or else by `--outputs`.
pub struct Marks<'a> {
    unmarked_outputs: Set<&'a str>,
    /// Whether more labels begin with a mark than end with one. That decides labels such as `!ready?`.
    are_mostly_prefixes: bool,
}

impl<'a> Marks<'a> {
    /// `labels` are all those of `file` that are not internal. Each of the `globs` must match one that has no mark.
    pub fn new(labels: impl Iterator<Item = &'a str>, globs: &[String], file: &SourceFile) -> Result<Self> {
        let labels: OrderedSet<&str> = labels.collect();
        let prefixed = labels.iter().filter(|label| prefix(label).is_some()).count();
        let suffixed = labels.iter().filter(|label| suffix(label).is_some()).count();

        let unmarked: Vec<&str> = labels.into_iter().filter(|label| !is_marked(label)).collect();
        let mut unmarked_outputs = Set::default();
        for glob in globs {
            let pattern = WildMatch::new(glob.trim());
            let mut matches = unmarked.iter().filter(|label| pattern.matches(label)).peekable();
            if matches.peek().is_none() {
                return Err(matches_nothing(glob, &unmarked, file));
            }
            unmarked_outputs.extend(matches);
        }
        Ok(Marks { unmarked_outputs, are_mostly_prefixes: prefixed > suffixed })
    }

    /// The label's input and output, one of which is empty.
    pub fn actions<'l>(&self, label: &'l str) -> (&'l str, &'l str) {
        let marked =
            if self.are_mostly_prefixes { prefix(label).or(suffix(label)) } else { suffix(label).or(prefix(label)) };
        match marked {
            Some(actions) => actions,
            None if self.unmarked_outputs.contains(label) => ("", label),
            None => (label, ""),
        }
    }

    /// The effect of `--outputs`, for `Provenance::options`. Globs that pick the same labels give the same model.
    pub fn options(&self) -> Vec<String> {
        let mut options: Vec<String> = self.unmarked_outputs.iter().map(|label| format!("output {label}")).collect();
        options.sort();
        options
    }
}

pub fn is_marked(label: &str) -> bool {
    prefix(label).or(suffix(label)).is_some()
}

fn prefix(label: &str) -> Option<(&str, &str)> {
    let (mark, name) = label.split_at_checked(1)?;
    marked_action(mark, name)
}

fn suffix(label: &str) -> Option<(&str, &str)> {
    let (name, mark) = label.split_at_checked(label.len().checked_sub(1)?)?;
    marked_action(mark, name)
}

/// A `?` or `!` alone is a name, not a mark.
fn marked_action<'l>(mark: &str, name: &'l str) -> Option<(&'l str, &'l str)> {
    match mark {
        _ if name.is_empty() => None,
        "?" => Some((name, "")),
        "!" => Some(("", name)),
        _ => None,
    }
}

fn matches_nothing(glob: &str, unmarked: &[&str], file: &SourceFile) -> Error {
    const SHOWN: usize = 8;
    let error = Error::usage(format!("--outputs `{glob}` matches no unmarked label of {}", file.name));
    if unmarked.is_empty() {
        return error.help("each of its labels is internal, or has a `?` or `!` already");
    }
    let shown: Vec<String> = unmarked.iter().take(SHOWN).map(|label| format!("`{}`", shortened(label, 40))).collect();
    let more = if unmarked.len() > SHOWN { ", …" } else { "" };
    error.help(format!("a glob must match a whole label, and these are unmarked: {}{more}", shown.join(", ")))
}
