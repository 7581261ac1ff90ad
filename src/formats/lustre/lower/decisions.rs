//! Makes a decision of each truth value that an equation works out, for the criteria on conditions.
//!
//! `y = a and b` becomes `if (y = a && b) {}` in the checked code. That `if` is in no text, so it has no branches and no
//! faults, and it costs a step nothing.

use crate::base::Set;
use crate::base::source::SpanKey;
use crate::formats::lustre::network::{Network, Source};
use crate::formats::lustre::node::{OF_ASSERTION, OF_PROPERTY};
use crate::model::Model;
use crate::model::lang::ast;
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::program::Program;
use crate::model::lang::types::Type;

pub fn mark(model: &mut Model, network: &Network) {
    let mut values = Set::default();
    for flow in network.flows.iter().filter(|flow| flow.ty == Type::Bool) {
        let Source::Equation(instance, variable) = flow.source else { continue };
        let equation = network.instances[instance].equation(variable);
        if ![OF_ASSERTION, OF_PROPERTY].contains(&equation.routine.as_str()) {
            add_values(&equation.value, &mut values);
        }
    }
    let mut marker = Marker { program: &mut model.checker.program, values };
    marker.in_statements(&mut model.edges.raw[0].update);
}

/// Adds the places of the alternatives of `value` that have an operator.
fn add_values(value: &ast::Expr, values: &mut Set<SpanKey>) {
    use ast::ExprKind::{All, Any, Binary, Comma, Conditional, Unary};
    match &value.kind {
        Conditional { then, otherwise, .. } => [then, otherwise].into_iter().for_each(|arm| add_values(arm, values)),
        Comma(_, last) => add_values(last, values),
        All(_) | Any(_) | Binary(..) | Unary(..) => _ = values.insert(value.span.key()),
        _ => {}
    }
}

struct Marker<'a> {
    program: &'a mut Program,
    values: Set<SpanKey>,
}

impl Marker<'_> {
    fn in_statements(&mut self, statements: &mut [Stmt]) {
        for statement in statements {
            match statement {
                Stmt::Expr(expr) if self.is_decision(expr) => {
                    let (decision, condition) = (self.program.add_decision(), expr.clone());
                    *statement = Stmt::If { decision, condition, then: Vec::new(), otherwise: Vec::new() };
                }
                Stmt::Expr(expr) => self.in_expression(expr),
                Stmt::If { then, otherwise, .. } => {
                    [then, otherwise].into_iter().for_each(|arm| self.in_statements(arm))
                }
                _ => {}
            }
        }
    }

    fn in_expression(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Attempt(_) => return,
            ExprKind::Block(statements, _) => self.in_statements(statements),
            _ => {}
        }
        expr.operands_mut().into_iter().for_each(|operand| self.in_expression(operand));
    }

    /// A copy of the value may have the same place, but it only reads a cell.
    fn is_decision(&self, expr: &Expr) -> bool {
        let ExprKind::Assign(_, value) = &expr.kind else { return false };
        self.values.contains(&value.span.key()) && !matches!(value.kind, ExprKind::Cell(_) | ExprKind::Constant(_))
    }
}
