//! A rule that reads lines of text: one `[[log.rule]]` of a config. `check::rules` compares it with the model.

use std::fmt;

use indexmap::IndexMap;
use regex::Regex;
use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::decode::columns::Target;
use super::lines::Line;
use super::record::{Key, Raw, Record};
use super::settings::{self, group_field};
use super::spelling;
use crate::base::error::Error;
use crate::base::source::Span;

const PATTERN: &str = "pattern";

/// A line needs one of these to say anything. With `test` alone it is a heading.
const TELLING_KEYS: [Key; 10] = {
    use Key::*;
    [Input, Output, Action, Edges, Quiet, End, Reset, Inconclusive, Crash, Test]
};

/// Reads the lines of text that its pattern matches.
///
/// ```
/// let login = obscov::LogRule::new(r"POST /session (?<status>\d+)")?.with("input", "login")?.with("output", "reply")?;
/// let log = obscov::LogSettings { rules: vec![login], ..Default::default() };
/// # Ok::<(), obscov::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LogRule {
    pub(crate) pattern: Regex,
    /// By event key or argument. An argument that is named like an event key has the prefix `args.`.
    pub(crate) fixed: IndexMap<String, Value>,
    /// Where a config has the rule's keys and their values.
    pub(crate) spans: IndexMap<String, [Span; 2]>,
}

impl LogRule {
    /// A rule whose `pattern` is a regular expression. Its named groups are event keys and arguments.
    ///
    /// # Errors
    /// If `pattern` is no regular expression.
    pub fn new(pattern: &str) -> Result<LogRule, Error> {
        let pattern = settings::regex(pattern).map_err(Error::input)?;
        Ok(LogRule::of_pattern(pattern))
    }

    /// The same rule, with a fixed `value` for an event key or an argument.
    ///
    /// # Errors
    /// If the value does not fit the event key, or the rule gives `key` a value already.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Result<LogRule, Error> {
        for (field, value) in fields(key, value.into()).map_err(Error::input)? {
            self.fix(field, value).map_err(Error::input)?;
        }
        Ok(self)
    }

    pub(crate) fn of_pattern(pattern: Regex) -> LogRule {
        LogRule { pattern, fixed: IndexMap::new(), spans: IndexMap::new() }
    }

    fn fix(&mut self, field: String, value: Value) -> Result<(), String> {
        let is_the_same = |other: &str| match (Target::of_field(&field), Target::of_field(other)) {
            (Target::Extra(one, _), Target::Extra(other, _)) => spelling::has_same_letters(&one, &other),
            (one, other) => one == other,
        };
        if self.groups().any(is_the_same) {
            return Err(format!("this rule gives `{field}` both a group in its pattern and a fixed value"));
        } else if self.fixed.keys().any(|other| is_the_same(other)) {
            return Err(format!("this rule gives `{field}` two values"));
        }
        self.fixed.insert(field, value);
        Ok(())
    }

    fn groups(&self) -> impl Iterator<Item = &str> {
        self.pattern.capture_names().flatten().map(group_field)
    }

    pub(crate) fn has_group(&self, key: Key) -> bool {
        self.groups().any(|group| Key::named(group) == Some(key))
    }

    /// The rule's own spelling of `key`, and the value that it fixes for it.
    pub(crate) fn fixed_key(&self, key: Key) -> Option<(&str, &Value)> {
        self.fixed.iter().find(|(field, _)| Key::named(field) == Some(key)).map(|(field, value)| (&**field, value))
    }

    /// `file:line` of the pattern, if the rule is from a config.
    pub(crate) fn source(&self) -> Option<String> {
        self.spans.get(PATTERN).map(|[key, _]| key.to_string())
    }

    pub(crate) fn error_at_key(&self, field: &str, message: String) -> Error {
        self.error(self.spans.get(field).map(|[key, _]| key), message)
    }

    pub(crate) fn error_at_value(&self, field: &str, message: String) -> Error {
        self.error(self.spans.get(field).map(|[_, value]| value), message)
    }

    fn error(&self, span: Option<&Span>, message: String) -> Error {
        match span {
            Some(span) => Error::at(span, message),
            None => Error::input(format!("{message}, in the rule `{}`", self.pattern)),
        }
    }
}

/// A fixed value as a line would hold it.
pub fn raw(value: &Value) -> Raw<'static> {
    value.as_str().map_or_else(|| Raw::Json(value.to_string().into()), |text| Raw::Text(text.to_owned().into()))
}

