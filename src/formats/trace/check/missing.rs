//! What a line leaves out is not checked. So a line is refused if it may only have given that another name.

use super::plausible;
use crate::base::error::{Error, Result};
use crate::base::shortened;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::{Key, Kind, Other, Record, Written};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::spelling::{self, LetterCase};
use crate::formats::trace::values;
use crate::model::lang::program::Cell;

/// The characters of a name or a text that a message shows.
const LONGEST_SHOWN: usize = 60;

/// All that a line holds and that was not read.
pub struct LeftOver<'r> {
    pub record: &'r Record<'r>,
    /// What it gives as arguments, but no parameter takes.
    pub unclaimed: &'r [Other<'static>],
    pub settings: &'r LogSettings,
    pub line: Line<'r>,
}

impl LeftOver<'_> {
    /// The line has no argument for `parameter` of `action`.
    pub fn refuse_for_argument(&self, action: &str, Cell { name, ty, .. }: &Cell) -> Result<()> {
        let lack = || format!("`{action}` lacks its argument `{name}`");
        if let Some(key) = Key::named(name)
            && let Some(text) = self.record.text_of(key)
            && plausible::could_be_argument(
                name,
                ty,
                &Other { name: name.into(), value: Written::Text(text.into()), kind: Kind::Beside },
            )
            && !self.settings.lists_as_unused(&format!("args.{name}"))
        {
            let place = self.settings.place_of(key).unwrap_or(key.name());
            let error = self.line.error_about(text, format!("{}, and the event key `{place}` could be it", lack()));
            return Err(error.help(settling(&format!("\"args.{name}\""), place, &[format!("args.{name}")])));
        }

        let is_alike = |other: &Other| other.kind != Kind::Rest && spelling::is_slip(&other.name, name);
        let could_be_it = |other: &Other| plausible::could_be_argument(name, ty, other) || is_alike(other);
        let mut suspects = self.suspects(|other| other.kind == Kind::Within || could_be_it(other));
        let fits = |other: &Other| values::from_json(ty, &other.value.to_json(), LetterCase::Ignored).is_some();
        suspects.sort_by_cached_key(|other| (!is_alike(other), !fits(other)));
        let Some(likeliest) = suspects.first() else { return Ok(()) };

        let field = match Key::named(name) {
            _ if likeliest.value.is_nested() && likeliest.value.raw().starts_with('{') => "args".to_owned(),
            Some(_) => format!("\"args.{name}\""),
            None => name.clone(),
        };
        let slip = is_alike(likeliest).then(|| format!("did you mean `{name}`?"));
        Err(self.refusal(&lack(), &field, &suspects).maybe_help(slip))
    }

    /// The model has clocks, and the line has no time.
    pub fn refuse_for_time(&self) -> Result<()> {
        let mut suspects = self.suspects(|other| other.kind != Kind::Parameter && plausible::could_be_time(other));
        suspects.sort_by_key(|other| !other.name.to_lowercase().contains("time"));
        if suspects.is_empty() { Ok(()) } else { Err(self.refusal("the event lacks its `time`", "time", &suspects)) }
    }

    fn suspects(&self, could_be_it: impl Fn(&Other) -> bool) -> Vec<&Other<'_>> {
        let unread = self
            .record
            .others
            .iter()
            .filter(|other| !other.may_be_read() && !matches!(other.kind, Kind::Unused | Kind::Lead));
        let is_unused = |other: &Other| other.kind != Kind::Rest && self.settings.is_unused(&other.name);
        unread.chain(self.unclaimed).filter(|other| could_be_it(other) && !is_unused(other)).collect()
    }

    /// The first of `suspects` is the likeliest to be `field`.
    fn refusal(&self, lack: &str, field: &str, suspects: &[&Other]) -> Error {
        let likeliest = suspects[0];
        let shown = match &*likeliest.name {
            "" => "a column with no title".to_owned(),
            name => format!("`{}`", shortened(name, LONGEST_SHOWN)),
        };
        let marked = likeliest.value.text();
        let error = self.line.error_about(&marked, format!("{lack}, and {shown} is left over"));
        if likeliest.kind == Kind::Rest {
            return error.help(format!(
                "if it is there, `pattern` in the config's `[log]` table needs a group `{}` for it; \
                 if not, end the pattern with `.*`",
                field.trim_matches('"')
            ));
        }
        let names = suspects.iter().filter(|other| other.kind != Kind::Rest).map(|other| other.name.to_string());
        error.help(settling(field, &place_of(likeliest, self.record, self.settings), &names.collect::<Vec<_>>()))
    }
}

/// As `[log] fields` would name it.
pub fn place_of(Other { name, kind, .. }: &Other, record: &Record, settings: &LogSettings) -> String {
    match kind {
        Kind::Within if record.case == LetterCase::Ignored => format!("args.{name}"),
        Kind::Within => format!("/{}/{name}", settings.place_of(Key::Args).unwrap_or("args").trim_start_matches('/')),
        Kind::Mapped => settings.fields.get(&**name).map_or(&**name, String::as_str).to_owned(),
        _ => name.to_string(),
    }
}

/// How a config says that `place` holds `field`, or that `names` hold nothing of use.
pub fn settling(field: &str, place: &str, names: &[String]) -> String {
    format!(
        "if that is it, a config's `[log]` table needs `fields = {{ {field} = {place:?} }}`; if not, `unused = {names:?}`"
    )
}

/// Fails if one of `unclaimed` is a slip for `name`, which has no value.
pub fn refuse_slip(line: Line, unclaimed: &[Other], name: &str) -> Result<()> {
    let Some(slip) = unclaimed.iter().find(|other| spelling::is_slip(&other.name, name)) else { return Ok(()) };
    let error = line.error_about(&slip.name, format!("unknown argument `{}`", slip.name));
    Err(error.help(format!("did you mean `{name}`?")))
}
