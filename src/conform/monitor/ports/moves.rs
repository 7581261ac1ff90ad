//! What taking a call does to a prefix, and which other calls can be slipped in around it with no effect.

use std::sync::Arc;

use smallvec::SmallVec;

use super::log::{Log, NO_INPUT, PortId};
use super::nodes::{Node, Nodes, Successors};
use super::prefix::{Prefix, Progress};
use crate::base::error::Result;
use crate::base::{Map, Set};
use crate::conform::monitor::runs::Gains;
use crate::conform::monitor::tracker::Tracker;
use crate::criteria::tokens::ItemId;
use crate::formats::trace::observation::{Observation, Sign};

/// How many outputs, each in a step of its own, a call is assumed to give that the log has yet to show.
const MAX_GUESSED_STEPS: usize = 4;

pub struct Context<'c, 'a> {
    pub tracker: &'c mut Tracker<'a>,
    pub nodes: &'c mut Nodes,
    pub log: &'c Log,
}

/// What a search is for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Aim {
    /// Whether there is an order. It follows no tokens, so no criterion changes a verdict.
    #[default]
    Verdict,
    /// The items of all orders.
    AllItems,
    /// The items of one order.
    SomeItems,
}

/// One way in which a call can go.
pub struct Effect {
    pub node: Arc<Node>,
    pub progress: Progress,
    gains: Gains,
}

/// Makes the moves of one search, and notes what it learns on the way.
#[derive(Default)]
pub struct Mover {
    pub aim: Aim,
    /// The items that all orders have covered.
    pub certain: Set<ItemId>,
    /// For each port, the first stage whose work relies on the log's having no more events of it.
    pub relied_on: Map<PortId, usize>,
    /// Whether some orders or runs were dropped.
    pub is_incomplete: bool,
    /// Whether the model has done something else than to answer an input at once with one output, or never.
    pub is_irregular: bool,
    /// Whether some order has an input where the model does not allow it.
    pub has_unsafe_input: bool,
    /// The ports whose outputs have been guessed, now or earlier.
    guessed: Set<PortId>,
    /// For each input action that has been taken, whether it had an output.
    is_answered: Vec<Option<bool>>,
    /// A run that had to give an output which the log has not shown.
    pub owing: Option<Arc<Node>>,
    pub work: u64,
}

impl Mover {
    /// Whether no deadline is known for the calls of `port`. It can then do no harm to leave them waiting.
    pub fn is_free(&self, log: &Log, stage: usize, port: PortId) -> bool {
        let is_silent = log.port(port).silent_from <= stage && log.stage(stage).port != port;
        is_silent && self.aim != Aim::AllItems && !log.is_closed
    }

    /// Whether the work so far has guessed an output that the log has yet to show.
    pub fn is_guessing(&self) -> bool {
        self.relied_on.keys().any(|port| self.guessed.contains(port))
    }

    /// Call this when the log gets another event of `port`. Gives the first stage that has relied on there being none.
    pub fn stop_relying_on(&mut self, port: PortId) -> Option<usize> {
        self.guessed.remove(&port);
        self.relied_on.remove(&port)
    }

    fn rely_on(&mut self, port: PortId, stage: usize) {
        self.relied_on.entry(port).and_modify(|first| *first = stage.min(*first)).or_insert(stage);
    }

    pub fn after(&mut self, cx: &mut Context, node: &Node, event: Option<&Observation>) -> Result<Arc<Successors>> {
        let successors = cx.nodes.after(cx.tracker, node, event, self.aim != Aim::Verdict)?;
        self.is_incomplete |= !successors.is_complete;
        self.work += 2 + successors.nodes.len() as u64;
        Ok(successors)
    }

    fn note_answer(&mut self, input: &Observation, has_output: bool) {
        if let Sign::Message { action: Some(action), .. } = input.sign {
            self.is_answered.resize(self.is_answered.len().max(action.index() + 1), None);
            self.is_irregular |= *self.is_answered[action.index()].get_or_insert(has_output) != has_output;
        }
    }

    /// The ways in which `node` takes the next input of `from`, and gives the next outputs of that port. One that the log
    /// has yet to show may be any.
    pub fn effects(&mut self, cx: &mut Context, stage: usize, node: &Node, from: Progress) -> Result<Effects> {
        let port = cx.log.port(from.port);
        let (input, logged) = (&*port.input(from.next).observation, port.outputs_from(stage));
        let mut progress = Progress { next: port.input_after(from.next, stage), ..from };
        let mut inside = Effects::new();
        for (node, gains) in &self.after(cx, node, Some(input))?.nodes {
            self.note_answer(input, node.speaks);
            inside.push(Effect { node: node.clone(), progress, gains: gains.clone() });
        }
        self.has_unsafe_input |= inside.is_empty();

        let mut effects = Effects::new();
        while !inside.is_empty() {
            let given = progress.ahead as usize;
            let output = (given < logged).then(|| &*port.output_from_end(logged - given).observation);
            let may_guess_a_step = given < logged.max(from.ahead as usize) + MAX_GUESSED_STEPS;
            progress.ahead += 1;
            for effect in std::mem::take(&mut inside) {
                let Effect { node, gains, .. } = &effect;
                let is_in_step = node.run.has_pending_output();
                self.is_irregular |= node.speaks && (!is_in_step || given > from.ahead as usize);
                let may_guess = !cx.log.is_closed && (is_in_step || may_guess_a_step);
                if node.speaks && output.is_none() {
                    self.rely_on(from.port, stage);
                    self.guessed.insert(from.port);
                    self.owing = (!node.rests).then(|| node.clone()).or(self.owing.take());
                }
                if node.speaks && (output.is_some() || may_guess) {
                    for (node, more) in &self.after(cx, node, output)?.nodes {
                        // A step counts only once the log has shown its outputs.
                        let gains = if output.is_some() { gains.then(more) } else { gains.clone() };
                        match inside.iter_mut().find(|known| known.node.serial == node.serial) {
                            Some(known) => _ = known.gains.merge(&gains),
                            None => inside.push(Effect { node: node.clone(), progress, gains }),
                        }
                    }
                }
                if node.rests {
                    effects.push(effect);
                }
            }
        }
        Ok(effects)
    }