/// The entries of [`LogRule::fixed`] that `key` stands for: one for each member of `args`, and otherwise itself.
fn fields(key: &str, value: Value) -> Result<Vec<(String, Value)>, String> {
    let expected = match (Key::named(key), value) {
        (_, value) if raw(&value).is_blank() => "a value that is not empty",
        (Some(Key::Args), Value::Object(members)) => {
            return Ok(members.into_iter().map(|(name, value)| (format!("args.{name}"), value)).collect());
        }
        (Some(Key::Args), _) => "a table",
        (Some(Key::Quiet | Key::End | Key::Reset), value) if !value.is_boolean() => "true or false",
        (Some(Key::Inconclusive | Key::Crash), value) if !value.is_boolean() && !value.is_string() => {
            "a reason, or true"
        }
        (Some(key), value) if Record::default().set(Line::new("", 1, b""), key, raw(&value)).is_err() => "a name",
        (_, value) => return Ok(vec![(key.to_owned(), value)]),
    };
    Err(format!("`{key}` must be {expected}"))
}

/// Each mistake is raised while its value is being read, so that the TOML parser gives it that value's place.
impl<'de> Deserialize<'de> for LogRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RuleVisitor)
    }
}

struct RuleVisitor;

impl<'de> Visitor<'de> for RuleVisitor {
    type Value = LogRule;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a table with a `pattern`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<LogRule, A::Error> {
        let (mut pattern, mut fixed) = (None, Vec::new());
        while let Some(key) = table.next_key::<String>()? {
            if key == PATTERN {
                pattern = Some(table.next_value_seed(Checked(|text: Value| match text {
                    Value::String(text) => settings::regex(&text),
                    _ => Err("`pattern` must be a string".to_owned()),
                }))?);
            } else {
                fixed.extend(table.next_value_seed(Checked(|value| fields(&key, value)))?);
            }
        }

        let mut rule = LogRule::of_pattern(pattern.ok_or_else(|| de::Error::missing_field(PATTERN))?);
        fixed.into_iter().try_for_each(|(field, value)| rule.fix(field, value)).map_err(de::Error::custom)?;
        // A key that is misspelt gets a better message later, when the model's arguments are known.
        if rule.fixed.keys().all(|field| Key::named(field).is_some())
            && !TELLING_KEYS.into_iter().any(|key| rule.has_group(key) || rule.fixed_key(key).is_some())
        {
            return Err(de::Error::custom(
                "this rule reads no event: give it an `input` or an `output`, as a fixed value or as a group; \
                 `[log] skip` lists the lines that hold none",
            ));
        }
        Ok(rule)
    }
}

/// Reads any value, and hands it to a function that may refuse it.
struct Checked<F>(F);

impl<'de, T, F: FnOnce(Value) -> Result<T, String>> DeserializeSeed<'de> for Checked<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        self.0(Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

#[cfg(feature = "cli")]
impl schemars::JsonSchema for LogRule {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "LogRule".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let key = |kinds: &[&str], description: &str| serde_json::json!({ "type": kinds, "description": description });
        let (name, flag) = (&["string", "integer"], &["boolean"]);
        schemars::json_schema!({
            "description": "Reads the lines that its pattern matches. Any other key gives an argument a fixed value.",
            "type": "object",
            "required": [PATTERN],
            "properties": {
                PATTERN: key(&["string"], "A regular expression whose named groups are event keys and arguments."),
                "test": key(name, "The test that these lines belong to."),
                "input": key(name, "The input that these lines stand for."),
                "output": key(name, "The output that these lines stand for."),
                "action": key(name, "An input or an output; the model tells which."),
                "args": key(&["object"], "Arguments by name."),
                "edges": key(&["array", "string"], "The edges of the step, sender first."),
                "select": key(&["array"], "The values that each edge selects."),
                "time": key(&["number", "string"], "When the event happened."),
                "port": key(name, "The client or connection."),
                "quiet": key(flag, "The system was seen to stay silent."),
                "end": key(flag, "The line closes its test."),
                "reset": key(flag, "The system was reset, so a new test begins."),
                "inconclusive": key(&["string", "boolean"], "Why the test was given up."),
                "crash": key(&["string", "boolean"], "The system crashed, which fails the test."),
            },
        })
    }
}
