//! The command line. It is part of the binary, so it can use only the library's public items. Only this layer prints.
//!
//! `commands` has the commands, and `options` joins the command line with a config. The Python package compiles this
//! module too: for its own `obscov` command, and so that its keywords are these options.

mod adapter_files;
pub mod commands;
mod console;
mod dashboard;
pub mod job;
mod live_page;
pub mod options;
mod replay;
pub mod reports;
mod signals;

use std::ffi::OsString;

use clap::CommandFactory;

use self::commands::CommandLine;
use crate::{Error, ErrorKind, with_deep_stack};

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Shortfall = 1,
    BadInput = 2,
}

pub fn usage(message: impl Into<String>) -> Error {
    Error::of_kind(ErrorKind::Usage, message)
}

/// Runs the `obscov` command, and gives its exit status. Bad arguments, and `--help`, end the process.
pub fn main(words: &[OsString]) -> u8 {
    let parse = || options::parse::<CommandLine>(CommandLine::command(), words, |refusal| refusal.exit());
    let run = || parse().and_then(|(command, invocation)| command.run(&invocation));
    let exit = with_deep_stack(run).unwrap_or_else(|error| {
        console::error(&error);
        Exit::BadInput
    });
    exit as u8
}
