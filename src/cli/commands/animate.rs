use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::{CompletionType, Editor};

use crate::cli::job::{COVERAGE, Job, JobArguments, taking};
use crate::cli::options::Invocation;
use crate::cli::{Exit, console, usage};
use crate::report::{column_width, counted, output, printable};
use crate::{Animation, AnimationStep, Error, ErrorKind, Result};

/// Step through a model by hand, with concrete or unknown arguments
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov animate model.toml\n  obscov animate model.toml -c def-use")]
#[command(mut_args = taking(&[COVERAGE]))]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
}

const COMMANDS: [&str; 7] = ["list", "state", "undo", "reset", "save ", "help", "quit"];
const HELP: &str = "\
INPUT(1, _)   send an input; `_` is an argument that stays unknown
EDGE          take an edge
NUMBER        take that entry of the last list
list          list the enabled behaviours
state         show the state, constraints, domains and tokens
undo          take back the last step
reset         take back all steps
save FILE     add the run to FILE as a test, with simple values for the unknowns
quit          leave; so does Ctrl-D";

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<Exit> {
    let job = Job::without_signals(arguments.job, invocation)?;
    let mut prompt = Prompt { animation: job.model.animate(&job.options)?, inputs: job.inputs, listed: Vec::new() };

    let unusable = |cause: ReadlineError| Error::of_kind(ErrorKind::Io, format!("cannot read the terminal: {cause}"));
    let config = rustyline::Config::builder().auto_add_history(true).completion_type(CompletionType::List).build();
    let mut editor: Editor<Words, _> = Editor::with_config(config).map_err(unusable)?;
    let words = prompt.animation.names().into_iter().chain(COMMANDS.map(String::from));
    editor.set_helper(Some(Words(words.collect())));
    let is_typed = std::io::stdin().is_terminal();
    if is_typed {
        console::say("Type an input or a number; Tab completes, `help` tells more.")?;
        prompt.show_state()?;
        prompt.list_all()?;
    }
    loop {
        let line = match editor.readline(&format!("{}> ", prompt.animation.step_count())) {
            Ok(line) if !matches!(line.trim(), "quit" | "exit") => line,
            Ok(_) | Err(ReadlineError::Eof) => return Ok(Exit::Success),
            Err(ReadlineError::Interrupted) => continue,
            Err(cause) => return Err(unusable(cause)),
        };
        match prompt.execute(line.trim()) {
            Err(error) if is_typed => console::error(&error),
            // A script that goes wrong must not go on as if it had not.
            result => result?,
        }
    }
}

struct Prompt {
    animation: Animation,
    /// The files that `save` must not replace.
    inputs: Vec<PathBuf>,
    /// What the numbers of the last list stand for.
    listed: Vec<AnimationStep>,
}

impl Prompt {
    fn execute(&mut self, line: &str) -> Result<()> {
        if let Ok(number) = line.parse::<usize>() {
            return self.take_listed(number);
        }
        if let Some(file) = line.strip_prefix("save ") {
            return self.save(Path::new(file.trim()));
        }
        match line {
            "" | "list" => self.list_all(),
            "state" => self.show_state(),
            "help" | "?" => console::say(HELP),
            "undo" => self.go_back_to(self.animation.step_count().saturating_sub(1)),
            "reset" => self.go_back_to(0),
            "save" => Err(usage("`save` needs a file's name")),
            typed => self.take_or_list(typed),
        }
    }

    fn go_back_to(&mut self, step_count: usize) -> Result<()> {
        self.listed.clear();
        self.animation.go_back_to(step_count);
        self.show_state()
    }

    fn list_all(&mut self) -> Result<()> {
        let steps = self.animation.enabled(None)?;
        if steps.is_empty() { console::say("no step is enabled") } else { self.list(steps) }
    }

    fn take_or_list(&mut self, typed: &str) -> Result<()> {
        let mut steps = self.animation.enabled(Some(typed))?;
        match steps.len() {
            0 => Err(usage("that is not enabled here").help("`list` shows what is")),
            1 => self.take(steps.remove(0)),
            _ => self.list(steps),
        }
    }

    fn list(&mut self, steps: Vec<AnimationStep>) -> Result<()> {
        let width = column_width(steps.iter().map(|step| &step.events));
        for (number, AnimationStep { events, behaviour, .. }) in (1..).zip(&steps) {
            console::say(printable(&format!("{number:>4}  {events:width$}  {behaviour}")))?;
        }
        self.listed = steps;
        Ok(())
    }

    fn take_listed(&mut self, number: usize) -> Result<()> {
        match number.checked_sub(1).and_then(|position| self.listed.get(position)) {
            Some(step) => self.take(step.clone()),
            None => Err(usage(format!("the last list has no entry {number}")).help("`list` makes one")),
        }
    }

    fn take(&mut self, step: AnimationStep) -> Result<()> {
        self.animation.take(&step)?;
        self.listed.clear();
        console::say(printable(&format!("step         {}  by {}", step.events, step.behaviour)))?;
        self.show_state()
    }

    fn show_state(&mut self) -> Result<()> {
        let now = self.animation.state();
        let rows = [
            ("state", now.state),
            ("domains", now.domains),
            ("constraints", now.constraints),
            ("tokens", now.tokens),
            ("covered", now.covered),
        ];
        for (title, entries) in rows.iter().filter(|(_, entries)| !entries.is_empty()) {
            console::say(printable(&format!("{title:13}{}", entries.join(", "))))?;
        }
        Ok(())
    }

    /// Adds the run to the file as a test, under a name that the file does not have yet.
    fn save(&mut self, path: &Path) -> Result<()> {
        output::check([path], &self.inputs)?;
        output::check_json_lines(path)?;
        let suite = self.animation.extend_suite(path)?;
        output::write_text(path, &suite.text)?;
        console::say(format!("saved {} to {} as {}", counted(suite.steps, "step"), path.display(), suite.name))
    }
}

/// What Tab completes.
struct Words(BTreeSet<String>);

impl Completer for Words {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &rustyline::Context) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..cursor].rfind(['(', ',', ' ']).map_or(0, |separator| separator + 1);
        Ok((start, self.0.iter().filter(|word| word.starts_with(&line[start..cursor])).cloned().collect()))
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}
impl rustyline::Helper for Words {}
