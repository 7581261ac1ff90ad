//! Help for a name such as `REQ-serve` that was left without quotes, and so reads as an expression.

use std::sync::LazyLock;

use regex::Regex;

use super::facts::Domain;
use super::vocabulary::Vocabulary;
use crate::model::lang::types::Type;

const DOMAINS: [Domain; 5] = [Domain::Tag, Domain::Input, Domain::Output, Domain::Edge, Domain::Location];

/// A hint for an error in a rule or a scenario, if one of its `texts` has a name that lacks its quotes.
pub fn hint<'t>(vocabulary: &Vocabulary, texts: impl IntoIterator<Item = &'t str>) -> Option<String> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"'[^']*'|"[^"]*""#).expect("the pattern is valid"));
    let name = texts.into_iter().find_map(|text| {
        let unquoted = QUOTED.replace_all(text, "''");
        models_name(vocabulary, &unquoted).or_else(|| hyphenated_argument(&unquoted))
    })?;
    Some(format!("a name that is no identifier needs quotes: `'{name}'`"))
}

/// The longest of the model's names that stands in `text` though it needs quotes.
fn models_name(vocabulary: &Vocabulary, text: &str) -> Option<String> {
    let mut found = Vec::new();
    for domain in DOMAINS {
        let Type::Enum(names) = vocabulary.ty(domain) else { continue };
        found
            .extend(names.names().filter(|name| needs_quotes(domain, name) && stands_in(text, name)).map(String::from));
    }
    found.into_iter().max_by_key(String::len)
}

fn needs_quotes(domain: Domain, name: &str) -> bool {
    // `Worker(2).enter` is written as it is.
    let punctuation = if matches!(domain, Domain::Edge | Domain::Location) { ".(), " } else { "" };
    name.chars().any(|character| !is_in_word(character) && !punctuation.contains(character))
}

fn stands_in(text: &str, name: &str) -> bool {
    text.match_indices(name)
        .any(|(start, _)| !text[..start].ends_with(is_in_word) && !text[start + name.len()..].starts_with(is_in_word))
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Finds a hyphenated argument of a predicate. No predicate takes a difference, so it is probably a mistyped name.
fn hyphenated_argument(text: &str) -> Option<String> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(?:tag|input|output|edge|at)\(\s*(\w+(?:-\w+)+)\s*\)").expect("the pattern is valid")
    });
    Some(CALL.captures(text)?[1].to_owned())
}
