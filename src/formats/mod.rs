//! The readers of model files. Each gives the same kind of `Model`, with a `Provenance` beside it.
//!
//! Start at `FORMATS`. To add a format, write a module that feeds `model::builder`, or that fills a `Machine` if its
//! models have a single process, and add a row to that table. `trace` reads and writes logs and suites.

/// A `&'static Regex` that is compiled at its first use.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*REGEX
    }};
}

pub mod aut;
pub mod b;
mod convert;
mod dot;
mod graphwalker;
mod lts;
mod lustre;
mod machine;
pub mod native;
pub mod provenance;
pub mod trace;
mod uppaal;
mod xml;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::machine::Machine;
use self::provenance::Provenance;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::source::SourceFile;
use crate::model::{Model, passes};

/// The options that say how a model is read.
#[derive(Default)]
pub struct ReadOptions {
    pub files: Vec<Arc<SourceFile>>,
    /// The name or id of the element at which walks begin.
    pub start_at: Option<String>,
    /// The main node of a Lustre program.
    pub node: Option<String>,
    /// Variables of a GraphWalker model that test code sets.
    pub external: Vec<String>,
    /// Patterns for the unmarked labels of an Aldebaran or DOT file that are outputs.
    pub outputs: Vec<String>,
    /// Patterns for the processes that are the system under test. The others are its environment.
    pub system: Vec<String>,
    pub sizes: b::Options,
    /// For a reader that may work for long.
    pub budget: Option<Budget>,
}

/// A model that has been read, with its provenance. Clones share both.
#[derive(Clone)]
pub struct Loaded {
    pub model: Arc<Model>,
    pub provenance: Arc<Provenance>,
}

type Reader<T> = fn(&Arc<SourceFile>, &ReadOptions) -> Result<T>;

struct Format {
    /// As in "DOT models".
    name: &'static str,
    extensions: &'static [&'static str],
    /// The options that the format takes, besides `--system`, which every format takes.
    options: &'static [&'static str],
    read: Reader<(Model, Provenance)>,
    /// Gives what `convert` writes as TOML.
    convert: Option<Reader<Machine>>,
}

static FORMATS: &[Format] = &[
    Format {
        name: "TOML",
        extensions: &["toml"],
        options: &[],
        read: |file, _| Ok((native::read(file)?, Provenance { has_else: true, ..Provenance::default() })),
        convert: Some(|file, _| Err(Error::usage(format!("{} is TOML already", file.name)))),
    },
    Format {
        name: "UPPAAL",
        extensions: &["xml", "xta", "ta"],
        options: &[],
        read: |file, _| uppaal::read(file),
        convert: None,
    },
    Format { name: "Lustre", extensions: &["lus"], options: &["--node"], read: lustre::read, convert: None },
    Format {
        name: "GraphWalker",
        extensions: &["json", "graphml"],
        options: &["--with", "--start-at", "--external"],
        read: |file, additions| graphwalker::read(file, additions)?.into_model(),
        convert: Some(|file, additions| graphwalker::read(file, additions)?.machine()),
    },
    Format {
        name: ".aut",
        extensions: &["aut"],
        options: &["--outputs"],
        read: |file, additions| aut::read(file, additions)?.into_model(),
        convert: Some(aut::read),
    },
    Format {
        name: "DOT",
        extensions: &["dot", "gv"],
        options: &["--start-at", "--outputs"],
        read: |file, additions| dot::read(file, additions)?.into_model(),
        convert: Some(dot::read),
    },
    Format { name: "B", extensions: &["mch"], options: &b::Options::NAMES, read: b::read, convert: None },
];

impl ReadOptions {
    /// The names of the options that are set, and that only some formats take.
    fn given(&self) -> impl Iterator<Item = &'static str> {
        let options = [
            ("--with", !self.files.is_empty()),
            ("--start-at", self.start_at.is_some()),
            ("--node", self.node.is_some()),
            ("--external", !self.external.is_empty()),
            ("--outputs", !self.outputs.is_empty()),
        ];
        let options = options.into_iter().chain(b::Options::NAMES.into_iter().zip(self.sizes.given()));
        options.filter_map(|(option, is_given)| is_given.then_some(option))
    }
}

/// The format that the extension of `file` names. Fails unless it takes all the options that are set.
fn format_of(file: &SourceFile, additions: &ReadOptions) -> Result<&'static Format> {
    let extension = files::extension(&file.name);
    let Some(format) = FORMATS.iter().find(|format| format.extensions.contains(&extension.as_str())) else {
        let known = Vec::from_iter(FORMATS.iter().flat_map(|format| format.extensions).copied());
        let error = Error::input(format!("cannot tell the format of the model {}", file.name));
        return Err(error.help(format!("a model's extension is one of .{}", known.join(", ."))));
    };
    if let Some(option) = additions.given().find(|option| !format.options.contains(option)) {
        let others = FORMATS.iter().filter(|other| other.options.contains(&option));
        let names = Vec::from_iter(others.map(|other| other.name)).join(" and ");
        return Err(Error::usage(format!("{option} is for {names} models, and {} is none", file.name)));
    }
    Ok(format)
}

/// Reads `file` in the format that its extension names.
pub fn read(file: &Arc<SourceFile>, additions: &ReadOptions) -> Result<Loaded> {
    let (model, mut provenance) = (format_of(file, additions)?.read)(file, additions)?;
    let model = passes::draw_boundary(model, &additions.system)?;
    if !model.unobserved_broadcasts.is_empty() {
        let names = model.unobserved_broadcasts.join("`, `");
        let what =
            "tests do not expect the broadcasts that the environment never receives, and logs may have them or not";
        provenance.notes.push(format!("{what}: `{names}`"));
    }
    Ok(Loaded { model: model.into(), provenance: provenance.into() })
}

/// The other files that belong to the model at `path`, as far as that can be read.
pub fn referred_files(path: &Path) -> Vec<PathBuf> {
    let is_machine = files::extension(path) == "mch" && path.is_file();
    let machines = is_machine.then(|| files::read(path).ok()).flatten().map(|file| b::referred_files(&file));
    // The queries of an UPPAAL model may stand in a file beside it.
    let queries = Some(path.with_extension("q")).filter(|queries| queries.is_file());
    machines.into_iter().flatten().chain(queries).collect()
}

/// Reads `file`, and gives the same model as the text of a TOML file.
pub fn as_toml(file: &Arc<SourceFile>, additions: &ReadOptions) -> Result<String> {
    let Format { name, convert, .. } = format_of(file, additions)?;
    let Some(convert) = convert else {
        return Err(Error::usage(format!("{name} models cannot be converted: every command reads them as they are")));
    };
    let machine = convert(file, additions)?;
    let text = convert::to_toml(&machine);

    // Both forms are checked. The original comes first, so that its errors point into the user's file.
    machine.into_model()?;
    native::read(&SourceFile::new("the converted model", &text))?;
    Ok(text)
}
