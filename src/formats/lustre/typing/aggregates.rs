//! Arrays and records. `code` says what forms their values have.

use super::globals::array_of;
use super::{Typing, Value};
use crate::base::Map;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::formats::lustre::code::{self, at};
use crate::formats::lustre::node::Definition;
use crate::formats::lustre::notation::type_name;
use crate::formats::lustre::syntax::{Expr, Selector};
use crate::model::lang::ast::{self, ExprKind, Name};
use crate::model::lang::check::{Symbol, loosened};
use crate::model::lang::types::{Interval, Type};

fn expected(what: &str, found: &Type, span: &Span) -> Error {
    Error::at(span, format!("expected {what}, found `{}`", type_name(found)))
}

fn field_type<'t>(fields: &'t [(String, Type)], name: &Name) -> Result<&'t Type> {
    let unknown = || Error::unknown(&name.span, "field", &name.text, fields.iter().map(|(field, _)| field.as_str()));
    fields.iter().find(|(field, _)| *field == name.text).map(|(_, ty)| ty).ok_or_else(unknown)
}

impl Typing<'_, '_> {
    /// A scalar as it is, or a place that holds the array or record once the `effects` have run.
    pub(super) fn stored(&mut self, Value { code, ty }: Value, effects: &mut Vec<ast::Expr>) -> ast::Expr {
        if !ty.is_aggregate() {
            return code;
        }
        match code::without_effects(code, effects) {
            place @ ast::Expr { kind: ExprKind::Name(_) | ExprKind::Index(..) | ExprKind::Member(..), .. } => place,
            code => self.copy(&code.span.clone(), Value { code, ty }, effects),
        }
    }

    /// A new place for `value`, which is named after the text at `span`.
    fn copy(&mut self, span: &Span, value: Value, effects: &mut Vec<ast::Expr>) -> ast::Expr {
        let scratch =
            self.make_up(&format!("({})", span.in_one_line()), span, loosened(&value.ty), Definition::Scratch);
        let place = self.read(scratch, span).code;
        effects.push(code::assignment(&place, value.code));
        place
    }

    /// The code for a part of a literal.
    fn literal_part(&mut self, value: Value, effects: &mut Vec<ast::Expr>) -> ast::Expr {
        match value.code.kind {
            ExprKind::Sequence(_) | ExprKind::List(_) => value.code,
            _ => self.stored(value, effects),
        }
    }

    pub(super) fn array(&mut self, written: &[Expr], span: &Span) -> Result<Value> {
        let first = self.single(&written[0])?;
        let (ty, mut effects) = (loosened(&first.ty), Vec::new());
        let mut elements = vec![self.literal_part(first, &mut effects)];
        for element in &written[1..] {
            let code = self.of_type(element, &ty)?;
            elements.push(self.literal_part(Value { code, ty: ty.clone() }, &mut effects));
        }
        Ok(Value {
            code: code::after(effects, at(span, ExprKind::Sequence(elements))),
            ty: array_of(ty, written.len()),
        })
    }

    pub(super) fn repetition(&mut self, element: &Expr, length: &Expr, span: &Span) -> Result<Value> {
        let (element, length, mut effects) = (self.single(element)?, self.globals.length(length)?, Vec::new());
        let ty = array_of(loosened(&element.ty), length);
        let element = self.literal_part(element, &mut effects);
        self.globals.make_room(code::size(&element).saturating_mul(length).max(ty.size()), span)?;
        Ok(Value { code: code::after(effects, at(span, ExprKind::Sequence(vec![element; length]))), ty })
    }

    pub(super) fn record(&mut self, name: &Name, written: &[(Name, Expr)], span: &Span) -> Result<Value> {
        let ty = loosened(&self.globals.named_type(name)?);
        let Type::Struct(fields) = &ty else { return Err(expected("a record type", &ty, &name.span)) };
        let (mut given, mut effects) = (Map::default(), Vec::new());
        for (field, value) in written {
            let ty = field_type(fields, field)?.clone();
            let value = Value { code: self.of_type(value, &ty)?, ty };
            if given.insert(&field.text, self.literal_part(value, &mut effects)).is_some() {
                return Err(Error::at(&field.span, format!("`{}` has a value already", field.text)));
            }
        }
        let missing = |field| Error::at(span, format!("the field `{field}` has no value"));
        let values = fields.iter().map(|(field, _)| given.remove(field).ok_or_else(|| missing(field)));
        let literal = at(span, ExprKind::List(values.collect::<Result<_>>()?));
        Ok(Value { code: code::after(effects, literal), ty })
    }

    pub(super) fn part(&mut self, whole: &Expr, selector: &Selector, span: &Span) -> Result<Value> {
        let (whole, mut effects) = (self.single(whole)?, Vec::new());
        let whole = Value { ty: whole.ty.clone(), code: self.stored(whole, &mut effects) };
        let part = self.select(whole, selector, span)?;
        Ok(Value { code: code::after(effects, part.code), ..part })
    }

    pub(super) fn updated(&mut self, whole: &Expr, selector: &Selector, value: &Expr, span: &Span) -> Result<Value> {
        let (whole, mut effects) = (self.single(whole)?, Vec::new());
        let (ty, copy) = (loosened(&whole.ty), self.copy(span, whole, &mut effects));
        let part = self.select(Value { code: copy.clone(), ty: ty.clone() }, selector, span)?;

        // An `if` in the new value would otherwise copy the index, with all that is in it.
        let value = Value { code: self.of_type(value, &part.ty)?, ty: part.ty };
        let value = self.literal_part(value, &mut effects).into();
        effects.push(at(span, ExprKind::Assign { target: part.code.into(), operator: None, value }));
        Ok(Value { code: code::after(effects, copy), ty })
    }

    /// A part of a place.
    fn select(&mut self, Value { code: whole, ty }: Value, selector: &Selector, span: &Span) -> Result<Value> {
        let (kind, ty) = match (selector, &ty) {
            (Selector::Field(name), Type::Struct(fields)) => {
                (ExprKind::Member(whole.into(), name.clone()), field_type(fields, name)?)
            }
            (Selector::Index(position), Type::Array { index, element }) => {
                let position = self.of_type(position, &Type::INT)?;
                self.refuse_outside(&position, index.bounds())?;
                (ExprKind::Index(whole.into(), position.into()), &**element)
            }
            (Selector::Field(_), _) => return Err(expected("a record", &ty, &whole.span)),
            (Selector::Index(_), _) => return Err(expected("an array", &ty, &whole.span)),
        };
        Ok(Value { code: at(span, kind), ty: ty.clone() })
    }

    /// A constant index outside its array never gives a value, so it is a slip.
    fn refuse_outside(&self, index: &ast::Expr, bounds: Interval) -> Result<()> {
        let Some(position) = self.constant_value(index).filter(|&position| !bounds.contains(position)) else {
            return Ok(());
        };
        Err(Error::at(&index.span, format!("the index {position} is outside 0..{}", bounds.high)))
    }

    /// The value of a sum or a product of numbers and constants.
    fn constant_value(&self, expr: &ast::Expr) -> Option<i64> {
        match &expr.kind {
            ExprKind::Number(number) => Some(*number),
            ExprKind::Binary(operator, left, right) => {
                operator.apply(self.constant_value(left)?, self.constant_value(right)?).ok()
            }
            ExprKind::Name(name) if !self.node.by_name.contains_key(name) => {
                let Symbol::Constant(value, _) = self.globals.builder.checker.lookup(name)? else { return None };
                Some(*value)
            }
            _ => None,
        }
    }
}
