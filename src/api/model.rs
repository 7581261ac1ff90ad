//! Loading a model, and converting one to TOML.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use crate::base::budget::{Budget, Interrupt};
use crate::base::error::Result;
use crate::base::files;
use crate::base::source::SourceFile;
use crate::base::threads::with_deep_stack;
use crate::formats::{self, Loaded, ReadOptions, b};
use crate::model::lang::program::Direction;
use crate::model::lang::types::{Origin, Type};

/// What a model's own file does not say.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct LoadOptions {
    /// Other files of the same GraphWalker model.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub with: Vec<PathBuf>,
    /// The vertex or edge at which a GraphWalker model starts, or the initial node of a DOT graph.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub start_at: Option<String>,
    /// The node of a Lustre program to read, in place of its main node.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub node: Option<String>,
    /// Variables of a GraphWalker model that test code sets.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub external: Vec<String>,
    /// The unmarked labels of an .aut or DOT file that are outputs, such as 'deliver*'.
    #[cfg_attr(feature = "cli", arg(long, value_name = "GLOB"))]
    pub outputs: Vec<String>,
    /// The processes that are the system under test; channels to the others become inputs and outputs.
    ///
    /// An entry may have wildcards, and may list several with commas: `A,B(0,1)` names two.
    #[cfg_attr(feature = "cli", arg(long, value_name = "PROCESS"))]
    pub system: Vec<String>,
    /// The members of a B machine's deferred set, as in USER=3. A number alone is for all of them. The default is 2.
    #[cfg_attr(feature = "cli", arg(long, value_name = "[SET=]N"))]
    pub set_size: Vec<String>,
    /// A B machine's MAXINT, at which NAT and INT end. The default is 3.
    #[cfg_attr(feature = "cli", arg(long, value_name = "INT", allow_negative_numbers = true))]
    pub maxint: Option<i32>,
    /// A B machine's MININT, at which INT begins. The default is -1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "INT", allow_negative_numbers = true))]
    pub minint: Option<i32>,
    /// The most members of a set or a sequence that a B machine does not bound. The default is 16.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub max_members: Option<u16>,
    /// Reading a B machine fails if it takes longer than this and a grace period.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub time_limit: Option<Duration>,
    /// Lets another thread end the reading of a B machine.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub interrupt: Interrupt,
}

impl LoadOptions {
    /// All files of the model at `path`, such as the machines that a B machine includes. No output should replace them.
    pub fn files(&self, path: &Path) -> Vec<PathBuf> {
        let referred = with_deep_stack(|| formats::referred_files(path));
        [vec![path.to_owned()], self.with.clone(), referred].concat()
    }

    fn additions(&self) -> Result<ReadOptions> {
        Ok(ReadOptions {
            files: self.with.iter().map(|path| files::read(path)).collect::<Result<_>>()?,
            start_at: self.start_at.clone(),
            node: self.node.clone(),
            external: self.external.clone(),
            outputs: self.outputs.clone(),
            system: self.system.iter().flat_map(|list| split_names(list)).collect(),
            sizes: b::Options {
                set_sizes: self.set_size.iter().map(|size| size.parse()).collect::<Result<_>>()?,
                maxint: self.maxint,
                minint: self.minint,
                max_members: self.max_members,
            },
            budget: Some(Budget::new(self.time_limit.unwrap_or(Duration::MAX), usize::MAX, self.interrupt.clone())),
        })
    }
}

/// Splits at the commas that are not within parentheses.
fn split_names(list: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = |next: char| {
        depth += i32::from(next == '(') - i32::from(next == ')');
        next == ',' && depth == 0
    };
    list.split(is_separator).map(String::from).collect()
}

/// A model that has been read and checked. Clones share it.
#[derive(Clone)]
pub struct Model(pub(crate) Loaded);

impl Model {
    /// Reads a model in the format that the file's extension names.
    ///
    /// # Errors
    /// If the file cannot be read, or is no valid model.
    pub fn load(path: impl AsRef<Path>) -> Result<Model> {
        Model::load_with(path, &LoadOptions::default())
    }

    /// Reads a model as [`load`](Self::load) does, with what its file does not say.
    ///
    /// # Errors
    /// If a file cannot be read or is no valid model, or an option does not fit the model.
    pub fn load_with(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Model> {
        let file = files::read(path.as_ref())?;
        with_deep_stack(|| Ok(Model(formats::read(&file, &options.additions()?)?)))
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
        with_deep_stack(|| Ok(Model(formats::read(&SourceFile::new(name, text), &ReadOptions::default())?)))
    }

    /// The name of each input, with the names of its parameters.
    pub fn inputs(&self) -> Vec<(&str, Vec<&str>)> {
        let program = self.0.model.program();
        let inputs = program.actions.iter().filter(|action| action.direction == Direction::Input);
        inputs.map(|input| (&*input.name, program.wholes(&input.parameters).map(|own| own.name).collect())).collect()
    }

    /// Its `inputs` and its `outputs`, each with the type of each parameter. A type is a pair: `"int"`, `"bool"` or `"id"`
    /// with `null`, `"enum"` with its literals, `"struct"` with its fields' types, or `"optional"`, `"list"` or `"set"`
    /// with the type of what it holds.
    pub fn types(&self) -> Value {
        let program = self.0.model.program();
        let actions = |direction| {
            let own = program.actions.iter().filter(|action| action.direction == direction);
            Value::from_iter(own.map(|action| {
                let parameters = program.wholes(&action.parameters).map(|own| (own.name, described(own.ty)));
                (&action.name, Value::from_iter(parameters))
            }))
        };
        json!({ "inputs": actions(Direction::Input), "outputs": actions(Direction::Output) })
    }

    /// Whether it has clocks.
    pub fn is_timed(&self) -> bool {
        self.0.model.is_timed()
    }
}

fn described(ty: &Type) -> Value {
    match ty {
        Type::Bool => json!(["bool", null]),
        Type::Enum(list) if list.origin == Origin::Opaque => json!(["id", null]),
        Type::Enum(list) if list.origin != Origin::Numbers => json!(["enum", Value::from_iter(list.names())]),
        Type::Optional(inner) => json!(["optional", described(inner)]),
        Type::List { element, .. } | Type::Array { element, .. } => json!(["list", described(element)]),
        Type::Set(member) | Type::WideSet(member) => json!(["set", described(member)]),
        Type::Struct(fields) => {
            json!(["struct", Value::from_iter(fields.iter().map(|(name, ty)| (name, described(ty))))])
        }
        _ => json!(["int", null]),
    }
}

/// The GraphWalker, DOT or `.aut` model at `path`, as the text of a TOML model.
///
/// # Errors
/// As [`Model::load_with`], or if the model is in another format.
pub fn convert(path: impl AsRef<Path>, options: &LoadOptions) -> Result<String> {
    let file = files::read(path.as_ref())?;
    with_deep_stack(|| formats::as_toml(&file, &options.additions()?))
}
