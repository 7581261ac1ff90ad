//! A model as a picture.

pub mod dot;
mod labels;
mod layout;
pub mod svg;
