//! Which config key stands for which option, and which TOML type it has.

use clap::{Arg, ArgAction, Command};
use serde_json::Value;

/// These keys name another kind of file for each command, so outside a command's table they are `generate`'s alone.
const KEYS_OF_GENERATE: [&str; 2] = ["output", "format"];

/// The arguments of `command` that can stand in a config: all named ones, but for `--config`.
pub fn options_of(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|option| option.get_long().is_some_and(|name| name != "config"))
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
    Number,
    String,
}

impl Kind {
    /// The placeholder in the option's help tells it.
    pub fn of(option: &Arg) -> Kind {
        match value_name(option) {
            _ if !option.get_action().takes_values() => Kind::Boolean,
            "N" | "MIB" => Kind::Integer,
            "SECONDS" | "UNITS" | "PERCENT" | "E" | "A" => Kind::Number,
            _ => Kind::String,
        }
    }

    /// `value` as it would be typed on the command line, or else what was expected in its place.
    pub fn text(self, value: &Value) -> Result<String, &'static str> {
        match self {
            Kind::Boolean => value.as_bool().map(|value| value.to_string()).ok_or("true or false"),
            Kind::Integer => value.as_u64().map(|value| value.to_string()).ok_or("a whole number, 0 or more"),
            Kind::Number => value.as_f64().map(|value| value.to_string()).ok_or("a number"),
            Kind::String => value.as_str().map(String::from).ok_or("a string"),
        }
    }
}
