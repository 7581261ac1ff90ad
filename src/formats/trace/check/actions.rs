//! Finds the names of a model's actions in what a line holds besides its event.

use unicode_normalization::char::is_combining_mark;
use wildmatch::WildMatch;

use crate::base::Map;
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
