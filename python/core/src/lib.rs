//! `obscov._core`, on which the Python package is built. `obscov/_core.pyi` has its types.
//!
//! A `Call` turns keywords into the arguments of a command, so that each option is defined once. Every job runs in
//! `waiting`, without the GIL.

#![forbid(unsafe_code)]

mod cache;
mod call;
#[path = "../../../src/cli/mod.rs"]
mod cli;
mod jobs;
mod monitor;
mod plan;
mod results;
mod system;
mod waiting;

use std::ffi::OsString;
use std::io::Write;

// The command line finds the library at the root of its crate.
use obscov::*;
use pyo3::prelude::{PyErr, Python, pyfunction, pymodule};

mod exceptions {
    pyo3::import_exception!(obscov._errors, Error);
}

fn exception(error: Error) -> PyErr {
    exceptions::Error::new_err((error.to_string(), format!("{:?}", error.kind()).to_lowercase()))
}

/// Runs the `obscov` command, and gives its exit status.
#[pyfunction]
fn main(py: Python, words: Vec<OsString>) -> u8 {
    let status = py.detach(|| cli::main(&words));
    // Rust's runtime does this only for a program of its own. A reader that has gone is no error.
    _ = std::io::stdout().flush();
    status
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::{call::Call, jobs::Generated, main, monitor::Monitor, plan::Plan, results::Outcome};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
