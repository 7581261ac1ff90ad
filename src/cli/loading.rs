//! Naming the model on the command line, and loading it.

use std::path::PathBuf;

use clap::Args;

use super::config::Config;
use crate::base::error::Result;
use crate::base::files;
use crate::import::{self, Additions};
use crate::model::Model;

#[derive(Args)]
pub struct ModelArguments {
    /// The model: .toml, .dot, .aut, UPPAAL's .xml, .xta or .ta, or GraphWalker's .json or .graphml
    model: PathBuf,
    /// Another file of the same GraphWalker model; may be repeated
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// The vertex or edge at which a GraphWalker model starts [default: its start element]
    #[arg(long, value_name = "NAME")]
    start_at: Option<String>,
    /// The processes that are the system under test; channels to the others become inputs and outputs
    #[arg(long, value_name = "PROCESS")]
    system: Vec<String>,
    /// Read options from a TOML file; those given here win
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl ModelArguments {
    pub fn load(&self, config: &Config) -> Result<Model> {
        let mut model = import::model_with(&files::read(&self.model)?, &self.additions(config)?)?;
        let system = if self.system.is_empty() { &config.system } else { &self.system };
        model.draw_boundary(&system.iter().flat_map(|list| split_names(list)).collect::<Vec<_>>())?;
        Ok(model)
    }

    pub fn load_as_toml(&self, config: &Config) -> Result<String> {
        import::as_toml(&files::read(&self.model)?, &self.additions(config)?)
    }

    fn additions(&self, config: &Config) -> Result<Additions> {
        let files = self.with.iter().map(|path| files::read(path)).collect::<Result<_>>()?;
        Ok(Additions { files, start_at: self.start_at.clone().or(config.start_at.clone()) })
    }

    pub fn files(&self) -> Vec<PathBuf> {
        [&self.model].into_iter().chain(&self.with).chain(&self.config).cloned().collect()
    }
}

/// `A,B(0,1)` names two processes.
fn split_names(list: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = |next: char| {
        depth += i32::from(next == '(') - i32::from(next == ')');
        next == ',' && depth == 0
    };
    list.split(is_separator).map(String::from).collect()
}
