//! Each command's arguments, and the function that does it.

mod animate;
mod cases;
pub mod generate;
pub mod measure;
mod merge;
pub mod models;
pub mod monitor;
pub mod run;
mod setup;

use clap::Parser;

use super::Exit;
use super::options::Invocation;
use crate::Result;

const EXIT_STATUS: &str = "\
Exit status:
  0  success
  1  a test did not pass, or --fail-under was missed
  2  bad usage, bad input or a model error";

/// Model-based test generation and coverage measurement with observer automata
#[derive(Parser)]
#[command(name = "obscov", version, max_term_width = 110, after_help = EXIT_STATUS)]
pub enum CommandLine {
    Check(models::Check),
    Generate(generate::Arguments),
    Measure(measure::Arguments),
    Monitor(monitor::Arguments),
    Run(run::Arguments),
    Animate(animate::Arguments),
    Synthesize(cases::Synthesize),
    Audit(cases::Audit),
    Merge(merge::Arguments),
    Criteria(setup::Criteria),
    Draw(models::Draw),
    Convert(models::Convert),
    Init(setup::Init),
    Schema(setup::Schema),
    Completions(setup::Completions),
}

impl CommandLine {
    pub fn run(self, invocation: &Invocation) -> Result<Exit> {
        match self {
            Self::Check(arguments) => models::check(arguments, invocation),
            Self::Generate(arguments) => generate::run(arguments, invocation),
            Self::Measure(arguments) => measure::run(arguments, invocation),
            Self::Monitor(arguments) => monitor::run(arguments, invocation),
            Self::Run(arguments) => run::run(arguments, invocation),
            Self::Animate(arguments) => animate::run(arguments, invocation),
            Self::Synthesize(arguments) => cases::synthesize(arguments, invocation),
            Self::Audit(arguments) => cases::audit(arguments, invocation),
            Self::Merge(arguments) => merge::run(arguments, invocation),
            Self::Criteria(arguments) => setup::criteria(arguments),
            Self::Draw(arguments) => models::draw(arguments, invocation),
            Self::Convert(arguments) => models::convert(arguments, invocation),
            Self::Init(arguments) => setup::init(arguments),
            Self::Schema(arguments) => setup::schema(arguments),
            Self::Completions(arguments) => setup::completions(arguments),
        }
    }
}
