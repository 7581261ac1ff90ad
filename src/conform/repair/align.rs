//! Aligns a stored test with a path of the model: a beam search for the least edit distance, in the product of the
//! model with the test.
//!
//! There is a layer of states for each stored observation. A step that replaces observations leads to a later layer, and
//! so does leaving one out. A step that needs no input may also be added, which stays within the layer. Inputs are never
//! added, and one is left out only if no state of its layer takes it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use indexmap::map::Entry;

use super::candidates::Candidates;
use super::difference::{self, Cost, Match, NEW_LINE, Origins};
use super::inputs::WantedInput;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, Set};
use crate::conform::monitor::query::{Opening, StepQuery};
use crate::criteria::replay::Path;
use crate::formats::trace::stored::{Planned, StoredLine};
use crate::model::lang::program::Direction;
use crate::semantics::step::{Choice, Step};
use crate::semantics::zone_graph::ZoneState;

/// How many states of each layer are expanded at first.
const NARROW_BEAM: usize = 8;
/// If that loses a line, a second search expands up to this many of each layer, and about this many in all.
const WIDE_BEAM: usize = 512;
const MOST_EXPANSIONS: usize = 20_000;
/// A state that costs this much more than the best of its layer is expanded only in search of a way to take an input.
const SLACK: Cost = 8 * NEW_LINE;

pub struct Alignment {
    pub path: Path,
    /// One for each step.
    pub origins: Vec<Origins>,
    pub lost_inputs: usize,
    cost: Cost,
}

pub struct Aligner<'a> {
    pub candidates: Candidates<'a>,
    /// The edges that the suite's lines name.
    pub named_edges: Set<&'a str>,
    pub budget: &'a Budget,
}

/// The cheapest known way to a state.
#[derive(Clone, Default)]
struct Arrival {
    cost: Cost,
    /// The expanded state that it comes from.
    parent: Option<usize>,
    /// `None` if an observation was left out.
    step: Option<(Choice, Origins)>,
}

type Layer = OrderedMap<ZoneState, Arrival>;

/// One search.
struct Beam<'t> {
    planned: &'t [Planned<'t>],
    width: usize,
    /// The layers that lie ahead, by the position of their observation.
    layers: BTreeMap<usize, Layer>,
    expanded: Vec<Arrival>,
    /// Whether a state was passed over for lack of room.
    is_narrowed: bool,
}

