//! From templates and the `system` line to processes.

use std::sync::Arc;

use super::document::{ChannelLevels, Document, Instance, Statement, Template};
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span, Text};
use crate::base::{OrderedMap, Set};
use crate::model::builder::{Builder, ProcessName};
use crate::model::lang::ast::{self, ExprKind, Name, Parameter};
use crate::model::lang::check::{self, Checker, LeftOut, Scope, Stored, Symbol};
use crate::model::lang::mentions::Mentions;
use crate::model::lang::program::Role;
use crate::model::lang::types::Type;
use crate::model::lang::{Dialect, parse};
use crate::model::{Model, Priorities};

/// What every UPPAAL model can use without declaring it.
const PREDEFINED: &str = "\
const int INT8_MIN = -128, INT8_MAX = 127, UINT8_MAX = 255, INT16_MIN = -32768, INT16_MAX = 32767, UINT16_MAX = 65535;
const int INT32_MIN = -2147483648, INT32_MAX = 2147483647;
typedef int[INT8_MIN, INT8_MAX] int8_t;
typedef int[0, UINT8_MAX] uint8_t;
typedef int[INT16_MIN, INT16_MAX] int16_t;
typedef int[0, UINT16_MAX] uint16_t;
typedef int[INT32_MIN, INT32_MAX] int32_t;
const double FLT_MIN = 1.1754943508222875e-38, FLT_MAX = 3.4028234663852886e38;
const double DBL_MIN = 2.2250738585072014e-308, DBL_MAX = 1.7976931348623157e308;
const double M_PI = 3.141592653589793, M_PI_2 = 1.5707963267948966, M_PI_4 = 0.7853981633974483;
const double M_1_PI = 0.3183098861837907, M_2_PI = 0.6366197723675814, M_2_SQRTPI = 1.1283791670955126;
const double M_E = 2.718281828459045, M_LOG2E = 1.4426950408889634, M_LOG10E = 0.4342944819032518;
const double M_LN2 = 0.6931471805599453, M_LN10 = 2.302585092994046;
const double M_SQRT2 = 1.4142135623730951, M_SQRT1_2 = 0.7071067811865476;";

/// The functions that UPPAAL calls before any step, in this order.
const START_UP_FUNCTIONS: [&str; 2] = ["__ON_CONSTRUCT__", "__ON_BEGIN__"];

#[derive(Clone)]
enum Definition {
    Template(Arc<Template>),
    Instance(Arc<Instance>),
}

impl Definition {
    fn parameters(&self) -> &[Parameter] {
        match self {
            Definition::Template(template) => &template.parameters,
            Definition::Instance(instance) => &instance.parameters,
        }
    }
}

pub struct Process {
    pub template: Arc<Template>,
    /// Its parameters, and what it declares.
    pub scope: Arc<Scope>,
}

#[derive(Default)]
struct System {
    builder: Builder,
    definitions: OrderedMap<String, Definition>,
    priorities: Priorities,
    processes: Vec<Process>,
}

pub fn build(document: &Document, file: &Arc<SourceFile>) -> Result<(Model, Vec<Process>)> {
    match build_from(System::default(), document, file) {
        Err(error) if check::is_too_much_code(&error) => {
            let mut system = System::default();
            system.builder.checker.stop_unrolling();
            // If this fails too, the cause may be a loop whose counter must be a constant, so the first error is shown.
            build_from(system, document, file).map_err(|_| error)
        }
        built => built,
    }
}

fn build_from(mut system: System, document: &Document, file: &Arc<SourceFile>) -> Result<(Model, Vec<Process>)> {
    system.builder.checker.dialect = Dialect::Uppaal;
    system.predefine(document)?;
    for statement in &document.statements {
        system.add(statement)?;
    }

    system.start_up()?;

    let System { mut builder, priorities, processes, .. } = system;
    if processes.is_empty() {
        let end = file.text.trim_end().len();
        return Err(Error::at(&file.span(end..end), "the model has no `system` line, or no process on it"));
    }
    let has_priorities = !priorities.channels.is_empty() || priorities.processes.iter().any(|&rank| rank > 0);
    builder.priorities = has_priorities.then_some(priorities);
    Ok((builder.finish(file.stem(), None)?, processes))
}

/// Each entry of `levels`, with the number of its level.
fn ranked<T>(levels: &[Vec<T>]) -> impl Iterator<Item = (u32, &T)> {
    (0..).zip(levels).flat_map(|(rank, level)| level.iter().map(move |entry| (rank, entry)))
}

/// Whether `levels` use a name that `template` declares. If not, they apply even if it has no process.
fn is_of_process(levels: &ChannelLevels, template: &Template) -> bool {
    let parameters = template.parameters.iter().map(|parameter| &parameter.name);
    let mut own_names = parameters.chain(template.declarations.iter().map(ast::Declaration::name));
    let mentioned: Set<&str> = levels.iter().flatten().flatten().flat_map(Mentions::mentions).collect();
    own_names.any(|name| mentioned.contains(name.text.as_str()))
}

