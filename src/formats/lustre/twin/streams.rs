//! An interpreter with no state: the value of a stream at a step is defined by the values of others at earlier steps.

use super::programs::{Expr, INPUTS, Node, Type};
use crate::base::Map;
use crate::model::lang::types::Interval;

/// The scalars of a value, which may have more than 32 bits. `None` is one that depends on nil, or on an index outside
/// its array.
pub type Value = Vec<Option<i64>>;

/// The calls that lead from the main node to an instance, each by its address.
type Calls = Vec<*const Expr>;

#[derive(Clone, Copy)]
struct Instance<'a> {
    node: &'a Node,
    /// The instance that has the call, the call, and its operands.
    caller: Option<(&'a Instance<'a>, &'a Expr, &'a [Expr])>,
}

impl Instance<'_> {
    fn calls(&self) -> Calls {
        self.caller.map_or(Vec::new(), |(caller, call, _)| [caller.calls(), vec![call as *const Expr]].concat())
    }
}

/// What the instances that make a step say of it.
#[derive(Default)]
pub struct Conditions {
    pub assertions: Vec<Option<i64>>,
    pub properties: Vec<(Calls, Option<i64>)>,
    /// Whether nil decides if some instance makes a step.
    pub are_vague: bool,
    /// Whether some value may leave 32 bits or some index its array: in a property's own operators, and anywhere else.
    pub property_leaves_bounds: bool,
    pub program_leaves_bounds: bool,
}

pub struct Streams<'a> {
    nodes: &'a [Node],
    /// For each step, the values of the main node's inputs.
    pub inputs: Vec<Vec<Value>>,
    known: Map<(Calls, *const Expr, usize), Value>,
}

impl<'a> Streams<'a> {
    pub fn new(nodes: &'a [Node]) -> Self {
        Streams { nodes, inputs: Vec::new(), known: Map::default() }
    }

    /// The main node's outputs in the last step, and the conditions on that step.
    pub fn last_step(&mut self) -> (Value, Conditions) {
        let (main, step) = (Instance { node: self.nodes.last().unwrap(), caller: None }, self.inputs.len() - 1);
        self.known.clear();
        let mut conditions = Conditions::default();
        self.judge(&main, step, &mut conditions);
        (main.node.equations.iter().flat_map(|value| self.value(&main, value, step)).collect(), conditions)
    }

    fn judge(&mut self, at: &Instance, step: usize, conditions: &mut Conditions) {
        let Node { equations, assertion, property, .. } = at.node;
        conditions.assertions.extend(assertion.iter().map(|holds| self.value(at, holds, step)[0]));
        conditions.properties.extend(property.iter().map(|holds| (at.calls(), self.value(at, holds, step)[0])));

        let mut unvisited = Vec::from_iter(equations.iter().chain(assertion).map(|expr| (expr, false)));
        unvisited.extend(property.iter().map(|expr| (expr, true)));
        while let Some((expr, is_in_property)) = unvisited.pop() {
            let leaves_bounds = self.may_leave_bounds(at, expr, step);
            conditions.property_leaves_bounds |= leaves_bounds && is_in_property;
            conditions.program_leaves_bounds |= leaves_bounds && !is_in_property;
            // The assertions of a node may need its arguments.
            let is_in_property = is_in_property && !matches!(expr, Expr::Call(..));
            unvisited.extend(operands(expr).iter().map(|operand| (operand, is_in_property)));
            let Expr::Call(node, operands) = expr else { continue };
            match self.activations(at, operands, step) {
                Some(steps) if steps.last() == Some(&step) => {
                    let callee = Instance { node: &self.nodes[*node], caller: Some((at, expr, operands)) };
                    self.judge(&callee, steps.len() - 1, conditions);
                }
                Some(_) => {}
                None => conditions.are_vague = true,
            }
        }
    }

    fn may_leave_bounds(&mut self, at: &Instance, expr: &Expr, step: usize) -> bool {
        match expr {
            Expr::Part(Type::Array, _) | Expr::Update(Type::Array, _) => {
                self.value(at, &operands(expr)[1], step)[0].is_some_and(|index| index > 1)
            }
            Expr::Prefix("-", _) | Expr::Infix("+" | "-" | "*", _) => {
                let has_large_input = self.inputs.iter().flatten().flatten().flatten().any(|input| input.abs() > 3);
                self.value(at, expr, step)[0].map_or(has_large_input, |value| !Interval::INT.contains(value))
            }
            _ => false,
        }
    }

    /// The caller's steps, up to `last`, at which a call with these operands makes one.
    fn activations(&mut self, at: &Instance, operands: &[Expr], last: usize) -> Option<Vec<usize>> {
        let mut steps = Vec::new();
        for step in 0..=last {
            let ticks = operands.get(INPUTS).map_or(Some(1), |clock| self.value(at, clock, step)[0])?;
            steps.extend((ticks == 1).then_some(step));
        }
        Some(steps)
    }

