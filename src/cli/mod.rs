//! The command line: one file for each command. Only this layer prints.

mod animate;
mod audit;
mod case_file;
mod check;
mod code_folder;
mod completions;
pub mod config;
mod console;
mod convert;
mod criteria;
mod draw;
mod export;
mod generate;
mod init;
mod live;
mod loading;
mod measure;
mod merge;
mod monitor;
mod outputs;
mod run;
mod schema;
mod shared;
mod sources;
mod steps_folder;
mod synthesize;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::base::error::Result;
use crate::base::threads;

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

#[derive(Subcommand)]
enum Command {
    Check(check::Arguments),
    Generate(generate::Arguments),
    Measure(measure::Arguments),
    Monitor(monitor::Arguments),
    Run(run::Arguments),
    Animate(animate::Arguments),
    Synthesize(synthesize::Arguments),
    Audit(audit::Arguments),
    Merge(merge::Arguments),
    Criteria(criteria::Arguments),
    Draw(draw::Arguments),
    Convert(convert::Arguments),
    Init(init::Arguments),
    Schema(schema::Arguments),
    Completions(completions::Arguments),
}

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    Shortfall = 1,
    BadInput = 2,
}

fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Check(arguments) => check::run(arguments),
        Command::Generate(arguments) => generate::run(arguments),
        Command::Measure(arguments) => measure::run(arguments),
        Command::Monitor(arguments) => monitor::run(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::Animate(arguments) => animate::run(arguments),
        Command::Synthesize(arguments) => synthesize::run(arguments),
        Command::Audit(arguments) => audit::run(arguments),
        Command::Merge(arguments) => merge::run(arguments),
        Command::Criteria(arguments) => criteria::run(arguments),
        Command::Draw(arguments) => draw::run(arguments),
        Command::Convert(arguments) => convert::run(arguments),
        Command::Init(arguments) => init::run(arguments),
        Command::Schema(arguments) => schema::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
    }
}

/// Runs the `obscov` command on the process's arguments.
pub fn main() -> ExitCode {
    let command = CommandLine::parse().command;
    let exit = threads::with_deep_stack(|| dispatch(command)).unwrap_or_else(|error| {
        console::error(&error);
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}
