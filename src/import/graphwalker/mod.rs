//! GraphWalker's models, from its JSON and from yEd's GraphML.
//!
//! Both readers give `drawing`s. `join` makes one `network` of them, in which `script` has turned their JavaScript
//! into `code`. `typing` and `counters` find the variables' types, and `lower` makes the machine.

mod code;
mod counters;
mod dead;
mod drawing;
mod graphml;
mod join;
mod json;
mod label;
mod lower;
mod names;
mod network;
mod script;
mod step;
mod typing;
mod unset;

use std::sync::Arc;

use super::Additions;
use super::machine::Machine;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::source::SourceFile;

pub fn read(first: &Arc<SourceFile>, additions: &Additions) -> Result<Machine> {
    let mut drawings = Vec::new();
    for file in std::iter::once(first).chain(&additions.files) {
        match files::extension(&file.name).as_str() {
            "json" => drawings.extend(json::read(file)?),
            "graphml" => drawings.push(graphml::read(file)?),
            _ => return Err(Error::new(format!("{} is no GraphWalker model: expected .json or .graphml", file.name))),
        }
    }
    let mut network = join::network(drawings, additions.start_at.as_deref())?;
    let kinds = typing::infer(&network)?;
    let ranges = counters::bound(&mut network, &kinds);
    Ok(lower::machine(first.stem(), network, &kinds, &ranges))
}
