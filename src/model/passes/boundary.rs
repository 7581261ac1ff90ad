//! Draws the system's boundary through a closed network: the channels that cross it become inputs and outputs.

use index_vec::{IndexSlice, IndexVec, index_vec};
use wildmatch::WildMatch;

use super::open_channels::open_channels;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{OrderedMap, Set, suggest};
use crate::model::lang::check::{Stored, Symbol};
use crate::model::lang::code::{Expr, Place};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{Action, ActionId, CellId, Cells, Direction};
use crate::model::lang::types::Type;
use crate::model::{Edge, EdgeId, Model, Process, ProcessId, Sync};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    System,
    Environment,
}

impl Side {
    /// The direction of a message that this side sends to the other.
    fn sends(self) -> Direction {
        match self {
            Side::System => Direction::Output,
            Side::Environment => Direction::Input,
        }
    }
}

/// A channel, or a whole array of them.
#[derive(Default)]
struct ChannelGroup {
    name: String,
    is_broadcast: bool,
    first: CellId,
    dimensions: Vec<Dimension>,
    senders: Vec<Endpoint>,
    receivers: Vec<Endpoint>,
}

struct Dimension {
    index: Type,
    /// How many channels one step of the index spans.
    stride: usize,
}

/// An edge that uses a channel.
struct Endpoint {
    edge: EdgeId,
    side: Side,
    /// The channels that its indices can name, in ascending order.
    channels: Vec<CellId>,
}

impl Endpoint {
    fn shares_a_channel_with(&self, other: &Endpoint) -> bool {
        self.channels.iter().any(|channel| other.channels.binary_search(channel).is_ok())
    }
}

/// The edges by which the messages of one side cross the boundary on a group of channels.
struct Crossing<'a> {
    group: &'a ChannelGroup,
    from: Side,
    /// The edges that send to a receiver on the other side.
    senders: Vec<EdgeId>,
    /// The system's edges whose partner is not in the model.
    open: Vec<EdgeId>,
}

impl Crossing<'_> {
    fn edges(&self) -> impl Iterator<Item = EdgeId> {
        self.senders.iter().chain(&self.open).copied()
    }
}

/// Makes the processes whose names, or whose templates' names, match one of `patterns` the system under test, and the
/// others its environment. With no pattern, the model stays as it is.
pub fn draw_boundary(mut model: Model, patterns: &[String]) -> Result<Model> {
    if patterns.is_empty() {
        return Ok(model);
    }
    let mut sides = sides(&model, patterns)?;
    let open = open_channels(&mut model, |process| sides[process] == Side::System)?;
    sides.resize(model.processes.len(), Side::Environment);

    for group in channel_groups(&model, &sides) {
        let [mut inputs, mut outputs] = [Side::Environment, Side::System].map(|side| group.crossing_from(side));
        let open_among = |endpoints: &[Endpoint]| {
            endpoints.iter().map(|endpoint| endpoint.edge).filter(|edge| open.contains(edge)).collect()
        };
        (inputs.open, outputs.open) = (open_among(&group.receivers), open_among(&group.senders));
        for crossing in [&inputs, &outputs].into_iter().filter(|crossing| crossing.edges().next().is_some()) {
            make_action(&mut model, crossing)?;
        }

        // The model does not say whether anybody outside can see a broadcast that no process of the environment
        // receives, so neither tests nor logs are held to it.
        let is_sent = group.senders.iter().any(|sender| sender.side == Side::System);
        if group.is_broadcast && is_sent && outputs.senders.is_empty() {
            model.unobserved_broadcasts.push(group.name.clone());
        }
    }
    let outside = sides.iter_enumerated().filter(|(_, side)| **side == Side::Environment);
    Ok(Model { environment: outside.map(|(process, _)| process).collect(), ..model })
}

