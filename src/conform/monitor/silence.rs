//! Quiescence: which runs can stay silent for ever, or through one instant.

use super::runs::{Run, Runs};
use super::tracker::{Tracker, require_real_run};
use crate::base::error::{Error, Result};
use crate::base::{OrderedSet, nodes_on_cycles};
use crate::criteria::tokens::LiveId;
use crate::engines::animation::SymbolicStore;
use crate::formats::trace::observation::Window;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::effects::Effect;
use crate::semantics::layout::State;
use crate::semantics::precision::Precision;
use crate::semantics::step::Step;

/// The part of a run that decides which steps it has.
type Node = (State, SymbolicStore, Zone, Precision);

fn node_of(run: &Run) -> Node {
    (run.state.clone(), run.store.clone(), run.zone.clone(), run.precision)
}

impl Tracker<'_> {
    pub fn can_fall_silent(&mut self, runs: &Runs) -> Result<bool> {
        let is_timed = self.successors.follower.observer.is_timed();
        let closed = if is_timed { self.closure(&runs.unobserved())? } else { self.closure(runs)? };
        Ok(!require_real_run(self.silent_ones(closed)?)?.is_empty())
    }

    /// The runs that can stay silent for ever: they wait for an input, are deadlocked, or are on a cycle of silent
    /// steps. `runs` must be closed under silent steps.
    pub(super) fn silent_ones(&mut self, mut runs: Runs) -> Result<Runs> {
        runs.0.retain(|run, _| !run.has_pending_output());
        let nodes: OrderedSet<Node> = runs.iter().map(node_of).collect();
        let on_cycles = nodes_on_cycles(&self.silent_links(&runs, &nodes)?);

        let mut silent = Runs::default();
        for (run, gains) in runs.0 {
            let is_on_cycle = nodes.get_index_of(&node_of(&run)).is_some_and(|node| on_cycles.contains(&node));
            let staying = if is_on_cycle { Some(run) } else { self.successors.waiting(&run)? };
            if let Some(run) = staying {
                self.admit(&mut silent, run, &gains)?;
            }
        }
        Ok(silent)
    }

    /// The `silent` runs after the turn that test purposes take for silence. With clocks, a run that still owes an output
    /// has only paused, and gets no turn.
    pub fn show_silence(&mut self, silent: Runs) -> Result<Runs> {
        if !self.successors.follower.observer.names_silence() {
            return Ok(silent);
        }
        let mut shown = Runs::default();
        for (run, gains) in silent.0 {
            let has_paused =
                self.semantics.model.is_timed() && !self.can_fall_silent(&Runs::single(run.clone(), gains.clone()))?;
            for run in if has_paused { vec![run] } else { self.after_turn_for_silence(run)? } {
                self.admit(&mut shown, run, &gains)?;
            }
        }
        Ok(shown)
    }

    fn after_turn_for_silence(&mut self, run: Run) -> Result<Vec<Run>> {
        let observer = self.successors.follower.observer;
        if !run.store.cells.is_empty() && observer.silence_reads_data() {
            return Err(Error::limit("a rule on silence reads variables, and some of those are unknown"));
        }
        let (choice, messages, timing) = Default::default();
        let turn =
            Step { choice, messages, effects: vec![Effect::Quiet], target: run.state.clone(), timing, fault: None };
        let (moving, staying): (Vec<LiveId>, Vec<LiveId>) =
            run.tokens.iter().partition(|&own| observer.sees_silence(own));
        let mut advanced =
            self.successors.follower.advance_untimed(&moving.into_iter().collect(), &run.state, &turn)?;
        staying.into_iter().for_each(|token| advanced.add(Some(token), None));

        let after = Run { tokens: advanced.tokens, promised: advanced.items, ..run.clone() };
        if observer.is_timed() { self.successors.with_timed_rules(&run, &turn, after) } else { Ok(vec![after]) }
    }

    /// The silent steps of `runs`, each as the positions of its two ends in `nodes`.
    fn silent_links(&mut self, runs: &Runs, nodes: &OrderedSet<Node>) -> Result<Vec<(u32, u32)>> {
        let node = |run: &Run| nodes.get_index_of(&node_of(run)).map(|position| position as u32);
        let mut links = Vec::new();
        for run in runs.iter() {
            for next in self.after_silent_step(run, None)? {
                links.extend(self.completed(next)?.iter().filter_map(|next| node(run).zip(node(next))));
            }
        }
        Ok(links)
    }
}

impl Runs {
    /// The runs at the time of `window`, provided that time can go on past it with no output.
    pub(super) fn silent_through(self, window: Window) -> Runs {
        let goes_on = |run: &Run| run.latest() > window.earliest();
        if !self.iter().any(goes_on) {
            return Runs::default();
        }
        let is_sure = self.iter().any(|run| goes_on(run) && run.precision.is_real());
        let mut silent = self.within(Some(window));
        silent.0.retain(|run, _| !run.has_pending_output() && (is_sure || !run.precision.is_real()));
        silent
    }
}
