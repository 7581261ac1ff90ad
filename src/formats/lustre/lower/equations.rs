//! The code that gives each flow its value.
//!
//! An equation becomes a function that has its node's name, and takes its variables by reference. So all instances of a
//! node share its branches and its faults.

use super::flags::{self, Flags};
use super::storage::{self, Storage};
use crate::base::error::Result;
use crate::base::source::SourceFile;
use crate::base::{Map, OrderedSet};
use crate::formats::lustre::code::{self, at};
use crate::formats::lustre::network::{Clock, Flow, FlowId, Instance, Network, Source};
use crate::formats::lustre::nil::Nil;
use crate::formats::lustre::node::{Equation, OF_ASSERTION, OF_PROPERTY, OF_TRIAL, Variable, VariableId};
use crate::model::lang::ast::{Expr, ExprKind, Function, Name, Parameter, Stmt, TypeExpr, TypeKind};
use crate::model::lang::check::{Checker, Symbol, loosened};
use crate::model::lang::program::Role;

pub struct Equations<'a> {
    pub checker: &'a mut Checker,
    pub network: &'a Network,
    pub nil: &'a Nil,
    pub storage: &'a Storage,
    pub flags: &'a Flags,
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

/// The variable that an equation defines, and then those that it names.
fn passed(instance: &Instance, variable: VariableId) -> OrderedSet<VariableId> {
    [variable].into_iter().chain(instance.node.variables_in(&instance.equation(variable).value)).collect()
}

impl<'a> Equations<'a> {
    pub fn computations(&mut self) -> Result<Vec<Computation>> {
        let mut computations = Vec::new();
        for &flow in &self.network.order {
            let Some(mut checked) = self.assignment(flow)? else { continue };
            let mut trial = self.with_defined_reads(flow, checked.clone())?;
            let Flow { name, ty, .. } = &self.network.flows[flow];
            if loosened(ty) != *ty {
                let within_range = storage::allocate(self.checker, name, ty, Role::Temporary)?;
                checked = code::after(vec![checked], code::assignment(&within_range, self.place(flow)));
            }
            if let Some(flag) = self.flags.of.get(&flow) {
                let stand_in = vec![self.default(flow)?];
                let give_up = code::as_condition(code::after(stand_in, flags::set(flag, true)));
                let succeeds = at(&name.span, ExprKind::Attempt(code::as_condition(trial).into()));
                [trial, checked] = [succeeds.clone(), code::only_if(succeeds, checked)]
                    .map(|is_done| at(&name.span, ExprKind::Any(vec![is_done, give_up.clone()])));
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

    /// Gives `flow` a value of its type.
    fn default(&mut self, flow: FlowId) -> Result<Expr> {
        let Flow { name, ty, .. } = &self.network.flows[flow];
        Ok(code::assignment(&self.place(flow), storage::allocate(self.checker, name, ty, Role::Fixed)?))
    }

    fn when_due(&mut self, flow: FlowId, mut effect: Expr) -> Result<Expr> {
        let clock = self.network.flows[flow].clock;
        if self.nil.is_skipped[flow] {
            // A faulty system may read what the right one leaves alone.
            let is_later = code::not(self.place(self.network.first_step_of(clock)));
            effect = code::after(vec![self.default(flow)?], code::only_if(is_later, effect));
        }
        let clear = Vec::from_iter(self.flags.of.get(&flow).map(|flag| flags::set(flag, false)));
        Ok(code::after(clear, on_clock(self.storage, clock, effect)))
    }

    /// Code like the flow's `assignment`, which fails where it reads an undefined flow.
    fn with_defined_reads(&mut self, flow: FlowId, assignment: Expr) -> Result<Expr> {
        let (network, flags) = (self.network, self.flags);
        if !network.reads(flow).iter().any(|read| flags.of.contains_key(read)) {
            return Ok(assignment);
        }
        let require_if = |condition, read| flags.require(read).map(|check| code::only_if(condition, check));
        let checks = match network.flows[flow].source {
            Source::Input | Source::Scratch | Source::Pre(_) | Source::First => Vec::new(),
            Source::Copy(copied) => vec![flags.require(copied)],
            Source::Clock { outer, condition } => vec![
                flags.earlier.get(&flow).map(|earlier| flags.fail_if(earlier)),
                outer.and_then(|outer| flags.require(outer)),
                flags.require(condition).map(|check| on_clock(self.storage, outer, check)),
            ],
            Source::Held { is_active, output, default, previous } => {
                let is_first = self.place(network.first_step_of(network.flows[flow].clock));
                let idle_and =
                    |condition| at(&assignment.span, ExprKind::All(vec![code::not(self.place(is_active)), condition]));
                vec![
                    flags.require(is_active),
                    require_if(self.place(is_active), output),
                    require_if(idle_and(is_first.clone()), default),
                    require_if(idle_and(code::not(is_first)), previous),
                ]
            }
            Source::Equation(instance, variable) => {
                let instance = &network.instances[instance];
                let mut equation = instance.equation(variable).clone();
                code::check_reads(&mut equation.value, &|name| flags.require(instance.flow_named(name)?));
                let callee = self.declare(&equation, instance, variable, OF_TRIAL)?;
                return Ok(self.call_of(callee, instance, variable));
            }
        };
        Ok(code::after(checks.into_iter().flatten().collect(), assignment))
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
        let (key, equation) = ((instance.node.name.as_str(), variable), instance.equation(variable));
        if !self.functions.contains_key(&key) {
            let callee = self.declare(equation, instance, variable, &equation.routine)?;
            self.functions.insert(key, callee);
        }
        Ok(self.call_of(self.functions[&key].clone(), instance, variable))
    }

    fn call_of(&self, callee: Expr, instance: &Instance, variable: VariableId) -> Expr {
        let arguments = passed(instance, variable).into_iter().map(|own| self.place(instance.flow(own))).collect();
        at(&instance.equation(variable).value.span, ExprKind::Call(callee.into(), arguments))
    }

    fn declare(&mut self, equation: &Equation, instance: &Instance, variable: VariableId, title: &str) -> Result<Expr> {
        let Equation { routine, value } = equation;
        let variables = Vec::from_iter(passed(instance, variable).into_iter().map(|own| &instance.node.variables[own]));
        let mut parameters = Vec::new();
        for Variable { name, ty, .. } in &variables {
            let ty = storage::define(self.checker, Symbol::Type(loosened(ty)), name)?;
            let ty = TypeExpr { span: ty.span.clone(), kind: TypeKind::Expr(ty.into()) };
            parameters.push(Parameter { name: name.clone(), ty, constant: false, by_reference: true });
        }

        // Functions are told apart by the places of their names, and the parts of a tuple have only one place in the text.
        let Name { text: target, span } = &variables[0].name;
        let own_place = SourceFile::excerpt(span.file_name(), title, span.line()).span(0..title.len());
        // The choices within an assertion or a property would multiply the behaviours, and they are not the system's.
        let (target, value) = (code::name(target, span), value.clone());
        let is_condition = [OF_ASSERTION, OF_PROPERTY].contains(&routine.as_str());
        let body =
            if is_condition { Stmt::Expr(code::assignment(&target, value)) } else { code::equation(&target, value) };
        let function = Function {
            name: Name::new(title, &own_place),
            result: TypeExpr { kind: TypeKind::Void, span: span.clone() },
            parameters,
            body: vec![body],
        };
        let callee = storage::fresh_name(self.checker, &variables[0].name);
        self.checker.declare_function_as(&callee, &function)?;
        Ok(code::name(&callee.text, span))
    }
}
