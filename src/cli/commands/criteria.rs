use clap::Args;
use serde::Serialize;

use crate::base::error::Result;
use crate::base::toml_file::TomlFile;
use crate::cli::{Exit, console};
use crate::criteria::built_in::{self, BUILT_IN};
use crate::criteria::document::Document;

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

#[derive(Serialize)]
struct Criterion {
    name: String,
    description: String,
    /// The text of its file.
    observer: String,
}

impl Criterion {
    fn named(name: &str) -> Result<Criterion> {
        let file = built_in::source(name)?;
        let document: Document = TomlFile(file.clone()).parse()?;
        Ok(Criterion { name: file.stem(), description: document.description, observer: file.text.clone() })
    }
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let criteria = match &arguments.name {
        Some(name) => vec![Criterion::named(name)?],
        None => BUILT_IN.iter().map(|(name, _)| Criterion::named(name)).collect::<Result<_>>()?,
    };
    if arguments.json {
        console::json(&criteria)?;
    } else if arguments.name.is_some() {
        console::data(|out| out.write_all(criteria[0].observer.as_bytes()))?;
    } else {
        let width = criteria.iter().map(|criterion| criterion.name.len()).max().unwrap_or(0);
        for Criterion { name, description, .. } in &criteria {
            console::say(&format!("{name:width$}  {description}"))?;
        }
    }
    Ok(Exit::Success)
}
