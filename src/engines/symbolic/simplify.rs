//! Makes a path that the solver found as short and plain as one that a person would write.

use crate::base::error::Result;
use crate::criteria::replay::{Path, Replay, Replayer};

/// Trying every change costs the square of the length.
const LONGEST: usize = 200;
/// The runs of steps to try leaving out, in turn. Dropping a longer one may free single steps again.
const DROPPED_LENGTHS: [usize; 4] = [1, 2, 3, 1];
/// A value no further from 0 than this is plain as it is.
const PLAIN_SIZE: u64 = 9;
const PLAIN_VALUES: [i64; 8] = [0, 1, 2, 3, -1, 10, 100, 1000];

/// Drops steps and makes values simple, for as long as the path's replay `serves`.
pub fn simplify(replayer: &mut Replayer, path: Path, serves: impl Fn(Result<Option<Replay>>) -> bool) -> Path {
    if path.len() > LONGEST {
        return path;
    }
    let mut simplifier = Simplifier { replayer, serves: &serves, path };
    simplifier.drop_steps();
    simplifier.replace_large_values();
    simplifier.reset_single_values();
    simplifier.path
}

struct Simplifier<'s, 'a> {
    replayer: &'s mut Replayer<'a>,
    serves: &'s dyn Fn(Result<Option<Replay>>) -> bool,
    path: Path,
}

impl Simplifier<'_, '_> {
    /// Takes `changed` for the path if it differs and serves as well, and tells whether it did.
    fn try_path(&mut self, changed: Path) -> bool {
        let is_better = changed != self.path && (self.serves)(self.replayer.replay(&changed));
        if is_better {
            self.path = changed;
        }
        is_better
    }

    fn drop_steps(&mut self) {
        for length in DROPPED_LENGTHS {
            for start in (0..self.path.len()).rev() {
                if let Some(rest) = self.path.get(start + length..) {
                    self.try_path([&self.path[..start], rest].concat());
                }
            }
        }
    }

    /// Values that must be equal, like a PIN that is set and then entered, can only change together.
    fn replace_large_values(&mut self) {
        let mut large: Vec<i64> = self.path.iter().flatten().flat_map(|part| part.values.iter().copied()).collect();
        large.retain(|value| value.unsigned_abs() > PLAIN_SIZE);
        large.sort_unstable();
        large.dedup();

        for value in large {
            for plain in PLAIN_VALUES {
                if plain.unsigned_abs() < value.unsigned_abs() && self.try_path(self.with_replaced(value, plain)) {
                    break;
                }
            }
        }
    }

    /// The path with `new` for `old` wherever the type allows it.
    fn with_replaced(&self, old: i64, new: i64) -> Path {
        let model = &self.replayer.semantics.model;
        let mut changed = self.path.clone();
        for part in changed.iter_mut().flatten() {
            for (value, ty) in part.values.iter_mut().zip(model.bound_types(part.edge)) {
                if *value == old && ty.contains(new) {
                    *value = new;
                }
            }
        }
        changed
    }

    /// Tries each value on its own at its type's default.
    fn reset_single_values(&mut self) {
        let model = &self.replayer.semantics.model;
        for step in 0..self.path.len() {
            for part in 0..self.path[step].len() {
                for (position, ty) in model.bound_types(self.path[step][part].edge).into_iter().enumerate() {
                    let mut changed = self.path.clone();
                    changed[step][part].values[position] = ty.default_value();
                    self.try_path(changed);
                }
            }
        }
    }
}
