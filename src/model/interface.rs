//! Draws the system's boundary through a closed network: the channels that cross it become inputs and outputs.

use wildmatch::WildMatch;

use super::{EdgeId, Model, ProcessId};
use crate::base::error::{Error, Result};
use crate::base::ids::numbered;
use crate::base::{OrderedMap, suggest};
use crate::lang::check::Symbol;
use crate::lang::code::{Expr, Place, Stmt};
use crate::lang::operators::Binary;
use crate::lang::program::{Action, CellId, Direction};
use crate::lang::types::Type;

/// A channel, or a whole array of them.
struct Family {
    first: CellId,
    /// The type of each index, and how many channels one step of it spans.
    dimensions: Vec<(Type, usize)>,
    /// The edges that use it, each with whether it is the system's.
    senders: Vec<(EdgeId, bool)>,
    receivers: Vec<(EdgeId, bool)>,
}

impl Model {
    /// The processes whose names, or whose templates' names, match one of `patterns` are the system under test.
    pub fn draw_boundary(&mut self, patterns: &[String]) -> Result<()> {
        if patterns.is_empty() {
            return Ok(());
        }
        let mut is_system = vec![false; self.processes.len()];
        for pattern in patterns {
            let glob = WildMatch::new(pattern.trim());
            let matching: Vec<usize> = (0..is_system.len())
                .filter(|&process| {
                    [&*self.processes[process].name, template_of(&self.processes[process].name)]
                        .iter()
                        .any(|name| glob.matches(name))
                })
                .collect();
            if matching.is_empty() {
                let error = Error::new(format!("the model has no process `{pattern}` to be the system"));
                return Err(error
                    .maybe_help(suggest::hint(pattern, self.processes.iter().map(|process| process.name.as_str()))));
            }
            matching.into_iter().for_each(|process| is_system[process] = true);
        }
        for family in self.families(&is_system) {
            for (direction, from_system) in [(Direction::Input, false), (Direction::Output, true)] {
                let senders: Vec<EdgeId> =
                    family.senders.iter().filter(|(_, side)| *side == from_system).map(|&(edge, _)| edge).collect();
                if !senders.is_empty() && family.receivers.iter().any(|(_, side)| *side != from_system) {
                    self.expose(&family, &senders, direction, from_system)?;
                }
            }
        }
        self.environment = (0..is_system.len()).filter(|&process| !is_system[process]).map(ProcessId::from).collect();
        Ok(())
    }

    fn families(&self, is_system: &[bool]) -> Vec<Family> {
        let arrays: Vec<(CellId, &Type)> = self
            .names
            .symbols()
            .filter_map(
                |symbol| if let Symbol::Stored(stored) = symbol { Some((stored.place.base, &stored.ty)) } else { None },
            )
            .collect();
        let mut families: OrderedMap<CellId, Family> = OrderedMap::default();
        for (id, edge, sync) in numbered(&self.edges).filter_map(|(id, edge)| Some((id, edge, edge.sync.as_ref()?))) {
            let holds_it = |(first, ty): &&(CellId, &Type)| {
                (first.index()..first.index() + ty.size()).contains(&sync.channel.base.index())
                    && !matches!(ty, Type::Struct(_))
            };
            let (first, mut ty) = arrays
                .iter()
                .filter(holds_it)
                .max_by_key(|(_, ty)| ty.size())
                .copied()
                .unwrap_or((sync.channel.base, &Type::Void));
            let mut dimensions = Vec::new();
            while let Type::Array { index, element } = ty {
                dimensions.push(((**index).clone(), element.size()));
                ty = element;
            }
            let family = families.entry(first).or_insert(Family {
                first,
                dimensions,
                senders: Vec::new(),
                receivers: Vec::new(),
            });
            if sync.sends { &mut family.senders } else { &mut family.receivers }.push((id, is_system[edge.process]));
        }
        families.into_values().collect()
    }

    /// Gives each of `senders` the channel as its action, with the indices as arguments.
    fn expose(&mut self, family: &Family, senders: &[EdgeId], direction: Direction, from_system: bool) -> Result<()> {
        let cell = self.cells()[family.first].clone();
        let name =
            if family.dimensions.is_empty() { &cell.name[..] } else { cell.name.split('[').next().unwrap_or_default() };
        let stays_inside = |&&(receiver, side): &&(EdgeId, bool)| {
            side == from_system
                && senders.iter().any(|&sender| self.edges[sender].process != self.edges[receiver].process)
        };
        if let Some(&(receiver, _)) = family
            .receivers
            .iter()
            .find(stays_inside)
            .filter(|_| matches!(cell.ty, Type::Channel { broadcast: false, .. }))
        {
            let message = format!(
                "`{name}` has receivers on both sides of the system's boundary, so it is no plain {}",
                direction.noun()
            );
            return Err(Error::at(&self.edges[receiver].span, message)
                .help("move this process to the other side, or give it a channel of its own"));
        } else if self.program().action_named(direction, name).is_some()
            || senders.iter().any(|&edge| self.edges[edge].input.is_some() && direction == Direction::Input)
        {
            return Err(Error::at(
                &cell.span,
                format!(
                    "`{name}` crosses the system's boundary, but it or its edges have an {} already",
                    direction.noun()
                ),
            ));
        }
        let mut parameters = Vec::new();
        for (position, (ty, _)) in family.dimensions.iter().enumerate() {
            let name = if position == 0 { "index".to_owned() } else { format!("index{}", position + 1) };
            parameters.push(self.names.temporary(&name, ty, &cell.span)?);
        }
        let action = self.names.program.add_action(Action {
            name: name.to_owned(),
            direction,
            parameters: parameters.clone(),
            span: cell.span,
        });
        for &sender in senders {
            let edge = &mut self.edges[sender];
            let (span, channel) = (
                edge.span.clone(),
                edge.sync.as_ref().map(|sync| sync.channel.clone()).expect("a sender has a channel"),
            );
            let indices = parameters.iter().copied().zip(indices(family, &channel, &span));
            if direction == Direction::Output {
                let sending = indices
                    .map(|(parameter, index)| Stmt::assign(Place::of(parameter), index, &span))
                    .chain([Stmt::Emit(action)]);
                edge.update.splice(0..0, sending);
            } else {
                let matching = indices
                    .map(|(parameter, index)| Expr::binary(Binary::Equal, Expr::cell(parameter, &span), index, &span));
                edge.guard = Expr::all([edge.guard.clone()].into_iter().chain(matching).collect(), &edge.guard.span);
                edge.bound.splice(0..0, parameters.iter().copied());
                (edge.input, edge.argument_count) = (Some(action), parameters.len());
            }
        }
        Ok(())
    }
}

fn template_of(process: &str) -> &str {
    process.split('(').next().unwrap_or(process)
}

/// The value of each of the family's indices in `channel`.
fn indices(family: &Family, channel: &Place, span: &crate::base::source::Span) -> Vec<Expr> {
    let with = |operator, left: Expr, right: i64| Expr::binary(operator, left, Expr::constant(right, span), span);
    let steps = channel.subscripts.iter().map(|subscript| {
        with(Binary::Multiply, subscript.index.clone().plus(-subscript.bounds.low), i64::from(subscript.stride))
    });
    let offset = Expr::joined(Binary::Add, steps.collect(), 0, span).plus(i64::from(channel.base.0 - family.first.0));
    let index = |(ty, stride): &(Type, usize)| {
        with(Binary::Remainder, with(Binary::Divide, offset.clone(), *stride as i64), ty.count() as i64)
            .plus(ty.bounds().low)
    };
    family.dimensions.iter().map(index).collect()
}
