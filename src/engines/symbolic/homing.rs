//! A short way from one state to another, with whatever arguments it takes.

use crate::base::stop::Budget;
use crate::criteria::replay::Path;
use crate::engines::sat::decider::{Answer, Decider};
use crate::engines::symbolic::is_within_reach;
use crate::semantics::Semantics;
use crate::semantics::symbolic::frame::{self, AnyStep, Frame};
use crate::semantics::symbolic::terms::{Term, Terms};

const MOST_STEPS: u32 = 6;

/// Frames leave clocks and priorities out, so the caller must replay the path.
pub fn short_way(semantics: &Semantics, from: &[u64], to: &[u64], budget: &Budget) -> Option<Path> {
    if !is_within_reach(semantics) {
        return None;
    }
    let (mut terms, mut decider) = (Terms::default(), Decider::new(budget));
    let mut values = frame::known_values(&mut terms, semantics, from);
    let mut frames = Vec::new();
    for epoch in 1..=MOST_STEPS {
        let frame = Frame::new(&mut terms, semantics, values, epoch, &AnyStep);
        values = frame.after.clone();
        frames.push(frame);

        let arrives = frame::is_state(&mut terms, semantics, &values, to);
        let conditions: Vec<Term> = frames.iter().map(|frame| frame.is_step).chain([arrives]).collect();
        let solution = match decider.solve(&terms, &conditions) {
            Answer::Yes(solution) => solution,
            Answer::No => continue,
            Answer::Unknown => return None,
        };

        let arguments: Vec<Term> = frames.iter().flat_map(Frame::bound_values).collect();
        let mut simplest = decider.simplify(&mut terms, &conditions, &arguments, solution);
        return Some(frames.iter().map(|frame| frame.choice(&terms, semantics, &mut simplest)).collect());
    }
    None
}
