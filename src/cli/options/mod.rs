//! One definition of each option serves the command line and the config.
//!
//! The command line is parsed twice. The first pass checks what was typed, and finds `--config`. The config's values
//! then become the defaults of the command's arguments, and the second pass fills the options types. So a command never
//! sees a config, and a new option needs no code here.

pub mod keys;
pub mod overlay;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, value_parser};

pub use self::keys::config_schema;
use self::keys::options_of;
use self::overlay::{is_typed, negation_id};
use super::usage;
use crate::{Config, Error, ErrorKind, Interrupt, LogSettings, Result};

const CONFIG: &str = "config";

/// What a command needs to know about its call, besides the values of its options.
pub struct Invocation {
    /// The first word.
    pub program: OsString,
    /// Is set by a host, such as Python, that has signals and a terminal of its own.
    pub host_interrupt: Option<Interrupt>,
    pub config_file: Option<PathBuf>,
    /// The config's `[log]` table.
    pub log: LogSettings,
    typed: ArgMatches,
    /// The command's options, each with whether the config sets it.
    options: Vec<(Arg, bool)>,
}

impl Invocation {
    /// The words that give another call the same values for the options that are `wanted`, and the defaults for all others.
    pub fn repeated(&self, wanted: impl Fn(&Arg) -> bool) -> Vec<OsString> {
        let valued = |name: &str, value: &OsStr| [format!("--{name}=").as_ref(), value].into_iter().collect();
        let mut words = Vec::from_iter(self.config_file.iter().map(|file| valued(CONFIG, file.as_ref())));
        for (option, is_configured) in &self.options {
            let (id, name) = (option.get_id().as_str(), option.get_long().expect("an option has a name"));
            if wanted(option) && is_typed(&self.typed, id) && !option.get_action().takes_values() {
                words.push(format!("--{name}").into());
            } else if wanted(option) && is_typed(&self.typed, id) {
                words.extend(self.typed.get_raw(id).into_iter().flatten().map(|value| valued(name, value)));
            } else if *is_configured && (!wanted(option) || is_typed(&self.typed, &negation_id(option))) {
                words.push(format!("--{}", opposite(name)).into());
            }
        }
        words
    }

    /// Fails if the host has interrupted the job. It shows no summary then, so no partial result may replace a file.
    pub fn heed_host(&self) -> Result<()> {
        let is_raised = self.host_interrupt.as_ref().is_some_and(Interrupt::is_raised);
        if is_raised { Err(Error::of_kind(ErrorKind::Interrupted, "interrupted")) } else { Ok(()) }
    }

    /// To be called when the option `needed` is absent. Fails if one of the options with these `ids` was typed. A
    /// config may have them all the same, as it serves many calls.
    pub fn refuse_without(&self, needed: &str, ids: &[&str]) -> Result<()> {
        let Some(id) = ids.iter().find(|id| is_typed(&self.typed, id)) else { return Ok(()) };
        Err(usage(format!("to use `--{}`, you need `{needed}`", id.replace('_', "-"))))
    }
}

/// Says what becomes of bad arguments, and of `--help`.
type Refuse = fn(clap::Error) -> Error;

/// Reads `words` as a call of `root`, and the config that they name.
pub fn parse<T: FromArgMatches>(root: Command, words: &[OsString], refuse: Refuse) -> Result<(T, Invocation)> {
    let (matches, invocation) = with_config_values(root, words, refuse)?;
    Ok((T::from_arg_matches(&matches).map_err(refuse)?, invocation))
}

fn with_config_values(root: Command, words: &[OsString], refuse: Refuse) -> Result<(ArgMatches, Invocation)> {
    let visible = visible(root.clone());
    let mut matches = visible.clone().mut_subcommands(with_negations).try_get_matches_from(words).map_err(refuse)?;
    let (name, typed) = matches.remove_subcommand().expect("a command is required");

    let config_file = typed.try_get_one::<PathBuf>(CONFIG).ok().flatten().cloned();
    let config = config_file.as_ref().map(Config::read).transpose()?.unwrap_or_default();
    let folder = config_file.as_deref().and_then(|file| file.parent()).unwrap_or("".as_ref());
    let defaults = overlay::defaults(&visible, &name, &typed, &config.entries, folder)?;

    let with_defaults = |option: Arg| match defaults.iter().find(|(id, _)| id == option.get_id()) {
        Some((_, values)) => option.default_values(values),
        None => option,
    };
    let full = root.mut_subcommand(&name, |own| with_negations(with_config(own.mut_args(with_defaults))));
    let own_table = config.entries.iter().filter(|entry| entry.key == name).flat_map(|table| &table.members);
    let keys = Vec::from_iter(config.entries.iter().chain(own_table).map(|entry| entry.key.as_str()));
    let options = visible.find_subcommand(&name).into_iter().flat_map(options_of);
    let options = options.map(|option| (option.clone(), keys.iter().any(|key| keys::is_named(option, key)))).collect();
    let (program, log) = (words[0].clone(), config.log);
    let invocation = Invocation { program, host_interrupt: None, config_file, log, typed, options };
    Ok((full.try_get_matches_from(words).map_err(refuse)?, invocation))
}

