//! Reads machines in classical B. `docs/b.md` says how they become models.
//!
//! `parse` and `typing` make one `System` of a machine and those that it refers to. `evaluate` runs its text on unknown
//! values, which takes all sets and relations apart into `terms` on scalars. `state` decides which cells hold the
//! constants and variables, and `lower` writes the terms as the model's code. Start at `read`.

mod bounds;
mod evaluate;
mod layout;
mod limits;
mod lower;
mod notation;
mod operators;
mod parse;
mod search;
mod slips;
mod state;
mod step;
mod syntax;
mod terms;
#[cfg(test)]
mod twin;
mod typing;
mod values;

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, Weak};

use self::typing::System;
use super::ReadOptions;
use super::provenance::Provenance;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::{SourceFile, Span};
use crate::base::{OrderedMap, files};
use crate::model::Model;

/// The sizes that B leaves open.
#[derive(Default)]
pub struct Options {
    pub set_sizes: Vec<SetSize>,
    pub maxint: Option<i32>,
    pub minint: Option<i32>,
    pub max_members: Option<u16>,
}

impl Options {
    pub const NAMES: [&str; 4] = ["--set-size", "--maxint", "--minint", "--max-members"];

    /// Whether each of the options in `NAMES` is set.
    pub fn given(&self) -> [bool; 4] {
        [!self.set_sizes.is_empty(), self.maxint.is_some(), self.minint.is_some(), self.max_members.is_some()]
    }
}

/// The size of one deferred set or, with no name, of all others.
pub struct SetSize {
    set: Option<String>,
    size: i64,
}

impl FromStr for SetSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (set, size) = text.split_once('=').map_or((None, text), |(set, size)| (Some(set.trim().to_owned()), size));
        let refusal =
            |_| Error::usage(format!("--set-size takes a number, or a set and one as in USER=3, not `{text}`"));
        Ok(SetSize { set, size: size.trim().parse().map_err(refusal)? })
    }
}

/// The files that machines have named so far.
#[derive(Default)]
struct Files(OrderedMap<PathBuf, Arc<SourceFile>>);

impl Files {
    /// The file `name`, in the folder of the file that names it at `mention`.
    fn beside(&mut self, mention: &Span, name: &str) -> Result<Arc<SourceFile>> {
        let path = Path::new(mention.file_name()).with_file_name(name);
        if self.0.len() >= limits::FILES {
            return Err(Error::at(mention, format!("too many files: the limit is {}", limits::FILES)));
        } else if !self.0.contains_key(&path) {
            if !path.is_file() {
                return Err(Error::at(mention, format!("there is no file {}", path.display())));
            }
            let placed =
                |error: Error| if error.kind() == ErrorKind::Io { Error::at(mention, error.message()) } else { error };
            self.0.insert(path.clone(), files::read(&path).map_err(placed)?);
        }
        Ok(self.0[&path].clone())
    }
}

/// The budget for reading, while that lasts. Work that a later job asks for, such as on faults, has that job's.
#[derive(Default)]
pub struct Reading(Weak<Budget>);

impl Reading {
    fn budget(&self) -> Budget {
        self.0.upgrade().as_deref().cloned().unwrap_or_else(Budget::unlimited)
    }
}

/// The files that the machine in `file` refers to, as far as it can be read.
pub fn referred_files(file: &Arc<SourceFile>) -> Vec<PathBuf> {
    let mut files = Files::default();
    let _ = typing::system(file, &mut files, &Options::default());
    files.0.into_keys().collect()
}

pub fn read(file: &Arc<SourceFile>, options: &ReadOptions) -> Result<(Model, Provenance)> {
    let budget = Arc::new(options.budget.as_ref().map_or_else(Budget::unlimited, Budget::with_grace));
    let mut files = Files::default();
    let system = typing::system(file, &mut files, &options.sizes)?;
    let lowered = lower::model(System { reading: Reading(Arc::downgrade(&budget)), ..system });
    // Work that was cut may have given another model, or another error.
    if let Some(cut) = budget.cut(0) {
        let help = (cut == Cut::TimeLimit).then(|| "raise --time-limit, or make its sets smaller".to_owned());
        return Err(Error::limit(format!("{cut} while reading {}", file.name)).maybe_help(help));
    }
    let (model, provenance) = lowered?;
    Ok((model, Provenance { files: files.0.into_values().collect(), ..provenance }))
}