impl System {
    /// Declares the predefined names, except those that the model declares itself, as older models do.
    fn predefine(&mut self, document: &Document) -> Result<()> {
        let own_names = Set::from_iter(document.statements.iter().filter_map(|statement| match statement {
            Statement::Declare(declaration) => Some(&declaration.name().text),
            _ => None,
        }));
        self.builder.checker.left_out = Some(LeftOut::default());
        let file = SourceFile::new("UPPAAL's predefined names", PREDEFINED);
        for declaration in parse::declarations(&Text::verbatim(file.span(0..PREDEFINED.len())))? {
            if !own_names.contains(&declaration.name().text) {
                // This fails for a type whose limits the model declares itself. That type is then left out too.
                let _ = self.builder.checker.declare(&declaration, "");
            }
        }
        // The note on what is left out names only the model's own doubles.
        self.builder.checker.left_out = Some(LeftOut::default());
        Ok(())
    }

    /// Calls each start-up function: the global one, and then that of each process.
    fn start_up(&mut self) -> Result<()> {
        let checker = &mut self.builder.checker;
        for name in START_UP_FUNCTIONS {
            let global = checker.lookup(name).cloned().map(|symbol| (symbol, Arc::default()));
            let of_processes = self
                .processes
                .iter()
                .filter_map(|Process { scope, .. }| Some((scope.get(name)?.clone(), scope.clone())));
            for (symbol, scope) in global.into_iter().chain(of_processes) {
                let Symbol::Function(function) = symbol else { continue };
                let at = |kind| ast::Expr { kind, span: function.name.span.clone() };
                let call = at(ExprKind::Call(at(ExprKind::Name(name.to_owned())).into(), Vec::new()));
                checker.within(scope, |checker| checker.initialise_by(call))?;
            }
        }
        Ok(())
    }

    fn add(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Declare(declaration) => self.builder.checker.declare(declaration, ""),
            Statement::Template(template) => {
                for levels in template.channel_priorities.iter().filter(|levels| !is_of_process(levels, template)) {
                    self.rank_channels(levels, Arc::default())?;
                }
                self.define(&template.name, Definition::Template(template.clone()))
            }
            Statement::Query(_) => Ok(()),
            Statement::Instance(instance) => {
                // An instance may only be of something declared above it, so no chain of instances is a cycle.
                self.definition(&instance.of)?;
                self.define(&instance.name, Definition::Instance(instance.clone()))
            }
            Statement::ChannelPriorities(levels) => self.rank_channels(levels, Arc::default()),
            Statement::System(levels) => ranked(levels).try_for_each(|(rank, name)| self.add_processes(name, rank)),
        }
    }

    fn define(&mut self, name: &Name, definition: Definition) -> Result<()> {
        match self.definitions.insert(name.text.clone(), definition) {
            Some(_) => Err(check::declared_twice(name)),
            None => Ok(()),
        }
    }

    fn definition(&self, name: &Name) -> Result<Definition> {
        let unknown = || {
            Error::unknown(&name.span, "template or process", &name.text, self.definitions.keys().map(String::as_str))
        };
        self.definitions.get(&name.text).cloned().ok_or_else(unknown)
    }

    fn rank_channels(&mut self, levels: &ChannelLevels, scope: Arc<Scope>) -> Result<()> {
        for (rank, entry) in ranked(levels) {
            let Some(syntax) = entry else {
                self.priorities.default = rank;
                continue;
            };
            let channels = self.builder.checker.within(scope.clone(), |checker| checker.stored(syntax, "a channel"))?;
            if channels.ty.is_data() || channels.ty == Type::Clock {
                return Err(Error::at(&syntax.span, format!("expected a channel, found {}", channels.ty.described())));
            }
            expect_fixed(&channels, syntax)?;
            for offset in 0..channels.ty.size() {
                self.priorities.channels.insert(channels.place.offset(offset).base, rank);
            }
        }
        Ok(())
    }

    /// Adds one process for each value of the parameters that are still free.
    fn add_processes(&mut self, name: &Name, rank: u32) -> Result<()> {
        let definition = self.definition(name)?;
        if self.builder.checker.processes.contains_key(&name.text) {
            return Err(Error::at(&name.span, format!("`{}` is on the `system` line twice", name.text)));
        }
        let free_types = definition.parameters().iter().map(|parameter| self.free_type(parameter, name));
        let free_types = free_types.collect::<Result<Vec<_>>>()?;

        for instance in ProcessName::instances(&name.text, &free_types, &name.span)? {
            let process = self.instantiate(definition.clone(), &instance, &name.span)?;
            self.builder.add_process(instance, process.template.graph.syntax.clone(), process.scope.clone())?;
            for levels in
                process.template.channel_priorities.iter().filter(|levels| is_of_process(levels, &process.template))
            {
                self.rank_channels(levels, process.scope.clone())?;
            }
            self.priorities.processes.push(rank);
            self.processes.push(process);
        }
        Ok(())
    }

    /// The type of a parameter that `owner` leaves free on the `system` line.
    fn free_type(&mut self, parameter: &Parameter, owner: &Name) -> Result<Type> {
        let (parameter, ty) = self.builder.checker.parameter(parameter)?;
        if !parameter.by_reference && ty.is_ordinal() && ty != Type::INT {
            return Ok(ty);
        }
        let (parameter, template) = (&parameter.name.text, &owner.text);
        let message =
            format!("the parameter `{parameter}` of `{template}` is no bounded integer, so it needs an argument");
        Err(Error::at(&owner.span, message).help(format!("declare an instance: `P = {template}(...);`")))
    }

    /// Follows a chain of instances to its template, binding the parameters of each link by the arguments of the last.
    fn instantiate(&mut self, mut definition: Definition, name: &ProcessName, span: &Span) -> Result<Process> {
        let number = |&(value, _): &(i64, Type)| ast::Expr { kind: ExprKind::Number(value), span: span.clone() };
        let mut call = Call {
            callee: name.template.clone(),
            arguments: name.arguments.iter().map(number).collect(),
            scope: Arc::default(),
            span: span.clone(),
        };
        let template = loop {
            let instance = match definition {
                Definition::Template(template) => break template,
                Definition::Instance(instance) => instance,
            };
            let scope = call.bind(&mut self.builder.checker, &instance.parameters, None)?;
            let Instance { of, arguments, span, .. } = &*instance;
            call = Call { callee: of.text.clone(), arguments: arguments.clone(), scope, span: span.clone() };
            definition = self.definition(&instance.of)?;
        };

        let prefix = name.prefix();
        let parameters = call.bind(&mut self.builder.checker, &template.parameters, Some(&prefix))?;
        let scope = self.builder.checker.declare_in(parameters, |checker| {
            template.declarations.iter().try_for_each(|declaration| checker.declare(declaration, &prefix))
        })?;
        Ok(Process { template, scope })
    }
}

