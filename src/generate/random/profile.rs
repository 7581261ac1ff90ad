//! An operational profile: how long a use of the system is, and how often each input and kind of argument occurs, and
//! after what delays.

use std::sync::Arc;

use index_vec::IndexVec;
use serde::Deserialize;

use super::delays::Delays;
use crate::base::Map;
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::base::spanned::Spanned;
use crate::base::toml_file::TomlFile;
use crate::model::Model;
use crate::model::lang::check::Checker;
use crate::model::lang::code::Expr;
use crate::model::lang::program::{ActionId, Cell, CellId, Direction};
use crate::model::toml_values::{self as values, Table, Written};
use crate::semantics::clocks::time::Time;

const USUAL_STEPS: u32 = 20;
/// Keeps every sum of weights finite.
const HEAVIEST: f64 = 1e12;

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
struct Document {
    steps: Option<Spanned<i64>>,
    inputs: Table<Spanned<f64>>,
    class: Vec<WrittenClass>,
    delays: WrittenDelays,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, expecting = "a table: `[delays]`")]
struct WrittenDelays {
    earliest: Option<Spanned<f64>>,
    latest: Option<Spanned<f64>>,
    between: Option<Spanned<f64>>,
    longest: Option<Spanned<f64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table: `[[class]]`")]
struct WrittenClass {
    input: Written,
    when: Option<Written>,
    weight: Option<Spanned<f64>>,
}

#[derive(Clone)]
pub struct Profile {
    pub steps: u32,
    /// The weights of those inputs that the profile names.
    pub weights: Map<ActionId, f64>,
    pub classes: Vec<ArgumentClass>,
    pub delays: Delays,
    /// The model's cells, and after them those of the classes' conditions.
    pub cells: IndexVec<CellId, Cell>,
}

#[derive(Clone)]
pub struct ArgumentClass {
    pub input: ActionId,
    pub when: Option<Expr>,
    pub weight: f64,
}

impl Profile {
    pub fn usual(model: &Model) -> Profile {
        let (weights, delays) = (Map::default(), Delays::default());
        Profile { steps: USUAL_STEPS, weights, classes: Vec::new(), delays, cells: model.cells().to_vec() }
    }

    pub fn read(model: &Model, source: &Arc<SourceFile>) -> Result<Profile> {
        let file = TomlFile(source.clone());
        let document: Document = file.parse()?;
        let steps = document.steps.as_ref().map_or(Ok(USUAL_STEPS), |written| steps(&file, written))?;

        let mut weights = Map::default();
        for (name, written) in &document.inputs {
            weights.insert(input(&file, model, name)?, weight(&file, written)?);
        }

        let mut checker = model.checker.clone();
        let classes = document.class.iter().map(|written| class(&file, model, &mut checker, written));
        let classes = classes.collect::<Result<_>>()?;
        Ok(Profile { steps, weights, classes, delays: delays(&file, &document.delays)?, cells: checker.program.cells })
    }
}

fn steps(file: &TomlFile, written: &Spanned<i64>) -> Result<u32> {
    let steps = u32::try_from(*written.get_ref()).ok().filter(|&steps| steps > 0);
    steps.ok_or_else(|| Error::at(&file.span(written), "expected a number of steps, from 1 up"))
}

fn input(file: &TomlFile, model: &Model, written: &Written) -> Result<ActionId> {
    let (name, program) = (values::name(file, written)?, model.program());
    let Some(input) = program.action_named(Direction::Input, &name.text) else {
        return Err(Error::unknown(&name.span, "input", &name.text, program.action_names(Direction::Input)));
    };
    if model.edges.iter().all(|edge| edge.input != Some(input)) {
        let error = Error::at(&name.span, format!("no edge takes `{}`, so no walk can send it", name.text));
        return Err(error.help("a profile names the concrete inputs of a refined one"));
    }
    Ok(input)
}

fn weight(file: &TomlFile, written: &Spanned<f64>) -> Result<f64> {
    let weight = Some(*written.get_ref()).filter(|weight| (0.0..=HEAVIEST).contains(weight));
    weight.ok_or_else(|| Error::at(&file.span(written), format!("expected a weight from 0 to {HEAVIEST:e}")))
}

fn class(file: &TomlFile, model: &Model, checker: &mut Checker, written: &WrittenClass) -> Result<ArgumentClass> {
    let input = input(file, model, &written.input)?;
    let syntax = values::expression(file, written.when.as_ref())?;
    let when = checker.scoped(|checker| {
        checker.expose_all(&model.program().actions[input].declared)?;
        syntax.map(|syntax| checker.guard(&syntax)).transpose()
    })?;
    Ok(ArgumentClass { input, when, weight: weight_or_one(file, &written.weight)? })
}

fn weight_or_one(file: &TomlFile, written: &Option<Spanned<f64>>) -> Result<f64> {
    written.as_ref().map_or(Ok(1.0), |written| weight(file, written))
}

fn delays(file: &TomlFile, written: &WrittenDelays) -> Result<Delays> {
    let length = |own: &Spanned<f64>| {
        Time::from_units(*own.get_ref()).ok_or_else(|| Error::at(&file.span(own), "expected a time from 0 to 10^11"))
    };
    let delays = Delays {
        earliest: weight_or_one(file, &written.earliest)?,
        latest: weight_or_one(file, &written.latest)?,
        between: weight_or_one(file, &written.between)?,
        longest: written.longest.as_ref().map(length).transpose()?,
    };
    match written.earliest.as_ref().filter(|_| delays.earliest + delays.latest + delays.between == 0.0) {
        Some(own) => {
            Err(Error::at(&file.span(own), "one of `earliest`, `latest` and `between` needs a weight above 0"))
        }
        None => Ok(delays),
    }
}
