//! Copying, converting and comparing values of any type, and `null`.
//!
//! A value is made canonical whenever it is read as a whole. So padding never matters, though an argument may have any.

use super::{Checker, Operand, Stored, Typed, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::ast::{self, ExprKind as Syntax};
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{Cell, Role};
use crate::model::lang::types::{Enumeration, Interval, Origin, Type};

/// The scalars of a value. Once `setup` has run, each can be read any number of times.
#[derive(Default)]
pub(super) struct Scalars {
    pub setup: Vec<Stmt>,
    pub values: Vec<Expr>,
}

impl Scalars {
    /// The values, for one reading in order.
    pub fn in_order(mut self) -> Vec<Expr> {
        self.values[0] = self.values[0].clone().after(self.setup);
        self.values
    }
}

impl Stored {
    /// The part of type `ty` at `offset`. It has no setup, so that of the whole must have run.
    pub(super) fn part(&self, offset: usize, ty: &Type) -> Stored {
        Stored { setup: Vec::new(), place: self.place.offset(offset), ty: ty.clone(), writable: self.writable }
    }
}

/// A `?:` that the user has not written. It has no text, so that it cannot be taken for one of the model's branches.
pub(super) fn either(condition: Expr, then: Expr, otherwise: Expr, span: &Span) -> Expr {
    Expr::conditional(condition, then, otherwise, &span.start())
}

impl Checker {
    /// Stores `condition` in a cell whose only value is 1. A false one is then a range error, which every engine knows.
    pub fn require(&mut self, condition: Expr, failure: &str, span: &Span) -> Result<Option<Stmt>> {
        if condition.as_constant() == Some(1) {
            return Ok(None);
        }
        let name = format!("{}{failure}", Cell::ASSERTION_MARK);
        Ok(Some(Stmt::set(self.temporary(&name, &Type::Int(Interval::point(1)), span)?, condition, span)))
    }

    /// The statements of a place's `setup` that check that its slot is in use. They can be run again.
    pub(super) fn checks_in(&self, setup: &[Stmt]) -> Vec<Stmt> {
        let is_a_check = |statement: &&Stmt| match statement {
            Stmt::Expr(Expr { kind: ExprKind::Assign(place, _), .. }) => self.program.cells[place.base].is_assertion(),
            _ => false,
        };
        setup.iter().filter(is_a_check).cloned().collect()
    }

    /// `null` is no keyword, so a model may have a variable or a literal of that name.
    pub(super) fn is_null(&self, syntax: &ast::Expr, expected: Option<&Type>) -> bool {
        let is_a_literal = || match expected {
            Some(Type::Optional(_)) => false,
            _ => self.program.enumerations.iter().any(|owner| owner.number_of("null").is_some()),
        };
        let is_a_model_name = matches!(expected, Some(Type::Enum(names)) if names.number_of("null").is_some());
        matches!(&syntax.kind, Syntax::Name(name) if name == "null")
            && !self.is_uppaal()
            && self.lookup("null").is_none()
            && !is_a_literal()
            && !is_a_model_name
    }

    /// The value of `stored` if that is optional, and else `stored` itself.
    pub(super) fn present(&mut self, mut stored: Stored, span: &Span) -> Result<Stored> {
        let Type::Optional(inner) = stored.ty.clone() else { return Ok(stored) };
        if *inner == Type::Void {
            return Err(Error::at(span, "`null` is no value here").help("only an `optional` type has it"));
        }
        self.pin(&mut stored)?;
        let failure = format!("`{}` is null", span.in_one_line());
        let check = self.require(self.read(stored.place.clone(), span), &failure, span)?;
        let value = stored.part(1, &inner);
        Ok(Stored { setup: stored.setup.into_iter().chain(check).collect(), ..value })
    }

    /// Gives `operand` a place that can be read any number of times, and adds the code for that to `setup`.
    pub(super) fn placed(&mut self, operand: Operand, setup: &mut Vec<Stmt>, span: &Span) -> Result<Stored> {
        let mut stored = match operand {
            Operand::Stored(stored) => stored,
            Operand::Value(Typed { ty: Type::Void, .. }) => return Err(mismatch(span, "a value", &Type::Void)),
            Operand::Value(Typed { expr, ty }) => self.holding(vec![expr], &loosened(&ty), span)?,
        };
        self.pin(&mut stored)?;
        setup.append(&mut stored.setup);
        Ok(stored)
    }

    /// A new place with these `values`.
    pub(super) fn holding(&mut self, values: Vec<Expr>, ty: &Type, span: &Span) -> Result<Stored> {
        let copy = self.allocate(&span.in_one_line(), ty, Role::Temporary, span)?;
        let fits = |(value, cell): (&Expr, &Cell)| value.as_constant().filter(|&value| cell.ty.contains(value));
        let cells = &mut self.program.cells[copy.place.base..];
        let Some(constants) = values.iter().zip(cells.iter()).map(fits).collect::<Option<Vec<i64>>>() else {
            return Ok(Stored { setup: self.assignments(&copy.place, values), writable: false, ..copy });
        };
        cells.iter_mut().zip(constants).for_each(|(cell, value)| (cell.role, cell.initial) = (Role::Fixed, value));
        Ok(Stored { writable: false, ..copy })
    }

    /// The scalars of `operand` as a canonical value of type `ty`.
    pub(super) fn converted(&mut self, operand: Operand, ty: &Type, span: &Span) -> Result<Scalars> {
        self.count_nodes(ty.size(), span)?;
        let mut scalars = Scalars::default();
        let source = self.placed(operand, &mut scalars.setup, span)?;
        self.convert_part(&source, ty, &Expr::constant(1, span), &mut scalars, span)?;
        Ok(scalars)
    }

    /// Adds the scalars of `source` where it `is_used`, and those of padding where it is not.
    fn convert_part(
        &mut self,
        source: &Stored,
        ty: &Type,
        is_used: &Expr,
        to: &mut Scalars,
        span: &Span,
    ) -> Result<()> {
        let number = |value| Expr::constant(value, span);
        let or_padding = |value, default| either(is_used.clone(), value, number(default), span);
        let unless_padding = |condition| Expr::any(vec![is_used.clone().negated(), condition], span);
        let (first, ours, theirs) = (self.read(source.place.clone(), span), ty.parts(), source.ty.parts());

        match (ty, &source.ty) {
            (Type::Optional(_), Type::Optional(_)) | (Type::List { .. }, Type::List { .. }) => {
                if theirs.len() > ours.len() {
                    let fits = first.clone().with_constant(Binary::LessOrEqual, ours.len() as i64);
                    let failure = format!("this has too many values for a `{ty}`");
                    to.setup.extend(self.require(unless_padding(fits), &failure, span)?);
                }
                to.values.push(or_padding(first.clone(), 0));
                for (slot, (_, part)) in ours.into_iter().enumerate() {
                    let Some(&(offset, own)) = theirs.get(slot) else {
                        to.values.extend(part.defaults().into_iter().map(number));
                        continue;
                    };
                    let is_filled = first.clone().with_constant(Binary::Greater, slot as i64);
                    let is_used = Expr::all(vec![is_used.clone(), is_filled], span);
                    self.convert_part(&source.part(offset, own), part, &is_used, to, span)?;
                }
            }
            (Type::Optional(inner), _) => {
                to.values.push(is_used.clone());
                self.convert_part(source, inner, is_used, to, span)?;
            }
            (_, Type::Optional(inner)) if **inner != Type::Void => {
                let failure = format!("`{}` is null", span.in_one_line());
                to.setup.extend(self.require(unless_padding(first), &failure, span)?);
                self.convert_part(&source.part(1, inner), ty, is_used, to, span)?;
            }
            (Type::Array { .. }, Type::Array { .. }) | (Type::Struct(_), Type::Struct(_))
                if ours.len() == theirs.len() =>
            {
                for ((_, part), (offset, own)) in ours.into_iter().zip(theirs) {
                    self.convert_part(&source.part(offset, own), part, is_used, to, span)?;
                }
            }
            (Type::WideSet(member), Type::WideSet(theirs)) if member == theirs => {
                for word in self.words(source, member, span) {
                    to.values.push(or_padding(word, 0));
                }
            }
            _ if ty.is_scalar() && source.ty.is_scalar() => {
                let value = self.load(Operand::Stored(source.clone()), span)?;
                to.values.push(or_padding(self.convert(value, ty)?, ty.default_value()));
            }
            _ => return Err(mismatch(span, &ty.described(), &source.ty)),
        }
        Ok(())
    }

    /// The scalars of `syntax` as a value of `ty`, which is padded and has no literal of its own here.
    pub(super) fn padded_leaves(&mut self, syntax: &ast::Expr, ty: &Type) -> Result<Vec<Expr>> {
        let operand = self.operand(syntax, Some(ty))?;
        Ok(self.converted(operand, ty, &syntax.span)?.in_order())
    }

    /// Whether two values are the same. To the criteria on conditions this is one condition.
    pub(super) fn equal(&mut self, ours: Operand, theirs: Operand, span: &Span) -> Result<Expr> {
        let mut setup = Vec::new();
        let (mut ours, mut later) = (self.placed(ours, &mut setup, span)?, Vec::new());
        let theirs = self.placed(theirs, &mut later, span)?;
        let writes = Accesses::of(later.iter().map(Node::Stmt), &self.program.cells).writes;
        let is_changed =
            |offset| ours.place.offset(offset).candidates(&self.program.cells).iter().any(|cell| writes.contains(cell));
        if !writes.is_empty() && (0..ours.ty.size()).any(is_changed) {
            // Operands are evaluated from left to right, so the first is copied before the second changes it.
            let values = self.contents(ours.clone(), span)?;
            ours = self.holding(values, &ours.ty, span)?;
            setup.append(&mut ours.setup);
        }
        setup.extend(later);
        for (value, other) in [(&ours, &theirs), (&theirs, &ours)] {
            if other.ty == Type::null() {
                if !matches!(value.ty, Type::Optional(_)) {
                    return Err(Error::at(span, format!("{} is never null", value.ty.described())));
                }
                return Ok(self.read(value.place.clone(), span).equals(0).after(setup));
            }
        }

        let common = joint_type(&ours.ty, &theirs.ty);
        let ours = self.converted(Operand::Stored(ours), &common, span)?;
        let theirs = self.converted(Operand::Stored(theirs), &common, span)?;
        let pairs = ours.values.into_iter().zip(theirs.values);
        let are_equal = pairs.map(|(ours, theirs)| Expr::binary(Binary::Equal, ours, theirs, span)).collect();
        Ok(Expr::all(are_equal, span).nonzero().after([setup, ours.setup, theirs.setup].concat()))
    }

    /// The value that `condition` chooses, where one of them is padded.
    pub(super) fn chosen_padded(&mut self, condition: Expr, options: [Operand; 2], span: &Span) -> Result<Stored> {
        let ty = loosened(&joint_type(options[0].ty(), options[1].ty()));
        let copy = self.allocate(&span.in_one_line(), &ty, Role::Temporary, span)?;
        let [then, otherwise] = options.map(|option| {
            let values = self.converted(option, &ty, span)?.in_order();
            Ok::<_, Error>(Typed::void(self.assignments(&copy.place, values), span).expr)
        });
        let choice = Expr::conditional(condition, then?, otherwise?, span);
        Ok(Stored { setup: vec![Stmt::Expr(choice)], writable: false, ..copy })
    }

    /// The position of the integer `value` among the listed `numbers`. One that is not listed is an error.
    pub(super) fn listed(&mut self, value: Expr, numbers: &Enumeration) -> Result<Expr> {
        let (table, span) = (numbers.numbers(), &value.span.clone());
        let failure = format!("`{}` gives an integer that is not in {table:?}", span.in_one_line());
        match value.kind {
            ExprKind::Lookup(own, position) if own == table => return Ok(*position),
            ExprKind::Conditional(parts) => {
                let [condition, then, otherwise] = *parts;
                return Ok(Expr::conditional(
                    condition,
                    self.listed(then, numbers)?,
                    self.listed(otherwise, numbers)?,
                    span,
                ));
            }
            // A constant that has been computed may lie in a branch that is never taken.
            ExprKind::Constant(number) if !table.contains(&number) && span.text().parse::<i64>().is_ok() => {
                return Err(Error::at(span, format!("`{number}` is not in {table:?}")));
            }
            _ => {}
        }
        let mut setup = Vec::new();
        let position = self.position_among(value, &table, &mut setup)?;
        setup.extend(self.require(position.clone().with_constant(Binary::GreaterOrEqual, 0), &failure, span)?);
        Ok(Expr::binary(Binary::Max, position, Expr::constant(0, span), span).after(setup))
    }

    /// The position of `value` in `table`, or -1. It can be read any number of times after `setup`.
    pub(super) fn position_among(&mut self, value: Expr, table: &[i64], setup: &mut Vec<Stmt>) -> Result<Expr> {
        let span = &value.span.clone();
        self.count_nodes(table.len(), span)?;
        let value = self.evaluate_once(value, setup)?;
        let if_it_is =
            |(rank, &number): (i64, &i64)| value.clone().equals(number).with_constant(Binary::Multiply, rank);
        self.evaluate_once(Expr::joined(Binary::Max, (1..).zip(table).map(if_it_is).collect(), 0, span).plus(-1), setup)
    }
}

/// Code sees a listed integer as the number itself. Its cell holds its position in the list.
pub(super) fn as_number(value: Typed) -> Typed {
    match &value.ty {
        Type::Enum(list) if list.origin == Origin::Numbers => Typed::integer(Expr::lookup(list.numbers(), value.expr)),
        _ => value,
    }
}

/// `ty` with 32 bits for each integer. A value on its way to a variable is checked only when it arrives.
pub fn loosened(ty: &Type) -> Type {
    match ty {
        Type::Int(_) => Type::INT,
        Type::Array { index, element } => Type::Array { index: index.clone(), element: loosened(element).into() },
        Type::Struct(fields) => Type::Struct(fields.iter().map(|(name, ty)| (name.clone(), loosened(ty))).collect()),
        Type::List { capacity, element } => Type::List { capacity: *capacity, element: loosened(element).into() },
        Type::Optional(inner) => Type::Optional(loosened(inner).into()),
        _ => ty.clone(),
    }
}

/// A type with the shape of `ours`, and with room for the values of both.
pub(super) fn joint_type(ours: &Type, theirs: &Type) -> Type {
    let range = |ty: &Type| match ty {
        Type::Enum(list) if list.origin == Origin::Numbers => Some(Interval::INT),
        _ => ty.is_number().then(|| ty.bounds()),
    };
    match (ours, theirs) {
        _ if ours == theirs => ours.clone(),
        (Type::Void, other) | (other, Type::Void) => other.clone(),
        (Type::Optional(_), _) | (_, Type::Optional(_)) => {
            Type::Optional(joint_type(ours.without_optional(), theirs.without_optional()).into())
        }
        (Type::List { capacity, element }, Type::List { capacity: their_capacity, element: their_element }) => {
            Type::List { capacity: *capacity.max(their_capacity), element: joint_type(element, their_element).into() }
        }
        (Type::Array { index, element }, Type::Array { element: their_element, .. }) => {
            Type::Array { index: index.clone(), element: joint_type(element, their_element).into() }
        }
        (Type::Struct(ours), Type::Struct(theirs)) if ours.len() == theirs.len() => {
            let pairs = ours.iter().zip(theirs.iter());
            Type::Struct(pairs.map(|((name, ours), (_, theirs))| (name.clone(), joint_type(ours, theirs))).collect())
        }
        _ => range(ours).zip(range(theirs)).map_or(ours.clone(), |(ours, theirs)| Type::Int(ours.hull(theirs))),
    }
}
