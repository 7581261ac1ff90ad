use clap::{Args, ValueEnum};
use schemars::generate::SchemaSettings;

use super::config::Config;
use super::{Exit, console};
use crate::base::error::Result;
use crate::import::native;
use crate::observer;

/// Print the JSON Schema of a kind of TOML file, with which editors complete and check it
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov schema model > model.schema.json")]
pub struct Arguments {
    /// The kind of file
    #[arg(ignore_case = true)]
    kind: Kind,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Model,
    Observer,
    Config,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    // Draft 7 is the one that TOML editors read.
    let generator = SchemaSettings::draft07().into_generator();
    let (title, mut schema) = match arguments.kind {
        Kind::Model => ("obscov model", generator.into_root_schema_for::<native::document::Document>()),
        Kind::Observer => ("obscov observer", generator.into_root_schema_for::<observer::document::Document>()),
        Kind::Config => ("obscov config", generator.into_root_schema_for::<Config>()),
    };
    schema.insert("title".to_owned(), title.into());
    console::json(&schema)?;
    Ok(Exit::Success)
}
