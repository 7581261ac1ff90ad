//! GraphWalker's models, from its JSON and from yEd's GraphML.
//!
//! Both readers give `drawing`s. `join` makes one `network` of them, in which `script` has turned their JavaScript
//! into `code`. `typing` finds the kinds of the variables' values, and `lower` makes the machine.

mod causes;
mod code;
mod counters;
mod dead;
mod drawing;
mod external;
mod graphml;
mod gson;
mod join;
mod js;
mod json;
mod kind;
mod label;
mod lower;
mod magnitudes;
mod names;
mod narrowing;
mod network;
mod numbers;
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
            _ => {
                return Err(Error::input(format!("{} is no GraphWalker model: expected .json or .graphml", file.name)));
            }
        }
    }
    let identifiers = names::Identifiers::new(!additions.external.is_empty());
    let mut network = join::network(drawings, additions.start_at.as_deref(), identifiers)?;
    let named = external::find(&network, &additions.external)?;
    let mut types = typing::infer(&network, &named)?;
    let external = external::detach(&mut network, &mut types, &named);

    let mut machine = lower::machine(first.stem(), network, types, external)?;
    machine.provenance.options = named.iter().map(|variable| format!("external {variable}")).collect();
    Ok(machine)
}
