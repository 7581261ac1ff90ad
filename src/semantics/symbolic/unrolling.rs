//! The transition relation unrolled: frames in a row, from which a solution reads off a concrete path.

use std::sync::Arc;

use super::frame::{self, Frame};
use super::terms::{Assignment, FIRST_EPOCH, TRUE, Term, Terms, Values};
use crate::semantics::Semantics;
use crate::semantics::step::Choice;

#[derive(Clone)]
pub struct Unrolling {
    /// The state after the last frame.
    pub end: Values,
    /// Each frame with the condition under which a run takes it, which is `TRUE` unless unrollings were merged.
    steps: Vec<(Term, Arc<Frame>)>,
}

impl Unrolling {
    pub fn new(terms: &mut Terms, semantics: &Semantics, state: &[u64]) -> Self {
        Unrolling::from_values(frame::known_values(terms, semantics, state))
    }

    pub fn from_values(start: Values) -> Self {
        Unrolling { end: start, steps: Vec::new() }
    }

    pub fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.steps.iter().map(|(_, frame)| &**frame)
    }

    /// Appends `frame`, which must begin in `end`.
    pub fn push(&mut self, frame: Frame) -> &Frame {
        self.end.clone_from(&frame.after);
        self.steps.push((TRUE, Arc::new(frame)));
        &self.steps[self.steps.len() - 1].1
    }

    /// Appends a frame for any step.
    pub fn deepen(&mut self, terms: &mut Terms, semantics: &Semantics) -> &Frame {
        self.push(Frame::new(terms, semantics, &self.end, FIRST_EPOCH + self.steps.len() as u32))
    }

    /// The unrolling that is `first` where `is_first` holds, and `second` elsewhere.
    pub fn merged(terms: &mut Terms, is_first: Term, first: &Unrolling, second: &Unrolling) -> Self {
        let pairs = first.steps.iter().zip(&second.steps);
        let shared = pairs.take_while(|(ours, theirs)| ours.0 == theirs.0 && Arc::ptr_eq(&ours.1, &theirs.1)).count();
        let mut steps = first.steps[..shared].to_vec();
        for (side, is_taken) in [(first, is_first), (second, terms.not(is_first))] {
            steps.extend(side.steps[shared..].iter().map(|(when, frame)| (terms.and(is_taken, *when), frame.clone())));
        }
        let end = first.end.iter().zip(&second.end).map(|(&ours, &theirs)| terms.choice(is_first, ours, theirs));
        Unrolling { end: end.collect(), steps }
    }

    /// The steps of the run that `solution` describes. Frames over-approximate, so the path must be replayed.
    pub fn path(
        &self,
        terms: &Terms,
        semantics: &Semantics,
        solution: &mut Assignment,
    ) -> impl Iterator<Item = Choice> {
        let choice = move |(when, frame): &(Term, Arc<Frame>)| {
            solution.holds(terms, *when).then(|| frame.choice(terms, semantics, solution))
        };
        self.steps.iter().filter_map(choice)
    }
}
