//! The command line. It uses the library's public items alone, and only this layer prints.
//!
//! `commands` has a file for each command, and `options` joins the command line with a config.

mod adapter_files;
mod case_file;
mod commands;
mod console;
mod dashboard;
mod job;
mod options;
mod reports;
mod signals;

use std::process::ExitCode;

use clap::Parser;

use self::commands::Command;
use crate::with_deep_stack;

/// Model-based test generation and coverage measurement with observer automata
#[derive(Parser)]
#[command(name = "obscov", version, max_term_width = 110, after_help = EXIT_STATUS)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str = "\
Exit status:
  0  success
  1  a test did not pass, or --fail-under was missed
  2  bad usage, bad input or a model error";

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Success = 0,
    Shortfall = 1,
    BadInput = 2,
}

/// Runs the `obscov` command on the process's arguments.
pub fn main() -> ExitCode {
    let run = || {
        let (CommandLine { command }, invocation) = options::parse()?;
        command.run(&invocation)
    };
    let exit = with_deep_stack(run).unwrap_or_else(|error| {
        console::error(&error);
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}
