//! Looks up one record in a model: names become actions and edges, and JSON becomes values.

use serde_json::value::RawValue;

use crate::base::error::Result;
use crate::base::json_file::cause_of;
use crate::base::{Map, shortened};
use crate::formats::trace::arguments::Arguments;
use crate::formats::trace::lines::Line;
use crate::formats::trace::observation::{Observation, Pin, Seen, Sign};
use crate::formats::trace::record::{self, Record};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::spelling::{self, LetterCase};
use crate::formats::trace::values;
use crate::formats::trace::wholes::{self, Scalar};
use crate::model::lang::program::{ActionId, CellId, Direction};
use crate::model::lang::types::Type;
use crate::model::passes::WAIT;
use crate::model::{EdgeId, Model};

/// Reports shorten an event to this length.
const MAX_EVENT_CHARS: usize = 200;

pub struct Lookup<'r> {
    pub model: &'r Model,
    pub settings: &'r LogSettings,
    pub edges: &'r Map<&'r str, EdgeId>,
    pub record: &'r Record<'r>,
    pub line: Line<'r>,
}

/// The edges that a line names.
struct Pinning {
    names: Vec<String>,
    /// Or else, what the model lacks.
    pins: Result<Vec<Pin>, String>,
}

impl Lookup<'_> {
    pub fn observations(&self, arguments: &mut Arguments) -> Result<Vec<Observation>> {
        let record = self.record;
        let Pinning { names, pins } = self.pinning()?;

        let mut observations = Vec::new();
        for (name, direction) in
            [(&record.input, Some(Direction::Input)), (&record.action, None), (&record.output, Some(Direction::Output))]
        {
            let Some(name) = name.as_deref() else { continue };
            if self.settings.ignores(name, record.case) {
                // The answer to an ignored request means nothing to the model either.
                break;
            }
            let direction = direction.map_or_else(|| self.direction_of(name), Ok)?;
            if direction == Direction::Input || !self.is_unobserved_broadcast(name) {
                observations.push(self.message(direction, name, arguments)?);
            }
        }
        if observations.is_empty() && names == [WAIT] {
            return Ok(vec![Observation { pins: Some(Vec::new()), ..Observation::new(Sign::End, WAIT.to_owned()) }]);
        }
        if observations.is_empty() && !names.is_empty() {
            observations.push(Observation::new(Sign::Step, names.join(" + ")));
        }
        if record.quiet {
            observations.push(Observation::new(Sign::Quiet, "quiet".to_owned()));
        }

        if !names.is_empty() {
            observations[0].outdated = pins.as_ref().err().map(|reason| reason.as_str().into());
            // Pins that name no edge fit no step.
            observations[0].pins = Some(pins.unwrap_or_default());
        }
        Ok(observations)
    }

    /// Whether `name` is a broadcast that the system may send, but that is no output because the environment never
    /// receives it.
    fn is_unobserved_broadcast(&self, name: &str) -> bool {
        let broadcasts = self.model.unobserved_broadcasts.iter().map(String::as_str);
        spelling::find(broadcasts, name.trim(), self.record.case).is_some()
    }

    fn action(&self, direction: Direction, name: &str) -> Option<ActionId> {
        let program = self.model.program();
        program.action_named(direction, name.trim()).or_else(|| {
            let position = spelling::find(program.action_names(direction), name.trim(), self.record.case)?;
            program.action_named(direction, program.action_names(direction).nth(position)?)
        })
    }

    /// An action that the model lacks counts as an output: the system did what the model forbids.
    fn direction_of(&self, name: &str) -> Result<Direction> {
        if self.action(Direction::Input, name).is_none() {
            return Ok(Direction::Output);
        }
        if self.action(Direction::Output, name).is_some() {
            let message = format!("`{name}` is both an input and an output, so the log must say which");
            return Err(self.line.error_about(name, message));
        }
        Ok(Direction::Input)
    }

    fn message(&self, direction: Direction, name: &str, given: &mut Arguments) -> Result<Observation> {
        let action = self.action(direction, name);
        if action.is_none() {
            self.refuse_call(direction, name)?;
        }
        let parameters = action.map_or(&[][..], |action| &self.model.program().actions[action].parameters);
        let (arguments, formatted) = self.values(parameters, given)?;

        let text = shortened(&spelling::call(name, &formatted), MAX_EVENT_CHARS) + direction.mark();
        Ok(Observation::new(Sign::Message { direction, action, arguments }, text))
    }

    /// `money(2)` is how reports write an event, so people type it too.
    fn refuse_call(&self, direction: Direction, name: &str) -> Result<()> {
        let called = name.split_once('(').and_then(|(head, _)| self.action(direction, head));
        let Some(&first) = called.and_then(|action| self.model.program().actions[action].declared.first()) else {
            return Ok(());
        };
        let parameter = &self.model.cells()[first].name;
        let error = self.line.error_about(name, "arguments do not stand after the action's name");
        Err(error.help(format!("give `{parameter}` in `args`, or in a column of its own")))
    }

    /// The value of each of the `scalars`, and the text of each whole argument as the trace spells it.
    fn values(&self, scalars: &[CellId], given: &mut Arguments) -> Result<(Vec<Seen>, Vec<String>)> {
        let program = self.model.program();
        let declared = Vec::from_iter(program.wholes(scalars).map(|whole| whole.id));
        let (mut seen, mut texts) = (Vec::new(), Vec::new());
        for whole in program.wholes(scalars) {
            let json = given.claim(whole.id, &declared)?;
            texts.push(json.as_ref().map_or("_".to_owned(), values::readable));
            match json {
                Some(json) => seen.extend(self.value(whole.ty, &json)?),
                None => seen.extend(whole.at.map(|_| Seen::Unknown)),
            }
        }
        Ok((seen, texts))
    }

    fn value(&self, ty: &Type, json: &serde_json::Value) -> Result<Vec<Seen>> {
        if let (Type::Int(_), Some(text)) = (ty.without_optional(), json.as_str())
            && values::is_grouped(text)
        {
            return Err(record::ambiguous_separator(self.line, text.trim()));
        }
        let case = self.record.case;
        let Some(scalars) = wholes::from_json(ty, json, case) else { return Ok(vec![Seen::Foreign; ty.size()]) };

        // A pinned line comes from the model, so it names the slots of `id[N]`. A log has the system's own names.
        let seen = |(scalar, ty): (Scalar, Type)| match scalar {
            Scalar::Value(value) => Seen::Value(value),
            Scalar::Name(name) => match values::from_json(&ty, &name, case) {
                Some(slot) if self.record.is_pinned() => Seen::Value(slot),
                _ => Seen::Name(values::plain_text(&name).as_str().into()),
            },
        };
        Ok(scalars.into_iter().zip(ty.scalar_types()).map(seen).collect())
    }

    fn pinning(&self) -> Result<Pinning> {
        const SELECT_RULE: &str = "`select` must be a list of objects";
        let (model, line, typed) = (self.model, self.line, self.record.typed);
        let names: Vec<String> = match typed {
            Some(event) => event.edges.clone(),
            None => self.parse(self.record.edges.as_deref(), "`edges` must be a list of names")?,
        };
        let select = self.record.select.as_deref().filter(|_| !names.is_empty());
        let objects: Vec<Box<RawValue>> = self.parse(select, SELECT_RULE)?;
        let selected = |position: usize| match typed {
            Some(event) => Ok(Arguments::of_map(model, event.select.get(position), line)),
            None => Arguments::of_object(model, objects.get(position).map(|object| object.get()), SELECT_RULE, line),
        };
        let pins = names.iter().enumerate().map(|(position, name)| self.pin(name, selected(position)?));
        Ok(Pinning { pins: pins.collect::<Result<_>>()?, names })
    }

    /// The inner error says what the model lacks.
    fn pin(&self, name: &str, mut selected: Arguments) -> Result<Result<Pin, String>> {
        let Some(edge) = self.edge(name) else { return Ok(Err(format!("the model has no edge `{name}`"))) };
        let cells = self.model.edges[edge].selects();
        let (selects, _) = self.values(cells, &mut selected)?;
        Ok(match selected.unclaimed().first() {
            Some(surplus) => Err(format!("the edge `{name}` selects no `{}`", surplus.name)),
            None => Ok(Pin { edge, selects }),
        })
    }

    fn edge(&self, name: &str) -> Option<EdgeId> {
        let known = self.model.edges.iter().map(|edge| edge.name.as_str());
        self.edges.get(name).copied().or_else(|| spelling::find(known, name, LetterCase::Matters).map(EdgeId::from))
    }

    /// Parses a JSON field, which is empty if it is left out. `rule` begins the error.
    fn parse<T: serde::de::DeserializeOwned + Default>(&self, field: Option<&str>, rule: &str) -> Result<T> {
        let Some(text) = field else { return Ok(T::default()) };
        serde_json::from_str(text).map_err(|cause| self.line.error_about(text, format!("{rule}: {}", cause_of(&cause))))
    }
}
