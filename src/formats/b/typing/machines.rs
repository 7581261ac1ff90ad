//! Reads the machines that one refers to, and joins them into a system.

use std::sync::Arc;

use super::sizes::Sizes;
use super::types::Ty;
use super::{Role, Scope, System, Typer};
use crate::base::OrderedMap;
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::formats::b::operators::Op;
use crate::formats::b::syntax::{Link, Machine, Node, Operation, Reference, Substitution as Do, SymbolId};
use crate::formats::b::{Files, Options, Reading, limits, parse};
use crate::model::lang::ast::Name;
use crate::model::lang::check::{declared_twice, expect_arguments};
use crate::model::lang::types::{Enumeration, Origin};

/// What a machine offers to those that refer to it. The names of a renamed one have its prefix.
#[derive(Clone, Default)]
struct Instance {
    names: Scope,
    parameters: Vec<SymbolId>,
    operations: OrderedMap<String, Arc<Operation>>,
    is_included: bool,
}

struct Linker<'a> {
    typer: Typer,
    files: &'a mut Files,
    /// By their names with all prefixes, each after those that it refers to.
    instances: OrderedMap<String, Instance>,
    /// The machines that are being read, to find a cycle.
    open: Vec<String>,
    /// The sets and constants of each machine. Its renamed instances share them.
    shared: OrderedMap<String, Scope>,
    properties: Vec<Node>,
    invariants: Vec<Node>,
    initialisations: Vec<Node>,
    preferences: Vec<(String, Node)>,
    has_assertions: bool,
    count: usize,
}

pub fn system(file: &Arc<SourceFile>, files: &mut Files, options: &Options) -> Result<System> {
    let machine = parse::machine(file, files)?;
    let name = machine.name.clone();
    let mut linker = Linker {
        typer: Typer::default(),
        files,
        instances: OrderedMap::default(),
        open: vec![file.stem()],
        shared: OrderedMap::default(),
        properties: Vec::new(),
        invariants: Vec::new(),
        initialisations: Vec::new(),
        preferences: Vec::new(),
        has_assertions: false,
        count: 0,
    };
    let main = linker.instantiate(machine, "", false)?;
    linker.finish(name, main, options)
}

