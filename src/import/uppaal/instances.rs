//! From templates and the `system` line to processes.

use std::sync::Arc;

use super::document::{Document, Instance, Statement, Template};
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span, Text};
use crate::base::{OrderedMap, limits};
use crate::lang::ast::{self, Declaration, ExprKind, Name, Parameter};
use crate::lang::check::{self, Checker, Dialect, Scope, Symbol};
use crate::lang::parse;
use crate::lang::program::Role;
use crate::lang::types::{self, Type};
use crate::model::builder::{self, Builder, ProcessName};
use crate::model::{Model, Priorities};

/// What every UPPAAL model can use without declaring it.
const PREDEFINED: &str = "\
const int INT8_MIN = -128, INT8_MAX = 127, UINT8_MAX = 255, INT16_MIN = -32768, INT16_MAX = 32767, UINT16_MAX = 65535;
const int INT32_MIN = -2147483648, INT32_MAX = 2147483647;
typedef int[INT8_MIN, INT8_MAX] int8_t;
typedef int[0, UINT8_MAX] uint8_t;
typedef int[INT16_MIN, INT16_MAX] int16_t;
typedef int[0, UINT16_MAX] uint16_t;
typedef int[INT32_MIN, INT32_MAX] int32_t;";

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

/// A process's template and the names that it declares.
pub type Made = (Arc<Template>, Arc<Scope>);

#[derive(Default)]
struct System {
    builder: Builder,
    definitions: OrderedMap<String, Definition>,
    priorities: Priorities,
    made: Vec<Made>,
}

pub fn build(document: &Document, file: &Arc<SourceFile>) -> Result<(Model, Vec<Made>)> {
    let mut system = System::default();
    system.builder.checker.dialect = Dialect::Uppaal;
    system.predefine(document)?;
    for statement in &document.statements {
        match statement {
            Statement::Declare(declaration) => system.builder.checker.declare(declaration, "")?,
            Statement::Template(template) => system.define(&template.name, Definition::Template(template.clone()))?,
            Statement::Instance(instance) => system
                .definition(&instance.of)
                .and_then(|_| system.define(&instance.name, Definition::Instance(instance.clone())))?,
            Statement::ChannelPriorities(levels) => system.rank_channels(levels)?,
            Statement::System(levels) => (0..)
                .zip(levels)
                .try_for_each(|(rank, names)| names.iter().try_for_each(|name| system.add_processes(name, rank)))?,
        }
    }
    if system.made.is_empty() {
        let end = file.text.trim_end().len();
        return Err(Error::at(&file.span(end..end), "the model has no `system` line"));
    }
    let System { mut builder, priorities, made, .. } = system;
    let has_priorities = !priorities.channels.is_empty() || priorities.processes.iter().any(|&rank| rank > 0);
    builder.priorities = has_priorities.then_some(priorities);
    Ok((builder.finish(file.stem(), None)?, made))
}

fn declared_name(declaration: &Declaration) -> &str {
    match declaration {
        Declaration::Variable(variable) => &variable.name.text,
        Declaration::Type(binder) => &binder.name.text,
        Declaration::Function(function) => &function.name.text,
    }
}

impl System {
    /// Models from before these names existed declare them themselves.
    fn predefine(&mut self, document: &Document) -> Result<()> {
        let file = SourceFile::new("UPPAAL's predefined names", PREDEFINED);
        let own: Vec<&str> = document
            .statements
            .iter()
            .filter_map(
                |statement| if let Statement::Declare(own) = statement { Some(declared_name(own)) } else { None },
            )
            .collect();
        for declaration in parse::declarations(&Text::verbatim(file.span(0..PREDEFINED.len())))? {
            if !own.contains(&declared_name(&declaration)) {
                // A type whose limits the model has taken over is left out with them.
                let _ = self.builder.checker.declare(&declaration, "");
            }
        }
        Ok(())
    }

    fn define(&mut self, name: &Name, definition: Definition) -> Result<()> {
        match self.definitions.insert(name.text.clone(), definition) {
            Some(_) => Err(Error::at(&name.span, format!("`{}` is declared twice", name.text))),
            None => Ok(()),
        }
    }

    fn definition(&self, name: &Name) -> Result<Definition> {
        let unknown = || {
            Error::unknown(&name.span, "template or process", &name.text, self.definitions.keys().map(String::as_str))
        };
        self.definitions.get(&name.text).cloned().ok_or_else(unknown)
    }

