//! Where a generated suite goes, and in which form.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde::Deserialize;

use super::shared::Job;
use super::{code_folder, outputs, steps_folder};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::campaign::Campaign;
use crate::campaign::generate::Generated;
use crate::report::export::template::Template;
use crate::report::export::{csv, test_code};
use crate::report::suite;

#[derive(Args)]
pub struct ExportArguments {
    /// Where the suite goes; `-` is standard output. Without it, only report
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The suite's form [default: by the extension of --output, or jsonl]
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,
    /// Write the suite through a Jinja template: `pytest`, `rust` or a file
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    template: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// One event to a line, as `measure` and `run` read them
    Jsonl,
    /// For people to read
    Text,
    /// One event to a row, for spreadsheets; `measure` and `run` read it too
    Csv,
    /// A folder with one steps file for each test, for `altwalker walk`
    Altwalker,
    /// A folder with one file for each test, made of an UPPAAL model's test code
    Testcode,
}

impl Format {
    fn of(path: &Path) -> Format {
        match files::extension(path).as_str() {
            "txt" => Format::Text,
            "csv" => Format::Csv,
            _ => Format::Jsonl,
        }
    }
}

enum Form {
    Format(Format),
    Template(Template),
}

pub struct Export {
    pub path: Option<PathBuf>,
    form: Form,
    /// The files that the job reads.
    inputs: Vec<PathBuf>,
}

impl Export {
    pub fn new(arguments: ExportArguments, job: &Job) -> Result<Export> {
        let path = arguments.output.or(job.config.output.clone());
        let (format, template) = match (arguments.format, arguments.template) {
            (None, None) => (job.config.format, job.config.template.clone()),
            given => given,
        };
        let form = match (format, template) {
            (Some(_), Some(_)) => return Err(Error::new("the config has both `format` and `template`: choose one")),
            (None, Some(template)) => {
                outputs::check_destinations(&[path.as_deref()], std::slice::from_ref(&template))?;
                Form::Template(Template::load(&template)?)
            }
            (_, None) => Form::Format(format.or(path.as_deref().map(Format::of)).unwrap_or(Format::Jsonl)),
        };
        if let (Form::Format(Format::Altwalker), Some(folder)) = (&form, &path) {
            steps_folder::check(folder)?;
        }
        if matches!(form, Form::Format(Format::Testcode)) {
            test_code::check(&job.model)?;
        }
        Ok(Export { path, form, inputs: job.inputs.clone() })
    }

    /// The path, unless it names a folder to fill.
    pub fn file(&self) -> Option<&Path> {
        self.path.as_deref().filter(|_| !matches!(self.form, Form::Format(Format::Altwalker | Format::Testcode)))
    }

    pub fn write(&self, campaign: &Campaign, generated: &Generated, prints_json: bool) -> Result<()> {
        // Text is there to be read, so with nowhere else to go it stands above the summary.
        let is_text = matches!(self.form, Form::Format(Format::Text));
        let beside_summary = (is_text && !prints_json).then_some(Path::new("-"));
        let Some(path) = self.path.as_deref().or(beside_summary) else { return Ok(()) };
        let (model, tests) = (campaign.model(), &generated.tests);
        match &self.form {
            Form::Format(Format::Jsonl) => outputs::write_to(path, |out| suite::json_lines(campaign, generated, out)),
            Form::Format(Format::Text) => outputs::write_to(path, |out| suite::text(campaign, generated, out)),
            Form::Format(Format::Csv) => outputs::write_to(path, |out| csv::write(campaign.events(tests), out)),
            Form::Format(Format::Altwalker) => steps_folder::write(path, model, tests, &self.inputs),
            Form::Format(Format::Testcode) => code_folder::write(path, &campaign.semantics, tests),
            Form::Template(template) => outputs::write_text(path, &template.render(model, tests)?),
        }
    }
}
