//! Types and constants, which may be used before they are declared.

use std::rc::Rc;

use super::{Typing, Value, check_node};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Map, Set, grouped, limits};
use crate::formats::lustre::node::Node;
use crate::formats::lustre::parse::unsupported_part;
use crate::formats::lustre::syntax::{self, Program, TypeExpr, TypeKind};
use crate::formats::lustre::{code, unsupported};
use crate::model::builder::Builder;
use crate::model::lang::ast::Name;
use crate::model::lang::check::{Symbol, declared_twice};
use crate::model::lang::code::Expr;
use crate::model::lang::cursor::nested_too_deeply;
use crate::model::lang::program::Role;
use crate::model::lang::types::{Enumeration, Interval, Origin, Type};

pub struct Globals<'a> {
    program: &'a Program,
    /// Its checker knows each constant and each enum's literal by its name.
    pub builder: Builder,
    /// `None` for a name whose definition is being worked out.
    types: Map<String, Option<Type>>,
    constants: Map<String, Option<Type>>,
    nodes: Map<String, Rc<Node>>,
    /// The nesting of what is being checked, through the types and constants that it names.
    depth: usize,
    /// The operators and operands so far, each copy counted.
    size: usize,
}

fn is_circular(name: &Name) -> Error {
    Error::at(&name.span, format!("`{}` is defined by itself", name.text))
}

/// The error for a `name` that is not among the `known` ones. Another dialect may have it as a keyword.
pub(super) fn unknown<'a>(what: &str, name: &Name, known: impl IntoIterator<Item = &'a String>) -> Error {
    match unsupported_part(&name.text) {
        Some(part) => unsupported(&name.span, part).help(format!("there is no {what} `{}`", name.text)),
        None => Error::unknown(&name.span, what, &name.text, known.into_iter().map(String::as_str)),
    }
}

impl<'a> Globals<'a> {
    pub fn new(program: &'a Program) -> Result<Self> {
        let (builder, types, constants, nodes) = Default::default();
        let mut globals = Globals { program, builder, types, constants, nodes, depth: 0, size: 0 };
        for declared in program.types.values() {
            if let TypeKind::Enum(literals) = &*declared.ty.kind {
                globals.declare_enum(&declared.name, literals)?;
            }
        }
        program.types.values().try_for_each(|declared| globals.named_type(&declared.name).map(drop))?;
        program.constants.values().try_for_each(|constant| globals.constant_type(&constant.name).map(drop))?;
        Ok(globals)
    }

    fn declare_enum(&mut self, name: &Name, literals: &[Name]) -> Result<()> {
        let texts = literals.iter().map(|literal| literal.text.clone());
        let enumeration = Enumeration::new(&name.text, texts, Origin::Declared);
        let ty = Type::Enum(self.builder.checker.program.add_enumeration(enumeration));
        for literal in literals {
            let is_taken = self.constants.insert(literal.text.clone(), Some(ty.clone())).is_some();
            if is_taken || self.program.constants.contains_key(&literal.text) {
                return Err(declared_twice(literal));
            }
        }
        self.types.insert(name.text.clone(), Some(ty));
        Ok(())
    }

