//! Finds the argument for each parameter among the named values of a line.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::decode::json;
use super::lines::Line;
use super::record::{self, Extra, Kind, Raw, Record};
use super::spelling::{self, LetterCase};
use super::{values, wholes};
use crate::base::error::Result;
use crate::base::json_file::cause_of;
use crate::model::Model;
use crate::model::lang::program::{Cell, CellId};
use crate::model::lang::types::Type;

/// The named values of a line that may be arguments. Each parameter claims its own.
pub struct Arguments<'r> {
    model: &'r Model,
    line: Line<'r>,
    candidates: Vec<Candidate<'r>>,
    is_a_row: bool,
}

struct Candidate<'r> {
    name: Cow<'r, str>,
    value: Given<'r>,
    kind: Kind,
    is_claimed: bool,
}

enum Given<'r> {
    Raw(Raw<'r>),
    Typed(&'r Value),
}

impl Given<'_> {
    /// `null` is a value of an optional parameter. For any other it means that the argument was left out.
    fn is_null(&self) -> bool {
        match self {
            Given::Raw(raw) => raw.is_null(),
            Given::Typed(value) => value.is_null(),
        }
    }

    fn is_null_of(&self, ty: &Type) -> bool {
        self.is_null() || matches!(self, Given::Raw(Raw::Text(text)) if wholes::spells_null(ty, text))
    }
}

/// How well a candidate's name and position fit a parameter. The lowest rank fits best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_spelt_otherwise: bool,
    is_outside_args: bool,
}

impl<'r> Arguments<'r> {
    pub fn of_record(model: &'r Model, record: &'r Record, line: Line<'r>) -> Result<Self> {
        if let Some(event) = record.typed {
            return Ok(Arguments::of_map(model, Some(&event.args), line));
        }
        let mut arguments = Arguments::of_object(model, record.args.as_deref(), "`args` must be an object", line)?;
        for Extra { name, value, kind } in record.extras.iter().filter(|extra| extra.may_be_argument()).cloned() {
            arguments.candidates.push(Candidate { name, value: Given::Raw(value), kind, is_claimed: false });
        }
        Ok(Arguments { is_a_row: record.case == LetterCase::Ignored, ..arguments })
    }

    /// `rule` begins the error if `object` is no JSON object.
    pub fn of_object(model: &'r Model, object: Option<&'r str>, rule: &str, line: Line<'r>) -> Result<Self> {
        let object = object.unwrap_or("{}");
        let members =
            json::members(object).map_err(|cause| line.error_about(object, format!("{rule}: {}", cause_of(&cause))))?;
        let given = members.into_iter().map(|(name, json)| (name, Given::Raw(Raw::Json(json.into()))));
        Ok(Arguments::new(model, given, line))
    }

    pub fn of_map(model: &'r Model, map: Option<&'r Map<String, Value>>, line: Line<'r>) -> Self {
        let given = map.into_iter().flatten();
        Arguments::new(model, given.map(|(name, value)| (name.into(), Given::Typed(value))), line)
    }

    fn new(model: &'r Model, given: impl Iterator<Item = (Cow<'r, str>, Given<'r>)>, line: Line<'r>) -> Self {
        let candidates = given.map(|(name, value)| Candidate { name, value, kind: Kind::InArgs, is_claimed: false });
        Arguments { model, line, candidates: candidates.collect(), is_a_row: false }
    }

    /// The argument for `parameter`, which is one of an action's `parameters`. Fails if the line gives two different ones.
    pub fn claim(&mut self, parameter: CellId, parameters: &[CellId]) -> Result<Option<Value>> {
        let Cell { name, ty, .. } = &self.model.cells()[parameter];
        let mut ranked: Vec<(Rank, usize)> = (self.candidates.iter().enumerate())
            .filter(|(_, candidate)| matches!(ty, Type::Optional(_)) || !candidate.value.is_null_of(ty))
            .filter_map(|(position, candidate)| Some((self.rank(candidate, name, parameters)?, position)))
            .collect();
        ranked.sort_unstable();
        let [(best, first), rivals @ ..] = &ranked[..] else { return Ok(None) };
        let (value, is_mapped) = (self.value(*first, name, ty)?, self.candidates[*first].kind == Kind::Mapped);
        self.candidates[*first].is_claimed = true;

        for (rank, position) in rivals {
            let second = self.value(*position, name, ty).unwrap_or_default();
            let rival = &mut self.candidates[*position];
            // A log may have a `level` or a `code` of its own. That is no second argument if it does not fit the type.
            let is_an_argument = values::fits(ty, &second) || (self.is_a_row && !rank.is_spelt_otherwise);
            let agrees = values::agree(ty, &value, &second);
            if !agrees && (rank == best || (is_an_argument && !is_mapped)) {
                let help =
                    format!("if `{0}` is no argument, a config's `[log]` table needs `unused = [{0:?}]`", rival.name);
                return Err(record::given_twice(self.line, name).maybe_help(rank.is_outside_args.then_some(help)));
            }
            rival.is_claimed |= agrees || is_mapped;
        }
        Ok(Some(value))
    }

    fn value(&self, position: usize, parameter: &str, ty: &Type) -> Result<Value> {
        match &self.candidates[position].value {
            given if given.is_null_of(ty) => Ok(Value::Null),
            Given::Typed(value) => Ok(Value::clone(value)),
            Given::Raw(raw) => raw.to_json().map_err(|cause| {
                self.line.error_about(raw.raw(), format!("`{parameter}` cannot be read: {}", cause_of(&cause)))
            }),
        }
    }

    /// `None` unless `candidate` is named like the parameter `name`, which is one of an action's `parameters`.
    fn rank(&self, candidate: &Candidate, name: &str, parameters: &[CellId]) -> Option<Rank> {
        let given = &*candidate.name;
        if given != name && parameters.iter().any(|&cell| self.model.cells()[cell].name == given) {
            return None;
        }
        let is_spelt_otherwise = !spelling::is_same(given, name, LetterCase::Ignored);
        let is_alike = || !is_parameter(self.model, given) && spelling::normalised(given) == spelling::normalised(name);
        (!is_spelt_otherwise || is_alike())
            .then_some(Rank { is_spelt_otherwise, is_outside_args: candidate.kind == Kind::Parameter })
    }

    /// The candidates that no parameter has claimed, except those that `[log] fields` maps to another action's parameter.
    pub fn unclaimed(&self) -> Vec<Extra<'static>> {
        let unclaimed = self.candidates.iter().filter_map(|Candidate { name, value, kind, is_claimed }| {
            let value = match value {
                _ if *is_claimed || value.is_null() || (*kind == Kind::Mapped && is_parameter(self.model, name)) => {
                    return None;
                }
                Given::Raw(raw) => raw.to_static(),
                Given::Typed(value) => Raw::Json(value.to_string().into()),
            };
            Some(Extra { name: name.to_string().into(), value, kind: *kind })
        });
        unclaimed.collect()
    }
}

/// The names of the parameters of all actions.
pub fn parameter_names(model: &Model) -> impl Iterator<Item = &str> {
    let program = model.program();
    program.actions.iter().flat_map(|action| &action.declared).map(|&cell| program.cells[cell].name.as_str())
}

fn is_parameter(model: &Model, name: &str) -> bool {
    parameter_names(model).any(|parameter| parameter.eq_ignore_ascii_case(name))
}
