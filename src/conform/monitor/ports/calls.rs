//! Follows a test as a log of calls, in which the outputs that an input leads to appear on its own port. This is the
//! check of linearizability: each call takes effect at one moment between its input and its answer.

use std::collections::VecDeque;
use std::sync::Arc;

use super::coverage::{ItemSearch, runs_of};
use super::kinds::{Call, Kinds};
use super::log::{Goal, InputNumber, Log, Logged, NO_INPUT, PortId};
use super::moves::{Aim, Context};
use super::nodes::{Node, Nodes, without_items};
use super::prefix::Prefix;
use super::search::Search;
use crate::base::error::Result;
use crate::base::{Map, OrderedMap, OrderedSet, limits};
use crate::conform::monitor::diagnosis::Unexplained;
use crate::conform::monitor::limit::Limit;
use crate::conform::monitor::runs::{Approximation, Gains, Items, Run, Runs};
use crate::conform::monitor::tracker::Tracker;
use crate::formats::trace::observation::Observation;
use crate::model::lang::program::Direction;
use crate::semantics::precision::Precision;

/// The work that the search for a verdict may save up, which is a few seconds' worth, and what each stage adds.
const MAX_WORK: u64 = 100_000_000;
const WORK_PER_STAGE: u64 = 20_000;
/// The same for finishing the stages that are about to be forgotten, or that come before an event with no port.
const MAX_WORK_ON_SWEEPS: u64 = 5_000_000;
/// The most inputs and choices that are kept from before the stages that are.
const MAX_OLD_CALLS: usize = 16 * limits::OPEN_CALLS;

/// Each answer undoes the work that has guessed it. So where many calls are open, their answers are taken in batches.
const MANY_OPEN_CALLS: usize = 64;
const BATCHES_OF_ANSWERS: usize = 4;

/// What all tests share.
pub struct Tools<'t, 'a> {
    pub tracker: &'t mut Tracker<'a>,
    pub nodes: &'t mut Nodes,
}

impl<'a> Tools<'_, 'a> {
    fn on<'c>(&'c mut self, log: &'c Log) -> Context<'c, 'a> {
        Context { tracker: self.tracker, nodes: self.nodes, log }
    }
}

pub struct Calls {
    log: Log,
    verdict: Search,
    items: ItemSearch,
    kinds: Kinds,
    /// The stages that an order was last found for, and the calls that have been answered since.
    explained: usize,
    answered: Vec<Call>,
    /// Whether the model has opaque names. An answer that is only guessed issues none.
    has_names: bool,
    allowance: u64,
    allowance_for_sweeps: u64,
    /// The inputs since the last output of their ports, oldest first.
    open: VecDeque<(PortId, InputNumber)>,
    /// Whether an output has come on a port where no call could have given one.
    has_stray_output: bool,
}

impl Calls {
    /// `None` for runs that have clocks, are inside a step or may not be real.
    pub fn new(tools: &mut Tools, runs: &Runs) -> Result<Option<Calls>> {
        let is_timed =
            tools.tracker.semantics.model.is_timed() || tools.tracker.successors.follower.observer.is_timed();
        if is_timed || runs.iter().any(|run| run.has_pending_output() || !run.precision.is_real()) {
            return Ok(None);
        }
        let is_incomplete = runs.why_incomplete().is_some();
        let (mut plain, mut observed) = (Vec::new(), Vec::new());
        for (run, gains) in &runs.0 {
            let mut start = |run, gains| {
                tools.nodes.intern(tools.tracker, run).map(|node| Prefix { node, choices: Default::default(), gains })
            };
            observed.push(start(run.clone(), gains.clone())?);
            if is_incomplete || run.precision.is_complete() {
                plain.push(start(without_items(run.clone()), Gains::default())?);
            }
        }
        let has_names = tools.tracker.holders.has_names();
        let kinds = Kinds::new(observed.iter().map(|start| start.node.clone()).collect(), !is_incomplete && !has_names);
        let is_irregular = plain.iter().any(|start| start.node.speaks);
        let (mut verdict, mut items) = (Search::new(Aim::Verdict, plain), ItemSearch::new(observed));
        (verdict.mover.is_incomplete, verdict.mover.is_irregular) = (is_incomplete, is_irregular);
        items.search.mover.is_incomplete = is_incomplete;
        Ok(Some(Calls {
            log: Log::default(),
            verdict,
            items,
            kinds,
            explained: 0,
            answered: Vec::new(),
            has_names,
            allowance: MAX_WORK,
            allowance_for_sweeps: MAX_WORK_ON_SWEEPS,
            open: VecDeque::new(),
            has_stray_output: false,
        }))
    }

