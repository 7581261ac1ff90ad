//! Delivering a coverage result: the summary or the JSON, the report files, and the exit status.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::config::Config;
use super::shared::Percent;
use super::{Exit, console};
use crate::base::error::{Error, Result};
use crate::base::{files, printable};
use crate::campaign::result::{Report, TestReport};
use crate::model::Model;
use crate::report::{html, junit, summary};

#[derive(Args)]
#[command(next_help_heading = "Results")]
pub struct ReportArguments {
    /// Print the result as JSON in place of the summary
    #[arg(long)]
    json: bool,
    /// Write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Exit with 1 if any criterion is covered less
    #[arg(long, value_name = "PERCENT")]
    fail_under: Option<Percent>,
}

pub struct Outputs {
    pub json: bool,
    html: Option<PathBuf>,
    junit: Option<PathBuf>,
    fail_under: Option<Percent>,
    /// Standard output carries something else, so the result goes to standard error.
    pub yields_standard_output: bool,
    /// Whether the summary says why tests did not pass.
    pub tells_stories: bool,
}

impl Outputs {
    /// `also` is the command's own output file, which is checked along with the reports.
    pub fn new(
        arguments: ReportArguments,
        config: &Config,
        also: Option<&Path>,
        inputs: &[PathBuf],
    ) -> Result<Outputs> {
        let outputs = Outputs {
            json: arguments.json || config.json,
            html: arguments.html.or(config.html.clone()),
            junit: arguments.junit.or(config.junit.clone()),
            fail_under: arguments.fail_under.or(config.fail_under),
            yields_standard_output: false,
            tells_stories: true,
        };
        check_destinations(&[also, outputs.html.as_deref(), outputs.junit.as_deref()], inputs)?;
        Ok(outputs)
    }

    pub fn draws_model(&self) -> bool {
        self.html.is_some()
    }

    fn writes_file_to_standard_output(&self) -> bool {
        self.html.iter().chain(&self.junit).any(|path| is_standard_output(path))
    }

    pub fn write_files(&self, report: &Report, tests: &[TestReport], model: Option<&Model>) -> Result<()> {
        if let Some(path) = &self.html {
            write_text(path, &html::render(report, model))?;
        }
        if let Some(path) = &self.junit {
            write_text(path, &junit::render(report, tests))?;
        }
        Ok(())
    }

    pub fn print(&self, report: &Report) -> Result<Exit> {
        match (self.json, self.yields_standard_output || self.writes_file_to_standard_output()) {
            (true, false) => console::json(report)?,
            (true, true) => console::remark(&serde_json::to_string(report).expect("a report has only string keys")),
            (false, false) => console::say(&summary::coverage(report, self.tells_stories))?,
            (false, true) => console::remark(&summary::coverage(report, self.tells_stories)),
        }
        let mut exit = if report.passed() { Exit::Success } else { Exit::Shortfall };
        for (criterion, Percent(least)) in
            self.fail_under.iter().flat_map(|least| report.below(least.0).map(move |criterion| (criterion, *least)))
        {
            let coverage = criterion
                .percent()
                .map_or("has no feasible item".to_owned(), |percent| format!("is covered to {percent}%"));
            console::remark(&format!("{} {coverage}, which misses --fail-under {least}", printable(&criterion.name)));
            exit = Exit::Shortfall;
        }
        Ok(exit)
    }

    pub fn deliver(&self, report: &Report, model: Option<&Model>) -> Result<Exit> {
        self.write_files(report, report.tests(), model)?;
        self.print(report)
    }
}

/// Fails, before any long work, on a file that cannot be written or that would replace an input or another output.
pub fn check_destinations(destinations: &[Option<&Path>], inputs: &[PathBuf]) -> Result<()> {
    let files: Vec<&Path> = destinations.iter().flatten().copied().filter(|path| !is_standard_output(path)).collect();
    if destinations.iter().flatten().count() > files.len() + 1 {
        return Err(Error::new("two outputs would both be written to standard output"));
    }
    for (position, path) in files.iter().enumerate() {
        if path.is_dir() {
            return Err(Error::new(format!("cannot write {}: it is a folder", path.display())));
        }
        if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
            return Err(Error::new(format!(
                "cannot write {}: there is no folder {}",
                path.display(),
                folder.display()
            )));
        }
        if path.is_file()
            && inputs.iter().any(|input| input.is_file() && same_file::is_same_file(input, path).unwrap_or(false))
        {
            return Err(Error::new(format!("{} is an input, and writing to it would lose it", path.display())));
        }
        if files[..position].iter().any(|earlier| place(earlier) == place(path)) && (path.is_file() || !path.exists()) {
            return Err(Error::new(format!("two outputs would both be written to {}", path.display())));
        }
    }
    Ok(())
}

/// One spelling for all the paths to a file, which need not exist yet.
fn place(path: &Path) -> PathBuf {
    let in_folder = || Some(Path::new(".").join(path).parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-")
}

/// Replaces the file, or writes to standard output for `-`.
pub fn write_to(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if is_standard_output(path) { console::data(write) } else { files::replace(path, write) }
}

pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write_to(path, |out| out.write_all(text.as_bytes()))
}
