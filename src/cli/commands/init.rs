use std::path::PathBuf;

use clap::Args;

use crate::cli::{Exit, console};
use crate::report::printable;
use crate::{Result, init};

/// Write a small model, observer and config to start from
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov init\n  obscov init tests/model")]
pub struct Arguments {
    /// Where the files go; it is made if it is missing. The default is the current folder
    folder: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let paths = init(arguments.folder.unwrap_or_default())?.map(|path| printable(&path.display().to_string()));
    for path in &paths {
        console::say(format!("wrote {path}"))?;
    }
    let [model, _, config] = paths.each_ref().map(|path| shlex::try_quote(path).expect("a printable path has no NUL"));
    console::say(format!("next: obscov generate {model} --config {config} --format text"))?;
    Ok(Exit::Success)
}
