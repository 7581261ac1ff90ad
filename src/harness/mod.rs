//! Testing a Rust type within `cargo test`. `implementation.rs` is also the text of the trait in exported tests.

mod implementation;
mod in_process;
mod outputs;
mod panics;

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::implementation::Implementation;
pub use self::in_process::InProcess;
use crate::api::coverage::Coverage;
use crate::api::model::Model;
use crate::api::options::Options;
use crate::api::result::Report;
use crate::api::run::RunOptions;
use crate::base::error::Result;
use crate::report::objections;

/// Generates a suite for the `edges` and `faults` of `model`, and plays each test on a system that `make` gives.
///
/// ```
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Deserialize)]
/// #[serde(rename_all = "snake_case")]
/// enum Input { Enter { code: u8 }, Shut }
///
/// #[derive(Serialize)]
/// #[serde(rename_all = "snake_case")]
/// enum Output { Click, Buzz { tries_left: u8 }, Beep }
///
/// #[derive(Default)]
/// struct Door { is_open: bool, misses: u8 }
///
/// impl obscov::Implementation for Door {
///     type Input = Input;
///     type Output = Output;
///
///     fn step(&mut self, input: Input) -> Vec<Output> {
///         match (input, self.is_open) {
///             (Input::Enter { code: 7 }, false) if self.misses < 3 => {
///                 *self = Door { is_open: true, misses: 0 };
///                 vec![Output::Click]
///             }
///             (Input::Enter { .. }, false) => {
///                 self.misses = 3.min(self.misses + 1);
///                 vec![Output::Buzz { tries_left: 3 - self.misses }]
///             }
///             (Input::Shut, true) => {
///                 self.is_open = false;
///                 vec![]
///             }
///             _ => vec![Output::Beep],
///         }
///     }
/// }
///
/// obscov::assert_conforms("templates/init/model.toml", Door::default);
/// ```
///
/// # Panics
/// If a test does not pass, with the shortest failing test that was found. Also on any [`Error`](crate::Error).
#[track_caller]
pub fn assert_conforms<S>(model: impl AsRef<Path>, make: impl FnMut() -> S) -> Report
where
    S: Implementation<Input: DeserializeOwned, Output: Serialize>,
{
    or_panic(Model::load(model).and_then(|model| model.coverage(&Options::for_finding_bugs()))).assert_conforms(make)
}

impl Coverage {
    /// Like the function [`assert_conforms`], for these criteria and options.
    ///
    /// # Panics
    /// As that function.
    #[track_caller]
    pub fn assert_conforms<S>(&self, make: impl FnMut() -> S) -> Report
    where
        S: Implementation<Input: DeserializeOwned, Output: Serialize>,
    {
        let options = or_panic(self.generate().and_then(|suite| RunOptions::default().playing(&suite)));
        let ran = or_panic(self.run(&mut self.in_process(make), &options));
        match ran.error {
            Some(error) if ran.report.failures_by_cause().is_empty() => or_panic(Err(error)),
            _ if ran.report.passed() => ran.report,
            _ => panic!("the system does not pass its model's tests\n\n{}", objections(&ran.report)),
        }
    }
}

#[track_caller]
fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
