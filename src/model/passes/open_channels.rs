//! Open channels: those whose other end is not in the model, and so belongs to the system's environment.

use crate::base::error::Result;
use crate::base::{OrderedSet, Set};
use crate::model::lang::code::Place;
use crate::model::lang::program::{CellId, Role};
use crate::model::lang::types::{Interval, Type};
use crate::model::{Edge, EdgeId, Location, LocationId, Model, Process, ProcessId, Sync, Urgency};

/// The name of the process that is added to send. It is no identifier, so no other process has it.
const SENDER: &str = "(environment)";

/// Finds the system's edges that nobody in the model can synchronise with. Returns those that can simply drop their
/// channel. For the others, it adds a process that sends to them.
pub fn open_channels(model: &mut Model, is_in_system: impl Fn(ProcessId) -> bool) -> Result<Set<EdgeId>> {
    if !model.allows_open_channels {
        return Ok(Set::default());
    }
    let syncs = || model.edges.iter_enumerated().filter_map(|(id, edge)| Some((id, edge, edge.sync.as_ref()?)));
    let mut ends = Set::default();
    for (_, _, sync) in syncs() {
        ends.extend(sync.channel.candidates(model.cells()).into_iter().map(|channel| (channel, sync.sends)));
    }

    let (mut alone, mut to_send) = (Set::default(), OrderedSet::default());
    for (id, _, sync) in syncs().filter(|(_, edge, _)| is_in_system(edge.process)) {
        let channels = sync.channel.candidates(model.cells());
        let has_partner = channels.iter().any(|&channel| ends.contains(&(channel, !sync.sends)));
        if has_partner || (sync.sends && sync.broadcast) {
            continue;
        }
        // One broadcast moves many receivers at once, and a priority belongs to a channel.
        if !sync.sends && (sync.broadcast || model.priorities.is_some()) {
            to_send.extend(channels);
        } else {
            alone.insert(id);
        }
    }
    add_sender(model, &to_send)?;
    Ok(alone)
}

/// Adds a process that can always send on each of `channels`. No item names its location or its edges.
fn add_sender(model: &mut Model, channels: &OrderedSet<CellId>) -> Result<()> {
    let Some(&first) = channels.first() else { return Ok(()) };
    let span = model.cells()[first].span.clone();
    let (process, location) = (ProcessId::from(model.processes.len()), LocationId::from(model.locations.len()));
    let cell = model.checker.allocate(SENDER, &Type::Int(Interval::point(0)), Role::Location, &span)?.place.base;
    model.processes.push(Process { name: SENDER.to_owned(), cell, first_location: location, initial: location });
    if let Some(priorities) = &mut model.priorities {
        priorities.processes.push(0);
    }

    let first_edge = model.edges.len();
    for &channel in channels {
        let edge = sending_edge(model, channel, process, location);
        model.edges.push(edge);
    }
    // The environment sends when it likes, so time must be able to pass while the system waits for it.
    for sync in model.edges.iter_mut().filter_map(|edge| edge.sync.as_mut()) {
        sync.urgent &=
            !sync.channel.candidates(&model.checker.program.cells).iter().all(|channel| channels.contains(channel));
    }

    model.locations.push(Location {
        name: format!("{SENDER}.ready"),
        process,
        urgency: Urgency::Normal,
        hidden: true,
        invariant: None,
        tags: Vec::new(),
        leaving: (first_edge..model.edges.len()).map(EdgeId::from).collect(),
        span,
    });
    Ok(())
}

fn sending_edge(model: &mut Model, channel: CellId, process: ProcessId, location: LocationId) -> Edge {
    let cell = model.cells()[channel].clone();
    let broadcast = matches!(cell.ty, Type::Channel { broadcast: true, .. });
    Edge {
        sync: Some(Sync { channel: Place::of(channel), sends: true, broadcast, urgent: false }),
        decision: model.checker.program.add_decision(),
        hidden: true,
        can_preempt: model.priorities.is_some(),
        ..Edge::bare_loop(format!("{SENDER}.{}", cell.name), process, location, &cell.span)
    }
}
