//! Where a generated suite goes, and in which form.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde::Deserialize;

use super::outputs;
use super::shared::Job;
use crate::base::error::Result;
use crate::base::files;
use crate::campaign::Campaign;
use crate::campaign::generate::Generated;
use crate::report::suite;

#[derive(Args)]
pub struct ExportArguments {
    /// Where the suite goes; `-` is standard output. Without it, only report
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The suite's form [default: by the extension of --output, or jsonl]
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// One event to a line, as `measure` and `run` read them
    Jsonl,
    /// For people to read
    Text,
}

impl Format {
    fn of(path: &Path) -> Format {
        match files::extension(path).as_str() {
            "txt" => Format::Text,
            _ => Format::Jsonl,
        }
    }
}

pub struct Export {
    pub path: Option<PathBuf>,
    format: Format,
}

impl Export {
    pub fn new(arguments: ExportArguments, job: &Job) -> Result<Export> {
        let path = arguments.output.or(job.config.output.clone());
        let format = arguments.format.or(job.config.format).or(path.as_deref().map(Format::of));
        Ok(Export { path, format: format.unwrap_or(Format::Jsonl) })
    }

    pub fn write(&self, campaign: &Campaign, generated: &Generated, prints_json: bool) -> Result<()> {
        // Text is there to be read, so with nowhere else to go it stands above the summary.
        let beside_summary = (self.format == Format::Text && !prints_json).then_some(Path::new("-"));
        let Some(path) = self.path.as_deref().or(beside_summary) else { return Ok(()) };
        outputs::write_to(path, |out| match self.format {
            Format::Jsonl => suite::json_lines(campaign, generated, out),
            Format::Text => suite::text(campaign, generated, out),
        })
    }
}
