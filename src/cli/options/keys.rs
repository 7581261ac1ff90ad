//! Which config key stands for which option, which TOML type it has, and the JSON Schema that says so.

use clap::{Arg, ArgAction, Command};
use serde_json::{Map, Value, json};

use crate::FileKind;

/// These keys name another kind of file for each command, so outside a command's table they are `generate`'s alone.
const KEYS_OF_GENERATE: [&str; 2] = ["output", "format"];

/// Whether the argument can stand in a config. All named ones can, but for `--config`.
pub fn is_option(argument: &Arg) -> bool {
    argument.get_long().is_some_and(|name| name != "config")
}

pub fn options_of(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|argument| is_option(argument))
}

/// Whether `command` takes this `option` of its own from the top level of a config.
pub fn is_shared(command: &Command, option: &Arg) -> bool {
    command.get_name() == "generate" || !names(option).any(|name| KEYS_OF_GENERATE.contains(&name))
}

/// The options that the top level of a config can set. One that several commands have comes several times.
pub fn shared_options(root: &Command) -> impl Iterator<Item = &Arg> {
    root.get_subcommands().flat_map(|command| options_of(command).filter(|option| is_shared(command, option)))
}

/// The commands that can have a table in a config. `criteria` cannot, as its name is a key.
pub fn commands_with_tables(root: &Command) -> impl Iterator<Item = &Command> {
    let is_a_key = |name| shared_options(root).any(|option| is_named(option, name));
    root.get_subcommands().filter(move |command| options_of(command).next().is_some() && !is_a_key(command.get_name()))
}

/// The option's long name, and then its aliases.
pub fn names(option: &Arg) -> impl Iterator<Item = &str> {
    option.get_long().into_iter().chain(option.get_all_aliases().into_iter().flatten())
}

/// A key may have `_` where the option has `-`.
pub fn spellings(option: &Arg) -> impl Iterator<Item = String> {
    names(option).flat_map(|name| [name.to_owned(), name.replace('-', "_")])
}

pub fn is_named(option: &Arg, key: &str) -> bool {
    spellings(option).any(|spelling| spelling == key)
}

/// Whether the key takes a list as well as one value.
pub fn is_list(option: &Arg) -> bool {
    matches!(option.get_action(), ArgAction::Append)
}

pub fn value_name(option: &Arg) -> &str {
    option.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str())
}

/// The TOML type of an option's values.
#[derive(Clone, Copy)]
pub enum Kind {
    Boolean,
    Integer,
    Signed,
    Number,
    String,
}

impl Kind {
    /// The placeholder in the option's help tells it.
    pub fn of(option: &Arg) -> Kind {
        match value_name(option) {
            _ if !option.get_action().takes_values() => Kind::Boolean,
            "N" | "MIB" => Kind::Integer,
            "INT" => Kind::Signed,
            "SECONDS" | "UNITS" | "PERCENT" | "E" | "A" => Kind::Number,
            _ => Kind::String,
        }
    }

    /// `value` as it would be typed on the command line, or else what was expected in its place.
    pub fn text(self, value: &Value) -> Result<String, &'static str> {
        match self {
            Kind::Boolean => value.as_bool().map(|value| value.to_string()).ok_or("true or false"),
            Kind::Integer => value.as_u64().map(|value| value.to_string()).ok_or("a whole number, 0 or more"),
            Kind::Signed => value.as_i64().map(|value| value.to_string()).ok_or("a whole number"),
            Kind::Number => value.as_f64().map(|value| value.to_string()).ok_or("a number"),
            Kind::String => value.as_str().map(String::from).ok_or("a string"),
        }
    }
}

/// The JSON Schema of configs.
pub fn config_schema(root: &Command) -> Value {
    let mut schema = FileKind::Config.schema();
    let mut keys = properties(shared_options(root));
    keys.insert("log".to_owned(), schema["properties"]["log"].take());
    for command in commands_with_tables(root) {
        let table = json!({
            "description": format!("Options for `obscov {}` alone", command.get_name()),
            "type": "object",
            "properties": properties(options_of(command)),
            "additionalProperties": false,
        });
        keys.insert(command.get_name().to_owned(), table);
    }
    schema["properties"] = keys.into();
    schema["additionalProperties"] = false.into();
    schema
}

/// Each spelling of each option. Where several have the same name, the first one's help is shown.
fn properties<'a>(options: impl Iterator<Item = &'a Arg>) -> Map<String, Value> {
    let mut properties = Map::new();
    for option in options {
        for key in spellings(option) {
            properties.entry(key).or_insert_with(|| property(option));
        }
    }
    properties
}

fn property(option: &Arg) -> Value {
    let choices = option.get_possible_values();
    let choices: Vec<&str> = choices.iter().flat_map(|choice| choice.get_name_and_aliases()).collect();
    let one = match Kind::of(option) {
        Kind::Boolean => json!({ "type": "boolean" }),
        Kind::Integer => json!({ "type": "integer", "minimum": 0 }),
        Kind::Signed => json!({ "type": "integer" }),
        Kind::Number => json!({ "type": "number", "minimum": 0 }),
        Kind::String if choices.is_empty() => json!({ "type": "string" }),
        Kind::String => json!({ "type": "string", "enum": choices }),
    };
    let mut property = if is_list(option) { json!({ "anyOf": [one, { "type": "array", "items": one }] }) } else { one };
    property["description"] = option.get_help().map(ToString::to_string).unwrap_or_default().into();
    property
}
