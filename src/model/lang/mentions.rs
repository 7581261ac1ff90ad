//! The free names of a piece of syntax: those that it takes from the scopes around it.

use super::ast::{Expr, ExprKind, TypeExpr, TypeKind, Variable};

pub trait Mentions {
    fn add_mentions<'a>(&'a self, names: &mut Vec<&'a str>);

    /// The free names from left to right, with repeats. The names of fields are not among them.
    fn mentions(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.add_mentions(&mut names);
        names
    }
}

fn add_each<'a>(exprs: impl IntoIterator<Item = &'a Expr>, names: &mut Vec<&'a str>) {
    for expr in exprs {
        expr.add_mentions(names);
    }
}

impl Mentions for Expr {
    fn add_mentions<'a>(&'a self, names: &mut Vec<&'a str>) {
        match &self.kind {
            ExprKind::Name(name) | ExprKind::Quoted(name) => names.push(name),
            ExprKind::Call(callee, arguments) => {
                callee.add_mentions(names);
                add_each(arguments, names);
            }
            ExprKind::Quantified(_, binder, body) => {
                binder.domain.add_mentions(names);
                names.extend(body.mentions().into_iter().filter(|&name| name != binder.name.text));
            }
            _ => add_each(self.operands(), names),
        }
    }
}

impl Mentions for TypeExpr {
    fn add_mentions<'a>(&'a self, names: &mut Vec<&'a str>) {
        match &self.kind {
            TypeKind::Void | TypeKind::Bool | TypeKind::Int | TypeKind::Channel | TypeKind::HybridClock => {}
            TypeKind::Range(low, high) => add_each([&**low, high], names),
            TypeKind::Expr(expr) | TypeKind::Opaque(expr) | TypeKind::Scalar(expr) => expr.add_mentions(names),
            TypeKind::Set(inner)
            | TypeKind::Optional(inner)
            | TypeKind::Constant(inner)
            | TypeKind::Prefixed { channel: inner, .. } => inner.add_mentions(names),
            TypeKind::Array { index, element } => {
                index.add_mentions(names);
                element.add_mentions(names);
            }
            TypeKind::List { capacity, element } => {
                capacity.add_mentions(names);
                element.add_mentions(names);
            }
            TypeKind::Struct(fields) => {
                for field in fields {
                    field.domain.add_mentions(names);
                }
            }
        }
    }
}

impl Mentions for Variable {
    fn add_mentions<'a>(&'a self, names: &mut Vec<&'a str>) {
        self.ty.add_mentions(names);
        add_each(&self.initial, names);
    }
}
