//! Finds, by intervals, the operations that may leave 32 bits and the indices that may leave their arrays.
//!
//! It knows the subranges of inputs and memories, and what assertions and enclosing conditions say of single variables.

use index_vec::IndexVec;

use super::code;
use super::network::{FlowId, Instance, Network, Source};
use crate::base::Map;
use crate::base::source::Span;
use crate::model::lang::ast::{Expr, ExprKind};
use crate::model::lang::check::{Checker, Symbol, loosened};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::{Interval, Type};

/// The expressions in one equation that may have no value.
#[derive(Default)]
pub struct Hazards {
    pub overflows: Vec<Span>,
    pub indices: Vec<Span>,
}

impl Hazards {
    pub fn is_empty(&self) -> bool {
        self.overflows.is_empty() && self.indices.is_empty()
    }
}

pub fn hazards(network: &Network, checker: &Checker) -> IndexVec<FlowId, Hazards> {
    let mut types: IndexVec<FlowId, _> = network.flows.iter().map(|flow| loosened(&flow.ty)).collect();
    let mut asserted: Map<FlowId, Interval> = Map::default();
    for &flow in network.assertions.iter().filter(|&&flow| network.flows[flow].clock.is_none()) {
        let Source::Equation(instance, variable) = network.flows[flow].source else { continue };
        let mut walk = Walk::new(&network.instances[instance], checker, &types);
        walk.assume(&walk.instance.equation(variable).value, true);
        for (flow, range) in walk.assumed {
            asserted.entry(flow).and_modify(|known| *known = narrowed(*known, range)).or_insert(range);
        }
    }

    let mut found: IndexVec<FlowId, _> = network.flows.iter().map(|_| Hazards::default()).collect();
    for &flow in &network.order {
        // The subrange of a computed flow is only a claim, which is checked after the guard has used its value.
        let ty = match network.flows[flow].source {
            Source::Input | Source::Pre(_) => network.flows[flow].ty.clone(),
            Source::Copy(copied) => types[copied].clone(),
            Source::Equation(instance, variable) => {
                let mut walk = Walk::new(&network.instances[instance], checker, &types);
                let ty = walk.type_of(&walk.instance.equation(variable).value);
                found[flow] = walk.hazards;
                ty.filter(|ty| matches!(ty, Type::Int(_))).unwrap_or_else(|| types[flow].clone())
            }
            _ => continue,
        };
        types[flow] = match (ty, asserted.get(&flow)) {
            (Type::Int(range), Some(&allowed)) => Type::Int(narrowed(range, allowed)),
            (ty, _) => ty,
        };
    }
    found
}

/// Where the two have nothing in common, the code never runs, and any interval will do.
fn narrowed(range: Interval, allowed: Interval) -> Interval {
    if range.overlaps(allowed) { range.meet(allowed) } else { range }
}

struct Walk<'a> {
    instance: &'a Instance,
    checker: &'a Checker,
    types: &'a IndexVec<FlowId, Type>,
    /// What the conditions around the expression say, the innermost last.
    assumed: Vec<(FlowId, Interval)>,
    hazards: Hazards,
}

impl<'a> Walk<'a> {
    fn new(instance: &'a Instance, checker: &'a Checker, types: &'a IndexVec<FlowId, Type>) -> Self {
        Walk { instance, checker, types, assumed: Vec::new(), hazards: Hazards::default() }
    }

    fn range_of(&mut self, expr: &Expr) -> Interval {
        if let Some(Type::Int(range)) = self.type_of(expr) { range } else { Interval::INT }
    }

    /// A type that has each value of `expr`. It is known for every place and for most numbers.
    fn type_of(&mut self, expr: &Expr) -> Option<Type> {
        let exact = match &expr.kind {
            ExprKind::Number(number) => Interval::point(*number),
            ExprKind::Name(name) => return self.named(name),
            ExprKind::Unary(Unary::Negate, operand) => Unary::Negate.bounds(self.range_of(operand)),
            ExprKind::Binary(operator, left, right) if !operator.is_comparison() => {
                operator.bounds(self.range_of(left), self.range_of(right))
            }
            ExprKind::Euclidean(operator, left, right) => {
                euclidean(*operator, self.range_of(left), self.range_of(right))
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.type_of(condition);
                let arms = [(then, true), (otherwise, false)].map(|(arm, truth)| {
                    self.within(|walk| {
                        walk.assume(condition, truth);
                        walk.type_of(arm)
                    })
                });
                let [Some(Type::Int(then)), Some(Type::Int(otherwise))] = arms else { return None };
                then.hull(otherwise)
            }
            ExprKind::All(operands) | ExprKind::Any(operands) => {
                return self.within(|walk| {
                    for operand in operands {
                        walk.type_of(operand);
                        walk.assume(operand, matches!(expr.kind, ExprKind::All(_)));
                    }
                    None
                });
            }
            ExprKind::Index(array, position) => return self.element(array, position, &expr.span),
            ExprKind::Member(record, field) => {
                let Type::Struct(fields) = self.type_of(record)? else { return None };
                return fields.iter().find(|(name, _)| *name == field.text).map(|(_, ty)| ty.clone());
            }
            kind => {
                let last = expr.operands().into_iter().fold(None, |_, operand| self.type_of(operand));
                return last.filter(|_| matches!(kind, ExprKind::Comma(..)));
            }
        };
        if !Interval::INT.includes(exact) {
            self.hazards.overflows.push(expr.span.clone());
        }
        Some(Type::Int(exact.in_32_bits()))
    }

