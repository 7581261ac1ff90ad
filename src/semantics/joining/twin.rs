//! Steps that are joined from samples and split by zones, against the rules applied to one clock value at a time.

use crate::api::coverage::Coverage;
use crate::api::result::Status;
use crate::base::Set;
use crate::base::budget::Budget;
use crate::criteria::replay::Replayer;
use crate::engines::search::{self, Exploration, Settings};
use crate::model::{Model, Urgency};
use crate::semantics::Semantics;
use crate::semantics::clocks::{Bound, Constraint};
use crate::semantics::step::{Choice, Part};
use crate::semantics::stepper::Stepper;
use crate::semantics::zone_graph::ZoneGraph;
use crate::testing::{cases, networks};

/// By clock, with the zero clock first.
type Point = [i64; 3];

fn holds_at(guard: &[Constraint], point: Point) -> bool {
    let difference = |constraint: &Constraint| point[constraint.left as usize] - point[constraint.right as usize];
    guard.iter().all(|constraint| Bound::at_most(difference(constraint)) <= constraint.bound)
}

/// Each part whose guard holds, with the number of its channel's cell.
fn enabled_parts(semantics: &Semantics, state: &[u64], point: Point) -> Vec<(Part, Option<u32>)> {
    let (model, mut stepper) = (&*semantics.model, Stepper::new(semantics));
    let mut enabled = Vec::new();
    for &edge in semantics.locations(state).flat_map(|location| &model.locations[location].leaving) {
        for number in 0..semantics.offers[edge].count() {
            let part = Part::new(edge, semantics.offers[edge].valuation(model, edge, number));
            if stepper.clock_guards(state, &part).unwrap().iter().any(|guard| holds_at(guard, point)) {
                let channel = model.edges[edge].sync.as_ref().map(|sync| {
                    let indices = sync.channel.subscripts.iter();
                    let offsets = indices.map(|at| at.offset(stepper.value(state, Some(&part), &at.index).unwrap()));
                    sync.channel.base.0 + offsets.sum::<u32>()
                });
                enabled.push((part, channel));
            }
        }
    }
    enabled
}

fn plain_steps(semantics: &Semantics, state: &[u64], point: Point) -> Set<Choice> {
    let (model, enabled) = (&*semantics.model, enabled_parts(semantics, state, point));
    let edge = |part: &Part| &model.edges[part.edge];
    let mut steps: Vec<(Choice, Option<u32>)> = Vec::new();
    for (initiator, channel) in enabled.iter().filter(|(part, _)| !edge(part).receives()) {
        let hears = |(part, own): &&(Part, _)| {
            edge(part).receives() && own == channel && edge(part).process != edge(initiator).process
        };
        let with = |choice: &Choice, part: &Part| choice.iter().chain([part]).cloned().collect::<Choice>();
        let mut choices = vec![Choice::from_iter([initiator.clone()])];
        if edge(initiator).sync.as_ref().is_some_and(|sync| !sync.broadcast) {
            choices = enabled.iter().filter(hears).map(|(part, _)| with(&choices[0], part)).collect();
        } else {
            let receivers: Vec<&Part> = enabled.iter().filter(hears).map(|(part, _)| part).collect();
            for own in receivers.chunk_by(|a, b| edge(a).process == edge(b).process) {
                choices = choices.iter().flat_map(|choice| own.iter().map(|part| with(choice, part))).collect();
            }
        }
        steps.extend(choices.into_iter().map(|choice| (choice, *channel)));
    }

    if semantics.is_committed(state) {
        let is_committed = |part: &Part| model.locations[edge(part).source].urgency == Urgency::Committed;
        steps.retain(|(choice, _)| choice.iter().any(is_committed));
    }
    let highest = steps.iter().map(|(choice, channel)| rank(model, choice, *channel)).max();
    steps.retain(|(choice, channel)| Some(rank(model, choice, *channel)) == highest);
    steps.into_iter().map(|(choice, _)| choice).collect()
}

