//! One reader for each file format. All of them give the one `Model`.

pub mod aut;
mod convert;
mod dot;
mod graphwalker;
mod machine;
pub mod native;
mod uppaal;
mod xml;

use std::sync::Arc;

use self::machine::Machine;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::source::SourceFile;
use crate::model::Model;

/// What a GraphWalker model may need besides its first file.
#[derive(Default)]
pub struct Additions {
    pub files: Vec<Arc<SourceFile>>,
    /// The name or id of the element at which walks begin.
    pub start_at: Option<String>,
}

/// Reads `file` in the format that its extension names.
pub fn model(file: &Arc<SourceFile>) -> Result<Model> {
    model_with(file, &Additions::default())
}

pub fn model_with(file: &Arc<SourceFile>, additions: &Additions) -> Result<Model> {
    match files::extension(&file.name).as_str() {
        "toml" => refuse_additions(file, additions).and_then(|()| native::read(file)),
        "xml" | "xta" | "ta" => refuse_additions(file, additions).and_then(|()| uppaal::read(file)),
        _ => machine(file, additions)?.into_model(),
    }
}

/// The model as the text of a TOML file.
pub fn as_toml(file: &Arc<SourceFile>, additions: &Additions) -> Result<String> {
    if files::extension(&file.name) == "toml" {
        return Err(Error::new(format!("{} is TOML already", file.name)));
    }
    let machine = machine(file, additions)?;
    let text = convert::to_toml(&machine);
    // Errors that the original has are best shown in the original.
    machine.into_model()?;
    native::read(&SourceFile::new("the converted model", &text))?;
    Ok(text)
}

fn machine(file: &Arc<SourceFile>, additions: &Additions) -> Result<Machine> {
    let read = match files::extension(&file.name).as_str() {
        "json" | "graphml" => return graphwalker::read(file, additions),
        "dot" | "gv" => dot::read,
        "aut" => aut::read,
        "xml" | "xta" | "ta" => {
            return Err(Error::new("UPPAAL models cannot be converted: every command reads them as they are"));
        }
        _ => {
            let error = Error::new(format!("cannot tell the format of the model {}", file.name));
            return Err(error.help("a model's extension is .toml, .dot, .aut, .xml, .xta, .ta, .json or .graphml"));
        }
    };
    refuse_additions(file, additions)?;
    read(file)
}

fn refuse_additions(file: &SourceFile, additions: &Additions) -> Result<()> {
    if additions.files.is_empty() && additions.start_at.is_none() {
        return Ok(());
    }
    Err(Error::new(format!("--with and --start-at are for GraphWalker models, and {} is none", file.name)))
}
