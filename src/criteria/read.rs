//! From an observer file to checked rules.

use super::automaton::{Automaton, START};
use super::definition::{Body, Definition};
use super::document::{self, Document, Kind};
use super::facts::Domain;
use super::rule::Rule;
use super::scenario::{self, Unfold};
use super::tokens::ObserverLocationId;
use super::vocabulary::Vocabulary;
use super::written::{LocationPattern, WrittenObserver, WrittenRule};
use super::{label, quoting};
use crate::base::error::{Error, Result};
use crate::base::spanned::Spanned;
use crate::base::toml_file::TomlFile;
use crate::base::{OrderedMap, suggest};
use crate::model::lang::ast::{self, TypeKind};
use crate::model::lang::check::Checker;
use crate::model::lang::check::clocks::forbid_clocks;
use crate::model::lang::code::Expr;
use crate::model::lang::operators::Binary;
use crate::model::lang::program::CellId;
use crate::model::lang::types::{Origin, Type};
use crate::model::toml_values::{Value, Written};
use crate::model::{syntax, toml_values as values};
use crate::semantics::clocks::{Clock, OwnClocks};

/// The location of the items that stand for faults. No rule leads there, and no other location has such a name.
pub const FAULT: &str = "(fault)";

/// Checks one criterion against the model, and adds its locations and rules to `automaton`.
pub fn read(automaton: &mut Automaton, checker: &mut Checker, definition: &Definition, unfold: Unfold) -> Result<()> {
    let file = &TomlFile(definition.file.clone());
    let document = match &definition.body {
        Body::Purpose(transitions) => return label::add_purpose(automaton, transitions, &checker.program.cells),
        Body::Document(document) if !document.faults => document,
        Body::Document(document) if document.has_automaton() || document.scenario.is_some() => {
            return Err(Error::at(
                &definition.file.span(0..0),
                "a criterion with `faults = true` has no other key but `description`",
            ));
        }
        Body::Document(_) => {
            let location = automaton.add_location(FAULT, vec![Type::INT]);
            automaton.locations[location].accepting = true;
            return Ok(());
        }
    };
    checker.scoped(|checker| match &document.scenario {
        Some(text) if document.has_automaton() => {
            let message =
                "a scenario stands in place of `kind`, `parameters`, `clocks`, `accepting`, `refusing` and rules";
            Err(Error::at(&file.span(text), message))
        }
        Some(text) => scenario::read(automaton, checker, &file.text(text), unfold),
        None => {
            let (parameters, clocks, locations) = Default::default();
            Reader { automaton, checker, file, parameters, clocks, locations }.read(document)
        }
    })
}

/// Reads the rules of one criterion.
struct Reader<'r, 'a> {
    automaton: &'r mut Automaton<'a>,
    checker: &'r mut Checker,
    file: &'r TomlFile,
    parameters: OrderedMap<String, CellId>,
    clocks: OrderedMap<String, Clock>,
    locations: OrderedMap<String, ObserverLocationId>,
}

impl Reader<'_, '_> {
    fn read(&mut self, document: &Document) -> Result<()> {
        let vocabulary = self.automaton.vocabulary;
        let mut rules = Vec::new();
        for rule in &document.rule {
            rules.push(WrittenRule::parse(self.file, rule).map_err(|error| with_hint(error, vocabulary, [rule]))?);
        }
        let observer = WrittenObserver::new(self.file, document, rules)?;

        self.declare_parameters(document)?;
        self.declare_clocks(document)?;
        self.declare_locations(&observer).map_err(|error| with_hint(error, vocabulary, &document.rule))?;
        for (written, rule) in observer.rules.iter().zip(&document.rule) {
            let checked = self.check_rule(written).map_err(|error| with_hint(error, vocabulary, [rule]))?;
            self.automaton.add_rule(&checked, &self.checker.program.cells)?;
        }
        Ok(())
    }

