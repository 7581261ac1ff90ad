//! Help with writing models, observers and configs: the built-in criteria, files to start from, and JSON Schemas.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::toml_file::TomlFile;
use crate::base::{files, replace};
use crate::criteria::built_in::{self, BUILT_IN};
use crate::criteria::document::Document;

/// A coverage criterion, with the observer file that defines it.
#[derive(Clone, Debug, Serialize)]
pub struct Criterion {
    /// Its file's stem.
    pub name: String,
    /// What it asks for.
    pub description: String,
    /// The text of its file.
    pub observer: String,
}

impl Criterion {
    /// The criteria that ship with obscov.
    pub fn built_in() -> Vec<Criterion> {
        BUILT_IN.iter().map(|(name, _)| Criterion::named(name).expect("a shipped observer is valid")).collect()
    }

    /// Whether `name` is that of a built-in criterion, in any letter case.
    pub fn is_built_in(name: &str) -> bool {
        built_in::find(name).is_some()
    }

    /// The built-in criterion called `name`, or else the observer in the file of that name.
    ///
    /// # Errors
    /// If there is neither, or the file is no observer.
    pub fn named(name: &str) -> Result<Criterion> {
        let file = built_in::source(name)?;
        let document: Document = TomlFile(file.clone()).parse()?;
        Ok(Criterion { name: file.stem(), description: document.description, observer: file.text.clone() })
    }
}

/// Writes a small model, an observer and a config into `folder`, which is made if it is missing. Gives their paths, in
/// that order.
///
/// # Errors
/// If a file cannot be written. If one of them exists already, none is written.
pub fn init(folder: impl AsRef<Path>) -> Result<[PathBuf; 3]> {
    const FILES: [(&str, &str); 3] = [
        ("model.toml", include_str!("../../templates/init/model.toml")),
        ("retry.toml", include_str!("../../templates/init/retry.toml")),
        ("obscov.toml", include_str!("../../templates/init/obscov.toml")),
    ];
    let folder = folder.as_ref();
    let paths = FILES.map(|(name, _)| folder.join(name));
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        let error = Error::usage(format!("{} exists already, so nothing was written", taken.display()));
        return Err(error.help("name another folder: `obscov init FOLDER`"));
    }
    std::fs::create_dir_all(folder).map_err(|cause| files::cannot("create", folder, cause))?;
    for (path, (_, text)) in paths.iter().zip(FILES) {
        replace::file(path, |out| out.write_all(text.as_bytes()))?;
    }
    Ok(paths)
}

/// A kind of TOML file that obscov reads. Needs the feature `cli`.
#[cfg(feature = "cli")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum FileKind {
    /// A model in obscov's own format.
    Model,
    /// A coverage criterion, test purpose or scenario.
    Observer,
    /// What `--config` reads.
    Config,
}

#[cfg(feature = "cli")]
impl FileKind {
    /// The JSON Schema of such files. For a config it has only the `[log]` table; `obscov schema` adds the options.
    pub fn schema(self) -> serde_json::Value {
        // Draft 7 is the one that TOML editors read.
        let generator = schemars::generate::SchemaSettings::draft07().into_generator();
        let (name, mut schema) = match self {
            Self::Model => ("model", generator.into_root_schema_for::<crate::formats::native::document::Document>()),
            Self::Observer => ("observer", generator.into_root_schema_for::<Document>()),
            Self::Config => ("config", generator.into_root_schema_for::<super::config::Config>()),
        };
        schema.insert("title".to_owned(), format!("obscov {name}").into());
        // Serialising puts the title and the type first, as people expect them.
        serde_json::json!(schema)
    }
}
