//! Sorts out what a line holds besides its event keys, and refuses the line if an event may go unread in it.

pub mod actions;
pub mod missing;
mod nested;
mod plausible;
mod prose;
pub mod stray;

use std::cell::OnceCell;

use self::actions::ActionNames;
use self::stray::Surplus;
use super::decode::Buried;
use super::decode::table;
use super::lines::Line;
use super::record::{Key, Kind, Other, Record};
use super::settings::LogSettings;
use super::{arguments, spelling};
use crate::base::Map;
use crate::base::error::{Error, Result};
use crate::model::Model;
use crate::model::lang::program::Action;

/// How many names are remembered, and the most bytes that one of them may have.
const MOST_KNOWN: usize = 4096;
const LONGEST_KNOWN: usize = 256;

/// Words that logs use on purpose, although they are one letter away from an event key.
const ORDINARY_WORDS: [&str; 10] = ["text", "best", "dest", "part", "post", "sort", "sport", "send", "tile", "preset"];

/// What the name of a key or a column says about it.
#[derive(Clone, Copy)]
enum Role {
    Parameter,
    Unused,
    /// An event key with a remark or a mark, such as `Time (s)`.
    Decorated(Key),
    Slip(Key),
    Unknown,
}

pub struct Sieve<'a> {
    model: &'a Model,
    settings: &'a LogSettings,
    roles: Map<Box<str>, Role>,
    /// Made when first needed: most traces hold nothing but events.
    actions: OnceCell<ActionNames<'a>>,
}

impl<'a> Sieve<'a> {
    pub fn new(model: &'a Model, settings: &'a LogSettings) -> Self {
        Sieve { model, settings, roles: Map::default(), actions: OnceCell::new() }
    }

    /// Marks which of the record's other values are arguments, and which are unused.
    #[inline]
    pub fn sift(&mut self, record: &mut Record, line: Line) -> Result<()> {
        if record.others.is_empty() {
            return Ok(());
        }
        let mut others = std::mem::take(&mut record.others);
        for other in others.iter_mut().filter(|other| matches!(other.kind, Kind::Beside | Kind::Mapped | Kind::Nested))
        {
            match (other.kind, self.role(&other.name)) {
                (Kind::Beside | Kind::Nested, Role::Unused) => other.kind = Kind::Unused,
                (Kind::Beside, Role::Parameter) => other.kind = Kind::Parameter,
                (Kind::Beside, Role::Decorated(Key::Time)) if !record.has(Key::Time) => {
                    record.set(line, Key::Time, other.value.clone())?;
                    record.time_title = spelling::remark(&other.name).map(|_| other.name.as_ref().into());
                    other.kind = Kind::Unused;
                }
                (Kind::Beside, Role::Decorated(key)) if !record.has(key) => return Err(misspelt(line, other, key)),
                // A line has one test and one port, so beside the key itself, `rest` or `ports` hides nothing.
                (Kind::Beside, Role::Slip(key @ (Key::Test | Key::Port))) if record.has(key) => {}
                (Kind::Beside | Kind::Mapped, Role::Slip(key)) => return Err(misspelt(line, other, key)),
                _ => {}
            }
        }
        record.others = others;
        for other in record.others.iter().filter(|other| Surplus::may_be_in(record, other)) {
            Surplus { model: self.model, settings: self.settings, actions: self.actions(), record, line }
                .check(other)?;
        }
        Ok(())
    }

    #[inline]
    fn role(&mut self, name: &str) -> Role {
        if let Some(&role) = self.roles.get(name) {
            return role;
        }
        let role = self.role_anew(name);
        if self.roles.len() < MOST_KNOWN && name.len() <= LONGEST_KNOWN {
            self.roles.insert(name.into(), role);
        }
        role
    }

    fn role_anew(&self, name: &str) -> Role {
        let bare = spelling::bare(name);
        let is_parameter = arguments::parameter_names(self.model).any(|parameter| spelling::bare(parameter) == bare);
        if is_parameter && !self.settings.lists_as_unused(name) {
            return Role::Parameter;
        } else if self.settings.is_unused(name) {
            return Role::Unused;
        }
        let keys = || Key::ALL.into_iter().filter(|&key| key != Key::Action && self.settings.place_of(key).is_none());
        let decorated = keys().find(|key| key.name() == bare).map(Role::Decorated);
        decorated.or_else(|| keys().find(|&key| is_slip_for(key, &bare)).map(Role::Slip)).unwrap_or(Role::Unknown)
    }

    fn actions(&self) -> &ActionNames<'a> {
        self.actions.get_or_init(|| ActionNames::new(self.model, &self.settings.ignore))
    }

    /// A text line that names an action is probably an event, in a form that has drifted away from the pattern.
    pub fn check_unmatched(&self, line: Line) -> Result<()> {
        let without_colours = anstream::adapter::strip_str(&line.lossy_text()).to_string();
        let Some(Action { name, .. }) = self.actions().among_words(&without_colours) else { return Ok(()) };
        if self.settings.skips(line) {
            return Ok(());
        }
        let error =
            line.error_about(name, format!("this line names the action `{name}`, but `pattern` does not read it"));
        Err(error
            .help("in the config's `[log]` table, widen `pattern`, or list an expression for such lines in `skip`"))
    }

    pub fn check_buried(&self, Buried { names, place, help }: Buried, line: Line) -> Result<()> {
        let Some(Action { name, .. }) = names.iter().find_map(|name| self.actions().called(name)) else {
            return Ok(());
        };
        if self.settings.skips(line) {
            return Ok(());
        }
        Err(line
            .error_about(name, format!("this line has the action `{name}` {place}, where it is not read"))
            .help(help))
    }

    /// What stands above a table's header is passed over, so it must not be a row of events.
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

/// Too many short names are a letter away from `end`, so among those only its own letters count.
fn is_slip_for(key: Key, bare: &str) -> bool {
    let key = key.name();
    let is_near = key.len().abs_diff(bare.chars().count()) <= 1 && strsim::osa_distance(key, bare) == 1;
    let is_telling = key.len().max(bare.len()) > "end".len() || key.chars().all(|letter| bare.contains(letter));
    is_near && is_telling && !ORDINARY_WORDS.contains(&bare)
}

#[cold]
fn misspelt(line: Line, Other { name, kind, .. }: &Other, key: Key) -> Error {
    let key = key.name();
    let error = line.error_about(name, format!("`{name}` is nearly the event key `{key}`, but is not read as it"));
    match kind {
        Kind::Mapped => error.help(format!("did you mean `{key}` in `fields`, in the config's `[log]` table?")),
        _ => error.help(missing::settling(key, name, &[name.to_string()])),
    }
}
