//! Constants, types and what `functions` declares. TOML's tables have no order among them, so each definition is made
//! when something first needs it, or else in its turn.

use crate::base::Map;
use crate::base::error::Result;
use crate::model::lang::ast::{Declaration, Expr, Name};
use crate::model::lang::check::{Checker, Symbol};
use crate::model::lang::mentions::Mentions;
use crate::model::lang::types::{Enumeration, Origin, Type};
use crate::model::syntax::Domain;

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
    pub prefix: String,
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
    pub fn make_first(&mut self, checker: &mut Checker, count: usize) -> Result<()> {
        (0..count).try_for_each(|position| self.make(checker, position))
    }

    pub fn make_all(&mut self, checker: &mut Checker) -> Result<()> {
        self.make_first(checker, self.entries.len())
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
