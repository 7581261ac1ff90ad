//! Finds a model's actions and arguments in the parts of a line that are not its event, and tells them from prose.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::char::is_combining_mark;
use wildmatch::WildMatch;

use crate::base::Map;
use crate::formats::trace::record::Key;
use crate::formats::trace::spelling;
use crate::model::Model;
use crate::model::lang::program::{Action, Direction};

/// The actions that a log does not ignore, by their names in lower case.
pub struct ActionNames<'a> {
    /// If an input and an output have the same name, this has the output.
    by_name: Map<String, &'a Action>,
    /// The names that are not one word, such as `syn+ack`.
    phrases: Vec<String>,
}

impl<'a> ActionNames<'a> {
    pub fn new(model: &'a Model, ignored: &[String]) -> Self {
        let ignored: Vec<WildMatch> = ignored.iter().map(|pattern| WildMatch::new(pattern)).collect();
        let mut actions: Vec<&Action> = model.program().actions.iter().collect();
        actions.retain(|action| !ignored.iter().any(|pattern| pattern.matches(&action.name)));
        actions.sort_by_key(|action| action.direction == Direction::Output);

        let names = || actions.iter().map(|action| folded(&action.name));
        ActionNames {
            by_name: names().zip(actions.iter().copied()).collect(),
            phrases: names().filter(|name| !name.chars().all(is_in_a_word) && name.contains(is_in_a_word)).collect(),
        }
    }

    /// The action that all of `text` names.
    #[inline]
    pub fn called(&self, text: &str) -> Option<&'a Action> {
        let is_folded = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
        if is_folded { self.by_name.get(text) } else { self.by_name.get(&folded(text)) }.copied()
    }

    /// An action whose name occurs in `text` as a word or a phrase.
    pub fn among_words(&self, text: &str) -> Option<&'a Action> {
        let mut words = text.split(|next| !is_in_a_word(next) && !is_combining_mark(next));
        words.find_map(|word| self.called(word).filter(|_| !word.is_empty())).or_else(|| self.among_phrases(text))
    }

    /// An action whose name is not one word, and occurs in `text`.
    pub fn among_phrases(&self, text: &str) -> Option<&'a Action> {
        let text = folded(text);
        let stands_alone = |(start, name): (usize, &str)| {
            !text[..start].ends_with(is_in_a_word) && !text[start + name.len()..].starts_with(is_in_a_word)
        };
        self.called(self.phrases.iter().find(|name| text.match_indices(name.as_str()).any(stands_alone))?)
    }
}

fn folded(text: &str) -> String {
    spelling::composed(text).to_lowercase()
}

fn is_in_a_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+").expect("the pattern is valid"));
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(\w+)["']?\s*([=:])\s*["']?([\[{][^\]}]*[\]}]|[^\s,;"')}\]]+)"#).expect("the pattern is valid")
});

/// An output after one of these words is mentioned, not reported: `waiting for prompt`.
const WORDS_BEFORE_A_MENTION: [&str; 16] = [
    "a",
    "an",
    "the",
    "no",
    "not",
    "your",
    "of",
    "for",
    "to",
    "after",
    "before",
    "until",
    "without",
    "awaiting",
    "expecting",
    "next",
];

/// `text` without terminal escape sequences, such as colours, and without control characters other than white space.
pub fn without_escapes(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let sequence = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*|[ -/]*[0-~])";
        Regex::new(&format!(r"{sequence}|[\x00-\x08\x0b\x0e-\x1f\x7f]")).expect("the pattern is valid")
    });
    ESCAPE.replace_all(text, "")
}

