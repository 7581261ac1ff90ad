//! The types of predicates and expressions.

use super::types::Ty;
use super::{Role, Symbol, Typer};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::formats::b::operators::Op;
use crate::formats::b::syntax::{Binder, Kind, Node};
use crate::model::lang::ast::Name;
use crate::model::lang::check::expect_arguments;

impl Typer {
    pub(super) fn check(&mut self, node: &mut Node, expected: &Ty) -> Result<()> {
        let found = self.infer(node)?;
        self.unify(expected, &found, &node.span)
    }

    /// The type of an expression, which must be no predicate.
    pub(super) fn value(&mut self, node: &mut Node) -> Result<Ty> {
        let ty = self.unifier.unknown();
        self.check(node, &ty).map(|()| ty)
    }

    fn infer(&mut self, node: &mut Node) -> Result<Ty> {
        let Node { kind, parts, span } = node;
        match kind {
            Kind::Number(_) => Ok(Ty::Integer),
            Kind::Text(text) => {
                self.strings.insert(text.clone());
                Ok(Ty::Text)
            }
            Kind::Name(name) => {
                *kind = Kind::Symbol(self.look_up(name, span)?);
                self.infer(node)
            }
            Kind::Symbol(symbol) => Ok(self.symbols[*symbol].ty.clone()),
            Kind::Op(op) => self.operation(*op, parts, span),
            Kind::Binder(binder) => self.binder(*binder, parts),
            Kind::Record(names) => {
                Ok(Ty::Tuple(names[..].into(), parts.iter_mut().map(|part| self.value(part)).collect::<Result<_>>()?))
            }
            Kind::Struct(names) => {
                let members = Vec::from_iter(parts.iter().map(|_| self.unifier.unknown()));
                parts
                    .iter_mut()
                    .zip(&members)
                    .try_for_each(|(part, member)| self.check(part, &member.clone().set()))?;
                Ok(Ty::Tuple(names[..].into(), members.into()).set())
            }
            Kind::Field(name, position) => {
                let owner = self.value(&mut parts[0])?;
                let Ty::Tuple(names, fields) = self.unifier.head(&owner) else {
                    return Err(Error::at(&parts[0].span, "this is not known to be a record"));
                };
                let unknown = || Error::unknown(span, "field", name, names.iter().map(String::as_str));
                *position = names.iter().position(|own| own == name).ok_or_else(unknown)?;
                Ok(fields[*position].clone())
            }
            Kind::List | Kind::Do(_) => Err(Error::at(span, "expected an expression or a predicate")),
        }
    }

    fn operation(&mut self, op: Op, operands: &mut Vec<Node>, span: &Span) -> Result<Ty> {
        let mut spellings = Vec::from_iter(op.signature().split(' '));
        let of_result = spellings.pop().expect("a signature has a result");
        if spellings.first().is_some_and(|first| first.ends_with("...")) {
            spellings.resize(operands.len(), spellings[0]);
        }
        let word = span.text().split(['(', ' ']).next().unwrap_or_default();
        expect_arguments(word, spellings.len(), operands.len(), span)?;

        let mut letters: [Option<Ty>; 4] = Default::default();
        let mut types = Vec::new();
        for (operand, spelling) in operands.iter_mut().zip(spellings) {
            let mut expected = self.unifier.spelt(&mut spelling.bytes(), &mut letters);
            let found = self.infer(operand)?;
            // ProB lets `IF` choose between predicates too.
            if op == Op::Conditional && found == Ty::Predicate && types.len() == 1 {
                (letters[0], expected) = (Some(Ty::Predicate), Ty::Predicate);
            }
            self.unify(&expected, &found, &operand.span)?;
            types.push(found);
        }
        let result = self.unifier.spelt(&mut of_result.bytes(), &mut letters);
        // These have the identity on a whole type, which a name without a value carries to the evaluator.
        if let (Op::Closure | Op::Iterate, Some(ty)) = (op, letters[0].clone()) {
            let name = Name::new("", span);
            operands.push(Node::symbol(self.symbols.push(Symbol { name, ty, role: Role::Local }), span));
        }
        if let (Op::Multiply | Op::Subtract, [left, right]) = (op, &types[..]) {
            self.overload(Node::op(op, Vec::new(), span), [left.clone(), right.clone(), result.clone()])?;
        }
        Ok(result)
    }

    /// Decides whether `*` or `-` is on numbers or on sets, or keeps it for later.
    fn overload(&mut self, operator: Node, types: [Ty; 3]) -> Result<()> {
        let known = types.iter().map(|ty| self.unifier.head(ty)).find(|ty| !matches!(ty, Ty::Unknown(_)));
        let signature = match known {
            Some(Ty::Set(_)) if operator.is(Op::Subtract) => {
                self.differences.insert(operator.span.key());
                return Ok(());
            }
            Some(Ty::Set(_)) => "Pa Pb Rab",
            Some(_) => "Z Z Z",
            None => {
                self.overloads.push((operator, types));
                return Ok(());
            }
        };
        let mut letters = Default::default();
        for (spelling, found) in signature.split(' ').zip(&types) {
            let expected = self.unifier.spelt(&mut spelling.bytes(), &mut letters);
            self.unify(&expected, found, &operator.span)?;
        }
        Ok(())
    }

    pub(super) fn settle_overloads(&mut self) -> Result<()> {
        while !self.overloads.is_empty() {
            let open = std::mem::take(&mut self.overloads);
            let before = open.len();
            open.into_iter().try_for_each(|(operator, types)| self.overload(operator, types))?;
            if self.overloads.len() == before {
                return Err(Error::at(&self.overloads[0].0.span, "cannot tell whether this is on numbers or on sets"));
            }
        }
        Ok(())
    }

    fn binder(&mut self, binder: Binder, parts: &mut [Node]) -> Result<Ty> {
        let (names, rest) = parts.split_first_mut().expect("a binder has names");
        let body = self.binding(names, Role::Bound, |typer| {
            typer.check(&mut rest[0], &Ty::Predicate)?;
            match binder {
                Binder::ForAll | Binder::Exists | Binder::Comprehension => Ok(Ty::Predicate),
                Binder::Sum | Binder::Product => typer.check(&mut rest[1], &Ty::Integer).map(|()| Ty::Integer),
                Binder::Union | Binder::Intersection => {
                    let set = typer.unifier.unknown().set();
                    typer.check(&mut rest[1], &set).map(|()| set)
                }
                Binder::Lambda => typer.value(&mut rest[1]),
                Binder::Let => typer.infer(&mut rest[1]),
            }
        })?;
        let bound = names.symbols().into_iter().map(|symbol| self.symbols[symbol].ty.clone());
        let bound = bound.reduce(Ty::pair).expect("a binder has a name");
        Ok(match binder {
            Binder::Comprehension => bound.set(),
            Binder::Lambda => Ty::pair(bound, body).set(),
            _ => body,
        })
    }
}
