//! The model that a random program lowers to, against an interpreter of its streams.

mod programs;
mod streams;

use rand::Rng;
use rand::seq::IndexedRandom;

use self::programs::{INPUTS, Node, Type};
use self::streams::{Streams, Value};
use crate::api::options::Options;
use crate::base::{Random, Set};
use crate::criteria::replay::{Path, Replayer};
use crate::engines::portfolio::Engine;
use crate::model::{EdgeId, Model};
use crate::semantics::step::Part;
use crate::testing::{cases, coverage_of};

const ATTEMPTED_STEPS: usize = 8;

#[derive(Debug, Default)]
struct Compared {
    outputs: usize,
    refused_steps: usize,
    broken_properties: usize,
    steps_out_of_bounds: usize,
    steps_after_leaving_bounds: usize,
}

/// The hidden step that chooses nil, if the model has one.
fn any_nil(model: &Model, random: &mut Random) -> Path {
    let mut choose = |edge| {
        let small = model.bound_types(edge).into_iter().map(|ty| ty.bounds());
        let values = small.map(|bounds| random.random_range(bounds.low.max(-3)..=bounds.high.min(3))).collect();
        [Part::new(edge, values)].into()
    };
    model.edges.iter_enumerated().filter(|(_, edge)| edge.hidden).map(|(id, _)| choose(id)).collect()
}

/// Values for the inputs. Each integer is near an end of 32 bits, or near half of that, with the chance `large`.
fn any_inputs(main: &Node, large: f64, random: &mut Random) -> Vec<Value> {
    let mut scalar = |ty: Type| match ty == Type::Int && random.random_bool(large) {
        true => *[i32::MIN, i32::MIN / 2, i32::MAX / 2 + 1, i32::MAX].map(i64::from).choose(random).unwrap(),
        false => ty.value(random),
    };
    main.types[..INPUTS].iter().map(|ty| ty.scalars().into_iter().map(&mut scalar).map(Some).collect()).collect()
}

fn compare_a_run(nodes: &[Node], large: f64, replayer: &mut Replayer, random: &mut Random, compared: &mut Compared) {
    let (mut streams, mut path) = (Streams::new(nodes), any_nil(&replayer.semantics.model, random));
    let (mut broken, mut perhaps_broken) = (Set::default(), Set::default());
    let (mut program_has_left_bounds, mut anything_has_left_bounds) = (false, false);
    for _ in 0..ATTEMPTED_STEPS {
        let inputs = any_inputs(nodes.last().unwrap(), large, random);
        println!("{inputs:?}");
        path.push([Part::new(EdgeId(0), inputs.iter().flatten().flatten().copied().collect())].into());
        streams.inputs.push(inputs);

        let (outputs, conditions) = streams.last_step();
        if conditions.are_vague {
            return;
        }
        let Some(replay) = replayer.replay(&path).unwrap() else {
            if conditions.assertions.iter().all(|&holds| holds == Some(1)) {
                assert!(program_has_left_bounds || conditions.program_leaves_bounds, "the model lacks a step");
                compared.steps_out_of_bounds += 1;
            } else {
                compared.refused_steps += 1;
            }
            path.pop();
            streams.inputs.pop();
            continue;
        };
        assert!(!conditions.assertions.contains(&Some(0)), "the model has a step that breaks an assertion");
        program_has_left_bounds |= conditions.program_leaves_bounds;
        anything_has_left_bounds |= conditions.program_leaves_bounds || conditions.property_leaves_bounds;
        compared.steps_after_leaving_bounds += usize::from(anything_has_left_bounds);

        let emitted = &replay.steps.last().unwrap().messages[1].arguments;
        let where_known = Vec::from_iter(outputs.iter().zip(emitted).map(|(known, &value)| known.and(Some(value))));
        assert_eq!(where_known, outputs);
        compared.outputs += outputs.iter().flatten().count();

        for (instance, holds) in conditions.properties {
            broken.extend((holds == Some(0) && !anything_has_left_bounds).then(|| instance.clone()));
            perhaps_broken.extend((holds != Some(1)).then_some(instance));
        }
        let covered: Set<_> = replay.items.iter().map(|&(item, _)| item).collect();
        assert!((broken.len()..=perhaps_broken.len()).contains(&covered.len()), "{} are broken", covered.len());
        compared.broken_properties += broken.len();
    }
}

#[test]
fn the_model_has_the_steps_and_the_verdicts_of_the_streams() {
    let (options, mut compared) = (Options { engine: Engine::Explicit, ..Options::default() }, Compared::default());
    for mut random in cases(60) {
        let nodes = programs::program(&mut random);
        let coverage = coverage_of("random.lus", &programs::text(&nodes, &mut random), "queries", &options);
        let mut replayer = Replayer::new(coverage.semantics(), coverage.observer()).unwrap();
        for large in [0.0, 0.0, 0.1, 0.4] {
            compare_a_run(&nodes, large, &mut replayer, &mut random, &mut compared);
        }
    }
    println!("{compared:?}");
    assert!(compared.outputs > 0 && compared.refused_steps > 0 && compared.broken_properties > 0);
    assert!(compared.steps_out_of_bounds > 0 && compared.steps_after_leaving_bounds > 0);
}