/// An action that `suffix` seems to report. An output counts unless it is merely mentioned, because losing one could
/// let a test pass. Inputs and the line's `own` actions are common in its prose, so they count only outside a sentence.
pub fn reported<'a>(suffix: &str, model: &Model, actions: &ActionNames<'a>, own: &[&Action]) -> Option<&'a Action> {
    let is_own = |action: &Action| own.iter().any(|own| own.name == action.name);
    // A number is a size or a time far more often than an action such as `404`.
    let mut words = WORD.find_iter(suffix).filter(|word| !word.as_str().starts_with(char::is_numeric));
    let reported = words.find_map(|word| {
        let action = actions.called(word.as_str())?;
        let (before, after) = (suffix[..word.start()].trim_end(), &suffix[word.end()..]);
        let word_before = before.rsplit(|next: char| !next.is_alphabetic()).next().unwrap_or_default().to_lowercase();
        let is_its_parameter = |name: &str| action.declared.iter().any(|&cell| model.cells()[cell].name == name);
        let has_arguments = after.starts_with('(')
            || ASSIGNMENT
                .captures(after)
                .is_some_and(|first| after.trim_start().starts_with(&first[0]) && is_its_parameter(&first[1]));

        let counts = if is_within_a_token(&suffix[..word.start()], after) {
            false
        } else if action.direction == Direction::Output && !is_own(action) {
            !WORDS_BEFORE_A_MENTION.contains(&&*word_before)
        } else if let Some(key) = assigned_key(before) {
            Key::named(key).is_some()
        } else {
            matches!(&*word_before, "" | "then" | "and") && !after.trim_start().starts_with(char::is_alphabetic)
        };
        ((counts || has_arguments) && !after.starts_with('=')).then_some(action)
    });
    reported.or_else(|| actions.among_phrases(suffix).filter(|action| !is_own(action)))
}

/// Whether the word between the two is only a part of a path or a name, as in `/api/drink` and `drink.go`.
fn is_within_a_token(before: &str, after: &str) -> bool {
    const JOINTS: [char; 4] = ['-', '.', '/', '\\'];
    let ends_a_token = |start: &str| start.ends_with(|last: char| last.is_alphanumeric() || last == '=');
    before.strip_suffix(JOINTS).is_some_and(ends_a_token)
        || after.strip_prefix(JOINTS).is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
}

/// `handler`, if `text` ends with `handler=`.
fn assigned_key(text: &str) -> Option<&str> {
    let start = text.trim_end_matches(['"', '\'']).strip_suffix('=')?;
    start.rsplit(|next: char| !next.is_alphanumeric() && next != '_').next().filter(|key| !key.is_empty())
}

/// The outputs that stand alone in `prefix`. Forms such as `drink[33]:` or `[drink]` do not count, as they name the
/// program that wrote the line.
pub fn lone_outputs<'a>(prefix: &str, actions: &ActionNames<'a>) -> impl Iterator<Item = &'a Action> {
    let words_before = std::iter::once("").chain(prefix.split_whitespace());
    prefix.split_whitespace().zip(words_before).filter_map(|(token, before)| {
        let word = token.split_once('(').map_or(token, |(name, _)| name).trim_end_matches([',', ';', '!']);
        let action = actions.called(word).filter(|_| !word.starts_with(char::is_numeric))?;
        (action.direction == Direction::Output && !WORDS_BEFORE_A_MENTION.contains(&&*before.to_lowercase()))
            .then_some(action)
    })
}

/// The values that `suffix` assigns to `parameter`, each with whether that is certain. It is after `=`, but prose has
/// colons too.
pub fn assigned_values<'t>(suffix: &'t str, parameter: &str) -> Vec<(&'t str, bool)> {
    let assignments = ASSIGNMENT.captures_iter(suffix).map(|assignment| assignment.extract().1);
    let to_it = assignments.filter(|[name, _, _]| spelling::has_same_letters(name, parameter));
    to_it.map(|[_, sign, value]| (value.trim_end_matches('.'), sign == "=")).collect()
}

/// `tea` and `2`, for `(tea, 2)`.
pub fn listed_values(suffix: &str) -> Option<impl Iterator<Item = &str>> {
    let (list, _) = suffix.strip_prefix('(')?.split_once(')')?;
    let items = list.split(',').filter(|item| !item.contains(['=', ':']));
    Some(items.map(|item| item.trim_matches([' ', '"', '\''])).filter(|item| !item.is_empty()))
}
