//! Refuses a line that has an action, or a second value for an argument, in a place that nothing reads.

use serde_json::Value;

use super::actions::{self, ActionNames};
use super::{missing, nested};
use crate::base::error::{Error, Result};
use crate::formats::trace::arguments::Arguments;
use crate::formats::trace::decode::json;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::{self, Extra, Key, Kind, Record};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::{spelling, values};
use crate::model::Model;
use crate::model::lang::program::{Action, Cell, CellId, Direction};
use crate::model::lang::types::Type;

/// A key with one of these words may repeat the test's name, even if an action has that name too.
const WORDS_FOR_A_TEST: [&str; 6] = ["name", "title", "test", "case", "scenario", "description"];

const SUFFIX_HELP: &str = "in the config, widen `pattern` to read it; if it means nothing, \
                               end the pattern with `.*`, or list an expression for such lines in `skip`";

pub struct StrayCheck<'r> {
    pub model: &'r Model,
    pub settings: &'r LogSettings,
    pub actions: &'r ActionNames<'r>,
    pub record: &'r Record<'r>,
    pub line: Line<'r>,
}

impl<'r> StrayCheck<'r> {
    pub fn check(&self, extra: &Extra) -> Result<()> {
        let checked = match extra.kind {
            Kind::Prefix => self.check_prefix(extra.value.raw()),
            Kind::Suffix => self.check_suffix(extra.value.raw()),
            _ => self.check_value(extra),
        };
        checked.or_else(|error| if self.is_exempt(extra) { Ok(()) } else { Err(error) })
    }

    fn is_exempt(&self, extra: &Extra) -> bool {
        let record = self.record;
        let request = record.input.as_deref().or(record.action.as_deref());
        let may_be_skipped = matches!(extra.kind, Kind::Prefix | Kind::Suffix) || !record.is_event();
        request.is_some_and(|name| self.settings.ignores(name, record.case))
            || (may_be_skipped && self.settings.skips(self.line))
            || (extra.kind == Kind::InArgs
                && [&*extra.name, &as_unused(extra)].iter().any(|name| self.settings.is_unused(name)))
    }