    /// Whether the model and the log have had the form of calls so far. If not, other orders count too.
    pub fn is_regular(&self) -> bool {
        !(self.has_stray_output || self.verdict.mover.is_irregular || self.items.search.mover.is_irregular)
    }

    /// From now on, what is found is only known to hold for some orders.
    pub fn give_up_completeness(&mut self) {
        self.verdict.mover.is_incomplete = true;
        self.items.follow_one_order();
    }

    pub fn stage_count(&self) -> usize {
        self.log.end()
    }

    /// Whether the log has grown so far beyond the search that it must be [followed](Self::follow).
    pub fn is_behind(&self) -> bool {
        self.log.end() > self.verdict.last_stage() + limits::STAGES_OF_CALLS
    }

    pub fn add(&mut self, observation: &Arc<Observation>, port: &str, line: usize) {
        let port = self.log.id_of(port);
        self.verdict.expect_event(&self.log, port);
        self.items.expect_event(&self.log, port);
        if observation.direction() == Some(Direction::Input) {
            self.kinds.add_input(observation);
            self.open.push_back((port, self.log.add_input(port, observation.clone(), line)));
        } else {
            let own = self.log.port(port);
            self.has_stray_output |= own.unanswered == 0;
            let input = own.last_input().filter(|_| own.unanswered == 1);
            self.answered.extend(input.map(|input| (own.input(input).observation.clone(), Some(observation.clone()))));
            self.open.retain(|&(own, _)| own != port);
            self.log.add_output(port, observation.clone(), line);
        }
        if self.open.len() > limits::OPEN_CALLS
            && let Some((port, input)) = self.open.pop_front()
        {
            self.log.add_stage(port, Goal::Take(input));
            self.give_up_completeness();
        }
        self.allowance = MAX_WORK.min(self.allowance + WORK_PER_STAGE);
    }

    pub fn has_unsafe_input(&self) -> bool {
        self.verdict.mover.has_unsafe_input
    }

    /// Whether an answer that is not logged may have issued a name that the events so far have used.
    pub fn may_lack_a_name(&self) -> bool {
        self.has_names && self.verdict.mover.is_guessing()
    }

    /// Searches for an order of the events so far. Gives the event to blame if there is none. If further events
    /// `may_come`, it may wait for them.
    pub fn follow(&mut self, tools: &mut Tools, may_come: bool) -> Result<Option<Unexplained>> {
        let unfollowed = self.log.end() - self.explained;
        let may_wait = may_come && unfollowed < limits::STAGES_OF_CALLS;
        if may_wait && self.open.len() > MANY_OPEN_CALLS && unfollowed < self.open.len() / BATCHES_OF_ANSWERS {
            return Ok(None);
        }
        if !self.verdict.explain(&mut tools.on(&self.log), &mut self.allowance)? {
            if may_wait && self.may_lack_a_name() {
                return Ok(None);
            }
            self.log.cut_off(self.log.end().min(self.explained.max(self.verdict.last_stage()) + 1));
            let unexplained = self.blame(tools)?;
            self.log.cut_off(self.log.end() - 1);
            return Ok(Some(unexplained));
        }
        let explained_before = std::mem::replace(&mut self.explained, self.log.end());
        while self.log.end() - self.verdict.first_stage() > limits::STAGES_OF_CALLS {
            if !self.verdict.mover.is_incomplete {
                self.allowance_for_sweeps = MAX_WORK_ON_SWEEPS.min(self.allowance_for_sweeps + WORK_PER_STAGE);
                let next = self.verdict.first_stage() + 1;
                self.verdict.sweep(&mut tools.on(&self.log), next, &mut self.allowance_for_sweeps)?;
            }
            self.verdict.forget_oldest();
        }
        self.items.follow(&mut tools.on(&self.log), false)?;
        self.answered.drain(..).for_each(|call| self.kinds.add_taken(call));
        if self.explained / limits::STAGES_OF_CALLS > explained_before / limits::STAGES_OF_CALLS {
            self.find_items_by_kinds(tools);
        }
        self.forget_old_events()?;
        Ok(None)
    }

    fn find_items_by_kinds(&mut self, tools: &mut Tools) {
        if !self.items.is_exact() && self.is_regular() {
            self.items.certain.extend(self.kinds.certain_items(tools));
        }
    }

