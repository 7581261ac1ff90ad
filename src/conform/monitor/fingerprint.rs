//! Tells whether a test did all that a random walk was drawn to do.
//!
//! A walk's name ends in a fingerprint of the rest of that name, of its inputs with their arguments, and of the number
//! of outputs after the last input. Names survive every trace format and adapter, so no suite is needed to check it.
//! Which outputs came, and when, is for the verdict to judge.

use std::sync::Arc;

use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::model::Model;
use crate::model::lang::program::{ActionId, Direction};
use crate::semantics::step::Step;

/// How the name of a random walk begins.
pub const WALK: &str = "walk";

/// FNV-1a. Stored suites must keep matching, so this is not the hash maps' function, which may be replaced.
#[derive(Clone, Copy)]
struct Hash(u32);

impl Hash {
    fn of(text: &str) -> Hash {
        const OFFSET_BASIS: u32 = 0x811C_9DC5;
        Hash(OFFSET_BASIS).and(text)
    }

    fn and(self, text: &str) -> Hash {
        const PRIME: u32 = 0x0100_0193;
        Hash(text.bytes().chain([0]).fold(self.0, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(PRIME)))
    }
}

struct Fingerprint {
    up_to_last_input: Hash,
    whole: Hash,
}

impl Fingerprint {
    fn new(stem: &str) -> Self {
        Fingerprint { up_to_last_input: Hash::of(stem), whole: Hash::of(stem) }
    }

    fn add(&mut self, model: &Model, action: ActionId, arguments: impl Iterator<Item = i64>) {
        let action = &model.program().actions[action];
        if action.direction == Direction::Output {
            self.whole = self.whole.and("");
            return;
        }
        let arguments = Vec::from_iter(arguments);
        let typed = model
            .program()
            .used(&action.parameters[..arguments.len()], &arguments)
            .map(|(cell, value)| (&cell.ty, value));
        // The system has its own words for opaque names.
        let formatted = typed.filter(|(ty, _)| ty.as_opaque().is_none()).map(|(ty, value)| ty.format(value));
        self.whole = formatted.fold(self.up_to_last_input.and(&action.name), |hash, value| hash.and(&value));
        self.up_to_last_input = self.whole;
    }
}

/// The name of a walk of `steps`. `stem` begins with [`WALK`].
pub fn walk_name(model: &Model, stem: &str, steps: &[Step]) -> String {
    let mut fingerprint = Fingerprint::new(stem);
    for message in steps.iter().flat_map(|step| &step.messages) {
        fingerprint.add(model, message.action, message.arguments.iter().copied());
    }
    format!("{stem}-{:08x}", fingerprint.whole.0)
}

/// Whether the `planned` events are those of the walk called `test`.
pub fn is_as_drawn(model: &Model, test: &str, planned: &[Arc<Observation>]) -> bool {
    WalkCheck::new(test).is_some_and(|mut check| {
        planned.iter().for_each(|observation| check.observe(model, observation));
        check.is_whole()
    })
}

/// Compares a test's events with the fingerprint in its name.
pub(super) struct WalkCheck {
    drawn: u32,
    so_far: Fingerprint,
    /// This stays true through further outputs, which the system is free to give.
    has_matched: bool,
    has_unchecked_part: bool,
}

impl WalkCheck {
    /// `None` unless the test has the name of a walk. A repeated test has a count after its name, which is ignored.
    pub fn new(test: &str) -> Option<Box<Self>> {
        let (stem, drawn) = test.starts_with(WALK).then(|| test.split(' ').next()?.rsplit_once('-'))??;
        let (drawn, so_far) = (u32::from_str_radix(drawn, 16).ok()?, Fingerprint::new(stem));
        Some(WalkCheck { drawn, so_far, has_matched: false, has_unchecked_part: false }.into())
    }

    pub fn observe(&mut self, model: &Model, observation: &Observation) {
        if let Sign::Message { direction, action: Some(action), arguments } = &observation.sign {
            self.has_unchecked_part |=
                arguments.contains(&Seen::Unknown) || (observation.window.is_none() && model.is_timed());
            self.has_matched &= *direction == Direction::Output;
            let value = |seen: &Seen| if let Seen::Value(value) = seen { *value } else { 0 };
            self.so_far.add(model, *action, arguments.iter().map(value));
        }
        self.has_matched |= self.so_far.whole.0 == self.drawn;
    }

    /// The fingerprint of the events so far.
    pub fn so_far(&self) -> String {
        format!("{:08x}", self.so_far.whole.0)
    }

    /// The system chose otherwise than the walk planned, so `run` drew the rest again, and this is what it played.
    pub fn take_as_redrawn(&mut self, fingerprint: &str) {
        self.has_matched = self.so_far() == fingerprint;
    }

    pub fn is_whole(&self) -> bool {
        self.has_matched && !self.has_unchecked_part
    }
}
