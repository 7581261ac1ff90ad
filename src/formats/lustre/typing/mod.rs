//! Checks names and types, and turns a written node into a `node::Node`. Start at `check_node`.

mod aggregates;
mod expressions;
mod globals;
mod streams;

pub use self::globals::{Globals, array_of};
use super::node::{Definition, Equation, Node, OF_ASSERTION, OF_PROPERTY, Variable, VariableId};
use super::notation::type_name;
use super::syntax::{self, Declared};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Map, counted};
use crate::model::lang::ast::{Expr, Name};
use crate::model::lang::check::{declared_twice, loosened};
use crate::model::lang::types::Type;
use crate::model::syntax::UniqueNames;

/// One part of a tuple, or an expression that is no tuple.
struct Value {
    code: Expr,
    ty: Type,
}

struct Typing<'g, 'a> {
    globals: &'g mut Globals<'a>,
    node: Node,
    /// What the equations that are being made belong to. `None` in a constant.
    routine: Option<String>,
    made_up: UniqueNames,
    /// For a variable, the one that is `pre` of it.
    memories: Map<VariableId, VariableId>,
    /// By the text of a fixed part of a variable, such as `r.a[0]`, the variable that has its value.
    parts: Map<String, VariableId>,
}

fn check_node(globals: &mut Globals, written: &syntax::Node) -> Result<Node> {
    let mut typing = Typing { routine: Some(written.name.text.clone()), ..Typing::of_constant(globals) };
    typing.node.name.clone_from(&written.name.text);
    typing.node.inputs = typing.declare(&written.inputs)?;
    typing.node.outputs = typing.declare(&written.outputs)?;
    let locals = typing.declare(&written.locals)?;

    written.equations.iter().try_for_each(|equation| typing.equation(equation))?;
    let mut defined = typing.node.outputs.iter().chain(&locals).map(|&id| &typing.node.variables[id]);
    if let Some(Variable { name, .. }) = defined.find(|own| matches!(own.definition, Definition::Given)) {
        return Err(Error::at(&name.span, format!("`{}` has no equation", name.text)));
    }

    for condition in &written.assertions {
        let holds = typing.condition(condition, OF_ASSERTION)?;
        typing.node.assertions.push(holds);
    }
    for syntax::Property { name, condition } in &written.properties {
        let holds = typing.condition(condition, OF_PROPERTY)?;
        typing.node.properties.push((name.clone(), holds));
    }
    Ok(typing.node)
}

fn expect_count(expected: usize, found: usize, noun: &str, span: &Span) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::at(span, format!("expected {}, found {found}", counted(expected, noun))))
    }
}

impl<'g, 'a> Typing<'g, 'a> {
    fn of_constant(globals: &'g mut Globals<'a>) -> Self {
        Typing {
            globals,
            node: Node::default(),
            routine: None,
            made_up: UniqueNames::new('#'),
            memories: Map::default(),
            parts: Map::default(),
        }
    }

    fn declare(&mut self, variables: &[Declared]) -> Result<Vec<VariableId>> {
        let declare = |Declared { name, ty }: &Declared| {
            if self.node.by_name.contains_key(&name.text) {
                return Err(declared_twice(name));
            }
            let ty = self.globals.resolve(ty)?;
            Ok(self.add(Variable { name: name.clone(), ty, definition: Definition::Given }))
        };
        variables.iter().map(declare).collect()
    }

    fn add(&mut self, variable: Variable) -> VariableId {
        self.node.by_name.insert(variable.name.text.clone(), self.node.variables.next_idx());
        self.node.variables.push(variable)
    }

    fn make_up(&mut self, name: &str, span: &Span, ty: Type, definition: Definition) -> VariableId {
        let name = Name { text: self.made_up.take(name), span: span.clone() };
        self.add(Variable { name, ty, definition })
    }

    /// The variable as it is read at `span`.
    fn read(&self, id: VariableId, span: &Span) -> Value {
        let Variable { name, ty, .. } = &self.node.variables[id];
        Value { code: super::code::name(&name.text, span), ty: ty.clone() }
    }

    fn defined_as(&self, value: Expr) -> Definition {
        Definition::Equation(Equation { routine: self.routine.clone().unwrap_or_default(), value })
    }

    /// A new variable with this value.
    fn name_value(&mut self, Value { code, ty }: Value) -> VariableId {
        let span = code.span.clone();
        self.make_up(&format!("({})", span.in_one_line()), &span, ty, self.defined_as(code))
    }

    fn equation(&mut self, syntax::Equation { targets, value }: &syntax::Equation) -> Result<()> {
        let values = self.values(value)?;
        expect_count(targets.len(), values.len(), "value", &value.span)?;
        for (target, value) in targets.iter().zip(values) {
            let Some(&id) = self.node.by_name.get(&target.text) else {
                return Err(globals::unknown("variable", target, self.written_names()));
            };
            if id.index() < self.node.inputs.len() {
                return Err(Error::at(
                    &target.span,
                    format!("`{}` is an input, so it can have no equation", target.text),
                ));
            } else if !matches!(self.node.variables[id].definition, Definition::Given) {
                return Err(Error::at(&target.span, format!("`{}` has an equation already", target.text)));
            }
            self.expect_type(&value, &self.node.variables[id].ty.clone())?;
            self.node.variables[id].definition = self.defined_as(value.code);
            self.node.variables[id].name.span = target.span.clone();
        }
        Ok(())
    }

    fn written_names(&self) -> impl Iterator<Item = &String> {
        self.node.variables.iter().map(|variable| &variable.name.text).filter(|name| !name.contains(['(', ' ']))
    }

    fn condition(&mut self, written: &syntax::Expr, routine: &str) -> Result<VariableId> {
        self.routine = Some(routine.to_owned());
        let code = self.of_type(written, &Type::Bool)?;
        Ok(self.name_value(Value { code, ty: Type::Bool }))
    }

    /// A subrange passes for any integer here. Its bounds are checked where a variable gets its value.
    fn expect_type(&mut self, value: &Value, expected: &Type) -> Result<()> {
        self.globals.make_room(expected.size() - 1, &value.code.span)?;
        if loosened(&value.ty) == loosened(expected) {
            return Ok(());
        }
        let message = format!("expected `{}`, found `{}`", type_name(expected), type_name(&value.ty));
        Err(Error::at(&value.code.span, message))
    }
}
