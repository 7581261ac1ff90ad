//! Turns an `[[edge]]` with several locations or inputs into one edge for each, and finds out which edges are `else`.

use std::sync::Arc;

use super::document::{Edge, Names, Process};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::spanned::Spanned;
use crate::base::toml_file::TomlFile;
use crate::base::{Map, OrderedSet, Set};
use crate::model::builder::check_edge_count;
use crate::model::lang::ast::Name;
use crate::model::lang::check::Checker;
use crate::model::lang::parse;
use crate::model::lang::program::{ActionId, Direction, Program};
use crate::model::syntax::{EdgeSyntax, Template, UniqueNames};
use crate::model::toml_values as values;

const EVERY: &str = "*";
const ELSE: &str = "else";

/// What `from` or `input` stands for.
pub enum Selection<T> {
    One(T),
    Listed(Vec<T>),
    Every(Span),
}

impl Selection<Name> {
    /// `is_a_name` tells whether the model has something that is really called `*`.
    pub fn read(file: &TomlFile, written: &Spanned<Names>, is_a_name: bool) -> Result<Self> {
        let listed = match written.get_ref() {
            Names::One(text) if text.trim() == EVERY && !is_a_name => return Ok(Selection::Every(file.span(written))),
            Names::One(text) => {
                let name = Name::trimmed(file.text_at(text, written.span()));
                return name
                    .map(Selection::One)
                    .ok_or_else(|| Error::at(&file.span(written), "a name cannot be empty"));
            }
            Names::List(listed) if listed.is_empty() => {
                return Err(Error::at(&file.span(written), "this list is empty, so there would be no edge"));
            }
            Names::List(listed) => values::names(file, listed)?,
        };
        let mut seen = Set::default();
        for name in &listed {
            if name.text == EVERY && !is_a_name {
                return Err(Error::at(&name.span, "`*` stands for all, so it belongs in no list"));
            } else if !seen.insert(&name.text) {
                return Err(Error::at(&name.span, format!("`{}` is listed twice", name.text)));
            }
        }
        Ok(Selection::Listed(listed))
    }
}

impl<T: Clone> Selection<T> {
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Selection<U> {
        match self {
            Selection::One(one) => Selection::One(convert(one)),
            Selection::Listed(listed) => Selection::Listed(listed.into_iter().map(convert).collect()),
            Selection::Every(span) => Selection::Every(span),
        }
    }

    fn is_one(&self) -> bool {
        matches!(self, Selection::One(_))
    }

    fn members(&self, every: impl FnOnce(&Span) -> Result<Vec<T>>) -> Result<Vec<T>> {
        match self {
            Selection::One(one) => Ok(vec![one.clone()]),
            Selection::Listed(listed) => Ok(listed.clone()),
            Selection::Every(span) => every(span),
        }
    }
}

/// Whether the process has a location that is really called `*`, which `from` then means.
pub fn has_location_called_every(process: &Process) -> bool {
    let targets = process.edge.iter().flat_map(|edge| &edge.get_ref().to);
    targets.chain(&process.initial).chain(process.location.keys()).any(|name| name.get_ref().trim() == EVERY)
}

pub fn has_input_called_every(program: &Program) -> bool {
    program.action_named(Direction::Input, EVERY).is_some()
}

/// Whether the guard is the word `else`, and nothing in its scope has that name.
pub fn is_else(file: &TomlFile, checker: &Checker, process: &Process, edge: &Edge) -> Result<bool> {
    if edge.guard.as_ref().is_none_or(|guard| guard.get_ref().trim() != ELSE) {
        return Ok(false);
    }
    let program = &checker.program;
    let input = match edge.input.as_ref().map(|input| input.get_ref()) {
        Some(Names::One(input)) => program.action_named(Direction::Input, input.trim()),
        _ => None,
    };
    let parameters = input.iter().flat_map(|&input| &program.actions[input].declared);
    let functions = process.functions.as_ref().map(|text| parse::declarations(&file.text(text))).transpose()?;
    let keys = [&process.variables, &process.instances, &edge.select].into_iter().flat_map(|table| table.keys());

    let mut names = (keys.map(|key| key.get_ref().trim()))
        .chain(parameters.map(|&parameter| program.cells[parameter].name.as_str()))
        .chain(functions.iter().flatten().map(|declaration| declaration.name().text.as_str()));
    Ok(checker.lookup(ELSE).is_none() && !names.any(|name| name == ELSE))
}

/// An `[[edge]]` as it is written.
pub struct WrittenEdge {
    /// All but its ends and its input.
    pub common: EdgeSyntax,
    pub sources: Selection<usize>,
    /// `None` for a loop.
    pub target: Option<usize>,
    pub inputs: Option<Selection<Name>>,
}

impl WrittenEdge {
    /// Whether a run at `location` gets anywhere by this edge, or the edge is meant for that location. A loop at every
    /// location says nothing about any one of them.
    pub fn leads_from(&self, location: usize) -> bool {
        match &self.sources {
            Selection::One(source) => *source == location,
            Selection::Listed(sources) => sources.contains(&location),
            Selection::Every(_) => self.target.is_some(),
        }
    }

    fn has_one_input(&self) -> bool {
        self.inputs.as_ref().is_none_or(Selection::is_one)
    }

    fn is_plain(&self) -> bool {
        self.sources.is_one() && self.has_one_input() && !self.common.is_else
    }
}

/// The locations and inputs of one written edge. It has no input if the second list holds `None`.
struct Extent {
    sources: OrderedSet<usize>,
    inputs: Vec<Option<Name>>,
}

impl Extent {
    fn pairs(&self) -> impl Iterator<Item = (usize, Option<&Name>)> {
        self.sources.iter().flat_map(|&source| self.inputs.iter().map(move |input| (source, input.as_ref())))
    }

