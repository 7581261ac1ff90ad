//! Writes formulas, conditions and values as B does, for the names of items and for failure stories.

use super::layout::{Form, Layout};
use super::operators::{self, FUNCTIONS, INFIXES, Op, PREFIX};
use super::syntax::{Kind, Node, Substitution as Do};
use super::typing::System;
use crate::model::lang::composite::WORD_BITS;
use crate::model::lang::print::{self, Notation};
use crate::model::lang::types::Type;

pub const B: Notation = Notation { expression: print::expression, conditions, omits_each_else: false };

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
    let member = |layout: &Layout, position: i64| value(layout, &layout.ty.at(position as u64));
    let used = || layout.ty.used_parts(cells).into_iter().map(|(offset, _)| &cells[offset..]);
    let joined = |parts: &mut dyn Iterator<Item = String>| Vec::from_iter(parts).join(", ");
    match (&layout.form, &layout.ty) {
        (_, Type::Bool) => (cells[0] != 0).to_string().to_uppercase(),
        (_, Type::Enum(set)) if set.name == "STRING" => format!("\"{}\"", layout.ty.format(cells[0])),
        (Form::Tuple(parts), Type::Struct(fields)) => {
            let values = Vec::from_iter(parts.iter().zip(used()).map(|(part, own)| value(part, own)));
            if fields.iter().map(|(name, _)| name).eq(["first", "second"]) {
                return format!("({})", values.join("|->"));
            }
            format!(
                "rec({})",
                joined(&mut fields.iter().zip(values).map(|((name, _), value)| format!("{name}: {value}")))
            )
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
