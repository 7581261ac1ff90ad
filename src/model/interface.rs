//! Draws the system's boundary through a closed network: the channels that cross it become inputs and outputs.

use index_vec::{IndexSlice, IndexVec, index_vec};
use wildmatch::WildMatch;

use super::{Edge, EdgeId, Model, Process, ProcessId};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{OrderedMap, Set, suggest};
use crate::model::lang::check::{Stored, Symbol};
use crate::model::lang::code::{Expr, Place};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{Action, ActionId, CellId, Direction};
use crate::model::lang::types::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    System,
    Environment,
}

impl Side {
    /// What a message is that this side sends to the other.
    fn sends(self) -> Direction {
        match self {
            Side::System => Direction::Output,
            Side::Environment => Direction::Input,
        }
    }
}

/// A channel, or a whole array of them.
struct Family {
    first: CellId,
    dimensions: Vec<Dimension>,
    senders: Vec<User>,
    receivers: Vec<User>,
}

struct Dimension {
    index: Type,
    /// How many channels one step of the index spans.
    stride: usize,
}

/// An edge that uses a channel.
struct User {
    edge: EdgeId,
    side: Side,
    /// The channels that its indices can name, in ascending order.
    channels: Vec<CellId>,
}

impl User {
    fn shares_a_channel_with(&self, other: &User) -> bool {
        self.channels.iter().any(|channel| other.channels.binary_search(channel).is_ok())
    }
}

/// The edges by which the messages of one side cross the boundary on a family of channels.
struct Crossing<'a> {
    family: &'a Family,
    from: Side,
    /// Those that send to a receiver on the other side.
    senders: Vec<EdgeId>,
    /// The system's edges whose partner is not in the model.
    open: Vec<EdgeId>,
}

impl Crossing<'_> {
    fn edges(&self) -> impl Iterator<Item = EdgeId> {
        self.senders.iter().chain(&self.open).copied()
    }
}

impl Model {
    /// The processes whose names, or whose templates' names, match one of `patterns` are the system under test.
    pub fn draw_boundary(&mut self, patterns: &[String]) -> Result<()> {
        if patterns.is_empty() {
            return Ok(());
        }
        let mut sides = self.sides(patterns)?;
        let open = self.open_channels(|process| sides[process] == Side::System)?;
        sides.resize(self.processes.len(), Side::Environment);

        for family in self.families(&sides) {
            let mut crossings = [Side::Environment, Side::System].map(|side| family.crossing_from(side, self));
            for user in family.senders.iter().chain(&family.receivers).filter(|user| open.contains(&user.edge)) {
                let [inputs, outputs] = &mut crossings;
                if self.edges[user.edge].receives() { inputs } else { outputs }.open.push(user.edge);
            }
            for crossing in crossings.iter().filter(|crossing| crossing.edges().next().is_some()) {
                self.expose(crossing)?;
            }
            self.note_if_unheard(&crossings[1]);
        }
        let outside = sides.iter_enumerated().filter(|(_, side)| **side == Side::Environment);
        self.environment = outside.map(|(process, _)| process).collect();
        Ok(())
    }

    /// The side of each process.
    fn sides(&self, patterns: &[String]) -> Result<IndexVec<ProcessId, Side>> {
        let mut sides: IndexVec<ProcessId, _> = index_vec![Side::Environment; self.processes.len()];
        for pattern in patterns {
            let glob = WildMatch::new(pattern.trim());
            let matches = |process: &Process| glob.matches(&process.name) || glob.matches(template_of(&process.name));
            if !self.processes.iter().any(matches) {
                let names = self.processes.iter().map(|process| process.name.as_str());
                let error = Error::input(format!("the model has no process `{pattern}` to be the system"));
                return Err(error.maybe_help(suggest::hint(pattern, names)));
            }
            for (process, side) in self.processes.iter().zip(&mut sides) {
                if matches(process) {
                    *side = Side::System;
                }
            }
        }
        Ok(sides)
    }

    fn families(&self, sides: &IndexSlice<ProcessId, [Side]>) -> Vec<Family> {
        let mut arrays = Vec::new();
        for symbol in self.names.symbols() {
            if let Symbol::Stored(stored @ Stored { ty: Type::Array { .. }, .. }) = symbol {
                arrays.push(stored);
            }
        }

        let mut families: OrderedMap<CellId, Family> = OrderedMap::default();
        for (id, edge) in self.edges.iter_enumerated() {
            let Some(sync) = &edge.sync else { continue };
            let family = Family::around(sync.channel.base, &arrays);
            let family = families.entry(family.first).or_insert(family);
            let users = if sync.sends { &mut family.senders } else { &mut family.receivers };
            users.push(User { edge: id, side: sides[edge.process], channels: sync.channel.candidates(self.cells()) });
        }
        families.into_values().collect()
    }

