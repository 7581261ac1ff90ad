//! The shape of an observer's TOML file.

use serde::Deserialize;

use crate::import::native::document::{Parameters, Written};

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub struct Document {
    pub description: String,
    pub parameters: Parameters,
    pub accepting: Vec<Written>,
    pub rule: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table: `[[rule]]`")]
pub struct Rule {
    pub from: Written,
    pub to: Written,
    pub when: Option<Written>,
}
