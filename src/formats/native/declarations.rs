//! What one scope of a TOML model declares: the whole model, an instance of a process, or a refinement.

use super::definitions::{Definition, Definitions};
use super::document::{Channel, Document, Parameters, Table, Value, Written};
use super::values;
use crate::base::error::{Error, Result};
use crate::base::spanned::Spanned;
use crate::base::toml_file::TomlFile;
use crate::model::lang::ast::Name;
use crate::model::lang::check::{Checker, Symbol};
use crate::model::lang::parse;
use crate::model::lang::program::Role;
use crate::model::lang::types::{Origin, Type};

pub struct Declarations<'a> {
    file: &'a TomlFile,
    definitions: Definitions,
}

impl<'a> Declarations<'a> {
    /// Begins the model's own scope, by defining its `[constants]` and `[types]`.
    pub fn global(file: &'a TomlFile, checker: &mut Checker, document: &Document) -> Result<Self> {
        let mut definitions = Vec::new();
        for (name, value) in &document.constants {
            definitions
                .push(Definition::Constant(values::name(file, name)?, values::initial(file, value, &Type::INT)?));
        }
        for (name, value) in &document.types {
            let domain = values::domain(file, checker, name.get_ref(), value, Origin::Declared)?;
            definitions.push(Definition::Type(values::name(file, name)?, domain));
        }
        let in_tables = definitions.len();
        definitions.extend(code(file, document.functions.as_ref())?);

        let mut definitions = Definitions::new(definitions, "");
        definitions.make_first(checker, in_tables)?;
        Ok(Declarations { file, definitions })
    }

    /// Begins an inner scope, whose variables' full names begin with `prefix`.
    pub fn local(file: &'a TomlFile, functions: Option<&Written>, prefix: &str) -> Result<Self> {
        Ok(Declarations { file, definitions: Definitions::new(code(file, functions)?, prefix) })
    }

    /// Resolves a type. A list of literals makes an enumeration called `name`.
    fn ty(&mut self, checker: &mut Checker, name: &str, value: &Spanned<Value>) -> Result<Type> {
        let domain = values::domain(self.file, checker, name, value, Origin::Declared)?;
        self.definitions.resolve(checker, domain)
    }

    pub fn parameters(&mut self, checker: &mut Checker, written: &Parameters) -> Result<Vec<(Name, Type)>> {
        let mut parameters = Vec::new();
        for (name, value) in written {
            let ty = self.ty(checker, name.get_ref(), value)?;
            if !ty.is_scalar() {
                return Err(Error::at(&self.file.span(value), "a parameter is a range, an enum, a set or `bool`"));
            }
            parameters.push((values::name(self.file, name)?, ty));
        }
        Ok(parameters)
    }

    pub fn channel(&mut self, checker: &mut Checker, name: &Written, channel: &Channel) -> Result<()> {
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

    /// Declares `variables`, then the functions, which may use them, and then gives the initial values, which may call
    /// the functions.
    pub fn finish(mut self, checker: &mut Checker, variables: &Table<Spanned<Value>>) -> Result<()> {
        let mut initialised = Vec::new();
        for (name, entry) in variables {
            let name = values::name(self.file, name)?;
            let (ty, initial) = type_and_initial(self.file, entry)?;
            let ty = self.ty(checker, &name.text, ty)?;
            let full_name = format!("{}{}", self.definitions.prefix, name.text);
            let stored = checker.allocate(&full_name, &ty, Role::Variable, &name.span)?;
            initialised.extend(initial.map(|initial| (stored.clone(), initial)));
            checker.define(&name, Symbol::Stored(stored))?;
        }

        self.definitions.make_all(checker)?;

        for (stored, initial) in initialised {
            let syntax = values::initial(self.file, initial, &stored.ty)?;
            let values = checker.initial_values(&syntax, &stored.ty)?;
            checker.set_initial(&stored, &values, &syntax.span)?;
        }
        Ok(())
    }
}

fn code(file: &TomlFile, functions: Option<&Written>) -> Result<Vec<Definition>> {
    let Some(functions) = functions else { return Ok(Vec::new()) };
    Ok(parse::declarations(&file.text(functions))?.into_iter().map(Definition::Code).collect())
}

/// The type and the initial value in an entry of `[variables]`, which is a type alone or `{ type, init }`.
fn type_and_initial<'v>(
    file: &TomlFile,
    entry: &'v Spanned<Value>,
) -> Result<(&'v Spanned<Value>, Option<&'v Spanned<Value>>)> {
    const KEYS: [&str; 2] = ["type", "init"];
    let Value::Table(table) = entry.get_ref() else { return Ok((entry, None)) };
    if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.get_ref().as_str())) {
        return Err(Error::unknown(&file.span(key), "key", key.get_ref(), KEYS));
    }
    let ty = table.get("type").ok_or_else(|| Error::at(&file.span(entry), "the key `type` is missing"))?;
    Ok((ty, table.get("init")))
}