    /// All types are resolved first, so that no parameter hides the type of another.
    fn declare_parameters(&mut self, document: &Document) -> Result<()> {
        let mut types = Vec::new();
        for (name, value) in &document.parameters {
            types.push((values::name(self.file, name)?, self.parameter_type(name, value)?));
        }
        for (name, ty) in types {
            let cell = self.checker.temporary(&name.text, &ty, &name.span)?;
            self.checker.expose(cell)?;
            self.parameters.insert(name.text, cell);
        }
        Ok(())
    }

    fn declare_clocks(&mut self, document: &Document) -> Result<()> {
        let model = &self.automaton.vocabulary.model;
        for name in values::names(self.file, &document.clocks)? {
            if !model.is_timed() {
                let error = Error::at(&name.span, "the model has no clocks, so its steps have no times to compare");
                return Err(error.help("give the model a clock: `x = \"clock\"` under `[variables]`"));
            }
            if model.checker.lookup(&name.text).is_some() {
                let error = Error::at(&name.span, format!("the model has something called `{}` already", name.text));
                return Err(error.help("`clocks` lists the observer's own; `when` can compare the model's as they are"));
            }
            let cell = self.checker.temporary(&name.text, &Type::Clock, &name.span)?;
            self.checker.expose(cell)?;
            self.clocks.insert(name.text, self.checker.program.cells[cell].initial as Clock);
        }
        Ok(())
    }

    fn resets(&self, names: &[ast::Name]) -> Result<OwnClocks> {
        let clock = |name: &ast::Name| {
            self.clocks.get(&name.text).copied().ok_or_else(|| {
                let error = Error::at(&name.span, format!("`{}` is not among the observer's `clocks`", name.text));
                match self.automaton.vocabulary.model.checker.lookup(&name.text) {
                    Some(_) => error.help("a rule can reset only those, as an observer must not change the model"),
                    None => error.maybe_help(suggest::hint(&name.text, self.clocks.keys().map(String::as_str))),
                }
            })
        };
        names.iter().map(clock).collect()
    }

    fn parameter_type(&mut self, name: &Written, value: &Spanned<Value>) -> Result<Type> {
        let syntax = match values::domain(self.file, self.checker, name.get_ref(), value, Origin::NameList)? {
            syntax::Domain::Resolved(ty) => return Ok(ty),
            syntax::Domain::Written(syntax) => syntax,
        };
        if let TypeKind::Expr(expr) = &syntax.kind
            && let Some(word) = expr.as_name()
        {
            if let Some(domain) = Domain::named(word) {
                return Ok(self.automaton.vocabulary.ty(domain));
            }
            let domains = Domain::NAMED.map(|(name, _)| name);
            if self.checker.lookup(word).is_none() && suggest::nearest(word, domains).is_some() {
                return Err(Error::unknown(&syntax.span, "type", word, domains));
            }
        }
        match self.checker.data_type(&syntax)? {
            ty if ty.is_scalar() => Ok(ty),
            ty => Err(Error::at(
                &syntax.span,
                format!("expected a range, an enum, a small set or `bool`, found {}", ty.described()),
            )),
        }
    }

    fn declare_locations(&mut self, observer: &WrittenObserver) -> Result<()> {
        for written in observer.locations()? {
            // A purpose can leave its `start` for good, and with clocks a `start` has values. Neither can be shared.
            let location = if written.name == START && observer.kind != Kind::Purpose && self.clocks.is_empty() {
                ObserverLocationId::START
            } else {
                let types = (0..written.arity).map(|position| self.argument_type(&written.uses, position));
                let types = types.collect::<Result<_>>()?;
                self.automaton.add_location(written.name, types)
            };
            self.automaton.locations[location].accepting = observer.accepts(written.name);
            self.automaton.locations[location].is_timed = !self.clocks.is_empty();
            self.locations.insert(written.name.to_owned(), location);
        }
        Ok(())
    }

