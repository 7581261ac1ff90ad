//! A call becomes the actions of the function's body, with variables of its own.

use std::rc::Rc;

use super::scopes::{Binding, undeclared};
use super::translate::Script;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::formats::graphwalker::code::{self, Action, Form, Term};
use crate::formats::graphwalker::js::ast::{self, Expr, Function, Stmt};
use crate::formats::graphwalker::js::unsupported;
use crate::formats::graphwalker::kind::Kind;
use crate::formats::graphwalker::numbers;
use crate::model::lang::ast::Name;

impl Script<'_> {
    pub(super) fn call(&mut self, name: &Name, arguments: &[Expr], out: &mut Vec<Action>) -> Result<Form> {
        let arguments = self.values(arguments, out)?;
        let Some(Binding::Function(function, seen)) = self.binding(&name.text) else {
            return numbers::built_in(name, arguments);
        };
        if self.calls.iter().any(|(running, _)| Rc::ptr_eq(running, &function)) {
            return Err(unsupported(&name.span, "a function that calls itself"));
        }

        let result = self.local(&name.text, &name.span);
        let of_the_caller = self.blocks.split_off(seen);
        self.calls.push((function.clone(), result.clone()));
        let mut actions = self.run(&function, arguments, &name.span)?;
        self.calls.pop();
        self.blocks.truncate(seen);
        self.blocks.extend(of_the_caller);

        actions.push(Action::Set(result.clone(), Term::only(Kind::Undefined, &name.span)));
        out.extend(self.until_return(actions, &result)?);
        Ok(Form::Variable(result.text))
    }

    fn run(
        &mut self,
        Function { parameters, body }: &Function,
        arguments: Vec<Term>,
        span: &Span,
    ) -> Result<Vec<Action>> {
        let mut block = undeclared(body);
        for statement in body {
            if let Stmt::Function(name, inner) = statement {
                block.insert(name.text.clone(), Binding::Function(inner.clone(), self.blocks.len() + 1));
            }
        }
        self.blocks.push(block);
        let hoisted = ast::hoisted(body);
        self.definitions.count_inlined(parameters.len() + hoisted.len() + body.len(), span)?;

        let undefined = Term::only(Kind::Undefined, span);
        let variables: Vec<Name> = hoisted.into_iter().map(|name| self.bind(name, false)).collect();
        let arguments = arguments.into_iter().chain(std::iter::repeat(undefined.clone()));
        let given = |(name, value)| Action::Set(self.bind(name, false), value);
        let mut actions: Vec<Action> = parameters.iter().zip(arguments).map(given).collect();
        self.body(body, &mut actions)?;

        let are_set = code::set_before_read(&actions);
        let others = variables.into_iter().filter(|variable| !are_set.contains(variable.text.as_str()));
        let first: Vec<Action> = others.map(|variable| Action::Set(variable, undefined.clone())).collect();
        Ok(first.into_iter().chain(actions).collect())
    }

    /// Cuts each path off where it sets `result`. What follows an `if` that may do so moves into its branches.
    fn until_return(&mut self, actions: Vec<Action>, result: &Name) -> Result<Vec<Action>> {
        let mut kept = Vec::new();
        let mut rest = actions.into_iter();
        while let Some(mut action) = rest.next() {
            let returns = code::assigned(std::slice::from_ref(&action)).contains(result.text.as_str());
            if let (true, Action::If { then, otherwise, .. }) = (returns, &mut action) {
                let following = code::evaluations(rest.as_slice());
                self.definitions.count_inlined(following.iter().map(|next| next.term.size()).sum(), &result.span)?;
                for branch in [then, otherwise] {
                    branch.extend(rest.clone());
                    *branch = self.until_return(std::mem::take(branch), result)?;
                }
            }
            kept.push(action);
            if returns {
                break;
            }
        }
        Ok(kept)
    }
}
