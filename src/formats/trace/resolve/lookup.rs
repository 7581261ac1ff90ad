//! Looks up one record in a model: names become actions and edges, and JSON becomes values.

use serde_json::value::RawValue;

use crate::base::error::Result;
use crate::base::json_file::cause_of;
use crate::base::{Map, shortened, suggest};
use crate::formats::trace::arguments::Arguments;
use crate::formats::trace::check::missing;
use crate::formats::trace::lines::Line;
use crate::formats::trace::observation::{Observation, Pin, Seen, Sign};
use crate::formats::trace::record::{self, Record};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::spelling::{self, LetterCase};
use crate::formats::trace::values;
use crate::formats::trace::wholes::{self, Scalar};
use crate::model::lang::program::{ActionId, CellId, Direction};
use crate::model::lang::types::Type;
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

impl Lookup<'_> {
    pub fn observations(&self, arguments: &mut Arguments) -> Result<Vec<Observation>> {
        let record = self.record;
        let pins = self.pins()?;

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
        if observations.is_empty() && !pins.is_empty() {
            let names: Vec<&str> = pins.iter().map(|pin| self.model.edges[pin.edge].name.as_str()).collect();
            observations.push(Observation::new(Sign::Step, names.join(" + ")));
        }
        if record.quiet {
            observations.push(Observation::new(Sign::Quiet, "quiet".to_owned()));
        }

        if !pins.is_empty() {
            observations[0].pins = Some(pins);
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

    fn pins(&self) -> Result<Vec<Pin>> {
        const SELECT_RULE: &str = "`select` must be a list of objects";
        let (model, line) = (self.model, self.line);
        if let Some(event) = self.record.typed {
            let selected = |position: usize| Arguments::of_map(model, event.select.get(position), line);
            let edges = event.edges.iter().enumerate();
            return edges.map(|(position, name)| self.pin(self.edge(name)?, selected(position))).collect();
        }
        let names: Vec<String> = self.parse(self.record.edges.as_deref(), "`edges` must be a list of names")?;
        let select = self.record.select.as_deref().filter(|_| !names.is_empty());
        let objects: Vec<Box<RawValue>> = self.parse(select, SELECT_RULE)?;
        let object = |position: usize| objects.get(position).map(|object| object.get());
        let selected = |position| Arguments::of_object(model, object(position), SELECT_RULE, line);
        names.iter().enumerate().map(|(position, name)| self.pin(self.edge(name)?, selected(position)?)).collect()
    }

    fn pin(&self, edge: EdgeId, mut selected: Arguments) -> Result<Pin> {
        let cells = self.model.edges[edge].selects();
        let (selects, _) = self.values(cells, &mut selected)?;
        for whole in self.model.program().wholes(cells).filter(|whole| selects[whole.at.start] == Seen::Unknown) {
            missing::refuse_typo(self.line, &selected.unclaimed(), whole.name)?;
        }
        Ok(Pin { edge, selects })
    }

    fn edge(&self, name: &str) -> Result<EdgeId> {
        let known = || self.model.edges.iter().map(|edge| edge.name.as_str());
        let spelt_otherwise = || spelling::find(known(), name, LetterCase::Matters).map(EdgeId::from);
        self.edges.get(name).copied().or_else(spelt_otherwise).ok_or_else(|| {
            let error = self.line.error_about(name, format!("the model has no edge `{name}`"));
            error.maybe_help(suggest::hint(name, known()))
        })
    }

    /// Parses a JSON field, which is empty if it is left out. `rule` begins the error.
    fn parse<T: serde::de::DeserializeOwned + Default>(&self, field: Option<&str>, rule: &str) -> Result<T> {
        let Some(text) = field else { return Ok(T::default()) };
        serde_json::from_str(text).map_err(|cause| self.line.error_about(text, format!("{rule}: {}", cause_of(&cause))))
    }
}
