//! Turns stimuli into a run of the written model, from which a test gets its edges and its expected outputs.

use super::moves::StateId;
use super::simulator::{Product, Simulator, Stimulus};
use crate::base::Set;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::engines::search::sequential::Search;
use crate::model::Edge;
use crate::semantics::clocks::Bound;
use crate::semantics::clocks::context::ZoneMode;
use crate::semantics::clocks::schedule::Pause;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::precision::Precision;
use crate::semantics::step::{self, Choice, Message, Part, Step};
use crate::semantics::story;
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};

/// The steps that a search for a run may compute, for each input of the test.
const MOST_STEPS_PER_INPUT: u64 = 100_000;

pub struct Run {
    /// With clocks, those that take an input have their times.
    pub steps: Vec<Step>,
    /// With clocks, the test lasts until then.
    pub until: Option<Time>,
}

impl Run {
    pub fn path(&self) -> Vec<Choice> {
        self.steps.iter().map(|step| step.choice.clone()).collect()
    }

    pub fn pause(&self) -> Option<Pause> {
        self.until.map(|until| Pause { after: self.steps.len(), until })
    }
}

/// A run that has the `stimuli` and begins with the steps of `preamble`. Fails on a model error.
pub fn run_of(
    simulator: &mut Simulator,
    stimuli: &[Stimulus],
    preamble: &[Step],
    budget: &Budget,
) -> Result<Option<Run>> {
    let (written, mut stages) = (simulator.written, Vec::new());
    let (mut product, mut now) = (Product::BEFORE_START, 0);
    for &stimulus in stimuli {
        match stimulus {
            Stimulus::Start { .. } => {}
            Stimulus::Wait(time) => now += time.0,
            Stimulus::Input { message, .. } => {
                let input = Some(simulator.moves.messages[message.index()].clone());
                stages.push(Stage { input, time: now, settled: settled(simulator, product) });
            }
        }
        (product, _) = product.after(simulator.react(None, product.pairs, stimulus));
    }
    stages.push(Stage { input: None, time: now, settled: settled(simulator, product) });

    let most_steps = MOST_STEPS_PER_INPUT * stages.len() as u64;
    let mut system =
        AlongInputs { zone_graph: ZoneGraph::new(written, ZoneMode::Monitoring), simulator, stages, preamble };
    let mut search: Search<_, Step, usize> = Search::new(system.initial()?, budget, most_steps);
    while let Some(node) = search.next_node() {
        let traced = |error, search: &Search<_, Step, usize>| {
            let path = Vec::from_iter(search.path_to(node).into_iter().map(|step| step.choice));
            story::with_trace(error, written, "a trace", &path)
        };
        if system.is_end(search.state(node)).map_err(|error| traced(error, &search))? {
            return Ok(Some(Run { steps: search.path_to(node), until: written.model.is_timed().then_some(Time(now)) }));
        }
        for (step, next) in search.expand(&mut system, node).map_err(|error| traced(error, &search))? {
            // The latest stage goes first, as nearly every run can be continued.
            let (stage, next) = (next.stage, search.store(next, Some((node, step))));
            search.enqueue(next, stage);
        }
    }
    Ok(None)
}

/// The states in which the model waits for the next input.
fn settled(simulator: &Simulator, product: Product) -> Set<StateId> {
    simulator.states(product.pairs).into_iter().map(|(state, _)| state).collect()
}

/// The part of a test up to an input, or up to its end.
struct Stage {
    input: Option<Message>,
    /// When it ends, in ticks.
    time: i64,
    settled: Set<StateId>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Point {
    /// The zone is that just after the last step.
    at: ZoneState,
    stage: usize,
    /// How many steps of the preamble have been taken.
    preamble_steps: usize,
}

/// Model × the inputs of a test.
struct AlongInputs<'r, 'a> {
    zone_graph: ZoneGraph<'a>,
    simulator: &'r mut Simulator<'a>,
    stages: Vec<Stage>,
    preamble: &'r [Step],
}

impl AlongInputs<'_, '_> {
    /// The zone of `point` after the delays that end between the two times.
    fn delayed(&mut self, point: &Point, earliest: i64, latest: i64) -> Result<Option<Zone>> {
        let mut zone = point.at.zone.clone();
        if zone.size() == 0 {
            return Ok(Some(zone));
        }
        self.zone_graph.known_context(&point.at.state)?.pass_time(&mut zone);
        let test_clock = zone.size() - 1;
        let fits = zone.constrain(test_clock, 0, Bound::at_most(latest))
            && zone.constrain(0, test_clock, Bound::at_most(-earliest));
        Ok(fits.then_some(zone))
    }