    fn forget_old_events(&mut self) -> Result<()> {
        let searches = || [&self.verdict].into_iter().chain(self.items.live_search());
        let stage = searches().map(Search::first_stage).min().unwrap_or_default();
        if stage < self.log.first_stage() + limits::STAGES_OF_CALLS / 4 {
            return Ok(());
        }
        let mut waiting: Map<PortId, InputNumber> = Map::default();
        let choices =
            searches().flat_map(|search| search.entries(search.first_stage())).flat_map(|entry| &entry.choices);
        for (port, input) in choices.map(|choice| (choice.port, choice.next)).chain(self.open.iter().copied()) {
            waiting.entry(port).and_modify(|first| *first = input.min(*first)).or_insert(input);
        }
        let old_ports = waiting.len();
        for search in [&mut self.verdict, &mut self.items.search] {
            search.forget_ports_except(|port| waiting.contains_key(&port));
            search.mover.relied_on.keys().for_each(|&port| _ = waiting.entry(port).or_insert(NO_INPUT));
        }
        if self.log.forget_before(stage, &waiting) + old_ports > MAX_OLD_CALLS {
            return Err(Limit::Orders.error());
        }
        Ok(())
    }

    /// The prefixes of a test that has no events yet.
    pub fn starts(&self) -> &[Prefix] {
        self.items.search.entries(0)
    }

    /// The stage before which the items are known, and the runs there, if no call is open then.
    pub fn pause(&self) -> Option<(usize, &[Prefix])> {
        let stage = self.items.search.first_stage();
        let entries = self.items.search.entries(stage);
        (self.items.is_exact() && entries.iter().all(|entry| entry.choices.is_empty())).then_some((stage, entries))
    }

    pub fn take_certain(&mut self) -> Items {
        std::mem::take(&mut self.items.certain)
    }

    /// Follows the items as far as the log is explained. Gives those of some order, and leaves the others to be taken.
    pub fn finish_items(&mut self, tools: &mut Tools) -> Result<Items> {
        self.items.follow(&mut tools.on(&self.log), true)?;
        self.find_items_by_kinds(tools);
        Ok(self.items.possible())
    }

    /// The nodes that were met from `stage` on.
    fn nodes_from(&self, stage: usize) -> Vec<Arc<Node>> {
        let nodes = self.verdict.met_from(stage).map(|prefix| (prefix.node.serial, &prefix.node));
        OrderedMap::from_iter(nodes).into_values().cloned().collect()
    }

    /// What the nodes that `input` may have met make of it.
    fn nodes_after(&mut self, tools: &mut Tools, input: &Logged) -> Result<Vec<Arc<Node>>> {
        let mut after = Vec::new();
        for node in self.nodes_from(input.stage) {
            let successors = self.verdict.mover.after(&mut tools.on(&self.log), &node, Some(&input.observation))?;
            after.extend(successors.nodes.iter().map(|(node, _)| node.clone()));
        }
        Ok(after)
    }

    /// The event to blame when no order is left. An input that no order allows is preferred to an output, as the model
    /// promises nothing after it.
    fn blame(&mut self, tools: &mut Tools) -> Result<Unexplained> {
        let (farthest, last) = (self.verdict.last_stage(), self.log.end() - 1);
        let choices = self.verdict.met_from(farthest).flat_map(|prefix| &prefix.choices);
        let waiting = OrderedSet::from_iter(choices.filter(|own| own.is_waiting()).map(|own| (own.port, own.next)));
        let mut inputs = Vec::from_iter(waiting.iter().map(|&(port, input)| self.log.port(port).input(input).clone()));
        inputs.sort_by_key(|input| input.line);
        for input in &inputs {
            if self.nodes_after(tools, input)?.is_empty() {
                return Ok(self.unexplained(input, &self.nodes_from(farthest)));
            }
        }

        let stage = if let Goal::Answer = self.log.stage(last).goal { last } else { farthest };
        let (port, goal) = (self.log.stage(stage).port, self.log.stage(stage).goal);
        let event = match goal {
            Goal::Take(input) => return Ok(self.unexplained(self.log.port(port).input(input), &self.nodes_from(stage))),
            Goal::Answer => self.log.port(port).output_from_end(self.log.port(port).outputs_from(stage)).clone(),
        };
        // The story tells what the calls that waited for this answer could have got instead.
        let mut speakers = Vec::new();
        let since = self.log.port(port).outputs_from(self.verdict.first_stage()).min(2);
        let since = if since == 2 { self.log.port(port).output_from_end(2).stage + 1 } else { 0 };
        let choices = self.verdict.met_from(since.min(farthest)).flat_map(|prefix| prefix.choices_of(port));
        for input in OrderedSet::from_iter(choices.filter(|own| own.is_waiting()).map(|own| own.next)) {
            let input = self.log.port(port).input(input).clone();
            speakers.extend(self.nodes_after(tools, &input)?.into_iter().filter(|node| node.speaks));
        }
        if speakers.is_empty() {
            self.has_stray_output |= farthest == last;
            speakers = self.nodes_from(farthest);
        }
        Ok(self.unexplained(&event, &speakers))
    }