    fn input(&mut self, at: &Instance, variable: usize, step: usize) -> Value {
        let Some((caller, _, operands)) = at.caller else { return self.inputs[step][variable].clone() };
        let outer = (step..).find(|&last| self.activations(caller, operands, last).unwrap().len() > step);
        self.value(caller, &operands[variable], outer.unwrap())
    }

    fn value(&mut self, at: &Instance, expr: &Expr, step: usize) -> Value {
        let key = (at.calls(), expr as *const Expr, step);
        if !self.known.contains_key(&key) {
            let value = self.evaluate(at, expr, step).unwrap_or_else(|| vec![None; self.width(at.node, expr)]);
            self.known.insert(key.clone(), value);
        }
        self.known[&key].clone()
    }

    /// `None` if all of the value depends on nil.
    fn evaluate(&mut self, at: &Instance, expr: &Expr, step: usize) -> Option<Value> {
        let mut now = |operand| self.value(at, operand, step);
        Some(match expr {
            Expr::Literal(_, value) => vec![Some(*value)],
            Expr::Variable(variable) if *variable < INPUTS => self.input(at, *variable, step),
            Expr::Variable(variable) => now(&at.node.equations[variable - INPUTS]),
            Expr::Prefix("pre", inner) => self.value(at, inner, step.checked_sub(1)?),
            Expr::Prefix("not", inner) => vec![Some(1 - now(inner)[0]?)],
            Expr::Prefix(_, inner) => vec![Some(-now(inner)[0]?)],
            Expr::Infix("->" | "fby", parts) if step == 0 => now(&parts[0]),
            Expr::Infix("->", parts) => now(&parts[1]),
            Expr::Infix("fby", parts) => self.value(at, &parts[1], step - 1),
            Expr::Infix(operator, parts) => {
                let [left, right] = parts.each_ref().map(|part| now(part).into_iter().collect::<Option<Vec<i64>>>());
                vec![Some(apply(operator, &left?, &right?))]
            }
            Expr::If(parts) => {
                let holds = now(&parts[0])[0]? == 1;
                now(&parts[if holds { 1 } else { 2 }])
            }
            Expr::Both(_, parts) => parts.iter().flat_map(now).collect(),
            Expr::Part(_, parts) => vec![*now(&parts[0]).get(now(&parts[1])[0]? as usize)?],
            Expr::Update(_, parts) => {
                let [mut whole, position, value] = parts.each_ref().map(now);
                *whole.get_mut(position[0]? as usize)? = value[0];
                whole
            }
            Expr::Call(node, operands) => {
                let callee = Instance { node: &self.nodes[*node], caller: Some((at, expr, operands)) };
                match self.activations(at, operands, step)?.len() {
                    0 => self.value(at, &operands[INPUTS + 1], 0),
                    count => self.value(&callee, callee.node.equations.last().unwrap(), count - 1),
                }
            }
        })
    }

    fn width(&self, node: &Node, expr: &Expr) -> usize {
        match expr {
            Expr::Variable(variable) => node.types[*variable].scalars().len(),
            Expr::Prefix("pre", _) | Expr::Infix("->" | "fby", _) => self.width(node, &operands(expr)[0]),
            Expr::If(parts) => self.width(node, &parts[1]),
            Expr::Both(..) | Expr::Update(..) => 2,
            Expr::Call(node, _) => self.nodes[*node].types.last().unwrap().scalars().len(),
            _ => 1,
        }
    }
}

fn operands(expr: &Expr) -> &[Expr] {
    match expr {
        Expr::Literal(..) | Expr::Variable(_) => &[],
        Expr::Prefix(_, inner) => std::slice::from_ref(inner),
        Expr::Infix(_, parts) | Expr::Both(_, parts) | Expr::Part(_, parts) => &parts[..],
        Expr::If(parts) | Expr::Update(_, parts) => &parts[..],
        Expr::Call(_, operands) => operands,
    }
}

fn apply(operator: &str, left: &[i64], right: &[i64]) -> i64 {
    match (operator, left[0], right[0]) {
        ("=", ..) => (left == right).into(),
        ("<>" | "xor", ..) => (left != right).into(),
        ("<", a, b) => (a < b).into(),
        ("<=" | "=>", a, b) => (a <= b).into(),
        (">", a, b) => (a > b).into(),
        (">=", a, b) => (a >= b).into(),
        ("and", a, b) => a & b,
        ("or", a, b) => a | b,
        ("+", a, b) => a + b,
        ("-", a, b) => a - b,
        ("*", a, b) => a * b,
        ("div", a, b) => a.div_euclid(b),
        ("mod", a, b) => a.rem_euclid(b),
        _ => panic!("no operator is called {operator}"),
    }
}
