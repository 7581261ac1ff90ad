//! Decides what follows when an equation leaves 32 bits or an array, so that its flow is undefined.
//!
//! A step does not exist if that befalls a flow which an output or an assertion needs. Any other such flow gets a flag,
//! and what reads it while the flag is set is undefined too. So a property, or a value that goes unused, cuts no run.
//! A property that has been undefined is not judged for the rest of that run.

use index_vec::{IndexVec, index_vec};

use super::code;
use super::network::{FlowId, Network, Source};
use super::nil::Nil;
use super::node::FIRST;
use super::ranges::{self, Hazards};
use crate::base::source::Span;
use crate::base::{OrderedSet, reachable, shortened};
use crate::model::lang::ast::ExprKind;
use crate::model::lang::check::Checker;
use crate::model::lang::types::Type;

pub struct Undefined {
    /// The flows that may be undefined in a step that exists.
    pub flagged: OrderedSet<FlowId>,
    /// The flows that may be undefined, and then take the step with them.
    pub cutting: Vec<FlowId>,
    /// Which runs a proof is about, if the program may have others.
    pub proviso: Option<String>,
}

impl Undefined {
    pub fn of(network: &Network, nil: &Nil, checker: &Checker) -> Undefined {
        let (flows, hazards) = (&network.flows, ranges::hazards(network, checker));
        let mut readers: IndexVec<FlowId, _> = index_vec![Vec::new(); flows.len()];
        for flow in flows.indices() {
            sources(network, flow).into_iter().for_each(|source| readers[source].push(flow));
        }
        let indexing = flows.indices().filter(|&flow| !hazards[flow].indices.is_empty());
        let needed = needed(network, &reachable(indexing, |flow| readers[flow].iter().copied()));

        let is_spared = |flow: &FlowId| !needed.contains(flow) || matches!(flows[*flow].source, Source::Pre(_));
        let hazardous = flows.indices().filter(|&flow| !hazards[flow].is_empty());
        let flagged = reachable(hazardous.filter(is_spared), |flow| readers[flow].iter().copied().filter(is_spared));
        let may_fail =
            |&flow: &FlowId| !hazards[flow].is_empty() || network.reads(flow).iter().any(|read| flagged.contains(read));
        let cutting = flows.indices().filter(|flow| !is_spared(flow)).filter(may_fail).collect();

        let judged = Vec::from_iter(judged(network));
        let is_open = |&flow: &FlowId| matches!(flows[flow].source, Source::Input) || nil.visible.contains(&flow);
        let takes_integers = judged.iter().any(|flow| is_open(flow) && flows[*flow].ty.has_leaf(|ty| *ty == Type::INT));
        let hazards = Vec::from_iter(judged.iter().map(|&flow| &hazards[flow]));
        Undefined { flagged, cutting, proviso: proviso(&hazards, takes_integers) }
    }
}

/// What `flow` depends on, within a step or from the one before.
fn sources(network: &Network, flow: FlowId) -> Vec<FlowId> {
    match network.flows[flow].source {
        Source::Pre(source) => vec![source],
        _ => network.reads(flow),
    }
}

/// The outputs, and what tells whether a step meets the assertions.
fn observable(network: &Network) -> Vec<FlowId> {
    let mut flows = network.main().flows(&network.main().node.outputs);
    flows.extend(network.assertions.iter().flat_map(|&flow| network.flows[flow].clock.into_iter().chain([flow])));
    flows
}

/// The flows that a step cannot do without, whenever they are due.
///
/// The memories that an observable flow depends on are among them, since induction needs their values. But one that
/// depends on an index which may leave its array gets a flag, as programs often look an element up a step before they
/// ask whether its index was in range.
fn needed(network: &Network, after_an_index: &OrderedSet<FlowId>) -> OrderedSet<FlowId> {
    let mut roots = observable(network);
    for flow in reachable(observable(network), |flow| sources(network, flow)) {
        if let Source::Pre(source) = network.flows[flow].source
            && !after_an_index.contains(&source)
        {
            roots.push(source);
        }
    }
    reachable(roots, |flow| {
        let mut reads = match network.flows[flow].source {
            Source::Copy(copied) => vec![copied],
            Source::Clock { outer, condition } => vec![outer.unwrap_or(condition)],
            Source::Equation(instance, variable) => {
                let instance = &network.instances[instance];
                let names = code::always_read(&instance.equation(variable).value);
                names.into_iter().filter_map(|name| instance.flow_named(name)).collect()
            }
            _ => Vec::new(),
        };
        reads.retain(|&read| network.flows[read].clock == network.flows[flow].clock);
        reads
    })
}

/// The flows that some result depends on. An `if` has items, even if nothing reads its value.
fn judged(network: &Network) -> OrderedSet<FlowId> {
    let is_if =
        |kind: &_| matches!(kind, ExprKind::Conditional { condition, .. } if condition.as_name() != Some(FIRST));
    let choosing = network.flows.indices().filter(|&flow| network.computes(flow, is_if));
    let properties = network.properties.iter().map(|&(_, holds)| holds);
    reachable(observable(network).into_iter().chain(properties).chain(choosing), |flow| sources(network, flow))
}

fn quoted(span: &Span) -> String {
    const MOST_CHARACTERS: usize = 40;
    format!("`{}`", shortened(&span.in_one_line(), MOST_CHARACTERS))
}

fn proviso(hazards: &[&Hazards], takes_integers: bool) -> Option<String> {
    let overflows = within("32 bits", hazards.iter().flat_map(|own| &own.overflows));
    let integers = overflows.or_else(|| takes_integers.then(|| "within 32 bits".to_owned()));
    let indices = within("the bounds of arrays", hazards.iter().flat_map(|own| &own.indices));
    let conditions = Vec::from_iter(integers.into_iter().chain(indices));
    (!conditions.is_empty()).then(|| format!("for runs {}", conditions.join(", and ")))
}

/// Says that runs keep within `bounds`, and names the expressions that may leave them, if there are any.
fn within<'a>(bounds: &str, leaving: impl Iterator<Item = &'a Span>) -> Option<String> {
    const MOST_NAMED: usize = 3;
    let leaving: OrderedSet<String> = leaving.map(quoted).collect();
    let mut named = Vec::from_iter(leaving.iter().take(MOST_NAMED).cloned()).join(", ");
    named.extend((leaving.len() > MOST_NAMED).then(|| format!(" and {} more", leaving.len() - MOST_NAMED)));
    (!leaving.is_empty()).then(|| format!("within {bounds}, which {named} may leave"))
}
