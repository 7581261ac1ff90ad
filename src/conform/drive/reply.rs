//! What an adapter may write. Its lines are read as a log's are, but may leave no argument out.

use std::time::Duration;

use super::process::OutputLine;
use crate::base::OrderedSet;
use crate::base::error::{Error, Result};
use crate::formats::trace::arguments::Arguments;
use crate::formats::trace::check::Sieve;
use crate::formats::trace::decode::json;
use crate::formats::trace::lines::Line;
use crate::formats::trace::observation::Sign;
use crate::formats::trace::record::{Key, Kind, Record};
use crate::formats::trace::resolve::Resolver;
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::write::Event;
use crate::model::Model;
use crate::model::lang::program::ActionId;
use crate::semantics::clocks::time::Time;

/// How many of the keys that went unread are named.
const MOST_UNREAD_KEYS: usize = 10;

pub enum Reply {
    Output(Box<Event>),
    Quiet,
}

pub struct ReplyReader<'m> {
    pub model: &'m Model,
    sieve: Sieve<'m>,
    resolver: Resolver<'m>,
    unread_keys: OrderedSet<String>,
    /// How long the adapter had outlived its input when reading stopped, if it never exited.
    pub cut_off_after: Option<Duration>,
}

impl<'m> ReplyReader<'m> {
    pub fn new(model: &'m Model, settings: &'m LogSettings) -> Self {
        let resolver = Resolver::new(model, settings, Time::default());
        let sieve = Sieve::new(model, settings);
        ReplyReader { model, sieve, resolver, unread_keys: OrderedSet::default(), cut_off_after: None }
    }

    pub fn read(&mut self, lines: &[OutputLine]) -> Vec<Result<Reply>> {
        let mut replies = Vec::new();
        for line in lines {
            match self.read_line(line.as_line()) {
                Ok(read) => replies.extend(read.into_iter().map(Ok)),
                Err(error) => replies.push(Err(error)),
            }
        }
        replies
    }

    /// Sentences on what nothing checks of the adapter's lines, and of those that it had no time to write.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let keys: Vec<String> = self.unread_keys.iter().map(|key| format!("`{key}`")).collect();
        let unchecked = (!keys.is_empty()).then(|| format!("not checked in the adapter's lines: {}", keys.join(", ")));
        let cut_off = self.cut_off_after.map(|time| {
            format!(
                "the adapter was ended, as it had not exited {} s after the end of its input; \
                 if it needs longer, raise `--hang-after`",
                time.as_secs_f64()
            )
        });
        unchecked.into_iter().chain(cut_off)
    }

    /// An output, `quiet`, both in that order, or nothing for an output that the config ignores.
    fn read_line(&mut self, line: Line) -> Result<Vec<Reply>> {
        let mut record = json::record(line, line.text()?).map_err(|cause| refusal(line).help(cause.message()))?;
        if record.input.is_some() || (record.output.is_none() && !record.quiet) {
            return Err(refusal(line));
        }
        self.sieve.sift(&mut record, line)?;

        let mut arguments = Arguments::of_record(self.model, &record, line)?;
        let mut replies = Vec::new();
        if let Some(name) = record.output.as_deref() {
            let Some(output) = self.output(name, &record, &mut arguments, line)? else {
                return Ok(record.quiet.then_some(Reply::Quiet).into_iter().collect());
            };
            replies.push(Reply::Output(output.into()));
        }
        replies.extend(record.quiet.then_some(Reply::Quiet));

        // The system is judged by what it shows, not by the times or the edges that its adapter claims.
        let of_logs = [Key::Test, Key::Edges, Key::Select, Key::Time, Key::End, Key::Reset, Key::Inconclusive];
        self.unread_keys.extend(of_logs.into_iter().filter(|&key| record.has(key)).map(|key| key.name().to_owned()));
        self.unread_keys.extend(arguments.unclaimed().iter().map(|other| other.name.to_string()));
        let beside = record.others.iter().filter(|other| other.kind == Kind::Beside);
        self.unread_keys.extend(beside.map(|other| other.name.to_string()));
        self.unread_keys.truncate(MOST_UNREAD_KEYS);
        Ok(replies)
    }

    /// With its arguments as the adapter wrote them, under the model's names. `None` if the config ignores it.
    fn output(&mut self, name: &str, record: &Record, arguments: &mut Arguments, line: Line) -> Result<Option<Event>> {
        let mut bare = Record::default();
        bare.output = Some(name.into());
        let resolved = self.resolver.resolve(&bare, line)?;
        let Some(observation) = resolved.first() else { return Ok(None) };

        let mut output = Event { port: record.port.as_deref().map(String::from), ..Event::output(name) };
        if let Sign::Message { action: Some(action), .. } = observation.sign {
            self.add_arguments(&mut output, action, arguments, line)?;
        }
        Ok(Some(output))
    }

    fn add_arguments(&self, output: &mut Event, action: ActionId, given: &mut Arguments, line: Line) -> Result<()> {
        let action = &self.model.program().actions[action];
        for &cell in &action.parameters {
            let name = &self.model.cells()[cell].name;
            let Some(value) = given.claim(cell, &action.parameters)? else {
                let message = format!("the adapter's output `{}` lacks the argument `{name}`", action.name);
                let help = format!(r#"write {{"output":"{}","args":{{"{name}":...}}}}"#, action.name);
                return Err(line.error(1, message).help(help));
            };
            output.args.insert(name.clone(), value);
        }
        Ok(())
    }
}

fn refusal(line: Line) -> Error {
    line.error(1, "the adapter wrote a line that is neither an output nor `quiet`").help(
        r#"it may write {"output":"name","args":{...}} and {"quiet":true}; all else belongs on its standard error"#,
    )
}