/// The side of each process.
fn sides(model: &Model, patterns: &[String]) -> Result<IndexVec<ProcessId, Side>> {
    let mut sides: IndexVec<ProcessId, _> = index_vec![Side::Environment; model.processes.len()];
    for pattern in patterns {
        let glob = WildMatch::new(pattern.trim());
        let matches =
            |Process { name, .. }: &Process| glob.matches(name) || glob.matches(name.split('(').next().unwrap_or(name));
        if !model.processes.iter().any(matches) {
            let names = model.processes.iter().map(|process| process.name.as_str());
            let error = Error::usage(format!("the model has no process `{pattern}` to be the system"));
            return Err(error.maybe_help(suggest::hint(pattern, names)));
        }
        for (process, side) in model.processes.iter().zip(&mut sides) {
            if matches(process) {
                *side = Side::System;
            }
        }
    }
    Ok(sides)
}

fn channel_groups(model: &Model, sides: &IndexSlice<ProcessId, [Side]>) -> Vec<ChannelGroup> {
    let mut arrays = Vec::new();
    for symbol in model.checker.symbols() {
        if let Symbol::Stored(stored @ Stored { ty: Type::Array { .. }, .. }) = symbol {
            arrays.push(stored);
        }
    }

    let mut channel_groups: OrderedMap<CellId, ChannelGroup> = OrderedMap::default();
    for (id, edge) in model.edges.iter_enumerated() {
        let Some(sync) = &edge.sync else { continue };
        let group = ChannelGroup::around(sync.channel.base, &arrays, model.cells());
        let group = channel_groups.entry(group.first).or_insert(group);
        let endpoints = if sync.sends { &mut group.senders } else { &mut group.receivers };
        endpoints.push(Endpoint {
            edge: id,
            side: sides[edge.process],
            channels: sync.channel.candidates(model.cells()),
        });
    }
    channel_groups.into_values().collect()
}

/// Adds an action for the channels, with their indices as its arguments, and puts it on each crossing edge.
fn make_action(model: &mut Model, crossing: &Crossing) -> Result<()> {
    let (group, direction) = (crossing.group, crossing.from.sends());
    refuse_receivers_on_both_sides(model, crossing)?;
    refuse_second_action(model, crossing)?;

    let span = model.cells()[group.first].span.clone();
    let mut parameters = Vec::new();
    for (number, dimension) in (1..).zip(&group.dimensions) {
        let name = if number == 1 { "index".to_owned() } else { format!("index{number}") };
        parameters.push(model.checker.temporary(&name, &dimension.index, &span)?);
    }
    let action = model.checker.program.add_action(Action {
        name: group.name.clone(),
        direction,
        declared: parameters.clone(),
        parameters: parameters.clone(),
        span,
    });

    for id in crossing.edges() {
        let edge = &mut model.edges[id];
        let channel = &edge.sync.as_ref().expect("it uses a channel").channel;
        let arguments = parameters.iter().copied().zip(group.indices(channel, &edge.span)).collect();
        match direction {
            Direction::Input => edge.take_input(action, arguments),
            Direction::Output => edge.send_first(action, arguments),
        }
    }
    for &id in &crossing.open {
        // A receiver now needs only its input. A sender becomes a broadcast to nobody, and so keeps its urgency and priority.
        let sync = &mut model.edges[id].sync;
        *sync = sync.take().filter(|sync| sync.sends).map(|sync| Sync { broadcast: true, ..sync });
    }
    Ok(())
}

/// Refuses a message that may or may not cross the boundary, as it is neither internal nor an action. A broadcast
/// always crosses.
fn refuse_receivers_on_both_sides(model: &Model, crossing: &Crossing) -> Result<()> {
    let group @ ChannelGroup { name, .. } = crossing.group;
    if group.is_broadcast {
        return Ok(());
    }
    let senders = group.senders.iter().filter(|sender| crossing.senders.binary_search(&sender.edge).is_ok());
    for endpoint in group.receivers.iter().filter(|endpoint| endpoint.side == crossing.from) {
        let receiver = &model.edges[endpoint.edge];
        let can_meet = |sender: &Endpoint| {
            model.edges[sender.edge].process != receiver.process && sender.shares_a_channel_with(endpoint)
        };
        if senders.clone().any(can_meet) {
            let noun = crossing.from.sends().noun();
            let message =
                format!("`{name}` has receivers on both sides of the system's boundary, so it is no plain {noun}");
            let help = "move this process to the other side, or give it a channel of its own";
            return Err(Error::at(&receiver.span, message).help(help));
        }
    }
    Ok(())
}

