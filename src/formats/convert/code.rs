//! Writes the statements and expressions that readers put into a machine.

use crate::model::lang::ast::{Expr, ExprKind, Stmt};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::parse::Level;

pub fn condition(written: &Expr) -> String {
    expression(written, Level::Whole)
}

pub fn statements(block: &[Stmt]) -> String {
    block.iter().map(statement).collect::<Vec<_>>().join(" ")
}

fn statement(written: &Stmt) -> String {
    match written {
        Stmt::Expr(assignment) => expression(assignment, Level::Whole) + ";",
        Stmt::Block(block) => format!("{{ {} }}", statements(block)),
        Stmt::If { condition, then, otherwise } => {
            let first_branch = format!("if ({}) {}", expression(condition, Level::Whole), statement(then));
            match &**otherwise {
                Stmt::Block(block) if block.is_empty() => first_branch,
                _ => format!("{first_branch} else {}", statement(otherwise)),
            }
        }
        _ => unreachable!("no reader puts other statements into a machine"),
    }
}

/// Writes an expression, in brackets if it binds less tightly than `least`.
fn expression(written: &Expr, least: Level) -> String {
    let joined = |operands: &[Expr], separator, level| {
        operands.iter().map(|operand| expression(operand, level)).collect::<Vec<_>>().join(separator)
    };
    let (text, level) = match &written.kind {
        ExprKind::Number(number) => (number.to_string(), Level::Prefix),
        ExprKind::Bool(truth) => (truth.to_string(), Level::Operand),
        ExprKind::Name(name) => (name.clone(), Level::Operand),
        ExprKind::Quoted(name) if name.contains('\'') => (format!("\"{name}\""), Level::Operand),
        ExprKind::Quoted(name) => (format!("'{name}'"), Level::Operand),
        ExprKind::Unary(Unary::Not, operand) => (format!("!{}", expression(operand, Level::Prefix)), Level::Prefix),
        ExprKind::Unary(Unary::Negate, operand) => (format!("-{}", expression(operand, Level::Operand)), Level::Prefix),
        ExprKind::Binary(operator, left, right) => binary(*operator, left, right),
        ExprKind::All(operands) => (joined(operands, " && ", Level::And), Level::And),
        ExprKind::Any(operands) => (joined(operands, " || ", Level::Or), Level::Or),
        ExprKind::Conditional { condition, then, otherwise } => {
            let [condition, then, otherwise] = [condition, then, otherwise].map(|part| expression(part, Level::Or));
            (format!("{condition} ? {then} : {otherwise}"), Level::Whole)
        }
        ExprKind::Assign { target, operator: None, value } => {
            let [target, value] = [target, value].map(|part| expression(part, Level::Whole));
            (format!("{target} = {value}"), Level::Whole)
        }
        _ => unreachable!("no reader puts other expressions into a machine"),
    };
    if level < least { format!("({text})") } else { text }
}

fn binary(operator: Binary, left: &Expr, right: &Expr) -> (String, Level) {
    let call = |function: &str| {
        let text = format!("{function}({}, {})", expression(left, Level::Whole), expression(right, Level::Whole));
        (text, Level::Operand)
    };
    let infix = |of_left, of_right| {
        format!("{} {} {}", expression(left, of_left), operator.symbol(), expression(right, of_right))
    };
    match operator {
        Binary::Min => call("min"),
        Binary::Max => call("max"),
        Binary::Add | Binary::Subtract => (infix(Level::Sum, Level::Product), Level::Sum),
        Binary::Multiply | Binary::Remainder => (infix(Level::Product, Level::Prefix), Level::Product),
        _ if operator.is_comparison() => (infix(Level::Sum, Level::Sum), Level::Order),
        _ => unreachable!("no reader puts other operators into a machine"),
    }
}
