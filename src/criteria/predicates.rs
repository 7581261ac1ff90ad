//! Extends the type checker with the predicates and functions of observers.

use super::facts::{Domain, Predicate};
use super::vocabulary::Vocabulary;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::ast::{self, Name};
use crate::model::lang::check::{Checker, Extension, Operand, Symbol, Typed, expect_arguments};
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::program::{ActionId, CellId, Direction};
use crate::model::lang::types::Type;

impl Vocabulary {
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
        let mut values = Vec::new();
        for (syntax, &domain) in arguments.iter().zip(domains) {
            values.push(checker.value_of(syntax, &self.ty(domain))?);
        }

        let ty = match (predicate, values.first().and_then(Expr::as_constant)) {
            (Predicate::Value, Some(position)) => {
                let cell = self.variables.ids[position as usize];
                return Ok(Typed { expr: Expr::cell(cell, span), ty: checker.program.cells[cell].ty.clone() });
            }
            (Predicate::Value, None) => Type::INT,
            _ => Type::Bool,
        };
        let ask = |predicate: Predicate| Expr::new(ExprKind::Query(predicate as u32, values.clone()), span);
        if predicate == Predicate::Boundary && !self.behaviours.moments.is_empty() {
            let at_a_moment = Expr::all(vec![ask(Predicate::Moment), ask(Predicate::OnTime)], span);
            return Ok(Typed { expr: Expr::any(vec![ask(predicate), at_a_moment], span), ty });
        }
        Ok(Typed { expr: ask(predicate), ty })
    }

    /// Checks `process(E)` or `process(L)`. An argument that is neither is reported as an unknown edge.
    fn owner(&self, checker: &mut Checker, arguments: &[ast::Expr], span: &Span) -> Result<Typed> {
        expect_arguments("process", 1, arguments.len(), span)?;
        let mut position_in = |domain| checker.value_of(&arguments[0], &self.ty(domain));
        let (owners, position) = match position_in(Domain::Edge) {
            Ok(edge) => (self.model.visible_edges().map(|(_, edge)| i64::from(edge.process.0)).collect(), edge),
            Err(no_edge) => {
                let owners = self.model.locations.iter().map(|location| i64::from(location.process.0));
                (owners.collect(), position_in(Domain::Location).map_err(|_| no_edge)?)
            }
        };
        Ok(Typed { expr: Expr::lookup(owners, position), ty: self.ty(Domain::Process) })
    }

    /// Checks `query(Q)`. It becomes a disjunction, over all queries, that `Q` is that query and its condition holds.
    fn satisfies(&self, checker: &mut Checker, arguments: &[ast::Expr], span: &Span) -> Result<Typed> {
        expect_arguments("query", 1, arguments.len(), span)?;
        let chosen = checker.value_of(&arguments[0], &self.ty(Domain::Query))?;
        let mut cases = Vec::new();
        for (position, (_, condition)) in (0..).zip(&self.model.queries) {
            let holds = checker.as_in_the_model(|checker| query_condition(checker, condition))?;
            cases.push(Expr::all(vec![chosen.clone().equals(position), holds], span));
        }
        Ok(Typed { expr: Expr::any(cases, span), ty: Type::Bool })
    }

    fn parameter(&self, action: ActionId, name: &str) -> Option<CellId> {
        let program = self.model.program();
        program.actions[action].declared.iter().copied().find(|&cell| program.cells[cell].name == name)
    }

    /// Checks `money.amount`, where `actions` are the input and the output of that name.
    fn named_argument(&self, actions: &[ActionId], member: &Name) -> Result<Operand> {
        let program = self.model.program();
        let cells: Vec<CellId> = actions.iter().filter_map(|&action| self.parameter(action, &member.text)).collect();
        match cells[..] {
            [cell] => Ok(Operand::Stored(self.model.checker.read_only(cell))),
            [] => {
                let parameters = actions.iter().flat_map(|&action| &program.actions[action].declared);
                let known = parameters.map(|&cell| program.cells[cell].name.as_str());
                Err(Error::unknown(&member.span, "parameter", &member.text, known))
            }
            _ => Err(Error::at(&member.span, "both an input and an output have this name and this parameter")),
        }
    }

    /// Checks `A.amount`, where the observer's parameter `A`, whose cell is `chooser`, ranges over `actions`.
    fn chosen_argument(&self, chooser: CellId, actions: &[ActionId], member: &Name) -> Result<Operand> {
        let (cells, span) = (self.model.cells(), &member.span);
        let parameters = actions.iter().map(|&action| self.parameter(action, &member.text));
        let Some(first) = parameters.clone().flatten().next() else { return self.named_argument(actions, member) };
        let ty = cells[first].ty.clone();
        if ty.is_aggregate() {
            return Err(Error::at(
                span,
                format!("`{}` is {}, so its action must be named", member.text, ty.described()),
            ));
        }

        let mut expr = Predicate::Absent.call(&[], span);
        for (position, parameter) in (0..).zip(parameters) {
            let Some(cell) = parameter else { continue };
            if !ty.accepts(&cells[cell].ty) {
                return Err(Error::at(span, format!("`{}` has different types in different actions", member.text)));
            }
            let is_chosen = Expr::cell(chooser, span).equals(position);
            expr = Expr::conditional(is_chosen, Expr::cell(cell, span), expr, span);
        }
        Ok(Operand::Value(Typed { expr, ty }))
    }
}