/// The arguments for a template or an instance, and the scope in which they are written.
struct Call {
    callee: String,
    arguments: Vec<ast::Expr>,
    scope: Arc<Scope>,
    span: Span,
}

impl Call {
    /// Binds `parameters` to the arguments. For a template, `owner` is the prefix of the process, and the parameters
    /// that are passed by value become its variables.
    fn bind(&self, checker: &mut Checker, parameters: &[Parameter], owner: Option<&str>) -> Result<Arc<Scope>> {
        check::expect_arguments(&self.callee, parameters.len(), self.arguments.len(), &self.span)?;
        checker.within(self.scope.clone(), |checker| {
            let mut bound = Arc::<Scope>::default();
            for (parameter, argument) in parameters.iter().zip(&self.arguments) {
                // A parameter's type may use the parameters before it, but an argument may not.
                let (parameter, ty) = checker.within(bound.clone(), |checker| checker.parameter(parameter))?;
                let symbol = match ty {
                    Type::Double(_) if parameter.constant => checker.double_constant(argument)?,
                    _ => Symbol::Stored(pass(checker, &parameter, &ty, argument, owner)?),
                };
                bound = checker.declare_in(bound, |checker| checker.define(&parameter.name, symbol))?;
            }
            Ok(bound)
        })
    }
}

fn pass(
    checker: &mut Checker,
    parameter: &Parameter,
    ty: &Type,
    argument: &ast::Expr,
    owner: Option<&str>,
) -> Result<Stored> {
    // A constant reference to a constant needs no variable behind it.
    let is_reference = parameter.by_reference && !(parameter.constant && checker.initial_values(argument, ty).is_ok());
    if is_reference {
        let stored = checker.reference(argument, ty)?;
        expect_fixed(&stored, argument)?;
        return Ok(Stored { writable: stored.writable && !parameter.constant, ..stored });
    }

    let values = checker.initial_values(argument, ty)?;
    let role = if owner.is_some() && !parameter.constant { Role::Variable } else { Role::Fixed };
    let full_name = format!("{}{}", owner.unwrap_or_default(), parameter.name.text);
    let stored = checker.allocate(&full_name, ty, role, &parameter.name.span)?;
    checker.set_initial(&stored, &values, &argument.span)?;
    Ok(stored)
}

fn expect_fixed(stored: &Stored, syntax: &ast::Expr) -> Result<()> {
    if stored.place.fixed().is_some() {
        return Ok(());
    }
    Err(Error::at(&syntax.span, "expected a constant index that is within the array"))
}
