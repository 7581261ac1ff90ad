//! From a type as it is written to the type that it means.

use super::sets::fits_a_word;
use super::{Checker, Symbol, declared_twice, mismatch, type_hint};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Set, grouped, limits};
use crate::model::lang::ast::{self, Binder, TypeExpr, TypeKind};
use crate::model::lang::types::{Enumeration, Interval, Origin, Type};

/// What `int` with no range means in UPPAAL.
const SHORT_INT: Interval = Interval::new(i16::MIN as i64, i16::MAX as i64);

impl Checker {
    pub(super) fn resolve(&mut self, syntax: &TypeExpr) -> Result<Type> {
        self.resolve_with(syntax, if self.is_uppaal() { SHORT_INT } else { Interval::INT })
    }

    /// Resolves a type in which `int` with no range means `plain_int`.
    fn resolve_with(&mut self, syntax: &TypeExpr, plain_int: Interval) -> Result<Type> {
        let span = &syntax.span;
        let ty = match &syntax.kind {
            TypeKind::Void => Type::Void,
            TypeKind::Bool => Type::Bool,
            TypeKind::Int => Type::Int(plain_int),
            // Like a double, it may influence nothing that a test can see.
            TypeKind::HybridClock => Type::DOUBLE,
            TypeKind::Constant(inner) => self.constant_type(inner)?,
            TypeKind::Channel => Type::Channel { broadcast: false, urgent: false },
            TypeKind::Prefixed { broadcast, urgent, channel } => match self.resolve(channel)? {
                Type::Channel { broadcast: already_broadcast, urgent: already_urgent } => {
                    Type::Channel { broadcast: *broadcast || already_broadcast, urgent: *urgent || already_urgent }
                }
                _ => return Err(Error::at(&channel.span, "expected `chan` after `urgent` or `broadcast`")),
            },
            TypeKind::Scalar(size) => {
                self.index_type(&TypeExpr { kind: TypeKind::Expr(size.clone()), span: span.clone() })?
            }
            TypeKind::Range(low, high) => self.range_type(low, high, span)?,
            TypeKind::Expr(name) => self.named_type(name)?,
            TypeKind::Array { index, element } => {
                let index = self.index_type(index)?.into();
                Type::Array { index, element: with_values(self.resolve_with(element, plain_int)?, element)?.into() }
            }
            TypeKind::Set(member) => self.set_type(member, span)?,
            TypeKind::List { capacity, element } => match self.constant(capacity, &Type::INT)? {
                ..=0 => return Err(Error::at(&capacity.span, "a list needs room for at least one value")),
                capacity => Type::List { capacity: capacity as usize, element: self.data_type(element)?.into() },
            },
            TypeKind::Optional(inner) => self.optional_type(inner)?,
            TypeKind::Opaque(count) => self.opaque_type(count, span)?,
            TypeKind::Struct(fields) => self.struct_type(fields, plain_int, span)?,
        };

        // Through their names, types can grow far larger and deeper than any one text.
        if ty.size() > limits::CELLS {
            return Err(too_many_cells(span));
        }
        if ty.depth() > limits::NESTING {
            return Err(Error::at(span, "this is nested too deeply, with the types that it names"));
        }
        Ok(ty)
    }

    fn range_type(&mut self, low: &ast::Expr, high: &ast::Expr, span: &Span) -> Result<Type> {
        let (low, high) = (self.constant(low, &Type::INT)?, self.constant(high, &Type::INT)?);
        let ty = Type::Int(Interval::new(low, high));
        // In UPPAAL, an empty range may serve for no processes, or for no turns of a loop.
        if self.is_uppaal() { Ok(ty) } else { not_empty(ty, span) }
    }

    fn named_type(&self, syntax: &ast::Expr) -> Result<Type> {
        let span = &syntax.span;
        let Some(name) = syntax.as_name() else {
            let error = Error::at(span, "expected a type, such as `bool`, `0..9` or a type's name");
            return Err(error.maybe_help(self.type_hint(span)));
        };
        match (self.lookup(name), name) {
            (Some(Symbol::Type(ty) | Symbol::ConstantType(ty)), _) => Ok(ty.clone()),
            (Some(_), _) => Err(Error::at(span, format!("`{name}` is not a type"))),
            (None, "clock") => Ok(Type::Clock),
            (None, "double") if self.left_out.is_some() => Ok(Type::DOUBLE),
            (None, "string") if self.is_uppaal() => Ok(Type::INT),
            (None, _) if name == "double" || self.type_hint(span).is_some() => {
                Err(Error::at(span, format!("the type `{name}` is not supported")).maybe_help(self.type_hint(span)))
            }
            (None, _) => {
                let declared = self.visible_names(|symbol| matches!(symbol, Symbol::Type(_)));
                Err(Error::unknown(span, "type", name, declared.chain(["bool", "clock"])))
            }
        }
    }

    fn type_hint(&self, span: &Span) -> Option<String> {
        type_hint(span.text()).filter(|_| !self.is_uppaal())
    }

