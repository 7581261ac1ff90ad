//! The working memory of a step, and the record of what its code reads, writes and sends.

use smallvec::SmallVec;

use super::Semantics;
use super::clocks::{Bound, Clock, Constraint};
use super::effects::Effect;
use super::layout::Field;
use super::step::{Message, Part};
use crate::base::Set;
use crate::base::error::Result;
use crate::lang::code::Expr;
use crate::lang::evaluate::{Context, Evaluator};
use crate::lang::program::{ActionId, CellId, DecisionId, Role, TagId};
use crate::model::EdgeId;

pub struct Machine<'a> {
    semantics: &'a Semantics,
    fields: &'a [Field],
    /// The state, and then the temporaries.
    pub words: Vec<u64>,
    pub effects: Vec<Effect>,
    pub messages: SmallVec<[Message; 2]>,
    /// What the conditions since the last `clear` have asked of the clocks, and the clocks that they stop.
    pub constraints: Vec<Constraint>,
    pub stopped: Vec<Clock>,
    pub resets: Vec<(Clock, i64)>,
    /// The edge whose reads and writes are being recorded, if any are.
    watched: Option<EdgeId>,
    flow: DataFlow,
}

#[derive(Default)]
struct DataFlow {
    /// For each cell, its last assignment in this step.
    assignments: Vec<Option<Assignment>>,
    assigned: Vec<CellId>,
    /// For each read in turn, the variables whose earlier values it depends on.
    origins: Vec<CellId>,
    /// Loops would otherwise record the same effect without end.
    recorded: Set<Effect>,
}

