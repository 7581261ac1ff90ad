//! From an observer file to checked rules.

use std::sync::Arc;

use super::clause::{self, Clause, Rule};
use super::document::{self, Document, Kind};
use super::facts::Domain;
use super::scenario;
use super::tokens::{Spot, SpotId};
use super::vocabulary::Vocabulary;
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::base::stop::Allowance;
use crate::base::toml_file::TomlFile;
use crate::base::{OrderedMap, counted, suggest};
use crate::import::native::document::{Value, Written};
use crate::import::native::values;
use crate::lang::ast::{self, Name, TypeKind};
use crate::lang::check::Checker;
use crate::lang::code::Expr;
use crate::lang::operators::Binary;
use crate::lang::parse;
use crate::lang::program::CellId;
use crate::lang::types::{Origin, Type};
use crate::model::builder;
use crate::semantics::step::Choice;

/// `name(arguments)` in a rule's `from` or `to`.
struct Pattern {
    name: Name,
    arguments: Vec<ast::Expr>,
}

struct WrittenRule {
    from: Pattern,
    to: Pattern,
    when: Option<ast::Expr>,
}

/// Reads one criterion into the tables that all criteria share.
pub struct Reader<'a> {
    pub vocabulary: &'a Vocabulary,
    pub spots: &'a mut Vec<Spot>,
    pub clauses: &'a mut Vec<Clause>,
    pub known_paths: &'a mut Vec<Vec<Choice>>,
    pub criterion: usize,
    pub allowance: &'a Allowance,
}

type Parameters = OrderedMap<String, CellId>;

