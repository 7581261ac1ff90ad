//! The main node with every call inlined: a flow for each variable of each instance, in the order of their dependencies.

use std::collections::VecDeque;
use std::rc::Rc;

use index_vec::{IndexVec, index_vec};

use super::node::{Call, Definition, Equation, FIRST, Node, VariableId};
use super::typing::Globals;
use super::{code, syntax, unsupported};
use crate::base::error::{Error, Result};
use crate::base::ids::index_type;
use crate::base::source::Span;
use crate::base::{Map, grouped, limits};
use crate::model::lang::ast::{ExprKind, Name};
use crate::model::lang::types::Type;

index_type!(FlowId);
index_type!(InstanceId);

/// The flow that tells whether the node of a `condact` makes a step. `None` stands for every step.
pub type Clock = Option<FlowId>;

pub struct Flow {
    /// Such as `counter#2.total`.
    pub name: Name,
    pub ty: Type,
    pub clock: Clock,
    pub source: Source,
}

#[derive(Clone, Copy)]
pub enum Source {
    /// An input of the main node.
    Input,
    Equation(InstanceId, VariableId),
    Scratch,
    Copy(FlowId),
    Pre(FlowId),
    /// Whether its clock has not ticked yet.
    First,
    /// A clock, which ticks when the one around it does and the condition holds.
    Clock {
        outer: Clock,
        condition: FlowId,
    },
    /// A result of `condact`: `if is_active then output else (default -> previous)`.
    Held {
        is_active: FlowId,
        output: FlowId,
        default: FlowId,
        previous: FlowId,
    },
}

pub struct Instance {
    pub node: Rc<Node>,
    /// The flow of its first variable, which those of the others follow.
    start: FlowId,
    clock: Clock,
    caller: Option<InstanceId>,
}

#[derive(Default)]
pub struct Network {
    pub flows: IndexVec<FlowId, Flow>,
    /// The main node comes first.
    pub instances: IndexVec<InstanceId, Instance>,
    /// Each flow, after those that it reads within a step.
    pub order: Vec<FlowId>,
    pub assertions: Vec<FlowId>,
    pub properties: Vec<(String, FlowId)>,
    /// For the name of a node, how many instances it has.
    counts: Map<String, usize>,
    /// For each clock that needs one, a flow that tells its first step.
    firsts: Map<Clock, FlowId>,
    scalars: usize,
}

impl Instance {
    pub fn flow(&self, variable: VariableId) -> FlowId {
        FlowId(self.start.0 + variable.0)
    }

    /// `None` for the name of a constant.
    pub fn flow_named(&self, name: &str) -> Option<FlowId> {
        self.node.by_name.get(name).map(|&variable| self.flow(variable))
    }

    pub fn flows(&self, variables: &[VariableId]) -> Vec<FlowId> {
        variables.iter().map(|&variable| self.flow(variable)).collect()
    }

    pub fn equation(&self, variable: VariableId) -> &Equation {
        let Definition::Equation(equation) = &self.node.variables[variable].definition else {
            unreachable!("the flow has an equation as its source")
        };
        equation
    }
}

impl Network {
    pub fn new(globals: &mut Globals, main: &syntax::Node) -> Result<Network> {
        if let Some(span) = &main.constant_input {
            return Err(unsupported(span, "constant inputs of the main node"));
        }
        let mut network = Network::default();
        let mut waiting =
            VecDeque::from([network.instantiate(globals.node(&main.name)?, None, None, &main.name.span)?]);
        while let Some(caller) = waiting.pop_front() {
            for call in &network.instances[caller].node.clone().calls {
                network.refuse_recursion(caller, &call.node)?;
                waiting.push_back(network.inline(caller, call, globals.node(&call.node)?)?);
            }
        }
        network.add_firsts();
        network.order = network.sorted()?;
        Ok(network)
    }

    pub fn main(&self) -> &Instance {
        &self.instances[InstanceId(0)]
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.counts.contains_key(name)
    }

