//! The JSON Schema of configs, made from the commands' arguments.

use clap::{Arg, Command};
use serde_json::{Map, Value, json};

use super::keys::{self, Kind};
use crate::FileKind;

pub fn config_schema(root: &Command) -> Value {
    let mut schema = FileKind::Config.schema();
    let mut keys = properties(keys::shared_options(root));
    keys.insert("log".to_owned(), schema["properties"]["log"].take());
    for command in keys::commands_with_tables(root) {
        let table = json!({
            "description": format!("Options for `obscov {}` alone", command.get_name()),
            "type": "object",
            "properties": properties(keys::options_of(command)),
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
        for key in keys::spellings(option) {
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
        Kind::Number => json!({ "type": "number", "minimum": 0 }),
        Kind::String if choices.is_empty() => json!({ "type": "string" }),
        Kind::String => json!({ "type": "string", "enum": choices }),
    };
    let mut property =
        if keys::is_list(option) { json!({ "anyOf": [one, { "type": "array", "items": one }] }) } else { one };
    property["description"] = option.get_help().map(ToString::to_string).unwrap_or_default().into();
    property
}
