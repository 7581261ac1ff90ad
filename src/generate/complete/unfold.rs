//! Unfolds a model into a Mealy machine, or says why it is none.
//!
//! An input symbol is an input with its arguments, and an output symbol is the list of the outputs that answer it:
//! those of its step, and of the steps that the system then takes by itself.

use super::machine::{INITIAL, Input, Machine, State, Transition, Word};
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{Map, OrderedSet, grouped, limits};
use crate::criteria::replay::Path;
use crate::engines::portfolio::Problem;
use crate::engines::search::sequential::Search;
use crate::model::lang::check::clocks::has_clocks;
use crate::model::{Edge, LocationId, Model};
use crate::semantics::step::{self, Choice, Message, Step};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};
use crate::semantics::{Semantics, story};

/// An estimate of the memory that an unfolded transition takes.
const TRANSITION_BYTES: usize = 160;
/// The steps that the system may take by itself in a row.
const MOST_OWN_STEPS: usize = 100;

pub struct Unfolding<'a> {
    pub machine: Machine,
    semantics: &'a Semantics,
    search: Search<ZoneGraph<'a>, Path>,
    /// The steps that the system takes by itself before the first input.
    opening: Path,
    inputs: OrderedSet<Message>,
    /// The steps of each transition. Where several steps do the same, the first stands for all.
    paths: Map<(State, Input), Path>,
}

/// The error for a limit that is reached before there is any suite. A part of a complete suite is worth nothing.
pub fn cut_short(cut: Cut) -> Error {
    let kind = if cut == Cut::Interrupted { ErrorKind::Interrupted } else { ErrorKind::Limit };
    Error::of_kind(kind, format!("{cut} before a complete suite was found"))
}

fn refusal(edge: &Edge, cause: &str) -> Error {
    Error::at(&edge.span, format!("there can be no complete suite: {cause}")).with_kind(ErrorKind::Usage)
}

fn too_large(what: &str, limit: usize) -> Error {
    Error::limit(format!("the model has more than {} {what}, which is the limit for a complete suite", grouped(limit)))
        .help("narrow the ranges of its variables and arguments, or use `-c faults`")
}

impl<'a> Unfolding<'a> {
    pub fn new(problem: &'a Problem, budget: &Budget) -> Result<Self> {
        let semantics = &problem.semantics;
        refuse_clocks(&semantics.model)?;
        if let Some(reason) = &problem.provenance.under_approximation {
            return Err(Error::usage(format!("there can be no complete suite: {reason}")));
        }
        let sampled = semantics.sampled_edges().map(|edge| &semantics.model.edges[edge]);
        let wide = sampled.map(|edge| (edge.source, edge)).collect();
        let mut unfolder = Unfolder { graph: ZoneGraph::reachability(semantics), wide };
        let traced = |error, path: &[Choice]| story::with_trace(error, semantics, "a shortest trace", path);

        let (first, mut opening) = (unfolder.graph.first()?, Path::new());
        let first = unfolder.settle(first, &mut opening, &mut Vec::new()).map_err(|error| traced(error, &opening))?;
        let mut search: Search<ZoneGraph, Path> = Search::new(first, budget, u64::MAX);
        let (mut inputs, mut outputs) = (OrderedSet::default(), OrderedSet::default());
        let (mut rows, mut paths) = (Vec::new(), Map::default());
        while let Some(node) = search.next_node() {
            let way_here = |search: &Search<_, Path>| [opening.clone(), search.path_to(node).concat()].concat();
            let steps =
                unfolder.check_state(search.state(node)).and_then(|()| search.expand(&mut unfolder.graph, node));
            let steps = steps.and_then(|steps| refuse_choices(&semantics.model, &steps).map(|()| steps));

            let mut row = Vec::new();
            for (step, target) in steps.map_err(|error| traced(error, &way_here(&search)))? {
                let input = inputs.insert_full(step.messages[0].clone()).0 as Input;
                if paths.contains_key(&(node, input)) {
                    continue;
                }
                let (mut path, mut answer) = (vec![step.choice], step.messages[1..].to_vec());
                let target = unfolder.settle(target, &mut path, &mut answer);
                let target = target.map_err(|error| traced(error, &[way_here(&search), path.clone()].concat()))?;
                let output = outputs.insert_full(answer).0 as u32;
                row.push(Transition { input, output, target: search.reach(node, path.clone(), target) });
                search.bytes += path.len() * TRANSITION_BYTES;
                paths.insert((node, input), path);
            }
            rows.push(row);
            if search.states().len() > limits::UNFOLDED_STATES {
                return Err(too_large("states", limits::UNFOLDED_STATES));
            } else if paths.len() > limits::UNFOLDED_TRANSITIONS {
                return Err(too_large("transitions", limits::UNFOLDED_TRANSITIONS));
            }
        }
        match search.cut {
            Some(cut) => Err(cut_short(cut)),
            None => Ok(Unfolding { machine: Machine::new(rows), semantics, search, opening, inputs, paths }),
        }
    }

    /// The minimal machine, and for each unfolded state the one that stands for it there.
    pub fn minimised(&self, budget: &Budget) -> Result<(Machine, Vec<State>)> {
        let classes = self.machine.classes(limits::MINIMISED_STATES, budget).map_err(cut_short)?;
        if classes.contains(&limits::MINIMISED_STATES) {
            return Err(too_large("states that behave differently", limits::MINIMISED_STATES));
        }
        Ok((self.machine.quotient(&classes), classes))
    }

    pub fn format_state(&self, state: State) -> String {
        self.semantics.format_state(&self.search.state(state).state)
    }