    fn refuse_recursion(&self, caller: InstanceId, callee: &Name) -> Result<()> {
        for (depth, outer) in std::iter::successors(Some(caller), |&own| self.instances[own].caller).enumerate() {
            if self.instances[outer].node.name == callee.text {
                return Err(unsupported(&callee.span, "recursive nodes"));
            } else if depth >= limits::NESTING {
                let limit = grouped(limits::NESTING);
                return Err(Error::at(
                    &callee.span,
                    format!("calls are nested too deeply: the limit is {limit} levels"),
                ));
            }
        }
        Ok(())
    }

    fn make_room(&mut self, scalars: usize, span: &Span) -> Result<()> {
        self.scalars = self.scalars.saturating_add(scalars);
        if self.scalars <= limits::LUSTRE_VARIABLES {
            return Ok(());
        }
        let limit = grouped(limits::LUSTRE_VARIABLES);
        Err(Error::at(span, format!("the program is too large: the limit is {limit} variables, with calls inlined")))
    }

    fn instantiate(
        &mut self,
        node: Rc<Node>,
        caller: Option<InstanceId>,
        clock: Clock,
        call: &Span,
    ) -> Result<InstanceId> {
        self.make_room(node.variables.iter().fold(1, |size, own| own.ty.size().saturating_add(size)), call)?;
        let prefix = match (caller, *self.counts.entry(node.name.clone()).and_modify(|count| *count += 1).or_insert(1))
        {
            (None, _) => String::new(),
            (_, 1) => format!("{}.", node.name),
            (_, count) => format!("{}#{count}.", node.name),
        };
        let (id, instance) =
            (self.instances.next_idx(), Instance { node, start: self.flows.next_idx(), clock, caller });
        for (own, variable) in instance.node.variables.iter_enumerated() {
            let source = match &variable.definition {
                Definition::Given => Source::Input,
                Definition::Scratch => Source::Scratch,
                Definition::First => Source::First,
                Definition::Pre(source) => Source::Pre(instance.flow(*source)),
                Definition::Equation(Equation { value, .. }) => {
                    let copied = value.as_name().and_then(|name| instance.node.by_name.get(name));
                    copied.map_or(Source::Equation(id, own), |&copied| Source::Copy(instance.flow(copied)))
                }
            };
            let name = Name::new(&format!("{prefix}{}", variable.name.text), &variable.name.span);
            self.flows.push(Flow { name, ty: variable.ty.clone(), clock, source });
        }
        self.assertions.extend(instance.flows(&instance.node.assertions));
        let properties = instance.node.properties.iter();
        self.properties.extend(properties.map(|(name, holds)| (format!("{prefix}{name}"), instance.flow(*holds))));
        Ok(self.instances.push(instance))
    }

    fn add(&mut self, name: &str, span: &Span, ty: Type, clock: Clock, source: Source) -> FlowId {
        self.flows.push(Flow { name: Name::new(name, span), ty, clock, source })
    }

    fn inline(&mut self, caller: InstanceId, call: &Call, node: Rc<Node>) -> Result<InstanceId> {
        let (outer, span) = (&self.instances[caller], &call.node.span);
        let (arguments, results, outer_clock) = (outer.flows(&call.arguments), outer.flows(&call.results), outer.clock);
        let condact = call.condact.as_ref().map(|condact| (outer.flow(condact.clock), outer.flows(&condact.defaults)));
        let own_clock = condact.as_ref().map(|&(condition, _)| {
            self.add("condact", span, Type::Bool, None, Source::Clock { outer: outer_clock, condition })
        });

        let callee = self.instantiate(node, Some(caller), own_clock.or(outer_clock), span)?;
        let instance = &self.instances[callee];
        let (inputs, outputs) = (instance.flows(&instance.node.inputs), instance.flows(&instance.node.outputs));
        for (input, argument) in inputs.into_iter().zip(arguments) {
            self.flows[input].source = Source::Copy(argument);
        }
        for (position, (result, output)) in results.into_iter().zip(outputs).enumerate() {
            self.flows[result].source = match own_clock.zip(condact.as_ref()) {
                Some((is_active, (_, defaults))) => {
                    let (name, ty) = (format!("pre {}", self.flows[result].name.text), self.flows[result].ty.clone());
                    let previous = self.add(&name, span, ty, outer_clock, Source::Pre(result));
                    Source::Held { is_active, output, default: defaults[position], previous }
                }
                None => Source::Copy(output),
            };
        }
        Ok(callee)
    }

