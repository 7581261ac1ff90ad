//! Checks substitutions. `x :: S` becomes a `LET` here, `x : (P)` an `ANY`, and a call gets the body of its operation.

use super::types::Ty;
use super::{Role, Typer};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Set, counted, grouped, limits};
use crate::formats::b::operators::Op;
use crate::formats::b::syntax::{Kind, Node, Operation, Substitution as Do, SymbolId};
use crate::model::lang::ast::Name;
use crate::model::lang::check::expect_arguments;

/// The symbols that a substitution assigns, each with a place where it does.
type Assigned = Vec<(SymbolId, Span)>;

impl Typer {
    pub(super) fn check_operation(&mut self, operation: &mut Operation) -> Result<()> {
        let Operation { results, parameters, body, .. } = operation;
        self.binding(parameters, Role::Bound, |typer| {
            typer.binding(results, Role::Local, |typer| typer.substitution(body))
        })?;
        // A result has no value yet where a precondition gives its type.
        if body.kind == Kind::Do(Do::Pre) && body.parts[0].mentions(&results.symbols()) {
            let is_typing = |conjunct: &Node| {
                matches!(conjunct.kind, Kind::Op(Op::Member | Op::Subset { .. }))
                    && conjunct.parts[0].as_symbol().is_some_and(|own| results.symbols().contains(&own))
            };
            let kept = body.parts[0].conjuncts().into_iter().filter(|conjunct| !is_typing(conjunct));
            body.parts[0] = Node::op(Op::And, kept.cloned().collect(), &body.parts[0].span);
        }
        self.settle_overloads()
    }

    pub(super) fn substitution(&mut self, node: &mut Node) -> Result<Assigned> {
        let Kind::Do(kind) = node.kind else { return self.check(node, &Ty::Predicate).map(|()| Vec::new()) };
        let span = node.span.clone();
        match (kind, &mut node.parts[..]) {
            (Do::Assign, [targets, values]) => {
                if targets.parts.len() != values.parts.len() {
                    let (wanted, given) = (counted(targets.parts.len(), "value"), values.parts.len());
                    return Err(Error::at(&values.span, format!("expected {wanted}, found {given}")));
                }
                for (target, value) in targets.parts.iter_mut().zip(&mut values.parts) {
                    let ty = self.value(target)?;
                    self.check(value, &ty)?;
                }
                self.targets(targets)
            }
            (Do::BecomesMember | Do::BecomesSuch, _) => self.becomes(kind, node),
            (Do::Any | Do::Let | Do::Var, [names, rest @ ..]) => {
                let role = if kind == Do::Var { Role::Local } else { Role::Bound };
                self.binding(names, role, |typer| typer.each(rest)).map(|assigned| assigned.concat())
            }
            (Do::While, [rest @ .., variant]) => {
                let assigned = self.each(rest)?.concat();
                self.check(variant, &Ty::Integer).map(|()| assigned)
            }
            (Do::Call, _) => self.call(&mut node.parts, &span),
            (Do::Parallel, parts) => self.each(parts).and_then(|assigned| self.disjoint(assigned)),
            (_, parts) => Ok(self.each(parts)?.concat()),
        }
    }

    fn each(&mut self, parts: &mut [Node]) -> Result<Vec<Assigned>> {
        parts.iter_mut().map(|part| self.substitution(part)).collect()
    }

    fn disjoint(&self, sides: Vec<Assigned>) -> Result<Assigned> {
        let mut earlier = Set::default();
        for side in &sides {
            if let Some((symbol, span)) = side.iter().find(|(symbol, _)| earlier.contains(symbol)) {
                let name = &self.symbols[*symbol].name.text;
                return Err(Error::at(span, format!("`{name}` is assigned twice at the same time")));
            }
            earlier.extend(side.iter().map(|(symbol, _)| *symbol));
        }
        Ok(sides.concat())
    }

    /// The variables in a checked list of `targets`.
    fn targets(&self, targets: &Node) -> Result<Assigned> {
        self.disjoint(targets.parts.iter().map(|target| Ok(vec![self.target(target)?])).collect::<Result<_>>()?)
    }

    fn target(&self, target: &Node) -> Result<(SymbolId, Span)> {
        let symbol = match target.kind {
            Kind::Op(Op::Apply) | Kind::Field(..) => return self.target(&target.parts[0]),
            Kind::Symbol(symbol) => symbol,
            _ => return Err(Error::at(&target.span, "this cannot be assigned")),
        };
        let why = match self.symbols[symbol].role {
            Role::Local => return Ok((symbol, target.span.clone())),
            Role::Variable(owner) if owner == self.instance => return Ok((symbol, target.span.clone())),
            Role::Variable(_) => "it belongs to another machine",
            _ => "it is no variable",
        };
        Err(Error::at(&target.span, format!("`{}` cannot be assigned: {why}", self.symbols[symbol].name.text)))
    }

