//! Naming the model on the command line, and loading it.

use std::path::PathBuf;

use clap::Args;

use super::config::Config;
use crate::base::error::Result;
use crate::base::files;
use crate::import;
use crate::model::Model;

#[derive(Args)]
pub struct ModelArguments {
    /// The model: .toml, .dot or .aut
    model: PathBuf,
    /// Read options from a TOML file; those given here win
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl ModelArguments {
    pub fn load(&self, _config: &Config) -> Result<Model> {
        import::model(&files::read(&self.model)?)
    }

    pub fn files(&self) -> Vec<PathBuf> {
        [self.model.clone()].into_iter().chain(self.config.clone()).collect()
    }
}