    /// The most steps that one input brings into a test.
    pub fn longest_path(&self) -> usize {
        self.opening.len() + self.paths.values().map(Vec::len).max().unwrap_or(1)
    }

    /// The steps of a test with the inputs of `word`.
    pub fn path(&self, word: &[Input]) -> Path {
        let (mut state, mut path) = (INITIAL, self.opening.clone());
        for &input in word {
            path.extend_from_slice(&self.paths[&(state, input)]);
            state = self.machine.after(state, input);
        }
        path
    }

    /// The inputs whose whole answers are in `steps`, which must be a run of the model.
    pub fn word(&self, steps: &[Step]) -> Word {
        let (mut state, mut length) = (INITIAL, self.opening.len());
        let next_input = || {
            let input = self.inputs.get_index_of(steps.get(length)?.messages.first()?)? as Input;
            length += self.paths.get(&(state, input))?.len();
            state = self.machine.after(state, input);
            (length <= steps.len()).then_some(input)
        };
        std::iter::from_fn(next_input).collect()
    }
}

struct Unfolder<'a> {
    graph: ZoneGraph<'a>,
    /// For each location that has one, an edge with too many valuations to try.
    wide: Map<LocationId, &'a Edge>,
}

impl Unfolder<'_> {
    fn check_state(&mut self, at: &ZoneState) -> Result<()> {
        match self.graph.stepper.semantics.locations(&at.state).find_map(|location| self.wide.get(&location)) {
            Some(edge) => Err(too_wide(edge)),
            None => self.graph.check_invariant(&at.state),
        }
    }

    /// Follows the system's own steps to the state in which it waits for an input, and adds them to `path` and their
    /// outputs to `answer`. They belong to an answer only if the system has no choice in them and takes no input meanwhile.
    fn settle(&mut self, mut at: ZoneState, path: &mut Path, answer: &mut Vec<Message>) -> Result<ZoneState> {
        let (model, length) = (&*self.graph.stepper.semantics.model, path.len());
        while let Some(own) = self.graph.stepper.steps_with_input(&at.state, |input| input.is_none())?.first() {
            let refused = |cause: String| {
                let name = step::format_edges(model, &own.choice);
                refusal(&model.edges[own.choice[0].edge], &format!("the step `{name}` has no input, and {cause}"))
            };
            if path.len() - length == MOST_OWN_STEPS {
                path.truncate(length);
                return Err(refused(format!("the system takes more than {MOST_OWN_STEPS} such steps in a row")));
            }
            self.check_state(&at)?;
            for other in self.graph.stepper.steps(&at.state)? {
                if let Some(input) = step::input(model, &other.choice) {
                    return Err(refused(format!("`{}` races it", model.format_action(input.action, &input.arguments))));
                } else if (&other.messages, &other.target) != (&own.messages, &own.target) {
                    return Err(refused(format!(
                        "the system may choose `{}` instead",
                        step::format_edges(model, &other.choice)
                    )));
                }
            }
            refuse_opaque_names(model, own)?;
            path.push(own.choice.clone());
            answer.extend(own.messages.iter().cloned());
            at.state = own.target.clone();
        }
        Ok(at)
    }
}

fn refuse_clocks(model: &Model) -> Result<()> {
    if !model.is_timed() {
        return Ok(());
    }
    let message = "there can be no complete suite: the model has clocks";
    let invariant = model.locations.iter().find(|location| location.invariant.as_ref().is_some_and(has_clocks));
    let guard = model.edges.iter().find(|edge| has_clocks(&edge.guard));
    let span = guard.map(|edge| &edge.span).or(invariant.map(|location| &location.span));
    let error = span.map_or(Error::usage(message), |span| Error::at(span, message));
    Err(error.with_kind(ErrorKind::Usage).help("`-c faults` works with clocks"))
}

fn too_wide(edge: &Edge) -> Error {
    let limit = grouped(limits::NARROW_VALUATIONS);
    refusal(edge, &format!("the arguments and selected values of `{}` have more than {limit} combinations", edge.name))
        .help("a complete suite tries each of them: narrow their ranges, or use `-c faults`")
}

/// The system chooses opaque names, so different slots need not look different in a test.
fn refuse_opaque_names(model: &Model, step: &Step) -> Result<()> {
    let mut actions = step.messages.iter().map(|message| &model.program().actions[message.action]);
    match actions.find(|action| action.parameters.iter().any(|&cell| model.cells()[cell].ty.as_opaque().is_some())) {
        Some(action) => Err(refusal(
            &model.edges[step.choice[0].edge],
            &format!("`{}` has an opaque name as an argument", action.name),
        )),
        None => Ok(()),
    }
}

/// Fails unless the input of each of the `steps`, from a state in which the system waits, decides its outputs and target.
fn refuse_choices(model: &Model, steps: &[(Step, ZoneState)]) -> Result<()> {
    let mut first_steps: Map<&Message, &Step> = Map::default();
    for (step, _) in steps {
        refuse_opaque_names(model, step)?;
        let input = &step.messages[0];
        let first = *first_steps.entry(input).or_insert(step);
        if (&first.messages, &first.target) != (&step.messages, &step.target) {
            let edge = &model.edges[step.choice[0].edge];
            let [one, other] = [first, step].map(|step| step::format_edges(model, &step.choice));
            let input = model.format_action(input.action, &input.arguments);
            let is_in_refinement = model.refinements().any(|refinement| refinement.process == edge.process);
            let help = "the concrete inputs of a refinement must decide its arguments, and where it is complete";
            return Err(refusal(edge, &format!("on `{input}` the system may choose `{one}` or `{other}`"))
                .maybe_help(is_in_refinement.then(|| help.to_owned())));
        }
    }
    Ok(())
}
