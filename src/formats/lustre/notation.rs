//! Spells the model's code as Lustre again, for the names of items.

use super::node::FIRST;
use super::parse::{Level, OPERATORS};
use crate::model::lang::ast::{Expr, ExprKind};
use crate::model::lang::operators::Unary;
use crate::model::lang::print::Notation;
use crate::model::lang::types::Type;

pub const LUSTRE: Notation = Notation {
    expression,
    conditions,
    words: &[("==", "="), ("!=", "<>"), ("&&", "and"), ("||", "or"), ("!", "not ")],
    conditional: |[condition, then, otherwise]| format!("if {condition} then {then} else {otherwise}"),
    omits_each_else: false,
};
/// The condition that a step neither overflows nor leaves an array. It is a part of every item, so names omit it.
pub const WITHIN_BOUNDS: &str = "values within bounds";

fn expression(expr: &Expr) -> String {
    operand(expr, Level::Arrow)
}

/// Writes an expression, in parentheses if it binds less tightly than `least`.
fn operand(expr: &Expr, least: Level) -> String {
    let joined = |parts: &[Expr], word, level| Vec::from_iter(parts.iter().map(|part| operand(part, level))).join(word);
    let tight = |inner| operand(inner, Level::Prefix);
    let (text, level) = match &expr.kind {
        ExprKind::Number(number) => (number.to_string(), Level::Prefix),
        ExprKind::Bool(truth) => (truth.to_string(), Level::Prefix),
        ExprKind::Name(name) => (name.clone(), Level::Prefix),
        ExprKind::Unary(Unary::Not, inner) => (format!("not {}", tight(inner)), Level::Prefix),
        ExprKind::Unary(_, inner) => (format!("-{}", tight(inner)), Level::Prefix),
        ExprKind::Binary(operator, left, right) | ExprKind::Euclidean(operator, left, right) => {
            let (symbol, _, level) = *OPERATORS.iter().find(|own| own.1 == *operator).expect("Lustre has it");
            (format!("{} {symbol} {}", operand(left, level), operand(right, level.of_right_operand())), level)
        }
        ExprKind::All(parts) => (joined(parts, " and ", Level::And), Level::And),
        ExprKind::Any(parts) => match &parts[..] {
            // The `not` that `=>` stands for has no place of its own.
            [Expr { kind: ExprKind::Unary(Unary::Not, premise), span }, conclusion]
                if span.key() == premise.span.key() =>
            {
                (format!("{} => {}", operand(premise, Level::Or), operand(conclusion, Level::Implies)), Level::Implies)
            }
            _ => (joined(parts, " or ", Level::Or), Level::Or),
        },
        ExprKind::Conditional { condition, then, otherwise } if condition.as_name() == Some(FIRST) => {
            (format!("{} -> {}", operand(then, Level::Implies), expression(otherwise)), Level::Arrow)
        }
        ExprKind::Conditional { condition, then, otherwise } => {
            let [condition, then, otherwise] = [condition, then, otherwise].map(|part| expression(part));
            (format!("if {condition} then {then} else {otherwise}"), Level::Arrow)
        }
        ExprKind::Assign { target, value, .. } if !tight(target).starts_with('(') => {
            (format!("{} = {}", tight(target), expression(value)), Level::Arrow)
        }
        // The user has written neither a variable whose name is in parentheses, nor the code that fills one.
        ExprKind::Assign { value, .. } | ExprKind::Comma(_, value) => return operand(value, least),
        ExprKind::Index(array, index) => (format!("{}[{}]", tight(array), expression(index)), Level::Prefix),
        ExprKind::Member(record, field) => (format!("{}.{}", tight(record), field.text), Level::Prefix),
        ExprKind::Sequence(elements) => (format!("[{}]", joined(elements, ", ", Level::Arrow)), Level::Prefix),
        ExprKind::List(fields) => (format!("{{{}}}", joined(fields, "; ", Level::Arrow)), Level::Prefix),
        _ => (expr.span.in_one_line(), Level::Prefix),
    };
    if level < least { format!("({text})") } else { text }
}

/// Lustre has no `!`, `&&` or `==`, so each of these was added to its text. The condition of an arrow is the operator.
fn conditions(text: &str) -> String {
    let respelt = |condition: &str| match condition {
        "->" | "fby" => FIRST.to_owned(),
        "!->" | "!fby" => "later step".to_owned(),
        _ => condition.replace("!=", "<>").replace("==", "=").replace('!', "not "),
    };
    Vec::from_iter(text.split(" && ").filter(|&own| own != WITHIN_BOUNDS).map(respelt)).join(" and ")
}

/// A type for messages, without its ranges.
pub fn type_name(ty: &Type) -> String {
    match ty {
        Type::Int(_) => "int".to_owned(),
        Type::Array { index, element } => format!("{}[{}]", type_name(element), index.count()),
        Type::Struct(fields) => {
            format!("struct {{{}}}", Vec::from_iter(fields.iter().map(|(field, _)| field.as_str())).join("; "))
        }
        _ => ty.to_string(),
    }
}
