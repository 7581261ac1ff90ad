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
    /// The model: .toml, .dot, .aut, or GraphWalker's .json or .graphml
    model: PathBuf,
    /// Another file of the same GraphWalker model; may be repeated
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// The vertex or edge at which a GraphWalker model starts [default: its start element]
    #[arg(long, value_name = "NAME")]
    start_at: Option<String>,
    /// Read options from a TOML file; those given here win
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl ModelArguments {
    pub fn load(&self, config: &Config) -> Result<Model> {
        import::model_with(&files::read(&self.model)?, &self.additions(config)?)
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
