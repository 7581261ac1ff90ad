//! Refuses a line in which an event, an argument or a time may go unread.
//!
//! Logs hold much besides events, and what a line leaves out is not checked. So a misspelt key or an incomplete pattern
//! could make a wrong system pass. Start at [`Checker`]. `stray` finds actions and arguments in places that nothing
//! reads, and `missing` finds values that could be what a line lacks. `rules` checks a config before any line is read.

mod actions;
pub mod missing;
mod nested;
pub mod rules;
mod stray;

use std::cell::OnceCell;

use self::actions::ActionNames;
use self::stray::StrayCheck;
use super::decode::{UnreadWords, table};
use super::lines::Line;
use super::record::{Extra, Key, Kind, Record};
use super::settings::LogSettings;
use super::{arguments, spelling};
use crate::base::Map;
use crate::base::error::{Error, Result};
use crate::model::Model;
use crate::model::lang::program::Action;

const MAX_CACHED_NAMES: usize = 4096;
const MAX_CACHED_NAME_BYTES: usize = 256;

/// Words that logs use on purpose, although they are one letter away from an event key.
const ORDINARY_WORDS: [&str; 14] = [
    "cash", "clash", "trash", "redraw", "text", "best", "dest", "part", "post", "sort", "sport", "send", "tile",
    "preset",
];

/// What the name of a key or a column says about it.
#[derive(Clone, Copy)]
enum Role {
    Parameter,
    Unused,
    /// An event key with punctuation or a unit, such as `Time (s)`.
    Decorated(Key),
    Typo(Key),
    Unknown,
}

pub struct Checker<'a> {
    pub model: &'a Model,
    pub settings: &'a LogSettings,
    roles: Map<Box<str>, Role>,
    /// Built on first use, as most traces hold nothing but events.
    actions: OnceCell<ActionNames<'a>>,
}

impl<'a> Checker<'a> {
    pub fn new(model: &'a Model, settings: &'a LogSettings) -> Self {
        Checker { model, settings, roles: Map::default(), actions: OnceCell::new() }
    }

    /// Marks which of the record's extras are arguments and which are unused, and fails if one may hide an event.
    #[inline]
    pub fn check_record(&mut self, record: &mut Record, line: Line) -> Result<()> {
        if record.extras.is_empty() {
            return Ok(());
        }
        let mut extras = std::mem::take(&mut record.extras);
        extras.retain(|extra| {
            !extra.value.is_null() || extra.kind != Kind::TopLevel || matches!(self.role(&extra.name), Role::Parameter)
        });
        for extra in
            extras.iter_mut().filter(|extra| matches!(extra.kind, Kind::TopLevel | Kind::Mapped | Kind::Nested))
        {
            match (extra.kind, self.role(&extra.name)) {
                (Kind::TopLevel | Kind::Nested, Role::Unused) => extra.kind = Kind::Unused,
                (Kind::TopLevel, Role::Parameter) => extra.kind = Kind::Parameter,
                (Kind::TopLevel, Role::Decorated(Key::Time)) if !record.has(Key::Time) => {
                    record.set(line, Key::Time, extra.value.clone())?;
                    record.time_title = spelling::parenthesised(&extra.name).map(|_| extra.name.as_ref().into());
                    extra.kind = Kind::Unused;
                }
                (Kind::TopLevel, Role::Decorated(key)) if !record.has(key) => return Err(misspelt(line, extra, key)),
                // A line has one test and one port, so beside the key itself, `rest` or `ports` hides nothing.
                (Kind::TopLevel, Role::Typo(key @ (Key::Test | Key::Port))) if record.has(key) => {}
                (Kind::TopLevel | Kind::Mapped, Role::Typo(key)) => return Err(misspelt(line, extra, key)),
                _ => {}
            }
        }
        record.extras = extras;
        let mut suspects = record.extras.iter().filter(|extra| stray::is_worth_checking(record, extra));
        suspects.try_for_each(|extra| self.check_stray(record, line, extra))
    }

    /// Fails if `extra`, a part of `record` that nothing reads, holds an action or a second value for an argument.
    pub fn check_stray(&self, record: &Record, line: Line, extra: &Extra) -> Result<()> {
        StrayCheck { model: self.model, settings: self.settings, actions: self.actions(), record, line }.check(extra)
    }

