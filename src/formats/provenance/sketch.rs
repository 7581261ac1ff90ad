//! A model as its author has drawn it in an editor: where its locations and edges are, and what is written on them.
//!
//! Everything is filed under the span of its location or edge. So the instances of a template share their entries, and
//! no pass has to keep them in step.

use crate::base::Map;
use crate::base::source::{Span, SpanKey};

/// In the editor's pixels, with `y` going down.
pub type Position = [f64; 2];

#[derive(Clone, Default)]
pub struct Sketch {
    /// The centres of locations.
    pub positions: Map<SpanKey, Position>,
    /// The points that edges pass on their way.
    pub bends: Map<SpanKey, Vec<Position>>,
    /// For each location, the name of its UPPAAL template or its GraphWalker model.
    pub owners: Map<SpanKey, String>,
    /// For GraphWalker's vertices and edges that have any.
    pub scripts: Map<SpanKey, Scripts>,
}

/// JavaScript as it is written, with each script on one line.
#[derive(Clone, Default)]
pub struct Scripts {
    pub guard: String,
    pub actions: Vec<String>,
}

impl Sketch {
    pub fn add_location(&mut self, span: &Span, owner: &str, position: Option<Position>) {
        self.owners.insert(span.key(), owner.to_owned());
        self.positions.extend(position.map(|position| (span.key(), position)));
    }

    pub fn add_edge(&mut self, span: &Span, bends: Vec<Position>) {
        if !bends.is_empty() {
            self.bends.insert(span.key(), bends);
        }
    }
}

/// `None` unless both are numbers that an editor might have written.
pub fn position(x: Option<&str>, y: Option<&str>) -> Option<Position> {
    const FARTHEST: f64 = 1e6;
    let number = |text: Option<&str>| text?.trim().parse().ok().filter(|number: &f64| number.abs() <= FARTHEST);
    Some([number(x)?, number(y)?])
}