    /// The type of a location's argument: that of the parameters that stand there, or else of the first expression.
    fn argument_type(&mut self, uses: &[&LocationPattern], position: usize) -> Result<Type> {
        let parameters = uses.iter().filter_map(|pattern| self.as_parameter(&pattern.arguments[position]));
        if let Some(ty) = parameters.map(|cell| self.type_of(cell).clone()).reduce(wider) {
            return Ok(ty);
        }
        let first = &uses[0].arguments[position];
        if let Some(list) = self.list_that_names(first) {
            return Ok(list.clone());
        }
        Ok(match self.checker.value(first, None)?.ty {
            Type::Int(_) => Type::INT,
            ty => ty,
        })
    }

    fn as_parameter(&self, expr: &ast::Expr) -> Option<CellId> {
        self.parameters.get(expr.as_name()?).copied()
    }

    fn type_of(&self, cell: CellId) -> &Type {
        &self.checker.program.cells[cell].ty
    }

    /// The type of a parameter whose list has `expr`, a name that means nothing else.
    fn list_that_names(&self, expr: &ast::Expr) -> Option<&Type> {
        let name = expr.as_name().filter(|name| self.checker.lookup(name).is_none())?;
        self.parameters.values().map(|&cell| self.type_of(cell)).find(|ty| match ty {
            Type::Enum(list) => list.origin == Origin::NameList && list.number_of(name).is_some(),
            _ => false,
        })
    }

    /// The order of the conditions matters, as earlier ones protect later ones from faults.
    fn check_rule(&mut self, written: &WrittenRule) -> Result<Rule> {
        let (mut conditions, mut parameters) = (Vec::new(), self.parameters.values().copied().collect());
        let from_cells = self.argument_cells(&written.from, &mut conditions, &mut parameters)?;
        if let Some(when) = &written.when {
            conditions.push(self.checker.observed(when)?);
        }
        let to_cells = self.argument_cells(&written.to, &mut conditions, &mut parameters)?;

        let when = Expr::all(conditions, written.when.as_ref().map_or(&written.to.name.span, |when| &when.span));
        let [from, to] = [&written.from, &written.to].map(|end| self.locations[&end.name.text]);
        let (criterion, resets) = (self.automaton.criterion, self.resets(&written.resets)?);
        Ok(Rule { criterion, from, from_cells, to, to_cells, when, resets, parameters })
    }

    /// The cell of each argument. One that is not a plain parameter gets a fresh parameter, and a condition that
    /// equates the two.
    fn argument_cells(
        &mut self,
        pattern: &LocationPattern,
        conditions: &mut Vec<Expr>,
        parameters: &mut Vec<CellId>,
    ) -> Result<Vec<CellId>> {
        let location = self.locations[&pattern.name.text];
        let mut cells = Vec::new();
        for (argument, ty) in pattern.arguments.iter().zip(&self.automaton.locations[location].types) {
            if let Some(cell) = self.as_parameter(argument)
                && ty.accepts(self.type_of(cell))
                && !cells.contains(&cell)
            {
                cells.push(cell);
                continue;
            }
            let value = self.checker.value_of(argument, ty)?;
            self.checker.forbid_effects(&value)?;
            forbid_clocks(&value)?;

            let span = &argument.span;
            let cell = self.checker.temporary(span.text(), ty, span)?;
            conditions.push(Expr::binary(Binary::Equal, Expr::cell(cell, span), value, span));
            parameters.push(cell);
            cells.push(cell);
        }
        Ok(cells)
    }
}

/// The type that holds the values of both. A list of names gives way to the type that its names are from.
fn wider(first: Type, second: Type) -> Type {
    match (&first, &second) {
        (Type::Int(ours), Type::Int(theirs)) => Type::Int(ours.hull(*theirs)),
        (Type::Enum(list), _) if list.origin == Origin::NameList => second,
        _ => first,
    }
}

fn with_hint<'d>(error: Error, vocabulary: &Vocabulary, rules: impl IntoIterator<Item = &'d document::Rule>) -> Error {
    let parts = rules.into_iter().flat_map(|rule| [&rule.from, &rule.to].into_iter().chain(&rule.when));
    error.maybe_help(quoting::hint(vocabulary, parts.map(|part| part.get_ref().as_str())))
}