    #[inline]
    fn role(&mut self, name: &str) -> Role {
        if let Some(&role) = self.roles.get(name) {
            return role;
        }
        let role = self.classify(name);
        if self.roles.len() < MAX_CACHED_NAMES && name.len() <= MAX_CACHED_NAME_BYTES {
            self.roles.insert(name.into(), role);
        }
        role
    }

    fn classify(&self, name: &str) -> Role {
        let normalised = spelling::normalised(name);
        let is_parameter =
            arguments::parameter_names(self.model).any(|parameter| spelling::normalised(parameter) == normalised);
        if is_parameter && !self.settings.lists_as_unused(name) {
            return Role::Parameter;
        } else if self.settings.is_unused(name) {
            return Role::Unused;
        }
        let keys = || Key::ALL.into_iter().filter(|&key| key != Key::Action && self.settings.place_of(key).is_none());
        let decorated = keys().find(|key| key.name() == normalised).map(Role::Decorated);
        decorated.or_else(|| keys().find(|&key| is_typo_of(key, &normalised)).map(Role::Typo)).unwrap_or(Role::Unknown)
    }

    fn actions(&self) -> &ActionNames<'a> {
        self.actions.get_or_init(|| ActionNames::new(self.model, &self.settings.ignore))
    }

    /// Checks a text line that no pattern matches. If it names an action, it is probably an event in another
    /// form.
    pub fn check_unmatched(&self, line: Line) -> Result<()> {
        let named = self.actions().among_words(&actions::without_escapes(&line.lossy_text()));
        let Some(Action { name, .. }) = named.filter(|_| !self.settings.skips(line)) else { return Ok(()) };
        let (cause, cure) = match self.settings.rules[..] {
            [] => ("`pattern` does not read it", "widen `pattern`"),
            _ => ("no rule reads it", "add a rule or widen one"),
        };
        let error = line.error_about(name, format!("this line names the action `{name}`, but {cause}"));
        Err(error
            .help(format!("in the config's `[log]` table, {cure}, or list an expression for such lines in `skip`")))
    }

    pub fn check_unread(&self, UnreadWords { names, place, help }: UnreadWords, line: Line) -> Result<()> {
        let named = names.iter().find_map(|name| self.actions().called(name));
        let Some(Action { name, .. }) = named.filter(|_| !self.settings.skips(line)) else { return Ok(()) };
        let message = format!("this line has the action `{name}` {place}, where it is not read");
        Err(line.error_about(name, message).help(help))
    }

    /// Checks a line above a table's header. Such a line is skipped, so it must not be a row of events.
    pub fn check_title(&self, line: Line) -> Result<()> {
        let text = line.lossy_text();
        let is_a_row = table::loose_cells(&text).count() > 1;
        match table::loose_cells(&text).find_map(|cell| self.actions().called(cell)) {
            Some(Action { name, .. }) if is_a_row && !self.settings.skips(line) => {
                let message = format!("this row has the action `{name}`, but no row names the columns above it");
                Err(line.error_about(name, message).help(
                    "a header has a column called `input` or `output`, or one that `fields` names in a config's \
                     `[log]` table; `skip` there passes over a title",
                ))
            }
            _ => Ok(()),
        }
    }
}

/// Whether a name is one edit away from `key`. Too many short names are that near to `end`, so they count only if they
/// have all its letters.
fn is_typo_of(key: Key, normalised: &str) -> bool {
    let key = key.name();
    let is_near = key.len().abs_diff(normalised.chars().count()) <= 1 && strsim::osa_distance(key, normalised) == 1;
    let is_telling =
        key.len().max(normalised.len()) > "end".len() || key.chars().all(|letter| normalised.contains(letter));
    is_near && is_telling && !ORDINARY_WORDS.contains(&normalised)
}

#[cold]
fn misspelt(line: Line, Extra { name, kind, .. }: &Extra, key: Key) -> Error {
    let key = key.name();
    let error = line.error_about(name, format!("`{name}` is nearly the event key `{key}`, but is not read as it"));
    match kind {
        Kind::Mapped => error.help(format!("did you mean `{key}` in `fields`, in the config's `[log]` table?")),
        _ => error.help(missing::config_hint(key, name, &[name.to_string()])),
    }
}