    /// Whether `effect` leads to `node`, and covers nothing that would be news after `prefix`.
    pub fn only_leads_to(&self, effect: &Effect, node: &Node, prefix: &Prefix) -> bool {
        effect.node.serial == node.serial && self.is_old(effect, prefix)
    }

    fn is_old(&self, effect: &Effect, prefix: &Prefix) -> bool {
        let known = if self.aim == Aim::AllItems { &prefix.gains.by_all } else { &prefix.gains.by_some };
        effect.gains.by_some.iter().all(|item| self.certain.contains(item) || known.binary_search(item).is_ok())
    }

    /// Whether it may help to have taken the next call of `choice` with no effect.
    fn is_worth_slipping_in(&self, log: &Log, stage: usize, choice: Progress) -> bool {
        let is_last = || log.port(choice.port).input_after(choice.next, stage) == NO_INPUT;
        choice.is_waiting() && !(self.is_free(log, stage, choice.port) && is_last())
    }

    /// Adds a choice for each waiting call that the node can take without changing.
    pub fn add_reads(&mut self, cx: &mut Context, stage: usize, prefix: &mut Prefix) -> Result<()> {
        // A new choice sorts after the one that it comes from, so it gets its turn too.
        let mut position = 0;
        while let Some(&choice) = prefix.choices.get(position) {
            position += 1;
            if self.is_free(cx.log, stage, choice.port) {
                self.rely_on(choice.port, stage);
            }
            if self.is_worth_slipping_in(cx.log, stage, choice) {
                for effect in self.effects(cx, stage, &prefix.node, choice)? {
                    if self.only_leads_to(&effect, &prefix.node, prefix) {
                        prefix.allow(effect.progress);
                    }
                }
            }
        }
        Ok(())
    }

    /// `prefix` after the call of `from` has had `effect`.
    pub fn moved(
        &mut self,
        cx: &mut Context,
        stage: usize,
        prefix: &Prefix,
        from: Progress,
        effect: &Effect,
    ) -> Result<Prefix> {
        let mut moved = Prefix {
            node: effect.node.clone(),
            choices: prefix.choices.clone(),
            gains: prefix.gains.then(&effect.gains),
        };
        moved.gains.retain(|item| !self.certain.contains(item));
        moved.set_choices(from.port, &[effect.progress]);
        if self.is_old(effect, prefix) {
            self.overwritten(cx, stage, prefix, from, effect)?.into_iter().for_each(|choice| moved.allow(choice));
        }
        Ok(moved)
    }

    /// The progress of other calls, any of which may have come just before the call of `from` and left no trace, as a write
    /// does before another. For that they must keep to a set of nodes from each of which that call has the same `effect`.
    fn overwritten(
        &mut self,
        cx: &mut Context,
        stage: usize,
        prefix: &Prefix,
        from: Progress,
        effect: &Effect,
    ) -> Result<Vec<Progress>> {
        let (mut between, mut candidates) = (Vec::<Arc<Node>>::new(), Vec::new());
        for &choice in prefix.choices.iter().filter(|choice| choice.port != from.port) {
            if !self.is_worth_slipping_in(cx.log, stage, choice) {
                continue;
            }
            for first in self.effects(cx, stage, &prefix.node, choice)? {
                if prefix.choices.binary_search(&first.progress).is_ok() || !self.is_old(&first, prefix) {
                    continue;
                }
                if !is_among(&first.node, &between) {
                    let seconds = self.effects(cx, stage, &first.node, from)?;
                    let is_same = |second: &Effect| {
                        second.progress == effect.progress && self.only_leads_to(second, &effect.node, prefix)
                    };
                    if !seconds.iter().any(is_same) {
                        continue;
                    }
                    between.push(first.node);
                }
                candidates.push((choice, first.progress));
            }
        }

        let mut overwritten = Vec::new();
        'candidates: for (choice, progress) in candidates {
            for node in &between {
                let stays = |next: &Effect| is_among(&next.node, &between) || next.node.serial == prefix.node.serial;
                let effects = self.effects(cx, stage, node, choice)?;
                if !effects.iter().any(|next| next.progress == progress && stays(next) && self.is_old(next, prefix)) {
                    continue 'candidates;
                }
            }
            overwritten.push(progress);
        }
        Ok(overwritten)
    }
}

pub type Effects = SmallVec<[Effect; 1]>;

fn is_among(node: &Node, nodes: &[Arc<Node>]) -> bool {
    nodes.iter().any(|known| known.serial == node.serial)
}