    /// The line's input and output, in that order.
    fn own_actions(&self) -> impl Iterator<Item = &'r Action> {
        let names = [&self.record.input, &self.record.action, &self.record.output];
        names.into_iter().filter_map(|name| self.actions.called(name.as_deref()?))
    }

    fn own_output(&self) -> Option<&'r Action> {
        let name = self.record.output.as_deref().or(self.record.action.as_deref())?;
        self.actions.called(name).filter(|action| action.direction == Direction::Output)
    }

    fn check_value(&self, extra: &Extra) -> Result<()> {
        if !nested::is_compound(&extra.value) {
            return self.check_part(extra, extra);
        }
        let parameters = self.own_output().map_or(&[][..], |output| &output.declared);
        let is_wanted = |word: &str| {
            self.actions.called(word).is_some() || parameters.iter().any(|&cell| self.is_called(cell, word))
        };
        if !is_wanted(extra.key()) && !nested::may_hold(&extra.value, is_wanted) {
            return Ok(());
        }
        nested::parts(extra).iter().try_for_each(|part| self.check_part(extra, part))
    }

    /// `part` is `whole`, or stands within it.
    fn check_part(&self, whole: &Extra, part: &Extra) -> Result<()> {
        let text = part.value.text();
        if (!is_a_remark(self.record, whole) || claims_to_be_the_output(&whole.name))
            && let Some(action) = self.actions.called(&text)
            && self.is_unread(action, whole)
            && !self.is_the_tests_name(part)
        {
            return Err(self.unread_action(action, whole));
        }

        let Some(output) = self.own_output() else { return Ok(()) };
        let is_renamed = |cell| !nested::is_compound(&whole.value) && self.is_renamed(output, cell, part, &text);
        let named = output.declared.iter().find(|&&cell| self.is_called(cell, part.key()));
        let Some(&cell) = named.or_else(|| output.declared.iter().find(|&&cell| is_renamed(cell))) else {
            return Ok(());
        };
        let Cell { name, ty, .. } = &self.model.cells()[cell];
        // The items of a set are parts too, but no values of it.
        let is_an_item = (ty.is_set() || ty.without_optional().is_aggregate())
            && !part.value.is_nested()
            && nested::is_compound(&whole.value);
        let second = part.value.to_json().unwrap_or_default();
        if !is_an_item
            && (self.is_shared_with_input(name) || values::fits(ty, &second))
            && self.differs(output, cell, &second)?
        {
            return Err(record::given_twice(self.line, name).help(format!(
                "if `{0}` has the output's own, the output needs a line of its own; \
                 if not, a config's `[log]` table needs `unused = [{0:?}]`",
                as_unused(whole)
            )));
        }
        Ok(())
    }

    /// Whether the line's input and output both have `parameter`. They then share one argument, so a second value is
    /// probably meant for the output.
    fn is_shared_with_input(&self, parameter: &str) -> bool {
        let has_it = |action: &&Action| action.declared.iter().any(|&cell| self.is_called(cell, parameter));
        self.own_actions().filter(has_it).count() > 1
    }

    /// Whether `extra` seems to be the output's own value for `cell`, which it shares with the input. That is so if the
    /// value is a literal of the enum, or the key is like `Output kind` or `drink_kind`. Numbers fit a type by chance
    /// too often to count.
    fn is_renamed(&self, output: &Action, cell: CellId, extra: &Extra, text: &str) -> bool {
        let Cell { name, ty, .. } = &self.model.cells()[cell];
        let is_a_literal = matches!(ty, Type::Enum(literals) if ty.as_opaque().is_none()
            && text.starts_with(char::is_alphabetic)
            && literals.names().any(|literal| spelling::is_same(literal, text, self.record.case)));
        let is_qualified_by = |owner: &str| {
            let key = spelling::normalised(extra.key());
            [[owner, name], [name, owner]].iter().any(|words| spelling::has_same_letters(&key, &words.concat()))
        };
        let may_be_qualified = spelling::has_part(extra.key(), "output") || spelling::has_part(extra.key(), name);
        (is_a_literal || (may_be_qualified && ["output", &output.name].into_iter().any(is_qualified_by)))
            && self.is_shared_with_input(name)
    }

    fn is_called(&self, cell: CellId, key: &str) -> bool {
        spelling::has_same_letters(&self.model.cells()[cell].name, key)
    }

    /// Whether `action`, which was found in `whole`, would be lost. On a line with no event, any action would. On a
    /// line with one, only a further output would.
    fn is_unread(&self, action: &Action, whole: &Extra) -> bool {
        if !self.record.is_event() {
            return true;
        }
        // `[log] fields` has taken one item of an array, and this is another.
        let is_a_sibling = whole.kind == Kind::Nested && values::is_digits(whole.key());
        let is_own = || self.own_actions().any(|own| own.name == action.name);
        let is_silence = self.record.quiet && self.own_actions().next().is_none() && !nested::is_compound(&whole.value);
        let is_only_pinned = self.record.is_pinned() && self.own_actions().next().is_none();
        (action.direction == Direction::Output || is_silence) && !is_only_pinned && (is_a_sibling || !is_own())
    }

    fn is_the_tests_name(&self, part: &Extra) -> bool {
        let key = part.key().to_lowercase();
        self.record.test.as_deref() == Some(&part.value.text())
            && WORDS_FOR_A_TEST.iter().any(|word| key.contains(word))
    }

    fn unread_action(&self, Action { name, .. }: &Action, whole: &Extra) -> Error {
        let place = as_unused(whole);
        let error = self.line.error_about(name, format!("`{place}` holds the action `{name}`, but is no event key"));
        if self.own_output().is_some() || self.record.action.is_some() || nested::is_compound(&whole.value) {
            return error.help(format!(
                "give each output a line of its own, or point to it with `fields` in a config's `[log]` table; \
                 if this is none, `unused = [{place:?}]`"
            ));
        }
        let field = if self.record.input.is_some() { Key::Output } else { Key::Action };
        let mapped = missing::place_of(whole, self.record, self.settings);
        error.help(missing::config_hint(field.name(), &mapped, &[place]))
    }

    /// Whether the line's argument for `cell` of `action` differs from `second`.
    fn differs(&self, action: &Action, cell: CellId, second: &Value) -> Result<bool> {
        let first = Arguments::of_record(self.model, self.record, self.line)?.claim(cell, &action.declared)?;
        Ok(first.is_some_and(|first| !values::agree(&self.model.cells()[cell].ty, &first, second)))
    }

    fn check_prefix(&self, prefix: &str) -> Result<()> {
        let is_further = |output: &&Action| self.own_actions().all(|own| own.name != output.name);
        let Some(Action { name, .. }) = actions::lone_outputs(prefix, self.actions).find(is_further) else {
            return Ok(());
        };
        let message = format!("this line has the action `{name}` before the match of `pattern`, where it is not read");
        Err(self.line.error_about(name, message).help(
            "give each event a line of its own; if this is none, begin the config's `pattern` \
             with `^.*?`, or list an expression for such lines in `skip`",
        ))
    }

    fn check_suffix(&self, suffix: &str) -> Result<()> {
        let suffix = &*actions::without_escapes(suffix);
        let own: Vec<&Action> = self.own_actions().collect();
        let refusal = |part: &str, what: String| {
            let message = format!("this line has {what} after the match of `pattern`, where it is not read");
            Err(self.line.error_about(part, message).help(SUFFIX_HELP))
        };
        if let Some(Action { name, .. }) = actions::reported(suffix, self.model, self.actions, &own) {
            return refusal(suffix, format!("the action `{name}`"));
        }

        for (position, action) in own.iter().enumerate() {
            let is_a_call =
                position + 1 == own.len() && self.line.lossy_text().contains(&(action.name.clone() + suffix));
            let mut listed = actions::listed_values(suffix).filter(|_| is_a_call).into_iter().flatten();
            for &cell in &action.declared {
                let Cell { name, ty, .. } = &self.model.cells()[cell];
                let mut seconds = actions::assigned_values(suffix, name);
                seconds.extend(listed.next().map(|item| (item, true)));
                if matches!(ty, Type::Enum(_)) && ty.as_opaque().is_none() {
                    seconds.push((suffix.trim_matches(|next: char| !next.is_alphanumeric()), false));
                }
                for (text, is_sure) in seconds {
                    let second = Value::from(text);
                    if (is_sure || values::fits(ty, &second)) && self.differs(action, cell, &second)? {
                        return refusal(suffix, format!("a second value for `{name}`"));
                    }
                }
            }
        }
        Ok(())
    }
}