/// The commands as users see them. A command hides the fields of a shared options type that it does not take. Here
/// those are left out, so that they are neither accepted nor completed.
pub fn visible(root: Command) -> Command {
    root.mut_subcommands(|full| {
        // Only a doc comment's first paragraph is help. The rest is for users of the library.
        let taken = full.get_arguments().filter(|own| !own.is_hide_set()).map(|own| own.clone().long_help(None));
        let command = Command::new(full.get_name().to_owned()).args(taken);
        with_config(command)
            .display_order(full.get_display_order())
            .about(full.get_about().cloned().unwrap_or_default())
            .after_help(full.get_after_help().cloned().unwrap_or_default())
    })
}

/// Adds `--config` to a command that has options.
fn with_config(command: Command) -> Command {
    if options_of(&command).next().is_none() {
        return command;
    }
    let help = "Read options from a TOML file. Those given here win, and --no-NAME drops the file's NAME";
    let config = Arg::new(CONFIG).long(CONFIG).value_name("FILE").value_parser(value_parser!(PathBuf));
    command.arg(config.help(help).display_order(0))
}

/// Adds a hidden `--no-NAME` for each option. Of the two, the one that is typed last counts.
fn with_negations(command: Command) -> Command {
    let negation = |option: &Arg| {
        let mut names = keys::names(option).map(opposite);
        let negation = Arg::new(negation_id(option)).long(names.next().expect("an option has a name")).aliases(names);
        negation.action(ArgAction::SetTrue).overrides_with(option.get_id()).hide(true)
    };
    let negations: Vec<Arg> = options_of(&command).map(negation).collect();
    command.args(negations)
}

pub fn opposite(name: &str) -> String {
    name.strip_prefix("no-").map_or_else(|| format!("no-{name}"), String::from)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::keys::Kind;
    use super::*;
    use crate::cli::CommandLine;

    /// A value that `option` accepts and that is not its default: as it is typed, and in TOML.
    fn sample(option: &Arg) -> (Option<String>, String) {
        let text = match (Kind::of(option), option.get_possible_values().last()) {
            (Kind::Boolean, _) => return (None, "true".into()),
            (Kind::Integer | Kind::Signed, _) => return (Some("7".into()), "7".into()),
            (Kind::Number, _) => return (Some("0.25".into()), "0.25".into()),
            (Kind::String, Some(choice)) => choice.get_name().to_owned(),
            (Kind::String, None) if keys::value_name(option) == "LENGTH" => "5ms".into(),
            (Kind::String, None) if keys::value_name(option) == "K/N" => "2/3".into(),
            (Kind::String, None) => "-".into(),
        };
        (Some(text.clone()), format!("'{text}'"))
    }

    #[test]
    fn every_option_of_every_command_can_stand_in_a_config_and_be_switched_off() {
        let (root, file) = (visible(CommandLine::command()), tempfile::NamedTempFile::new().unwrap());
        let mut checked = 0;
        for (command, option) in root.get_subcommands().flat_map(|own| options_of(own).map(move |one| (own, one))) {
            let (name, long) = (command.get_name(), option.get_long().unwrap());
            let values = |config: &str, typed: Option<String>| {
                std::fs::write(&file, config).unwrap();
                let mut words = vec!["obscov".into(), name.into(), "--config".into(), file.path().into()];
                words.extend(typed.map(OsString::from));
                for operand in command.get_positionals().filter(|operand| operand.is_required_set()) {
                    words.extend(operand.is_last_set().then_some("--").into_iter().chain(["x"]).map(OsString::from));
                }
                let (matches, _) =
                    with_config_values(CommandLine::command(), &words, |refusal| panic!("{refusal}")).unwrap();
                let values = matches.subcommand_matches(name).unwrap().get_raw(option.get_id().as_str());
                Vec::from_iter(values.into_iter().flatten().map(OsString::from))
            };
            let (text, toml) = sample(option);
            let typed = values("", Some(text.map_or(format!("--{long}"), |text| format!("--{long}={text}"))));
            let (default, key) = (values("", None), format!("{long} = {toml}"));
            assert!(typed != default || default == ["-"], "{name} --{long}");

            let expected = if keys::is_shared(command, option) { &typed } else { &default };
            let top_level = if keys::is_shared(command, option) { &key } else { "output = 'a'\nformat = 'csv'" };
            assert_eq!(&values(top_level, None), expected, "{name} --{long}");
            let own = if name == "criteria" { key } else { format!("[{name}]\n{key}") };
            assert_eq!(values(&own, None), typed, "{name} --{long}");
            let negation = format!("--no-{long}").replace("no-no-", "");
            assert_eq!(values(&own, Some(negation)), default, "{name} --{long}");
            checked += 1;
        }
        assert!(checked > 150);
    }
}
