//! Unfolds a model into a Mealy machine, or says why it is none.
//!
//! An input symbol is an input with its arguments, and an output symbol is the list of a step's outputs.

use std::collections::hash_map::Entry;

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
use crate::semantics::zone_graph::ZoneGraph;
use crate::semantics::{Semantics, story};

/// An estimate of the memory that an unfolded transition takes.
const TRANSITION_BYTES: usize = 160;

pub struct Unfolding<'a> {
    pub machine: Machine,
    semantics: &'a Semantics,
    search: Search<ZoneGraph<'a>, Choice>,
    inputs: OrderedSet<Message>,
    /// A step for each transition. Where several steps do the same, it is the first.
    choices: Map<(State, Input), Choice>,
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
        let wide: Map<LocationId, &Edge> = sampled.map(|edge| (edge.source, edge)).collect();

        let mut zone_graph = ZoneGraph::reachability(semantics);
        let mut search: Search<ZoneGraph, Choice> = Search::new(zone_graph.first()?, budget, u64::MAX);
        let (mut inputs, mut outputs) = (OrderedSet::default(), OrderedSet::default());
        let (mut rows, mut choices) = (Vec::new(), Map::default());
        while let Some(node) = search.next_node() {
            let state = search.state(node).state.clone();
            let steps = match semantics.locations(&state).find_map(|location| wide.get(&location)) {
                Some(edge) => return Err(too_wide(edge)),
                None => zone_graph.check_invariant(&state).and_then(|()| search.expand(&mut zone_graph, node)),
            };
            let steps = steps.and_then(|steps| {
                refuse_other_than_mealy(&semantics.model, steps.iter().map(|(step, _)| step)).map(|()| steps)
            });
            let traced = |error| story::with_trace(error, semantics, "a shortest trace", &search.path_to(node));

            let mut row = Vec::new();
            for (step, target) in steps.map_err(traced)? {
                let input = inputs.insert_full(step.messages[0].clone()).0 as Input;
                if let Entry::Vacant(choice) = choices.entry((node, input)) {
                    let output = outputs.insert_full(step.messages[1..].to_vec()).0 as u32;
                    row.push(Transition { input, output, target: search.reach(node, step.choice.clone(), target) });
                    choice.insert(step.choice);
                }
            }
            search.bytes += row.len() * TRANSITION_BYTES;
            rows.push(row);
            if search.states().len() > limits::UNFOLDED_STATES {
                return Err(too_large("states", limits::UNFOLDED_STATES));
            } else if choices.len() > limits::UNFOLDED_TRANSITIONS {
                return Err(too_large("transitions", limits::UNFOLDED_TRANSITIONS));
            }
        }
        match search.cut {
            Some(cut) => Err(cut_short(cut)),
            None => Ok(Unfolding { machine: Machine::new(rows), semantics, search, inputs, choices }),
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

    /// The steps that the inputs of `word` make.
    pub fn path(&self, word: &[Input]) -> Path {
        let mut state = INITIAL;
        let take = |&input: &Input| {
            let choice = self.choices[&(state, input)].clone();
            state = self.machine.after(state, input);
            choice
        };
        word.iter().map(take).collect()
    }

    /// The inputs of `steps`, which must be a run of the model.
    pub fn word(&self, steps: &[Step]) -> Word {
        steps.iter().map_while(|step| Some(self.inputs.get_index_of(step.messages.first()?)? as Input)).collect()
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

/// Fails unless each of the `steps` from one state has an input, which decides its outputs and its target.
fn refuse_other_than_mealy<'a>(model: &Model, steps: impl Iterator<Item = &'a Step>) -> Result<()> {
    let mut first_steps: Map<&Message, &Step> = Map::default();
    for step in steps {
        let (edge, edges) = (&model.edges[step.choice[0].edge], || step::format_edges(model, &step.choice));
        if !step::has_input(model, &step.choice) {
            return Err(refusal(edge, &format!("the step `{}` has no input", edges())));
        }
        for message in &step.messages {
            let action = &model.program().actions[message.action];
            // The system chooses such names, so different slots need not look different in a test.
            if action.parameters.iter().any(|&cell| model.cells()[cell].ty.as_opaque().is_some()) {
                return Err(refusal(edge, &format!("`{}` has an opaque name as an argument", action.name)));
            }
        }

        let input = &step.messages[0];
        let first = *first_steps.entry(input).or_insert(step);
        if (&first.messages, &first.target) != (&step.messages, &step.target) {
            let (input, other) =
                (model.format_action(input.action, &input.arguments), step::format_edges(model, &first.choice));
            return Err(refusal(edge, &format!("on `{input}` the system may choose `{other}` or `{}`", edges())));
        }
    }
    Ok(())
}
