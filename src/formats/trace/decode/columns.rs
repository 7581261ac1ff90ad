//! What each column of a table, or each group of a pattern, holds.

use crate::base::error::Result;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::{Key, Kind, Raw, Record};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::spelling::{self, LetterCase};

/// The part of a record that a value goes to.
#[derive(Clone, PartialEq)]
pub enum Target {
    Key(Key),
    Extra(String, Kind),
}

impl Target {
    /// The target of a key of `[log] fields`. With the prefix `args.` it is an argument, even if it is named like an
    /// event key.
    pub fn of_field(field: &str) -> Target {
        let argument = || Target::Extra(field.strip_prefix("args.").unwrap_or(field).to_owned(), Kind::Mapped);
        Key::named(field).map_or_else(argument, Target::Key)
    }

    /// Puts `value` into `record`. `title` is what the log calls it.
    pub fn fill<'a>(&self, record: &mut Record<'a>, line: Line, title: &str, value: Raw<'a>) -> Result<()> {
        match self {
            Target::Key(key) => {
                if *key == Key::Time && spelling::parenthesised(title).is_some() {
                    record.time_title = Some(title.into());
                }
                record.set(line, *key, value)?;
            }
            Target::Extra(name, kind) => record.add(name.clone().into(), value, *kind),
        }
        Ok(())
    }
}

pub struct Column {
    pub title: String,
    /// `[log] fields` may give one column to several arguments.
    pub targets: Vec<Target>,
}

impl Column {
    pub fn all(titles: &[String], settings: &LogSettings) -> Vec<Column> {
        let is_present = |place: &str| titles.iter().any(|title| is_called(title, place));
        let is_moved = |key: Key| settings.place_of(key).is_some_and(is_present);
        let column = |title: &String| {
            let fields = settings.fields.iter().filter(|(_, place)| is_called(title, place));
            let mut targets: Vec<Target> = fields.map(|(field, _)| Target::of_field(field)).collect();
            if targets.is_empty() {
                targets.push(match (Key::named(title), title.strip_prefix("args.")) {
                    (Some(key), _) if !is_moved(key) && !settings.lists_as_unused(title) => Target::Key(key),
                    (_, Some(argument)) => Target::Extra(argument.to_owned(), Kind::InArgs),
                    _ => Target::Extra(title.clone(), Kind::TopLevel),
                });
            }
            Column { title: title.clone(), targets }
        };
        titles.iter().map(column).collect()
    }

    pub fn holds(&self, key: Key) -> bool {
        self.targets.contains(&Target::Key(key))
    }

    pub fn holds_actions(&self) -> bool {
        Key::ACTIONS.into_iter().any(|key| self.holds(key))
    }

    pub fn fill<'a>(&self, record: &mut Record<'a>, line: Line, value: Raw<'a>) -> Result<()> {
        let Some((last, others)) = self.targets.split_last().filter(|_| !value.is_blank()) else { return Ok(()) };
        for target in others {
            target.fill(record, line, &self.title, value.clone())?;
        }
        last.fill(record, line, &self.title, value)
    }
}

pub fn is_called(title: &str, place: &str) -> bool {
    spelling::is_same(title, place, LetterCase::Ignored)
}