    /// Whether the model can stay silent at `point`: it has no step of its own, or may be on a cycle of silent ones.
    fn is_settled(&mut self, point: &Point) -> Result<bool> {
        let simulator = &mut *self.simulator;
        if !simulator.faults().has_own_steps || simulator.timed.is_some() {
            return Ok(true);
        }
        let state = simulator.moves.widened(simulator.written, &point.at.state);
        Ok(self.stages[point.stage].settled.contains(&state) || simulator.moves.of_model(state, None)?.is_empty())
    }

    fn is_end(&mut self, point: &Point) -> Result<bool> {
        self.zone_graph.check_invariant(&point.at.state)?;
        let &Stage { ref input, time, .. } = &self.stages[point.stage];
        // Silence lasts through its instant, so the run must be able to go on for a tick more.
        let is_last = input.is_none() && point.preamble_steps == self.preamble.len();
        Ok(is_last && self.is_settled(point)? && self.delayed(point, time + 1, time + 1)?.is_some())
    }

    fn add_steps(&mut self, from: &Point, input: Option<&Message>, into: &mut Transitions<Self>) -> Result<()> {
        let (model, time) = (&*self.simulator.written.model, self.stages[from.stage].time);
        let Some(zone) = self.delayed(from, if input.is_some() { time } else { 0 }, time)? else { return Ok(()) };
        let given = self.preamble.get(from.preamble_steps);
        let same_parts = |ours: &Part, theirs: &Part| ours.edge == theirs.edge && ours.values == theirs.values;
        let keep = |choice: &[Part]| {
            let is_given = |given: &Step| {
                given.choice.len() == choice.len()
                    && given.choice.iter().zip(choice).all(|(ours, theirs)| same_parts(ours, theirs))
            };
            step::has_input(model, choice) == input.is_some() && given.is_none_or(is_given)
        };
        let faults = self.simulator.faults();
        let pattern = |id, edge: &Edge| faults.pattern(id, edge, input);
        let steps = self.zone_graph.ask(&from.at.state, &zone, |stepper, source| {
            stepper.all_matching(source, None::<std::iter::Empty<_>>, pattern, keep)
        })?;

        for mut step in steps {
            let Some(at) = self.zone_graph.cross(&from.at.state, &zone, &step)? else { continue };
            step.timing.at = (input.is_some() && model.is_timed()).then_some(Time(time));
            let (stage, preamble_steps) =
                (from.stage + usize::from(input.is_some()), from.preamble_steps + usize::from(given.is_some()));
            into.push((step, Point { at, stage, preamble_steps }));
        }
        Ok(())
    }
}

impl TransitionSystem for AlongInputs<'_, '_> {
    type State = Point;
    type Label = Step;

    fn initial(&mut self) -> Result<Point> {
        Ok(Point { at: self.zone_graph.before_preamble()?, stage: 0, preamble_steps: 0 })
    }

    fn successors(&mut self, from: &Point, _: &Budget, into: &mut Transitions<Self>) -> Result<Precision, Abort> {
        if let Some(input) = self.stages[from.stage].input.clone()
            && (from.preamble_steps < self.preamble.len() || self.is_settled(from)?)
        {
            self.add_steps(from, Some(&input), into)?;
        }
        self.add_steps(from, None, into)?;
        Ok(Precision::Exact)
    }

    fn bytes(point: &Point) -> usize {
        size_of::<Step>() + ZoneGraph::bytes(&point.at)
    }
}
