//! Assignments, and the values of whole arrays and structs.

use super::{Assignment, Checker, Operand, Stored, Symbol, Typed, mismatch};
use crate::base::counted;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::ast::{self, ExprKind as Syntax};
use crate::model::lang::code::{Expr, ExprKind, Place, Stmt};
use crate::model::lang::operators::Binary;
use crate::model::lang::types::Type;

impl Checker {
    pub(super) fn target(&mut self, syntax: &ast::Expr) -> Result<Stored> {
        let stored = match self.place_or_value(syntax)? {
            Operand::Stored(stored) if stored.writable && !matches!(stored.ty, Type::Channel { .. }) => stored,
            _ => {
                let message = format!("`{}` cannot be assigned: it is not a variable", syntax.span.in_one_line());
                return Err(Error::at(&syntax.span, message));
            }
        };
        if let Some(dry_run) = &mut self.dry_run {
            dry_run.assigned.insert(stored.place.base);
        }
        Ok(stored)
    }

    /// Checks `syntax` where a place is wanted. In UPPAAL, `++x` and `x = 1` stand for the place `x`, once they have
    /// run.
    pub(super) fn place_or_value(&mut self, syntax: &ast::Expr) -> Result<Operand> {
        match &syntax.kind {
            Syntax::Assign { target, operator, value } if self.is_uppaal() && !self.sums_clocks(target) => {
                let stored = self.nested(&syntax.span, |checker| checker.target(target))?;
                self.assigned(stored, Assignment { target, operator: *operator, value, span: &syntax.span })
            }
            _ => self.operand(syntax, None),
        }
    }

    pub(super) fn assignment(&mut self, assignment: Assignment) -> Result<Operand> {
        let Assignment { target, operator, value, span } = assignment;
        let assign_to =
            |place: ast::Expr| Syntax::Assign { target: place.into(), operator, value: value.clone().into() };
        if let Some(either) = self.for_either_place(target, span, assign_to) {
            return either;
        }
        if self.sums_clocks(target) {
            return self.reset(assignment).map(Operand::Value);
        }
        let stored = self.target(target)?;
        if stored.ty.is_aggregate() && self.is_uppaal() {
            return self.assigned(stored, assignment);
        }
        self.assign_to(stored, assignment).map(Operand::Value)
    }

    /// The target's place, with the assignment as its setup.
    fn assigned(&mut self, mut stored: Stored, assignment: Assignment) -> Result<Operand> {
        self.pin(&mut stored)?;
        let code = self.assign_to(stored.clone(), assignment)?;
        Ok(Operand::Stored(Stored { setup: vec![Stmt::Expr(code.expr)], ..stored }))
    }

    fn assign_to(&mut self, mut stored: Stored, assignment: Assignment) -> Result<Typed> {
        let Assignment { target, operator, value, span } = assignment;
        if stored.ty.is_aggregate() && !stored.ty.is_data() {
            let has_channels = stored.ty.has_leaf(|leaf| matches!(leaf, Type::Channel { .. }));
            if self.is_uppaal() && operator.is_none() && !has_channels {
                return self.assign_part_by_part(stored, value, span);
            }
            return Err(Error::at(span, "an array or struct of clocks or channels cannot be assigned as a whole"));
        }
        if operator.is_some() {
            stored = self.present(stored, &target.span)?;
        }
        let value = match operator {
            Some(operator) if stored.ty.is_padded() => {
                self.pin(&mut stored)?;
                let operands = (Operand::Stored(stored.part(0, &stored.ty)), self.operand(value, Some(&stored.ty))?);
                let result = self.combine(operator, operands, [&target.span, &value.span], span)?;
                let values = self.converted(result, &stored.ty, span)?.in_order();
                return Ok(Typed::void([stored.setup, self.assignments(&stored.place, values)].concat(), span));
            }
            None if stored.ty.is_aggregate() => return self.assign_aggregate(stored, value, span),
            None => self.value_of(value, &stored.ty)?,
            Some(operator) => {
                let earlier = self.read_before_writing(&mut stored, span)?;
                let change = self.value(value, Some(&stored.ty))?;
                let result = self.apply(operator, earlier, change, span)?;
                self.convert(result, &stored.ty)?
            }
        };
        let checks = self.checks_in(&stored.setup);
        let mut value = value;
        if !checks.is_empty() && !value.is_pure() {
            // In `q[0] = pop(q)`, the slot may be gone by the time that it is assigned.
            value = self.evaluate_once(value, &mut stored.setup)?;
            stored.setup.extend(checks);
        }
        let expr = self.store(stored.place, value, span);
        Ok(Typed { expr: expr.after(stored.setup), ty: stored.ty })
    }

    /// The code that stores `value`. A double has no storage, so only the side effects of an assignment to one remain.
    fn store(&self, place: Place, value: Expr, span: &Span) -> Expr {
        if self.program.cells[place.base].ty.is_double() {
            return Typed::double(None, vec![self.read(place, span), value], span).expr;
        }
        Expr::new(ExprKind::Assign(place, value.into()), span)
    }