fn refuse_second_action(model: &Model, crossing: &Crossing) -> Result<()> {
    let (name, direction) = (&crossing.group.name, crossing.from.sends());
    let name_is_taken = model.program().action_named(direction, name).is_some();
    let has_input = crossing.edges().any(|edge| model.edges[edge].input.is_some());
    if name_is_taken || (direction == Direction::Input && has_input) {
        let noun = direction.noun();
        let message = format!("`{name}` crosses the system's boundary, but it or its edges have an {noun} already");
        return Err(Error::at(&model.cells()[crossing.group.first].span, message));
    }
    Ok(())
}

impl ChannelGroup {
    /// The largest of `arrays` that holds `channel`, or else the channel alone. A reference parameter may name only a
    /// part of an array.
    fn around(channel: CellId, arrays: &[&Stored], cells: &Cells) -> ChannelGroup {
        let is_broadcast = matches!(cells[channel].ty, Type::Channel { broadcast: true, .. });
        let mut group =
            ChannelGroup { name: cells[channel].name.clone(), is_broadcast, first: channel, ..ChannelGroup::default() };
        let holds_it =
            |array: &&&Stored| (array.place.base..array.place.offset(array.ty.size()).base).contains(&channel);
        let Some(array) = arrays.iter().filter(holds_it).max_by_key(|array| array.ty.size()) else { return group };

        group.first = array.place.base;
        group.name.truncate(group.name.find('[').unwrap_or(group.name.len()));
        let mut ty = &array.ty;
        while let Type::Array { index, element } = ty {
            group.dimensions.push(Dimension { index: (**index).clone(), stride: element.size() });
            ty = element;
        }
        group
    }

    /// The messages that `from` sends across. If the other side receives one broadcast of an array, all of it crosses.
    fn crossing_from(&self, from: Side) -> Crossing<'_> {
        let listeners = self.receivers.iter().filter(|endpoint| endpoint.side != from);
        let heard: Set<CellId> = listeners.flat_map(|endpoint| endpoint.channels.iter().copied()).collect();
        let is_all_heard = self.is_broadcast && !heard.is_empty();
        let crosses = |endpoint: &&Endpoint| {
            endpoint.side == from && (is_all_heard || endpoint.channels.iter().any(|channel| heard.contains(channel)))
        };
        let senders = self.senders.iter().filter(crosses).map(|endpoint| endpoint.edge).collect();
        Crossing { group: self, from, senders, open: Vec::new() }
    }

    /// The value of each of the group's indices in `channel`.
    fn indices(&self, channel: &Place, span: &Span) -> Vec<Expr> {
        let with = |left, operator, right| Expr::binary(operator, left, Expr::constant(right, span), span);
        let mut computed = Vec::new();
        for subscript in &channel.subscripts {
            let from_zero = subscript.index.clone().plus(-subscript.bounds.low);
            computed.push(with(from_zero, Binary::Multiply, i64::from(subscript.stride)));
        }
        let offset = Expr::joined(Binary::Add, computed, 0, span).plus(i64::from(channel.base.0 - self.first.0));

        let mut indices = Vec::new();
        for Dimension { index, stride } in &self.dimensions {
            let steps = with(offset.clone(), Binary::Divide, *stride as i64);
            indices.push(with(steps, Binary::Remainder, index.count() as i64).plus(index.bounds().low));
        }
        indices
    }
}

impl Edge {
    /// Makes the edge take `input`, but only with these values for its parameters.
    fn take_input(&mut self, input: ActionId, arguments: Vec<(CellId, Expr)>) {
        self.input = Some(input);
        self.argument_count = arguments.len();
        self.bound.splice(0..0, arguments.iter().map(|(parameter, _)| *parameter));

        let mut conditions = vec![self.guard.clone()];
        for (parameter, value) in arguments {
            conditions.push(Expr::binary(Binary::Equal, Expr::cell(parameter, &self.span), value, &self.span));
        }
        self.added.get_or_insert_default().after_guard.extend_from_slice(&conditions[1..]);
        self.guard = Expr::all(conditions, &self.guard.span);
    }
}
