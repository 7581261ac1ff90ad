//! The code that gives each flow its value.
//!
//! An equation becomes a function that has its node's name, and takes its variables by reference. So all instances of a
//! node share its branches and its faults.

use super::storage::{self, Storage};
use crate::base::error::Result;
use crate::base::source::SourceFile;
use crate::base::{Map, OrderedSet};
use crate::formats::lustre::code::{self, at};
use crate::formats::lustre::network::{Clock, Flow, FlowId, Instance, Network, Source};
use crate::formats::lustre::nil::Nil;
use crate::formats::lustre::node::{Equation, OF_ASSERTION, OF_PROPERTY, Variable, VariableId};
use crate::model::lang::ast::{Expr, ExprKind, Function, Name, Parameter, Stmt, TypeExpr, TypeKind};
use crate::model::lang::check::{Checker, Symbol, loosened};
use crate::model::lang::program::Role;

pub struct Equations<'a> {
    pub checker: &'a mut Checker,
    pub network: &'a Network,
    pub nil: &'a Nil,
    pub storage: &'a Storage,
    /// By the name of the node and the variable, what calls the function.
    pub functions: Map<(&'a str, VariableId), Expr>,
}

/// The code for one flow.
pub struct Computation {
    pub flow: FlowId,
    /// For the guard.
    pub trial: Expr,
    /// The same with a check of its subranges, for the update.
    pub checked: Expr,
}

/// Runs `effect` only when `clock` ticks.
pub fn on_clock(storage: &Storage, clock: Clock, effect: Expr) -> Expr {
    match clock {
        Some(ticks) => code::only_if(storage.places[ticks].clone(), effect),
        None => effect,
    }
}

impl<'a> Equations<'a> {
    pub fn computations(&mut self) -> Result<Vec<Computation>> {
        let mut computations = Vec::new();
        for &flow in &self.network.order {
            let Some(trial) = self.assignment(flow)? else { continue };
            let Flow { name, ty, .. } = &self.network.flows[flow];
            let mut checked = trial.clone();
            if loosened(ty) != *ty {
                let within_range = storage::allocate(self.checker, name, ty, Role::Temporary)?;
                checked = code::after(vec![checked], code::assignment(&within_range, self.place(flow)));
            }
            computations.push(Computation {
                flow,
                trial: self.when_due(flow, trial)?,
                checked: self.when_due(flow, checked)?,
            });
        }
        Ok(computations)
    }

    fn place(&self, flow: FlowId) -> Expr {
        self.storage.places[flow].clone()
    }

    fn when_due(&mut self, flow: FlowId, mut effect: Expr) -> Result<Expr> {
        let Flow { name, ty, clock, .. } = &self.network.flows[flow];
        if self.nil.is_skipped[flow] {
            // A faulty system may read what the right one leaves alone.
            let default = code::assignment(&self.place(flow), storage::allocate(self.checker, name, ty, Role::Fixed)?);
            let is_later = code::not(self.place(self.network.first_step_of(*clock)));
            effect = code::after(vec![default], code::only_if(is_later, effect));
        }
        Ok(on_clock(self.storage, *clock, effect))
    }

    fn assignment(&mut self, flow: FlowId) -> Result<Option<Expr>> {
        let target = self.place(flow);
        let copy = |source| code::assignment(&target, Expr { span: target.span.clone(), ..self.place(source) });
        Ok(Some(match self.network.flows[flow].source {
            Source::Input | Source::Scratch | Source::Pre(_) | Source::First => return Ok(None),
            Source::Copy(copied) => copy(copied),
            Source::Clock { outer, condition } => {
                let conditions = outer.into_iter().chain([condition]).map(|flow| self.place(flow));
                code::assignment(&target, at(&target.span, ExprKind::All(conditions.collect())))
            }
            Source::Held { is_active, output, default, previous } => {
                let is_first = self.place(self.network.first_step_of(self.network.flows[flow].clock));
                let inactive = vec![copy(previous), code::only_if(is_first, copy(default))];
                code::after(inactive, code::only_if(self.place(is_active), copy(output)))
            }
            Source::Equation(instance, variable) => self.call(&self.network.instances[instance], variable)?,
        }))
    }

    fn call(&mut self, instance: &'a Instance, variable: VariableId) -> Result<Expr> {
        let (node, equation) = (&instance.node, instance.equation(variable));
        let passed: OrderedSet<VariableId> = [variable].into_iter().chain(node.variables_in(&equation.value)).collect();
        let key = (node.name.as_str(), variable);
        if !self.functions.contains_key(&key) {
            let callee = self.declare(equation, &Vec::from_iter(passed.iter().map(|&own| &node.variables[own])))?;
            self.functions.insert(key, callee);
        }
        let arguments = passed.into_iter().map(|own| self.place(instance.flow(own))).collect();
        Ok(at(&equation.value.span, ExprKind::Call(self.functions[&key].clone().into(), arguments)))
    }

    /// The first of the `variables` is the one that the equation defines.
    fn declare(&mut self, Equation { routine, value }: &Equation, variables: &[&Variable]) -> Result<Expr> {
        let mut parameters = Vec::new();
        for Variable { name, ty, .. } in variables {
            let ty = storage::define(self.checker, Symbol::Type(loosened(ty)), name)?;
            let ty = TypeExpr { span: ty.span.clone(), kind: TypeKind::Expr(ty.into()) };
            parameters.push(Parameter { name: name.clone(), ty, constant: false, by_reference: true });
        }

        // Functions are told apart by the places of their names, and the parts of a tuple have only one place in the text.
        let Name { text: target, span } = &variables[0].name;
        let own_place = SourceFile::excerpt(span.file_name(), routine, span.line()).span(0..routine.len());
        // The choices within an assertion or a property would multiply the behaviours, and they are not the system's.
        let (target, value) = (code::name(target, span), value.clone());
        let is_condition = [OF_ASSERTION, OF_PROPERTY].contains(&routine.as_str());
        let body =
            if is_condition { Stmt::Expr(code::assignment(&target, value)) } else { code::equation(&target, value) };
        let function = Function {
            name: Name::new(routine, &own_place),
            result: TypeExpr { kind: TypeKind::Void, span: span.clone() },
            parameters,
            body: vec![body],
        };
        let callee = storage::fresh_name(self.checker, &variables[0].name);
        self.checker.declare_function_as(&callee, &function)?;
        Ok(code::name(&callee.text, span))
    }
}
