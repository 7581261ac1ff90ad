//! Decodes a line of text by one rule. The named groups of its pattern are read as columns are.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

use super::columns::{Column, Target};
use crate::base::error::Result;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::{Key, Kind, Raw, Record};
use crate::formats::trace::rule::{self, LogRule};
use crate::formats::trace::settings::{LogSettings, group_field};

/// Matches text before a group that makes its digits part of a longer number: more digits, a sign or a point.
static NUMBER_BEFORE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:[0-9][.,:'eE]?|0[xX]|(?:^|[^\w.−-])[.−-])$").expect("the pattern is valid"));
/// The same for text after a group. Zeros after a point do not change the number.
static NUMBER_AFTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[,:']?[0-9]|\.0*[1-9]|(?:\.0*)?[eE][+-]?[0-9]|[xX][0-9a-fA-F])").expect("the pattern is valid")
});

/// Matches text before a group that makes its letters part of a longer word. A point or a slash does not, as in
/// `app.prompt`.
static WORD_BEFORE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w[-+_]$").expect("the pattern is valid"));
/// The same for text after a group. Only Latin letters count, as other scripts may put no space between words.
static WORD_AFTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:[-+./&]\w|[\p{Latin}0-9_])").expect("the pattern is valid"));

pub struct Pattern<'a> {
    pub regex: Regex,
    /// Whether it is like `.*`, whose match says nothing about a text.
    takes_any_line: bool,
    fixed: Vec<(Target, Raw<'static>)>,
    /// Each with its group's number.
    columns: Vec<(usize, Column)>,
    /// The positions in `columns` of the groups that must not cut a number.
    values: Vec<usize>,
    /// The positions of those that must not cut a word: the actions and arguments.
    names: Vec<usize>,
    settings: &'a LogSettings,
}

impl<'a> Pattern<'a> {
    pub fn new(LogRule { pattern: regex, fixed, .. }: &LogRule, settings: &'a LogSettings) -> Self {
        let titled = |(number, group): (usize, Option<&str>)| Some((number, group_field(group?).to_owned()));
        let (numbers, titles): (Vec<usize>, Vec<String>) = regex.capture_names().enumerate().filter_map(titled).unzip();
        let columns: Vec<(usize, Column)> = numbers.into_iter().zip(Column::all(&titles, settings)).collect();
        let is_a_value = |column: &Column| !column.holds_actions() && !settings.lists_as_unused(&column.title);
        let values = (0..columns.len()).filter(|&position| is_a_value(&columns[position].1)).collect();
        let is_an_argument = |column: &Column| {
            column.targets.iter().any(|target| matches!(target, Target::Extra(..))) && is_a_value(column)
        };
        let is_a_name = |column: &Column| column.holds_actions() || is_an_argument(column);
        let names = (0..columns.len()).filter(|&position| is_a_name(&columns[position].1)).collect();
        let fixed = fixed.iter().map(|(field, value)| (Target::of_field(field), rule::raw(value))).collect();
        Pattern { regex: regex.clone(), takes_any_line: regex.is_match("\0"), fixed, columns, values, names, settings }
    }

    pub fn names_tests(&self) -> bool {
        self.columns.iter().any(|(_, column)| column.holds(Key::Test))
            || self.fixed.iter().any(|(target, _)| *target == Target::Key(Key::Test))
    }

    /// Whether a match of this pattern, on a line that `other` reads, is no further event. That is so if it matches
    /// anything, or has only fixed values that `other` has too, as two signs of one error may.
    pub fn adds_nothing_to(&self, other: &Pattern) -> bool {
        let is_shared = |(target, value): &(Target, Raw)| {
            other.fixed.iter().any(|(theirs, their_value)| theirs == target && their_value.raw() == value.raw())
        };
        self.takes_any_line || (self.names.is_empty() && self.fixed.iter().all(is_shared))
    }

    /// What a match gives `key`: the text of its groups, or its fixed value.
    pub fn values_of(&self, key: Key, captures: &Captures) -> impl Iterator<Item = String> {
        let groups = self.columns.iter().filter(move |(_, column)| column.holds(key));
        let fixed = self.fixed.iter().filter(move |(target, _)| *target == Target::Key(key));
        let captured = groups.filter_map(|(number, _)| Some(captures.get(*number)?.as_str().trim().to_owned()));
        captured.chain(fixed.map(|(_, value)| value.text().into_owned()))
    }

