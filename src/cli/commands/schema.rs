use clap::{Args, CommandFactory, ValueEnum};
use schemars::Schema;
use schemars::generate::SchemaSettings;

use crate::base::error::Result;
use crate::cli::config::Config;
use crate::cli::{CommandLine, Exit, console};
use crate::criteria;
use crate::formats::native;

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
        Kind::Observer => ("obscov observer", generator.into_root_schema_for::<criteria::document::Document>()),
        Kind::Config => ("obscov config", described(generator.into_root_schema_for::<Config>())),
    };
    schema.insert("title".to_owned(), title.into());
    console::json(&schema)?;
    Ok(Exit::Success)
}

/// A config's keys are options, so editors can show each one's line of `--help`.
fn described(mut config: Schema) -> Schema {
    let command_line = CommandLine::command();
    let options = command_line.get_subcommands().flat_map(|command| command.get_arguments());
    for option in options {
        let (Some(name), Some(help)) = (option.get_long(), option.get_help()) else { continue };
        let property = config.pointer_mut(&format!("/properties/{name}")).and_then(|key| key.as_object_mut());
        if let Some(property) = property {
            property.entry("description").or_insert(help.to_string().into());
        }
    }
    config
}
