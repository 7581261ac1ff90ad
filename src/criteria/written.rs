//! An observer's rules as they are written, and the checks on them that need no model.

use super::automaton::START;
use super::document::{self, Document, Kind};
use crate::base::error::{Error, Result};
use crate::base::toml_file::TomlFile;
use crate::base::{OrderedMap, counted, reachable, suggest};
use crate::model::lang::ast::{Expr, Name};
use crate::model::lang::parse;
use crate::model::toml_values as values;
use crate::model::toml_values::Written;

/// `name(arguments)` in a rule's `from` or `to`.
pub struct LocationPattern {
    pub name: Name,
    pub arguments: Vec<Expr>,
}

impl LocationPattern {
    fn parse(file: &TomlFile, written: &Written) -> Result<Self> {
        let expr = parse::expression(&file.text(written))?;
        match expr.as_call() {
            Some((name, arguments)) => Ok(LocationPattern { name, arguments: arguments.to_vec() }),
            None => Err(Error::at(&expr.span, "expected a location, such as `start` or `seen(X)`")),
        }
    }
}

pub struct WrittenRule {
    pub from: LocationPattern,
    pub to: LocationPattern,
    pub when: Option<Expr>,
    pub resets: Vec<Name>,
}

impl WrittenRule {
    pub fn parse(file: &TomlFile, rule: &document::Rule) -> Result<Self> {
        Ok(WrittenRule {
            from: LocationPattern::parse(file, &rule.from)?,
            to: LocationPattern::parse(file, &rule.to)?,
            when: values::expression(file, rule.when.as_ref())?,
            resets: values::names(file, &rule.reset)?,
        })
    }
}

/// A location, with every place where a rule names it.
pub struct WrittenLocation<'w> {
    pub name: &'w str,
    pub arity: usize,
    pub uses: Vec<&'w LocationPattern>,
}

pub struct WrittenObserver {
    pub kind: Kind,
    pub rules: Vec<WrittenRule>,
    accepting: Vec<Name>,
    refusing: Vec<Name>,
}

impl WrittenObserver {
    /// A mistyped location would silently give no items, so every location must be both reachable and of use.
    pub fn new(file: &TomlFile, document: &Document, rules: Vec<WrittenRule>) -> Result<Self> {
        let accepting = values::names(file, &document.accepting)?;
        if accepting.is_empty() {
            let error = Error::at(&file.0.span(0..0), "the observer accepts nothing");
            return Err(error.help("name the locations that are coverage items: `accepting = [\"done\"]`"));
        }
        let refusing = values::names(file, &document.refusing)?;

        let observer = WrittenObserver { kind: document.kind, rules, accepting, refusing };
        observer.check_ends()?;
        observer.check_reachable()?;
        observer.check_useful()?;
        Ok(observer)
    }

    pub fn accepts(&self, location: &str) -> bool {
        self.accepting.iter().any(|name| name.text == location)
    }

    fn leaving(&self, location: &str) -> impl Iterator<Item = &WrittenRule> {
        self.rules.iter().filter(move |rule| rule.from.name.text == location)
    }

    /// The mentions of locations that must be reachable.
    fn needed(&self) -> impl Iterator<Item = &Name> {
        self.rules.iter().map(|rule| &rule.from.name).chain(&self.accepting).chain(&self.refusing)
    }

    fn check_ends(&self) -> Result<()> {
        for Name { text, span } in &self.refusing {
            if self.kind != Kind::Purpose {
                return Err(Error::at(span, "only a test purpose can refuse").help("add `kind = \"purpose\"`"));
            }
            if self.accepts(text) {
                return Err(Error::at(span, format!("`{text}` both accepts and refuses")));
            }
            if let Some(rule) = self.leaving(text).next() {
                return Err(Error::at(&rule.from.name.span, format!("`{text}` is refusing, so no rule can leave it")));
            }
        }
        match self.accepting.iter().find(|name| name.text == START) {
            Some(name) => Err(Error::at(&name.span, "`start` cannot be accepting")),
            None => Ok(()),
        }
    }

    fn check_reachable(&self) -> Result<()> {
        let reached = reachable([START], |location| self.leaving(location).map(|rule| rule.to.name.text.as_str()));
        let Some(name) = self.needed().find(|name| !reached.contains(name.text.as_str())) else { return Ok(()) };
        let error = Error::at(&name.span, format!("no rules lead from `start` to `{}`", name.text));
        Err(error.maybe_help(suggest::hint(&name.text, reached)))
    }

    fn check_useful(&self) -> Result<()> {
        let is_an_end = |location: &str| self.accepts(location) || self.refusing.iter().any(|end| end.text == location);
        let leads_on = |location: &str| self.leaving(location).any(|rule| rule.to.name.text != location);
        let mut targets = self.rules.iter().map(|rule| &rule.to.name);
        let Some(name) = targets.find(|name| !is_an_end(&name.text) && !leads_on(&name.text)) else { return Ok(()) };

        let others = self.needed().map(|other| other.text.as_str()).filter(|other| *other != name.text);
        let error = Error::at(&name.span, format!("`{}` is not accepting, and no rule leaves it", name.text));
        Err(error.maybe_help(suggest::hint(&name.text, others)))
    }

    /// All locations, with the accepting ones first. Each has at least one use.
    pub fn locations(&self) -> Result<Vec<WrittenLocation<'_>>> {
        let mut uses: OrderedMap<&str, Vec<&LocationPattern>> =
            self.accepting.iter().map(|name| (name.text.as_str(), Vec::new())).collect();
        for pattern in self.rules.iter().flat_map(|rule| [&rule.to, &rule.from]) {
            uses.entry(&pattern.name.text).or_default().push(pattern);
        }

        let mut locations = Vec::new();
        for (name, uses) in uses {
            let arity = if name == START { 0 } else { uses[0].arguments.len() };
            if let Some(odd) = uses.iter().find(|pattern| pattern.arguments.len() != arity) {
                let message = format!("`{name}` has {} elsewhere", counted(arity, "argument"));
                return Err(Error::at(&odd.name.span, message));
            }
            locations.push(WrittenLocation { name, arity, uses });
        }
        Ok(locations)
    }
}
