//! Writes formulas, conditions and values as B does, for the names of items and for failure stories.

use super::layout::{Form, Layout};
use super::operators::{self, FUNCTIONS, INFIXES, Op, PREFIX};
use super::syntax::{Kind, Node, Substitution as Do};
use super::terms::Term;
use super::typing::System;
use super::typing::types::Ty;
use super::values::Value;
use crate::model::lang::composite::WORD_BITS;
use crate::model::lang::print::{self, Notation};
use crate::model::lang::types::Type;

pub const B: Notation = Notation {
    expression: print::expression,
    conditions,
    words: &[
        ("==", "="),
        ("!=", "/="),
        ("&&", "&"),
        ("||", "or"),
        ("!", "not "),
        ("%", "mod"),
        ("true", "TRUE"),
        ("false", "FALSE"),
    ],
    conditional: |[condition, then, otherwise]| format!("IF {condition} THEN {then} ELSE {otherwise} END"),
    omits_each_else: false,
};

/// B has no `&&`, so each of these was added to its text. A condition that the reader has made up has no text.
fn conditions(text: &str) -> String {
    let respelt = |condition: &str| {
        let own = condition.trim_start_matches("only (");
        let (before, is_quantifier) =
            (&condition[..condition.len() - own.len()], regex!(r"^!\s*(\([\w\s,]+\)|[\w\s,]+)\.\s*\(").is_match(own));
        match own.strip_prefix('!').filter(|_| !is_quantifier) {
            Some(negated) if negated.contains(' ') => format!("{before}not{negated}"),
            Some(negated) if !negated.is_empty() => format!("{before}not({negated})"),
            Some(_) => before.to_owned(),
            None => condition.to_owned(),
        }
    };
    Vec::from_iter(text.split(" && ").map(respelt).filter(|condition| !condition.is_empty())).join(" & ")
}

/// A formula or an assignment with its definitions expanded. Its layout plays no part, except within binders.
pub fn formula(node: &Node, system: &System) -> String {
    operand(node, 0, system)
}

/// Writes a formula, in parentheses if its priority is below `least`.
fn operand(node: &Node, least: u8, system: &System) -> String {
    let part = |position: usize, least| operand(&node.parts[position], least, system);
    let listed = || Vec::from_iter(node.parts.iter().map(|part| formula(part, system))).join(", ");
    let op = match &node.kind {
        Kind::Op(op) => *op,
        Kind::Number(number) => return number.to_string(),
        Kind::Symbol(symbol) => {
            let mark = if node.span.text().ends_with("$0") { "$0" } else { "" };
            return format!("{}{mark}", system.symbols[*symbol].name.text);
        }
        Kind::List => return listed(),
        Kind::Do(Do::Assign) => return format!("{} := {}", part(0, 0), part(1, 0)),
        _ => return node.span.in_one_line(),
    };
    if let Some((symbol, (_, priority))) =
        INFIXES.split(' ').find_map(|own| Some((own, operators::infix(own).filter(|found| found.0 == op)?)))
    {
        let parts = Vec::from_iter((0..node.parts.len()).map(|at| part(at, priority + u8::from(at > 0))));
        let text = parts.join(&if op == Op::Range { symbol.to_owned() } else { format!(" {symbol} ") });
        return if priority < least.max(operators::UNBRACKETED) { format!("({text})") } else { text };
    }
    match (op, FUNCTIONS.split(' ').find(|word| operators::function(word) == Some(op))) {
        (Op::Closure | Op::Iterate, _) => node.span.in_one_line(),
        (_, Some(word)) => format!("{word}({})", listed()),
        (Op::Boolean(truth), _) => truth.to_string().to_uppercase(),
        (Op::Negate, _) if node.parts[0].kind == Kind::Number(0) => "0".to_owned(),
        (Op::Negate, _) => format!("-{}", part(0, PREFIX)),
        (Op::Extension, _) => format!("{{{}}}", listed()),
        (Op::Sequence, _) => format!("[{}]", listed()),
        (Op::Apply, _) => format!("{}({})", part(0, PREFIX), part(1, 0)),
        (Op::Image, _) => format!("{}[{}]", part(0, PREFIX), part(1, 0)),
        (Op::Inverse, _) => format!("{}~", part(0, PREFIX)),
        _ => node.span.in_one_line(),
    }
}

