//! Functions. Every call is inlined, so each gets its own folding and later stages meet no calls.

use std::sync::Arc;

use super::{Checker, Operand, Scope, Stored, Symbol, Typed, expect_arguments, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::suggest;
use crate::lang::analysis::{Accesses, Node};
use crate::lang::ast::{self, Name};
use crate::lang::code::{Expr, Stmt};
use crate::lang::operators::{Binary, Unary};
use crate::lang::program::Role;
use crate::lang::types::Type;

const BUILT_IN: [&str; 4] = ["min", "max", "abs", "card"];

#[derive(Debug)]
pub struct Function {
    syntax: ast::Function,
    parameter_types: Vec<Type>,
    result_type: Type,
    /// For each parameter, whether the body may assign it.
    assigns: Vec<bool>,
    /// How many scopes were open where the function was declared. Its body sees only those.
    scopes: usize,
}

impl Checker {
    /// Checks the body once on stand-in arguments, so that a function has its errors reported even if nothing calls it.
    pub(super) fn declare_function(&mut self, syntax: &ast::Function) -> Result<()> {
        let parameter_types =
            syntax.parameters.iter().map(|parameter| self.parameter_type(parameter)).collect::<Result<_>>()?;
        let result_type = self.constant_type(&syntax.result)?;
        let mut function = Function {
            syntax: syntax.clone(),
            parameter_types,
            result_type,
            assigns: Vec::new(),
            scopes: self.scopes.len(),
        };

        let (cells_before, clocks_before) = (self.program.cells.len(), self.program.clocks);
        let mut parameters = Scope::default();
        let mut extents = Vec::new();
        for (parameter, ty) in syntax.parameters.iter().zip(&function.parameter_types) {
            let stand_in = self.allocate(&parameter.name.text, ty, Role::Temporary, &parameter.name.span)?;
            extents.push(stand_in.place.base..stand_in.place.offset(ty.size()).base);
            let symbol = Symbol::Stored(Stored { writable: !parameter.constant, ..stand_in });
            if parameters.insert(parameter.name.text.clone(), symbol).is_some() {
                return Err(Error::at(&parameter.name.span, format!("`{}` is declared twice", parameter.name.text)));
            }
        }
        let body = self.inline(&function, parameters)?.setup;
        if function.result_type != Type::Void && !always_returns(&body) {
            return Err(Error::at(
                &syntax.name.span,
                format!("`{}` can end without returning a value", syntax.name.text),
            ));
        }
        let written = Accesses::of(body.iter().map(Node::Stmt), &self.program.cells).writes;
        function.assigns = extents.into_iter().map(|extent| written.range(extent).next().is_some()).collect();
        self.program.cells.truncate(cells_before);
        self.program.clocks = clocks_before;
        self.define(&syntax.name, Symbol::Function(Arc::new(function)))
    }

    pub fn parameter_type(&mut self, parameter: &ast::Parameter) -> Result<Type> {
        let ty = if parameter.constant { self.constant_type(&parameter.ty)? } else { self.stored_type(&parameter.ty)? };
        if !parameter.by_reference && !ty.is_data() {
            return Err(Error::at(&parameter.name.span, "a clock or a channel must be passed by reference")
                .help("write `&` before its name"));
        }
        Ok(ty)
    }

    /// The function's result, whose `setup` is the body.
    fn inline(&mut self, function: &Function, parameters: Scope) -> Result<Stored> {
        let name = &function.syntax.name;
        let result = self.allocate(&format!("{}()", name.text), &function.result_type, Role::Temporary, &name.span)?;
        let hidden_scopes = self.scopes.split_off(function.scopes);
        let callers_result = self.result.replace(result.clone());
        let body = self.within(parameters.into(), |checker| checker.block(&function.syntax.body));
        self.result = callers_result;
        self.scopes.extend(hidden_scopes);
        Ok(Stored { setup: body?, writable: false, ..result })
    }

    /// Whether `syntax` calls one of the extension's functions.
    pub(super) fn is_added_call(&self, syntax: &ast::Expr) -> bool {
        let (Some((name, _)), Some(extension)) = (syntax.as_call(), &self.extension) else { return false };
        extension.function_names().contains(&name.text.as_str())
    }

    pub(super) fn call(&mut self, callee: &ast::Expr, arguments: &[ast::Expr], span: &Span) -> Result<Operand> {
        if let ast::ExprKind::Member(owner, name) = &callee.kind {
            return self.call_member(owner, name, arguments, span);
        }
        let Some((name, [])) = callee.as_call() else {
            return Err(Error::at(&callee.span, "expected the name of a function"));
        };
        // A model's own function must not change what a built-in observer means, but it may call its own by any name.
        let extension = self.extension.clone().filter(|_| self.result.is_none());
        if let Some(value) = extension.and_then(|extension| extension.call(self, &name, arguments, span)) {
            return value.map(Operand::Value);
        }
        match self.lookup(&name.text) {
            Some(Symbol::Function(function)) => self.call_function(&function.clone(), arguments, span),
            _ => self.call_built_in(&name, arguments, span).map(Operand::Value),
        }
    }

    /// `Process.function(arguments)`.
    fn call_member(&mut self, owner: &ast::Expr, name: &Name, arguments: &[ast::Expr], span: &Span) -> Result<Operand> {
        let process = owner.as_call().filter(|(template, _)| self.processes.contains_key(&template.text));
        let Some((template, instance)) = process else {
            return Err(Error::at(&owner.span, "expected a process"));
        };
        let [(_, instance)] = &self.instances(&template, instance)?[..] else {
            return Err(Error::at(&owner.span, "a process whose function is called must be named by constants"));
        };
        let Some(Symbol::Function(function)) = instance.members.get(&name.text) else {
            return Err(Error::at(&name.span, format!("`{}` has no function `{}`", template.text, name.text)));
        };
        let (parameters, setup) = self.pass(function, arguments, span)?;
        let callers_scopes = self.scopes.split_off(1);
        let called = self.within(instance.members.clone(), |checker| checker.enter(function, parameters, setup, span));
        self.scopes.extend(callers_scopes);
        called
    }

    fn call_function(&mut self, function: &Function, arguments: &[ast::Expr], span: &Span) -> Result<Operand> {
        let (parameters, setup) = self.pass(function, arguments, span)?;
        self.enter(function, parameters, setup, span)
    }

    /// What the parameters stand for in one call, and the code that evaluates the arguments.
    fn pass(&mut self, function: &Function, arguments: &[ast::Expr], span: &Span) -> Result<(Scope, Vec<Stmt>)> {
        let syntax = &function.syntax;
        expect_arguments(&syntax.name.text, syntax.parameters.len(), arguments.len(), span)?;
        let (mut parameters, mut setup) = (Scope::default(), Vec::new());
        for (position, (parameter, argument)) in syntax.parameters.iter().zip(arguments).enumerate() {
            let (ty, assigns) = (&function.parameter_types[position], function.assigns[position]);
            let is_constant_scalar = parameter.constant && ty.is_scalar();
            let symbol = if parameter.by_reference && !is_constant_scalar {
                let mut stored = self.reference(argument, ty)?;
                if assigns && !stored.writable {
                    return Err(Error::at(
                        &argument.span,
                        "the function assigns this argument, so it must be a variable",
                    ));
                }
                setup.append(&mut stored.setup);
                Symbol::Stored(stored)
            } else {
                let values = self.leaves(argument, ty)?;
                let (symbol, statements) = self.local(&parameter.name, ty, values, assigns)?;
                setup.extend(statements);
                symbol
            };
            parameters.insert(parameter.name.text.clone(), symbol);
        }
        Ok((parameters, setup))
    }

    /// The argument of a parameter of type `ty` that is passed by reference.
    pub fn reference(&mut self, argument: &ast::Expr, ty: &Type) -> Result<Stored> {
        let mut stored = self.stored(argument, "a variable")?;
        if !ty.accepts(&stored.ty) {
            return Err(mismatch(&argument.span, &ty.described(), &stored.ty));
        }
        self.pin(&mut stored)?;
        Ok(stored)
    }

    fn enter(&mut self, function: &Function, parameters: Scope, mut setup: Vec<Stmt>, span: &Span) -> Result<Operand> {
        let mut result = self.inline(function, parameters)?;
        // The block stops the body's `Return` from ending the code around the call.
        setup.push(Stmt::Expr(Expr::constant(0, span).after(std::mem::take(&mut result.setup))));
        if result.ty == Type::Void {
            return Ok(Operand::Value(Typed { expr: Expr::constant(0, span).after(setup), ty: Type::Void }));
        }
        Ok(Operand::Stored(Stored { setup, ..result }))
    }

    fn call_built_in(&mut self, name: &Name, arguments: &[ast::Expr], span: &Span) -> Result<Typed> {
        let expr = match name.text.as_str() {
            "min" | "max" => {
                if arguments.len() < 2 {
                    expect_arguments(&name.text, 2, arguments.len(), span)?;
                }
                let operands = arguments.iter().map(|argument| self.value_of(argument, &Type::INT));
                let operator = if name.text == "min" { Binary::Min } else { Binary::Max };
                Expr::joined(operator, operands.collect::<Result<_>>()?, 0, span)
            }
            "abs" => {
                expect_arguments("abs", 1, arguments.len(), span)?;
                Expr::unary(Unary::Abs, self.value_of(&arguments[0], &Type::INT)?, span)
            }
            "card" => {
                expect_arguments("card", 1, arguments.len(), span)?;
                let set = self.value(&arguments[0], None)?;
                if !matches!(set.ty, Type::Set(_)) {
                    return Err(mismatch(&arguments[0].span, "a set", &set.ty));
                }
                Expr::unary(Unary::Card, set.expr, span)
            }
            _ => return Err(self.unknown_function(name)),
        };
        Ok(Typed { expr, ty: Type::INT })
    }

    fn unknown_function(&self, name: &Name) -> Error {
        let error = Error::at(&name.span, format!("unknown function `{}`", name.text));
        let symbols = self.scopes.iter().flat_map(|scope| scope.iter());
        let declared =
            symbols.filter(|(_, symbol)| matches!(symbol, Symbol::Function(_))).map(|(name, _)| name.as_str());
        let added = self.extension.iter().flat_map(|extension| extension.function_names());
        match suggest::nearest(&name.text, declared.chain(added).chain(BUILT_IN)) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None if self.result.is_some() => {
                error.help("a function can call only those declared before it: there is no recursion")
            }
            None => error,
        }
    }
}

fn always_returns(body: &[Stmt]) -> bool {
    body.iter().any(|statement| match statement {
        Stmt::Return => true,
        Stmt::If { then, otherwise, .. } => always_returns(then) && always_returns(otherwise),
        Stmt::While { condition, .. } => condition.as_constant() == Some(1),
        _ => false,
    })
}
