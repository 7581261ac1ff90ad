//! Finds the argument for each parameter among the named values of a line.

use serde_json::Value;

use super::decode::json;
use super::lines::Line;
use super::record::{self, Kind, Other, Record, Written};
use super::spelling::{self, LetterCase};
use super::values;
use crate::base::error::Result;
use crate::base::json_file::cause_of;
use crate::model::Model;
use crate::model::lang::program::{Cell, CellId};

pub struct Arguments<'r> {
    model: &'r Model,
    line: Line<'r>,
    given: Vec<Other<'r>>,
    /// For each of `given`, whether it is the argument of a parameter that was asked for.
    is_claimed: Vec<bool>,
    is_a_row: bool,
}

/// How surely a value is a parameter's argument. The least is the surest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Standing {
    is_spelt_otherwise: bool,
    is_beside: bool,
}

impl<'r> Arguments<'r> {
    pub fn of_record(model: &'r Model, record: &'r Record, line: Line<'r>) -> Result<Self> {
        let mut arguments = Arguments::of_object(model, record.args.as_deref(), "`args` must be an object", line)?;
        arguments.given.extend(record.others.iter().filter(|other| other.may_be_read()).cloned());
        arguments.is_claimed.resize(arguments.given.len(), false);
        arguments.is_a_row = record.case == LetterCase::Ignored;
        Ok(arguments)
    }

    /// `rule` says that `object` must be one.
    pub fn of_object(model: &'r Model, object: Option<&'r str>, rule: &str, line: Line<'r>) -> Result<Self> {
        let object = object.unwrap_or("{}");
        let members =
            json::members(object).map_err(|cause| line.error_about(object, format!("{rule}: {}", cause_of(&cause))))?;
        let other = |(name, json): (_, &'r str)| Other { name, value: Written::Json(json.into()), kind: Kind::Within };
        let given: Vec<Other> = members.into_iter().filter(|(_, json)| *json != "null").map(other).collect();
        Ok(Arguments { model, line, is_claimed: vec![false; given.len()], given, is_a_row: false })
    }

    /// The value for `parameter`, which is one of an action's `parameters`.
    pub fn claim(&mut self, parameter: CellId, parameters: &[CellId]) -> Result<Option<Value>> {
        let Cell { name, ty, .. } = &self.model.cells()[parameter];
        let mut named: Vec<(Standing, usize)> = (self.given.iter().enumerate())
            .filter_map(|(position, other)| Some((self.standing(other, name, parameters)?, position)))
            .collect();
        named.sort_unstable();
        let [(best, first), rivals @ ..] = &named[..] else { return Ok(None) };
        self.is_claimed[*first] = true;
        let (value, is_mapped) = (self.given[*first].value.to_json(), self.given[*first].kind == Kind::Mapped);
        let written = &self.given[*first].value;
        if written.is_nested() && value.is_string() {
            // It was kept as text, either for its digits or because it is nested too deeply to be parsed.
            serde_json::from_str::<Value>(written.raw()).map_err(|cause| {
                self.line.error_about(written.raw(), format!("`{name}` cannot be read: {}", cause_of(&cause)))
            })?;
        }

        for (standing, position) in rivals {
            let rival = &self.given[*position];
            let second = rival.value.to_json();
            // A log's own `level` or `code` may stand beside the keys, and shows by its value that it is no argument.
            let is_an_argument = values::fits(ty, &second) || (self.is_a_row && !standing.is_spelt_otherwise);
            if values::agree(ty, &value, &second) {
                self.is_claimed[*position] = true;
            } else if standing == best || (is_an_argument && !is_mapped) {
                let help =
                    format!("if `{0}` is no argument, a config's `[log]` table needs `unused = [{0:?}]`", rival.name);
                return Err(record::given_twice(self.line, name).maybe_help(standing.is_beside.then_some(help)));
            } else {
                self.is_claimed[*position] |= is_mapped;
            }
        }
        Ok(Some(value))
    }

    /// `None` unless `other` is called as the parameter `name` is, which is one of an action's `parameters`.
    fn standing(&self, other: &Other, name: &str, parameters: &[CellId]) -> Option<Standing> {
        let given = &*other.name;
        if given != name && parameters.iter().any(|&cell| self.model.cells()[cell].name == given) {
            return None;
        }
        let is_spelt_otherwise = !spelling::is_same(given, name, LetterCase::Ignored);
        let has_the_words = || !is_parameter(self.model, given) && spelling::bare(given) == spelling::bare(name);
        (!is_spelt_otherwise || has_the_words())
            .then_some(Standing { is_spelt_otherwise, is_beside: other.kind == Kind::Parameter })
    }

    /// What no parameter took. Where `[log] fields` has given a value to another action's, it is not in doubt.
    pub fn unclaimed(&self) -> Vec<Other<'static>> {
        let is_settled = |other: &Other| other.kind == Kind::Mapped && is_parameter(self.model, &other.name);
        let unclaimed = self.given.iter().zip(&self.is_claimed).filter(|(_, is_claimed)| !**is_claimed);
        unclaimed.filter(|(other, _)| !is_settled(other)).map(|(other, _)| other.to_static()).collect()
    }
}

/// The names of the parameters of all actions.
pub fn parameter_names(model: &Model) -> impl Iterator<Item = &str> {
    let program = model.program();
    program.actions.iter().flat_map(|action| &action.parameters).map(|&cell| program.cells[cell].name.as_str())
}

fn is_parameter(model: &Model, name: &str) -> bool {
    parameter_names(model).any(|parameter| parameter.eq_ignore_ascii_case(name))
}
