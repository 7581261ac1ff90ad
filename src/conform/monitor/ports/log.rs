//! The recent events of a test, as the search for an order of its calls reads them: by port, and in stages.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::Map;
use crate::formats::trace::observation::Observation;

pub type PortId = u32;
/// Counts the inputs of one port.
pub type InputNumber = u64;
/// Stands for the next input of a port that has none waiting. It is above every number.
pub const NO_INPUT: InputNumber = InputNumber::MAX;

#[derive(Clone)]
pub struct Logged {
    pub observation: Arc<Observation>,
    pub line: usize,
    /// The stage that an input arrives in, or that an output ends.
    pub stage: usize,
}

#[derive(Default)]
pub struct Port {
    inputs: VecDeque<Logged>,
    first_input: InputNumber,
    outputs: VecDeque<Logged>,
    /// From this stage on, the log has nothing more to say about the port so far.
    pub silent_from: usize,
    /// By how many its inputs outnumber its outputs.
    pub unanswered: usize,
}

impl Port {
    pub fn input(&self, number: InputNumber) -> &Logged {
        &self.inputs[(number - self.first_input) as usize]
    }

    /// The input after `number`, if it has arrived by `stage`.
    pub fn input_after(&self, number: InputNumber, stage: usize) -> InputNumber {
        let following = self.inputs.get((number + 1 - self.first_input) as usize);
        if following.is_some_and(|input| input.stage <= stage) { number + 1 } else { NO_INPUT }
    }

    pub fn last_input(&self) -> Option<InputNumber> {
        (!self.inputs.is_empty()).then(|| self.first_input + self.inputs.len() as InputNumber - 1)
    }

    /// How many outputs end `stage` or a later one.
    pub fn outputs_from(&self, stage: usize) -> usize {
        // The search is mostly at one of the last few.
        let recent = self.outputs.iter().rev().take(4).position(|output| output.stage < stage);
        recent.unwrap_or_else(|| self.outputs.len() - self.outputs.partition_point(|output| output.stage < stage))
    }

    /// The last output is at 1.
    pub fn output_from_end(&self, distance: usize) -> &Logged {
        &self.outputs[self.outputs.len() - distance]
    }
}

/// What must have happened on a port by the end of a stage.
#[derive(Clone, Copy)]
pub enum Goal {
    /// The model has given its next output.
    Answer,
    /// The model has taken this input.
    Take(InputNumber),
}

/// Some inputs and then a deadline, which is mostly an output.
pub struct Stage {
    pub arrivals: SmallVec<[(PortId, InputNumber); 2]>,
    pub port: PortId,
    pub goal: Goal,
}

#[derive(Default)]
pub struct Log {
    ports: Vec<Port>,
    ids: Map<Box<str>, PortId>,
    unused_ids: Vec<PortId>,
    stages: VecDeque<Stage>,
    first_stage: usize,
    /// The inputs since the last stage.
    arrivals: SmallVec<[(PortId, InputNumber); 2]>,
    /// Whether no more events can come.
    pub is_closed: bool,
}

impl Log {
    pub fn id_of(&mut self, name: &str) -> PortId {
        if let Some(&id) = self.ids.get(name) {
            return id;
        }
        let id = self.unused_ids.pop().unwrap_or_else(|| {
            self.ports.push(Port::default());
            self.ports.len() as PortId - 1
        });
        self.ids.insert(name.into(), id);
        id
    }

    pub fn port(&self, id: PortId) -> &Port {
        &self.ports[id as usize]
    }

    pub fn ports(&self) -> impl Iterator<Item = (PortId, &Port)> {
        (0..).zip(&self.ports)
    }

    pub fn stage(&self, number: usize) -> &Stage {
        &self.stages[number - self.first_stage]
    }

    pub fn first_stage(&self) -> usize {
        self.first_stage
    }

    /// The number that the next stage will have.
    pub fn end(&self) -> usize {
        self.first_stage + self.stages.len()
    }

    pub fn add_input(&mut self, id: PortId, observation: Arc<Observation>, line: usize) -> InputNumber {
        let (stage, port) = (self.end(), &mut self.ports[id as usize]);
        let number = port.first_input + port.inputs.len() as InputNumber;
        port.inputs.push_back(Logged { observation, line, stage });
        (port.silent_from, port.unanswered) = (stage, port.unanswered + 1);
        self.arrivals.push((id, number));
        number
    }

    pub fn add_output(&mut self, id: PortId, observation: Arc<Observation>, line: usize) {
        let (stage, port) = (self.end(), &mut self.ports[id as usize]);
        port.outputs.push_back(Logged { observation, line, stage });
        (port.silent_from, port.unanswered) = (stage + 1, port.unanswered.saturating_sub(1));
        self.add_stage(id, Goal::Answer);
    }

    pub fn add_stage(&mut self, port: PortId, goal: Goal) {
        self.stages.push_back(Stage { arrivals: std::mem::take(&mut self.arrivals), port, goal });
    }

    /// Takes back the stages from `end` on, with their outputs, as no order explains them.
    pub fn cut_off(&mut self, end: usize) {
        for Stage { port, goal, .. } in self.stages.drain(end - self.first_stage..) {
            if let Goal::Answer = goal {
                self.ports[port as usize].outputs.pop_back();
            }
        }
        self.is_closed = false;
    }

    /// Forgets the stages before `stage` with their events, except the inputs from those in `waiting` on. Gives the number
    /// of those.
    pub fn forget_before(&mut self, stage: usize, waiting: &Map<PortId, InputNumber>) -> usize {
        self.stages.drain(..stage - self.first_stage);
        self.first_stage = stage;
        let Log { ports, ids, unused_ids, .. } = self;
        ids.retain(|_, &mut id| {
            let (port, needed) = (&mut ports[id as usize], waiting.get(&id).copied());
            let is_past = |event: &Logged| event.stage < stage;
            while port.inputs.front().is_some_and(is_past) && port.first_input < needed.unwrap_or(NO_INPUT) {
                port.inputs.pop_front();
                port.first_input += 1;
            }
            port.outputs.drain(..port.outputs.partition_point(is_past));
            let is_in_use = needed.is_some() || !port.inputs.is_empty() || !port.outputs.is_empty();
            if !is_in_use {
                *port = Port::default();
                unused_ids.push(id);
            }
            is_in_use
        });
        ports.iter().map(|port| port.inputs.partition_point(|input| input.stage < stage)).sum()
    }
}
