//! Functions. Every call is inlined, so each gets its own folding and later stages meet no calls.

use std::sync::Arc;

use super::names::DeclarationPoint;
use super::{Checker, DryRun, Operand, Scope, Stored, Symbol, Typed, declared_twice, expect_arguments, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::{Span, SpanKey};
use crate::model::lang::ast::{self, Name};
use crate::model::lang::code::{Expr, Stmt};
use crate::model::lang::program::{Cell, Role};
use crate::model::lang::types::Type;

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    parameters: Vec<Parameter>,
    result: Type,
    body: Vec<ast::Stmt>,
    /// How many scopes were open where the function was declared. Its body sees only those.
    scopes: usize,
    declared_at: Option<DeclarationPoint>,
}

#[derive(Debug)]
struct Parameter {
    syntax: ast::Parameter,
    ty: Type,
    /// Writable only if the body assigns it, so that other arguments can fold.
    writable: bool,
}

/// What happens to the bodies of the functions that are called.
#[derive(Clone, Default)]
pub enum Inlining {
    #[default]
    AsWritten,
    /// Each is added to this list, once.
    Noted(Vec<(Name, Vec<ast::Stmt>)>),
    /// The function whose name stands at this place has this body.
    Replaced(SpanKey, Arc<[ast::Stmt]>),
}

impl Inlining {
    /// The body that takes the place of the function's own, if any does.
    fn enter(&mut self, Function { name, body, .. }: &Function) -> Option<Arc<[ast::Stmt]>> {
        match self {
            Inlining::Replaced(place, other) if *place == name.span.key() => return Some(other.clone()),
            Inlining::Noted(called) if called.iter().all(|(known, _)| known.span.key() != name.span.key()) => {
                called.push((name.clone(), body.clone()));
            }
            _ => {}
        }
        None
    }
}

/// What the parameters stand for in one call, and the code that evaluates the arguments.
#[derive(Default)]
struct Arguments {
    scope: Scope,
    setup: Vec<Stmt>,
}

impl Checker {
    pub(super) fn declare_function(&mut self, name: &Name, syntax: &ast::Function) -> Result<()> {
        let mut parameters = Vec::new();
        for parameter in &syntax.parameters {
            let (mut syntax, mut ty) = self.parameter(parameter)?;
            if !parameter.by_reference && self.clock_as_double(ty.clone()).is_double() {
                (syntax.by_reference, ty) = (false, Type::DOUBLE);
            }
            parameters.push(Parameter { syntax, ty, writable: false });
        }
        let mut function = Function {
            name: syntax.name.clone(),
            parameters,
            result: self.result_type(&syntax.result)?,
            body: syntax.body.clone(),
            scopes: self.scopes.len(),
            declared_at: self.current_point(),
        };

        // The cells that the dry run makes are no part of the model.
        let (cells_before, clocks_before) = (self.program.cells.len(), self.program.clocks);
        self.check_on_placeholders(&mut function)?;
        self.program.cells.truncate(cells_before);
        self.program.clocks = clocks_before;
        self.define(name, Symbol::Function(Arc::new(function)))
    }

