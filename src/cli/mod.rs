//! The command line. It is part of the binary, so it can use only the library's public items. Only this layer prints.
//!
//! `commands` has the commands, and `options` joins the command line with a config.

mod adapter_files;
mod commands;
mod console;
mod dashboard;
mod job;
mod live_page;
mod options;
mod replay;
mod reports;
mod signals;

use std::process::ExitCode;

use self::commands::CommandLine;
use crate::{Error, ErrorKind, with_deep_stack};

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Success = 0,
    Shortfall = 1,
    BadInput = 2,
}

fn usage(message: impl Into<String>) -> Error {
    Error::of_kind(ErrorKind::Usage, message)
}

/// Runs the `obscov` command on the process's arguments.
pub fn main() -> ExitCode {
    let run = || options::parse::<CommandLine>().and_then(|(command, invocation)| command.run(&invocation));
    let exit = with_deep_stack(run).unwrap_or_else(|error| {
        console::error(&error);
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}
