//! The shape of a model's TOML file.

use std::fmt;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess};

use crate::base::spanned::Spanned;
use crate::model::lang::program::Direction;

pub type Written = Spanned<String>;
pub type Table<T> = IndexMap<Written, T>;
/// Names and their types.
pub type Parameters = Table<Spanned<Value>>;

#[derive(Deserialize, Default, schemars::JsonSchema)]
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

#[derive(Deserialize, Default, schemars::JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table such as `{}` or `{ broadcast = true }`")]
pub struct Channel {
    pub index: Option<Spanned<Value>>,
    pub broadcast: bool,
    pub urgent: bool,
}

#[derive(Deserialize, Default, schemars::JsonSchema)]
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

/// A machine of concrete inputs that computes the arguments of an abstract one.
#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table: `[refine.INPUT]`")]
pub struct Refine {
    pub initial: Option<Written>,
    /// A location, or a list of them.
    #[serde(rename = "final")]
    pub finals: Spanned<Value>,
    #[serde(default)]
    pub variables: Table<Spanned<Value>>,
    pub edge: Vec<Spanned<Edge>>,
}

#[derive(Deserialize, Default, schemars::JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table: `[location.NAME]`")]
pub struct Location {
    pub invariant: Option<Written>,
    pub urgent: bool,
    pub committed: bool,
    pub tags: Vec<Written>,
}

#[derive(Deserialize, Default, schemars::JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table: `[[edge]]`")]
pub struct Edge {
    pub name: Option<Written>,
    pub from: Option<Written>,
    pub to: Option<Written>,
    pub input: Option<Written>,
    pub select: Parameters,
    pub sync: Option<Written>,
    pub guard: Option<Written>,
    pub update: Option<Written>,
    pub output: Option<Written>,
    pub tags: Vec<Written>,
    pub hidden: bool,
}

/// A value that may take several forms.
#[derive(schemars::JsonSchema)]
#[schemars(untagged)]
pub enum Value {
    Integer(i64),
    Bool(bool),
    Text(String),
    List(Vec<Spanned<Value>>),
    Table(Table<Spanned<Value>>),
}

/// Serde's untagged enums would lose the places of the value's parts.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> de::Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an integer, a bool, a string, a list or a table")
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Integer(value))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::Text(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Value, A::Error> {
        Deserialize::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Value, A::Error> {
        Deserialize::deserialize(de::value::MapAccessDeserializer::new(entries)).map(Value::Table)
    }
}
