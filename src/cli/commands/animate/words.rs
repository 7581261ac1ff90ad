//! What Tab completes.

use rustyline::completion::Completer;

const COMMANDS: [&str; 7] = ["list", "state", "undo", "reset", "save ", "help", "quit"];

pub struct Words(Vec<String>);

impl Words {
    /// Completes the prompt's commands, and the model's `words`.
    pub fn new(mut words: Vec<String>) -> Words {
        words.extend(COMMANDS.map(String::from));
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
