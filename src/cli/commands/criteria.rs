use clap::Args;

use crate::cli::{Exit, console};
use crate::{Criterion, Result};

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
    let criteria = match &arguments.name {
        Some(name) => vec![Criterion::named(name)?],
        None => Criterion::built_in(),
    };
    if arguments.json {
        console::json(&criteria)?;
    } else if arguments.name.is_some() {
        console::data(|out| out.write_all(criteria[0].observer.as_bytes()))?;
    } else {
        let width = criteria.iter().map(|criterion| criterion.name.len()).max().unwrap_or(0);
        for Criterion { name, description, .. } in &criteria {
            console::say(format!("{name:width$}  {description}"))?;
        }
    }
    Ok(Exit::Success)
}
