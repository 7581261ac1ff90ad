//! The words that observers add to the expression language.

use std::sync::Arc;

use super::facts::{Domain, Predicate};
use super::vocabulary::Vocabulary;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::lang::ast::{self, Name};
use crate::lang::check::{Checker, Extension, Symbol, Typed, expect_arguments};
use crate::lang::code::{Expr, ExprKind};
use crate::lang::program::{ActionId, CellId, Direction};
use crate::lang::types::Type;

pub struct Predicates {
    vocabulary: Arc<Vocabulary>,
    edge_owners: Arc<[i64]>,
    location_owners: Arc<[i64]>,
}

impl Predicates {
    pub fn new(vocabulary: Arc<Vocabulary>) -> Self {
        let model = &vocabulary.model;
        Predicates {
            edge_owners: model.visible_edges().map(|(_, edge)| i64::from(edge.process.0)).collect(),
            location_owners: model.locations.iter().map(|location| i64::from(location.process.0)).collect(),
            vocabulary,
        }
    }

    fn query(
        &self,
        checker: &mut Checker,
        predicate: Predicate,
        name: &str,
        arguments: &[ast::Expr],
        span: &Span,
    ) -> Result<Typed> {
        let domains = predicate.domains();
        expect_arguments(name, domains.len(), arguments.len(), span)?;
        let values = arguments
            .iter()
            .zip(domains)
            .map(|(syntax, &domain)| checker.value_of(syntax, &self.vocabulary.ty(domain)));
        let values = values.collect::<Result<Vec<Expr>>>()?;
        let ty = match (predicate, values[0].as_constant()) {
            (Predicate::Value, Some(position)) => {
                let cell = self.vocabulary.variables.ids[position as usize];
                return Ok(Typed { expr: Expr::cell(cell, span), ty: checker.program.cells[cell].ty.clone() });
            }
            (Predicate::Value, None) => Type::INT,
            _ => Type::Bool,
        };
        Ok(Typed { expr: Expr::new(ExprKind::Query(predicate as u32, values), span), ty })
    }

    fn owner(&self, checker: &mut Checker, arguments: &[ast::Expr], span: &Span) -> Result<Typed> {
        expect_arguments("process", 1, arguments.len(), span)?;
        let mut of = |domain, owners: &Arc<[i64]>| {
            checker
                .value_of(&arguments[0], &self.vocabulary.ty(domain))
                .map(|position| Expr::lookup(owners.clone(), position))
        };
        let expr = of(Domain::Edge, &self.edge_owners)
            .or_else(|error| of(Domain::Location, &self.location_owners).map_err(|_| error))?;
        Ok(Typed { expr, ty: self.vocabulary.ty(Domain::Process) })
    }

    /// `query(Q)`: for each query, that `Q` is that one and its condition holds.
    fn satisfies(&self, checker: &mut Checker, arguments: &[ast::Expr], span: &Span) -> Result<Typed> {
        expect_arguments("query", 1, arguments.len(), span)?;
        let chosen = checker.value_of(&arguments[0], &self.vocabulary.ty(Domain::Query))?;
        let mut cases = Vec::new();
        for (position, (_, condition)) in (0..).zip(&self.vocabulary.model.annotations.queries) {
            cases.push(Expr::all(
                vec![chosen.clone().equals(position), checker.as_in_the_model(|checker| checker.guard(condition))?],
                span,
            ));
        }
        Ok(Typed { expr: Expr::any(cases, span), ty: Type::Bool })
    }

    fn parameter(&self, action: ActionId, name: &str) -> Option<CellId> {
        let program = self.vocabulary.model.program();
        program.actions[action].parameters.iter().copied().find(|&cell| program.cells[cell].name == name)
    }

