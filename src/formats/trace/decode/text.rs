//! Decodes lines of text: the first pattern that matches a line reads it.

use std::ops::Range;

use regex::Captures;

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
    settings: &'a LogSettings,
}

impl<'a> TextReader<'a> {
    pub fn new(settings: &'a LogSettings) -> Self {
        let last = settings.pattern.clone().map(LogRule::of_pattern);
        let patterns = settings.rules.iter().chain(&last).map(|rule| Pattern::new(rule, settings)).collect();
        TextReader { patterns, settings }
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
        let mut names = Vec::new();
        for (other, further) in self.further_matches(text, pattern, captures.get_match().range()) {
            if record.crash.is_none()
                && other.values_of(Key::Crash, &further).next().is_some()
                && !self.settings.skips(line)
            {
                let message = "this line has a crash in a second match of `pattern`, where it is not read";
                return Err(line
                    .error(further.get_match().start() + 1, message)
                    .help("put the rule for crashes first"));
            }
            names.extend(Key::ACTIONS.into_iter().flat_map(|key| other.values_of(key, &further)));
        }
        *unread = (!names.is_empty()).then_some(UnreadWords {
            names,
            place: "in a second match of `pattern`",
            help: "give each event a line of its own; if this is none, let the pattern take the whole line with `.*`",
        });
        Ok(Decoded::Record(record))
    }

    /// The matches before and after the one that `reader` has `read`. A match that overlaps it is only another reading
    /// of the same event.
    fn further_matches<'t>(
        &self,
        text: &'t str,
        reader: &Pattern,
        read: Range<usize>,
    ) -> Vec<(&Pattern<'a>, Captures<'t>)> {
        let has_suffix = !text[read.end..].trim().is_empty();
        let mut matches = Vec::new();
        for pattern in &self.patterns {
            let is_another = !std::ptr::eq(pattern, reader);
            let may_be_earlier = is_another && read.start > 0;
            if !(has_suffix || may_be_earlier) || (is_another && pattern.adds_nothing_to(reader)) {
                continue;
            }
            let first = may_be_earlier.then(|| pattern.regex.captures(text)).flatten();
            let earlier = first.filter(|first| first.get_match().end() <= read.start);
            let later = has_suffix.then(|| pattern.regex.captures_at(text, read.end)).flatten();
            matches.extend(earlier.into_iter().chain(later).map(|further| (pattern, further)));
        }
        matches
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