    fn element(&mut self, array: &Expr, position: &Expr, span: &Span) -> Option<Type> {
        let (array, position) = (self.type_of(array), self.range_of(position));
        let Some(Type::Array { index, element }) = array else { unreachable!("only a stored array has an index") };
        if !index.bounds().includes(position) {
            self.hazards.indices.push(span.clone());
        }
        Some((*element).clone())
    }

    fn named(&self, name: &str) -> Option<Type> {
        if let Some(flow) = self.instance.flow_named(name) {
            let assumed = self.assumed.iter().rev().find(|(own, _)| *own == flow);
            return Some(assumed.map_or_else(|| self.types[flow].clone(), |&(_, range)| Type::Int(range)));
        }
        match self.checker.lookup(name)? {
            Symbol::Constant(value, Type::Int(_)) => Some(Type::Int(Interval::point(*value))),
            Symbol::Stored(stored) => Some(stored.ty.clone()),
            _ => None,
        }
    }

    /// Forgets afterwards what `look` has assumed.
    fn within(&mut self, look: impl FnOnce(&mut Self) -> Option<Type>) -> Option<Type> {
        let known = self.assumed.len();
        let found = look(self);
        self.assumed.truncate(known);
        found
    }

    fn assume(&mut self, condition: &Expr, truth: bool) {
        match (&condition.kind, truth) {
            (ExprKind::Unary(Unary::Not, inner), _) => self.assume(inner, !truth),
            (ExprKind::All(parts), true) | (ExprKind::Any(parts), false) => {
                parts.iter().for_each(|part| self.assume(part, truth));
            }
            (ExprKind::Binary(operator, left, right), _) => {
                let Some(operator) = (if truth { Some(*operator) } else { operator.opposite() }) else { return };
                self.compare(left, operator, right, false);
                self.compare(right, operator, left, true);
            }
            _ => {}
        }
    }

    /// Narrows `variable`, which is the right operand if the comparison `is_mirrored`.
    fn compare(&mut self, variable: &Expr, operator: Binary, other: &Expr, is_mirrored: bool) {
        let Some(flow) = variable.as_name().and_then(|name| self.instance.flow_named(name)) else { return };
        let Some(Type::Int(own)) = self.type_of(variable) else { return };
        // A choice has conditions of its own, and looking at those again would take exponential time.
        if code::has(other, |kind| matches!(kind, ExprKind::Conditional { .. } | ExprKind::Comma(..))) {
            return;
        }
        let hazards = std::mem::take(&mut self.hazards);
        let other = self.range_of(other);
        self.hazards = hazards;

        let gap = i64::from(matches!(operator, Binary::Less | Binary::Greater));
        let is_excluded = |end| i64::from(other == Interval::point(end));
        let allowed = match operator {
            Binary::Equal => other,
            Binary::NotEqual => Interval::new(own.low + is_excluded(own.low), own.high - is_excluded(own.high)),
            _ if matches!(operator, Binary::Less | Binary::LessOrEqual) != is_mirrored => {
                Interval::new(own.low, other.high - gap)
            }
            _ => Interval::new(other.low + gap, own.high),
        };
        self.assumed.push((flow, narrowed(own, allowed)));
    }
}

fn euclidean(operator: Binary, left: Interval, right: Interval) -> Interval {
    match operator {
        Binary::Remainder => Interval::new(0, (right.magnitude() - 1).max(0)),
        _ if right.low > 0 => left.at_corners(right, i64::div_euclid),
        _ => Interval::new(-left.magnitude(), left.magnitude()),
    }
}