impl Reader<'_> {
    pub fn read(&mut self, checker: &mut Checker, source: &Arc<SourceFile>) -> Result<Document> {
        let file = TomlFile(source.clone());
        let document: Document = file.parse()?;
        if let Some(text) = &document.scenario {
            let has_locations = !document.accepting.is_empty() || !document.refusing.is_empty();
            if has_locations
                || !document.rule.is_empty()
                || !document.parameters.is_empty()
                || document.kind == Kind::Purpose
            {
                return Err(Error::at(
                    &file.span(text),
                    "a scenario stands in place of `kind`, `parameters`, `accepting`, `refusing` and rules",
                ));
            }
            checker.scoped(|checker| scenario::read(self, checker, &file.text(text)))?;
            return Ok(document);
        }
        let rules = document.rule.iter().map(|rule| parse_rule(&file, rule)).collect::<Result<Vec<_>>>()?;
        let accepting = values::names(&file, &document.accepting)?;
        if accepting.is_empty() {
            let error = Error::at(&source.span(0..0), "the observer accepts nothing");
            return Err(error.help("name the locations that are coverage items: `accepting = [\"done\"]`"));
        }
        let refusing = values::names(&file, &document.refusing)?;
        check_refusing(&rules, &accepting, &refusing, document.kind)?;
        check_locations(&rules, &accepting, &refusing)?;
        checker.scoped(|checker| {
            let parameters = self.declare_parameters(checker, &file, &document)?;
            let spots = self.declare_spots(checker, &parameters, &rules, &accepting, document.kind)?;
            for written in &rules {
                let rule = self.check_rule(checker, &parameters, &spots, written)?;
                self.clauses.extend(clause::plan(&rule, &checker.program.cells, self.vocabulary)?);
            }
            Ok(())
        })?;
        Ok(document)
    }

    fn declare_parameters(&self, checker: &mut Checker, file: &TomlFile, document: &Document) -> Result<Parameters> {
        let mut types = Vec::new();
        for (name, value) in &document.parameters {
            types.push((values::name(file, name)?, self.parameter_type(checker, file, name, value)?));
        }
        let mut parameters = Parameters::default();
        for (name, ty) in types {
            let cell = checker.temporary(&name.text, &ty, &name.span)?;
            checker.expose(cell)?;
            parameters.insert(name.text, cell);
        }
        Ok(parameters)
    }

    fn parameter_type(
        &self,
        checker: &mut Checker,
        file: &TomlFile,
        name: &Written,
        value: &crate::base::spanned::Spanned<Value>,
    ) -> Result<Type> {
        let syntax = match values::domain(file, checker, name.get_ref(), value, Origin::NameList)? {
            builder::Domain::Resolved(ty) => return Ok(ty),
            builder::Domain::Written(syntax) => syntax,
        };
        let word = if let TypeKind::Expr(expr) = &syntax.kind { expr.as_name() } else { None };
        if let Some((_, domain)) = Domain::NAMED.iter().find(|(name, _)| Some(*name) == word) {
            return Ok(self.vocabulary.ty(*domain));
        }
        let unknown = word.filter(|word| checker.lookup(word).is_none());
        match unknown.filter(|word| suggest::nearest(word, Domain::NAMED.map(|(name, _)| name)).is_some()) {
            Some(word) => Err(Error::unknown(&syntax.span, "type", word, Domain::NAMED.map(|(name, _)| name))),
            None => checker.scalar_type(&syntax),
        }
    }

    fn declare_spots(
        &mut self,
        checker: &mut Checker,
        parameters: &Parameters,
        rules: &[WrittenRule],
        accepting: &[Name],
        kind: Kind,
    ) -> Result<OrderedMap<String, SpotId>> {
        let mut uses: OrderedMap<&str, Vec<&Pattern>> =
            accepting.iter().map(|name| (name.text.as_str(), Vec::new())).collect();
        for pattern in rules.iter().flat_map(|rule| [&rule.to, &rule.from]) {
            uses.entry(&pattern.name.text).or_default().push(pattern);
        }
        let mut spots = OrderedMap::default();
        for (name, patterns) in uses {
            let arity = if name == "start" { 0 } else { patterns[0].arguments.len() };
            if let Some(odd) = patterns.iter().find(|pattern| pattern.arguments.len() != arity) {
                return Err(Error::at(
                    &odd.name.span,
                    format!("`{name}` has {} elsewhere", counted(arity, "argument")),
                ));
            }
            if name == "start" && kind != Kind::Purpose {
                spots.insert(name.to_owned(), SpotId::START);
                continue;
            }
            let types = (0..arity).map(|position| argument_type(checker, parameters, &patterns, position));
            spots.insert(name.to_owned(), self.spots.len().into());
            self.spots.push(Spot {
                name: name.to_owned(),
                criterion: self.criterion,
                types: types.collect::<Result<_>>()?,
                accepting: accepting.iter().any(|accepted| accepted.text == name),
                clauses: Vec::new(),
                live: rules.iter().any(|rule| rule.from.name.text == name),
            });
        }
        Ok(spots)
    }

    fn check_rule(
        &self,
        checker: &mut Checker,
        parameters: &Parameters,
        spots: &OrderedMap<String, SpotId>,
        written: &WrittenRule,
    ) -> Result<Rule> {
        let (from, to) = (spots[&written.from.name.text], spots[&written.to.name.text]);
        let mut all_parameters: Vec<CellId> = parameters.values().copied().collect();
        let mut conditions = Vec::new();
        // An argument that is more than a fresh parameter becomes one, and a condition that ties the two.
        let mut cells = |checker: &mut Checker, pattern: &Pattern, spot: SpotId, conditions: &mut Vec<Expr>| {
            let mut cells = Vec::new();
            for (argument, ty) in pattern.arguments.iter().zip(&self.spots[spot].types) {
                let plain = argument.as_name().and_then(|name| parameters.get(name).copied());
                if let Some(cell) =
                    plain.filter(|&cell| ty.accepts(&checker.program.cells[cell].ty) && !cells.contains(&cell))
                {
                    cells.push(cell);
                    continue;
                }
                let (span, value) = (&argument.span, checker.value_of(argument, ty)?);
                checker.forbid_effects(&value)?;
                let cell = checker.temporary(span.text(), ty, span)?;
                conditions.push(Expr::binary(Binary::Equal, Expr::cell(cell, span), value, span));
                all_parameters.push(cell);
                cells.push(cell);
            }
            Ok::<_, Error>(cells)
        };
        let from_cells = cells(checker, &written.from, from, &mut conditions)?;
        conditions.extend(written.when.as_ref().map(|when| checker.guard(when)).transpose()?);
        let to_cells = cells(checker, &written.to, to, &mut conditions)?;
        let span = written.when.as_ref().map_or(&written.to.name.span, |when| &when.span);
        Ok(Rule {
            criterion: self.criterion,
            from,
            from_cells,
            to,
            to_cells,
            when: Expr::all(conditions, span),
            parameters: all_parameters,
        })
    }
}

