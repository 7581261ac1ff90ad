//! A copy of a model with a probe for each location and input: an `else` loop that does nothing. An input is
//! unspecified at a location exactly if some run takes its probe.

use index_vec::{IndexVec, index_vec};

use super::enabling::Enabling;
use super::logic::{self, all, is_at};
use crate::base::budget::Budget;
use crate::base::{Map, OrderedMap, OrderedSet, Set, limits};
use crate::model::lang::analysis::{self, Accesses, Node};
use crate::model::lang::code::Expr;
use crate::model::lang::program::{ActionId, Direction};
use crate::model::{Edge, EdgeId, LocationId, Model, Priorities, ProcessId, Urgency};

#[derive(Clone, Copy)]
pub struct Probe {
    pub location: LocationId,
    pub input: ActionId,
    pub refusal: Refusal,
    /// Whether a step of higher priority may rule the input out in further states, of which `refusal` says nothing.
    pub may_be_preempted: bool,
}

/// When the input is not taken at the location.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    Always,
    Never,
    /// Where this edge of the copy is enabled.
    On(EdgeId),
    /// No guard can say so exactly, or none was found within the budget.
    Unclear,
}

pub struct Probed {
    /// All edges but the probes are hidden, so the probes are the items of the criterion `edges`.
    pub model: Model,
    /// In the order of the locations. Where the text shows that an input is always taken, it has no probe.
    pub probes: Vec<Probe>,
    /// Whether some were left out, past the limit.
    pub is_cut: bool,
}

pub fn probed(model: &Model, budget: &Budget) -> Probed {
    let mut checker = model.checker.clone();
    let mut prober = Prober::new(model, Enabling::new(model, &mut checker, budget.clone()));
    let mut probes = Vec::new();
    let mut locations = model.locations.iter_enumerated().filter(|(_, location)| !location.hidden);
    while let Some((location, at)) = locations.next().filter(|_| probes.len() <= limits::UNSPECIFIED_INPUTS) {
        for input in prober.inputs[at.process].clone() {
            let rivals = prober.rivals(location, input);
            let refusal = prober.refusal(location, input, &rivals);
            let may_be_preempted = may_be_preempted(model, location, &rivals);
            if refusal != Refusal::Never || may_be_preempted {
                probes.push(Probe { location, input, refusal, may_be_preempted });
            }
        }
    }
    let is_cut = probes.len() > limits::UNSPECIFIED_INPUTS;
    probes.truncate(limits::UNSPECIFIED_INPUTS);

    let added = prober.added;
    let mut model = Model { checker, ..model.clone() };
    for edge in &mut model.edges {
        edge.hidden = true;
    }
    for edge in added {
        model.locations[edge.source].leaving.push(model.edges.len().into());
        model.edges.push(edge);
    }
    Probed { model, probes, is_cut }
}

struct Prober<'a> {
    model: &'a Model,
    enabling: Enabling<'a>,
    /// For each process, the inputs that are asked about at its locations.
    inputs: IndexVec<ProcessId, Vec<ActionId>>,
    /// For each input, and each process that takes it, the edges that do so from each location.
    takers: Map<ActionId, OrderedMap<ProcessId, OrderedMap<LocationId, Vec<EdgeId>>>>,
    added: Vec<Edge>,
}

impl<'a> Prober<'a> {
    fn new(model: &'a Model, enabling: Enabling<'a>) -> Self {
        let mut takers: Map<_, OrderedMap<_, OrderedMap<_, Vec<EdgeId>>>> = Map::default();
        let mut concerned: Map<ActionId, OrderedSet<ProcessId>> = Map::default();
        for (id, edge) in model.edges.iter_enumerated() {
            let Some(input) = model.observed_input(id) else { continue };
            takers.entry(input).or_default().entry(edge.process).or_default().entry(edge.source).or_default().push(id);
            concerned.entry(input).or_default().extend(receivers_of_input(model, edge));
        }

        let in_system =
            model.processes.indices().filter(|id| !model.is_machine(*id) && !model.environment.contains(id));
        let in_system: OrderedSet<ProcessId> = in_system.collect();
        let mut inputs: IndexVec<ProcessId, _> = index_vec![Vec::new(); model.processes.len()];
        for (input, action) in model.program().actions.iter_enumerated() {
            let is_concrete = !takers.contains_key(&input) && model.is_concrete(input);
            if action.direction == Direction::Input && !is_concrete {
                concerned.get(&input).unwrap_or(&in_system).iter().for_each(|&process| inputs[process].push(input));
            }
        }
        Prober { model, enabling, inputs, takers, added: Vec::new() }
    }