    /// Gives each sender the channel as its action, with the indices as arguments.
    fn expose(&mut self, crossing: &Crossing) -> Result<()> {
        let (family, direction) = (crossing.family, crossing.from.sends());
        let name = self.action_name(family).to_owned();
        self.refuse_receivers_on_both_sides(crossing, &name)?;
        self.refuse_second_action(crossing, &name)?;

        let span = self.cells()[family.first].span.clone();
        let mut parameters = Vec::new();
        for (number, dimension) in (1..).zip(&family.dimensions) {
            let name = if number == 1 { "index".to_owned() } else { format!("index{number}") };
            parameters.push(self.names.temporary(&name, &dimension.index, &span)?);
        }
        let action = self.names.program.add_action(Action { name, direction, parameters: parameters.clone(), span });

        for id in crossing.edges() {
            let edge = &mut self.edges[id];
            let channel = &edge.sync.as_ref().expect("it uses a channel").channel;
            let arguments = parameters.iter().copied().zip(family.indices(channel, &edge.span)).collect();
            match direction {
                Direction::Input => edge.take_input(action, arguments),
                Direction::Output => edge.send_first(action, arguments),
            }
        }
        for &id in &crossing.open {
            self.edges[id].do_without_partner();
        }
        Ok(())
    }

    /// The model does not say whether anybody outside can see such a broadcast, so neither tests nor logs are held to it.
    fn note_if_unheard(&mut self, outputs: &Crossing) {
        let family = outputs.family;
        let is_sent = family.senders.iter().any(|sender| sender.side == Side::System);
        if self.is_broadcast(family) && is_sent && outputs.senders.is_empty() {
            let name = self.action_name(family).to_owned();
            self.unobserved_broadcasts.push(name);
        }
    }

    fn is_broadcast(&self, family: &Family) -> bool {
        matches!(self.cells()[family.first].ty, Type::Channel { broadcast: true, .. })
    }

    fn action_name(&self, family: &Family) -> &str {
        let first = &self.cells()[family.first].name;
        match first.split_once('[') {
            Some((array, _)) if !family.dimensions.is_empty() => array,
            _ => first,
        }
    }

    /// A message that may or may not cross the boundary is neither internal nor an action. A broadcast always crosses.
    fn refuse_receivers_on_both_sides(&self, crossing: &Crossing, name: &str) -> Result<()> {
        let family = crossing.family;
        if self.is_broadcast(family) {
            return Ok(());
        }
        let senders = family.senders.iter().filter(|sender| crossing.senders.binary_search(&sender.edge).is_ok());
        for user in family.receivers.iter().filter(|user| user.side == crossing.from) {
            let receiver = &self.edges[user.edge];
            let can_meet = |sender: &User| {
                self.edges[sender.edge].process != receiver.process && sender.shares_a_channel_with(user)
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

    fn refuse_second_action(&self, crossing: &Crossing, name: &str) -> Result<()> {
        let direction = crossing.from.sends();
        let name_is_taken = self.program().action_named(direction, name).is_some();
        let has_input = crossing.edges().any(|edge| self.edges[edge].input.is_some());
        if name_is_taken || (direction == Direction::Input && has_input) {
            let noun = direction.noun();
            let message = format!("`{name}` crosses the system's boundary, but it or its edges have an {noun} already");
            return Err(Error::at(&self.cells()[crossing.family.first].span, message));
        }
        Ok(())
    }
}

fn template_of(process: &str) -> &str {
    process.split('(').next().unwrap_or(process)
}

impl Family {
    /// The largest of `arrays` that holds `channel`, or else the channel alone. A reference parameter may name only a
    /// part of an array.
    fn around(channel: CellId, arrays: &[&Stored]) -> Family {
        let mut family = Family { first: channel, dimensions: Vec::new(), senders: Vec::new(), receivers: Vec::new() };
        let holds_it =
            |array: &&&Stored| (array.place.base..array.place.offset(array.ty.size()).base).contains(&channel);
        let Some(array) = arrays.iter().filter(holds_it).max_by_key(|array| array.ty.size()) else { return family };

        family.first = array.place.base;
        let mut ty = &array.ty;
        while let Type::Array { index, element } = ty {
            family.dimensions.push(Dimension { index: (**index).clone(), stride: element.size() });
            ty = element;
        }
        family
    }

    /// If the other side receives one broadcast of an array, all of the array crosses.
    fn crossing_from(&self, from: Side, model: &Model) -> Crossing<'_> {
        let listeners = self.receivers.iter().filter(|user| user.side != from);
        let heard: Set<CellId> = listeners.flat_map(|user| user.channels.iter().copied()).collect();
        let is_all_heard = model.is_broadcast(self) && !heard.is_empty();
        let crosses = |user: &&User| {
            user.side == from && (is_all_heard || user.channels.iter().any(|channel| heard.contains(channel)))
        };
        let senders = self.senders.iter().filter(crosses).map(|user| user.edge).collect();
        Crossing { family: self, from, senders, open: Vec::new() }
    }

    /// The value of each of the family's indices in `channel`.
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
        self.guard = Expr::all(conditions, &self.guard.span);
    }
}
