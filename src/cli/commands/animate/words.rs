//! What Tab completes.

use rustyline::completion::Completer;

use crate::model::Model;
use crate::model::lang::program::Direction;

const COMMANDS: [&str; 7] = ["list", "state", "undo", "reset", "save ", "help", "quit"];

pub struct Words(Vec<String>);

impl Words {
    pub fn of(model: &Model) -> Words {
        let program = model.program();
        let mut words = Vec::from(COMMANDS.map(String::from));
        for input in program.actions.iter().filter(|action| action.direction == Direction::Input) {
            let opening = if input.parameters.is_empty() { "" } else { "(" };
            words.push(format!("{}{opening}", input.name));
        }
        for edge in &model.edges {
            if program.action_named(Direction::Input, &edge.name).is_none() {
                words.push(edge.name.clone());
            }
        }
        let literals = program.enumerations.iter().flat_map(|enumeration| enumeration.names());
        words.extend(literals.chain(model.names.constant_names()).map(String::from));

        words.sort();
        words.dedup();
        Words(words)
    }
}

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