    pub fn written_node(&self, name: &Name) -> Result<&'a syntax::Node> {
        self.program.nodes.get(&name.text).ok_or_else(|| unknown("node", name, self.program.nodes.keys()))
    }

    pub fn node(&mut self, name: &Name) -> Result<Rc<Node>> {
        if !self.nodes.contains_key(&name.text) {
            let written = self.written_node(name)?;
            let node = check_node(self, written)?;
            self.nodes.insert(name.text.clone(), node.into());
        }
        Ok(self.nodes[&name.text].clone())
    }

    pub(super) fn constant_names(&self) -> impl Iterator<Item = &String> {
        let literals = self.builder.checker.program.enumerations.iter().flat_map(|own| &own.literals);
        self.program.constants.keys().chain(literals)
    }

    /// Counts one more level of nesting, until `leave` is called.
    pub(super) fn enter(&mut self, span: &Span) -> Result<()> {
        self.depth += 1;
        if self.depth > 2 * limits::NESTING { Err(nested_too_deeply(span)) } else { Ok(()) }
    }

    pub(super) fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Counts code before it is made, since tuples and `^` make copies.
    pub(super) fn make_room(&mut self, size: usize, span: &Span) -> Result<()> {
        self.size = self.size.saturating_add(size);
        if self.size <= limits::LUSTRE_NODES {
            return Ok(());
        }
        let limit = grouped(limits::LUSTRE_NODES);
        Err(Error::at(span, format!("the program is too large: the limit is {limit} operators, operands and elements")))
    }

    pub(super) fn named_type(&mut self, name: &Name) -> Result<Type> {
        if let Some(known) = self.types.get(&name.text) {
            return known.clone().ok_or_else(|| is_circular(name));
        }
        let types = &self.program.types;
        let declared = types.get(&name.text).ok_or_else(|| unknown("type", name, types.keys()))?;
        self.types.insert(name.text.clone(), None);
        let ty = self.resolve(&declared.ty)?;
        self.types.insert(name.text.clone(), Some(ty.clone()));
        Ok(ty)
    }

    pub(super) fn resolve(&mut self, TypeExpr { kind, span }: &TypeExpr) -> Result<Type> {
        self.enter(span)?;
        let ty = match &**kind {
            TypeKind::Bool => Type::Bool,
            TypeKind::Int => Type::INT,
            TypeKind::Named(name) => self.named_type(name)?,
            TypeKind::Subrange(low, high) => match Interval::new(self.number(low)?, self.number(high)?) {
                empty if empty.count() == 0 => return Err(Error::at(span, "this subrange is empty")),
                range => Type::Int(range),
            },
            TypeKind::Array(element, length) => array_of(self.resolve(element)?, self.length(length)?),
            TypeKind::Record(fields) => self.record_type(fields)?,
            TypeKind::Enum(_) => return Err(Error::at(span, "an enum needs a `type` declaration of its own")),
        };
        self.leave();
        self.make_room(ty.size(), span)?;
        if ty.depth() > limits::NESTING { Err(nested_too_deeply(span)) } else { Ok(ty) }
    }

    fn record_type(&mut self, fields: &[syntax::Declared]) -> Result<Type> {
        let mut names = Set::default();
        if let Some(repeated) = fields.iter().find(|field| !names.insert(&field.name.text)) {
            return Err(declared_twice(&repeated.name));
        }
        let resolved = fields.iter().map(|field| Ok((field.name.text.clone(), self.resolve(&field.ty)?)));
        resolved.collect::<Result<_>>().map(Type::Struct)
    }

    pub(super) fn length(&mut self, written: &syntax::Expr) -> Result<usize> {
        let length = usize::try_from(self.number(written)?).ok().filter(|&length| length > 0);
        length.ok_or_else(|| Error::at(&written.span, "an array needs at least one element"))
    }

    fn number(&mut self, written: &syntax::Expr) -> Result<i64> {
        let name = Name::new("(a constant)", &written.span);
        Ok(self.evaluate(&name, written, Some(Type::INT))?.0[0])
    }

    /// The type of the constant or the enum's literal `name`, if there is one.
    pub(super) fn constant_type(&mut self, name: &Name) -> Result<Option<Type>> {
        if let Some(known) = self.constants.get(&name.text) {
            return known.clone().ok_or_else(|| is_circular(name)).map(Some);
        }
        let Some(syntax::Constant { name, ty, value }) = self.program.constants.get(&name.text) else {
            return Ok(None);
        };
        self.constants.insert(name.text.clone(), None);
        let declared = ty.as_ref().map(|ty| self.resolve(ty)).transpose()?;
        let (scalars, ty) = self.evaluate(name, value, declared)?;

        let checker = &mut self.builder.checker;
        let symbol = if ty.is_aggregate() {
            let stored = checker.allocate(&name.text, &ty, Role::Fixed, &name.span)?;
            checker.set_initial(&stored, &scalars, &name.span)?;
            Symbol::Stored(stored)
        } else {
            Symbol::Constant(scalars[0], ty.clone())
        };
        checker.define(name, symbol)?;
        self.constants.insert(name.text.clone(), Some(ty.clone()));
        Ok(Some(ty))
    }

    /// The scalars and the type of a constant expression, which messages call `name`.
    fn evaluate(&mut self, name: &Name, written: &syntax::Expr, declared: Option<Type>) -> Result<(Vec<i64>, Type)> {
        let mut typing = Typing::of_constant(self);
        let Value { code, ty } = match declared {
            Some(ty) => Value { code: typing.of_type(written, &ty)?, ty },
            None => typing.single(written)?,
        };
        let scratch = typing.node.variables;

        let (span, checker) = (&written.span, &mut self.builder.checker);
        let cells_before = checker.program.cells.len();
        let scalars = checker.scoped(|checker| {
            for variable in &scratch {
                let stored = checker.allocate(&variable.name.text, &variable.ty, Role::Temporary, span)?;
                checker.define(&variable.name, Symbol::Stored(stored))?;
            }
            let result = checker.allocate(&name.text, &ty, Role::Temporary, span)?;
            let reads = (0..ty.size()).map(|offset| Expr::cell(result.place.offset(offset).base, span));
            checker.define(&Name::new("#", span), Symbol::Stored(result.clone()))?;
            let assignment = checker.value(&code::assignment(&code::name("#", span), code), None)?.expr;
            checker.evaluate_constants(&Vec::from_iter([assignment].into_iter().chain(reads)))
        });
        checker.program.cells.truncate(cells_before);
        Ok((scalars?.split_off(1), ty))
    }
}

pub fn array_of(element: Type, length: usize) -> Type {
    Type::Array { index: Type::Int(Interval::counting(length)).into(), element: element.into() }
}
