//! How each criterion's coverage grows along the tests, taken one after the other.

use serde::Serialize;

use crate::api::result::{Report, Status};
use crate::conform::monitor::journal::Length;

/// A curve is thinned to about so many points.
const MOST_POINTS: u64 = 600;

#[derive(Serialize)]
pub struct Curves {
    /// What is counted: `step` if all tests are pinned, and otherwise `event`.
    unit: &'static str,
    /// Where each test ends.
    ends: Vec<u64>,
    /// For each criterion: how far along, how many items are covered by then, the test, and its number of events so far.
    points: Vec<Vec<[u64; 4]>>,
}

/// A test's length, and the items that it covers with its length at each, in that order.
pub type Progress = (Length, Vec<(usize, Length)>);

pub fn of(report: &Report, tests: &[Progress]) -> Curves {
    let is_pinned = tests.iter().all(|(length, _)| length.steps > 0 || length.events == 0);
    let size = |length: &Length| if is_pinned { length.steps } else { length.events };
    let ends = tests.iter().scan(0_u64, |end, (length, _)| {
        *end = end.saturating_add(size(length));
        Some(*end)
    });
    let ends = Vec::from_iter(ends);
    let least_distance = ends.last().map_or(0, |end| end / MOST_POINTS);

    // Each covered item has its criterion here, until a test has covered it.
    let of_criteria = report.criteria.iter().enumerate();
    let waiting = of_criteria.flat_map(|(own, criterion)| {
        criterion.items.iter().map(move |item| (item.status == Status::Covered).then_some(own))
    });
    let (mut waiting, mut points) = (Vec::from_iter(waiting), vec![Vec::<[u64; 4]>::new(); report.criteria.len()]);
    for (test, (length, gains)) in tests.iter().enumerate() {
        for (item, at) in gains {
            let Some(curve) = waiting[*item].take().map(|criterion| &mut points[criterion]) else { continue };
            let along = ends[test].saturating_sub(size(length).saturating_sub(size(at)));
            let covered = curve.last().map_or(1, |[_, covered, ..]| covered + 1);
            curve.pop_if(|[last, ..]| *last / (least_distance + 1) == along / (least_distance + 1));
            curve.push([along, covered, test as u64, at.events]);
        }
    }
    Curves { unit: if is_pinned { "step" } else { "event" }, ends, points }
}
