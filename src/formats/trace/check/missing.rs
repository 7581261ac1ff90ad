//! Refuses a line that lacks an argument or its time, if an unread value could be it under another name. What a line
//! leaves out is not checked, so a wrong value would pass.

use super::nested;
use crate::base::error::{Error, Result};
use crate::base::shortened;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::{Extra, Key, Kind, Raw, Record};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::spelling::{self, LetterCase};
use crate::formats::trace::{timestamps, values};
use crate::model::lang::program::Cell;
use crate::model::lang::types::{Enumeration, Origin, Type};

const MAX_SHOWN_CHARS: usize = 60;

/// A line that lacks something, with all that it holds and that was not read.
pub struct MissingCheck<'r> {
    pub record: &'r Record<'r>,
    /// The arguments that no parameter has claimed.
    pub unclaimed: &'r [Extra<'static>],
    pub settings: &'r LogSettings,
    pub line: Line<'r>,
}

impl MissingCheck<'_> {
    /// Fails if something unread could be the missing argument for `parameter` of `action`.
    pub fn refuse_for_argument(&self, action: &str, Cell { name, ty, .. }: &Cell) -> Result<()> {
        let lack = || format!("`{action}` lacks its argument `{name}`");
        if let Some(key) = Key::named(name)
            && let Some(text) = self.record.text_of(key)
            && could_be_argument(
                name,
                ty,
                &Extra { name: name.into(), value: Raw::Text(text.into()), kind: Kind::TopLevel },
            )
            && !self.settings.lists_as_unused(&format!("args.{name}"))
        {
            let place = self.settings.place_of(key).unwrap_or(key.name());
            let error = self.line.error_about(text, format!("{}, and the event key `{place}` could be it", lack()));
            return Err(error.help(config_hint(&format!("\"args.{name}\""), place, &[format!("args.{name}")])));
        }

        let is_alike = |extra: &Extra| extra.kind != Kind::Suffix && spelling::is_typo(&extra.name, name);
        let is_candidate = |extra: &Extra| could_be_argument(name, ty, extra) || is_alike(extra);
        let mut suspects = self.suspects(|extra| extra.kind == Kind::InArgs || is_candidate(extra));
        let fits = |extra: &Extra| {
            values::from_json(ty, &extra.value.to_json().unwrap_or_default(), LetterCase::Ignored).is_some()
        };
        suspects.sort_by_cached_key(|extra| (!is_alike(extra), !fits(extra)));
        let Some(likeliest) = suspects.first() else { return Ok(()) };

        let field = match Key::named(name) {
            _ if likeliest.value.is_nested() && likeliest.value.raw().starts_with('{') => "args".to_owned(),
            Some(_) => format!("\"args.{name}\""),
            None => name.clone(),
        };
        let typo = is_alike(likeliest).then(|| format!("did you mean `{name}`?"));
        Err(self.refusal(&lack(), &field, &suspects).maybe_help(typo))
    }

    /// Fails if something unread could be the missing time.
    pub fn refuse_for_time(&self) -> Result<()> {
        let mut suspects = self.suspects(|extra| extra.kind != Kind::Parameter && could_be_time(extra));
        suspects.sort_by_key(|extra| !extra.name.to_lowercase().contains("time"));
        if suspects.is_empty() { Ok(()) } else { Err(self.refusal("the event lacks its `time`", "time", &suspects)) }
    }

    fn suspects(&self, is_candidate: impl Fn(&Extra) -> bool) -> Vec<&Extra<'_>> {
        let unread = self
            .record
            .extras
            .iter()
            .filter(|extra| !extra.may_be_argument() && !matches!(extra.kind, Kind::Unused | Kind::Prefix));
        let is_unused = |extra: &Extra| extra.kind != Kind::Suffix && self.settings.is_unused(&extra.name);
        unread.chain(self.unclaimed).filter(|extra| is_candidate(extra) && !is_unused(extra)).collect()
    }

    /// The error for a line that lacks `field`. `suspects` are the values that could be it, the likeliest first.
    fn refusal(&self, lack: &str, field: &str, suspects: &[&Extra]) -> Error {
        let likeliest = suspects[0];
        let shown = match &*likeliest.name {
            "" => "a column with no title".to_owned(),
            name => format!("`{}`", shortened(name, MAX_SHOWN_CHARS)),
        };
        let marked = likeliest.value.text();
        let error = self.line.error_about(&marked, format!("{lack}, and {shown} is left over"));
        if likeliest.kind == Kind::Suffix {
            return error.help(format!(
                "if it is there, the config's `pattern` needs a group `{}` for it; \
                 if not, end the pattern with `.*`",
                field.trim_matches('"')
            ));
        }
        let names = suspects.iter().filter(|extra| extra.kind != Kind::Suffix).map(|extra| extra.name.to_string());
        error.help(config_hint(field, &place_of(likeliest, self.record, self.settings), &names.collect::<Vec<_>>()))
    }
}

/// The place of an extra, as `[log] fields` would name it.
pub fn place_of(Extra { name, kind, .. }: &Extra, record: &Record, settings: &LogSettings) -> String {
    match kind {
        Kind::InArgs if record.case == LetterCase::Ignored => format!("args.{name}"),
        Kind::InArgs => format!("/{}/{name}", settings.place_of(Key::Args).unwrap_or("args").trim_start_matches('/')),
        Kind::Mapped => settings.fields.get(&**name).map_or(&**name, String::as_str).to_owned(),
        _ => name.to_string(),
    }
}

/// Advice on how to configure that `place` holds `field`, or else that `names` are unused.
pub fn config_hint(field: &str, place: &str, names: &[String]) -> String {
    format!(
        "if that is it, a config's `[log]` table needs `fields = {{ {field} = {place:?} }}`; if not, `unused = {names:?}`"
    )
}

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
fn could_be_argument(parameter: &str, ty: &Type, extra: &Extra) -> bool {
    let text = extra.value.text();
    let is_nested = extra.value.is_nested();
    match ty {
        Type::Set(member) => {
            values::fits(ty, &extra.value.to_json().unwrap_or_default()) || could_be_argument(parameter, member, extra)
        }
        Type::Optional(inner) => could_be_argument(parameter, inner, extra),
        _ if ty.is_aggregate() => {
            is_nested
                || text.contains(['[', '{'])
                || values::fits(ty, &text.as_ref().into())
                || extra.kind == Kind::Suffix && has_digit(&text)
        }
        Type::Enum(list) if list.origin == Origin::Numbers => could_be_argument(parameter, &Type::INT, extra),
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

fn could_be_time(Extra { value, kind, .. }: &Extra) -> bool {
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
