//! Where a generated suite goes, and in which form.

use std::path::{Path, PathBuf};

use clap::Args;

use super::config::Config;
use super::job::Job;
use super::values::SuiteFormat;
use super::{destinations, folders};
use crate::api::generate::Suite;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::report::export::template::Template;
use crate::report::export::{csv, script, test_code};
use crate::report::suite;

#[derive(Args)]
pub struct ExportArguments {
    /// Where the suite goes; `-` is standard output. Without it, only report
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The suite's form [default: by the extension of --output, or jsonl]
    #[arg(long, value_name = "NAME")]
    format: Option<SuiteFormat>,
    /// Write the suite through a Jinja template: `pytest`, `rust` or a file
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    template: Option<PathBuf>,
}

impl ExportArguments {
    /// The template's file, which is an input like the model.
    pub fn template(&self, config: &Config) -> Option<PathBuf> {
        self.template.clone().or(config.template.clone()).filter(|path| path.is_file())
    }
}

enum Form {
    Format(SuiteFormat),
    Template(Template),
}

pub struct Export<'a> {
    job: &'a Job,
    path: Option<PathBuf>,
    form: Form,
}

impl<'a> Export<'a> {
    pub fn new(arguments: ExportArguments, job: &'a Job) -> Result<Self> {
        let path = arguments.output.or(job.config.output.clone());
        let (format, template) = match (arguments.format, arguments.template) {
            (None, None) => (job.config.format, job.config.template.clone()),
            given => given,
        };
        let form = match (format, template) {
            (Some(_), Some(_)) => return Err(Error::input("the config has both `format` and `template`: choose one")),
            (Some(format), None) => Form::Format(format),
            (None, Some(template)) => Form::Template(Template::load(&template, &job.model.0.model)?),
            (None, None) => Form::Format(path.as_deref().map_or(SuiteFormat::Jsonl, SuiteFormat::by_extension)),
        };
        match (&form, &path) {
            (Form::Format(SuiteFormat::Altwalker), Some(folder)) => {
                folders::check_for_steps(folder).and(script::check(&job.model.0.model))?
            }
            (Form::Template(template), Some(_)) => template.check(&job.model.0.model)?,
            (Form::Format(SuiteFormat::Testcode), _) => test_code::check(&job.model.0.provenance.test_code)?,
            _ => {}
        }
        Ok(Export { job, path, form })
    }

    /// The path, unless it names a folder to fill.
    pub fn file(&self) -> Option<&Path> {
        let is_per_test = matches!(self.form, Form::Format(SuiteFormat::Altwalker | SuiteFormat::Testcode));
        self.path.as_deref().filter(|path| !is_per_test || destinations::is_standard_output(path))
    }

    /// Text is there to be read, so with nowhere else to go it stands above the summary.
    pub fn join_the_summary(&mut self) {
        if matches!(self.form, Form::Format(SuiteFormat::Text)) {
            self.path.get_or_insert_with(|| "-".into());
        }
    }

    pub fn write(&self, generated: &Suite) -> Result<()> {
        let coverage = &generated.coverage;
        let Some(path) = &self.path else { return Ok(()) };
        let (model, tests) = (coverage.model(), &generated.tests);
        let format = match &self.form {
            Form::Format(format) => format,
            Form::Template(template) => return destinations::write_text(path, &template.render(coverage, tests)?),
        };
        match format {
            SuiteFormat::Jsonl => {
                destinations::write(path, |out| suite::json_lines(generated.events.iter().cloned(), out))
            }
            SuiteFormat::Text => destinations::write(path, |out| suite::text(model, generated, out)),
            SuiteFormat::Csv => {
                let separator = if files::extension(path) == "tsv" { "\t" } else { "," };
                destinations::write(path, |out| csv::write(generated.events.iter().cloned(), separator, out))
            }
            SuiteFormat::Altwalker => folders::write_steps(path, coverage, tests, &self.job.inputs),
            SuiteFormat::Testcode => folders::write_test_code(path, coverage, tests),
        }
    }
}
