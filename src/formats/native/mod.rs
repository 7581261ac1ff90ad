//! obscov's own model format, in TOML.
//!
//! `document` is the shape of the file. `declarations` defines the names of each scope, `template` reads the locations
//! and edges of a process, and `refine` those of a refinement. `expansion` makes an edge for each location and input of
//! one that has several.

mod declarations;
pub mod document;
mod expansion;
mod refine;
mod template;

use std::sync::Arc;

use self::declarations::Declarations;
use self::document::{Document, Process};
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::base::toml_file::TomlFile;
use crate::model::builder::{Builder, ProcessName};
use crate::model::lang::ast::Name;
use crate::model::lang::check::{Checker, Scope, Symbol};
use crate::model::lang::types::Type;
use crate::model::{Model, passes, toml_values as values};

pub fn read(source: &Arc<SourceFile>) -> Result<Model> {
    let file = TomlFile(source.clone());
    let mut document: Document = file.parse()?;
    let mut builder = Builder::default();

    declare_globals(&file, &mut builder, &document)?;
    add_processes(&file, &mut builder, &mut document)?;
    let refinements = refine::read_all(&file, &mut builder, document.refine)?;

    let invariant = values::expression(&file, document.invariant.as_ref())?;
    passes::refine(builder.finish(source.stem(), invariant.as_ref())?, refinements)
}

fn declare_globals(file: &TomlFile, builder: &mut Builder, document: &Document) -> Result<()> {
    let mut declarations = Declarations::global(file, &mut builder.checker, document)?;
    for (direction, actions) in document.actions() {
        for (name, parameters) in actions {
            let parameters = declarations.parameters(&mut builder.checker, parameters, false)?;
            builder.add_action(&values::name(file, name)?, direction, &parameters)?;
        }
    }
    for (name, channel) in &document.channels {
        declarations.channel(&mut builder.checker, name, channel)?;
    }
    declarations.finish(&mut builder.checker, &document.variables)
}

fn add_processes(file: &TomlFile, builder: &mut Builder, document: &mut Document) -> Result<()> {
    let start_of_file = file.0.span(0..0);
    let top_level = document.take_top_level_process();
    let document = &*document;
    match (top_level, document.process.keys().next()) {
        (None, None) => Err(Error::at(&start_of_file, "the model has no process").help("add an `[[edge]]`")),
        (Some(_), Some(named)) => {
            let message = "a model has either one process at the top level or named ones, not both";
            let help = format!("an edge of this process begins with `[[process.{}.edge]]`", named.get_ref());
            Err(Error::at(&file.span(named), message).help(help))
        }
        (Some(process), None) => {
            let no_name = Name { text: String::new(), span: start_of_file };
            add_instances(file, builder, document, &no_name, &process)
        }
        (None, Some(_)) => {
            for (name, process) in &document.process {
                add_instances(file, builder, document, &values::name(file, name)?, process)?;
            }
            Ok(())
        }
    }
}

/// The inputs that `*` stands for in `process`. Those that a refinement takes are the process's only if it names them.
fn every_input<'a>(document: &'a Document, process: &Process) -> Vec<&'a str> {
    let refining = document.refine.values().flat_map(|refine| &refine.edge);
    let concrete: Set<&str> = refining.flat_map(|edge| edge.get_ref().input_names()).collect();
    let named: Set<&str> = process.edge.iter().flat_map(|edge| edge.get_ref().input_names()).collect();
    let inputs = document.inputs.keys().map(|input| input.get_ref().trim());
    inputs.filter(|input| !concrete.contains(input) || named.contains(input)).collect()
}

/// One process for each value of the parameters in `for`.
fn add_instances(
    file: &TomlFile,
    builder: &mut Builder,
    document: &Document,
    name: &Name,
    process: &Process,
) -> Result<()> {
    let template =
        Arc::new(template::read(file, &mut builder.checker, name, process, &every_input(document, process))?);
    let parameters = Declarations::local(file, None, "")?.parameters(&mut builder.checker, &process.instances, true)?;
    let (names, types): (Vec<Name>, Vec<Type>) = parameters.into_iter().unzip();

    let span = &names.first().unwrap_or(name).span;
    for instance in ProcessName::instances(&name.text, &types, span)? {
        let scope = declare_locals(file, &mut builder.checker, process, &names, &instance)?;
        builder.add_process(instance, template.clone(), scope)?;
    }
    Ok(())
}

fn declare_locals(
    file: &TomlFile,
    checker: &mut Checker,
    process: &Process,
    parameters: &[Name],
    instance: &ProcessName,
) -> Result<Arc<Scope>> {
    checker.declare_in(Arc::default(), |checker| {
        for (name, (value, ty)) in parameters.iter().zip(&instance.arguments) {
            checker.define(name, Symbol::Constant(*value, ty.clone()))?;
        }
        Declarations::local(file, process.functions.as_ref(), &instance.prefix())?.finish(checker, &process.variables)
    })
}