impl Extension for Vocabulary {
    fn call(&self, checker: &mut Checker, name: &Name, arguments: &[ast::Expr], span: &Span) -> Option<Result<Typed>> {
        match name.text.as_str() {
            "query" => Some(self.satisfies(checker, arguments, span)),
            "process" => Some(self.owner(checker, arguments, span)),
            "quiet" if matches!(checker.lookup("quiet"), Some(Symbol::Function(_))) => None,
            "old" => Some(old(checker, arguments, span)),
            word => Some(self.query(checker, Predicate::named(word, arguments.len())?, word, arguments, span)),
        }
    }

    fn word(&self, name: &str, span: &Span) -> Option<Typed> {
        (name == "quiet").then(|| Typed { expr: Predicate::Quiet.call(&[], span), ty: Type::Bool })
    }

    fn member(&self, checker: &Checker, owner: &str, member: &Name) -> Option<Result<Operand>> {
        if let Some(Symbol::Stored(stored)) = checker.lookup(owner)
            && let Some(domain @ (Domain::Input | Domain::Output)) = self.domain_of(&stored.ty)
        {
            let actions = if domain == Domain::Input { &self.inputs } else { &self.outputs };
            return Some(self.chosen_argument(stored.place.base, &actions.ids, member));
        }

        let named = |direction| checker.program.action_named(direction, owner);
        let actions: Vec<ActionId> = [Direction::Input, Direction::Output].into_iter().filter_map(named).collect();
        (!actions.is_empty()).then(|| self.named_argument(&actions, member))
    }

    fn function_names(&self) -> Vec<&str> {
        Predicate::names().chain(["process", "old", "query"]).collect()
    }
}

fn query_condition(checker: &mut Checker, query: &ast::Expr) -> Result<Expr> {
    let (span, otherwise) = (&query.span, checker.query(query, false)?);
    if !checker.asks_about_deadlock(query) {
        return Ok(otherwise);
    }
    // `deadlock` comes last, as it costs the most to tell.
    let deadlock = Predicate::Deadlock.call(&[], span);
    let cases = [[checker.query(query, true)?, deadlock.clone()], [otherwise, deadlock.negated()]];
    Ok(Expr::any(cases.map(|case| Expr::all(case.into(), span)).into(), span))
}

fn old(checker: &mut Checker, arguments: &[ast::Expr], span: &Span) -> Result<Typed> {
    expect_arguments("old", 1, arguments.len(), span)?;
    let Typed { expr, ty } = checker.value(&arguments[0], None)?;
    Ok(Typed { expr: Expr::new(ExprKind::Old(expr.into()), span), ty })
}
