//! Checks the outputs of a live system. They are read as a log's are, but may leave no argument out.

use std::borrow::Cow;
use std::iter::Chain;
use std::option::IntoIter;

use serde_json::Value;

use crate::base::OrderedSet;
use crate::base::error::{Error, ErrorKind, Result};
use crate::formats::trace::arguments::Arguments;
use crate::formats::trace::decode::json;
use crate::formats::trace::lines::Line;
use crate::formats::trace::observation::Sign;
use crate::formats::trace::record::{Key, Kind, Record};
use crate::formats::trace::resolve::Resolver;
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::write::Event;
use crate::model::Model;

/// A note names at most this many keys.
const MAX_UNCHECKED_KEYS: usize = 10;
/// A system is judged by what it does, and not by the times or the edges that it claims.
const UNTRUSTED_KEYS: [Key; 8] =
    [Key::Test, Key::Edges, Key::Select, Key::Time, Key::End, Key::Reset, Key::Inconclusive, Key::Redrawn];

const PROTOCOL: &str = r#"it may write {"output":"name","args":{...}}, {"quiet":true} and {"crash":"message"}; all else belongs on its standard error"#;

type Outputs = Chain<IntoIter<Event>, IntoIter<Event>>;

pub enum Reply {
    /// An output, or a crash.
    Output(Box<Event>),
    Quiet,
}

pub struct OutputChecker<'m> {
    resolver: Resolver<'m>,
    /// What errors call the source of the outputs: `system` or `adapter`.
    source: &'static str,
    unchecked_keys: OrderedSet<String>,
    pub keys_read_elsewhere: &'static [&'static str],
}

impl<'m> OutputChecker<'m> {
    pub fn new(model: &'m Model, settings: &'m LogSettings, source: &'static str) -> Self {
        let resolver = Resolver::new(model, settings);
        OutputChecker { resolver, source, unchecked_keys: OrderedSet::default(), keys_read_elsewhere: &[] }
    }

    /// The replies in a line of an adapter: an output, a crash and `quiet`, in that order, or some of these.
    pub fn check_line(&mut self, line: Line) -> Result<impl Iterator<Item = Reply> + use<>> {
        let refusal = || line.error(1, "the adapter wrote a line that is neither an output nor `quiet`").help(PROTOCOL);
        let mut record = json::record(line, line.text()?).map_err(|cause| refusal().help(cause.message()))?;
        // The text of an exception may be empty or `0`. In a log that says that there was no crash, but here it can say
        // nothing else.
        if !record.says_something() {
            let whole = serde_json::from_str::<Value>(line.text()?).unwrap_or_default();
            record.crash = whole["crash"].as_str().and_then(|text| Event::crash(text).crash).map(Cow::Owned);
        }
        let outputs = self.check(&mut record, line, refusal)?.map(|output| Reply::Output(output.into()));
        Ok(outputs.chain(record.quiet.then_some(Reply::Quiet)))
    }

    /// Checks the `number`th event that a system has given.
    pub fn check_event(&mut self, event: &Event, number: usize) -> Result<Outputs> {
        let line = Line::of_event("the system's outputs", number, event);
        let refusal = || line.error(1, "the system gave an event that is no output");
        self.check(&mut Record::of_event(line, event)?, line, refusal)
            .map_err(|error| error.with_kind(ErrorKind::System))
    }

    /// The record's output, with its arguments under the model's names, unless the config ignores it. Then its crash.
    fn check(&mut self, record: &mut Record, line: Line, refusal: impl Fn() -> Error) -> Result<Outputs> {
        if record.input.is_some() || (record.output.is_none() && !record.quiet && record.crash.is_none()) {
            return Err(refusal());
        }
        self.resolver.checker.check_record(record, line)?;
        let mut arguments = Arguments::of_record(self.resolver.checker.model, record, line)?;
        let (mut output, crash) = (None, record.crash.as_deref().map(Event::crash));
        if let Some(name) = record.output.as_deref() {
            let Some(checked) = self.with_arguments(name, &mut arguments, line)? else {
                return Ok(None.into_iter().chain(crash));
            };
            output = Some(Event { port: record.port.as_deref().map(String::from), ..checked });
        }

        let keys = &mut self.unchecked_keys;
        keys.extend(UNTRUSTED_KEYS.into_iter().filter(|&key| record.has(key)).map(|key| key.name().to_owned()));
        let top_level = record.extras.iter().filter(|extra| extra.kind == Kind::TopLevel);
        keys.extend(arguments.unclaimed().iter().chain(top_level).map(|extra| extra.name.to_string()));
        keys.retain(|key| !self.keys_read_elsewhere.contains(&key.as_str()));
        keys.truncate(MAX_UNCHECKED_KEYS);
        Ok(output.into_iter().chain(crash))
    }

    fn with_arguments(&mut self, name: &str, given: &mut Arguments, line: Line) -> Result<Option<Event>> {
        let (model, mut bare) = (self.resolver.checker.model, Record::default());
        bare.output = Some(name.into());
        let Some(observation) = self.resolver.resolve(&bare, line)?.observations.first() else { return Ok(None) };
        let mut output = Event::output(name);
        let Sign::Message { action: Some(action), .. } = observation.sign else { return Ok(Some(output)) };

        let action = &model.program().actions[action];
        for &cell in &action.declared {
            let name = &model.cells()[cell].name;
            let Some(value) = given.claim(cell, &action.declared)? else {
                let message = format!("the {}'s output `{}` lacks the argument `{name}`", self.source, action.name);
                let help = format!(r#"write {{"output":"{}","args":{{"{name}":...}}}}"#, action.name);
                return Err(line.error(1, message).help(help));
            };
            output.args.insert(name.clone(), value);
        }
        Ok(Some(output))
    }

    /// A sentence that names the keys which nothing checks in `place`, if there are any.
    pub fn note(&self, place: &str) -> Option<String> {
        let keys: Vec<String> = self.unchecked_keys.iter().map(|key| format!("`{key}`")).collect();
        (!keys.is_empty()).then(|| format!("not checked in {place}: {}", keys.join(", ")))
    }
}
