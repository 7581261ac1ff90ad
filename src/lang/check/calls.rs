//! Functions. Every call is inlined, so each gets its own folding and later stages meet no calls.

use std::sync::Arc;

use super::declarations::Access;
use super::{Checker, Operand, Rehearsal, Scope, Stored, Symbol, Typed, declared_twice, expect_arguments, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::lang::ast::{self, Name};
use crate::lang::code::{Expr, Stmt};
use crate::lang::program::{Cell, Role};
use crate::lang::types::Type;

#[derive(Debug)]
pub struct Function {
    name: Name,
    parameters: Vec<Parameter>,
    result: Type,
    body: Vec<ast::Stmt>,
    /// How many scopes were open where the function was declared. Its body sees only those.
    scopes: usize,
}

#[derive(Debug)]
struct Parameter {
    syntax: ast::Parameter,
    ty: Type,
    /// Writable only if the body assigns it, so that other arguments can fold.
    access: Access,
}

/// What the parameters stand for in one call, and the code that evaluates the arguments.
#[derive(Default)]
struct Arguments {
    scope: Scope,
    setup: Vec<Stmt>,
}

impl Checker {
    pub(super) fn declare_function(&mut self, syntax: &ast::Function) -> Result<()> {
        let mut parameters = Vec::new();
        for parameter in &syntax.parameters {
            let ty = self.parameter_type(parameter)?;
            parameters.push(Parameter { syntax: parameter.clone(), ty, access: Access::ReadOnly });
        }
        let mut function = Function {
            name: syntax.name.clone(),
            parameters,
            result: self.result_type(&syntax.result)?,
            body: syntax.body.clone(),
            scopes: self.scopes.len(),
        };

        // The cells of the rehearsal are not the model's.
        let (cells_before, clocks_before) = (self.program.cells.len(), self.program.clocks);
        self.rehearse(&mut function)?;
        self.program.cells.truncate(cells_before);
        self.program.clocks = clocks_before;
        self.define(&syntax.name, Symbol::Function(Arc::new(function)))
    }

    /// Checks the body on stand-in arguments, so that a function has its errors reported even if nothing calls it, and
    /// notes which parameters it assigns.
    fn rehearse(&mut self, function: &mut Function) -> Result<()> {
        let mut stand_ins = Scope::default();
        let mut extents = Vec::new();
        for Parameter { syntax, ty, .. } in &function.parameters {
            let stand_in = self.allocate(&syntax.name.text, ty, Role::Temporary, &syntax.name.span)?;
            extents.push(stand_in.place.base..stand_in.place.offset(ty.size()).base);
            let symbol = Symbol::Stored(Stored { writable: !syntax.constant, ..stand_in });
            if stand_ins.insert(syntax.name.text.clone(), symbol).is_some() {
                return Err(declared_twice(&syntax.name));
            }
        }

        // The checked body will not tell, as it lacks the branches that were folded away.
        self.rehearsal = Some(Rehearsal::default());
        let inlined = self.inline(function, stand_ins);
        let assigned = self.rehearsal.take().unwrap_or_default().assigned;
        for (parameter, extent) in function.parameters.iter_mut().zip(extents) {
            if assigned.iter().any(|cell| extent.contains(cell)) {
                parameter.access = Access::Writable;
            }
        }

        let body = inlined?.setup;
        if function.result != Type::Void && !always_returns(&body) {
            let name = &function.name;
            return Err(Error::at(&name.span, format!("`{}` can end without returning a value", name.text)));
        }
        Ok(())
    }

    fn result_type(&mut self, syntax: &ast::TypeExpr) -> Result<Type> {
        let ty = self.constant_type(syntax)?;
        if ty != Type::Void && !ty.is_data() {
            return Err(Error::at(&syntax.span, "a function cannot return a clock or a channel"));
        }
        Ok(ty)
    }

    pub fn parameter_type(&mut self, parameter: &ast::Parameter) -> Result<Type> {
        let ty = if parameter.constant { self.constant_type(&parameter.ty)? } else { self.stored_type(&parameter.ty)? };
        if !parameter.by_reference && !ty.is_data() {
            let error = Error::at(&parameter.name.span, "a clock or a channel must be passed by reference");
            return Err(error.help("write `&` before its name"));
        }
        Ok(ty)
    }

    /// The function's result, whose `setup` is the body.
    fn inline(&mut self, function: &Function, parameters: Scope) -> Result<Stored> {
        let name = format!("{}{}", function.name.text, Cell::RESULT_MARK);
        let result = self.allocate(&name, &function.result, Role::Temporary, &function.name.span)?;

        let callers_result = self.result.replace(result.clone());
        let body = self.with_outer_scopes(function.scopes, |checker| {
            checker.within(parameters.into(), |checker| checker.block(&function.body))
        });
        self.result = callers_result;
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
            Some(Symbol::Function(function)) => {
                let function = function.clone();
                let arguments = self.pass(&function, arguments, span)?;
                self.enter(&function, arguments, span)
            }
            _ => self.call_built_in(&name, arguments, span).map(Operand::Value),
        }
    }

    /// `Process.function(arguments)`.
    fn call_member(&mut self, owner: &ast::Expr, name: &Name, arguments: &[ast::Expr], span: &Span) -> Result<Operand> {
        let process = owner.as_call().filter(|(template, _)| self.processes.contains_key(&template.text));
        let Some((template, instance_arguments)) = process else {
            return Err(Error::at(&owner.span, "expected a process"));
        };
        let [instance] = &self.instances(&template, instance_arguments)?[..] else {
            return Err(Error::at(&owner.span, "a process whose function is called must be named by constants"));
        };
        let members = &instance.meant.members;
        let Some(Symbol::Function(function)) = members.get(&name.text) else {
            return Err(Error::at(&name.span, format!("`{}` has no function `{}`", template.text, name.text)));
        };

        let arguments = self.pass(function, arguments, span)?;
        self.with_outer_scopes(1, |checker| {
            checker.within(members.clone(), |checker| checker.enter(function, arguments, span))
        })
    }

    fn pass(&mut self, function: &Function, written: &[ast::Expr], span: &Span) -> Result<Arguments> {
        expect_arguments(&function.name.text, function.parameters.len(), written.len(), span)?;
        let mut arguments = Arguments::default();
        for (parameter, argument) in function.parameters.iter().zip(written) {
            let (symbol, setup) = self.pass_one(parameter, argument)?;
            arguments.scope.insert(parameter.syntax.name.text.clone(), symbol);
            arguments.setup.extend(setup);
        }
        Ok(arguments)
    }

    /// What the parameter stands for, and the code that evaluates its argument.
    fn pass_one(
        &mut self,
        Parameter { syntax, ty, access }: &Parameter,
        argument: &ast::Expr,
    ) -> Result<(Symbol, Vec<Stmt>)> {
        let is_constant_scalar = syntax.constant && ty.is_scalar();
        if !syntax.by_reference || is_constant_scalar {
            let values = self.leaves(argument, ty)?;
            return self.local(&syntax.name, ty, values, *access);
        }

        let mut stored = self.reference(argument, ty)?;
        if *access == Access::Writable && !stored.writable {
            return Err(Error::at(&argument.span, "the function assigns this argument, so it must be a variable"));
        }
        let setup = std::mem::take(&mut stored.setup);
        Ok((Symbol::Stored(stored), setup))
    }

    /// The argument of a parameter of type `ty` that is passed by reference.
    pub fn reference(&mut self, argument: &ast::Expr, ty: &Type) -> Result<Stored> {
        let mut stored = self.stored(argument, "a variable")?;
        if !ty.accepts(&stored.ty) {
            return Err(mismatch(&argument.span, &ty.described(), &stored.ty));
        }
        // The code behind the parameter will use the argument's own indices and fields.
        if !ty.has_shape_of(&stored.ty) {
            let message = "an argument that is passed by reference must have its parameter's indices and fields";
            return Err(Error::at(&argument.span, message));
        }
        self.pin(&mut stored)?;
        Ok(stored)
    }

    fn enter(
        &mut self,
        function: &Function,
        Arguments { scope, mut setup }: Arguments,
        span: &Span,
    ) -> Result<Operand> {
        let mut result = self.inline(function, scope)?;
        // The block stops the body's `Return` from ending the code around the call.
        let body = Expr::constant(0, span).after(std::mem::take(&mut result.setup));
        setup.push(Stmt::Expr(body));
        Ok(match result.ty {
            Type::Void => Operand::Value(Typed::void(setup, span)),
            _ => Operand::Stored(Stored { setup, ..result }),
        })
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
