//! The `obscov` command.

#![forbid(unsafe_code)]

mod cli;

use obscov::*;

fn main() -> std::process::ExitCode {
    cli::main(&Vec::from_iter(std::env::args_os())).into()
}