    fn unexplained(&self, event: &Logged, nodes: &[Arc<Node>]) -> Unexplained {
        let runs = self.qualified(Runs(nodes.iter().map(|node| (node.run.clone(), Gains::default())).collect()));
        Unexplained { observation: event.observation.clone(), line: event.line, runs, lacks_output: false }
    }

    /// Marks `runs` as incomplete if they are.
    fn qualified(&self, runs: Runs) -> Runs {
        if self.verdict.mover.is_incomplete || !self.is_regular() { as_some_of_all(runs) } else { runs }
    }

    /// The runs that have taken every event, now that no more can be on their way. If the test `ends` here, one is enough.
    pub fn settle(&mut self, tools: &mut Tools, ends: bool) -> Result<Result<Runs, Unexplained>> {
        if let Some(unexplained) = self.follow(tools, false)? {
            return Ok(Err(unexplained));
        }
        let (logged, is_regular) = (self.log.end(), self.is_regular());
        let unsettled = self.log.ports().filter(|(_, port)| port.unanswered > 0 || !is_regular);
        for (port, input) in Vec::from_iter(unsettled.filter_map(|(id, port)| Some((id, port.last_input()?)))) {
            self.log.add_stage(port, Goal::Take(input));
        }

        // The answers that are missing may be any at first, to tell a lost answer from an input that is not allowed.
        let end = self.log.end();
        let is_explained = self.verdict.explain(&mut tools.on(&self.log), &mut self.allowance)?;
        if !(ends && self.verdict.entries(end).iter().any(|entry| entry.choices.is_empty())) {
            self.log.is_closed = true;
            self.verdict.expect_no_events();
            self.allowance = self.allowance.min(if is_explained { MAX_WORK_ON_SWEEPS } else { MAX_WORK });
            match self.verdict.explain(&mut tools.on(&self.log), &mut self.allowance) {
                Ok(true) if self.verdict.entries(end).iter().any(|entry| entry.choices.is_empty()) => {}
                Err(error) if !(is_explained && error.is_limit()) => return Err(error),
                found => {
                    self.verdict.mover.is_incomplete |= !matches!(found, Ok(false));
                    let settled = if is_explained { Ok(self.owing(ends)?) } else { Err(self.blame(tools)?) };
                    self.log.cut_off(logged);
                    return Ok(settled);
                }
            }
        }
        self.kinds.note_all_taken();
        self.whole_runs(tools, ends).map(Ok)
    }

    /// A run with an output to give, for a log that lacks one.
    fn owing(&self, ends: bool) -> Result<Runs> {
        let node = self.verdict.mover.owing.as_ref().filter(|node| ends || node.run.has_pending_output());
        let node = node.ok_or_else(|| Limit::Orders.error())?;
        Ok(self.qualified(Runs::single(node.run.clone(), Gains::default())))
    }

    /// The runs after all stages, which some order is known to explain with no guess.
    fn whole_runs(&mut self, tools: &mut Tools, ends: bool) -> Result<Runs> {
        let end = self.log.end();
        let is_whole = |entry: &&Prefix| entry.choices.is_empty();
        let whole = |search: &Search| runs_of(&Vec::from_iter(search.entries(end).iter().filter(is_whole).cloned()));

        let was_closed = std::mem::replace(&mut self.log.is_closed, true);
        self.items.follow_to_the_end_if_exact(&mut tools.on(&self.log))?;
        if self.items.is_exact() && self.is_regular() {
            return Ok(whole(&self.items.search));
        }
        // An open log lets the search leave calls with no deadline for last.
        self.log.is_closed = was_closed;
        self.items.follow(&mut tools.on(&self.log), true)?;

        let is_swept = !ends && self.verdict.sweep(&mut tools.on(&self.log), end, &mut self.allowance_for_sweeps)?;
        self.verdict.mover.is_incomplete |= !is_swept;
        let mut runs = self.qualified(whole(&self.verdict));
        runs.add_all(as_some_of_all(whole(&self.items.search)));
        Ok(runs)
    }
}

fn as_some_of_all(runs: Runs) -> Runs {
    let marked = |(run, gains): (Run, _)| Some((run.approximated(Precision::Fewer, Approximation::Calls)?, gains));
    Runs(runs.0.into_iter().filter_map(marked).collect())
}
