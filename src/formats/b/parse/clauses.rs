//! A machine's header and clauses.

use super::Parser;
use super::tokens::{CLAUSES, Class};
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::formats::b::syntax::{Link, Machine, Node, Operation, Reference, unsupported};
use crate::model::lang::ast::Name;

impl Parser<'_> {
    pub(super) fn machine(&mut self) -> Result<Machine> {
        let first = self.peek().clone();
        match first.text() {
            "MACHINE" | "MODEL" | "SYSTEM" => self.advance(),
            "REFINEMENT" => return Err(unsupported(&first.span, "a `REFINEMENT` is")),
            "IMPLEMENTATION" => return Err(unsupported(&first.span, "an `IMPLEMENTATION` is")),
            _ => return Err(self.expected("`MACHINE`")),
        };
        let mut machine = Machine {
            name: self.name()?,
            parameters: self.listed_in("(", ")")?,
            references: Vec::new(),
            promoted: Vec::new(),
            sets: Vec::new(),
            constants: Vec::new(),
            variables: Vec::new(),
            properties: Vec::new(),
            invariant: None,
            initialisation: None,
            operations: Vec::new(),
            has_assertions: false,
            preferences: self.preferences()?,
        };
        let mut seen = Set::default();
        while !self.take("END") {
            let token = self.peek();
            if !CLAUSES.contains(&token.text()) {
                return Err(self.expected("a clause or `END`"));
            } else if !seen.insert(token.text().replace("IZ", "IS")) || token.is("DEFINITIONS") {
                return Err(Error::at(&token.span, format!("the machine has `{}` twice", token.text())));
            }
            self.clause(&mut machine)?;
        }
        if self.peek().class == Class::End { Ok(machine) } else { Err(self.expected("the end of the file")) }
    }

    fn clause(&mut self, machine: &mut Machine) -> Result<()> {
        let keyword = self.advance();
        match keyword.text() {
            "SEES" | "USES" => machine.references.extend(self.references(Link::Sees)?),
            "INCLUDES" => machine.references.extend(self.references(Link::Includes)?),
            "EXTENDS" => machine.references.extend(self.references(Link::Extends)?),
            "PROMOTES" => machine.promoted = self.separated(",", Self::name)?,
            "SETS" => machine.sets = self.separated(";", Self::set)?,
            "CONSTRAINTS" => machine.properties.insert(0, self.formula()?),
            "PROPERTIES" => machine.properties.push(self.formula()?),
            "INVARIANT" => machine.invariant = Some(self.formula()?),
            "INITIALISATION" | "INITIALIZATION" => machine.initialisation = Some(self.substitution()?),
            "OPERATIONS" | "EVENTS" if self.peek().is("END") => {}
            "OPERATIONS" | "EVENTS" => machine.operations.extend(self.separated(";", Self::operation)?),
            "ASSERTIONS" => machine.has_assertions = !self.separated(";", Self::formula)?.is_empty(),
            clause if clause.ends_with("CONSTANTS") => machine.constants.extend(self.separated(",", Self::name)?),
            clause if clause.ends_with("VARIABLES") => machine.variables.extend(self.separated(",", Self::name)?),
            clause => return Err(unsupported(&keyword.span, &format!("`{clause}` is"))),
        }
        Ok(())
    }

    fn preferences(&mut self) -> Result<Vec<(String, Node)>> {
        const READ: [&str; 3] = ["SET_PREF_MAXINT", "SET_PREF_MININT", "SET_PREF_DEFAULT_SETSIZE"];
        let (definitions, at) = (self.definitions, self.peek().span.clone());
        let names = definitions.names().filter(|name| READ.contains(name) || name.starts_with("scope_"));
        names.map(|name| Ok((name.to_owned(), self.expand(name, &at, Self::formula)?))).collect()
    }

    /// The names between two brackets, or none if no bracket opens here.
    fn listed_in(&mut self, opener: &str, closer: &str) -> Result<Vec<Name>> {
        if !self.take(opener) {
            return Ok(Vec::new());
        }
        let names = self.separated(",", Self::name)?;
        self.expect(closer).map(|()| names)
    }

    fn references(&mut self, link: Link) -> Result<Vec<Reference>> {
        self.separated(",", |parser| {
            let name = parser.name()?;
            let arguments = if parser.take("(") { parser.bracketed(")")? } else { Vec::new() };
            Ok(Reference { link, name, arguments })
        })
    }

    fn set(&mut self) -> Result<(Name, Vec<Name>)> {
        let name = self.name()?;
        if self.take("=") && !self.peek().is("{") {
            return Err(self.expected("`{`"));
        }
        Ok((name, self.listed_in("{", "}")?))
    }

    fn operation(&mut self) -> Result<Operation> {
        let none = Node::list(Vec::new(), &self.peek().span);
        let mut results = none.clone();
        if self.ahead(1).is(",") || self.ahead(1).is("<--") {
            results = self.names()?;
            self.expect("<--")?;
        }
        let (name, mut parameters) = (self.name()?, none);
        if self.take("(") {
            parameters = self.names()?;
            self.expect(")")?;
        }
        self.expect("=")?;
        let body = self.parallel()?;
        Ok(Operation { span: self.since(&results.span), name, results, parameters, body })
    }
}
