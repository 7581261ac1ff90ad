//! The working memory of a step, and the record of what its code reads, writes and sends.

mod alternatives;
mod data_flow;

use index_vec::IndexSlice;
use smallvec::SmallVec;

use self::data_flow::DataFlow;
use super::Semantics;
use super::clocks::{Bound, Clock, Constraint, Reset};
use super::effects::Effect;
use super::layout::Field;
use super::step::{Message, Part, Values};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::model::LocationId;
use crate::model::lang::code::{Audience, Expr};
use crate::model::lang::evaluate::{Context, Evaluator};
use crate::model::lang::forks::{ForkId, Forks};
use crate::model::lang::program::{ActionId, CellId, DecisionId, TagId};
use crate::model::{EdgeId, branches};

pub struct Machine<'a> {
    semantics: &'a Semantics,
    fields: &'a IndexSlice<CellId, [Field]>,
    /// The state, and then the temporaries.
    words: Vec<u64>,
    pub effects: Vec<Effect>,
    pub messages: SmallVec<[Message; 2]>,
    /// The clock constraints, and the stopped clocks, of the conditions that were evaluated since these were cleared.
    pub constraints: Vec<Constraint>,
    pub stopped: Vec<Clock>,
    pub resets: Vec<Reset>,
    /// The loop iterations since this was last cleared, plus the work that the stepper adds.
    pub work: usize,
    /// The edge whose reads and writes are being recorded, if any are.
    watched: Option<EdgeId>,
    flow: DataFlow<'a>,
    /// The edge whose `if`s and `?:`s are being recorded, if any are.
    forking: Option<EdgeId>,
}

