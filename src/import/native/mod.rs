//! obscov's own model format, in TOML.

pub mod document;
mod refine;
mod template;
pub mod values;

use std::sync::Arc;

use crate::base::spanned::Spanned;

use self::document::{Channel, Document, Parameters, Process, Table, Value, Written};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::source::SourceFile;
use crate::base::toml_file::TomlFile;
use crate::lang::ast::Name;
use crate::lang::check::{Checker, Symbol};
use crate::lang::parse;
use crate::lang::program::{Direction, Role};
use crate::lang::types::{self, Enumeration, Origin, Type};
use crate::model::Model;
use crate::model::builder::{self, Builder, Domain, ProcessName};

pub fn read(source: &Arc<SourceFile>) -> Result<Model> {
    let file = TomlFile(source.clone());
    let mut document: Document = file.parse()?;
    let reader = Reader { file: &file };
    let mut builder = Builder::default();

    reader.constants(&mut builder.checker, &document.constants)?;
    reader.types(&mut builder.checker, &document.types)?;
    for (direction, actions) in [(Direction::Input, &document.inputs), (Direction::Output, &document.outputs)] {
        for (name, parameters) in actions {
            let parameters = reader.parameters(&mut builder.checker, parameters)?;
            builder.add_action(&values::name(&file, name)?, direction, &parameters)?;
        }
    }
    for (name, channel) in &document.channels {
        reader.channel(&mut builder.checker, name, channel)?;
    }
    reader.variables_and_functions(&mut builder.checker, &document.variables, document.functions.as_ref(), "")?;

    let top_level = Process {
        initial: document.initial.take(),
        location: std::mem::take(&mut document.location),
        edge: std::mem::take(&mut document.edge),
        ..Process::default()
    };
    let has_top_level = top_level.initial.is_some() || !top_level.edge.is_empty() || !top_level.location.is_empty();
    match document.process.keys().next() {
        Some(first) if has_top_level => {
            let error =
                Error::at(&file.span(first), "a model has either one process at the top level or named ones, not both");
            return Err(
                error.help(format!("an edge of this process begins with `[[process.{}.edge]]`", first.get_ref()))
            );
        }
        None if !has_top_level => {
            return Err(Error::at(&source.span(0..0), "the model has no process").help("add an `[[edge]]`"));
        }
        None => reader.process(&mut builder, &Name { text: String::new(), span: source.span(0..0) }, &top_level)?,
        Some(_) => {}
    }
    for (name, process) in &document.process {
        reader.process(&mut builder, &values::name(&file, name)?, process)?;
    }
    let refinements =
        document.refine.into_iter().map(|(input, refine)| reader.refinement(&mut builder, &input, refine));
    let refinements = refinements.collect::<Result<_>>()?;
    let mut model = builder.finish(source.stem(), values::expression(&file, document.invariant.as_ref())?.as_ref())?;
    model.refine(refinements)?;
    Ok(model)
}

/// Each `id[N]` that is given a name has N slots of its own.
fn named(ty: Type, name: &str) -> Type {
    match ty.as_opaque() {
        Some(slots) if slots.name.starts_with("id[") => {
            Type::Enum(Enumeration::new(name, slots.literals.clone(), Origin::Opaque))
        }
        _ => ty,
    }
}

struct Reader<'a> {
    file: &'a TomlFile,
}