    fn becomes(&mut self, kind: Do, node: &mut Node) -> Result<Assigned> {
        let (mut targets, mut formula, span) = (node.parts[0].clone(), node.parts[1].clone(), node.span.clone());
        let mut chosen = targets.clone();
        let types = targets.parts.iter_mut().map(|target| self.value(target)).collect::<Result<Vec<_>>>()?;
        let assigned = self.targets(&targets)?;
        if kind == Do::BecomesMember {
            self.check(&mut formula, &types.iter().cloned().reduce(Ty::pair).expect("there is a target").set())?;
        }
        let names = Vec::from_iter(chosen.parts.iter().map(|name| name.as_name().unwrap_or_default().to_owned()));
        self.binding(&mut chosen, Role::Bound, |typer| {
            for ((name, ty), (old, at)) in names.iter().zip(&types).zip(&assigned) {
                let new = typer.look_up(name, at)?;
                typer.symbols[new].ty = ty.clone();
                typer.bring_in(&Name::new(&format!("{name}$0"), at), *old)?;
            }
            if kind == Do::BecomesSuch { typer.check(&mut formula, &Ty::Predicate) } else { Ok(()) }
        })?;
        if kind == Do::BecomesMember {
            formula = Node::op(Op::Member, vec![Node::tuple(chosen.parts.clone()), formula], &span);
        }
        let assignment = Node::action(Do::Assign, vec![targets, chosen.clone()], &span);
        let kind = if kind == Do::BecomesMember { Do::Let } else { Do::Any };
        *node = Node::action(kind, vec![chosen, formula, assignment], &span);
        Ok(assigned)
    }

    fn call(&mut self, parts: &mut Vec<Node>, span: &Span) -> Result<Assigned> {
        let callee = parts.pop().expect("a call has a name");
        let name = callee.as_name().unwrap_or_default();
        let unknown = || Error::unknown(&callee.span, "operation", name, self.callable.keys().map(String::as_str));
        let help = "a machine can call the operations of those that it includes or sees";
        let Operation { results, parameters, body, .. } =
            (**self.callable.get(name).ok_or_else(|| unknown().help(help))?).clone();

        // The arguments were parsed as one tuple.
        let arguments = &mut parts[1].parts;
        while arguments.len() < parameters.parts.len() && arguments.first().is_some_and(|first| first.is(Op::Pair)) {
            let pair = arguments.remove(0);
            arguments.splice(0..0, pair.parts);
        }
        expect_arguments(name, parameters.parts.len(), arguments.len(), span)?;
        if results.parts.len() != parts[0].parts.len() {
            return Err(Error::at(span, format!("`{name}` has {}", counted(results.parts.len(), "result"))));
        }
        let formals = results.symbols().into_iter().chain(parameters.symbols());
        for (actual, formal) in parts.iter_mut().flat_map(|list| &mut list.parts).zip(formals) {
            self.check(actual, &self.symbols[formal].ty.clone())?;
        }

        self.inlined_nodes += body.size();
        let most = crate::formats::b::limits::NODES;
        if self.inlined_nodes > most || body.depth() > limits::NESTING {
            let limits = format!("{} operators and {} levels", grouped(most), grouped(limits::NESTING));
            return Err(Error::at(span, format!("the calls are too large: the limit is {limits}")));
        }
        let mut assigned = self.targets(&parts[0])?;
        let own_targets = assigned.len();
        body.walk(&mut |node| {
            let targets = node.parts.iter().take(1).filter(|_| matches!(node.kind, Kind::Do(Do::Assign | Do::Call)));
            let variables = targets.flat_map(|list| &list.parts).filter_map(root);
            let own = variables.filter(|&symbol| matches!(self.symbols[symbol].role, Role::Variable(_)));
            assigned.extend(own.map(|symbol| (symbol, span.clone())));
        });
        if let Some((symbol, _)) =
            assigned.get(own_targets).filter(|_| self.seen_operations.iter().any(|own| own == name))
        {
            let variable = &self.symbols[*symbol].name.text;
            let message = format!("`{name}` cannot be called: it changes `{variable}`, whose machine is only seen");
            return Err(Error::at(span, message).help("`INCLUDES` allows that"));
        }
        parts.extend([results, parameters, body]);
        Ok(assigned)
    }
}

/// The variable that `target` is a part of.
fn root(target: &Node) -> Option<SymbolId> {
    target.as_symbol().or_else(|| root(target.parts.first()?))
}