    /// Stores `values` in the cells from `target` on.
    pub(super) fn assignments(&self, target: &Place, values: Vec<Expr>) -> Vec<Stmt> {
        let assign = |(offset, value): (usize, Expr)| {
            let span = value.span.clone();
            Stmt::Expr(self.store(target.offset(offset), value, &span))
        };
        values.into_iter().enumerate().map(assign).collect()
    }

    /// `target += change`.
    pub(super) fn increment(&mut self, target: &ast::Expr, change: i64, span: &Span) -> Result<Typed> {
        let amount = ast::Expr { kind: Syntax::Number(change), span: span.clone() };
        let assignment = self.assignment(Assignment { target, operator: Some(Binary::Add), value: &amount, span })?;
        self.load(assignment, span)
    }

    /// Reads the target of a compound assignment. The place is used twice, so indices with side effects are pinned.
    fn read_before_writing(&mut self, stored: &mut Stored, span: &Span) -> Result<Typed> {
        if !stored.place.subscripts.iter().all(|subscript| subscript.index.is_pure()) {
            self.pin(stored)?;
        }
        self.load(Operand::Stored(Stored { setup: Vec::new(), ..stored.clone() }), span)
    }

    fn assign_aggregate(&mut self, mut stored: Stored, value: &ast::Expr, span: &Span) -> Result<Typed> {
        self.pin(&mut stored)?;
        let mut values = self.leaves(value, &stored.ty)?;
        let (checks, mut statements) = (self.checks_in(&stored.setup), stored.setup);
        if matches!(value.kind, Syntax::List(_) | Syntax::Sequence(_)) || !checks.is_empty() {
            // In `pair = {pair[1], pair[0]}`, every read comes before the first write.
            values = self.evaluate_each_once(values, &mut statements)?;
        }
        statements.extend(checks);
        statements.extend(self.assignments(&stored.place, values));
        Ok(Typed::void(statements, span))
    }

    /// Assigns an array or struct that holds clocks, which must be reset rather than stored.
    fn assign_part_by_part(&mut self, mut target: Stored, value: &ast::Expr, span: &Span) -> Result<Typed> {
        let mut source = self.stored(value, &target.ty.described())?;
        if !target.ty.accepts(&source.ty) {
            return Err(mismatch(&value.span, &target.ty.described(), &source.ty));
        }
        self.pin(&mut target)?;
        self.pin(&mut source)?;
        let mut statements = [std::mem::take(&mut target.setup), std::mem::take(&mut source.setup)].concat();

        let at = |kind| ast::Expr { kind, span: span.clone() };
        let name = |text: &str| ast::Name::new(text, span);
        let parts_of = |whole: &str| -> Vec<ast::Expr> {
            let whole = || Box::new(at(Syntax::Name(whole.to_owned())));
            match &target.ty {
                Type::Array { index, .. } => index
                    .values()
                    .map(|position| at(Syntax::Index(whole(), at(Syntax::Number(position)).into())))
                    .collect(),
                Type::Struct(fields) => {
                    fields.iter().map(|(field, _)| at(Syntax::Member(whole(), name(field)))).collect()
                }
                _ => unreachable!("only arrays and structs have parts"),
            }
        };
        self.scoped(|checker| {
            checker.define(&name("target"), Symbol::Stored(target.clone()))?;
            checker.define(&name("source"), Symbol::Stored(source))?;
            for (to, from) in parts_of("target").into_iter().zip(parts_of("source")) {
                let assignment = Syntax::Assign { target: to.into(), operator: None, value: from.into() };
                statements.extend(checker.effect(&at(assignment))?);
            }
            Ok(Typed::void(statements, span))
        })
    }

    /// One expression for each scalar of a value of type `ty`. An array or a struct may be given as a list of its
    /// parts, or as another of its type. An array may also be given as one value that fills it.
    pub(super) fn leaves(&mut self, syntax: &ast::Expr, ty: &Type) -> Result<Vec<Expr>> {
        let span = &syntax.span;
        let parts: Vec<&Type> = match ty {
            Type::Array { index, element } => vec![element; index.count() as usize],
            Type::Struct(fields) => fields.iter().map(|(_, field)| field).collect(),
            _ if ty.is_padded() => return self.padded_leaves(syntax, ty),
            _ => return Ok(vec![self.value_of(syntax, ty)?]),
        };
        self.count_nodes(ty.size(), span)?;

        match (&syntax.kind, ty) {
            (Syntax::List(items), _) if !is_one_set(items, ty, parts[0]) => {
                return self.listed_leaves(items, ty, &parts, span);
            }
            (Syntax::Sequence(items), Type::Array { .. }) if !is_one_list(items, parts[0]) => {
                return self.listed_leaves(items, ty, &parts, span);
            }
            _ => {}
        }
        match self.whole_value(syntax, ty, parts[0])? {
            Some(whole) if ty.accepts(&whole.ty) && !ty.is_padded() => return self.contents(whole, span),
            Some(whole) => return Ok(self.converted(Operand::Stored(whole), ty, span)?.in_order()),
            None => {}
        }
        if matches!(ty, Type::Struct(_)) {
            return Err(Error::at(span, "expected a struct, or its fields in braces"));
        }
        let element = self.leaves(syntax, parts[0])?;
        self.repeated(element, parts.len())
    }

