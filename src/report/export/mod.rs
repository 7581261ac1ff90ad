//! A generated suite in the forms that people read and other tools run. Start at [`Export`].
//!
//! Test code cannot consult the model as it runs, so `script` and `timed` work out beforehand all that a correct system
//! may do in each test. Templates and steps files are written from those scripts.

mod altwalker;
mod ending;
mod folders;
mod script;
mod template;
mod test_code;
mod text;
mod timed;

use std::path::{Path, PathBuf};

use self::template::Template;
use super::output;
use crate::api::generate::Suite;
use crate::api::model::Model;
use crate::base::error::{Error, Result};
use crate::base::threads::with_deep_stack;
use crate::base::{OrderedSet, files};
use crate::formats::trace::csv;

/// The form of a written suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum SuiteFormat {
    /// One event to a line, as `measure` and `run` read them.
    Jsonl,
    /// For people to read.
    Text,
    /// One event to a row, for spreadsheets; `measure` and `run` read it too.
    Csv,
    /// A folder with one steps file for each test, for `altwalker walk`.
    Altwalker,
    /// A folder with one file for each test, made of an UPPAAL model's test code.
    Testcode,
}

/// Where a suite goes, and in which form.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct ExportOptions {
    /// Where the suite goes; `-` is standard output. Without it, no suite is written.
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "FILE"))]
    pub output: Option<PathBuf>,
    /// The suite's form. By default the output's extension decides, or else it is jsonl.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub format: Option<SuiteFormat>,
    /// Write the suite through a Jinja template: `pytest`, `rust` or a file.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", conflicts_with = "format"))]
    pub template: Option<PathBuf>,
}

/// Writes a model's suites. Make it first, so that a form that does not fit the model fails before the search.
pub struct Export {
    path: Option<PathBuf>,
    form: Form,
}

enum Form {
    Format(SuiteFormat),
    Template(Template),
}

impl Export {
    /// Reads the template, if there is one, and checks that the form fits `model`.
    ///
    /// # Errors
    /// If it does not, the template is bad, or both a format and a template are given.
    pub fn new(Model(loaded): &Model, options: &ExportOptions) -> Result<Export> {
        let path = options.output.clone();
        let form = match (options.format, &options.template) {
            (Some(_), Some(_)) => return Err(Error::usage("a suite has a `format` or a `template`, but not both")),
            (Some(format), None) => Form::Format(format),
            (None, Some(template)) => Form::Template(with_deep_stack(|| Template::load(template, &loaded.model))?),
            (None, None) => Form::Format(match path.as_ref().map(files::extension).as_deref() {
                Some("txt") => SuiteFormat::Text,
                Some("csv" | "tsv") => SuiteFormat::Csv,
                _ => SuiteFormat::Jsonl,
            }),
        };
        match (&form, &path) {
            (Form::Format(SuiteFormat::Altwalker), Some(folder)) => {
                folders::check_for_steps(folder).and(script::check(&loaded.model))?
            }
            (Form::Template(template), Some(_)) => with_deep_stack(|| template.check(&loaded.model))?,
            (Form::Format(SuiteFormat::Testcode), _) => test_code::check(&loaded.provenance.test_code)?,
            _ => {}
        }
        Ok(Export { path, form })
    }

    /// The file that will be written. There is none if the suite fills a folder, or has no output.
    pub fn file(&self) -> Option<&Path> {
        let is_per_test = matches!(self.form, Form::Format(SuiteFormat::Altwalker | SuiteFormat::Testcode));
        self.path.as_deref().filter(|path| !is_per_test || output::is_standard_output(path))
    }

    /// Writes the tests of `suite`, whole or not at all. It replaces neither the model's files nor any of `inputs`. In a
    /// folder it replaces an earlier suite, and keeps all other files.
    ///
    /// # Errors
    /// If writing fails or would replace an input, or the form cannot express one of the tests.
    pub fn write(&self, suite: &Suite, inputs: &[PathBuf]) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let model = suite.coverage.model();
        let own_files: OrderedSet<_> = model.locations.iter().map(|location| location.span.file_name()).collect();
        output::check(self.file(), &Vec::from_iter(own_files.into_iter().map(PathBuf::from).chain(inputs.to_vec())))?;
        let events = || suite.tests.iter().flat_map(|test| test.events(model));
        let separator = if files::extension(path) == "tsv" { "\t" } else { "," };
        with_deep_stack(|| match &self.form {
            Form::Template(template) => output::write_text(path, &template.render(suite)?),
            Form::Format(SuiteFormat::Jsonl) => {
                output::write(path, |out| events().try_for_each(|event| writeln!(out, "{}", event.to_json())))
            }
            Form::Format(SuiteFormat::Text) => output::write(path, |out| text::write(suite, out)),
            Form::Format(SuiteFormat::Csv) => {
                output::write(path, |out| csv::write(&Vec::from_iter(events()), separator, out))
            }
            Form::Format(SuiteFormat::Altwalker) => folders::write_steps(path, suite, inputs),
            Form::Format(SuiteFormat::Testcode) => folders::write_test_code(path, suite),
        })
    }
}

/// `text` with all that would not do in an identifier of most languages replaced by `_`.
fn identifier(text: &str) -> String {
    let plain = super::in_ascii(text);
    if plain.starts_with(|first: char| !first.is_ascii_digit()) { plain } else { format!("_{plain}") }
}