    fn set_type(&mut self, member: &TypeExpr, span: &Span) -> Result<Type> {
        let member = self.data_type(member)?;
        if fits_a_word(&member) {
            Ok(Type::Set(member.into()))
        } else if member.positions() > limits::SET_MEMBERS {
            let limit = grouped(limits::SET_MEMBERS);
            Err(Error::at(span, format!("the type of a set's members may have at most {limit} values"))
                .help("a `list[N] of T` can hold a few values of any type"))
        } else if member.mentions_names() {
            Err(Error::at(span, "a set can hold opaque names only by themselves, and at most 64")
                .help("an array may have them as its index"))
        } else {
            Ok(Type::WideSet(member.into()))
        }
    }

    fn optional_type(&mut self, syntax: &TypeExpr) -> Result<Type> {
        match self.data_type(syntax)? {
            Type::Optional(_) => Err(Error::at(&syntax.span, "this is optional already")),
            Type::Enum(own) if own.number_of("null").is_some() => {
                Err(Error::at(&syntax.span, "this has a literal `null`, which could not be told from no value"))
            }
            inner => Ok(Type::Optional(inner.into())),
        }
    }

    /// Resolves a type that has no clock and no channel in it.
    pub fn data_type(&mut self, syntax: &TypeExpr) -> Result<Type> {
        let ty = self.stored_type(syntax)?;
        if ty.has_leaf(|leaf| !leaf.is_scalar()) { Err(mismatch(&syntax.span, "a type of data", &ty)) } else { Ok(ty) }
    }

    fn opaque_type(&mut self, count: &ast::Expr, span: &Span) -> Result<Type> {
        let count = self.constant(count, &Type::INT)?;
        if !(1..=limits::OPAQUE_NAMES).contains(&count) {
            return Err(Error::at(span, format!("`id` stands for 1 to {} names at a time", limits::OPAQUE_NAMES)));
        }
        let slots = (0..count).map(|slot| format!("id{slot}"));
        Ok(Type::Enum(Enumeration::new(&format!("id[{count}]"), slots, Origin::Opaque)))
    }

    fn struct_type(&mut self, written: &[Binder], plain_int: Interval, span: &Span) -> Result<Type> {
        if written.is_empty() {
            return Err(Error::at(span, "a struct needs at least one field"));
        }
        let mut names = Set::default();
        let mut fields = Vec::new();
        for Binder { name, domain } in written {
            if !names.insert(&name.text) {
                return Err(declared_twice(name));
            }
            fields.push((name.text.clone(), with_values(self.resolve_with(domain, plain_int)?, domain)?));
        }
        Ok(Type::Struct(fields.into()))
    }

    /// Resolves the type of a constant. UPPAAL checks its range only if one is written.
    pub(super) fn constant_type(&mut self, syntax: &TypeExpr) -> Result<Type> {
        self.resolve_with(syntax, Interval::INT)
    }

    /// Whether the type, or that of its elements, comes from a `typedef const`.
    pub fn is_constant_type(&self, syntax: &TypeExpr) -> bool {
        match &syntax.kind {
            TypeKind::Constant(_) => true,
            TypeKind::Array { element, .. } => self.is_constant_type(element),
            TypeKind::Expr(name) => {
                matches!(name.as_name().and_then(|name| self.lookup(name)), Some(Symbol::ConstantType(_)))
            }
            _ => false,
        }
    }

    pub fn stored_type(&mut self, syntax: &TypeExpr) -> Result<Type> {
        with_values(self.resolve(syntax)?, syntax)
    }

    pub(super) fn ordinal_type(&mut self, syntax: &TypeExpr) -> Result<Type> {
        let ty = self.resolve(syntax)?;
        if ty.is_ordinal() { Ok(ty) } else { Err(mismatch(&syntax.span, "a range, an enum or `bool`", &ty)) }
    }

    /// Resolves what stands between an array's brackets: a type or a length.
    fn index_type(&mut self, syntax: &TypeExpr) -> Result<Type> {
        let is_no_value = |name| matches!(self.lookup(name), None | Some(Symbol::Type(_) | Symbol::ConstantType(_)));
        let length = match &syntax.kind {
            TypeKind::Expr(length) if !length.as_name().is_some_and(is_no_value) => length,
            _ => return not_empty(self.ordinal_type(syntax)?, &syntax.span),
        };
        match self.constant(length, &Type::INT)? {
            ..=0 => Err(Error::at(&syntax.span, "an array needs at least one element")),
            length => Ok(Type::Int(Interval::new(0, length - 1))),
        }
    }
}

fn with_values(ty: Type, syntax: &TypeExpr) -> Result<Type> {
    if ty.size() == 0 {
        Err(mismatch(&syntax.span, "a type that has values", &ty))
    } else {
        not_empty(ty, &syntax.span)
    }
}

fn not_empty(ty: Type, span: &Span) -> Result<Type> {
    if ty.count() == 0 { Err(Error::at(span, format!("the range {ty} is empty"))) } else { Ok(ty) }
}

pub(super) fn too_many_cells(span: &Span) -> Error {
    Error::at(span, format!("this is too large: the limit is {} variables and array elements", grouped(limits::CELLS)))
}
