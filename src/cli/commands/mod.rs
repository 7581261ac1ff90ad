//! One file for each command.

mod animate;
mod audit;
mod check;
mod completions;
mod convert;
mod criteria;
mod draw;
mod generate;
mod init;
mod measure;
mod merge;
mod monitor;
mod run;
mod schema;
mod synthesize;

use clap::Subcommand;

use super::Exit;
use crate::base::error::Result;

#[derive(Subcommand)]
pub enum Command {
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

impl Command {
    pub fn run(self) -> Result<Exit> {
        match self {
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
}
