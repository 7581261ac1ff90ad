//! What has a memory: `pre`, `->` and calls. Each advances at every step, wherever it stands, so each is taken out of
//! its expression and given variables of its own.

use super::{Typing, Value, expect_count};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::formats::lustre::node::{Call, Condact, Definition, FIRST, Variable, VariableId};
use crate::formats::lustre::syntax::{self, Declared, Expr};
use crate::model::lang::ast;
use crate::model::lang::types::Type;

/// The text of a name with the fields and the literal indices after it.
fn fixed_place(code: &ast::Expr) -> Option<String> {
    match &code.kind {
        ast::ExprKind::Name(name) => Some(name.clone()),
        ast::ExprKind::Member(record, field) => Some(format!("{}.{}", fixed_place(record)?, field.text)),
        ast::ExprKind::Index(array, index) => {
            let ast::ExprKind::Number(position) = index.kind else { return None };
            Some(format!("{}[{position}]", fixed_place(array)?))
        }
        _ => None,
    }
}

impl Typing<'_, '_> {
    fn refuse_in_constant(&self, span: &Span) -> Result<()> {
        if self.routine.is_some() { Ok(()) } else { Err(Error::at(span, "a constant can have no `pre`, `->` or call")) }
    }

    /// The variable that `value` is, or else one that has it. Each `pre r.a` thus has the same first value.
    fn as_variable(&mut self, value: Value) -> VariableId {
        let known = value.code.as_name().and_then(|name| self.node.by_name.get(name)).copied();
        let part = fixed_place(&value.code);
        if let Some(known) = known.or_else(|| self.parts.get(part.as_ref()?).copied()) {
            return known;
        }
        let variable = self.name_value(value);
        self.parts.extend(part.map(|part| (part, variable)));
        variable
    }

    pub(super) fn is_first(&mut self, operator: &Span) -> Result<ast::Expr> {
        self.refuse_in_constant(operator)?;
        let known = self.node.by_name.get(FIRST).copied();
        let first = known.unwrap_or_else(|| self.make_up(FIRST, operator, Type::Bool, Definition::First));
        Ok(self.read(first, operator).code)
    }

    pub(super) fn previous(&mut self, operand: &Expr, span: &Span) -> Result<Vec<Value>> {
        self.refuse_in_constant(span)?;
        let mut previous = Vec::new();
        for value in self.values(operand)? {
            let source = self.as_variable(value);
            if !self.memories.contains_key(&source) {
                let Variable { name, ty, .. } = &self.node.variables[source];
                let memory = self.make_up(&format!("pre {}", name.text), span, ty.clone(), Definition::Pre(source));
                self.memories.insert(source, memory);
            }
            previous.push(self.read(self.memories[&source], span));
        }
        Ok(previous)
    }

    /// A variable for each of the `written` values, which must fit the `declared` ones.
    fn passed(&mut self, written: &[Expr], declared: &[Declared], noun: &str, span: &Span) -> Result<Vec<VariableId>> {
        let values = self.all_values(written)?;
        expect_count(declared.len(), values.len(), noun, span)?;
        let pass = |(value, declared): (Value, &Declared)| {
            let ty = self.globals.resolve(&declared.ty)?;
            self.expect_type(&value, &ty)?;
            Ok(self.as_variable(value))
        };
        values.into_iter().zip(declared).map(pass).collect()
    }

    pub(super) fn call(&mut self, call: &syntax::Call, span: &Span) -> Result<Vec<Value>> {
        self.add_call(call, None, span)
    }

    pub(super) fn condact(
        &mut self,
        clock: &Expr,
        call: &syntax::Call,
        defaults: &[Expr],
        span: &Span,
    ) -> Result<Vec<Value>> {
        let clock = Value { code: self.of_type(clock, &Type::Bool)?, ty: Type::Bool };
        let outputs = &self.globals.written_node(&call.node)?.outputs;
        let condact =
            Condact { clock: self.as_variable(clock), defaults: self.passed(defaults, outputs, "default", span)? };
        self.add_call(call, Some(condact), span)
    }

    fn add_call(&mut self, call: &syntax::Call, condact: Option<Condact>, span: &Span) -> Result<Vec<Value>> {
        let callee = self.globals.written_node(&call.node)?;
        self.refuse_in_constant(span)?;
        let arguments = self.passed(&call.arguments, &callee.inputs, "argument", span)?;

        let (text, mut results) = (span.in_one_line(), Vec::new());
        for Declared { name, ty } in &callee.outputs {
            let name = if callee.outputs.len() == 1 { text.clone() } else { format!("{text}.{}", name.text) };
            let ty = self.globals.resolve(ty)?;
            results.push(self.make_up(&name, span, ty, Definition::Given));
        }
        let values = results.iter().map(|&result| self.read(result, span)).collect();
        self.node.calls.push(Call { node: call.node.clone(), arguments, results, condact });
        Ok(values)
    }
}
