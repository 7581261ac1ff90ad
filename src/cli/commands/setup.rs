//! The commands that need no model: `criteria`, `init`, `schema` and `completions`.

use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::cli::{CommandLine, Exit, console, options};
use crate::report::printable;
use crate::{Criterion, FileKind, Result};

/// List the built-in criteria, or show one's observer file
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov criteria\n  obscov criteria def-use > my-def-use.toml")]
pub struct Criteria {
    /// The criterion to show
    name: Option<String>,
    /// Print names, descriptions and files as JSON
    #[arg(long)]
    json: bool,
}

pub fn criteria(arguments: Criteria) -> Result<Exit> {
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

/// Write a small model, observer and config to start from
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov init\n  obscov init tests/model")]
pub struct Init {
    /// Where the files go; it is made if it is missing. The default is the current folder
    folder: Option<PathBuf>,
}

pub fn init(arguments: Init) -> Result<Exit> {
    let paths = crate::init(arguments.folder.unwrap_or_default())?.map(|path| printable(&path.display().to_string()));
    for path in &paths {
        console::say(format!("wrote {path}"))?;
    }
    let [model, _, config] = paths.each_ref().map(|path| shlex::try_quote(path).expect("a printable path has no NUL"));
    console::say(format!("next: obscov generate {model} --config {config} --format text"))?;
    Ok(Exit::Success)
}

/// Print the JSON Schema of a kind of TOML file, with which editors complete and check it
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov schema model > model.schema.json")]
pub struct Schema {
    /// The kind of file
    #[arg(ignore_case = true)]
    kind: FileKind,
}

pub fn schema(arguments: Schema) -> Result<Exit> {
    console::json(&match arguments.kind {
        FileKind::Config => options::config_schema(&options::visible(CommandLine::command())),
        kind => kind.schema(),
    })?;
    Ok(Exit::Success)
}

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  obscov completions bash > ~/.local/share/bash-completion/completions/obscov
  obscov completions fish > ~/.config/fish/completions/obscov.fish";

/// Print a script that completes obscov's commands and options in a shell
#[derive(Args)]
#[command(after_help = COMPLETIONS_EXAMPLES)]
pub struct Completions {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn completions(arguments: Completions) -> Result<Exit> {
    // The generator panics if it cannot write, as to a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut options::visible(CommandLine::command()), "obscov", &mut script);
    console::data(|out| out.write_all(&script))?;
    Ok(Exit::Success)
}
