use std::io::IsTerminal;
use std::path::Path;

use clap::Args;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;

use super::loading::ModelArguments;
use super::outputs;
use super::shared::{CoverageArguments, Job};
use super::{Exit, console};
use crate::animation::{Branch, Wish};
use crate::base::error::{Error, Result};
use crate::base::{counted, files, printable};
use crate::campaign::Campaign;
use crate::campaign::animate::{Animation, NAMING_CRITERION};
use crate::lang::program::Direction;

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

const COMMANDS: [&str; 7] = ["list", "state", "undo", "reset", "save ", "help", "quit"];

struct Words(Vec<String>);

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

pub fn run(arguments: Arguments) -> Result<Exit> {
    let mut job = Job::new(&arguments.model)?.covering(&arguments.coverage);
    let shows_behaviours = job.options.criteria.iter().any(|criterion| criterion == NAMING_CRITERION);
    let as_asked = job.campaign()?;
    job.options.criteria.push(NAMING_CRITERION.to_owned());
    // With too many paths to name, the branches go by their edges alone.
    let campaign = job.campaign().unwrap_or(as_asked);
    let mut prompt = Prompt {
        animation: Animation::new(&campaign, shows_behaviours)?,
        campaign: &campaign,
        job: &job,
        listed: Vec::new(),
    };

    let unusable = |cause: ReadlineError| Error::new(format!("cannot read the terminal: {cause}"));
    let config =
        rustyline::Config::builder().auto_add_history(true).completion_type(rustyline::CompletionType::List).build();
    let mut editor: rustyline::Editor<Words, _> = rustyline::Editor::with_config(config).map_err(unusable)?;
    editor.set_helper(Some(words(&campaign)));
    let is_typed = std::io::stdin().is_terminal();
    if is_typed {
        console::say("Type an input or a number; Tab completes, `help` tells more.")?;
        prompt.show_standing()?;
        prompt.offer(&Wish::default(), None, false)?;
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

fn words(campaign: &Campaign) -> Words {
    let (model, program) = (campaign.model(), campaign.model().program());
    let inputs = program.actions.iter().filter(|action| action.direction == Direction::Input);
    let mut words: Vec<String> =
        inputs.map(|input| format!("{}{}", input.name, if input.parameters.is_empty() { "" } else { "(" })).collect();
    words.extend(
        model
            .edges
            .iter()
            .filter(|edge| program.action_named(Direction::Input, &edge.name).is_none())
            .map(|edge| edge.name.clone()),
    );
    words.extend(
        program.enumerations.iter().flat_map(|enumeration| enumeration.names()).chain(COMMANDS).map(String::from),
    );
    words.extend(model.names.constant_names().map(String::from));
    words.sort();
    words.dedup();
    Words(words)
}

struct Prompt<'a> {
    animation: Animation<'a>,
    campaign: &'a Campaign,
    job: &'a Job,
    /// What the numbers of the last list stand for.
    listed: Vec<Branch>,
}

impl Prompt<'_> {
    fn obey(&mut self, line: &str) -> Result<()> {
        if let Ok(number) = line.parse::<usize>() {
            let branch = self.listed.get(number.wrapping_sub(1)).cloned();
            return self.take(
                branch.ok_or_else(|| {
                    Error::new(format!("the last list has no entry {number}")).help("`list` makes one")
                })?,
            );
        }
        match line {
            "" | "list" => self.offer(&Wish::default(), None, false),
            "state" => self.show_standing(),
            "help" | "?" => console::say(HELP),
            "undo" | "reset" => {
                self.listed.clear();
                while self.animation.undo() && line == "reset" {}
                self.show_standing()
            }
            "save" => Err(Error::new("`save` needs a file's name")),
            _ if line.starts_with("save ") => self.save(Path::new(line["save ".len()..].trim())),
            _ => {
                let (wish, edge) = self.animation.wish(line)?;
                self.offer(&wish, edge, true)
            }
        }
    }

    fn offer(&mut self, wish: &Wish, edge: Option<crate::model::EdgeId>, takes_the_only_one: bool) -> Result<()> {
        let mut branches = self.animation.branches(wish, edge)?;
        match branches.len() {
            0 if takes_the_only_one => return Err(Error::new("that is not enabled here").help("`list` shows what is")),
            0 => return console::say("no step is enabled"),
            1 if takes_the_only_one => return self.take(branches.remove(0)),
            _ => {}
        }
        let rows: Vec<(String, String)> = branches.iter().map(|branch| self.animation.describe(branch)).collect();
        let width = rows.iter().map(|(shown, _)| shown.chars().count()).max().unwrap_or(0).min(56);
        let lines = rows
            .iter()
            .enumerate()
            .map(|(position, (shown, way))| printable(&format!("{:>4}  {shown:width$}  {way}", position + 1)));
        self.listed = branches;
        console::say(&lines.collect::<Vec<_>>().join("\n"))
    }

    fn take(&mut self, branch: Branch) -> Result<()> {
        let (shown, way) = self.animation.describe(&branch);
        self.animation.take(branch)?;
        self.listed.clear();
        console::say(&printable(&format!("step         {shown}  by {way}")))?;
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
        let mut filled = rows.into_iter().filter(|(_, entries)| !entries.is_empty());
        filled.try_for_each(|(title, entries)| console::say(&printable(&format!("{title:13}{}", entries.join(", ")))))
    }

    /// What the file holds stays, and the new test gets a name that it does not have.
    fn save(&mut self, path: &Path) -> Result<()> {
        outputs::check_destinations(&[Some(path)], &self.job.inputs)?;
        let has_tests = path.metadata().is_ok_and(|metadata| metadata.len() > 0);
        let (earlier, text) = if has_tests {
            (self.campaign.outcomes(&[path])?, files::read(path)?.text.trim_end().to_owned() + "\n")
        } else {
            Default::default()
        };
        if !text.is_empty() && !text.trim_start().starts_with('{') {
            return Err(Error::new(format!("{} is not JSON Lines, so no test can be added to it", path.display())));
        }
        let name = (1..)
            .map(|number| format!("t{number}"))
            .find(|name| earlier.iter().all(|test| test.name != *name))
            .unwrap_or_default();
        let tests = [self.animation.as_test(name)?];
        outputs::write_text(
            path,
            &self.campaign.events(&tests).fold(text, |text, event| text + &event.to_json() + "\n"),
        )?;
        console::say(&format!(
            "saved {} to {} as {}",
            counted(tests[0].steps.len(), "step"),
            path.display(),
            tests[0].name
        ))
    }
}