    /// Even without a `->`, a clock's first step must be known if it has a memory, whose nil may have to be kept out.
    fn add_firsts(&mut self) {
        for id in self.flows.indices() {
            let Flow { clock, source, ref name, .. } = self.flows[id];
            if matches!(source, Source::Pre(_)) && !self.firsts.contains_key(&clock) {
                let first = self.add(FIRST, &name.span.clone(), Type::Bool, clock, Source::First);
                self.firsts.insert(clock, first);
            }
        }
    }

    pub fn first_step_of(&self, clock: Clock) -> FlowId {
        self.firsts[&clock]
    }

    /// The flows that must have their values before this one gets its own.
    pub fn reads(&self, flow: FlowId) -> Vec<FlowId> {
        let Flow { clock, source, .. } = self.flows[flow];
        let mut reads = match source {
            Source::Input | Source::Scratch | Source::Pre(_) | Source::First => return Vec::new(),
            Source::Copy(copied) => vec![copied],
            Source::Clock { outer, condition } => outer.into_iter().chain([condition]).collect(),
            Source::Held { is_active, output, default, .. } => vec![is_active, output, default],
            Source::Equation(instance, variable) => {
                let instance = &self.instances[instance];
                instance.node.variables_in(&instance.equation(variable).value).map(|own| instance.flow(own)).collect()
            }
        };
        reads.extend(clock);
        reads
    }

    /// Goes depth first, so that equations stay in the order of the text where they can.
    fn sorted(&self) -> Result<Vec<FlowId>> {
        let mut is_met: IndexVec<FlowId, _> = index_vec![false; self.flows.len()];
        let (mut is_placed, mut order) = (is_met.clone(), Vec::new());
        let mut path = vec![(None, Vec::from_iter(self.flows.indices()).into_iter())];
        while let Some((flow, unvisited)) = path.last_mut() {
            match unvisited.next() {
                Some(read) if is_placed[read] => {}
                Some(read) if is_met[read] => {
                    return Err(self.cycle(path.iter().filter_map(|(own, _)| *own).skip_while(|&own| own != read)));
                }
                Some(read) => {
                    is_met[read] = true;
                    path.push((Some(read), self.reads(read).into_iter()));
                }
                None => {
                    order.extend(flow.inspect(|&flow| is_placed[flow] = true));
                    path.pop();
                }
            }
        }
        Ok(order)
    }

    fn cycle(&self, flows: impl Iterator<Item = FlowId>) -> Error {
        const MOST_NAMES: usize = 10;
        let mut names = Vec::from_iter(flows.map(|flow| &self.flows[flow].name));
        if names.iter().any(|name| !name.text.contains('(')) {
            names.retain(|name| !name.text.contains('('));
        }
        let others = Vec::from_iter(names[1..].iter().take(MOST_NAMES).map(|name| format!("`{}`", name.text)));
        let through = if others.is_empty() { String::new() } else { format!(", through {}", others.join(", ")) };
        Error::at(&names[0].span, format!("`{}` depends on itself within a step{through}", names[0].text))
            .help("a cycle needs a `pre`; an array or a record counts as one value")
    }

    /// Whether the flow's equation has an expression that is `wanted`.
    pub fn computes(&self, flow: FlowId, wanted: fn(&ExprKind) -> bool) -> bool {
        let Source::Equation(instance, variable) = self.flows[flow].source else { return false };
        code::has(&self.instances[instance].equation(variable).value, wanted)
    }
}
