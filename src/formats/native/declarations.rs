//! What one scope of a TOML model declares: the whole model, an instance of a process, or a refinement.
//!
//! TOML's tables have no order among them, so each constant and type is defined when something first needs it.

use super::document::{Channel, Document};
use crate::base::Map;
use crate::base::error::{Error, Result};
use crate::base::spanned::Spanned;
use crate::base::toml_file::TomlFile;
use crate::model::lang::ast::{Declaration, Expr, Name};
use crate::model::lang::check::{Checker, Symbol};
use crate::model::lang::mentions::Mentions;
use crate::model::lang::parse;
use crate::model::lang::program::Role;
use crate::model::lang::types::{Enumeration, Origin, Type};
use crate::model::syntax::Domain;
use crate::model::toml_values::{self as values, Parameters, Table, Value, Written};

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

    /// The parameters of an action or, if they must be `scalar`, of a process.
    pub fn parameters(
        &mut self,
        checker: &mut Checker,
        written: &Parameters,
        scalar: bool,
    ) -> Result<Vec<(Name, Type)>> {
        let mut parameters = Vec::new();
        for (name, value) in written {
            let ty = self.ty(checker, name.get_ref(), value)?;
            if !ty.is_data() {
                return Err(Error::at(&self.file.span(value), "a parameter cannot be a clock or a channel"));
            } else if scalar && !ty.is_scalar() {
                return Err(Error::at(
                    &self.file.span(value),
                    "`for` ranges over a range, an enum, a small set or `bool`",
                ));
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

        self.definitions.make_first(checker, self.definitions.entries.len())?;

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

pub enum Definition {
    Constant(Name, Expr),
    Type(Name, Domain),
    /// From `functions`.
    Code(Declaration),
}

enum Progress {
    Waiting(Definition),
    /// What it mentions is being defined.
    Begun,
    Made,
}

/// The definitions of one scope.
pub struct Definitions {
    /// The definitions of the tables, and then those of `functions`.
    entries: Vec<Progress>,
    /// The positions of the types and constants, which are all that can be made ahead of their turn.
    positions: Map<String, usize>,
    /// The positions of the functions.
    functions: Map<String, usize>,
    /// What the names of cells begin with.
    prefix: String,
}

/// A definition that has begun, and the positions of those that must be made before it, the first of them last.
struct Task {
    position: usize,
    definition: Definition,
    needs: Vec<usize>,
    is_circular: bool,
}

impl Definitions {
    pub fn new(definitions: Vec<Definition>, prefix: &str) -> Self {
        let (mut positions, mut functions) = (Map::default(), Map::default());
        for (position, definition) in definitions.iter().enumerate() {
            if let Some(name) = definition.type_or_constant() {
                positions.entry(name.text.clone()).or_insert(position);
            } else if let Definition::Code(Declaration::Function(function)) = definition {
                functions.insert(function.name.text.clone(), position);
            }
        }
        let entries = definitions.into_iter().map(Progress::Waiting).collect();
        Definitions { entries, positions, functions, prefix: prefix.to_owned() }
    }

    /// Makes the first `count` definitions.
    fn make_first(&mut self, checker: &mut Checker, count: usize) -> Result<()> {
        (0..count).try_for_each(|position| self.make(checker, position))
    }

    /// The type that `domain` stands for, once all that it mentions is defined.
    pub fn resolve(&mut self, checker: &mut Checker, domain: Domain) -> Result<Type> {
        for position in self.positions_of(&mentions_of(&domain)) {
            self.make(checker, position)?;
        }
        stored_type(checker, domain)
    }

    fn positions_of(&self, names: &[&str]) -> Vec<usize> {
        names.iter().filter_map(|&name| self.positions.get(name).copied()).collect()
    }

    /// Makes a definition after all that it needs. Chains can be as long as the file, so this does not recurse.
    fn make(&mut self, checker: &mut Checker, position: usize) -> Result<()> {
        let mut tasks = Vec::from_iter(self.begin(position));
        while let Some(mut task) = tasks.pop() {
            if let Some(needed) = task.needs.pop() {
                task.is_circular |= matches!(self.entries[needed], Progress::Begun);
                tasks.push(task);
                tasks.extend(self.begin(needed));
                continue;
            }
            // A cycle is no error by itself, as the name may also have a built-in meaning.
            let help = task.is_circular.then(|| "a type or a constant cannot be defined by itself".to_owned());
            let help = help.or_else(|| self.early_call(&task));
            task.definition.make(checker, &self.prefix).map_err(|error| error.maybe_help(help))?;
            self.entries[task.position] = Progress::Made;
        }
        Ok(())
    }

    /// Help for a definition that a table needs, if it calls one of `functions`, none of which is defined yet.
    fn early_call(&self, task: &Task) -> Option<String> {
        let is_in_table = !matches!(task.definition, Definition::Code(_));
        let is_early =
            |&at: &usize| matches!(self.entries[at], Progress::Waiting(_)) && (is_in_table || at < task.position);
        let name =
            task.definition.mentions().into_iter().find(|&name| self.functions.get(name).is_some_and(is_early))?;
        Some(format!(
            "a type or a constant that a table uses cannot call `{name}`: functions are defined after the variables"
        ))
    }

    /// Marks a definition as begun, unless it has begun already.
    fn begin(&mut self, position: usize) -> Option<Task> {
        let definition = match std::mem::replace(&mut self.entries[position], Progress::Begun) {
            Progress::Waiting(definition) => definition,
            earlier => {
                self.entries[position] = earlier;
                return None;
            }
        };
        let mut needs = self.positions_of(&definition.mentions());
        if matches!(definition, Definition::Code(_)) {
            // As in C, code sees only what stands above it.
            needs.retain(|&needed| needed < position);
        }
        needs.reverse();
        Some(Task { position, definition, needs, is_circular: false })
    }
}

impl Definition {
    fn type_or_constant(&self) -> Option<&Name> {
        match self {
            Definition::Constant(name, _) | Definition::Type(name, _) => Some(name),
            Definition::Code(Declaration::Type(binder)) => Some(&binder.name),
            Definition::Code(Declaration::Variable(variable)) if variable.constant => Some(&variable.name),
            Definition::Code(_) => None,
        }
    }

    fn mentions(&self) -> Vec<&str> {
        match self {
            Definition::Constant(_, value) => value.mentions(),
            Definition::Type(_, domain) => mentions_of(domain),
            Definition::Code(Declaration::Type(binder)) => binder.domain.mentions(),
            Definition::Code(Declaration::Variable(variable)) => variable.mentions(),
            // A function is made only in its turn, after all that it can see.
            Definition::Code(Declaration::Function(_)) => Vec::new(),
        }
    }

    fn make(self, checker: &mut Checker, prefix: &str) -> Result<()> {
        match self {
            Definition::Constant(name, syntax) => {
                let value = checker.value(&syntax, None)?;
                let number = checker.evaluate_constants(&[value.expr])?[0];
                checker.define(&name, Symbol::Constant(number, value.ty))
            }
            Definition::Type(name, domain) => {
                let ty = stored_type(checker, domain)?;
                checker.define(&name, Symbol::Type(named(ty, &name.text)))
            }
            Definition::Code(declaration) => checker.declare(&declaration, prefix),
        }
    }
}

fn mentions_of(domain: &Domain) -> Vec<&str> {
    match domain {
        Domain::Resolved(_) => Vec::new(),
        Domain::Written(syntax) => syntax.mentions(),
    }
}

fn stored_type(checker: &mut Checker, domain: Domain) -> Result<Type> {
    match domain {
        Domain::Resolved(ty) => Ok(ty),
        Domain::Written(syntax) => checker.stored_type(&syntax),
    }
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