    /// `money.amount`, where `actions` are the input and the output of that name.
    fn named_argument(&self, actions: &[ActionId], member: &Name) -> Result<Typed> {
        let program = self.vocabulary.model.program();
        let cells: Vec<CellId> = actions.iter().filter_map(|&action| self.parameter(action, &member.text)).collect();
        match cells[..] {
            [cell] => Ok(Typed { expr: Expr::cell(cell, &member.span), ty: program.cells[cell].ty.clone() }),
            [] => {
                let known = actions.iter().flat_map(|&action| &program.actions[action].parameters);
                Err(Error::unknown(
                    &member.span,
                    "parameter",
                    &member.text,
                    known.map(|&cell| program.cells[cell].name.as_str()),
                ))
            }
            _ => Err(Error::at(&member.span, "both an input and an output have this name and this parameter")),
        }
    }

    /// `A.amount`, where the observer's parameter `A`, in `chooser`, ranges over `actions`.
    fn chosen_argument(&self, chooser: CellId, actions: &[ActionId], member: &Name) -> Result<Typed> {
        let span = &member.span;
        let mut chosen: Option<Typed> = None;
        for (position, &action) in actions.iter().enumerate() {
            let Some(cell) = self.parameter(action, &member.text) else { continue };
            let own = self.vocabulary.model.cells()[cell].ty.clone();
            let absent =
                Typed { expr: Expr::new(ExprKind::Query(Predicate::Absent as u32, Vec::new()), span), ty: own.clone() };
            let Typed { expr: others, ty } = chosen.unwrap_or(absent);
            if !ty.accepts(&own) {
                return Err(Error::at(span, format!("`{}` has different types in different actions", member.text)));
            }
            let is_chosen = Expr::cell(chooser, span).equals(position as i64);
            chosen = Some(Typed { expr: Expr::conditional(is_chosen, Expr::cell(cell, span), others, span), ty });
        }
        chosen.map_or_else(|| self.named_argument(actions, member), Ok)
    }
}

impl Extension for Predicates {
    fn call(&self, checker: &mut Checker, name: &Name, arguments: &[ast::Expr], span: &Span) -> Option<Result<Typed>> {
        match name.text.as_str() {
            "query" => Some(self.satisfies(checker, arguments, span)),
            "process" => Some(self.owner(checker, arguments, span)),
            "old" => Some(expect_arguments("old", 1, arguments.len(), span).and_then(|()| {
                let Typed { expr, ty } = checker.value(&arguments[0], None)?;
                Ok(Typed { expr: Expr::new(ExprKind::Old(expr.into()), span), ty })
            })),
            word => {
                let overloads = Predicate::SIGNATURES.iter().filter(|(_, own, _)| *own == word);
                let (predicate, ..) =
                    overloads.min_by_key(|(_, _, domains)| domains.len().abs_diff(arguments.len()))?;
                Some(self.query(checker, *predicate, word, arguments, span))
            }
        }
    }

    fn member(&self, checker: &Checker, owner: &str, member: &Name) -> Option<Result<Typed>> {
        if let Some(Symbol::Stored(stored)) = checker.lookup(owner) {
            match self.vocabulary.domain_of(&stored.ty) {
                Some(Domain::Input) => {
                    return Some(self.chosen_argument(stored.place.base, &self.vocabulary.inputs.ids, member));
                }
                Some(Domain::Output) => {
                    return Some(self.chosen_argument(stored.place.base, &self.vocabulary.outputs.ids, member));
                }
                _ => {}
            }
        }
        let named =
            [Direction::Input, Direction::Output].map(|direction| checker.program.action_named(direction, owner));
        let actions: Vec<ActionId> = named.into_iter().flatten().collect();
        (!actions.is_empty()).then(|| self.named_argument(&actions, member))
    }

    fn function_names(&self) -> Vec<&str> {
        let predicates = Predicate::SIGNATURES.iter().map(|(_, name, _)| *name).filter(|name| !name.is_empty());
        predicates.chain(["process", "old", "query"]).collect()
    }
}
