//! Finds where nil, the value of a `pre` at the first step of its clock, matters.
//!
//! Nil is any value of its type. Mostly a `->` hides it, and the model then needs no choice for it. But an equation must
//! not run on a stand-in for it either: that could leave an array, or take a branch that no test has asked for.

use index_vec::{IndexVec, index_vec};

use super::network::{FlowId, Instance, Network, Source};
use crate::base::{OrderedSet, reachable};
use crate::model::lang::ast::{Expr, ExprKind};
use crate::model::lang::operators::Unary;

pub struct Nil {
    /// The `pre`s whose nil may reach an output, an assertion, a property, a memory or another clock.
    pub visible: OrderedSet<FlowId>,
    /// The flows that depend on another nil at their first step, when nothing needs them.
    pub is_skipped: IndexVec<FlowId, bool>,
    /// An assertion that the text shows to be false at the first step, so that the program has no run.
    pub false_assertion: Option<FlowId>,
}

/// What a flow does at the first step of its clock.
#[derive(Clone, Default)]
struct Start {
    reads: Vec<FlowId>,
    /// Its value, if that is a truth value which the text tells.
    truth: Option<bool>,
}

type Starts = IndexVec<FlowId, Start>;

impl Nil {
    pub fn of(network: &Network) -> Nil {
        let mut starts: Starts = index_vec![Start::default(); network.flows.len()];
        for &flow in &network.order {
            starts[flow] = start_of(flow, network, &starts);
        }
        let needed = reachable(always_needed(network), |flow| starts[flow].reads.iter().copied());
        let is_memory = |flow: FlowId| matches!(network.flows[flow].source, Source::Pre(_));

        let mut is_skipped: IndexVec<FlowId, _> = index_vec![false; network.flows.len()];
        for &flow in network.order.iter().filter(|&flow| !needed.contains(flow)) {
            let is_nil = |&read: &FlowId| is_skipped[read] || (is_memory(read) && !needed.contains(&read));
            is_skipped[flow] = starts[flow].reads.iter().any(is_nil);
        }
        let is_false = |&flow: &FlowId| network.flows[flow].clock.is_none() && starts[flow].truth == Some(false);
        let false_assertion = network.assertions.iter().copied().find(is_false);
        Nil { visible: needed.into_iter().filter(|&flow| is_memory(flow)).collect(), is_skipped, false_assertion }
    }
}

fn always_needed(network: &Network) -> Vec<FlowId> {
    let mut needed = network.main().flows(&network.main().node.outputs);
    needed.extend(network.assertions.iter().chain(network.properties.iter().map(|(_, holds)| holds)));
    for (id, flow) in network.flows.iter_enumerated() {
        match flow.source {
            Source::Pre(source) => needed.push(source),
            Source::Clock { .. } => needed.push(id),
            _ => {}
        }
        // The first steps of two clocks need not be the same step.
        needed.extend(network.reads(id).into_iter().filter(|&read| network.flows[read].clock != flow.clock));
    }
    needed
}

fn start_of(flow: FlowId, network: &Network, starts: &Starts) -> Start {
    match network.flows[flow].source {
        Source::First => Start { reads: Vec::new(), truth: Some(true) },
        Source::Copy(copied) if network.flows[copied].clock == network.flows[flow].clock => {
            Start { reads: vec![copied], truth: starts[copied].truth }
        }
        Source::Equation(instance, variable) => {
            let (instance, mut reads) = (&network.instances[instance], Vec::new());
            Start { truth: evaluate(&instance.equation(variable).value, instance, starts, &mut reads), reads }
        }
        _ => Start { reads: network.reads(flow), truth: None },
    }
}

/// Follows the model's own order of evaluation, so that `reads` gets all that it may read at the first step.
fn evaluate(expr: &Expr, instance: &Instance, starts: &Starts, reads: &mut Vec<FlowId>) -> Option<bool> {
    let mut truth_of = |operand: &Expr| evaluate(operand, instance, starts, reads);
    match &expr.kind {
        ExprKind::Bool(truth) => Some(*truth),
        ExprKind::Name(name) => {
            let flow = instance.flow_named(name)?;
            reads.push(flow);
            starts[flow].truth
        }
        ExprKind::Unary(Unary::Not, operand) => truth_of(operand).map(|truth| !truth),
        ExprKind::Conditional { condition, then, otherwise } => match truth_of(condition) {
            Some(truth) => truth_of(if truth { then } else { otherwise }),
            None => {
                let (then, otherwise) = (truth_of(then), truth_of(otherwise));
                then.filter(|_| then == otherwise)
            }
        },
        ExprKind::All(operands) | ExprKind::Any(operands) => {
            let deciding = matches!(expr.kind, ExprKind::Any(_));
            let mut result = Some(!deciding);
            for operand in operands {
                match truth_of(operand) {
                    Some(truth) if truth == deciding => return Some(deciding),
                    Some(_) => {}
                    None => result = None,
                }
            }
            result
        }
        _ => {
            for operand in expr.operands() {
                truth_of(operand);
            }
            None
        }
    }
}
