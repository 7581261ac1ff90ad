//! Refuses a rule whose fixed values do not fit the model. Such a slip in a config would otherwise be blamed on the
//! system, or leave an argument unchecked.

use serde_json::Value;

use crate::base::error::Result;
use crate::base::suggest;
use crate::formats::trace::decode::columns::Target;
use crate::formats::trace::record::Key;
use crate::formats::trace::rule::LogRule;
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::spelling::{self, LetterCase};
use crate::formats::trace::{values, wholes};
use crate::model::Model;
use crate::model::lang::program::{Action, Direction};
use crate::model::lang::types::Type;

/// In TOML, a key that is added to the end of a config becomes a part of its last rule.
const LOG_KEYS: [&str; 6] = ["fields", "format", "ignore", "skip", "time_unit", "unused"];

pub fn check_rules(model: &Model, settings: &LogSettings) -> Result<()> {
    settings.rules.iter().try_for_each(|rule| RuleCheck { model, settings, rule }.check())
}

struct RuleCheck<'r> {
    model: &'r Model,
    settings: &'r LogSettings,
    rule: &'r LogRule,
}

impl<'r> RuleCheck<'r> {
    fn check(&self) -> Result<()> {
        let mut actions = Vec::new();
        for key in Key::ACTIONS {
            if let Some((field, value)) = self.rule.fixed_key(key) {
                let name = values::plain_text(value);
                // The rest of a line with an ignored action is not read.
                if self.settings.ignores(&name, LetterCase::Matters) {
                    return Ok(());
                }
                actions.extend(self.action(key, field, &name)?);
            } else if self.rule.has_group(key) {
                actions.extend(self.actions_for(key));
            }
        }
        for (field, value) in &self.rule.fixed {
            if let Target::Extra(name, _) = Target::of_field(field) {
                self.check_argument(&actions, field, &name, value)?;
            }
        }
        Ok(())
    }

    fn actions_for(&self, key: Key) -> impl Iterator<Item = &'r Action> + use<'r> {
        self.model.program().actions.iter().filter(move |action| match key {
            Key::Input => action.direction == Direction::Input,
            Key::Output => action.direction == Direction::Output,
            _ => true,
        })
    }

    /// `None` for a broadcast that the model has, but not as an output.
    fn action(&self, key: Key, field: &str, name: &str) -> Result<Option<&'r Action>> {
        let is_it = |own: &str| spelling::is_same(own, name, LetterCase::Matters);
        let action = self.actions_for(key).find(|action| is_it(&action.name));
        if action.is_some() || (key != Key::Input && self.model.unobserved_broadcasts.iter().any(|own| is_it(own))) {
            return Ok(action);
        }
        let error = self.rule.error_at_value(field, format!("the model has no {} `{name}`", key.name()));
        Err(error
            .maybe_help(suggest::hint(name, self.actions_for(key).map(|action| action.name.as_str())))
            .help("if the model leaves it out on purpose, list it in `ignore` in the `[log]` table"))
    }

    /// `actions` are those that the rule's lines may have.
    fn check_argument(&self, actions: &[&Action], field: &str, name: &str, value: &Value) -> Result<()> {
        let parameters = || actions.iter().flat_map(|action| &action.declared).map(|&cell| &self.model.cells()[cell]);
        let named = || parameters().filter(|own| spelling::normalised(&own.name) == spelling::normalised(name));
        if named().next().is_none() {
            let known = parameters().map(|own| own.name.as_str()).chain(Key::ALL.map(Key::name));
            let message = format!("`{name}` is neither an event key nor an argument of this rule's actions");
            let misplaced =
                LOG_KEYS.contains(&name).then(|| format!("`{name}` belongs in `[log]`, above the first rule"));
            let help = misplaced.or_else(|| suggest::hint(name, known));
            return Err(self.rule.error_at_key(field, message).maybe_help(help));
        }
        // TOML has no `null`, so a rule spells it as a log does.
        let is_null =
            |ty| matches!(ty, &Type::Optional(_)) && value.as_str().is_some_and(|text| wholes::spells_null(ty, text));
        if !named().any(|own| is_null(&own.ty) || wholes::from_json(&own.ty, value, LetterCase::Matters).is_some()) {
            let message = format!("`{}` is no value of the argument `{name}`", values::plain_text(value));
            return Err(self.rule.error_at_value(field, message));
        }
        Ok(())
    }
}
