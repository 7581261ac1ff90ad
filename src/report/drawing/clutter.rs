//! A coarse picture of what lies on a sheet so far, in which a label looks for room.

use super::geometry::{Point, Rectangle};
use crate::base::Map;

const CELL: f64 = 8.0;
/// A longer line is marked only here and there.
const MOST_MARKS_OF_A_LINE: f64 = 150.0;

#[derive(Default)]
pub struct Clutter(Map<(i64, i64), Cell>);

#[derive(Clone, Copy, Default)]
pub struct Cell {
    /// The nodes and labels that cover it.
    pub boxes: i32,
    pub lines: i32,
}

impl Clutter {
    pub fn add_box(&mut self, outline: Rectangle) {
        cells(outline).for_each(|cell| self.0.entry(cell).or_default().boxes += 1);
    }

    /// A `count` of -1 takes the route away again.
    pub fn add_route(&mut self, route: &[Point], count: i32) {
        for point in route.windows(2).flat_map(|ends| marks(ends[0], ends[1])) {
            self.0.entry(cell(point)).or_default().lines += count;
        }
    }

    /// The sums over the cells of `outline`.
    pub fn under(&self, outline: Rectangle) -> Cell {
        let add = |sum: Cell, cell: &Cell| Cell { boxes: sum.boxes + cell.boxes, lines: sum.lines + cell.lines };
        cells(outline).filter_map(|cell| self.0.get(&cell)).fold(Cell::default(), add)
    }

    pub fn has_box_between(&self, from: Point, to: Point) -> bool {
        marks(from, to).any(|point| self.0.get(&cell(point)).is_some_and(|cell| cell.boxes > 0))
    }
}

fn marks(from: Point, to: Point) -> impl Iterator<Item = Point> {
    let count = ((to - from).length() / CELL).clamp(1.0, MOST_MARKS_OF_A_LINE) as u32;
    (0..=count).map(move |mark| from + (to - from) * (f64::from(mark) / f64::from(count)))
}

fn cell(point: Point) -> (i64, i64) {
    ((point.x / CELL).floor() as i64, (point.y / CELL).floor() as i64)
}

fn cells(outline: Rectangle) -> impl Iterator<Item = (i64, i64)> {
    let [(left, top), (right, bottom)] = outline.corners().map(cell);
    (left..=right).flat_map(move |x| (top..=bottom).map(move |y| (x, y)))
}
