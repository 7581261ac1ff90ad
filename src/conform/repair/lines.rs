//! Turns a repaired test into edits of its stored lines. A line keeps all that has not changed.

use super::difference::{has_action, has_arguments};
use crate::formats::trace::observation::Sign;
use crate::formats::trace::record::Key;
use crate::formats::trace::stored::{Edits, NewLine, Planned, StoredLine, StoredTest, argument_called};
use crate::formats::trace::write::{self, Event};
use crate::generate::test::Test;
use crate::model::Model;

/// An event of the repaired test.
pub struct Placed<'t> {
    pub event: Event,
    /// The stored line that it comes from, and the keys in which it differs.
    origin: Option<(&'t StoredLine, Vec<Key>)>,
}

impl Placed<'_> {
    /// Whether it says that the system stays silent, which is no part of a path.
    pub fn is_silence(&self) -> bool {
        self.event.quiet || (self.event.end && self.event.time.is_some())
    }
}

/// The events of `test`, which repairs `stored`, and its end if it has one. `origins` has those of each step's events.
/// If it `keeps_silences`, they stand between the steps where they stood.
pub fn placed<'t>(
    model: &Model,
    stored: &'t StoredTest,
    test: &Test,
    origins: &[Vec<Option<Planned<'t>>>],
    keeps_silences: bool,
) -> Vec<Placed<'t>> {
    let is_kept_silence = |planned: &Planned| keeps_silences && matches!(planned.observation.sign, Sign::Quiet);
    let mut silences = stored.observations().filter(is_kept_silence).peekable();
    let silence = |Planned { line, .. }| Placed {
        event: Event { time: line.time, ..Event::quiet() },
        origin: Some((line, Vec::new())),
    };

    let mut placed = Vec::new();
    for (step, origins) in test.steps.iter().zip(origins) {
        let first_line = origins.iter().flatten().next().map_or(0, |origin| origin.line.number);
        placed.extend(std::iter::from_fn(|| silences.next_if(|own| own.line.number < first_line)).map(silence));
        for (position, event) in write::step_events(model, step).into_iter().enumerate() {
            let origin = origins.get(position).copied().flatten().map(|origin| {
                let (stored, message) = (origin.observation, step.messages.get(position));
                let has_action = has_action(stored, message);
                let has_arguments = has_action && has_arguments(model, stored, message);
                (origin.line, changed_keys(origin, &event, has_action, has_arguments))
            });
            placed.push(Placed { event, origin });
        }
    }
    placed.extend(silences.map(silence));

    if let Some(line) = stored.lines.last().filter(|last| last.ends) {
        let is_bare = line.observations.is_empty();
        let time = line.time.filter(|_| is_bare && keeps_silences);
        let keys = Vec::from_iter((is_bare && time != line.time).then_some(Key::Time));
        placed.push(Placed { event: Event { time, ..Event::end() }, origin: Some((line, keys)) });
    }
    placed
}

fn changed_keys(
    Planned { line, part, observation }: Planned,
    event: &Event,
    has_action: bool,
    has_arguments: bool,
) -> Vec<Key> {
    let has_surplus =
        observation.outdated.is_some() && line.args.keys().any(|name| argument_called(&event.args, name).is_none());
    let (edges, select) = if part == 0 { (&line.edges[..], &line.select[..]) } else { Default::default() };
    let changes = [
        (Key::Time, event.time != line.time),
        (Key::Input, !has_action),
        (Key::Output, !has_action),
        (Key::Args, !has_arguments || has_surplus),
        (Key::Edges, event.edges != edges),
        (Key::Select, event.select != select),
    ];
    changes.into_iter().filter(|&(_, has_changed)| has_changed).map(|(key, _)| key).collect()
}

/// The edits after which the lines of `stored` have the `placed` events. With none, they remove the test.
pub fn edits(stored: &StoredTest, placed: Vec<Placed>) -> Edits {
    let mut edits = Edits::from_iter(stored.lines.iter().map(|line| (line.number, Vec::new())));
    let name = Some(stored.name.clone()).filter(|name| !name.is_empty());
    let named = |event: &Event| Event { test: name.clone(), ..event.clone() };
    let number_of = |placed: &Placed| placed.origin.as_ref().map(|(line, _)| line.number);

    let mut number = stored.lines[0].number;
    for group in placed.chunk_by(|one, next| number_of(one) == number_of(next)) {
        number = number_of(&group[0]).unwrap_or(number);
        // A line that does not name its test relies on the one before.
        let follows_a_gap = edits.range(..number).next_back().is_some_and(|(_, lines)| lines.is_empty());
        let lines = edits.entry(number).or_default();
        let is_unused = !lines.iter().any(|line| matches!(line, NewLine::Edited(..)));
        let mut fresh = group;
        if let Some((line, changed)) = group[0].origin.as_ref().filter(|_| is_unused) {
            let parts = line.observations.len() + usize::from(line.ends);
            let is_unchanged = |placed: &Placed| placed.origin.as_ref().is_some_and(|(_, keys)| keys.is_empty());
            // A line with several events stays whole only while just the first has changed, and not in its arguments.
            let stays_whole = group.len() == parts
                && group[1..].iter().all(is_unchanged)
                && (line.observations.len() <= 1 || changed.iter().all(|key| matches!(key, Key::Edges | Key::Select)));
            let mut keys = if stays_whole { changed.clone() } else { EVENT_KEYS.to_vec() };
            keys.extend((follows_a_gap && !line.names_its_test).then_some(Key::Test));
            lines.push(NewLine::Edited(named(&group[0].event), keys));
            fresh = if stays_whole { &[] } else { &group[1..] };
        }
        lines.extend(fresh.iter().map(|placed| NewLine::Fresh(named(&placed.event))));
    }
    edits
}

/// All keys that say what happens on a line.
const EVENT_KEYS: [Key; 8] = {
    use Key::*;
    [Time, Input, Output, Args, Edges, Select, Quiet, End]
};
