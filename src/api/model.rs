//! Loading a model.

use std::path::Path;

use crate::base::error::Result;
use crate::base::files;
use crate::base::source::SourceFile;
use crate::base::threads::with_deep_stack;
use crate::formats::{self, Additions, Loaded};

/// A model that has been read and checked. Clones share it.
#[derive(Clone)]
pub struct Model(pub(crate) Loaded);

impl Model {
    /// Reads a model in the format that the file's extension names.
    ///
    /// # Errors
    /// If the file cannot be read, or is no valid model.
    pub fn load(path: impl AsRef<Path>) -> Result<Model> {
        let file = files::read(path.as_ref())?;
        with_deep_stack(|| Ok(Model(formats::read(&file, &Additions::default())?)))
    }

    /// Reads a model from `text`, as if from a file called `name`.
    ///
    /// ```
    /// let error = obscov::Model::parse("lamp.toml", "[[edge]]\nguard = 'lit'").err().unwrap();
    /// assert!(error.to_string().contains("lamp.toml:2:10"));
    /// ```
    ///
    /// # Errors
    /// If the text is no valid model.
    pub fn parse(name: &str, text: &str) -> Result<Model> {
        with_deep_stack(|| Ok(Model(formats::read(&SourceFile::new(name, text), &Additions::default())?)))
    }
}
