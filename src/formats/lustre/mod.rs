//! Lustre programs. A step is the input `cycle` and the output `result`, and the state has a variable for each `pre`.
//!
//! `parse` gives the `syntax`. `typing` checks a node, and splits it into equations of one variable each, whose right
//! sides are the model's own `code`. `network` makes a copy of those for each call, and sorts them. `nil` finds where
//! the first value of a `pre` matters. `ranges` finds what may overflow or leave an array, `undefined` decides what
//! follows from that, and `lower` builds the model.

mod code;
mod lower;
mod network;
mod nil;
mod node;
mod notation;
mod parse;
mod ranges;
mod syntax;
#[cfg(test)]
mod twin;
mod typing;
mod undefined;

use std::sync::Arc;

use self::network::Network;
use self::nil::Nil;
use self::syntax::{Node, Program};
use self::typing::Globals;
use self::undefined::Undefined;
use super::ReadOptions;
use super::provenance::Provenance;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::base::{shortened, suggest};
use crate::model::Model;

pub fn read(file: &Arc<SourceFile>, options: &ReadOptions) -> Result<(Model, Provenance)> {
    let program = parse::program(file)?;
    let main = match &options.node {
        Some(name) => named_node(&program, name, file)?,
        None => main_node(&program, file)?,
    };
    let mut globals = Globals::new(&program)?;
    let network = Network::new(&mut globals, main)?;
    let nil = Nil::of(&network);
    let undefined = Undefined::of(&network, &nil, &globals.builder.checker);
    let model = lower::model(globals.builder, &network, &nil, &undefined, &main.name)?;
    let provenance = Provenance {
        notes: unchecked_properties(&program, &network).into_iter().chain(no_run(&network, &nil)).collect(),
        options: vec![format!("node {}", main.name.text)],
        proviso: undefined.proviso,
        ..Provenance::default()
    };
    Ok((model, provenance))
}

fn named_node<'a>(program: &'a Program, name: &str, file: &SourceFile) -> Result<&'a Node> {
    let hint = || suggest::hint(name, program.nodes.keys().map(String::as_str));
    program
        .nodes
        .get(name)
        .ok_or_else(|| Error::usage(format!("{} has no node `{name}`", file.name)).maybe_help(hint()))
}

fn main_node<'a>(program: &'a Program, file: &Arc<SourceFile>) -> Result<&'a Node> {
    let mut marked = program.nodes.values().filter_map(|node| Some((node, node.main_mark.as_ref()?)));
    match (marked.next(), marked.next()) {
        (Some((first, _)), Some((_, mark))) => {
            let message = format!("`{}` has `--%MAIN` too", first.name.text);
            Err(Error::at(mark, message).help("choose the main node with `--node`"))
        }
        (Some((only, _)), None) => Ok(only),
        (None, _) => {
            program.nodes.values().last().ok_or_else(|| Error::at(&file.span(0..0), "the program has no node"))
        }
    }
}

fn unchecked_properties(program: &Program, network: &Network) -> Option<String> {
    const MOST_CHARACTERS: usize = 200;
    let left_out = program.nodes.iter().filter(|(name, node)| !node.properties.is_empty() && !network.has_node(name));
    let names = shortened(&Vec::from_iter(left_out.map(|(name, _)| format!("`{name}`"))).join(", "), MOST_CHARACTERS);
    (!names.is_empty()).then(|| format!("the main node never calls {names}, whose properties `--node` can check"))
}

fn no_run(network: &Network, nil: &Nil) -> Option<String> {
    let line = network.flows[nil.false_assertion?].name.span.line();
    Some(format!(
        "the assertion at line {line} is false at the first step, so there is no run and every proof is empty"
    ))
}

/// Refuses a part of Lustre that lies outside what is read. `what` is a plural.
fn unsupported(span: &Span, what: &str) -> Error {
    Error::at(span, format!("{what} are not supported"))
}
