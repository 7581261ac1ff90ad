use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Result;
use crate::cli::{CommandLine, Exit, console, options};

const EXAMPLES: &str = "\
Examples:
  obscov completions bash > ~/.local/share/bash-completion/completions/obscov
  obscov completions fish > ~/.config/fish/completions/obscov.fish";

/// Print a script that completes obscov's commands and options in a shell
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    // The generator panics if it cannot write, as to a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut options::visible(CommandLine::command()), "obscov", &mut script);
    console::data(|out| out.write_all(&script))?;
    Ok(Exit::Success)
}