    fn rank_channels(&mut self, levels: &[Vec<Option<ast::Expr>>]) -> Result<()> {
        for (rank, entry) in (0..).zip(levels).flat_map(|(rank, level)| level.iter().map(move |entry| (rank, entry))) {
            let Some(syntax) = entry else {
                self.priorities.default = rank;
                continue;
            };
            let channels = self.builder.checker.stored(syntax, "a channel")?;
            self.priorities
                .channels
                .extend((0..channels.ty.size()).map(|offset| (channels.place.offset(offset).base, rank)));
        }
        Ok(())
    }

    /// One process for each value of the parameters that are still free.
    fn add_processes(&mut self, name: &Name, rank: u32) -> Result<()> {
        let definition = self.definition(name)?;
        if self.builder.checker.processes.contains_key(&name.text) {
            return Err(Error::at(&name.span, format!("`{}` is on the `system` line twice", name.text)));
        }
        let mut free = Vec::new();
        for parameter in definition.parameters() {
            let ty = self.builder.checker.parameter_type(parameter)?;
            if parameter.by_reference || !ty.is_ordinal() || ty == Type::INT {
                let error = Error::at(
                    &name.span,
                    format!(
                        "the parameter `{}` of `{}` is no bounded integer, so it needs an argument",
                        parameter.name.text, name.text
                    ),
                );
                return Err(error.help(format!("declare an instance: `P = {}(...);`", name.text)));
            }
            free.push(ty);
        }
        let free: Vec<&Type> = free.iter().collect();
        if types::valuation_count(&free) > limits::INSTANCES {
            return Err(builder::too_many_instances(&name.span));
        }
        for values in types::valuations(&free) {
            let arguments: Vec<ast::Expr> = values
                .iter()
                .map(|&value| ast::Expr { kind: ExprKind::Number(value), span: name.span.clone() })
                .collect();
            let process = ProcessName {
                template: name.text.clone(),
                arguments: values.into_iter().zip(free.iter().map(|&ty| ty.clone())).collect(),
            };
            let (template, scope) = self.instantiate(definition.clone(), arguments, &name.span, &process.prefix())?;
            self.builder.add_process(process, template.graph.clone(), scope.clone())?;
            self.priorities.processes.push(rank);
            self.made.push((template, scope));
        }
        Ok(())
    }

    /// Follows a chain of instances to its template, binding the parameters of each link by the arguments of the last.
    fn instantiate(
        &mut self,
        mut definition: Definition,
        mut arguments: Vec<ast::Expr>,
        span: &Span,
        prefix: &str,
    ) -> Result<Made> {
        let (mut scope, mut span) = (Arc::<Scope>::default(), span.clone());
        loop {
            let owner = matches!(definition, Definition::Template(_)).then_some(prefix);
            scope = self
                .builder
                .checker
                .within(scope, |checker| bind(checker, definition.parameters(), &arguments, &span, owner))?
                .0
                .into();
            match definition {
                Definition::Instance(instance) => {
                    (definition, arguments, span) =
                        (self.definition(&instance.of)?, instance.arguments.clone(), instance.span.clone())
                }
                Definition::Template(template) => {
                    let declare = |checker: &mut Checker| {
                        template.declarations.iter().try_for_each(|declaration| checker.declare(declaration, prefix))
                    };
                    let ((), scope) = self.builder.checker.within(scope, declare)?;
                    return Ok((template, scope));
                }
            }
        }
    }
}

/// `owner` is the prefix of the process whose variables the parameters by value become, once the template is reached.
fn bind(
    checker: &mut Checker,
    parameters: &[Parameter],
    arguments: &[ast::Expr],
    span: &Span,
    owner: Option<&str>,
) -> Result<Scope> {
    check::expect_arguments("the template", parameters.len(), arguments.len(), span)?;
    let mut scope = Scope::default();
    for (parameter, argument) in parameters.iter().zip(arguments) {
        // A parameter's type may use the parameters before it.
        let (ty, _) = checker.within(scope.clone().into(), |checker| checker.parameter_type(parameter))?;
        let stored = if parameter.by_reference && !(parameter.constant && checker.initial_values(argument, &ty).is_ok())
        {
            let stored = checker.reference(argument, &ty, false)?;
            if stored.place.fixed().is_none() {
                return Err(Error::at(&argument.span, "expected a constant index that is within the array"));
            }
            check::Stored { writable: stored.writable && !parameter.constant, ..stored }
        } else {
            let role = if owner.is_some() && !parameter.constant { Role::Variable } else { Role::Fixed };
            let values = checker.initial_values(argument, &ty)?;
            let stored = checker.allocate(
                &format!("{}{}", owner.unwrap_or_default(), parameter.name.text),
                &ty,
                role,
                &parameter.name.span,
            )?;
            checker.set_initial(&stored, &values, &argument.span)?;
            stored
        };
        scope.insert(parameter.name.text.clone(), Symbol::Stored(stored));
    }
    Ok(scope)
}
