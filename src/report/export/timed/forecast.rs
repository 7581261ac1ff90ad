//! What a system may do between one event of a test and the next, and when.

use super::history::{History, Run};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, Set};
use crate::model::{Edge, EdgeId};
use crate::report::export::script::{check_budget, too_many_choices, wide_edges};
use crate::semantics::Semantics;
use crate::semantics::clocks::zone::{Origin, Zone};
use crate::semantics::clocks::{Bound, Clock, Constraint};
use crate::semantics::step::{self, Message, Part, Step};
use crate::semantics::zone_graph::ZoneGraph;

/// How many runs of internal steps are followed between two events.
const MAX_SILENT_RUNS: usize = 1_000;
/// How many earlier events may have times that matter at once.
pub const MAX_STAMPS: usize = 32;

#[derive(Default)]
pub struct Forecast {
    /// Each possible output, with the runs that have just shown it.
    pub outputs: OrderedMap<Message, Vec<Run>>,
    pub silences: Vec<Silence>,
}

/// A run that has shown nothing since the last event, with a zone of all times for which that is possible.
pub struct Silence {
    pub run: Run,
    /// Whether time passes in it at all.
    may_delay: bool,
    /// Its timelocks, where time stops and no step is enabled, and all later times. Silence there is no failure.
    pub timelocks: Vec<Zone>,
}

pub struct Move {
    /// The part of the run's zone that allows the step.
    enabled: Zone,
    /// The run after the step, which has yet to show the step's messages.
    pub after: Run,
}

pub struct Forecaster<'a> {
    semantics: &'a Semantics,
    zone_graph: ZoneGraph<'a>,
    budget: Budget,
    wide_edges: Set<EdgeId>,
}

impl<'a> Forecaster<'a> {
    pub fn new(semantics: &'a Semantics, budget: Budget) -> Self {
        let zone_graph = ZoneGraph::reachability(semantics);
        Forecaster { semantics, zone_graph, budget, wide_edges: wide_edges(semantics) }
    }

    fn clocks(&self) -> usize {
        self.semantics.model.program().clocks as usize
    }

    pub fn start(&self) -> History {
        History::initial(self.semantics.initial_state(), self.clocks())
    }

    /// `history` after one more event, which each of `runs` has just shown.
    pub fn extend(&mut self, history: &History, runs: Vec<Run>) -> Result<History> {
        let mut contexts = OrderedMap::default();
        for run in &runs {
            contexts.insert(run.state.clone(), self.zone_graph.known_context(&run.state)?);
        }
        let next = history.extended(runs, |run, clock| contexts[&run.state].row(clock as Clock).is_some());
        if next.stamp_count() > MAX_STAMPS {
            let message = format!("what the system may do depends on the times of over {MAX_STAMPS} earlier events");
            return Err(Error::limit(message));
        }
        Ok(next)
    }

    pub fn forecast(&mut self, history: &History) -> Result<Forecast> {
        let mut forecast = Forecast::default();
        let mut open = history.runs.clone();
        while let Some(mut run) = open.pop() {
            check_budget(&self.budget)?;
            if let Some(output) = run.pending.pop() {
                forecast.outputs.entry(output).or_default().push(run);
                continue;
            }
            self.wait(&mut run)?;
            if forecast.silences.iter().any(|known| run.is_subsumed_by(&known.run)) {
                continue;
            }
            if forecast.silences.len() == MAX_SILENT_RUNS {
                let message = format!("steps that show nothing give over {MAX_SILENT_RUNS} timings between two events");
                return Err(Error::limit(message));
            }
            let moves = self.own_moves(&run)?;
            forecast.silences.push(self.silence(run, &moves)?);
            open.extend(moves.into_iter().rev().map(|own| own.after));
        }
        Ok(forecast)
    }

    fn silence(&mut self, run: Run, moves: &[Move]) -> Result<Silence> {
        let context = self.zone_graph.known_context(&run.state)?;
        let mut timelocks = if context.is_endless() { Vec::new() } else { vec![run.zone.clone()] };
        for own in moves {
            // Without its lower bounds, a zone also has the values that get into it by waiting.
            let ahead = constraints(&own.enabled).filter(|constraint| !context.may_delay || constraint.left != 0);
            timelocks = subtract(timelocks, &ahead.collect::<Vec<_>>());
        }
        timelocks.iter_mut().for_each(|zone| zone.delay(&[]));
        Ok(Silence { run, may_delay: context.may_delay, timelocks })
    }

    /// The runs that have just taken `input`, and the zones in which the system may be in a state that refuses it.
    pub fn send(&mut self, forecast: &Forecast, input: &Message) -> Result<(Vec<Run>, Vec<Zone>)> {
        let (mut taken, mut refused) = (Vec::new(), Vec::new());
        for Silence { run, may_delay, timelocks } in &forecast.silences {
            check_budget(&self.budget)?;
            // A run in which no time passes has moved on before the input comes, unless it is timelocked.
            let mut refusals: Vec<Zone> =
                may_delay.then_some(&run.zone).into_iter().chain(timelocks).cloned().collect();
            for Move { enabled, mut after } in self.moves(run, Some(input))? {
                refusals = subtract(refusals, &constraints(&enabled).collect::<Vec<_>>());
                after.pending.pop();
                taken.push(after);
            }
            refused.extend(refusals);
        }
        Ok((taken, refused))
    }

