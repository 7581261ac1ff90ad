//! Reads what a person types to ask for a step.

use std::collections::BTreeSet;

use crate::base::OrderedSet;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::{SourceFile, Text};
use crate::engines::animation::StepFilter;
use crate::model::lang::ast::Expr;
use crate::model::lang::check::expect_arguments;
use crate::model::lang::evaluate::out_of_range;
use crate::model::lang::parse;
use crate::model::lang::program::{CellId, Direction};
use crate::model::{EdgeId, Model};

const UNKNOWN: &str = "_";

/// The default asks for any step.
#[derive(Default)]
pub struct Request {
    pub step_filter: StepFilter,
    /// An edge that must take part.
    pub edge: Option<EdgeId>,
}

impl Request {
    /// Parses the name of an input or an edge, or a call such as `put_data(0, _)`.
    pub fn parse(model: &Model, typed: &str) -> Result<Request> {
        if let Some(input) = model.program().action_named(Direction::Input, typed) {
            let step_filter = StepFilter { input: Some(Some(input)), ..StepFilter::default() };
            return Ok(Request { step_filter, edge: None });
        }
        if let Some(edge) = model.edges.iter().position(|edge| edge.name == typed) {
            return Ok(Request { step_filter: StepFilter::default(), edge: Some(edge.into()) });
        }
        let file = SourceFile::new("input", typed);
        let call = parse::expression(&Text::verbatim(file.span(0..typed.len())));
        let step_filter = call.and_then(|call| filter_for_call(model, &call));
        Ok(Request { step_filter: step_filter.map_err(|error| error.with_kind(ErrorKind::Usage))?, edge: None })
    }
}

/// The inputs, edges, literals and constants of `model`, sorted. An input with parameters ends in `(`.
pub fn names(model: &Model) -> Vec<String> {
    let program = model.program();
    let inputs = program.actions.iter().filter(|action| action.direction == Direction::Input);
    let calls = inputs.map(|input| format!("{}{}", input.name, if input.parameters.is_empty() { "" } else { "(" }));
    let edges = model.edges.iter().map(|edge| edge.name.as_str());
    let edges = edges.filter(|name| program.action_named(Direction::Input, name).is_none());
    let literals = program.enumerations.iter().flat_map(|enumeration| enumeration.names());
    let others = edges.chain(literals).chain(model.checker.constant_names()).map(String::from);
    calls.chain(others).collect::<BTreeSet<_>>().into_iter().collect()
}

fn filter_for_call(model: &Model, call: &Expr) -> Result<StepFilter> {
    let program = model.program();
    let Some((name, arguments)) = call.as_call() else {
        return Err(Error::at(&call.span, "expected an input, an edge or a command").help("`help` lists them"));
    };
    let Some(input) = program.action_named(Direction::Input, &name.text) else {
        let known = program.action_names(Direction::Input).chain(model.edges.iter().map(|edge| edge.name.as_str()));
        return Err(Error::unknown(&name.span, "input or edge", &name.text, OrderedSet::from_iter(known)));
    };
    let parameters = &program.actions[input].declared;
    expect_arguments(&name.text, parameters.len(), arguments.len(), &call.span)?;

    let mut values = Vec::new();
    for (argument, &parameter) in arguments.iter().zip(parameters) {
        if argument.as_name() != Some(UNKNOWN) {
            values.extend(program.scalars_of(parameter).zip(scalars_of(model, argument, parameter)?));
        }
    }
    Ok(StepFilter { input: Some(Some(input)), edges: None, values })
}

fn scalars_of(model: &Model, argument: &Expr, parameter: CellId) -> Result<Vec<i64>> {
    let ty = &model.cells()[parameter].ty;
    if let (Some(slots), Some(name)) = (ty.as_opaque(), argument.as_name())
        && let Some(slot) = slots.number_of(name)
    {
        return Ok(vec![slot]);
    }
    let values = model.checker.clone().initial_values(argument, ty)?;
    let cells = model.program().scalars_of(parameter).map(|cell| &model.cells()[cell]);
    match cells.zip(&values).find(|(cell, value)| !cell.ty.contains(**value)) {
        Some((cell, &value)) => Err(out_of_range(cell, value, &argument.span)),
        None => Ok(values),
    }
}
