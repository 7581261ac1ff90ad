//! One reader for each file format. All of them give the one `Model`.

pub mod aut;
mod convert;
mod dot;
mod graphwalker;
mod lts;
mod machine;
pub mod native;
pub mod trace;
mod uppaal;
mod xml;

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::source::SourceFile;
use crate::model::Model;

/// What a model may need besides its first file.
#[derive(Default)]
pub struct Additions {
    pub files: Vec<Arc<SourceFile>>,
    /// The name or id of the element at which walks begin.
    pub start_at: Option<String>,
    /// Variables of a GraphWalker model that test code sets.
    pub external: Vec<String>,
    /// Patterns for the unmarked labels of an Aldebaran or DOT file that are outputs.
    pub outputs: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Native,
    Uppaal,
    GraphWalker,
    Dot,
    Aldebaran,
}

impl Format {
    /// The format that the extension of `file` names, which must be one that takes the `additions`.
    fn of(file: &SourceFile, additions: &Additions) -> Result<Format> {
        let format = match files::extension(&file.name).as_str() {
            "toml" => Format::Native,
            "xml" | "xta" | "ta" => Format::Uppaal,
            "json" | "graphml" => Format::GraphWalker,
            "dot" | "gv" => Format::Dot,
            "aut" => Format::Aldebaran,
            _ => {
                let error = Error::input(format!("cannot tell the format of the model {}", file.name));
                return Err(error.help("a model's extension is .toml, .dot, .aut, .xml, .xta, .ta, .json or .graphml"));
            }
        };
        let options: [(&str, bool, &[Format], &str); 4] = [
            ("--with", !additions.files.is_empty(), &[Format::GraphWalker], "GraphWalker"),
            ("--start-at", additions.start_at.is_some(), &[Format::GraphWalker, Format::Dot], "GraphWalker and DOT"),
            ("--external", !additions.external.is_empty(), &[Format::GraphWalker], "GraphWalker"),
            ("--outputs", !additions.outputs.is_empty(), &[Format::Aldebaran, Format::Dot], ".aut and DOT"),
        ];
        for (option, is_given, formats, their_names) in options {
            if is_given && !formats.contains(&format) {
                return Err(Error::input(format!("{option} is for {their_names} models, and {} is none", file.name)));
            }
        }
        Ok(format)
    }
}

/// Reads `file` in the format that its extension names.
pub fn model(file: &Arc<SourceFile>) -> Result<Model> {
    model_with(file, &Additions::default())
}

pub fn model_with(file: &Arc<SourceFile>, additions: &Additions) -> Result<Model> {
    match Format::of(file, additions)? {
        Format::Native => native::read(file),
        Format::Uppaal => uppaal::read(file),
        Format::GraphWalker => graphwalker::read(file, additions)?.into_model(),
        Format::Dot => dot::read(file, additions)?.into_model(),
        Format::Aldebaran => aut::read(file, &additions.outputs)?.into_model(),
    }
}

/// The model as the text of a TOML file.
pub fn as_toml(file: &Arc<SourceFile>, additions: &Additions) -> Result<String> {
    let machine = match Format::of(file, additions)? {
        Format::Native => return Err(Error::input(format!("{} is TOML already", file.name))),
        Format::Uppaal => {
            return Err(Error::input("UPPAAL models cannot be converted: every command reads them as they are"));
        }
        Format::GraphWalker => graphwalker::read(file, additions)?,
        Format::Dot => dot::read(file, additions)?,
        Format::Aldebaran => aut::read(file, &additions.outputs)?,
    };
    let text = convert::to_toml(&machine);

    // Errors that the original has are best shown in the original.
    machine.into_model()?;
    native::read(&SourceFile::new("the converted model", &text))?;
    Ok(text)
}