    /// `captures` are the pattern's first match in `text`.
    pub fn read<'l>(&self, line: Line, text: &'l str, captures: &Captures<'l>) -> Result<Record<'l>> {
        let mut record = Record::default();
        for (target, value) in &self.fixed {
            target.fill(&mut record, line, "", value.clone())?;
        }
        for (number, column) in &self.columns {
            let value = captures.get(*number).map_or("", |group| group.as_str().trim());
            column.fill(&mut record, line, Raw::Text(value.into()))?;
        }

        self.refuse_partial_match(line, text, captures, &self.values, "number", rest_of_number)?;
        if let Err(error) = self.refuse_partial_match(line, text, captures, &self.names, "word", rest_of_word) {
            let first = [&record.input, &record.action, &record.output].into_iter().find_map(|name| name.as_deref());
            if !first.is_some_and(|name| self.settings.ignores(name, record.case)) && !self.settings.skips(line) {
                return Err(error);
            }
        }

        let prefix = &text[..captures.get_match().start()];
        if record.is_event() && prefix.contains(char::is_alphabetic) {
            record.add("".into(), Raw::Text(prefix.into()), Kind::Prefix);
        }

        let rest = text[captures.get_match().end()..].trim();
        if !rest.is_empty() {
            record.add(rest.into(), Raw::Text(rest.into()), Kind::Suffix);
        }
        Ok(record)
    }

    /// Fails if a group takes only a part of a number or a word. `\d+` takes the `7` of `7.5` or `-7`, and `\w+` the
    /// `tea` of `tea-latte`, which could turn a wrong value into the right one.
    fn refuse_partial_match(
        &self,
        line: Line,
        text: &str,
        captures: &Captures,
        positions: &[usize],
        whole: &str,
        remainders: fn(&str, Match) -> [Option<Remainder>; 2],
    ) -> Result<()> {
        for (number, column) in positions.iter().map(|&position| &self.columns[position]) {
            let Some(group) = captures.get(*number) else { continue };
            if remainders(text, group)
                .into_iter()
                .flatten()
                .any(|remainder| !self.is_intended(&remainder, text, captures))
            {
                let message = format!("the group `{}` takes only `{}` of this {whole}", column.title, group.as_str());
                return Err(line
                    .error(group.start() + 1, message)
                    .help("in the config's `pattern`, widen the group, or spell out what stands beside it"));
            }
        }
        Ok(())
    }

    /// Whether another group takes the remainder, or the pattern spells it out, as `(?<status>\d)\d\d` does. A wildcard
    /// does not count, so the test is whether the match changes when the neighbouring character does.
    fn is_intended(&self, Remainder { rest, neighbour }: &Remainder, text: &str, captures: &Captures) -> bool {
        let mut groups = self.columns.iter().filter_map(|(number, _)| captures.get(*number));
        if groups.any(|group| group.start() < rest.end && rest.start < group.end()) {
            return true;
        }
        let mut changed = text.to_owned();
        changed.replace_range(neighbour.clone(), &"\0".repeat(neighbour.len()));
        let spans = |captures: &Captures| Vec::from_iter(captures.iter().map(|group| Some(group?.range())));
        self.regex.captures(&changed).is_none_or(|again| spans(&again) != spans(captures))
    }
}

/// The part of a number or a word that lies outside the group which takes the rest.
struct Remainder {
    /// Its beginning, as far as is needed to recognise it.
    rest: Range<usize>,
    /// The character next to the group.
    neighbour: Range<usize>,
}

fn rest_of_number(text: &str, group: Match) -> [Option<Remainder>; 2] {
    let is_a_digit = |next: char| next.is_ascii_digit();
    [
        group.as_str().starts_with(is_a_digit).then(|| rest_before(text, group, &NUMBER_BEFORE)).flatten(),
        group.as_str().ends_with(is_a_digit).then(|| rest_after(text, group, &NUMBER_AFTER)).flatten(),
    ]
}

fn rest_of_word(text: &str, group: Match) -> [Option<Remainder>; 2] {
    let word = group.as_str();
    let may_go_back = word.starts_with(char::is_alphabetic) && !text[..group.start()].ends_with(' ');
    let may_go_on = word.contains(char::is_alphabetic) && word.ends_with(char::is_alphanumeric);
    [
        may_go_back.then(|| rest_before(text, group, &WORD_BEFORE)).flatten(),
        may_go_on.then(|| rest_after(text, group, &WORD_AFTER)).flatten(),
    ]
}

fn rest_before(text: &str, group: Match, joint: &Regex) -> Option<Remainder> {
    let rest = joint.find(&text[..group.start()])?;
    let width = rest.as_str().chars().next_back()?.len_utf8();
    Some(Remainder { rest: rest.range(), neighbour: rest.end() - width..rest.end() })
}

fn rest_after(text: &str, group: Match, joint: &Regex) -> Option<Remainder> {
    let end = group.end();
    let rest = joint.find(&text[end..])?;
    let width = rest.as_str().chars().next()?.len_utf8();
    Some(Remainder { rest: end..end + rest.len(), neighbour: end..end + width })
}