    /// Lets any time pass that the model allows.
    pub fn wait(&mut self, run: &mut Run) -> Result<()> {
        let context = self.zone_graph.known_context(&run.state)?;
        if context.stopped.iter().any(|&clock| context.row(clock).is_some()) {
            return Err(Error::usage("a clock is stopped in it, and test code keeps only clocks that run"));
        }
        if context.may_delay {
            run.zone.delay(&[]);
            restrict(&mut run.zone, &context.invariant);
        }
        Ok(())
    }

    fn own_moves(&mut self, run: &Run) -> Result<Vec<Move>> {
        let locations = &self.semantics.model.locations;
        let mut edges = self.semantics.locations(&run.state).flat_map(|location| &locations[location].leaving);
        if edges.any(|edge| self.wide_edges.contains(edge)) {
            return Err(too_many_choices());
        }
        self.moves(run, None)
    }

    /// The steps with this input, or with none, whatever outputs they have.
    fn moves(&mut self, run: &Run, input: Option<&Message>) -> Result<Vec<Move>> {
        let model = &*self.semantics.model;
        let pattern = |_, edge: &Edge| {
            let arguments = match edge.input {
                Some(action) => &input.filter(|input| input.action == action)?.arguments[..],
                None => &[],
            };
            Some(arguments.iter().copied().map(Some).chain(edge.selects().iter().map(|_| None)).collect())
        };
        let fits = |choice: &[Part]| step::input(model, choice).as_ref() == input;
        let steps =
            self.zone_graph.stepper.all_matching((&run.state).into(), None::<std::iter::Empty<_>>, pattern, fits)?;
        steps.iter().filter_map(|step| self.take(run, step).transpose()).collect()
    }

    /// `None` if the clocks do not allow the step.
    pub fn take(&mut self, run: &Run, step: &Step) -> Result<Option<Move>> {
        let mut enabled = run.zone.clone();
        if !restrict(&mut enabled, &step.timing.guard) {
            return Ok(None);
        }
        if let Some(fault) = &step.fault {
            return Err(fault.clone());
        }
        let Some(target) = self.zone_graph.context(&step.target)? else { return Ok(None) };

        let first_stamp = self.clocks() + 1;
        let origin = |row: usize| match step.timing.resets.iter().rfind(|reset| reset.clock as usize == row) {
            // A clock that nothing reads goes with a stamp, so that it tells no runs apart.
            _ if row < first_stamp && target.row(row as Clock).is_none() => Origin { row: first_stamp, offset: 0 },
            Some(reset) => Origin { row: reset.source as usize, offset: reset.offset },
            None => Origin { row, offset: 0 },
        };
        for constraint in &target.invariant {
            let (left, right) = (origin(constraint.left as usize), origin(constraint.right as usize));
            let bound = constraint.bound.plus(Bound::at_most(right.offset - left.offset));
            if !enabled.constrain(left.row, right.row, bound) {
                return Ok(None);
            }
        }
        let mut zone = Zone::default();
        zone.rebuild(&enabled, &(0..enabled.size()).map(origin).collect::<Vec<_>>());
        let pending = step.messages.iter().rev().cloned().collect();
        Ok(Some(Move { enabled, after: Run { state: step.target.clone(), pending, zone } }))
    }
}

/// Keeps the part of `zone` that meets `constraints`, and tells whether there is one.
fn restrict(zone: &mut Zone, constraints: &[Constraint]) -> bool {
    constraints.iter().all(|each| zone.constrain(each.left as usize, each.right as usize, each.bound))
}

fn constraints(zone: &Zone) -> impl Iterator<Item = Constraint> {
    let pairs = (0..zone.size()).flat_map(|left| (0..zone.size()).map(move |right| (left, right)));
    let constraint =
        |(left, right)| Constraint { left: left as Clock, right: right as Clock, bound: zone.get(left, right) };
    pairs.map(constraint).filter(|constraint| constraint.bound != Bound::NONE)
}

/// The parts of `zones` that break one of `constraints`.
fn subtract(zones: Vec<Zone>, constraints: &[Constraint]) -> Vec<Zone> {
    let mut parts = Vec::new();
    for mut zone in zones {
        if !restrict(&mut zone.clone(), constraints) {
            parts.push(zone);
            continue;
        }
        for &constraint in constraints {
            let Constraint { left, right, bound } = constraint.negated();
            if zone.allows(left as usize, right as usize, bound) {
                let mut outside = zone.clone();
                restrict(&mut outside, &[constraint.negated()]);
                parts.push(outside);
                restrict(&mut zone, &[constraint]);
            }
        }
    }
    parts
}