fn rank(model: &Model, choice: &Choice, channel: Option<u32>) -> Option<(u32, Option<u32>)> {
    let priorities = model.priorities.as_ref()?;
    let of_channel = channel.map_or(priorities.default, |cell| priorities.channels[&(cell as usize).into()]);
    Some((of_channel, choice.iter().map(|part| priorities.processes[model.edges[part.edge].process]).max()))
}

#[test]
fn steps_are_those_of_the_rules_and_samples_add_none() {
    let (mut compared, mut ruled_out) = (0, 0);
    for (number, mut random) in cases(60).enumerate() {
        let model = networks::model(&mut random, number % 3 > 0);
        let (whole, sampled) = (networks::enumerating(&model, "edges"), networks::sampling(&model, "edges"));
        let [mut exact, mut sampling] = [&whole, &sampled].map(|own| ZoneGraph::reachability(own.semantics()));
        let last = if model.is_timed() { 4 } else { 0 };

        for at in networks::walk(whole.semantics(), &mut random, 8) {
            let (state, zone) = (&at.state, &at.zone);
            assert_eq!(sampling.stepper.has_urgent_step(state).unwrap(), exact.stepper.has_urgent_step(state).unwrap());
            let [all, some] = [&mut exact, &mut sampling]
                .map(|zone_graph| zone_graph.ask(state, zone, |stepper, from| stepper.offered(from)).unwrap());
            let context = model.is_timed().then(|| exact.known_context(state).unwrap());

            for point in (0..=last).flat_map(|x| (0..=last).map(move |y| [0, x, y])) {
                let fixed = [(1, 0), (0, 1), (2, 0), (0, 2)].map(|(left, right)| Constraint {
                    left,
                    right,
                    bound: Bound::at_most(point[left as usize] - point[right as usize]),
                });
                if context.as_ref().is_some_and(|context| context.values(zone).meeting(&fixed).is_none()) {
                    continue;
                }
                let [all, some] = [&all, &some].map(|steps| {
                    let allowed = steps.iter().filter(|step| holds_at(&step.clock_guard, point));
                    allowed.map(|step| step.choice.clone()).collect::<Set<Choice>>()
                });
                let plain = plain_steps(whole.semantics(), state, point);
                assert_eq!(all, plain, "in {} at {point:?}", whole.semantics().format_state(state));
                assert!(some.is_subset(&plain), "in {} at {point:?}", whole.semantics().format_state(state));
                compared += plain.len();
                ruled_out += usize::from(plain.iter().any(|choice| choice.len() > 1));
            }
        }
    }
    assert!(compared > 1_000 && ruled_out > 100, "{compared} steps, {ruled_out} points with partners");
}

fn explore(coverage: &Coverage) -> Exploration<'_> {
    let settings = Settings { threads: 1, budget: Budget::unlimited(), stops_when_covered: false, progress: None };
    let mut exploration = search::begin(coverage.semantics(), coverage.observer(), settings, &[]).unwrap();
    exploration.run(None).unwrap();
    exploration
}

#[test]
fn a_search_on_samples_finds_only_real_paths_and_refutes_nothing_feasible() {
    let (mut replayed, mut missed) = (0, 0);
    for (number, mut random) in cases(30).enumerate() {
        let model = networks::model(&mut random, number % 2 > 0);
        let (whole, sampled) = (networks::enumerating(&model, "edges"), networks::sampling(&model, "edges"));
        let (exact, found) = (explore(&whole), explore(&sampled));
        let mut replayer = Replayer::new(whole.semantics(), whole.observer()).unwrap();
        for item in whole.observer().item_ids() {
            assert!(
                exact.refutes(item) == exact.depth(item).is_none() && (exact.refutes(item) || !found.refutes(item))
            );
            if found.depth(item).is_some() {
                assert!(replayer.follow(&found.witness(item).unwrap()).unwrap().covers(item));
                replayed += 1;
            } else {
                missed += usize::from(!exact.refutes(item));
            }
        }
        // The suite's tests are replayed by the monitor, at the times that they are given.
        assert_eq!(whole.generate().unwrap().report.criteria[0].count(Status::Uncovered), 0);
    }
    assert!(replayed > 50 && missed > 0, "{replayed} items were replayed and {missed} missed");
}