    fn size(&self) -> usize {
        self.sources.len().saturating_mul(self.inputs.len())
    }

    fn is_narrower_than(&self, other: &Extent) -> bool {
        let theirs: Set<&str> = other.inputs.iter().flatten().map(|input| input.text.as_str()).collect();
        self.size() < other.size()
            && self.sources.is_subset(&other.sources)
            && self.inputs.iter().flatten().all(|input| theirs.contains(input.text.as_str()))
    }
}

/// Adds the edges to `template`, which has all of its locations. `input = "*"` stands for `every_input`.
pub fn expand(
    written: Vec<WrittenEdge>,
    every_input: &[&str],
    program: &Program,
    template: &mut Template,
) -> Result<()> {
    let star = template.locations.get(EVERY).filter(|_| !written.iter().all(WrittenEdge::is_plain));
    if let Some(location) = star {
        let error = Error::at(&location.name.span, "a location cannot be called `*` in a process with lists or `else`");
        return Err(error.help("an edge without `to` stays where it is"));
    }

    let (mut extents, mut count) = (Vec::new(), 0_usize);
    for edge in &written {
        let extent = extent(edge, every_input, template)?;
        count = count.saturating_add(extent.size());
        check_edge_count(count, &edge.common.span)?;
        extents.push(extent);
    }
    let refusals = narrowest_refusals(&written, &extents, template)?;

    let mut names = UniqueNames::new('#');
    for name in written.iter().flat_map(|edge| &edge.common.name) {
        names.reserve(&name.text);
    }
    for (position, (edge, extent)) in written.iter().zip(&extents).enumerate() {
        let parameters = (!edge.has_one_input()).then(|| shared_parameters(extent, program));
        for (source, input) in extent.pairs() {
            if edge.common.is_else && input.is_some_and(|input| refusals[&(source, input.text.as_str())] != position) {
                continue;
            }
            let (target, input, parameters) = (edge.target.unwrap_or(source), input.cloned(), parameters.clone());
            let mut copy = EdgeSyntax { source, target, input, parameters, ..edge.common.clone() };
            copy.name = name(edge, &copy, template, &mut names);
            template.edges.push(copy);
        }
    }
    Ok(())
}

fn extent(edge: &WrittenEdge, every_input: &[&str], template: &Template) -> Result<Extent> {
    let sources = edge.sources.members(|_| Ok((0..template.locations.len()).collect()))?.into_iter().collect();
    let Some(inputs) = &edge.inputs else { return Ok(Extent { sources, inputs: vec![None] }) };
    let inputs = inputs.members(|span| match every_input {
        [] => Err(Error::at(span, "`*` stands for no input here").help("name the inputs, in a list")),
        _ => Ok(every_input.iter().map(|input| Name::new(input, span)).collect()),
    })?;
    Ok(Extent { sources, inputs: inputs.into_iter().map(Some).collect() })
}

/// For each location and input, the position of the `else` edge that has it. An edge for a part of another's locations
/// and inputs is an exception to that other one.
fn narrowest_refusals<'a>(
    written: &[WrittenEdge],
    extents: &'a [Extent],
    template: &Template,
) -> Result<Map<(usize, &'a str), usize>> {
    let mut refusals = Vec::from_iter((0..written.len()).filter(|&position| written[position].common.is_else));
    refusals.sort_by_key(|&position| extents[position].size());

    let (mut narrowest, mut compared) = (Map::default(), Set::default());
    for wider in refusals {
        for (source, input) in extents[wider].pairs().filter_map(|(source, input)| Some((source, &input?.text))) {
            let first = *narrowest.entry((source, input.as_str())).or_insert(wider);
            if first != wider && compared.insert((first, wider)) && !extents[first].is_narrower_than(&extents[wider]) {
                let (location, line) = (&template.locations[source].name.text, written[first].common.span.line());
                let message = format!("this `else` edge and that on line {line} both take `{input}` in `{location}`");
                let help =
                    "two may overlap only if one has just a part of the other's locations and inputs; it then wins";
                return Err(Error::at(&written[wider].common.span, message).help(help));
            }
        }
    }
    Ok(narrowest)
}

/// The names of the parameters that all of the inputs have.
fn shared_parameters(extent: &Extent, program: &Program) -> Arc<[String]> {
    let inputs = extent.inputs.iter().flatten().filter_map(|input| program.action_named(Direction::Input, &input.text));
    let names = |input: ActionId| {
        program.actions[input].declared.iter().map(|&cell| program.cells[cell].name.clone()).collect()
    };
    let shared = inputs.map(|input: ActionId| -> Vec<String> { names(input) }).reduce(|mut shared, own| {
        shared.retain(|name| own.contains(name));
        shared
    });
    shared.unwrap_or_default().into()
}

/// `name@location:input`, with each of the two parts only if the edge was written for several. So a name stays the same
/// when a location or an input is added.
fn name(edge: &WrittenEdge, copy: &EdgeSyntax, template: &Template, names: &mut UniqueNames) -> Option<Name> {
    let [source, target] = [copy.source, copy.target].map(|position| &template.locations[position].name.text);
    let input = copy.input.as_ref().map_or(String::new(), |input| format!(":{}", input.text));
    let text = match &copy.name {
        Some(name) => {
            let source = if edge.sources.is_one() { String::new() } else { format!("@{source}") };
            format!("{}{source}{}", name.text, if edge.has_one_input() { "" } else { &input })
        }
        None if copy.is_else => names.take(&format!("{ELSE}@{source}{input}")),
        None if edge.has_one_input() => return None,
        None => names.take(&format!("{source}->{target}{input}")),
    };
    Some(Name { text, span: copy.span.clone() })
}
