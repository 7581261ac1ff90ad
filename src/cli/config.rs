//! The file of `--config`. Each key is an option's name, and the command line wins.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::values::{Percent, Seconds, SuiteFormat, Units};
use crate::Engine;
use crate::api::options::Start;
use crate::base::error::Result;
use crate::base::files;
use crate::base::source::SourceFile;
use crate::base::toml_file::TomlFile;
use crate::criteria::built_in;
use crate::formats::trace::settings::LogSettings;

#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
#[schemars(transform = add_aliases)]
pub struct Config {
    #[serde(alias = "criterion", deserialize_with = "one_or_more")]
    #[schemars(with = "Strings")]
    pub criteria: Vec<String>,
    #[serde(deserialize_with = "one_or_more")]
    #[schemars(with = "Strings")]
    pub only: Vec<String>,
    #[serde(deserialize_with = "one_or_more")]
    #[schemars(with = "Strings")]
    pub exclude: Vec<String>,
    pub json: bool,
    pub html: Option<PathBuf>,
    pub junit: Option<PathBuf>,
    #[serde(alias = "fail_under")]
    pub fail_under: Option<Percent>,
    pub threads: Option<NonZeroUsize>,
    pub seed: Option<u64>,
    #[serde(alias = "time_limit")]
    pub time_limit: Option<Seconds>,
    #[serde(alias = "memory_limit")]
    pub memory_limit: Option<NonZeroUsize>,
    pub output: Option<PathBuf>,
    pub format: Option<SuiteFormat>,
    pub template: Option<PathBuf>,
    #[serde(alias = "start_at")]
    pub start_at: Option<String>,
    #[serde(deserialize_with = "one_or_more")]
    #[schemars(with = "Strings")]
    pub external: Vec<String>,
    #[serde(deserialize_with = "one_or_more")]
    #[schemars(with = "Strings")]
    pub outputs: Vec<String>,
    pub optimal: bool,
    pub engine: Option<Engine>,
    pub preamble: Option<PathBuf>,
    #[serde(deserialize_with = "one_or_more")]
    #[schemars(with = "Strings")]
    pub observe: Vec<String>,
    pub postamble: bool,
    pub random: bool,
    #[serde(alias = "failure_rate")]
    pub failure_rate: Option<f64>,
    pub risk: Option<f64>,
    pub profile: Option<PathBuf>,
    #[serde(alias = "reset_cost")]
    pub reset_cost: Option<u32>,
    pub start: Option<Start>,
    #[serde(deserialize_with = "one_or_more")]
    #[schemars(with = "Strings")]
    pub system: Vec<String>,
    pub margin: Option<Units>,
    pub tolerance: Option<Units>,
    #[serde(alias = "quiet_after")]
    pub quiet_after: Option<Seconds>,
    #[serde(alias = "hang_after")]
    pub hang_after: Option<Seconds>,
    pub record: Option<PathBuf>,
    pub log: LogSettings,
}

/// A derived schema leaves out the aliases, and editors would flag them.
fn add_aliases(schema: &mut schemars::Schema) {
    let Some(Value::Object(keys)) = schema.get_mut("properties") else { return };
    for key in keys.clone().keys() {
        let alias = if key == "criteria" { "criterion".to_owned() } else { key.replace('-', "_") };
        keys.entry(alias).or_insert(json!({ "$ref": format!("#/properties/{key}") }));
    }
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Strings {
    One(String),
    More(Vec<String>),
}

fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(match Strings::deserialize(deserializer)? {
        Strings::One(only) => vec![only],
        Strings::More(all) => all,
    })
}

impl Config {
    pub fn parse(file: Arc<SourceFile>) -> Result<Config> {
        TomlFile(file).parse()
    }

    pub fn read(path: Option<&Path>) -> Result<Config> {
        let Some(path) = path else { return Ok(Config::default()) };
        let mut config = Config::parse(files::read(path)?)?;
        config.anchor_paths(path.parent().unwrap_or(Path::new("")));
        Ok(config)
    }

    /// Paths in the file are relative to its folder, so that it means the same from anywhere.
    fn anchor_paths(&mut self, folder: &Path) {
        let Config { html, junit, output, record, template, preamble, profile, .. } = self;
        for file in [html, junit, output, record, template, preamble, profile].into_iter().flatten() {
            if file != Path::new("-") {
                *file = folder.join(&file);
            }
        }
        for criterion in self.criteria.iter_mut().filter(|criterion| built_in::find(criterion).is_none()) {
            let path = folder.join(&criterion);
            // Anything else is a misspelt name, and is best reported as it was typed.
            if path.extension().is_some() || path.is_file() {
                *criterion = path.display().to_string();
            }
        }
    }
}

/// A list on the command line takes the place of the config's.
pub fn given_or(given: &[String], configured: &[String]) -> Vec<String> {
    if given.is_empty() { configured } else { given }.to_vec()
}