fn parse_rule(file: &TomlFile, rule: &document::Rule) -> Result<WrittenRule> {
    let pattern = |written: &Written| {
        let expr = parse::expression(&file.text(written))?;
        let (name, arguments) =
            expr.as_call().ok_or_else(|| Error::at(&expr.span, "expected a location, such as `start` or `seen(X)`"))?;
        Ok::<_, Error>(Pattern { name, arguments: arguments.to_vec() })
    };
    Ok(WrittenRule {
        from: pattern(&rule.from)?,
        to: pattern(&rule.to)?,
        when: values::expression(file, rule.when.as_ref())?,
    })
}

fn check_refusing(rules: &[WrittenRule], accepting: &[Name], refusing: &[Name], kind: Kind) -> Result<()> {
    for Name { text, span } in refusing {
        if kind != Kind::Purpose {
            return Err(Error::at(span, "only a test purpose can refuse").help("add `kind = \"purpose\"`"));
        } else if accepting.iter().any(|accepted| accepted.text == *text) {
            return Err(Error::at(span, format!("`{text}` both accepts and refuses")));
        } else if let Some(rule) = rules.iter().find(|rule| rule.from.name.text == *text) {
            return Err(Error::at(&rule.from.name.span, format!("`{text}` is refusing, so no rule can leave it")));
        }
    }
    Ok(())
}

/// A mistyped location would silently give no items, so every location must be both reachable and of use.
fn check_locations(rules: &[WrittenRule], accepting: &[Name], refusing: &[Name]) -> Result<()> {
    let mut reached = crate::base::OrderedSet::from_iter(["start"]);
    let mut expanded = 0;
    while let Some(&name) = reached.get_index(expanded) {
        reached.extend(rules.iter().filter(|rule| rule.from.name.text == name).map(|rule| rule.to.name.text.as_str()));
        expanded += 1;
    }
    if let Some(name) = accepting.iter().find(|name| name.text == "start") {
        return Err(Error::at(&name.span, "`start` cannot be accepting"));
    }
    let needed = || rules.iter().map(|rule| &rule.from.name).chain(accepting).chain(refusing);
    if let Some(name) = needed().find(|name| !reached.contains(name.text.as_str())) {
        let error = Error::at(&name.span, format!("no rules lead from `start` to `{}`", name.text));
        return Err(error.maybe_help(suggest::hint(&name.text, reached.iter().copied())));
    }
    let leads_on = |name: &Name| {
        let leaves = |rule: &WrittenRule| rule.from.name.text == name.text && rule.to.name.text != name.text;
        rules.iter().any(leaves) || accepting.iter().chain(refusing).any(|end| end.text == name.text)
    };
    match rules.iter().map(|rule| &rule.to.name).find(|name| !leads_on(name)) {
        Some(name) => {
            let error = Error::at(&name.span, format!("`{}` is not accepting, and no rule leaves it", name.text));
            Err(error.maybe_help(suggest::hint(
                &name.text,
                needed().map(|name| name.text.as_str()).filter(|other| *other != name.text),
            )))
        }
        None => Ok(()),
    }
}

/// The type of a location's argument: that of the parameters that stand there, or else of the first expression.
fn argument_type(
    checker: &mut Checker,
    parameters: &Parameters,
    patterns: &[&Pattern],
    position: usize,
) -> Result<Type> {
    let written = patterns.iter().filter_map(|pattern| parameters.get(pattern.arguments[position].as_name()?));
    let types = written.map(|&cell| checker.program.cells[cell].ty.clone());
    let widest = types.reduce(|so_far, next| match (&so_far, &next) {
        (Type::Int(ours), Type::Int(theirs)) => Type::Int(ours.hull(*theirs)),
        (Type::Enum(list), _) if list.origin == Origin::NameList => next,
        _ => so_far,
    });
    let first = patterns[0].arguments[position].as_name().filter(|name| checker.lookup(name).is_none());
    let lists_it = |ty: &Type| matches!(ty, Type::Enum(list) if list.origin == Origin::NameList && list.names().any(|name| Some(name) == first));
    match widest.or_else(|| parameters.values().map(|&cell| checker.program.cells[cell].ty.clone()).find(lists_it)) {
        Some(ty) => Ok(ty),
        None => match checker.value(&patterns[0].arguments[position], None)?.ty {
            Type::Int(_) => Ok(Type::INT),
            ty => Ok(ty),
        },
    }
}
