//! Bounded lists. Every operation is unrolled over the slots, so the engines meet no loop.

use super::conversion::{Scalars, either, joint_type, loosened};
use super::{Checker, Operand, Stored, Typed, expect_arguments, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::ast::{self, Name};
use crate::model::lang::code::{Expr, ExprKind, Stmt, Subscript};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::Role;
use crate::model::lang::types::{Interval, Type};

/// A list whose place can be read any number of times.
pub(super) struct List {
    stored: Stored,
    pub capacity: usize,
    pub element: Type,
    pub length: Expr,
}

impl List {
    /// The slot at `index`, whether or not it is in use.
    pub fn slot(&self, index: Expr) -> Stored {
        let (mut slot, stride) = (self.stored.part(1, &self.element), self.element.size());
        let bounds = Interval::counting(self.capacity);
        match index.as_constant() {
            Some(at) if bounds.contains(at) => slot.place = slot.place.offset(at as usize * stride),
            _ => slot.place.subscripts.push(Subscript { index, bounds, stride: stride as u32 }),
        }
        slot
    }

    pub fn has(&self, index: Expr) -> Expr {
        let span = &index.span.clone();
        Expr::new(ExprKind::Within([index, Expr::constant(0, span), self.length.clone().plus(-1)].into()), span)
    }

    fn grow(&self, by: Expr, span: &Span) -> Stmt {
        Stmt::assign(self.stored.place.clone(), Expr::binary(Binary::Add, self.length.clone(), by, span), span)
    }
}

impl Checker {
    pub(super) fn list(&mut self, operand: Operand, setup: &mut Vec<Stmt>, span: &Span) -> Result<List> {
        let stored = self.placed(operand, setup, span)?;
        let mut stored = self.present(stored, span)?;
        setup.append(&mut stored.setup);
        let Type::List { capacity, element } = &stored.ty else { return Err(mismatch(span, "a list", &stored.ty)) };
        let (capacity, element, length) = (*capacity, (**element).clone(), self.read(stored.place.clone(), span));
        Ok(List { stored, capacity, element, length })
    }

    /// `[a, b]`, as a list of just that capacity.
    pub(super) fn list_literal(&mut self, items: &[ast::Expr], expected: Option<&Type>, span: &Span) -> Result<Stored> {
        let element = match (expected, items.first()) {
            (Some(Type::List { element, .. }), _) => loosened(element),
            (Some(other), _) => return Err(Error::at(span, format!("expected {}, found a list", other.described()))),
            (None, Some(first)) => loosened(self.operand(first, None)?.ty()),
            (None, None) => return Err(Error::at(span, "nothing here tells the type of this empty list")),
        };
        let mut values = vec![Expr::constant(items.len() as i64, span)];
        for item in items {
            values.extend(self.leaves(item, &element)?);
        }
        if items.is_empty() {
            values.extend(element.defaults().into_iter().map(|value| Expr::constant(value, span)));
        }
        self.holding(values, &Type::List { capacity: items.len().max(1), element: element.into() }, span)
    }

    /// `list[index]`, where `list` has been checked from the text at `span`.
    pub(super) fn list_element(&mut self, list: Stored, index: &ast::Expr, span: &Span) -> Result<Stored> {
        let mut setup = Vec::new();
        let list = self.list(Operand::Stored(list), &mut setup, span)?;
        let index = self.index_into(&list, index, &mut setup, span)?;
        Ok(Stored { setup, ..list.slot(index) })
    }

    fn index_into(&mut self, list: &List, syntax: &ast::Expr, setup: &mut Vec<Stmt>, span: &Span) -> Result<Expr> {
        let index = self.value_of(syntax, &Type::INT)?;
        let index = self.evaluate_once(index, setup)?;
        let failure = format!("`{}` has no value at the index `{}`", span.in_one_line(), syntax.span.in_one_line());
        setup.extend(self.require(list.has(index.clone()), &failure, &syntax.span)?);
        Ok(index)
    }

    pub(super) fn length(&mut self, argument: &ast::Expr) -> Result<Typed> {
        let (operand, mut setup) = (self.operand(argument, None)?, Vec::new());
        let help = operand.ty().is_set().then(|| "`card` counts the members of a set".to_owned());
        let list = self.list(operand, &mut setup, &argument.span).map_err(|error| error.maybe_help(help))?;
        Ok(Typed::integer(list.length.after(setup)))
    }

    /// `push(list, value)` or `remove(list, index)`.
    pub(super) fn change_list(&mut self, function: &Name, arguments: &[ast::Expr], span: &Span) -> Result<Typed> {
        expect_arguments(&function.text, 2, arguments.len(), span)?;
        let (target, mut code) = (self.target(&arguments[0])?, Vec::new());
        let list = self.list(Operand::Stored(target), &mut code, &arguments[0].span)?;
        self.count_nodes(list.stored.ty.size(), span)?;
        if function.text == "push" {
            let values = self.leaves(&arguments[1], &list.element)?;
            let values = self.evaluate_each_once(values, &mut code)?;
            let has_room = list.length.clone().with_constant(Binary::Less, list.capacity as i64);
            let failure = format!("`{}` is full: it holds at most {}", arguments[0].span.in_one_line(), list.capacity);
            code.extend(self.require(has_room, &failure, span)?);
            code.extend(self.assignments(&list.slot(list.length.clone()).place, values));
            code.push(list.grow(Expr::constant(1, span), span));
        } else {
            let index = self.index_into(&list, &arguments[1], &mut code, &arguments[0].span)?;
            code.extend(self.close_gap(&list, &index, span));
            code.push(list.grow(Expr::constant(-1, span), span));
        }
        Ok(Typed::void(code, span))
    }

    /// Moves the values after `index` one slot forwards, and pads the last slot.
    fn close_gap(&self, list: &List, index: &Expr, span: &Span) -> Vec<Stmt> {
        let (first, stride) = (list.stored.place.offset(1), list.element.size());
        let last = (list.capacity - 1) * stride;
        let moved = (0..last).map(|offset| {
            let has_moved = index.clone().with_constant(Binary::LessOrEqual, (offset / stride) as i64);
            either(
                has_moved,
                self.read(first.offset(offset + stride), span),
                self.read(first.offset(offset), span),
                span,
            )
        });
        let padding = list.element.defaults().into_iter().map(|value| Expr::constant(value, span));
        self.assignments(&first, moved.chain(padding).collect())
    }

    /// `first + second`, in a list that has room for any two such.
    pub(super) fn concatenation(&mut self, first: Operand, second: Operand, span: &Span) -> Result<Stored> {
        let (Some((ours, _)), Some((theirs, _))) = [&first, &second].map(|list| slots_of(list.ty())).into() else {
            let other = if slots_of(first.ty()).is_none() { first.ty() } else { second.ty() };
            return Err(mismatch(span, "a list on both sides of `+`", other).help("`q + [x]` adds one value"));
        };
        let joint = loosened(&joint_type(first.ty().without_optional(), second.ty().without_optional()));
        let element = joint.slots().expect("both are lists").1;
        let with_capacity = |capacity| Type::List { capacity, element: element.clone().into() };

        // The first is copied before the second is evaluated, which may change it.
        let ty = with_capacity(ours + theirs);
        let result = self.allocate(&span.in_one_line(), &ty, Role::Temporary, span)?;
        let values = self.converted(first, &ty, span)?.in_order();
        let mut code = self.assignments(&result.place, values);
        let list = self.list(Operand::Stored(result.clone()), &mut code, span)?;
        let Scalars { setup, values } = self.converted(second, &with_capacity(theirs), span)?;
        code.extend(setup);
        for (slot, values) in (0..).zip(values[1..].chunks(element.size())) {
            code.extend(self.assignments(&list.slot(list.length.clone().plus(slot)).place, values.to_vec()));
        }
        code.push(list.grow(values[0].clone(), span));
        Ok(Stored { setup: code, writable: false, ..result })
    }

    /// `member in list`.
    pub(super) fn in_list(&mut self, member: &ast::Expr, list: Operand, span: &Span) -> Result<Expr> {
        let mut setup = Vec::new();
        let list = self.list(list, &mut setup, span)?;
        let sought = self.operand(member, Some(&list.element))?;
        let sought = self.placed(sought, &mut setup, &member.span)?;
        let mut matches = Vec::new();
        for slot in 0..list.capacity as i64 {
            let index = Expr::constant(slot, span);
            let is_equal = self.equal(Operand::Stored(list.slot(index)), Operand::Stored(sought.clone()), span)?;
            matches.push(Expr::all(vec![list.length.clone().with_constant(Binary::Greater, slot), is_equal], span));
        }
        Ok(Expr::any(matches, span).nonzero().after(setup))
    }
}

fn slots_of(ty: &Type) -> Option<(usize, &Type)> {
    ty.without_optional().slots()
}
