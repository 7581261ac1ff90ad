//! A model's path with keywords, which become the arguments of one of the commands.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::{Arg, Command, CommandFactory};
use obscov::{Error, Interrupt, Options, Result};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::cli::commands::{CommandLine, generate, run};
use crate::cli::options::{self, Invocation, keys, opposite, overlay};
use crate::cli::usage;

/// These are about a terminal, an adapter's process or a source of events, or are arguments of their own in Python.
const NO_KEYWORDS: [&str; 4] = ["json", "hang-after", "follow", "listen"];

/// A keyword's value, as the package has prepared it.
#[derive(Clone, Hash, FromPyObject)]
pub enum Value {
    Switch(bool),
    Words(Vec<OsString>),
}

#[pyclass(frozen)]
#[derive(Clone, Hash)]
pub struct Call {
    pub model: PathBuf,
    /// By the names of their options.
    pub keywords: BTreeMap<String, Value>,
    /// What relative paths start from.
    pub folder: PathBuf,
}

/// The commands, with the criteria that find bugs as the default if the call `is_for_a_run`.
fn commands(is_for_a_run: bool) -> Command {
    let default = |option: Arg| match option.get_id().as_str() {
        "criteria" if is_for_a_run => option.default_values(Options::for_finding_bugs().criteria),
        _ => option,
    };
    CommandLine::command().mut_subcommands(|command| command.mut_args(default))
}

/// The options that users see of the command called `name`, `--config` among them.
pub fn options_of(name: &str) -> Vec<Arg> {
    let root = options::visible(CommandLine::command());
    let is_keyword = |option: &&Arg| option.get_long().is_some_and(|long| !NO_KEYWORDS.contains(&long));
    root.find_subcommand(name).expect("it is a command").get_arguments().filter(is_keyword).cloned().collect()
}

/// Whether `keyword` sets `option`. `shrink` is a keyword, as `--no-shrink` is an option.
pub fn sets(keyword: &str, option: &Arg) -> bool {
    keys::names(option).any(|name| name == keyword || name.strip_prefix("no-") == Some(keyword))
}

impl Call {
    /// Fails on a keyword that sets none of `options`, as Python does for a function.
    pub fn refuse_others(&self, py: Python, options: &[Arg]) -> PyResult<()> {
        let is_known = |keyword: &&String| options.iter().any(|option| sets(keyword, option));
        let Some(unknown) = self.keywords.keys().find(|keyword| !is_known(keyword)) else { return Ok(()) };
        let in_python = |name: &str| name.trim_start_matches("no-").replace('-', "_");
        let (unknown, known) = (unknown.replace('-', "_"), options.iter().flat_map(keys::names).map(in_python));
        let arguments = (&unknown, Vec::from_iter(known), 1);
        let nearest: Vec<String> = py.import("difflib")?.call_method1("get_close_matches", arguments)?.extract()?;
        let hint = nearest.first().map(|name| format!("; did you mean '{name}'?")).unwrap_or_default();
        Err(PyTypeError::new_err(format!("unexpected keyword argument '{unknown}'{hint}")))
    }

    /// The arguments of the command `name`, from those keywords that it has.
    pub fn parse(
        &self,
        name: &str,
        operands: &[PathBuf],
        is_for_a_run: bool,
        interrupt: &Interrupt,
    ) -> Result<(CommandLine, Invocation)> {
        let mut words = vec!["obscov".into(), name.into()];
        words.extend([&self.model].into_iter().chain(operands).map(|path| self.operand(path)));
        for option in options_of(name) {
            for (keyword, value) in self.keywords.iter().filter(|(keyword, _)| sets(keyword, &option)) {
                words.extend(self.words(&option, keyword, value)?);
            }
        }
        if name == "run" {
            // The command needs an adapter, though none is started.
            words.extend(["--".into(), "python".into()]);
        }
        let (command, mut invocation) = options::parse(commands(is_for_a_run), &words, refusal)?;
        invocation.host_interrupt = Some(interrupt.clone());
        Ok((command, invocation))
    }

    pub fn parse_run(&self, suite: Option<PathBuf>, interrupt: &Interrupt) -> Result<(run::Arguments, Invocation)> {
        match self.parse("run", suite.as_slice(), true, interrupt)? {
            (CommandLine::Run(arguments), invocation) => Ok((arguments, invocation)),
            _ => unreachable!("that command was parsed"),
        }
    }

    pub fn parse_generate(
        &self,
        is_for_a_run: bool,
        interrupt: &Interrupt,
    ) -> Result<(generate::Arguments, Invocation)> {
        match self.parse("generate", &[], is_for_a_run, interrupt)? {
            (CommandLine::Generate(arguments), invocation) => Ok((arguments, invocation)),
            _ => unreachable!("that command was parsed"),
        }
    }

    fn operand(&self, path: &Path) -> OsString {
        let path = self.folder.join(path);
        let looks_like_an_option = path.as_os_str().as_encoded_bytes().starts_with(b"-");
        if looks_like_an_option { Path::new(".").join(path).into() } else { path.into() }
    }

    fn words(&self, option: &Arg, keyword: &str, value: &Value) -> Result<Vec<OsString>> {
        let refuse = |wanted: &str| Err(usage(format!("`{}` takes {wanted}", keyword.replace('-', "_"))));
        let valued = |text: &OsString| {
            let text = overlay::anchored(option, text.clone(), &self.folder);
            OsString::from_iter([OsStr::new(&format!("--{keyword}=")), &text])
        };
        match (value, option.get_action().takes_values()) {
            (Value::Switch(false), _) => Ok(vec![format!("--{}", opposite(keyword)).into()]),
            (Value::Switch(true), false) => Ok(vec![format!("--{keyword}").into()]),
            (Value::Switch(true), true) => refuse("a value, and not `True`"),
            (Value::Words(_), false) => refuse("`True` or `False`"),
            (Value::Words(words), true) if words.len() != 1 && !keys::is_list(option) => refuse("one value"),
            (Value::Words(words), true) if words.is_empty() && option.get_id() == "criteria" => refuse("a criterion"),
            (Value::Words(words), true) => Ok(words.iter().map(valued).collect()),
        }
    }
}

/// The first paragraph of clap's message. The rest is about typing a command.
fn refusal(refusal: clap::Error) -> Error {
    let text = refusal.to_string();
    let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    usage(Vec::from_iter(cause.split_whitespace()).join(" "))
}
