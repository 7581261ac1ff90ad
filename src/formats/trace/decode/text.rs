//! Decodes lines of text: the first pattern that matches a line reads it.

use std::ops::Range;

use super::pattern::Pattern;
use super::{Decoded, UnreadWords};
use crate::base::error::Result;
use crate::base::limits;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::Key;
use crate::formats::trace::rule::LogRule;
use crate::formats::trace::settings::LogSettings;

pub struct TextReader<'a> {
    /// Those of the rules, and then that of `[log] pattern`.
    patterns: Vec<Pattern<'a>>,
}

impl<'a> TextReader<'a> {
    pub fn new(settings: &'a LogSettings) -> Self {
        let last = settings.pattern.clone().map(LogRule::of_pattern);
        TextReader { patterns: settings.rules.iter().chain(&last).map(|rule| Pattern::new(rule, settings)).collect() }
    }

    fn first_for(&self, text: &str) -> Option<&Pattern<'a>> {
        self.patterns.iter().find(|pattern| pattern.regex.is_match(text))
    }

    /// Whether a line that is not UTF-8 can be skipped, because no pattern matches it.
    pub fn is_noise(&self, bytes: &[u8]) -> bool {
        bytes.len() <= limits::LINE_BYTES && self.first_for(&String::from_utf8_lossy(bytes)).is_none()
    }

    /// The test of a line that matches. Where no pattern names tests, it is the one with the empty name.
    pub fn test_of(&self, text: &str) -> Option<String> {
        let pattern = self.first_for(text)?;
        if !self.patterns.iter().any(Pattern::names_tests) {
            return Some(String::new());
        }
        pattern.values_of(Key::Test, &pattern.regex.captures(text)?).next()
    }

    pub fn read<'l>(&self, line: Line, text: &'l str, unread: &mut Option<UnreadWords>) -> Result<Decoded<'l>> {
        let first = self.patterns.iter().find_map(|pattern| Some((pattern, pattern.regex.captures(text)?)));
        let Some((pattern, captures)) = first else { return Ok(Decoded::Unmatched) };
        let record = pattern.read(line, text, &captures)?;
        *unread = self.actions_beside(text, captures.get_match().range(), record.output.as_deref());
        Ok(Decoded::Record(record))
    }

    /// The actions of further matches after the one that is `read`, and the outputs other than its own before it. A
    /// match that overlaps it is only another reading of the same event.
    fn actions_beside(&self, text: &str, read: Range<usize>, own_output: Option<&str>) -> Option<UnreadWords> {
        let has_prefix = self.patterns.len() > 1 && read.start > 0;
        let has_suffix = !text[read.end..].trim().is_empty();
        let mut names = Vec::new();
        for pattern in self.patterns.iter().filter(|pattern| !pattern.takes_any_line) {
            if has_suffix && let Some(later) = pattern.regex.captures_at(text, read.end) {
                names.extend(
                    [Key::Input, Key::Action, Key::Output].iter().flat_map(|&key| pattern.values_of(key, &later)),
                );
            }
            if has_prefix
                && pattern.regex.find(text).is_some_and(|earlier| earlier.end() <= read.start)
                && let Some(earlier) = pattern.regex.captures(text)
            {
                names.extend(pattern.values_of(Key::Output, &earlier).filter(|name| own_output != Some(name)));
            }
        }
        (!names.is_empty()).then_some(UnreadWords {
            names,
            place: "in a second match of `pattern`",
            help: "give each event a line of its own; if this is none, let the pattern take the whole line with `.*`",
        })
    }

    /// Whether `last` and `next` seem to be the halves of one line: `next` is no event, but changes that of `last`.
    pub fn are_halves(&self, last: &str, next: &str) -> bool {
        let event = |text: &str| {
            self.patterns.iter().enumerate().find_map(|(position, pattern)| {
                let captures = pattern.regex.captures(text)?;
                let groups = pattern.regex.capture_names().flatten().map(|name| Some(captures.name(name)?.range()));
                Some((position, Vec::from_iter(groups)))
            })
        };
        let together = event(&format!("{last}{next}"));
        event(next).is_none() && together.is_some() && together != event(last)
    }
}
