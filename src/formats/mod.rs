//! One reader for each file format. All of them give the one `Model`.

pub mod aut;
mod convert;
mod dot;
mod graphwalker;
mod lts;
mod machine;
pub mod native;
pub mod provenance;
pub mod trace;
mod uppaal;
mod xml;

use std::sync::Arc;

use self::provenance::Provenance;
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
    /// Patterns for the processes that are the system under test. The others are its environment.
    pub system: Vec<String>,
}

/// A model that has been read, with its provenance. Clones share both.
#[derive(Clone)]
pub struct Loaded {
    pub model: Arc<Model>,
    pub provenance: Arc<Provenance>,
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
pub fn read(file: &Arc<SourceFile>, additions: &Additions) -> Result<Loaded> {
    let (mut model, mut provenance) = match Format::of(file, additions)? {
        Format::Native => (native::read(file)?, Provenance::default()),
        Format::Uppaal => uppaal::read(file)?,
        Format::GraphWalker => graphwalker::read(file, additions)?.into_model()?,
        Format::Dot => dot::read(file, additions)?.into_model()?,
        Format::Aldebaran => aut::read(file, &additions.outputs)?.into_model()?,
    };
    model.draw_boundary(&additions.system)?;
    if !model.unobserved_broadcasts.is_empty() {
        let names = model.unobserved_broadcasts.join("`, `");
        let what =
            "tests do not expect the broadcasts that the environment never receives, and logs may have them or not";
        provenance.notes.push(format!("{what}: `{names}`"));
    }
    Ok(Loaded { model: model.into(), provenance: provenance.into() })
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
