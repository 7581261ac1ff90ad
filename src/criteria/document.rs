//! The shape of an observer's TOML file.

use serde::Deserialize;

use super::facts::Domain;
use crate::model::toml_values::{Parameters, Value, Written};

#[derive(Deserialize, Default)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Document {
    pub description: String,
    pub kind: Kind,
    pub parameters: Parameters,
    /// The observer's own clocks. Each token has its own values of them.
    pub clocks: Vec<Written>,
    pub accepting: Vec<Written>,
    pub refusing: Vec<Written>,
    pub rule: Vec<Rule>,
    /// A regular expression over inputs, in place of the rules.
    pub scenario: Option<Written>,
    /// Whether the items are the model's single faults, in place of the rules.
    pub faults: bool,
}

/// Which tokens stay through a step.
#[derive(Deserialize, Default, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// `start` and the accepting ones.
    #[default]
    Coverage,
    /// Those for which no rule fires.
    Purpose,
}

impl Document {
    /// The built-in domains that its parameters range over.
    pub fn domains(&self) -> impl Iterator<Item = Domain> {
        self.parameters.values().filter_map(|ty| match ty.get_ref() {
            Value::Text(word) => Domain::named(word.trim()),
            _ => None,
        })
    }

    /// Whether it has any of what a scenario stands in place of.
    pub fn has_automaton(&self) -> bool {
        let has_locations = !self.accepting.is_empty() || !self.refusing.is_empty();
        let has_declarations = !self.parameters.is_empty() || !self.clocks.is_empty();
        has_locations || has_declarations || !self.rule.is_empty() || self.kind == Kind::Purpose
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table: `[[rule]]`")]
pub struct Rule {
    pub from: Written,
    pub to: Written,
    pub when: Option<Written>,
    /// Those of the observer's clocks that the rule sets to 0, once `when` has held.
    #[serde(default)]
    pub reset: Vec<Written>,
}
