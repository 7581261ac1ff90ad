//! Says why an edge can never be taken, where the model's text has a simple cause.
//!
//! The proof comes from an engine. These sentences only explain it, and are asked for only of what is proved infeasible.

use super::problem::Problem;
use crate::base::Map;
use crate::engines::search::Exploration;
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::code::Expr;
use crate::model::lang::program::{CellId, Role};
use crate::model::{EdgeId, Model, ProcessId, Urgency};
use crate::semantics::Semantics;
use crate::semantics::stepper::Stepper;

/// How many variables a sentence names.
const MOST_NAMED: usize = 3;

/// The edges that have a simple cause of never being taken, each with a sentence that gives it.
pub fn of_dead_edges(
    Problem { semantics, provenance, .. }: &Problem,
    exploration: &Exploration,
) -> Map<EdgeId, String> {
    let (model, taken) = (&*semantics.model, exploration.taken_edges());
    let is_dead =
        |edge: EdgeId| (exploration.is_exhaustive() && !taken[edge.index()]) || provenance.dead_edges.contains(&edge);
    let mut finder = Finder::new(semantics, is_dead);

    let mut causes = Map::default();
    for edge in taken.iter_zeros().map(EdgeId::from) {
        let from_the_reader = provenance.causes.get(&edge).cloned();
        let cause = from_the_reader.or_else(|| finder.missing_partner(edge)).or_else(|| finder.constant_guard(edge));
        causes.extend(cause.map(|cause| (edge, cause)));
    }

    let reached = model.reachable_locations(|edge| !is_dead(edge) && !causes.contains_key(&edge));
    for (id, edge) in model.edges.iter_enumerated().filter(|(_, edge)| !reached.contains(&edge.source)) {
        causes.entry(id).or_insert_with(|| format!("`{}` is never reached", model.locations[edge.source].name));
    }
    // Where nothing else can hold an `else` edge back, it is dead only because its rivals leave it nothing.
    let is_unhindered = model.locations.iter().all(|at| at.invariant.is_none() && at.urgency != Urgency::Committed);
    for (id, _) in model.edges.iter_enumerated().filter(|(_, edge)| edge.is_else && edge.sync.is_none()) {
        if is_unhindered && is_dead(id) {
            causes.entry(id).or_insert_with(|| always_taken(model, id));
        }
    }
    causes
}

fn always_taken(model: &Model, refusal: EdgeId) -> String {
    let mut names = Vec::from_iter(model.rivals(refusal).map(|rival| format!("`{}`", model.edges[rival].name)));
    if names.len() > MOST_NAMED {
        names = vec!["another edge".to_owned()];
    }
    format!("{} always takes this input", names.join(" or "))
}

struct Finder<'a> {
    model: &'a Model,
    stepper: Stepper<'a>,
    /// For each channel, and for sending or receiving, one or two of the processes that have such an edge.
    users: Map<(CellId, bool), Vec<ProcessId>>,
    /// For each variable that some edge assigns, whether such an edge may be taken.
    is_changed: Map<CellId, bool>,
}

impl<'a> Finder<'a> {
    fn new(semantics: &'a Semantics, is_dead: impl Fn(EdgeId) -> bool) -> Self {
        let model = &*semantics.model;
        let (mut users, mut is_changed): (Map<_, Vec<ProcessId>>, Map<CellId, bool>) = Default::default();
        for (id, edge) in model.edges.iter_enumerated() {
            for cell in model.accesses(id).writes {
                *is_changed.entry(cell).or_default() |= !is_dead(id);
            }
            let Some(sync) = &edge.sync else { continue };
            for channel in sync.channel.candidates(model.cells()) {
                let processes = users.entry((channel, sync.sends)).or_default();
                if processes.len() < 2 && !processes.contains(&edge.process) {
                    processes.push(edge.process);
                }
            }
        }
        Finder { model, stepper: Stepper::new(semantics), users, is_changed }
    }

    fn missing_partner(&self, edge: EdgeId) -> Option<String> {
        let edge = &self.model.edges[edge];
        let sync = edge.sync.as_ref().filter(|sync| !(sync.sends && sync.broadcast))?;
        let channels = sync.channel.candidates(self.model.cells());
        let partners: Vec<ProcessId> =
            channels.iter().filter_map(|&channel| self.users.get(&(channel, !sync.sends))).flatten().copied().collect();
        if partners.iter().any(|&partner| partner != edge.process) {
            return None;
        }

        let name = &self.model.cells()[sync.channel.base].name;
        let name = if sync.channel.fixed().is_some() { name } else { name.split('[').next()? };
        let who = if partners.is_empty() { "nobody" } else { "no other process" };
        Some(format!("{who} {} on `{name}`", if sync.sends { "receives" } else { "sends" }))
    }

    /// Finds a conjunct of the guard that is false initially, and reads only variables that never change.
    fn constant_guard(&mut self, id: EdgeId) -> Option<String> {
        let edge = &self.model.edges[id];
        if edge.is_else && edge.written_guard().as_constant() == Some(0) {
            return Some(always_taken(self.model, id));
        }
        edge.written_guard().conjuncts().into_iter().find_map(|condition| self.stays_false(condition, &edge.bound))
    }

    fn stays_false(&mut self, condition: &Expr, bound: &[CellId]) -> Option<String> {
        let (model, semantics) = (self.model, self.stepper.semantics);
        let mut reads = Accesses::of([Node::Expr(condition)], model.cells()).reads;
        let may_change = |cell: &CellId| {
            let role = model.cells()[*cell].role;
            bound.contains(cell)
                || role == Role::Location
                || (role == Role::Variable && self.is_changed.get(cell) == Some(&true))
        };
        if has_clocks(condition) || reads.iter().any(may_change) {
            return None;
        }
        if self.stepper.value(&semantics.state_before_preamble(), None, condition).ok()? != 0 {
            return None;
        }

        reads.retain(|&cell| model.cells()[cell].role == Role::Variable);
        if reads.is_empty() {
            return Some("the guard is always false".to_owned());
        }
        let name = |&cell: &CellId| format!("`{}`", model.cells()[cell].name);
        let mut names: Vec<String> = reads.iter().take(MOST_NAMED).map(name).collect();
        names.extend((reads.len() > MOST_NAMED).then(|| "the others".to_owned()));
        let who =
            if reads.iter().any(|cell| self.is_changed.contains_key(cell)) { "no feasible edge" } else { "no edge" };
        // A condition that a reader has made up has no text.
        let text = condition.span.in_one_line();
        let what = if text.is_empty() { "the guard".to_owned() } else { format!("`{text}`") };
        Some(format!("{what} is false, and {who} changes {}", names.join(" or ")))
    }
}
