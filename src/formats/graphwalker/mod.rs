//! GraphWalker's models, from its JSON and from yEd's GraphML.
//!
//! `json` and `graphml` give a `drawing` for each model. `join` makes one `network` of them, in which `script` has
//! turned their JavaScript into `code`. `typing` finds the kinds of the variables' values. `lower` makes the machine,
//! with the help of `unset` and `counters`, and finds its dead edges.

mod code;
mod counters;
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
mod names;
mod network;
mod numbers;
mod script;
mod step;
mod typing;
mod unset;

use std::sync::Arc;

use self::lower::Lowering;
use super::ReadOptions;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::source::SourceFile;

pub fn read(first: &Arc<SourceFile>, additions: &ReadOptions) -> Result<Lowering> {
    let mut drawings = Vec::new();
    for file in std::iter::once(first).chain(&additions.files) {
        match files::extension(&file.name).as_str() {
            "json" => drawings.extend(json::read(file)?),
            "graphml" => drawings.push(graphml::read(file)?),
            _ => {
                return Err(Error::usage(format!("{} is no GraphWalker model: expected .json or .graphml", file.name)));
            }
        }
    }
    let identifiers = names::Identifiers::new(!additions.external.is_empty());
    let network = join::network(drawings, additions.start_at.as_deref(), identifiers)?;
    let named = external::find(&network, &additions.external)?;
    let types = typing::infer(&network, &named)?;
    Ok(Lowering::new(first.stem(), network, types, named))
}
