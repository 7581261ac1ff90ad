//! The shape of a model's TOML file.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess};

use crate::base::spanned::Spanned;
use crate::model::lang::program::Direction;
use crate::model::toml_values::{Parameters, Table, Value, Written};

#[derive(Deserialize, Default)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Document {
    pub constants: Table<Spanned<Value>>,
    pub types: Table<Spanned<Value>>,
    pub variables: Table<Spanned<Value>>,
    pub inputs: Table<Parameters>,
    pub outputs: Table<Parameters>,
    pub channels: Table<Channel>,
    pub invariant: Option<Written>,
    pub functions: Option<Written>,
    pub process: Table<Process>,
    pub refine: Table<Refine>,
    pub initial: Option<Written>,
    pub location: Table<Location>,
    pub edge: Vec<Spanned<Edge>>,
}

impl Document {
    pub fn actions(&self) -> [(Direction, &Table<Parameters>); 2] {
        [(Direction::Input, &self.inputs), (Direction::Output, &self.outputs)]
    }

    /// The process that is written at the top level, if any is. Its variables and functions are the model's.
    pub fn take_top_level_process(&mut self) -> Option<Process> {
        if self.initial.is_none() && self.edge.is_empty() && self.location.is_empty() {
            return None;
        }
        Some(Process {
            initial: self.initial.take(),
            location: std::mem::take(&mut self.location),
            edge: std::mem::take(&mut self.edge),
            ..Process::default()
        })
    }
}

#[derive(Deserialize, Default)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default, expecting = "a table such as `{}` or `{ broadcast = true }`")]
pub struct Channel {
    pub index: Option<Spanned<Value>>,
    pub broadcast: bool,
    pub urgent: bool,
}

#[derive(Deserialize, Default)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default, expecting = "a table: `[process.NAME]`")]
pub struct Process {
    #[serde(rename = "for")]
    pub instances: Parameters,
    pub variables: Table<Spanned<Value>>,
    pub functions: Option<Written>,
    pub initial: Option<Written>,
    pub location: Table<Location>,
    pub edge: Vec<Spanned<Edge>>,
}

/// A machine of concrete inputs or outputs that stands for an abstract one.
#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table: `[refine.ACTION]`")]
pub struct Refine {
    pub initial: Option<Written>,
    /// A location, or a list of them.
    #[serde(rename = "final")]
    pub finals: Spanned<Value>,
    #[serde(default)]
    pub variables: Table<Spanned<Value>>,
    pub edge: Vec<Spanned<Edge>>,
}

#[derive(Deserialize, Default)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default, expecting = "a table: `[location.NAME]`")]
pub struct Location {
    pub invariant: Option<Written>,
    pub urgent: bool,
    pub committed: bool,
    pub tags: Vec<Written>,
}

#[derive(Deserialize, Default)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default, expecting = "a table: `[[edge]]`")]
pub struct Edge {
    pub name: Option<Written>,
    /// A location, a list of them, or `"*"` for all. Each gets an edge of its own.
    pub from: Option<Spanned<Names>>,
    pub to: Option<Written>,
    /// An input, a list of them, or `"*"` for all. Each gets an edge of its own.
    pub input: Option<Spanned<Names>>,
    pub select: Parameters,
    pub sync: Option<Written>,
    /// A condition, or `"else"`: that no other edge of the process takes the input.
    pub guard: Option<Written>,
    pub update: Option<Written>,
    pub output: Option<Written>,
    pub tags: Vec<Written>,
    pub hidden: bool,
}

#[cfg_attr(feature = "cli", derive(schemars::JsonSchema), schemars(untagged))]
pub enum Names {
    One(String),
    List(Vec<Written>),
}

/// Serde's untagged enums would lose the places of the names.
impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NamesVisitor)
    }
}

struct NamesVisitor;

impl<'de> de::Visitor<'de> for NamesVisitor {
    type Value = Names;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string, or a list of them")
    }

    fn visit_str<E>(self, name: &str) -> Result<Names, E> {
        Ok(Names::One(name.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, names: A) -> Result<Names, A::Error> {
        Deserialize::deserialize(de::value::SeqAccessDeserializer::new(names)).map(Names::List)
    }
}

impl Edge {
    /// The inputs as they are written, with `*` as one of them.
    pub fn input_names(&self) -> Vec<&str> {
        match self.input.as_ref().map(|input| input.get_ref()) {
            None => Vec::new(),
            Some(Names::One(name)) => vec![name.trim()],
            Some(Names::List(names)) => names.iter().map(|name| name.get_ref().trim()).collect(),
        }
    }
}
