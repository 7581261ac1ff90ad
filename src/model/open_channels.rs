//! The channels of an UPPAAL model whose other end is not in the model, and so belongs to the system's environment.

use super::{Edge, EdgeId, Location, LocationId, Model, Process, ProcessId, Sync, Urgency};
use crate::base::error::Result;
use crate::base::{OrderedSet, Set};
use crate::model::lang::Dialect;
use crate::model::lang::code::{Expr, Place};
use crate::model::lang::program::{CellId, Role};
use crate::model::lang::types::{Interval, Type};

/// The name of the process that is added to send. No UPPAAL process can have it.
const SENDER: &str = "(environment)";

impl Model {
    /// Finds the system's edges that nobody in the model can synchronise with, and gives those that can do without a
    /// partner. For the others, a process is added that sends to them.
    pub(super) fn open_channels(&mut self, is_in_system: impl Fn(ProcessId) -> bool) -> Result<Set<EdgeId>> {
        // A TOML model declares its inputs and outputs.
        if self.names.dialect != Dialect::Uppaal {
            return Ok(Set::default());
        }
        let syncs = || self.edges.iter_enumerated().filter_map(|(id, edge)| Some((id, edge, edge.sync.as_ref()?)));
        let mut ends = Set::default();
        for (_, _, sync) in syncs() {
            ends.extend(sync.channel.candidates(self.cells()).into_iter().map(|channel| (channel, sync.sends)));
        }

        let (mut alone, mut to_send) = (Set::default(), OrderedSet::default());
        for (id, _, sync) in syncs().filter(|(_, edge, _)| is_in_system(edge.process)) {
            let channels = sync.channel.candidates(self.cells());
            let has_partner = channels.iter().any(|&channel| ends.contains(&(channel, !sync.sends)));
            if has_partner || (sync.sends && sync.broadcast) {
                continue;
            }
            // One broadcast moves many receivers at once, and a priority belongs to a channel.
            if !sync.sends && (sync.broadcast || self.priorities.is_some()) {
                to_send.extend(channels);
            } else {
                alone.insert(id);
            }
        }
        self.add_sender(&to_send)?;
        Ok(alone)
    }

    /// Adds a process that can always send on each of `channels`. No item names its location or its edges.
    fn add_sender(&mut self, channels: &OrderedSet<CellId>) -> Result<()> {
        let Some(&first) = channels.first() else { return Ok(()) };
        let span = self.cells()[first].span.clone();
        let (process, location) = (ProcessId::from(self.processes.len()), LocationId::from(self.locations.len()));
        let cell = self.names.allocate(SENDER, &Type::Int(Interval::point(0)), Role::Location, &span)?.place.base;
        self.processes.push(Process { name: SENDER.to_owned(), cell, first_location: location, initial: location });
        if let Some(priorities) = &mut self.priorities {
            priorities.processes.push(0);
        }

        let first_edge = self.edges.len();
        for &channel in channels {
            let edge = self.sending_edge(channel, process, location);
            self.edges.push(edge);
        }
        // The environment sends when it likes, so time must be able to pass while the system waits for it.
        for sync in self.edges.iter_mut().filter_map(|edge| edge.sync.as_mut()) {
            sync.urgent &=
                !sync.channel.candidates(&self.names.program.cells).iter().all(|channel| channels.contains(channel));
        }

        self.locations.push(Location {
            name: format!("{SENDER}.ready"),
            process,
            urgency: Urgency::Normal,
            hidden: true,
            invariant: None,
            tags: Vec::new(),
            leaving: (first_edge..self.edges.len()).map(EdgeId::from).collect(),
            span,
        });
        Ok(())
    }

    fn sending_edge(&mut self, channel: CellId, process: ProcessId, location: LocationId) -> Edge {
        let cell = self.cells()[channel].clone();
        let broadcast = matches!(cell.ty, Type::Channel { broadcast: true, .. });
        Edge {
            name: format!("{SENDER}.{}", cell.name),
            process,
            source: location,
            target: location,
            input: None,
            bound: Vec::new(),
            argument_count: 0,
            sync: Some(Sync { channel: Place::of(channel), sends: true, broadcast, urgent: false }),
            guard: Expr::constant(1, &cell.span),
            decision: self.names.program.add_decision(),
            update: Vec::new(),
            tags: Vec::new(),
            hidden: true,
            can_preempt: self.priorities.is_some(),
            span: cell.span,
        }
    }
}

impl Edge {
    /// A receiver then needs only its input. A sender becomes a broadcast to nobody, which keeps its urgency and priority.
    pub(super) fn do_without_partner(&mut self) {
        self.sync = self.sync.take().filter(|sync| sync.sends).map(|sync| Sync { broadcast: true, ..sync });
    }
}
