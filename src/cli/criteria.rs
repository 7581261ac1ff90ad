use clap::Args;
use serde_json::json;

use super::{Exit, console};
use crate::base::error::Result;
use crate::base::toml_file::TomlFile;
use crate::observer::built_in::{self, BUILT_IN};
use crate::observer::document::Document;

/// List the built-in criteria, or show one's observer file
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov criteria\n  obscov criteria def-use > my-def-use.toml")]
pub struct Arguments {
    /// The criterion to show
    name: Option<String>,
    /// Print names, descriptions and files as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let names: Vec<&str> =
        arguments.name.as_deref().map_or_else(|| BUILT_IN.iter().map(|(name, _)| *name).collect(), |name| vec![name]);
    let mut criteria = Vec::new();
    for name in names {
        let file = built_in::source(name)?;
        criteria.push((file.stem(), TomlFile(file.clone()).parse::<Document>()?.description, file));
    }
    if arguments.json {
        let entries = criteria.iter().map(
            |(name, description, file)| json!({ "name": name, "description": description, "observer": file.text }),
        );
        console::json(&entries.collect::<Vec<_>>())?;
    } else if arguments.name.is_some() {
        console::data(|out| out.write_all(criteria[0].2.text.as_bytes()))?;
    } else {
        let width = criteria.iter().map(|(name, ..)| name.len()).max().unwrap_or(0);
        console::data(|out| {
            criteria.iter().try_for_each(|(name, description, _)| writeln!(out, "{name:width$}  {description}"))
        })?;
    }
    Ok(Exit::Success)
}