/// A cheap test for whether `extra` could fail [`StrayCheck::check`]. Most plain values next to an output cannot.
#[inline]
pub fn is_worth_checking(record: &Record, extra: &Extra) -> bool {
    match extra.kind {
        Kind::TopLevel => !is_a_remark(record, extra) || record.input.is_some() || claims_to_be_the_output(&extra.name),
        Kind::Nested | Kind::Prefix | Kind::Suffix => true,
        Kind::InArgs | Kind::Parameter | Kind::Mapped | Kind::Unused => false,
    }
}

/// Whether `extra` is a plain value beside an output, such as `expected`. As a rule, that is no second output.
#[inline]
fn is_a_remark(record: &Record, extra: &Extra) -> bool {
    let is_beside_an_output = match extra.kind {
        Kind::TopLevel => record.output.is_some() || record.action.is_some(),
        Kind::InArgs => record.output.is_some() && json::usual_key(&extra.name).is_none(),
        _ => false,
    };
    is_beside_an_output && !nested::is_compound(&extra.value)
}

/// Whether `key` says that it holds the system's output, as `Actual output` does and `Expected output` does not.
#[inline]
fn claims_to_be_the_output(key: &str) -> bool {
    (spelling::has_part(key, "output") || spelling::has_part(key, "actual")) && !spelling::has_part(key, "expect")
}

/// The entry of `[log] unused` that hides `extra` and nothing else. A bare `output` would hide the event key too.
fn as_unused(extra: &Extra) -> String {
    if extra.kind == Kind::InArgs { format!("args.{}", extra.name) } else { extra.name.to_string() }
}
