//! A criterion as it was read, before it is checked against a model.

use std::sync::Arc;

use super::document::{Document, Kind};
use super::facts::Domain;
use super::label::Transition;
use crate::base::error::Result;
use crate::base::source::SourceFile;
use crate::base::toml_file::TomlFile;

pub struct Definition {
    /// The file's stem is the criterion's name.
    pub file: Arc<SourceFile>,
    pub body: Body,
}

pub enum Body {
    /// An observer file, with rules or a scenario.
    Document(Box<Document>),
    /// A test purpose that was read from some other format.
    Purpose(Vec<Transition>),
}

impl Definition {
    /// Reads an observer file.
    pub fn parse(file: Arc<SourceFile>) -> Result<Self> {
        Ok(Definition { body: Body::Document(TomlFile(file.clone()).parse()?), file })
    }

    pub fn is_purpose(&self) -> bool {
        !matches!(&self.body, Body::Document(document) if document.kind != Kind::Purpose)
    }

    pub fn has_faults(&self) -> bool {
        matches!(&self.body, Body::Document(document) if document.faults)
    }

    /// The built-in domains over which its parameters range.
    pub fn domains(&self) -> Vec<Domain> {
        if let Body::Document(document) = &self.body { document.domains().collect() } else { Vec::new() }
    }
}
