//! A checked node. Each variable has one definition, and tuples are gone. The operands of `pre` and of calls are
//! variables, which are made up where the text has none.

use index_vec::IndexVec;

use crate::base::Map;
use crate::base::ids::index_type;
use crate::model::lang::ast::{Expr, Name};
use crate::model::lang::mentions::Mentions;
use crate::model::lang::types::Type;

index_type!(VariableId);

/// The name of the variable that `->` asks.
pub const FIRST: &str = "first step";
/// What items call the equations that only serve an assertion, and those that only serve a property.
pub const OF_ASSERTION: &str = "assert";
pub const OF_PROPERTY: &str = "--%PROPERTY";
/// The name of the copies of equations that only try them out. Those have no faults.
pub const OF_TRIAL: &str = "(trial)";

#[derive(Default)]
pub struct Node {
    pub name: String,
    /// The inputs come first, and then the outputs.
    pub variables: IndexVec<VariableId, Variable>,
    pub by_name: Map<String, VariableId>,
    pub inputs: Vec<VariableId>,
    pub outputs: Vec<VariableId>,
    pub calls: Vec<Call>,
    pub assertions: Vec<VariableId>,
    pub properties: Vec<(String, VariableId)>,
}

pub struct Variable {
    /// That of a made-up variable is no identifier, so it hides no constant.
    pub name: Name,
    pub ty: Type,
    pub definition: Definition,
}

pub enum Definition {
    /// From outside: an input, or the result of a call.
    Given,
    Equation(Equation),
    Pre(VariableId),
    /// Whether the node has made no step yet.
    First,
    /// Room for an array or record that an equation builds on its way.
    Scratch,
}

#[derive(Clone)]
pub struct Equation {
    /// The node's name, `OF_ASSERTION` or `OF_PROPERTY`.
    pub routine: String,
    pub value: Expr,
}

pub struct Call {
    pub node: Name,
    pub arguments: Vec<VariableId>,
    pub results: Vec<VariableId>,
    pub condact: Option<Condact>,
}

pub struct Condact {
    pub clock: VariableId,
    pub defaults: Vec<VariableId>,
}

impl Node {
    /// The variables in `value`, with repeats.
    pub fn variables_in<'a>(&'a self, value: &'a Expr) -> impl Iterator<Item = VariableId> + 'a {
        value.mentions().into_iter().filter_map(|name| self.by_name.get(name).copied())
    }
}
