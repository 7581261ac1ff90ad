//! What a person types to ask for a step.

use crate::animation::Wish;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Text};
use crate::lang::ast::Expr;
use crate::lang::check::expect_arguments;
use crate::lang::evaluate::out_of_range;
use crate::lang::parse;
use crate::lang::program::{Cell, Direction};
use crate::model::{EdgeId, Model};

const UNKNOWN: &str = "_";

/// The default asks for any step.
#[derive(Default)]
pub struct Request {
    pub wish: Wish,
    /// An edge that must take part.
    pub edge: Option<EdgeId>,
}

impl Request {
    /// `put_data(0, _)`, or the name of an input or an edge.
    pub fn parse(model: &Model, typed: &str) -> Result<Request> {
        if let Some(input) = model.program().action_named(Direction::Input, typed) {
            return Ok(Request { wish: Wish { input: Some(Some(input)), ..Wish::default() }, edge: None });
        }
        if let Some(edge) = model.edges.iter().position(|edge| edge.name == typed) {
            return Ok(Request { wish: Wish::default(), edge: Some(edge.into()) });
        }
        let file = SourceFile::new("input", typed);
        let call = parse::expression(&Text::verbatim(file.span(0..typed.len())))?;
        Ok(Request { wish: wish_for_call(model, &call)?, edge: None })
    }
}

fn wish_for_call(model: &Model, call: &Expr) -> Result<Wish> {
    let program = model.program();
    let Some((name, arguments)) = call.as_call() else {
        return Err(Error::at(&call.span, "expected an input, an edge or a command").help("`help` lists them"));
    };
    let Some(input) = program.action_named(Direction::Input, &name.text) else {
        let known = program.action_names(Direction::Input).chain(model.edges.iter().map(|edge| edge.name.as_str()));
        return Err(Error::unknown(&name.span, "input or edge", &name.text, known));
    };
    let parameters = &program.actions[input].parameters;
    expect_arguments(&name.text, parameters.len(), arguments.len(), &call.span)?;

    let mut values = Vec::new();
    for (argument, &parameter) in arguments.iter().zip(parameters) {
        if argument.as_name() != Some(UNKNOWN) {
            values.push((parameter, value_of(model, argument, &program.cells[parameter])?));
        }
    }
    Ok(Wish { input: Some(Some(input)), edges: None, values })
}

fn value_of(model: &Model, argument: &Expr, parameter: &Cell) -> Result<i64> {
    if let (Some(slots), Some(name)) = (parameter.ty.as_opaque(), argument.as_name())
        && let Some(slot) = slots.number_of(name)
    {
        return Ok(slot);
    }
    let value = model.names.clone().constant(argument, &parameter.ty)?;
    if parameter.ty.contains(value) { Ok(value) } else { Err(out_of_range(parameter, value, &argument.span)) }
}