impl Reader<'_> {
    fn constants(&self, checker: &mut Checker, constants: &Table<Spanned<Value>>) -> Result<()> {
        for (name, value) in constants {
            let value = checker.value(&values::initial(self.file, value, &Type::INT)?, None)?;
            let number = checker.evaluate_constants(&[value.expr])?[0];
            checker.define(&values::name(self.file, name)?, Symbol::Constant(number, value.ty))?;
        }
        Ok(())
    }

    fn ty(&self, checker: &mut Checker, name: &str, value: &Spanned<Value>) -> Result<Type> {
        match values::domain(self.file, checker, name, value, Origin::Declared)? {
            Domain::Resolved(ty) => Ok(ty),
            Domain::Written(syntax) => checker.stored_type(&syntax),
        }
    }

    /// A type may use one that stands below it, so those that fail are tried again while others succeed.
    fn types(&self, checker: &mut Checker, types: &Table<Spanned<Value>>) -> Result<()> {
        let mut waiting: Vec<_> = types.iter().collect();
        while !waiting.is_empty() {
            let (mut failed, mut last_error) = (Vec::new(), None);
            for &(name, value) in &waiting {
                match self.ty(checker, name.get_ref(), value) {
                    Ok(ty) => {
                        checker.define(&values::name(self.file, name)?, Symbol::Type(named(ty, name.get_ref())))?
                    }
                    Err(error) => {
                        failed.push((name, value));
                        let waits = waiting
                            .iter()
                            .any(|(name, _)| error.message() == format!("unknown type `{}`", name.get_ref()));
                        if !waits {
                            return Err(error);
                        }
                        last_error = Some(error);
                    }
                }
            }
            if let Some(error) = last_error.filter(|_| failed.len() == waiting.len()) {
                return Err(error.help("a type cannot be defined by itself"));
            }
            waiting = failed;
        }
        Ok(())
    }

    fn parameters(&self, checker: &mut Checker, parameters: &Parameters) -> Result<Vec<(Name, Type)>> {
        let parameter = |(name, value): (&Written, &Spanned<Value>)| {
            let ty = self.ty(checker, name.get_ref(), value)?;
            if !ty.is_scalar() {
                return Err(Error::at(&self.file.span(value), "a parameter is a range, an enum, a set or `bool`"));
            }
            Ok((values::name(self.file, name)?, ty))
        };
        parameters.iter().map(parameter).collect()
    }

    fn channel(&self, checker: &mut Checker, name: &Written, channel: &Channel) -> Result<()> {
        let name = values::name(self.file, name)?;
        let mut ty = Type::Channel { broadcast: channel.broadcast, urgent: channel.urgent };
        if let Some(value) = &channel.index {
            let index = self.ty(checker, &name.text, value)?;
            if !index.is_ordinal() {
                return Err(Error::at(&self.file.span(value), "an index is a range, an enum or `bool`"));
            }
            ty = Type::Array { index: index.into(), element: ty.into() };
        }
        let stored = checker.allocate(&name.text, &ty, Role::Fixed, &name.span)?;
        checker.define(&name, Symbol::Stored(stored))
    }

    /// Functions may use the variables, and initial values may call the functions.
    fn variables_and_functions(
        &self,
        checker: &mut Checker,
        variables: &Table<Spanned<Value>>,
        functions: Option<&Written>,
        prefix: &str,
    ) -> Result<()> {
        let mut initialised = Vec::new();
        for (name, entry) in variables {
            let name = values::name(self.file, name)?;
            let (ty, initial) = self.type_and_initial(entry)?;
            let ty = self.ty(checker, &name.text, ty)?;
            let stored = checker.allocate(&format!("{prefix}{}", name.text), &ty, Role::Variable, &name.span)?;
            initialised.extend(initial.map(|initial| (stored.clone(), initial)));
            checker.define(&name, Symbol::Stored(stored))?;
        }
        if let Some(functions) = functions {
            for declaration in parse::declarations(&self.file.text(functions))? {
                checker.declare(&declaration, prefix)?;
            }
        }
        for (stored, initial) in initialised {
            let syntax = values::initial(self.file, initial, &stored.ty)?;
            let values = checker.initial_values(&syntax, &stored.ty)?;
            checker.set_initial(&stored, &values, &syntax.span)?;
        }
        Ok(())
    }

    fn type_and_initial<'v>(
        &self,
        entry: &'v Spanned<Value>,
    ) -> Result<(&'v Spanned<Value>, Option<&'v Spanned<Value>>)> {
        const KEYS: [&str; 2] = ["type", "init"];
        let Value::Table(table) = entry.get_ref() else { return Ok((entry, None)) };
        if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.get_ref().as_str())) {
            return Err(Error::unknown(&self.file.span(key), "key", key.get_ref(), KEYS));
        }
        let ty = table.get("type").ok_or_else(|| Error::at(&self.file.span(entry), "the key `type` is missing"))?;
        Ok((ty, table.get("init")))
    }

    fn process(&self, builder: &mut Builder, name: &Name, process: &Process) -> Result<()> {
        let template = Arc::new(template::read(self.file, &mut builder.checker, name, process)?);
        let parameters = self.parameters(&mut builder.checker, &process.instances)?;
        let types: Vec<&Type> = parameters.iter().map(|(_, ty)| ty).collect();
        if types::valuation_count(&types) > limits::INSTANCES {
            return Err(builder::too_many_instances(&parameters[0].0.span));
        }
        for values in types::valuations(&types) {
            let arguments = values.iter().zip(&types).map(|(&value, &ty)| (value, ty.clone())).collect();
            let instance = ProcessName { template: name.text.clone(), arguments };
            let ((), scope) = builder.checker.within(Arc::default(), |checker| {
                for ((name, ty), &value) in parameters.iter().zip(&values) {
                    checker.define(name, Symbol::Constant(value, ty.clone()))?;
                }
                self.variables_and_functions(
                    checker,
                    &process.variables,
                    process.functions.as_ref(),
                    &instance.prefix(),
                )
            })?;
            builder.add_process(instance, template.clone(), scope)?;
        }
        Ok(())
    }
}
