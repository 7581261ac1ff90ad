//! A model as a picture. `dot` leaves the layout to Graphviz.
//!
//! For SVG, start at `sheets`. Each template or GraphWalker model among the `parts` becomes a `sheet`, which gets its
//! `authored` layout if the file has one, and otherwise a `layered` one.

mod authored;
mod clutter;
pub mod dot;
pub mod edge_text;
mod geometry;
pub mod labels;
mod layered;
pub mod parts;
pub mod sheet;
pub mod svg;

use std::path::Path;

use self::edge_text::EdgeTexts;
use self::parts::Parts;
use self::sheet::Sheet;
use crate::api::model::Model;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::threads::with_deep_stack;
use crate::formats::Loaded;
use crate::model::{self, LocationId};

/// The form of a drawing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum DrawingFormat {
    /// For Graphviz to lay out.
    Dot,
    /// A picture that needs no other tool.
    Svg,
}

impl DrawingFormat {
    /// The format that the extension of `path` names, or DOT if it has none.
    ///
    /// # Errors
    /// On any other extension.
    pub fn of_path(path: &Path) -> Result<Self> {
        match files::extension(path).as_str() {
            "svg" => Ok(DrawingFormat::Svg),
            "" | "dot" | "gv" => Ok(DrawingFormat::Dot),
            other => Err(Error::usage(format!("cannot draw a .{other} file")).help("a drawing is .svg or .dot")),
        }
    }
}

/// The text of a drawing of `model`.
pub fn draw(model: &Model, format: DrawingFormat) -> String {
    with_deep_stack(|| match format {
        DrawingFormat::Dot => dot::draw(&model.0.model),
        DrawingFormat::Svg => {
            let mut sheets = sheets(&model.0, &Parts::of(&model.0));
            sheets.iter_mut().for_each(arrange);
            svg::draw(&model.0.model, &sheets, svg::STYLE)
        }
    })
}

/// The sheets of a model, before they are [arranged](arrange).
pub(super) fn sheets(loaded: &Loaded, parts: &Parts) -> Vec<Sheet> {
    let texts = EdgeTexts::new(loaded);
    parts.groups(loaded).into_iter().map(|group| Sheet::new(loaded, parts, &texts, group)).collect()
}

pub(super) fn arrange(sheet: &mut Sheet) {
    if !authored::arrange(sheet) && !layered::arrange(sheet) {
        authored::arrange_in_columns(sheet);
    }
}

/// Edges and locations together are a model's elements. An edge's number is its own, and the locations come after them.
pub(super) fn element_number(model: &model::Model, location: LocationId) -> usize {
    model.edges.len() + location.index()
}
