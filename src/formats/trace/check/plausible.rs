//! Heuristics for whether an unread value could be the argument or the time that its line lacks.

use super::nested;
use crate::formats::trace::record::{Extra, Kind};
use crate::formats::trace::{spelling, timestamps, values};
use crate::model::lang::types::{Enumeration, Type};

/// Keys under which logs say where a line comes from, or comment on it.
const METADATA_KEYS: [&str; 16] = [
    "logger",
    "module",
    "file",
    "caller",
    "host",
    "hostname",
    "service",
    "thread",
    "stream",
    "msg",
    "message",
    "note",
    "notes",
    "remark",
    "comment",
    "description",
];
/// A `level` may well be an argument, so these keys are the log's own only with one of `SEVERITIES`.
const SEVERITY_KEYS: [&str; 5] = ["level", "lvl", "levelname", "loglevel", "severity"];
const SEVERITIES: [&str; 10] =
    ["trace", "debug", "info", "information", "notice", "warn", "warning", "error", "critical", "fatal"];
const MIN_WORDS_OF_PROSE: usize = 3;

/// A faulty system may give a value outside the range of `ty`, so only a value of another kind is ruled out.
pub fn could_be_argument(parameter: &str, ty: &Type, extra: &Extra) -> bool {
    let text = extra.value.text();
    let is_nested = extra.value.is_nested();
    match ty {
        Type::Set(member) => {
            values::fits(ty, &extra.value.to_json().unwrap_or_default()) || could_be_argument(parameter, member, extra)
        }
        Type::Int(_) if is_nested || extra.kind == Kind::Suffix => has_digit(&text),
        _ if is_nested => nested::parts(extra)
            .iter()
            .filter(|part| !part.value.is_nested())
            .any(|part| spelling::has_same_letters(&part.name, parameter) || could_be_argument(parameter, ty, part)),
        Type::Int(_) => begins_with_number(&text) && !timestamps::is_dated(&text),
        Type::Bool if extra.kind == Kind::Suffix => text.contains(char::is_alphanumeric),
        Type::Bool => is_a_switch(&text),
        _ if timestamps::is_dated(&text) => false,
        Type::Enum(literals) => points_to(parameter, literals, extra) || could_be_a_name(ty, literals, extra),
        _ => true,
    }
}

/// Whether `extra` has the parameter's name in its own, or one of `literals` in its value.
fn points_to(parameter: &str, literals: &Enumeration, extra: &Extra) -> bool {
    /// Shorter names occur inside other words by chance.
    const MIN_PART_BYTES: usize = 4;
    let (key, parameter, text) = (extra.key().to_lowercase(), parameter.to_lowercase(), extra.value.text());
    let is_a_literal = |word: &str| literals.names().any(|literal| spelling::has_same_letters(literal, word));
    words(&key).any(|word| word == parameter)
        || (parameter.len() >= MIN_PART_BYTES && key.contains(&parameter))
        || words(&text).chain([&*text]).any(is_a_literal)
}

/// Whether `extra` could be an opaque name, or a wrong value in place of one of `literals`.
fn could_be_a_name(ty: &Type, literals: &Enumeration, extra: &Extra) -> bool {
    let (key, text) = (spelling::normalised(extra.key()), extra.value.text().to_lowercase());
    let is_a_severity = SEVERITY_KEYS.contains(&&*key) && SEVERITIES.contains(&&*text);
    let is_the_logs_own = extra.kind != Kind::Suffix && (METADATA_KEYS.contains(&&*key) || is_a_severity);
    let is_a_remark = text.split_whitespace().count() >= MIN_WORDS_OF_PROSE && !text.contains('=');
    if is_the_logs_own || words(&text).next().is_none() {
        false
    } else if ty.as_opaque().is_some() {
        !is_a_remark || has_digit(&text)
    } else if is_an_identifier(extra.key()) {
        false
    } else if begins_with_number(&text) {
        literals.names().any(begins_with_number)
    } else if matches!(&*text, "true" | "false") {
        literals.names().any(is_a_switch)
    } else {
        !is_a_remark
    }
}

/// Whether `key` names an identifier, as `request_id` and `traceId` do and `fluid` does not.
fn is_an_identifier(key: &str) -> bool {
    let last_word = key.rsplit(|next: char| !next.is_alphanumeric()).next().unwrap_or(key);
    let stem = key.strip_suffix("Id").or_else(|| key.strip_suffix("ID"));
    last_word.eq_ignore_ascii_case("id") || stem.is_some_and(|stem| stem.ends_with(char::is_lowercase))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|next: char| !next.is_alphanumeric() && next != '_').filter(|word| !word.is_empty())
}

fn is_a_switch(text: &str) -> bool {
    values::truth(text).is_some()
        || ["on", "off", "y", "n", "t", "f", "x"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

pub fn could_be_time(Extra { value, kind, .. }: &Extra) -> bool {
    let text = value.text();
    let holds_more = value.is_nested() || *kind == Kind::Suffix || text.contains(':');
    if holds_more { has_digit(&text) } else { begins_with_number(&text) }
}

fn has_digit(text: &str) -> bool {
    text.contains(|next: char| next.is_ascii_digit())
}

/// True of `-2`, `$2` and `2 ms`.
fn begins_with_number(text: &str) -> bool {
    text.chars().find(|next| next.is_alphanumeric()).is_some_and(|first| first.is_ascii_digit())
}