impl Aligner<'_> {
    /// The path begins with `prefix`. `inputs` has one entry for each of `planned`.
    pub fn align(
        &mut self,
        prefix: &[Choice],
        planned: &[Planned],
        inputs: &[Option<WantedInput>],
    ) -> Result<Alignment> {
        let (narrow, is_narrowed) = self.search(prefix, planned, inputs, NARROW_BEAM)?;
        let keeps_all = narrow.origins.iter().flatten().flatten().count() == planned.len();
        let width = WIDE_BEAM.min(MOST_EXPANSIONS / planned.len().max(1));
        if keeps_all || !is_narrowed || width <= NARROW_BEAM {
            return Ok(narrow);
        }
        let (wide, _) = self.search(prefix, planned, inputs, width)?;
        Ok(std::cmp::min_by_key(narrow, wide, |found| (found.lost_inputs, found.cost)))
    }

    /// Also tells whether a wider beam would have looked further.
    fn search(
        &mut self,
        prefix: &[Choice],
        planned: &[Planned],
        inputs: &[Option<WantedInput>],
        width: usize,
    ) -> Result<(Alignment, bool)> {
        let mut start = self.candidates.zone_graph.first()?;
        for choice in prefix {
            let taken = self.candidates.zone_graph.take(&start, choice)?;
            (_, start) = taken.ok_or_else(|| Error::internal("the preamble is no path of the model"))?;
        }
        let layers = BTreeMap::from([(0, Layer::from_iter([(start, Arrival::default())]))]);
        let mut beam = Beam { planned, width, layers, expanded: Vec::new(), is_narrowed: false };
        loop {
            let (position, layer) = beam.layers.pop_first().expect("each layer leads to a later one");
            if position == planned.len() {
                let best = layer.into_values().min_by_key(|arrival| arrival.cost).expect("no layer is empty");
                return Ok((beam.alignment(prefix, &best), beam.is_narrowed));
            }
            self.expand(&mut beam, position, layer, inputs[position].as_ref())?;
        }
    }

    /// Expands the cheapest states of the `layer` at `position`.
    fn expand(
        &mut self,
        beam: &mut Beam,
        position: usize,
        mut layer: Layer,
        input: Option<&WantedInput>,
    ) -> Result<()> {
        let (model, planned) = (&**self.candidates.problem.model(), beam.planned[position]);
        let is_known_input = input.is_some_and(|input| !input.is_guess && !input.meanings.is_empty());
        let mut queue = BinaryHeap::from_iter(layer.values().zip(0..).map(|(arrival, at)| Reverse((arrival.cost, at))));
        let least = queue.peek().map_or(0, |Reverse((cost, _))| *cost);
        let (mut is_taken, mut left_out) = (false, Vec::new());

        while let Some(Reverse((cost, at))) = queue.pop() {
            let (state, arrival) =
                layer.get_index(at).map(|(state, own)| (state.clone(), own.clone())).expect("it was queued");
            let is_seeking = is_known_input && !is_taken;
            if arrival.cost < cost {
                continue;
            } else if !is_seeking && cost > least + SLACK {
                break;
            } else if left_out.len() >= beam.width * if is_seeking { NARROW_BEAM } else { 1 } {
                beam.is_narrowed = true;
                break;
            } else if let Some(cut) = self.budget.cut(0) {
                return Err(Error::limit(cut.to_string()));
            }
            let parent = Some(beam.expanded.len());
            beam.expanded.push(arrival);
            left_out.push((state.clone(), Arrival { cost: cost + difference::of_losing(planned), parent, step: None }));

            let own_steps = self.candidates.from(&state, StepQuery::SILENT_STEP, planned.line)?;
            let replacing = match input {
                Some(input) => self.steps_taking(&state, input, planned.line)?,
                None => own_steps.clone(),
            };
            for (step, target) in replacing {
                let Match { origins, cost: more, next } =
                    difference::matched(model, &self.named_edges, &step, beam.planned, position);
                let arrival = Arrival { cost: cost + more, parent, step: Some((step.choice, origins)) };
                offer(beam.layers.entry(next).or_default(), target, arrival);
                is_taken = true;
            }
            for (step, target) in own_steps {
                let cost = cost + difference::of_adding(&step);
                let offered =
                    offer(&mut layer, target, Arrival { cost, parent, step: Some((step.choice, Vec::new())) });
                queue.extend(offered.map(|at| Reverse((cost, at))));
            }
        }

        if !is_known_input || !is_taken {
            for (state, arrival) in left_out {
                offer(beam.layers.entry(position + 1).or_default(), state, arrival);
            }
        }
        Ok(())
    }

    fn steps_taking(
        &mut self,
        from: &ZoneState,
        input: &WantedInput,
        line: &StoredLine,
    ) -> Result<Vec<(Step, ZoneState)>> {
        let semantics = &self.candidates.problem.semantics;
        let leaving = semantics.locations(&from.state).flat_map(|at| &semantics.model.locations[at].leaving);
        let offered: Set<_> = leaving.filter_map(|&edge| semantics.model.edges[edge].input).collect();
        let mut steps = Vec::new();
        for (action, values) in input.meanings.iter().filter(|(action, _)| offered.contains(action)) {
            let query = StepQuery { opening: Opening::Input(*action, values), pins: None };
            steps.extend(self.candidates.from(from, query, line)?);
        }
        Ok(steps)
    }
}

/// Gives the position of `state` in the `layer` if this `arrival` is the cheapest so far.
fn offer(layer: &mut Layer, state: ZoneState, arrival: Arrival) -> Option<usize> {
    match layer.entry(state) {
        Entry::Occupied(known) if known.get().cost <= arrival.cost => None,
        entry => Some(entry.insert_entry(arrival).index()),
    }
}

/// How many inputs of `planned` are none of the `origins`.
pub fn lost_inputs(planned: &[Planned], origins: &[Origins]) -> usize {
    let is_input = |planned: &&Planned| planned.observation.direction() == Some(Direction::Input);
    let kept = origins.iter().flatten().flatten().map(|&origin| &planned[origin]);
    planned.iter().filter(is_input).count() - kept.filter(is_input).count()
}

impl Beam<'_> {
    fn alignment(&self, prefix: &[Choice], last: &Arrival) -> Alignment {
        let arrivals = std::iter::successors(Some(last), |arrival| Some(&self.expanded[arrival.parent?]));
        let mut steps = Vec::from_iter(arrivals.filter_map(|arrival| arrival.step.clone()));
        steps.extend(prefix.iter().rev().map(|choice| (choice.clone(), Vec::new())));
        let (path, origins): (Path, Vec<Origins>) = steps.into_iter().rev().unzip();
        Alignment { path, lost_inputs: lost_inputs(self.planned, &origins), origins, cost: last.cost }
    }
}
