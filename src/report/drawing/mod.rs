//! A model as a picture: `dot` leaves the layout to Graphviz, and `svg` draws the one that `layout` makes.

pub mod dot;
mod labels;
mod layout;
mod svg;

use std::path::Path;

use crate::api::model::Model;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::threads::with_deep_stack;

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
        DrawingFormat::Svg => svg::draw(&model.0.model),
    })
}