/// The value whose scalars begin with `cells`.
pub fn value(layout: &Layout, cells: &[i64]) -> String {
    let used = || layout.ty.used_parts(cells).into_iter().map(|(offset, _)| &cells[offset..]);
    let joined = |parts: &mut dyn Iterator<Item = String>| Vec::from_iter(parts).join(", ");
    match (&layout.form, &layout.ty) {
        (_, Type::Bool) => B.scalar(&Type::Bool, cells[0]),
        (_, Type::Enum(set)) if set.name == "STRING" => format!("\"{}\"", layout.ty.format(cells[0])),
        (Form::Tuple(parts), Type::Struct(fields)) => {
            let values = Vec::from_iter(parts.iter().zip(used()).map(|(part, own)| value(part, own)));
            tuple(fields.iter().map(|(name, _)| name).filter(|_| !is_pair(fields)), values)
        }
        (Form::Bits(universe), _) => {
            let numbers = universe.members.iter().map(|(number, _)| number);
            let present =
                numbers.filter(|&number| cells[(number / WORD_BITS) as usize] >> (number % WORD_BITS) & 1 == 1);
            format!("{{{}}}", joined(&mut present.map(|number| member(&universe.layout, number - universe.first))))
        }
        (Form::Table { keys, value: inner, is_total }, _) => {
            let slots = keys.members.iter().zip(used()).filter(|(_, slot)| *is_total || slot[0] == 1);
            let mut pairs = slots.map(|((key, _), slot)| {
                format!("{}|->{}", member(&keys.layout, *key), value(inner, &slot[usize::from(!is_total)..]))
            });
            format!("{{{}}}", joined(&mut pairs))
        }
        (Form::Sequence { item, .. }, _) => format!("[{}]", joined(&mut used().map(|own| value(item, own)))),
        (Form::Sorted { member, .. }, _) => format!("{{{}}}", joined(&mut used().map(|own| value(member, own)))),
        _ => layout.ty.format(cells[0]),
    }
}

/// An expression for each scalar of the value that is called `name`.
pub fn scalar_names(layout: &Layout, name: &str) -> Vec<String> {
    let list = |length: String, capacity: usize, inner: &Layout, slot: &dyn Fn(usize) -> String| {
        [length].into_iter().chain((1..=capacity).flat_map(|number| scalar_names(inner, &slot(number)))).collect()
    };
    match (&layout.form, &layout.ty) {
        (Form::Tuple(parts), Type::Struct(fields)) => {
            let part = |field: &str| match field {
                "first" if is_pair(fields) => format!("prj1({name})"),
                _ if is_pair(fields) => format!("prj2({name})"),
                _ => format!("{name}'{field}"),
            };
            parts.iter().zip(fields.iter()).flat_map(|(own, (field, _))| scalar_names(own, &part(field))).collect()
        }
        (Form::Table { keys, value: inner, is_total }, _) => {
            let slot = |(position, _): &(i64, Value)| {
                let key = member(&keys.layout, *position);
                let presence = (!is_total).then(|| format!("bool({key} : dom({name}))"));
                presence.into_iter().chain(scalar_names(inner, &format!("{name}({key})")))
            };
            keys.members.iter().flat_map(slot).collect()
        }
        (Form::Sequence { capacity, item }, _) => {
            list(format!("size({name})"), *capacity, item, &|number| format!("{name}({number})"))
        }
        (Form::Sorted { capacity, member }, _) => {
            list(format!("card({name})"), *capacity, member, &|number| format!("member {number} of {name}"))
        }
        _ if layout.scalars.len() == 1 => vec![name.to_owned()],
        _ => (1..=layout.scalars.len()).map(|number| format!("part {number} of {name}")).collect(),
    }
}

/// A value whose sets are all listed, where each term is the number that `known` gives.
pub fn listed_value(value: &Value, ty: &Ty, system: &System, known: &dyn Fn(Term) -> i64) -> String {
    let inner = |value: &Value, ty: &Ty| listed_value(value, ty, system, known);
    match (value, ty) {
        (Value::Listed(listing), Ty::Set(member)) => {
            let present = listing.entries.iter().filter(|(_, condition)| known(*condition) == 1);
            let mut members = Vec::from_iter(present.map(|(own, _)| inner(own, member)));
            // Shorter texts first puts natural numbers in order.
            members.sort_by(|one, other| (one.len(), one).cmp(&(other.len(), other)));
            members.dedup();
            format!("{{{}}}", members.join(", "))
        }
        (_, Ty::Tuple(fields, types)) => {
            tuple(fields.iter(), types.iter().enumerate().map(|(at, ty)| inner(value.part(at), ty)).collect())
        }
        (_, Ty::Boolean) => B.scalar(&Type::Bool, known(value.term())),
        (_, Ty::Given(set)) => Type::Enum(system.sets[*set].clone()).format(known(value.term())),
        (_, Ty::Text) => format!("\"{}\"", Type::Enum(system.strings.clone()).format(known(value.term()))),
        _ => known(value.term()).to_string(),
    }
}

fn member(layout: &Layout, position: i64) -> String {
    value(layout, &layout.ty.at(position as u64))
}

fn is_pair(fields: &[(String, Type)]) -> bool {
    fields.iter().map(|(name, _)| name).eq(["first", "second"])
}

/// A record or, with no `fields`, a pair.
fn tuple<'a>(fields: impl Iterator<Item = &'a String>, values: Vec<String>) -> String {
    let named = Vec::from_iter(fields.zip(&values).map(|(field, value)| format!("{field}: {value}")));
    if named.is_empty() { format!("({})", values.join("|->")) } else { format!("rec({})", named.join(", ")) }
}
