//! Naming the model on the command line, and loading it.

use std::path::{Path, PathBuf};

use clap::Args;

use super::config::{self, Config};
use crate::Model;
use crate::base::error::Result;
use crate::base::files;
use crate::formats::{self, Additions};

#[derive(Args)]
pub struct ModelArguments {
    /// The model: .toml, .dot, .aut, UPPAAL's .xml, .xta or .ta, or GraphWalker's .json or .graphml
    model: PathBuf,
    #[command(flatten)]
    reading: ReadingArguments,
    /// Read options from a TOML file; those given here win
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl ModelArguments {
    pub fn load(&self, config: &Config) -> Result<Model> {
        self.reading.load(&self.model, config)
    }

    pub fn load_as_toml(&self, config: &Config) -> Result<String> {
        formats::as_toml(&files::read(&self.model)?, &self.reading.additions(config)?)
    }

    pub fn files(&self) -> Vec<PathBuf> {
        [&self.model].into_iter().chain(&self.reading.with).chain(&self.config).cloned().collect()
    }
}

/// What a model's own file does not say.
#[derive(Args)]
pub struct ReadingArguments {
    /// Another file of the same GraphWalker model; may be repeated
    #[arg(long, value_name = "FILE")]
    pub with: Vec<PathBuf>,
    /// The vertex or edge at which a GraphWalker model starts, or the initial node of a DOT graph
    #[arg(long, value_name = "NAME")]
    start_at: Option<String>,
    /// A variable of a GraphWalker model that test code sets; may be repeated
    #[arg(long, value_name = "NAME")]
    external: Vec<String>,
    /// The unmarked labels of an .aut or DOT file that are outputs, such as 'deliver*'; may be repeated
    #[arg(long, value_name = "GLOB")]
    outputs: Vec<String>,
    /// The processes that are the system under test; channels to the others become inputs and outputs
    #[arg(long, value_name = "PROCESS")]
    system: Vec<String>,
}

impl ReadingArguments {
    pub fn load(&self, path: &Path, config: &Config) -> Result<Model> {
        Ok(Model(formats::read(&files::read(path)?, &self.additions(config)?)?))
    }

    fn additions(&self, config: &Config) -> Result<Additions> {
        let files = self.with.iter().map(|path| files::read(path)).collect::<Result<_>>()?;
        Ok(Additions {
            files,
            system: config::given_or(&self.system, &config.system).iter().flat_map(|list| split_names(list)).collect(),
            start_at: self.start_at.clone().or(config.start_at.clone()),
            external: config::given_or(&self.external, &config.external),
            outputs: config::given_or(&self.outputs, &config.outputs),
        })
    }
}

/// `A,B(0,1)` names two processes.
fn split_names(list: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = |next: char| {
        match next {
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        next == ',' && depth == 0
    };
    list.split(is_separator).map(String::from).collect()
}