    /// The edges that may take the input while a process is at the location.
    fn rivals(&self, location: LocationId, input: ActionId) -> Vec<EdgeId> {
        let at = &self.model.locations[location];
        let mut rivals: Vec<EdgeId> = Vec::new();
        for (&process, by_source) in self.takers.get(&input).into_iter().flatten() {
            if process == at.process {
                // The process's own edges come first, as one without a guard settles the question.
                rivals.splice(0..0, by_source.get(&location).into_iter().flatten().copied());
            } else {
                rivals.extend(by_source.values().flatten());
            }
        }
        rivals
    }

    fn refusal(&mut self, location: LocationId, input: ActionId, rivals: &[EdgeId]) -> Refusal {
        let (model, at) = (self.model, &self.model.locations[location]);
        if rivals.is_empty() && model.processes.len() == 1 {
            return Refusal::Always;
        }

        let mut probe = self.probe(location, input);
        let is_uncommitted = Expr::constant((at.urgency != Urgency::Committed).into(), &at.span);
        let Ok(mut guard) = self.enabling.none_of(rivals, &probe, &is_uncommitted) else {
            return Refusal::Unclear;
        };
        // A refined input is asked about between inputs, on its own parameters.
        let mut conditions = Vec::new();
        for refinement in &model.refined_inputs {
            conditions.push(is_at(model, model.processes[refinement.process].initial, &at.span));
            if refinement.action == input {
                analysis::rewrite(&mut guard, &mut logic::on_other_cells(&refinement.arguments, &probe.bound));
            }
        }
        conditions.push(guard);
        probe.guard = all(conditions, &at.span);
        if probe.guard.as_constant() == Some(0) {
            return Refusal::Never;
        }

        // An argument that the guard does not read would only multiply the steps.
        let read = Accesses::of([Node::Expr(&probe.guard)], &self.enabling.checker.program.cells).reads;
        probe.bound.retain(|parameter| read.contains(parameter));
        self.added.push(probe);
        Refusal::On((model.edges.len() + self.added.len() - 1).into())
    }

    /// A loop that selects the input's arguments. It has no guard yet.
    fn probe(&mut self, location: LocationId, input: ActionId) -> Edge {
        let at = &self.model.locations[location];
        Edge {
            bound: self.model.program().actions[input].parameters.clone(),
            decision: self.enabling.checker.program.add_decision(),
            ..Edge::bare_loop(format!("(probe {})", self.added.len()), at.process, location, &at.span)
        }
    }
}

/// Whether the text allows a step of higher priority than one of the `rivals` while a process is at `location`.
fn may_be_preempted(model: &Model, location: LocationId, rivals: &[EdgeId]) -> bool {
    let Some(Priorities { channels, default, processes }) = &model.priorities else { return false };
    let of_channels = |edge: &Edge| match &edge.sync {
        Some(sync) => Vec::from_iter(
            sync.channel.candidates(model.cells()).iter().map(|own| *channels.get(own).unwrap_or(default)),
        ),
        None => vec![*default],
    };
    // A partner may raise the rank of a step, but never lowers it.
    let lowest = |edge: &Edge| (of_channels(edge).into_iter().min(), processes.get(edge.process));
    let highest = |edge: &Edge| {
        (
            of_channels(edge).into_iter().max(),
            if edge.sync.is_some() { processes.iter().max() } else { processes.get(edge.process) },
        )
    };
    let Some(lowest) = rivals.iter().map(|&rival| lowest(&model.edges[rival])).min() else { return false };

    // The sender that `--system` adds has a hidden location, and rules out no other step.
    let process = model.locations[location].process;
    let sources =
        model.locations.iter_enumerated().filter(|&(id, at)| !at.hidden && (id == location || at.process != process));
    let edges = sources.flat_map(|(_, at)| &at.leaving).map(|&edge| &model.edges[edge]);
    edges.filter(|edge| !edge.receives()).any(|edge| highest(edge) > lowest)
}

/// The processes of the system that get the input of `edge`: its own, or else those that listen to the environment.
fn receivers_of_input(model: &Model, edge: &Edge) -> Vec<ProcessId> {
    let Some(sync) = edge.sync.as_ref().filter(|sync| sync.sends && model.environment.contains(&edge.process)) else {
        return vec![edge.process];
    };
    let channels: Set<_> = sync.channel.candidates(model.cells()).into_iter().collect();
    let listens = |other: &&Edge| {
        let theirs =
            other.sync.iter().filter(|sync| !sync.sends).flat_map(|sync| sync.channel.candidates(model.cells()));
        !model.environment.contains(&other.process) && theirs.into_iter().any(|channel| channels.contains(&channel))
    };
    model.edges.iter().filter(listens).map(|other| other.process).collect()
}
