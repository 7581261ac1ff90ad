//! Writes expressions as text, with no more brackets than they need. The layout of the original plays no part.

use super::ast::{Expr, ExprKind};
use super::operators::{Binary, Unary};
use super::parse::Level;

pub fn expression(written: &Expr) -> String {
    operand(written, Level::Whole)
}

/// Writes an expression, in brackets if it binds less tightly than `least`.
fn operand(written: &Expr, least: Level) -> String {
    let joined = |operands: &[Expr], separator, level| {
        operands.iter().map(|each| operand(each, level)).collect::<Vec<_>>().join(separator)
    };
    let tight = |inner| operand(inner, Level::Operand);
    let (text, level) = match &written.kind {
        ExprKind::Number(number) => (number.to_string(), Level::Prefix),
        ExprKind::Bool(truth) => (truth.to_string(), Level::Operand),
        ExprKind::Name(name) => (name.clone(), Level::Operand),
        ExprKind::Quoted(name) if name.contains('\'') => (format!("\"{name}\""), Level::Operand),
        ExprKind::Quoted(name) => (format!("'{name}'"), Level::Operand),
        ExprKind::Unary(Unary::Not, inner) => (format!("!{}", operand(inner, Level::Prefix)), Level::Prefix),
        ExprKind::Unary(Unary::Negate, inner) => (format!("-{}", tight(inner)), Level::Prefix),
        ExprKind::Unary(Unary::Complement, inner) => (format!("~{}", tight(inner)), Level::Prefix),
        ExprKind::Binary(operator, left, right) => binary(*operator, left, right),
        ExprKind::Power(base, exponent) => (infix(base, Level::Prefix, " ** ", exponent, Level::Power), Level::Power),
        ExprKind::All(operands) => (joined(operands, " && ", Level::And), Level::And),
        ExprKind::Any(operands) => (joined(operands, " || ", Level::Or), Level::Or),
        ExprKind::Conditional { condition, then, otherwise } => {
            let [condition, then, otherwise] = [condition, then, otherwise].map(|part| operand(part, Level::Or));
            (format!("{condition} ? {then} : {otherwise}"), Level::Whole)
        }
        ExprKind::Assign { target, operator, value } => {
            let symbol = format!(" {}= ", operator.map_or("", Binary::symbol));
            (infix(target, Level::Whole, &symbol, value, Level::Whole), Level::Whole)
        }
        ExprKind::Postfix { target, change } => match change {
            1 => (tight(target) + "++", Level::Operand),
            -1 => (tight(target) + "--", Level::Operand),
            ..=0 => (format!("{} -= {}", tight(target), -change), Level::Whole),
            _ => (format!("{} += {change}", tight(target)), Level::Whole),
        },
        ExprKind::Index(array, index) => (format!("{}[{}]", tight(array), expression(index)), Level::Operand),
        ExprKind::Member(owner, member) => (format!("{}.{}", tight(owner), member.text), Level::Operand),
        ExprKind::Call(callee, arguments) => {
            (format!("{}({})", tight(callee), joined(arguments, ", ", Level::Whole)), Level::Operand)
        }
        ExprKind::List(members) => (format!("{{{}}}", joined(members, ", ", Level::Whole)), Level::Operand),
        ExprKind::Sequence(items) => (format!("[{}]", joined(items, ", ", Level::Whole)), Level::Operand),
        ExprKind::Labelled(field, value) => (format!("{}: {}", field.text, expression(value)), Level::Whole),
        ExprKind::Comma(first, second) => (infix(first, Level::Whole, ", ", second, Level::Whole), Level::Whole),
        ExprKind::Range(low, high) => (infix(low, Level::Extreme, "..", high, Level::Extreme), Level::Range),
        ExprKind::In(member, set) => (infix(member, Level::Range, " in ", set, Level::Range), Level::Order),
        ExprKind::Quantified(quantifier, binder, body) => {
            let (word, domain) = (format!("{quantifier:?}").to_lowercase(), binder.domain.span.in_one_line());
            (format!("{word} ({} : {domain}) {}", binder.name.text, expression(body)), Level::Whole)
        }
        ExprKind::Decimal(_) | ExprKind::String(_) | ExprKind::Rate(_) | ExprKind::Unary(..) => {
            (written.span.in_one_line(), Level::Operand)
        }
    };
    if level < least { format!("({text})") } else { text }
}

fn infix(left: &Expr, of_left: Level, symbol: &str, right: &Expr, of_right: Level) -> String {
    [&operand(left, of_left), symbol, &operand(right, of_right)].concat()
}

fn binary(operator: Binary, left: &Expr, right: &Expr) -> (String, Level) {
    let call = |function: &str| (format!("{function}({}, {})", expression(left), expression(right)), Level::Operand);
    let (of_left, of_right, own) = match operator {
        Binary::Min => return call("min"),
        Binary::Max => return call("max"),
        Binary::Add | Binary::Subtract => (Level::Sum, Level::Product, Level::Sum),
        Binary::Multiply | Binary::Divide | Binary::Remainder => (Level::Product, Level::Prefix, Level::Product),
        _ if operator.is_comparison() => (Level::Sum, Level::Sum, Level::Order),
        // Few readers know how tightly the operators on bits bind, so those get brackets.
        _ => (Level::Prefix, Level::Prefix, Level::BitOr),
    };
    (infix(left, of_left, &format!(" {} ", operator.symbol()), right, of_right), own)
}
