//! The `obscov` command.

#![forbid(unsafe_code)]

mod cli;

use obscov::*;

fn main() -> std::process::ExitCode {
    cli::main()
}
