//! The commands on branching test cases: `synthesize` and `audit`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::Exit;
use crate::cli::console::Printer;
use crate::cli::job::{Job, JobArguments, SEARCH, TIME, taking};
use crate::cli::options::Invocation;
use crate::report::{self, CaseFormat, CaseOptions, output};
use crate::{Coverage, Reachability, Result, SynthesisOptions, TestCase};

const SYNTHESIZE_EXAMPLES: &str = "\
Examples:
  obscov synthesize model.toml purpose.toml -o case.ttcn
  obscov synthesize model.toml purpose.aut --complete -o graph.dot";

/// Turn a test purpose into a branching test case
#[derive(Args)]
#[command(after_help = SYNTHESIZE_EXAMPLES, mut_args = taking(&[TIME, SEARCH]))]
#[command(mut_arg("margin", |own| own.hide(false).help("How far into its window an input is sent, in the model's units")))]
#[command(mut_arg("postamble", |own| own.hide(false).help("After the verdict, lead the system back to its initial state")))]
pub struct Synthesize {
    #[command(flatten)]
    job: JobArguments,
    /// An observer with `kind = "purpose"`, or an .aut file with ACCEPT and REFUSE
    purpose: PathBuf,
    #[command(flatten)]
    options: SynthesisOptions,
    #[command(flatten)]
    file: CaseFile,
}

pub fn synthesize(arguments: Synthesize, invocation: &Invocation) -> Result<Exit> {
    let mut job = Job::new(arguments.job, invocation)?;
    job.inputs.push(arguments.purpose.clone());
    let file = arguments.file.checked(&job.inputs)?;
    let result = Coverage::for_purpose(&job.model, &job.options, &arguments.purpose)?.synthesize(&arguments.options)?;
    job.search_bar.clear();

    let has_case = result.purpose == Reachability::Reachable;
    if has_case {
        file.write(&result.case)?;
    }
    file.printer.print(&result, || report::synthesis_summary(&result, file.output.is_none()))?;
    Ok(if has_case { Exit::Success } else { Exit::Shortfall })
}

/// Find where a branching test case misjudges a system, and correct it
#[derive(Args)]
#[command(after_help = "Example:\n  obscov audit model.toml case.json -o corrected.json")]
#[command(mut_args = taking(&[TIME, SEARCH]))]
#[command(mut_arg("postamble", |own| own.hide(false).help("Report each test that ends outside the initial state")))]
pub struct Audit {
    #[command(flatten)]
    job: JobArguments,
    /// The test case: .json or .aut, in the form that `synthesize` writes
    case: PathBuf,
    #[command(flatten)]
    file: CaseFile,
}

pub fn audit(arguments: Audit, invocation: &Invocation) -> Result<Exit> {
    let mut job = Job::new(arguments.job, invocation)?;
    job.inputs.push(arguments.case.clone());
    let file = arguments.file.checked(&job.inputs)?;
    let audit = job.model.audit(&arguments.case, &job.options)?;
    job.search_bar.clear();

    file.write(&audit.corrected)?;
    file.printer.print(&audit, || report::audit_summary(&audit))?;
    Ok(if audit.passed() { Exit::Success } else { Exit::Shortfall })
}

/// Where the test case goes, and in which form.
#[derive(Args)]
#[command(next_help_heading = "Results")]
struct CaseFile {
    /// Write the test case: .json, .dot, .aut or .ttcn; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: CaseOptions,
    #[command(flatten)]
    printer: Printer,
}

impl CaseFile {
    /// Settles the file and its form, and checks that it can be written and replaces none of the `inputs`.
    fn checked(mut self, inputs: &[PathBuf]) -> Result<CaseFile> {
        // A format with no file can only be meant for standard output.
        self.output = self.output.or(self.options.format.map(|_| "-".into()));
        if let Some(path) = &self.output {
            output::check([path.as_path()], inputs)?;
            self.options.format = Some(self.options.format.map_or_else(|| CaseFormat::of_path(path), Ok)?);
            self.printer.is_displaced = output::is_standard_output(path);
        }
        Ok(self)
    }

    fn write(&self, case: &TestCase) -> Result<()> {
        self.output.as_ref().map_or(Ok(()), |path| output::write_text(path, &report::test_case(case, &self.options)))
    }
}
