//! Checks a config, and works out which of its values one call of a command takes.

use std::any::TypeId;
use std::error::Error as _;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, Id};

use super::keys::{self, Kind};
use crate::{ConfigEntry, Criterion, Result};

/// A key of the config, checked against its option.
struct Setting<'a> {
    entry: &'a ConfigEntry,
    /// As they would be typed. A switch has none if it is off.
    values: Vec<OsString>,
}

pub fn is_typed(matches: &ArgMatches, id: &str) -> bool {
    matches.value_source(id) == Some(ValueSource::CommandLine)
}

/// The id of the option's `--no-NAME`.
pub fn negation_id(option: &Arg) -> String {
    format!("not {}", option.get_id())
}

/// The values that the config's `entries` give to the options of the command called `name`.
///
/// The command line wins over the command's table, and that over the top level. An option that wins also displaces the
/// keys that conflict with it. The whole config is checked, whichever command reads it.
pub fn defaults(
    root: &Command,
    name: &str,
    typed: &ArgMatches,
    entries: &[ConfigEntry],
    folder: &Path,
) -> Result<Vec<(Id, Vec<OsString>)>> {
    let with_tables = Vec::from_iter(keys::commands_with_tables(root));
    let (mut own_table, mut top_level) = (Vec::new(), Vec::new());
    for entry in entries {
        match with_tables.iter().find(|command| command.get_name() == entry.key) {
            Some(command) if entry.value.is_object() => {
                let options = Vec::from_iter(keys::options_of(command));
                let table = settings(&entry.members, &options, &[], folder)?;
                own_table.extend(table.into_iter().filter(|_| entry.key == name));
            }
            Some(_) => return Err(entry.error(format!("expected a table of options for `obscov {}`", entry.key))),
            None => top_level.push(entry),
        }
    }
    let tables = Vec::from_iter(with_tables.iter().map(|command| command.get_name()).chain(["log"]));
    let top_level = settings(top_level, &Vec::from_iter(keys::shared_options(root)), &tables, folder)?;

    let command = root.find_subcommand(name).expect("the command has been parsed");
    let excludes = |one: &Arg, other: &Arg| command.get_arg_conflicts_with(one).contains(&other);
    let conflict = |one: &Arg, other: &Arg| excludes(one, other) || excludes(other, one);
    let (mut winners, mut open): (Vec<&Arg>, Vec<&Arg>) =
        command.get_arguments().partition(|argument| is_typed(typed, argument.get_id().as_str()));
    open.retain(|option| keys::is_option(option) && !is_typed(typed, &negation_id(option)));
    let mut defaults = Vec::new();
    for level in [own_table, top_level] {
        open.retain(|option| !winners.iter().any(|winner| conflict(winner, option)));
        for Setting { entry, values } in level {
            let Some(position) = open.iter().position(|option| keys::is_named(option, &entry.key)) else { continue };
            let option = open.remove(position);
            if values.is_empty() {
                continue;
            }
            if let Some(rival) = winners.iter().find(|winner| conflict(winner, option)) {
                let error = entry.error(format!("`{name}` cannot take both `{}` and `{}`", rival.get_id(), entry.key));
                return Err(error.help(format!("drop one, or move the one that is to win into a `[{name}]` table")));
            }
            winners.push(option);
            defaults.push((option.get_id().clone(), values));
        }
        open.retain(|option| keys::is_shared(command, option));
    }
    Ok(defaults)
}

/// Checks the `entries` of one table, which may set these `options`. A misspelt key may mean one of the `tables`.
fn settings<'a>(
    entries: impl IntoIterator<Item = &'a ConfigEntry>,
    options: &[&Arg],
    tables: &[&str],
    folder: &Path,
) -> Result<Vec<Setting<'a>>> {
    let mut settings: Vec<Setting> = Vec::new();
    for entry in entries {
        let Some(option) = options.iter().find(|option| keys::is_named(option, &entry.key)) else {
            let known = options.iter().flat_map(|option| keys::names(option)).chain(tables.iter().copied());
            return Err(entry.unknown_key(std::collections::BTreeSet::from_iter(known)));
        };
        if let Some(earlier) = settings.iter().find(|earlier| keys::is_named(option, &earlier.entry.key)) {
            return Err(entry.error(format!("this option is set already, as `{}`", earlier.entry.key)));
        }
        settings.push(Setting { entry, values: values(entry, option, folder)? });
    }
    Ok(settings)
}

fn values(entry: &ConfigEntry, option: &Arg, folder: &Path) -> Result<Vec<OsString>> {
    let list = entry.value.as_array().filter(|_| keys::is_list(option));
    let or_a_list = if keys::is_list(option) { " or a list of them" } else { "" };
    let mut values = Vec::new();
    for value in list.map_or(std::slice::from_ref(&entry.value), Vec::as_slice) {
        let text = Kind::of(option).text(value).map_err(|kind| entry.error(format!("expected {kind}{or_a_list}")))?;
        match option.get_action() {
            ArgAction::SetTrue => values.extend((text == "true").then(|| "true".into())),
            ArgAction::SetFalse => values.extend((text == "true").then(|| "false".into())),
            _ => {
                check(entry, option, &text)?;
                values.push(anchored(option, text.into(), folder));
            }
        }
    }
    Ok(values)
}

/// Runs the option's own parser on `text`. Only a whole command can do that, so this makes one with no other argument.
fn check(entry: &ConfigEntry, option: &Arg, text: &str) -> Result<()> {
    let alone = Command::new("config").arg(Arg::new("value").value_parser(option.get_value_parser().clone()));
    let Err(error) = alone.try_get_matches_from(["config", "--", text]) else { return Ok(()) };
    let choices = option.get_possible_values();
    Err(match error.source() {
        Some(cause) => entry.error(cause.to_string()),
        None if choices.is_empty() => entry.error("this must not be empty"),
        None => entry.unknown_value(text, choices.iter().map(|choice| choice.get_name())),
    })
}

/// Makes a path relative to the config's `folder`, so that the config means the same from anywhere.
pub fn anchored(option: &Arg, text: OsString, folder: &Path) -> OsString {
    let path = folder.join(&text);
    let is_path = if keys::value_name(option) == "CRITERION" {
        // Anything else is a misspelt name, which is best reported as it was written.
        !text.to_str().is_some_and(Criterion::is_built_in) && (path.extension().is_some() || path.is_file())
    } else {
        option.get_value_parser().type_id() == TypeId::of::<PathBuf>() && text != "-"
    };
    if is_path { path.into() } else { text }
}
