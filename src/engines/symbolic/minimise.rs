//! Witness minimisation: makes a path that the solver found as short and plain as one that a person would write.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::criteria::replay::{Path, Replay, Replayer};
use crate::model::Model;

/// Longer paths are left alone, because trying every change costs the square of the length.
const MAX_STEPS: usize = 200;
/// How many consecutive steps each pass tries to drop. Dropping several may make single steps needless again.
const DROPPED_STEPS: [usize; 4] = [1, 2, 3, 1];
/// Values up to this magnitude are not replaced by `PLAIN_VALUES`.
const PLAIN_MAGNITUDE: u64 = 9;
const PLAIN_VALUES: [i64; 8] = [0, 1, 2, 3, -1, 10, 100, 1000];

/// Drops steps and simplifies values. A change is kept only if `is_witness` accepts the outcome of replaying it.
pub fn minimise(replayer: &mut Replayer, mut path: Path, is_witness: impl Fn(Result<Option<Replay>>) -> bool) -> Path {
    if path.len() > MAX_STEPS {
        return path;
    }
    let model = &*replayer.semantics.model;
    let mut attempt = |changed: Path, path: &mut Path| {
        let is_kept = changed != *path && is_witness(replayer.replay(&changed));
        if is_kept {
            *path = changed;
        }
        is_kept
    };

    for length in DROPPED_STEPS {
        for start in (0..path.len()).rev() {
            if let Some(rest) = path.get(start + length..) {
                attempt([&path[..start], rest].concat(), &mut path);
            }
        }
    }

    // Values that must be equal, like a PIN that is set and then entered, can only change together.
    let values = path.iter().flatten().flat_map(|part| part.values.iter().copied());
    for large in values.filter(|value| value.unsigned_abs() > PLAIN_MAGNITUDE).collect::<BTreeSet<_>>() {
        for plain in PLAIN_VALUES {
            if plain.unsigned_abs() < large.unsigned_abs() && attempt(replaced(model, &path, large, plain), &mut path) {
                break;
            }
        }
    }

    for step in 0..path.len() {
        for part in 0..path[step].len() {
            for (position, ty) in model.bound_types(path[step][part].edge).into_iter().enumerate() {
                let mut changed = path.clone();
                changed[step][part].values[position] = ty.default_value();
                attempt(changed, &mut path);
            }
        }
    }
    path
}

/// `path` with `new` in place of `old` wherever the type allows it.
fn replaced(model: &Model, path: &Path, old: i64, new: i64) -> Path {
    let mut changed = path.clone();
    for part in changed.iter_mut().flatten() {
        for (value, ty) in part.values.iter_mut().zip(model.bound_types(part.edge)) {
            if *value == old && ty.contains(new) {
                *value = new;
            }
        }
    }
    changed
}