    /// Checks the body on placeholder arguments, so that its errors are reported even if nothing calls the function.
    /// Also notes which parameters it assigns.
    fn check_on_placeholders(&mut self, function: &mut Function) -> Result<()> {
        let mut placeholders = Scope::default();
        let mut extents = Vec::new();
        for Parameter { syntax, ty, .. } in &function.parameters {
            let placeholder = self.allocate(&syntax.name.text, ty, Role::Temporary, &syntax.name.span)?;
            extents.push(placeholder.place.base..placeholder.place.offset(ty.size()).base);
            let symbol = Symbol::Stored(Stored { writable: !syntax.constant, ..placeholder });
            if placeholders.insert(syntax.name.text.clone(), symbol).is_some() {
                return Err(declared_twice(&syntax.name));
            }
        }

        // Assignments are noted while checking, since the checked body lacks the branches that were folded away.
        self.dry_run = Some(DryRun::default());
        let inlined = self.inline(function, placeholders);
        let assigned = self.dry_run.take().unwrap_or_default().assigned;
        for (parameter, extent) in function.parameters.iter_mut().zip(extents) {
            if assigned.iter().any(|cell| extent.contains(cell)) {
                parameter.writable = true;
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

    /// The parameter with what is implicit filled in, and its type. UPPAAL's old syntax omits `&` for clocks and
    /// channels.
    pub fn parameter(&mut self, parameter: &ast::Parameter) -> Result<(ast::Parameter, Type)> {
        let constant = parameter.constant || self.is_constant_type(&parameter.ty);
        let ty = if constant { self.constant_type(&parameter.ty)? } else { self.stored_type(&parameter.ty)? };
        let by_reference = parameter.by_reference || (self.is_uppaal() && !ty.is_data());
        if !by_reference && !ty.is_data() {
            let error = Error::at(&parameter.name.span, "a clock or a channel must be passed by reference");
            return Err(error.help("write `&` before its name"));
        }
        Ok((ast::Parameter { constant, by_reference, ..parameter.clone() }, ty))
    }

    /// Checks the body on `parameters`. Gives the function's result, whose `setup` is the body.
    fn inline(&mut self, function: &Function, parameters: Scope) -> Result<Stored> {
        let name = format!("{}{}", function.name.text, Cell::RESULT_MARK);
        let result = self.allocate(&name, &function.result, Role::Temporary, &function.name.span)?;

        let other_body = self.inlining.enter(function);
        let callers_result = self.result.replace(result.clone());
        let callers_jumps = std::mem::take(&mut self.jumps);
        let callers_point = std::mem::replace(&mut self.declared_at, function.declared_at);
        let body = self.with_outer_scopes(function.scopes, |checker| {
            checker.within(parameters.into(), |checker| checker.block(other_body.as_deref().unwrap_or(&function.body)))
        });
        (self.result, self.declared_at, self.jumps) = (callers_result, callers_point, callers_jumps);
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
        // The extension's functions hide the model's, so that a model cannot change what a built-in observer means.
        // Within the model's own functions, they do not.
        let extension = self.extension.clone().filter(|_| self.result.is_none());
        if let Some(value) = extension.and_then(|extension| extension.call(self, &name, arguments, span)) {
            return value.map(Operand::Value);
        }
        match self.lookup(&name.text) {
            Some(Symbol::Function(function)) => {
                let function = function.clone();
                if let Some(either) = self.call_for_either_place(&function, callee, arguments, span) {
                    return either;
                }
                let arguments = self.pass(&function, arguments, span)?;
                self.enter(&function, arguments, span)
            }
            _ => self.call_built_in(&name, arguments, span).map(Operand::Value),
        }
    }

    /// If `?:` chooses an argument that is passed by reference, moves that choice outside the call.
    fn call_for_either_place(
        &mut self,
        function: &Function,
        callee: &ast::Expr,
        arguments: &[ast::Expr],
        span: &Span,
    ) -> Option<Result<Operand>> {
        let mut pairs = function.parameters.iter().zip(arguments);
        let position =
            pairs.position(|(parameter, argument)| parameter.syntax.by_reference && argument.as_choice().is_some())?;
        self.for_either_place(&arguments[position], span, |place| {
            let mut arguments = arguments.to_vec();
            arguments[position] = place;
            ast::ExprKind::Call(callee.clone().into(), arguments)
        })
    }

    /// `Process.function(arguments)`.
    fn call_member(&mut self, owner: &ast::Expr, name: &Name, arguments: &[ast::Expr], span: &Span) -> Result<Operand> {
        let process = owner.as_call().filter(|(template, _)| self.processes.contains_key(&template.text));
        let Some((template, instance_arguments)) = process else {
            return Err(
                Error::at(&owner.span, "expected a process").maybe_help(super::hints::function_hint(&name.text))
            );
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
        Parameter { syntax, ty, writable }: &Parameter,
        argument: &ast::Expr,
    ) -> Result<(Symbol, Vec<Stmt>)> {
        // In UPPAAL, a constant reference to a variable sees what the function assigns to that variable.
        let is_variable = self.is_uppaal() && self.declared_type(argument).is_some_and(|own| ty.accepts(own));
        let is_copied = syntax.constant && (ty.is_scalar() || ty.is_double()) && !is_variable;
        if !syntax.by_reference || is_copied {
            let values = self.leaves(argument, ty)?;
            return self.local(&syntax.name, ty, values, *writable);
        }

        let mut stored = self.reference(argument, ty)?;
        if *writable && !stored.writable {
            return Err(Error::at(&argument.span, "the function assigns this argument, so it must be a variable"));
        }
        // The function may shorten the list that the argument lies in, so each use checks that again.
        let checks = self.checks_in(&stored.setup);
        let setup = std::mem::replace(&mut stored.setup, checks);
        Ok((Symbol::Stored(stored), setup))
    }

    /// The argument of a parameter of type `ty` that is passed by reference.
    pub fn reference(&mut self, argument: &ast::Expr, ty: &Type) -> Result<Stored> {
        let mut stored = self.stored(argument, "a variable")?;
        // A hybrid clock has the type of a double, and passes for a clock.
        let are_clocks = [ty, &stored.ty].iter().all(|&ty| self.clock_as_double(ty.clone()).is_double());
        if !ty.accepts(&stored.ty) && !are_clocks {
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

pub(super) fn always_returns(body: &[Stmt]) -> bool {
    body.iter().any(|statement| match statement {
        Stmt::Return => true,
        Stmt::If { then, otherwise, .. } => always_returns(then) && always_returns(otherwise),
        Stmt::While { condition, .. } => condition.as_constant() == Some(1),
        _ => false,
    })
}