impl<'a> Machine<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        let layout = &semantics.layout;
        Machine {
            semantics,
            fields: &layout.fields,
            words: vec![0; layout.working_words],
            effects: Vec::new(),
            messages: SmallVec::new(),
            constraints: Vec::new(),
            stopped: Vec::new(),
            resets: Vec::new(),
            work: 0,
            watched: None,
            forking: None,
            flow: DataFlow::new(semantics),
        }
    }

    #[inline]
    pub fn load(&mut self, state: &[u64]) {
        self.words[..state.len()].copy_from_slice(state);
    }

    #[inline]
    pub fn state(&self) -> &[u64] {
        &self.words[..self.semantics.layout.state_words]
    }

    #[inline]
    pub fn bind(&mut self, part: &Part) {
        for (&cell, &value) in self.semantics.model.edges[part.edge].bound.iter().zip(&part.values) {
            self.fields[cell].set(&mut self.words, value);
        }
    }

    #[inline]
    pub fn evaluator(&mut self) -> Evaluator<'a, &mut Self> {
        Evaluator::new(self.semantics.model.cells(), self)
    }

    #[inline]
    pub fn holds(&mut self, condition: &Expr) -> Result<bool> {
        let mut evaluator = self.evaluator();
        let outcome = evaluator.holds(condition);
        self.work += evaluator.turns();
        outcome
    }

    /// Runs the step that `choice` makes from the loaded state. Its guards are known to hold.
    pub fn fire(&mut self, choice: &[Part]) -> Result<()> {
        self.effects.clear();
        self.messages.clear();
        self.resets.clear();
        self.constraints.clear();

        let outcome = self.run_edges(choice);
        self.forking = None;
        if self.watched.take().is_some() {
            self.flow.end_step(&mut self.effects);
        }
        outcome
    }

    /// All guards see the state before the step, and all updates the locations before it.
    fn run_edges(&mut self, choice: &[Part]) -> Result<()> {
        for part in choice {
            self.begin_edge(part)?;
        }
        for part in choice {
            self.run_update(part.edge)?;
        }
        for part in choice {
            self.move_process(part.edge);
        }
        Ok(())
    }

    #[inline(always)]
    fn begin_edge(&mut self, part: &Part) -> Result<()> {
        let edge = &self.semantics.model.edges[part.edge];
        self.effects.push(Effect::Edge(part.edge));
        self.bind(part);
        if let Some(input) = edge.input {
            self.send(input, Audience::Both);
        }
        if !self.semantics.behaviours.is_empty() {
            self.note_extremes(part.edge);
            self.note_cases(edge.decision, true);
        }

        // The guard and the channel are evaluated once more, for what they read and the arms that they take.
        let detail = self.semantics.detail;
        if detail.data_flow || detail.arms {
            self.watched = detail.data_flow.then_some(part.edge);
            self.forking = detail.arms.then_some(part.edge);
            if self.semantics.has_alternatives(part.edge) {
                self.alternatives(&edge.guard)?;
            } else {
                self.holds(&edge.guard)?;
            }
            if let Some(sync) = &edge.sync {
                self.evaluator().locate(&sync.channel)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn run_update(&mut self, id: EdgeId) -> Result<()> {
        let (model, detail) = (&*self.semantics.model, self.semantics.detail);
        let edge = &model.edges[id];
        self.watched = detail.data_flow.then_some(id);
        self.forking = detail.arms.then_some(id);
        let mut evaluator = self.evaluator();
        evaluator.run(&edge.update)?;
        self.work += evaluator.turns();
        if detail.tags {
            for &tag in edge.tags.iter().chain(&model.locations[edge.target].tags) {
                self.note_tag(tag);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn move_process(&mut self, edge: EdgeId) {
        let model = &*self.semantics.model;
        let edge = &model.edges[edge];
        let process = &model.processes[edge.process];
        self.fields[process.cell].set(&mut self.words, process.position(edge.target));
    }

    pub fn move_to(&mut self, location: LocationId) {
        let process = &self.semantics.model.processes[self.semantics.model.locations[location].process];
        self.fields[process.cell].set(&mut self.words, process.position(location));
    }

    fn send(&mut self, action: ActionId, audience: Audience) {
        let parameters = &self.semantics.model.program().actions[action].parameters;
        let arguments: Values = parameters.iter().map(|&cell| self.fields[cell].get(&self.words)).collect();
        let detail = self.semantics.detail;
        if detail.actions && audience != Audience::Trace {
            self.effects.push(Effect::Action(action));
        }
        if detail.arguments && audience != Audience::Trace {
            self.effects.extend(parameters.iter().zip(&arguments).map(|(&cell, &value)| Effect::Argument(cell, value)));
        }
        if audience != Audience::Observers {
            self.messages.push(Message { action, arguments });
        }
    }

    fn note_extremes(&mut self, edge: EdgeId) {
        let semantics = self.semantics;
        for (position, extreme) in semantics.behaviours.extremes_of(edge) {
            if extreme.is_met(&semantics.model, |cell| self.fields[cell].get(&self.words)) {
                self.effects.push(Effect::Extreme(position as u32));
            }
        }
    }

    /// Records the cases that a decision meets. It evaluates every operand, which the code itself may have cut short.
    fn note_cases(&mut self, id: DecisionId, outcome: bool) {
        let Some(decision) = self.semantics.behaviours.decisions.get(&id) else { return };
        let recording = (self.watched.take(), self.forking.take());
        let mut holds = |(operand, wanted): &(Expr, bool)| self.holds(operand).is_ok_and(|value| value == *wanted);
        let operands: SmallVec<[bool; 8]> = decision.operands.iter().map(&mut holds).collect();
        (self.watched, self.forking) = recording;

        self.effects.push(Effect::Decision(id));
        for (position, case) in decision.cases.iter().enumerate() {
            if case.outcome == outcome && case.operands.iter().all(|&(operand, wanted)| operands[operand] == wanted) {
                self.effects.push(Effect::Case(id, position as u32));
            }
        }
    }

    #[inline(never)]
    fn note_arm(&mut self, edge: EdgeId, fork: impl FnOnce(&Forks) -> Option<ForkId>, outcome: bool) {
        let forks = &self.semantics.model.program().forks;
        let Some(fork) = fork(forks) else { return };
        let effect = Effect::Arm(branches::owner(&self.semantics.model, fork, edge), fork, outcome);
        if !self.effects.contains(&effect) {
            self.effects.push(effect);
        }
    }

    fn note_tag(&mut self, tag: TagId) {
        if self.semantics.detail.tags && !self.effects.contains(&Effect::Tag(tag)) {
            self.effects.push(Effect::Tag(tag));
        }
    }
}

impl Context for &mut Machine<'_> {
    #[inline(always)]
    fn read(&mut self, cell: CellId) -> i64 {
        if let Some(reader) = self.watched {
            self.flow.note_read(cell, reader, &mut self.effects);
        }
        self.fields[cell].get(&self.words)
    }

    #[inline(always)]
    fn write(&mut self, cell: CellId, value: i64, since: usize) {
        if let Some(writer) = self.watched {
            self.flow.note_write(cell, writer, since, &mut self.effects);
        }
        self.fields[cell].set(&mut self.words, value);
    }

    #[inline(always)]
    fn mark(&self) -> usize {
        self.flow.mark()
    }

    #[inline]
    fn decide(&mut self, decision: DecisionId, outcome: bool) {
        if !self.semantics.behaviours.is_empty() {
            self.note_cases(decision, outcome);
        }
        if let Some(edge) = self.forking {
            self.note_arm(edge, |forks| forks.of_decision(decision), outcome);
        }
    }

    #[inline]
    fn choose(&mut self, conditional: &Span, outcome: bool) {
        if let Some(edge) = self.forking {
            self.note_arm(edge, |forks| forks.of_conditional(conditional), outcome);
        }
    }

    #[inline]
    fn compare_clocks(&mut self, left: Clock, right: Clock, bound: i64, is_strict: bool) {
        self.constraints.push(Constraint { left, right, bound: Bound::new(bound, is_strict) });
    }

    fn stop_clock(&mut self, clock: Clock) {
        self.stopped.push(clock);
    }

    #[inline]
    fn reset_clock(&mut self, clock: Clock, source: Clock, offset: i64) {
        // The source may have been set earlier in the same step.
        let reset = match self.resets.iter().rfind(|earlier| source != 0 && earlier.clock == source) {
            Some(earlier) => Reset { clock, source: earlier.source, offset: earlier.offset + offset },
            None => Reset { clock, source, offset },
        };
        self.resets.push(reset);
    }

    fn emit(&mut self, action: ActionId, audience: Audience) {
        self.send(action, audience);
    }

    fn tag(&mut self, tag: TagId) {
        self.note_tag(tag);
    }
}