    /// `count` copies of `element`, which is evaluated once: in `row = row[0] + 1`, before the first write.
    fn repeated(&mut self, element: Vec<Expr>, count: usize) -> Result<Vec<Expr>> {
        let mut setup = Vec::new();
        let element = self.evaluate_each_once(element, &mut setup)?;
        let mut leaves = vec![element; count].concat();
        leaves[0] = leaves[0].clone().after(setup);
        Ok(leaves)
    }

    pub(super) fn evaluate_each_once(&mut self, values: Vec<Expr>, setup: &mut Vec<Stmt>) -> Result<Vec<Expr>> {
        values.into_iter().map(|value| self.evaluate_once(value, setup)).collect()
    }

    fn listed_leaves(&mut self, items: &[ast::Expr], ty: &Type, parts: &[&Type], span: &Span) -> Result<Vec<Expr>> {
        if items.len() != parts.len() {
            return Err(Error::at(span, format!("expected {}, found {}", counted(parts.len(), "value"), items.len())));
        }
        let items = match ty {
            Type::Struct(fields) => in_field_order(items, fields)?,
            _ => items.iter().collect(),
        };
        let mut leaves = Vec::new();
        for (item, part) in items.into_iter().zip(parts) {
            leaves.extend(self.leaves(item, part)?);
        }
        Ok(leaves)
    }

    /// The array or struct of type `ty` that `syntax` stands for, or `None` if it is a single value.
    fn whole_value(&mut self, syntax: &ast::Expr, ty: &Type, first_part: &Type) -> Result<Option<Stored>> {
        if self.needs_context(syntax) {
            return Ok(None);
        }
        let is_struct = matches!(ty, Type::Struct(_));
        let is_one_part =
            |own: &Type| !is_struct && own.is_padded() && !matches!(own.without_optional(), Type::Array { .. });
        match self
            .operand(syntax, Some(if is_struct || chooses_arrays(syntax, ty, first_part) { ty } else { first_part }))?
        {
            Operand::Stored(stored) if ty.accepts(&stored.ty) => Ok(Some(stored)),
            Operand::Stored(stored) if is_one_part(&stored.ty) => Ok(None),
            Operand::Stored(stored) if stored.ty.is_padded() || (ty.is_padded() && stored.ty.is_aggregate()) => {
                Ok(Some(stored))
            }
            Operand::Stored(stored) if stored.ty.is_aggregate() => {
                Err(mismatch(&syntax.span, &ty.described(), &stored.ty))
            }
            _ => Ok(None),
        }
    }
}

/// Whether a list is a single set. Where the parts are sets, `{a, b}` is one of them, and `{{a}, {b}}` is a list.
fn is_one_set(items: &[ast::Expr], whole: &Type, part: &Type) -> bool {
    let is_array = matches!(whole, Type::Array { .. });
    is_array && part.without_optional().is_set() && !items.iter().any(|item| matches!(item.kind, Syntax::List(_)))
}

/// Likewise, `[]` fills an array of lists, and `[[], [a]]` lists them.
fn is_one_list(items: &[ast::Expr], part: &Type) -> bool {
    items.is_empty() && matches!(part.without_optional(), Type::List { .. })
}

/// Whether `syntax` is a `?:` that has a literal of the whole array among its alternatives.
fn chooses_arrays(syntax: &ast::Expr, whole: &Type, part: &Type) -> bool {
    let Syntax::Conditional { then, otherwise, .. } = &syntax.kind else { return false };
    [then, otherwise].into_iter().any(|own| match &own.kind {
        Syntax::List(items) => !is_one_set(items, whole, part),
        Syntax::Sequence(items) => !is_one_list(items, part),
        _ => chooses_arrays(own, whole, part),
    })
}

/// The entries of a struct's initial value in the order of its `fields`. One with no name is for the field after the
/// last one given.
fn in_field_order<'a>(entries: &'a [ast::Expr], fields: &[(String, Type)]) -> Result<Vec<&'a ast::Expr>> {
    let mut values = vec![None; fields.len()];
    let mut position = 0;
    for mut entry in entries {
        let span = &entry.span;
        if let Syntax::Labelled(name, value) = &entry.kind {
            let known = fields.iter().map(|(field, _)| field.as_str());
            let unknown = || Error::unknown(&name.span, "field", &name.text, known.clone());
            position = known.clone().position(|field| field == name.text).ok_or_else(unknown)?;
            entry = value;
        }
        match values.get_mut(position) {
            Some(value @ None) => *value = Some(entry),
            _ => return Err(Error::at(span, "no field is left for this value")),
        }
        position += 1;
    }
    Ok(values.into_iter().flatten().collect())
}
