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
use super::options::Invocation;
use crate::Result;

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
    pub fn run(self, invocation: &Invocation) -> Result<Exit> {
        match self {
            Command::Check(arguments) => check::run(arguments, invocation),
            Command::Generate(arguments) => generate::run(arguments, invocation),
            Command::Measure(arguments) => measure::run(arguments, invocation),
            Command::Monitor(arguments) => monitor::run(arguments, invocation),
            Command::Run(arguments) => run::run(arguments, invocation),
            Command::Animate(arguments) => animate::run(arguments, invocation),
            Command::Synthesize(arguments) => synthesize::run(arguments, invocation),
            Command::Audit(arguments) => audit::run(arguments, invocation),
            Command::Merge(arguments) => merge::run(arguments, invocation),
            Command::Criteria(arguments) => criteria::run(arguments),
            Command::Draw(arguments) => draw::run(arguments, invocation),
            Command::Convert(arguments) => convert::run(arguments, invocation),
            Command::Init(arguments) => init::run(arguments),
            Command::Schema(arguments) => schema::run(arguments),
            Command::Completions(arguments) => completions::run(arguments),
        }
    }
}