#[derive(Clone)]
struct Assignment {
    edge: EdgeId,
    /// The variables from whose values before the step it was computed.
    origins: SmallVec<[CellId; 4]>,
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
            watched: None,
            flow: DataFlow { assignments: vec![None; layout.fields.len()], ..DataFlow::default() },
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
        self.evaluator().holds(condition)
    }

    /// Runs the step that `choice` makes from the loaded state. Its guards are known to hold.
    pub fn fire(&mut self, choice: &[Part]) -> Result<()> {
        self.effects.clear();
        self.messages.clear();
        self.resets.clear();
        self.constraints.clear();
        let outcome = self.run_edges(choice);
        if self.watched.take().is_some() {
            self.close_data_flow();
        }
        outcome
    }

    fn run_edges(&mut self, choice: &[Part]) -> Result<()> {
        let (model, detail) = (&*self.semantics.model, self.semantics.detail);
        for part in choice {
            let edge = &model.edges[part.edge];
            self.effects.push(Effect::Edge(part.edge));
            self.bind(part);
            if let Some(input) = edge.input {
                self.send(input);
            }
            if !self.semantics.behaviours.is_empty() {
                self.note_extremes(part.edge);
                self.note_cases(edge.decision, true);
            }
            if detail.data_flow {
                self.watched = Some(part.edge);
                self.holds(&edge.guard)?;
                edge.sync.as_ref().map(|sync| self.evaluator().locate(&sync.channel)).transpose()?;
            }
        }
        for part in choice {
            let edge = &model.edges[part.edge];
            self.watched = detail.data_flow.then_some(part.edge);
            self.evaluator().run(&edge.update)?;
            if detail.tags {
                edge.tags.iter().chain(&model.locations[edge.target].tags).for_each(|&tag| self.note_tag(tag));
            }
        }
        for part in choice {
            let edge = &model.edges[part.edge];
            let process = &model.processes[edge.process];
            self.fields[process.cell].set(&mut self.words, process.position(edge.target));
        }
        Ok(())
    }

    fn send(&mut self, action: ActionId) {
        let parameters = &self.semantics.model.program().actions[action].parameters;
        let arguments: super::step::Values =
            parameters.iter().map(|&cell| self.fields[cell].get(&self.words)).collect();
        let detail = self.semantics.detail;
        if detail.actions {
            self.effects.push(Effect::Action(action));
        }
        if detail.arguments {
            self.effects.extend(parameters.iter().zip(&arguments).map(|(&cell, &value)| Effect::Argument(cell, value)));
        }
        if !self.semantics.model.program().abstract_inputs.contains(&action) {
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

    /// Asks each operand of the decision on its own, which the code itself may not have done.
    fn note_cases(&mut self, id: DecisionId, outcome: bool) {
        let Some(decision) = self.semantics.behaviours.decisions.get(&id) else { return };
        let watched = self.watched.take();
        let mut holds = |(operand, wanted): &(Expr, bool)| self.holds(operand).is_ok_and(|value| value == *wanted);
        let operands: SmallVec<[bool; 8]> = decision.operands.iter().map(&mut holds).collect();
        self.watched = watched;
        self.effects.push(Effect::Decision(id));
        for (position, case) in decision.cases.iter().enumerate() {
            if case.outcome == outcome && case.operands.iter().all(|&(operand, wanted)| operands[operand] == wanted) {
                self.effects.push(Effect::Case(id, position as u32));
            }
        }
    }

    fn note_tag(&mut self, tag: TagId) {
        if self.semantics.detail.tags && !self.effects.contains(&Effect::Tag(tag)) {
            self.effects.push(Effect::Tag(tag));
        }
    }

    fn is_variable(&self, cell: CellId) -> bool {
        self.semantics.model.cells()[cell].role == Role::Variable
    }

    fn record(&mut self, effect: Effect) {
        if self.flow.recorded.insert(effect) {
            self.effects.push(effect);
        }
    }

    #[inline(never)]
    fn note_read(&mut self, cell: CellId, reader: EdgeId) {
        let follows_values = self.semantics.detail.affects;
        match self.flow.assignments[cell].clone() {
            Some(Assignment { edge, origins }) => {
                if edge != reader && self.is_variable(cell) {
                    self.record(Effect::Passes(cell, edge, reader));
                }
                self.flow.origins.extend(origins);
            }
            None if self.is_variable(cell) => {
                self.record(Effect::Use(cell, reader));
                self.flow.origins.extend(follows_values.then_some(cell));
            }
            None => {}
        }
    }

    #[inline(never)]
    fn note_write(&mut self, cell: CellId, edge: EdgeId, since: usize) {
        let mut origins: SmallVec<[CellId; 4]> = self.flow.origins[since..].into();
        origins.sort_unstable();
        origins.dedup();
        if self.is_variable(cell) {
            origins.iter().for_each(|&origin| self.record(Effect::Affects(origin, cell, edge)));
        }
        let assignment = Assignment { edge, origins };
        if self.flow.assignments[cell].replace(assignment).is_none() {
            self.flow.assigned.push(cell);
        }
    }

    fn close_data_flow(&mut self) {
        for position in 0..self.flow.assigned.len() {
            let cell = self.flow.assigned[position];
            if let Some(last) = self.flow.assignments[cell].take().filter(|_| self.is_variable(cell)) {
                self.effects.push(Effect::Def(cell, last.edge));
            }
        }
        self.flow.assigned.clear();
        self.flow.origins.clear();
        self.flow.recorded.clear();
    }
}

impl Context for &mut Machine<'_> {
    #[inline(always)]
    fn read(&mut self, cell: CellId) -> i64 {
        if let Some(reader) = self.watched {
            self.note_read(cell, reader);
        }
        self.fields[cell].get(&self.words)
    }

    #[inline(always)]
    fn write(&mut self, cell: CellId, value: i64, since: usize) {
        if let Some(writer) = self.watched {
            self.note_write(cell, writer, since);
        }
        self.fields[cell].set(&mut self.words, value);
    }

    #[inline(always)]
    fn mark(&self) -> usize {
        self.flow.origins.len()
    }

    #[inline]
    fn decide(&mut self, decision: DecisionId, outcome: bool) {
        if !self.semantics.behaviours.is_empty() {
            self.note_cases(decision, outcome);
        }
    }

    #[inline]
    fn compare_clocks(&mut self, left: Clock, right: Clock, bound: i64, is_strict: bool) {
        self.constraints.push(Constraint {
            left,
            right,
            bound: if is_strict { Bound::below(bound) } else { Bound::at_most(bound) },
        });
    }

    fn stop_clock(&mut self, clock: Clock) {
        self.stopped.push(clock);
    }

    #[inline]
    fn reset_clock(&mut self, clock: Clock, value: i64) {
        self.resets.push((clock, value));
    }

    fn emit(&mut self, output: ActionId) {
        self.send(output);
    }

    fn tag(&mut self, tag: TagId) {
        self.note_tag(tag);
    }
}
