mod words;

use std::io::IsTerminal;
use std::path::Path;

use clap::Args;
use rustyline::error::ReadlineError;
use rustyline::{CompletionType, Editor};

use self::words::Words;
use crate::api::animate::{Animation, Description, NAMING_CRITERION, Request};
use crate::api::coverage::Coverage;
use crate::api::generate::unused_test_names;
use crate::base::error::{Error, Result};
use crate::base::{counted, files, printable};
use crate::cli::destinations;
use crate::cli::job::{CoverageArguments, Job};
use crate::cli::loading::ModelArguments;
use crate::cli::{Exit, console};
use crate::engines::animation::Branch;
use crate::report::{column_width, suite};

/// Step through a model by hand, with concrete or unknown arguments
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov animate model.toml\n  obscov animate model.toml -c def-use")]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    coverage: CoverageArguments,
}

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

pub fn run(arguments: Arguments) -> Result<Exit> {
    let mut job = Job::new(&arguments.model)?.covering(&arguments.coverage);
    let shows_behaviours = job.options.criteria.iter().any(|criterion| criterion == NAMING_CRITERION);
    let as_asked = job.coverage()?;
    job.options.criteria.push(NAMING_CRITERION.to_owned());
    // With too many paths to name, the branches go by their edges alone.
    let coverage = job.coverage().unwrap_or(as_asked);
    let mut animation = Animation::new(&coverage)?;
    animation.shows_behaviours = shows_behaviours;
    let mut prompt = Prompt { animation, coverage: &coverage, job: &job, listed: Vec::new() };

    let unusable = |cause: ReadlineError| Error::input(format!("cannot read the terminal: {cause}"));
    let config = rustyline::Config::builder().auto_add_history(true).completion_type(CompletionType::List).build();
    let mut editor: Editor<Words, _> = Editor::with_config(config).map_err(unusable)?;
    editor.set_helper(Some(Words::of(coverage.model())));
    let is_typed = std::io::stdin().is_terminal();
    if is_typed {
        console::say("Type an input or a number; Tab completes, `help` tells more.")?;
        prompt.show_standing()?;
        prompt.list_all()?;
    }
    loop {
        let line = match editor.readline(&format!("{}> ", prompt.animation.step_count())) {
            Ok(line) if !matches!(line.trim(), "quit" | "exit") => line,
            Ok(_) | Err(ReadlineError::Eof) => return Ok(Exit::Success),
            Err(ReadlineError::Interrupted) => continue,
            Err(cause) => return Err(unusable(cause)),
        };
        match prompt.obey(line.trim()) {
            Err(error) if is_typed => console::error(&error),
            // A script that goes wrong must not go on as if it had not.
            obeyed => obeyed?,
        }
    }
}

struct Prompt<'a> {
    animation: Animation<'a>,
    coverage: &'a Coverage,
    job: &'a Job,
    /// What the numbers of the last list stand for.
    listed: Vec<Branch>,
}

impl Prompt<'_> {
    fn obey(&mut self, line: &str) -> Result<()> {
        if let Ok(number) = line.parse::<usize>() {
            return self.take_listed(number);
        }
        if let Some(file) = line.strip_prefix("save ") {
            return self.save(Path::new(file.trim()));
        }
        match line {
            "" | "list" => self.list_all(),
            "state" => self.show_standing(),
            "help" | "?" => console::say(HELP),
            "undo" => self.go_back_to(self.animation.step_count().saturating_sub(1)),
            "reset" => self.go_back_to(0),
            "save" => Err(Error::input("`save` needs a file's name")),
            typed => self.take_or_list(typed),
        }
    }

    fn go_back_to(&mut self, step_count: usize) -> Result<()> {
        self.listed.clear();
        self.animation.go_back_to(step_count);
        self.show_standing()
    }

    fn list_all(&mut self) -> Result<()> {
        let branches = self.animation.branches(&Request::default())?;
        if branches.is_empty() { console::say("no step is enabled") } else { self.list(branches) }
    }

    fn take_or_list(&mut self, typed: &str) -> Result<()> {
        let request = Request::parse(self.coverage.model(), typed)?;
        let mut branches = self.animation.branches(&request)?;
        match branches.len() {
            0 => Err(Error::input("that is not enabled here").help("`list` shows what is")),
            1 => self.take(branches.remove(0)),
            _ => self.list(branches),
        }
    }

    fn list(&mut self, branches: Vec<Branch>) -> Result<()> {
        let rows: Vec<Description> = branches.iter().map(|branch| self.animation.describe(branch)).collect();
        let width = column_width(rows.iter().map(|row| &row.events));
        for (number, Description { events, way }) in (1..).zip(&rows) {
            console::say(&printable(&format!("{number:>4}  {events:width$}  {way}")))?;
        }
        self.listed = branches;
        Ok(())
    }

    fn take_listed(&mut self, number: usize) -> Result<()> {
        match number.checked_sub(1).and_then(|position| self.listed.get(position)) {
            Some(branch) => self.take(branch.clone()),
            None => Err(Error::input(format!("the last list has no entry {number}")).help("`list` makes one")),
        }
    }

    fn take(&mut self, branch: Branch) -> Result<()> {
        let Description { events, way } = self.animation.describe(&branch);
        self.animation.take(branch)?;
        self.listed.clear();
        console::say(&printable(&format!("step         {events}  by {way}")))?;
        self.show_standing()
    }

    fn show_standing(&mut self) -> Result<()> {
        let standing = self.animation.standing();
        let rows = [
            ("state", standing.state),
            ("domains", standing.domains),
            ("constraints", standing.constraints),
            ("tokens", standing.tokens),
            ("covered", standing.covered),
        ];
        for (title, entries) in rows.iter().filter(|(_, entries)| !entries.is_empty()) {
            console::say(&printable(&format!("{title:13}{}", entries.join(", "))))?;
        }
        Ok(())
    }

    /// What the file holds stays, and the new test gets a name that it does not have.
    fn save(&mut self, path: &Path) -> Result<()> {
        destinations::check([path], &self.job.inputs)?;
        destinations::check_json_lines(path)?;
        let mut text = String::new();
        let mut earlier = Vec::new();
        if path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            earlier = self.coverage.outcomes(&[path])?;
            text = format!("{}\n", files::read(path)?.text.trim_end());
            if !text.trim_start().starts_with('{') {
                return Err(Error::input(format!(
                    "{} is not JSON Lines, so no test can be added to it",
                    path.display()
                )));
            }
        }

        let name = unused_test_names(&earlier).next().expect("there is no end to the names");
        let test = self.animation.as_test(name)?;
        destinations::write(path, |out| {
            out.write_all(text.as_bytes())?;
            suite::json_lines(test.events(self.coverage.model()), out)
        })?;
        console::say(&format!("saved {} to {} as {}", counted(test.steps.len(), "step"), path.display(), test.name))
    }
}
