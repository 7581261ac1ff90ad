//! Refuses a line that lacks an argument or its time, if an unread value could be it under another name. What a line
//! leaves out is not checked, so a wrong value would pass.

use super::plausible;
use crate::base::error::{Error, Result};
use crate::base::shortened;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::{Extra, Key, Kind, Raw, Record};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::spelling::{self, LetterCase};
use crate::formats::trace::values;
use crate::model::lang::program::Cell;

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
            && plausible::could_be_argument(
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
        let is_candidate = |extra: &Extra| plausible::could_be_argument(name, ty, extra) || is_alike(extra);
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
        let mut suspects = self.suspects(|extra| extra.kind != Kind::Parameter && plausible::could_be_time(extra));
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
                "if it is there, `pattern` in the config's `[log]` table needs a group `{}` for it; \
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

/// Fails if one of `unclaimed` is a misspelling of `name`, which has no value.
pub fn refuse_typo(line: Line, unclaimed: &[Extra], name: &str) -> Result<()> {
    let Some(typo) = unclaimed.iter().find(|extra| spelling::is_typo(&extra.name, name)) else { return Ok(()) };
    let error = line.error_about(&typo.name, format!("unknown argument `{}`", typo.name));
    Err(error.help(format!("did you mean `{name}`?")))
}