impl Linker<'_> {
    /// `has_arguments` tells whether the machine that includes this one gives its parameters their values.
    fn instantiate(&mut self, mut machine: Machine, prefix: &str, has_arguments: bool) -> Result<Instance> {
        self.preferences.append(&mut machine.preferences);
        self.has_assertions |= machine.has_assertions;
        let referred = machine.references.iter().map(|reference| self.referred(reference, prefix));
        let referred = referred.collect::<Result<Vec<_>>>()?;

        self.count += 1;
        (self.typer.instance, self.typer.scopes) = (self.count, vec![Scope::default()]);
        self.typer.callable.clear();
        self.typer.seen_operations.clear();
        let mut own = Instance::default();
        for (reference, other) in machine.references.iter().zip(&referred) {
            self.take_in(reference, other, &mut own)?;
        }
        own.parameters = self.declare_parameters(&machine.parameters, prefix, has_arguments)?;
        let before = self.typer.scopes[0].len();
        self.declare_data(&machine, prefix)?;
        own.names.extend(self.typer.scopes[0][before..].iter().map(|(name, &symbol)| (name.clone(), symbol)));

        for (reference, other) in machine.references.iter_mut().zip(&referred) {
            self.pass_arguments(reference, other)?;
        }
        self.check_text(machine, &mut own).map(|()| own)
    }

    fn referred(&mut self, Reference { link, name, .. }: &Reference, outer: &str) -> Result<Instance> {
        let is_included = *link != Link::Sees;
        let key = if is_included { format!("{outer}{}", name.text) } else { name.text.clone() };
        let (prefix, stem) = key.split_at(key.rfind('.').map_or(0, |dot| dot + 1));
        if self.open.iter().any(|open| open == stem) {
            return Err(Error::at(&name.span, format!("the machine `{stem}` refers to itself")));
        } else if self.instances.len() + self.open.len() > limits::FILES {
            return Err(Error::at(&name.span, format!("too many machines: the limit is {}", limits::FILES)));
        }
        if !self.instances.contains_key(&key) {
            let machine = parse::machine(&self.files.beside(&name.span, &format!("{stem}.mch"))?, self.files)?;
            self.open.push(stem.to_owned());
            let instance = self.instantiate(machine, prefix, is_included)?;
            self.open.pop();
            self.instances.insert(key.clone(), instance);
        }
        let instance = &mut self.instances[&key];
        if is_included && std::mem::replace(&mut instance.is_included, true) {
            return Err(Error::at(&name.span, format!("the machine `{key}` is included twice")));
        }
        Ok(instance.clone())
    }

    /// Brings the names and operations of the `other` machine into scope.
    fn take_in(
        &mut self,
        Reference { link, name, .. }: &Reference,
        other: &Instance,
        own: &mut Instance,
    ) -> Result<()> {
        let prefix = &name.text[..name.text.rfind('.').map_or(0, |dot| dot + 1)];
        for (text, &symbol) in &other.names {
            let is_renamed = matches!(self.typer.symbols[symbol].role, Role::Variable(_));
            let text = if is_renamed { format!("{prefix}{text}") } else { text.clone() };
            self.typer.bring_in(&Name::new(&text, &name.span), symbol)?;
            own.names.extend((*link != Link::Sees).then_some((text, symbol)));
        }
        for (text, operation) in &other.operations {
            let named = (format!("{prefix}{text}"), operation.clone());
            own.operations.extend((*link == Link::Extends).then(|| named.clone()));
            self.typer.seen_operations.extend((*link == Link::Sees).then(|| named.0.clone()));
            self.typer.callable.extend([named]);
        }
        Ok(())
    }

    fn declare_parameters(&mut self, names: &[Name], prefix: &str, has_arguments: bool) -> Result<Vec<SymbolId>> {
        let declare = |name: &Name| match has_arguments || name.text.chars().any(char::is_lowercase) {
            true => self.declare_renamed(name, Role::Constant, prefix),
            false => self.declare_set(name, &[]),
        };
        names.iter().map(declare).collect()
    }

    fn declare_renamed(&mut self, name: &Name, role: Role, prefix: &str) -> Result<SymbolId> {
        let symbol = self.typer.declare(name, role)?;
        self.typer.symbols[symbol].name.text.insert_str(0, prefix);
        Ok(symbol)
    }

    fn declare_set(&mut self, name: &Name, members: &[Name]) -> Result<SymbolId> {
        let typer = &mut self.typer;
        let number = typer.sets.len();
        typer.sets.push((name.clone(), members.to_vec()));
        for (position, member) in (0..).zip(members) {
            let symbol = typer.declare(member, Role::Member(position))?;
            typer.symbols[symbol].ty = Ty::Given(number);
        }
        let symbol = typer.declare(name, Role::Set(number))?;
        typer.symbols[symbol].ty = Ty::Given(number).set();
        Ok(symbol)
    }

    fn declare_data(&mut self, machine: &Machine, prefix: &str) -> Result<()> {
        let (key, before) = (machine.name.span.file_name(), self.typer.scopes[0].len());
        if let Some(shared) = self.shared.get(key) {
            self.typer.scopes[0].extend(shared.clone());
        } else {
            machine.sets.iter().try_for_each(|(name, members)| self.declare_set(name, members).map(drop))?;
            machine.constants.iter().try_for_each(|name| self.typer.declare(name, Role::Constant).map(drop))?;
            let declared = self.typer.scopes[0][before..].iter().map(|(name, &symbol)| (name.clone(), symbol));
            self.shared.insert(key.to_owned(), declared.collect());
        }
        let role = Role::Variable(self.typer.instance);
        machine.variables.iter().try_for_each(|name| self.declare_renamed(name, role, prefix).map(drop))
    }

    fn pass_arguments(&mut self, reference: &mut Reference, other: &Instance) -> Result<()> {
        let Reference { link, name, arguments } = reference;
        let expected = if *link == Link::Sees { 0 } else { other.parameters.len() };
        expect_arguments(&name.text, expected, arguments.len(), &name.span)?;
        for (argument, &parameter) in arguments.drain(..).zip(&other.parameters) {
            let span = argument.span.clone();
            let mut equation = Node::op(Op::Equal, vec![Node::symbol(parameter, &span), argument], &span);
            self.typer.check(&mut equation, &Ty::Predicate)?;
            self.properties.insert(0, equation);
        }
        Ok(())
    }

    fn check_text(&mut self, machine: Machine, own: &mut Instance) -> Result<()> {
        let typer = &mut self.typer;
        for mut property in machine.properties {
            typer.check(&mut property, &Ty::Predicate)?;
            let variables = typer.symbols.iter_enumerated().filter(|(_, own)| matches!(own.role, Role::Variable(_)));
            if property.mentions(&Vec::from_iter(variables.map(|(symbol, _)| symbol))) {
                return Err(Error::at(&property.span, "the properties of constants cannot depend on variables"));
            }
            self.properties.push(property);
        }
        if let Some(mut invariant) = machine.invariant {
            typer.check(&mut invariant, &Ty::Predicate)?;
            self.invariants.push(invariant);
        }
        if let Some(mut initialisation) = machine.initialisation {
            typer.substitution(&mut initialisation)?;
            self.initialisations.push(initialisation);
        }
        for name in &machine.promoted {
            let known = typer.callable.keys().map(String::as_str);
            let unknown = || Error::unknown(&name.span, "operation", &name.text, known);
            own.operations.insert(name.text.clone(), typer.callable.get(&name.text).ok_or_else(unknown)?.clone());
        }
        for mut operation in machine.operations {
            typer.check_operation(&mut operation)?;
            let name = operation.name.clone();
            if own.operations.insert(name.text.clone(), operation.into()).is_some() {
                return Err(declared_twice(&name));
            }
        }
        typer.settle_overloads()
    }

    /// The operations of the `main` machine and, as in ProB, of those that are only seen.
    fn operations(&self, main: Instance) -> Result<Vec<Operation>> {
        let seen = self.instances.iter().filter(|(_, instance)| !instance.is_included);
        let prefixed = seen.map(|(key, instance)| (&key[..key.rfind('.').map_or(0, |dot| dot + 1)], instance));
        let mut operations = OrderedMap::default();
        for (prefix, instance) in [("", &main)].into_iter().chain(prefixed) {
            for (text, operation) in &instance.operations {
                let name = Name::new(&format!("{prefix}{text}"), &operation.name.span);
                if operations
                    .insert(name.text.clone(), Operation { name: name.clone(), ..(**operation).clone() })
                    .is_some()
                {
                    return Err(declared_twice(&name));
                }
            }
        }
        Ok(operations.into_values().collect())
    }

    fn finish(mut self, name: Name, main: Instance, options: &Options) -> Result<System> {
        let operations = self.operations(main)?;
        let Typer { mut symbols, mut unifier, sets, strings, differences, .. } = std::mem::take(&mut self.typer);
        for symbol in &mut symbols {
            symbol.ty = unifier.resolved(&symbol.ty, &symbol.name.span)?;
            if symbol.role != Role::Local && matches!(symbol.ty, Ty::Unknown(_)) {
                let Name { text, span } = &symbol.name;
                return Err(Error::at(span, format!("cannot tell the type of `{text}`"))
                    .help(format!("say which set it is in, as in `{text} : 0..9`")));
            }
        }
        let with_role = |wanted: fn(Role) -> bool| {
            Vec::from_iter(symbols.iter_enumerated().filter(|(_, own)| wanted(own.role)).map(|(symbol, _)| symbol))
        };
        let span = self.properties.last().map_or(&name.span, |last| &last.span).clone();
        let properties = Node::op(Op::And, self.properties, &span);
        let mut sizes = Sizes::new(options, &self.preferences, &properties, &symbols);
        let (sets, implementable) = (sizes.sets(&sets)?, sizes.implementable()?);
        let sizes = sizes.stated(implementable);
        Ok(System {
            sets,
            strings: Enumeration::new("STRING", strings, Origin::Declared),
            constants: with_role(|role| role == Role::Constant),
            variables: with_role(|role| matches!(role, Role::Variable(_))),
            invariant: Node::op(Op::And, self.invariants, &name.span),
            initialisation: Node::action(Do::Sequence, self.initialisations, &name.span),
            most_members: options.max_members.map_or(limits::MEMBERS, |most| most.max(1).into()),
            properties,
            operations,
            implementable,
            sizes,
            has_assertions: self.has_assertions,
            differences,
            reading: Reading::default(),
            symbols,
            name,
        })
    }
}
